"""Marking eighty uploads, against `nbgrader autograde` on the same notebooks."""

import csv
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from benchmarks.timing import Row, verdict

ROOT = Path(__file__).resolve().parent.parent
AUTHORS = ROOT / ".venv" / "authors" / "bin"
MASTER = ROOT / "notebooks" / "solutions" / "04_importance_sampling.ipynb"
STUDENTS = 80
# A quarter of the class makes each of these slips. The second is found by the search for edits.
SLIPS = (("gamma**t * ", ""), ("G = reward + gamma", "G = reward - gamma"), ("", ""), ("", ""))


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as scratch:
        course = Path(scratch)
        (source := course / "source" / "hw").mkdir(parents=True)
        shutil.copy(MASTER, source)
        for k in range(STUDENTS):
            notebook = nbformat.read(MASTER, as_version=4)
            for cell in notebook.cells:
                if cell.source.startswith("def "):
                    cell.source = f"{cell.source.replace(*SLIPS[k % 4])}\n# student {k}"
            (folder := course / "submitted" / f"s{k}" / "hw").mkdir(parents=True)
            nbformat.write(notebook, folder / MASTER.name)
        ours = _seconds(course, "python", ROOT / "tools" / "grade.py", MASTER, "submitted", "m.csv")
        _seconds(course, "nbgrader", "generate_assignment", "hw")
        theirs = _seconds(course, "nbgrader", "autograde", "hw")
        marks = csv.DictReader((course / "m.csv").read_text("utf-8-sig").splitlines())
        assert sum(row["final_mark"] == row["out_of"] for row in marks) == STUDENTS / 2
    yield {
        "Work": f"{STUDENTS} uploads of homework 04, half with a slip",
        "Ours": f"{ours:.0f} s",
        "nbgrader autograde": f"{theirs:.0f} s",
        "Ratio (goal)": verdict(theirs / ours, 2),
    }


def _seconds(folder: Path, program: str, *words: object) -> float:
    environment = os.environ | {"PATH": f"{AUTHORS}{os.pathsep}{os.environ['PATH']}"}
    started = time.perf_counter()
    command = [AUTHORS / program, *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{program} failed:\n{done.stderr}")
    return time.perf_counter() - started
