"""Check as much of a Binder launch as can be checked without Docker.

It all happens in a clone of the last commit, so that `pip: -e .` leaves the checkout alone.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import chdir
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import nbformat
from kernel_memory import strained
from repo2docker.buildpacks import conda
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parent.parent
FIRST_LESSON = "notebooks/00_start_here.ipynb"
# It adds buttons to the toolbar, and nothing that a lesson runs. Some mirrors lack it.
LEFT_OUT = "jupyter-offlinenotebook"


def installer() -> str:
    found = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    return found or sys.exit("This check needs micromamba, mamba or conda on the PATH.")


def check_recipe(clone: Path) -> None:
    command = [sys.executable, "-m", "repo2docker", "--no-build"]
    command += ["--user-id=1000", "--user-name=jovyan", str(clone)]
    dockerfile = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    # repo2docker accepts any folder, and a binder/ folder or a Dockerfile would take precedence.
    if '--file "environment.yml"' not in dockerfile:
        sys.exit("repo2docker would not build from environment.yml.")
    print("repo2docker would build from environment.yml.", flush=True)


def base_packages(clone: Path) -> list[str]:
    """What repo2docker installs first, for the version of Python that the course asks for."""
    with chdir(clone):
        python = conda.CondaBuildPack(base_image="").python_version
    base = YAML().load((files(conda) / f"environment.py-{python}.yml").read_text())
    return [package for package in base["dependencies"] if not package.startswith(LEFT_OUT)]


def build(clone: Path, prefix: Path) -> None:
    """As the image is built: a base, and then the course's environment on top of it."""
    environment = os.environ | {"CONDA_ALWAYS_YES": "true", "MAMBA_ALWAYS_YES": "true"}
    environment["MAMBA_COMPILE_PYC"] = "false"  # most modules are never imported

    def install(*arguments: str) -> None:
        command = [installer(), *arguments, "--quiet", "--prefix", prefix]
        subprocess.run(command, cwd=clone, env=environment, check=True)

    install("create", "--override-channels", "--channel=conda-forge", *base_packages(clone))
    (prefix / "conda-meta/history").write_text("\n")  # as repo2docker does, so that it pins nothing
    install("env", "update", "--file", "environment.yml")
    print("environment.yml installs on top of repo2docker's base.", flush=True)


def as_on_binder(clone: Path, prefix: Path) -> dict[str, str]:
    """Environment variables. On Binder the repository is the home folder, so .jupyter/ is read."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("JUPYTER", "PYTHON", "XDG"))}
    return kept | {"HOME": str(clone), "PATH": f"{prefix / 'bin'}{os.pathsep}{kept['PATH']}"}


def landing_page(clone: Path, prefix: Path) -> str:
    """Where the server sends a launch link that names no file."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    token = secrets.token_hex()
    command = [prefix / "bin/jupyter-lab", "--no-browser", "--allow-root", "--log-level=ERROR"]
    command += ["--ip=127.0.0.1", f"--port={port}", "--ServerApp.port_retries=0"]
    command += ["--ServerApp.base_url=/user/learner/"]
    environment = as_on_binder(clone, prefix) | {"JUPYTER_TOKEN": token}
    direct = build_opener(ProxyHandler({}))
    server = subprocess.Popen(command, cwd=clone, env=environment)
    try:
        deadline = time.monotonic() + 120
        while server.poll() is None and time.monotonic() < deadline:
            try:
                with direct.open(f"http://127.0.0.1:{port}/user/learner/?token={token}") as page:
                    return urlsplit(page.url).path
            except URLError as error:
                if not isinstance(error.reason, ConnectionRefusedError):
                    raise
                time.sleep(0.5)
        sys.exit("JupyterLab did not start.")
    finally:
        server.terminate()
        server.wait()


def run_lessons(clone: Path, prefix: Path) -> None:
    """For their outputs and their memory. A lesson's cells must all go to one worker."""
    python = prefix / "bin/python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "pytest-xdist"], check=True)
    test = [python, "-m", "pytest", "--quiet", "--nbval", "--nbval-current-env"]
    test += ["--numprocesses=auto", "--maxprocesses=4", "--dist=loadscope"]
    environment = as_on_binder(clone, prefix) | {"OPENBLAS_NUM_THREADS": "1"}
    lessons = sorted(clone.glob("notebooks/*.ipynb"))
    for lesson in lessons:
        nbformat.write(strained(lesson), lesson)
    subprocess.run([*test, *lessons], cwd=clone, env=environment, check=True)


def main(clone: Path, prefix: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True)
    check_recipe(clone)
    build(clone, prefix)

    page = landing_page(clone, prefix)
    if not page.endswith(f"/lab/tree/{FIRST_LESSON}") or not (clone / FIRST_LESSON).exists():
        sys.exit(f"A launch lands on {page}, which is not lesson 00.")
    print("A launch lands on lesson 00.", flush=True)
    run_lessons(clone, prefix)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch, "course"), Path(scratch, "env"))
