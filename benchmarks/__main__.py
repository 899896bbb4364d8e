"""Run the chosen parts of the benchmark, and print a table for each."""

import os
import platform
from importlib import import_module
from importlib.metadata import version

import click
from tabulate import tabulate
from tqdm import tqdm

PARTS = (
    "labs",
    "core",
    "shapes",
    "sweep",
    "scaling",
    "reader",
    "bounds",
    "episodes",
    "ceilings",
    "forecasts",
    "intervals",
    "marking",
)
PACKAGES = (
    "numpy scipy matplotlib jupyterlab ipywidgets gymnasium "
    "quantecon scope-rl vw-estimators gbstats"
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES.split())
    print(f"Python {platform.python_version()}, {versions}")
    for part in parts or PARTS:
        rows = list(tqdm(import_module(f"benchmarks.{part}").rows(), part, disable=None))
        print(f"\n{part}\n\n{tabulate(rows, 'keys', 'pipe', disable_numparse=True)}", flush=True)


if __name__ == "__main__":
    main()
