"""Running notebooks under nbgrader, and reading off each check's points and message."""

import hashlib
import json
import os
import secrets
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from jupyter_client import KernelClient
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbgrader.preprocessors import Execute
from nbgrader.preprocessors.execute import UnresponsiveKernelError
from nbgrader.utils import determine_grade
from tqdm import tqdm

import companion.homework
from companion.homework.notebook_check import exercise_in
from marking.marks import NEVER_RAN, Copy

_LONGEST_MESSAGE = 3000
_LONGEST_SOCKET_PATH = 100
_STARTS = 3


class _OwnKernel(AsyncKernelManager):
    """This environment's Python, which has the package, whatever other kernels are installed."""

    def __init__(self, **options: Any) -> None:
        # Sockets in files, since kernels that start side by side can take each other's TCP ports.
        socket = Path(gettempdir(), secrets.token_hex(8))
        if os.name == "posix" and len(bytes(socket)) <= _LONGEST_SOCKET_PATH:
            options |= {"transport": "ipc", "ip": str(socket)}
        super().__init__(**options, kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))


class _NoStart(Exception):
    pass


class _Execute(Execute):
    def start_new_kernel_client(self) -> KernelClient:
        try:
            return super().start_new_kernel_client()
        except RuntimeError as error:  # before any of the student's code has run
            raise _NoStart(error) from error


def run_all(copies: list[Copy], done: Path, timeout: int) -> None:
    """On every core. Each result is saved in `done`, under a digest of all that it depends on."""
    checks = sorted(Path(companion.homework.__file__).parent.rglob("*.py"))
    package = hashlib.sha256(b"".join(path.read_bytes() for path in checks)).hexdigest()
    saved = []
    for copy in copies:
        digest = hashlib.sha256(json.dumps([copy.sheet.typed, timeout, package]).encode())
        saved.append((copy, done / f"{digest.hexdigest()}.json"))
    done.mkdir(parents=True, exist_ok=True)
    waiting = {path: copy.sheet.notebook for copy, path in saved if not path.exists()}
    pool = ThreadPoolExecutor(os.cpu_count())  # the work is done in the kernels
    try:
        jobs = {pool.submit(marked, book, timeout): path for path, book in waiting.items()}
        start = {"total": len(saved), "initial": len(saved) - len(jobs)}
        for job in tqdm(as_completed(jobs), "marking", unit=" uploads", **start):
            (part := jobs[job].with_suffix(".part")).write_text(json.dumps(job.result()))
            part.replace(jobs[job])
    finally:
        pool.shutdown(cancel_futures=True)
    for copy, path in saved:
        copy.results = json.loads(path.read_text())


def _run_once(notebook: NotebookNode, timeout: int) -> None:
    """In an empty folder. A kernel that the student's code stops is no error of ours."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # there is a notebook for every core
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
    run = _Execute(
        timeout=timeout,
        kernel_name="python3",
        kernel_manager_class=_OwnKernel,
        extra_arguments=["--HistoryManager.hist_file=:memory:", "--log-level=ERROR"],
    )
    run.log.setLevel("CRITICAL")
    stops = DeadKernelError, CellTimeoutError, UnresponsiveKernelError
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, suppress(*stops):
        run.preprocess(notebook, {"metadata": {"path": folder}})


def _run(notebook: NotebookNode, timeout: int) -> None:
    """A kernel that does not start is tried again, and never counts against the student."""
    for _ in range(_STARTS):
        try:
            return _run_once(notebook, timeout)
        except _NoStart as error:
            cause = error
    raise OSError(
        f"Python would not start in {_STARTS} tries ({cause}). No student is at fault. Once that "
        "is mended, the same command goes on from here."
    )


def marked(notebook: NotebookNode, timeout: int) -> dict[str, tuple[float, str]]:
    """For each check, the points earned and what it said."""
    _run(notebook, timeout)
    results, errors = {}, []
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        said = [_said(out) for out in cell.outputs if out.output_type == "error"]
        if not (cell.metadata.get("nbgrader") and exercise_in(cell)):
            errors += [f"A cell above the check stopped with {text}" for text in said]
            continue
        # nbgrader gives full marks to a cell with no output, even to one that never finished.
        finished = cell.metadata.get("execution", {}).get("shell.execute_reply")
        # It also fails one that writes to stderr, as a library under a right answer may.
        cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]
        points = float(determine_grade(cell)[0]) if finished else 0.0
        printed = [out.text for out in cell.outputs if out.output_type == "stream"]
        failed = points < cell.metadata.nbgrader.points
        if failed:  # in a hidden test, perhaps, after the check in sight has passed
            printed = [text for text in printed if text != f"{exercise_in(cell)} is right.\n"]
        if not errors and said == [f"NameError: name {exercise_in(cell)!r} is not defined"]:
            said = [f"{exercise_in(cell)}: not attempted. This copy has no answer of that name."]
        words = [*printed, *said, *errors * failed] if finished or said else [NEVER_RAN]
        results[cell.metadata.nbgrader.grade_id] = (
            points,
            "\n\n".join(words)[:_LONGEST_MESSAGE].strip(),
        )
        errors = []
    return results


def _said(error: NotebookNode) -> str:
    """Not the traceback, which would show the hidden tests."""
    if error.ename in ("KeyboardInterrupt", "CellTimeoutError"):
        return "a time-out: it was still running at the limit."
    plain = error.ename == "CheckFailed"
    return error.evalue if plain else f"{error.ename}: {error.evalue or 'a test failed'}"
