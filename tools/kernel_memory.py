"""The most memory that a lesson's kernel ever holds, with its labs taken to their extremes."""

import re
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

_TOOLS = Path(__file__).resolve().parent
_MOST_MEGABYTES = 350  # Binder guarantees 450, of which the server takes its share
PRINT_STATUS = "print(open('/proc/self/status').read())"
_CORNERS = """import sys
sys.path.append({tools!r})
from corners import visit_corners
visit_corners({lab})"""
# The status is read first, so that the import adds nothing to the peak.
_VERDICT = f"""status = open("/proc/self/status").read()
from kernel_memory import peak_bytes
peak = peak_bytes(status) / 1e6
assert 50 < peak < {_MOST_MEGABYTES}, f"The kernel took {{peak:.0f}} MB."
print(f"{{peak:.0f}} MB")"""


def peak_bytes(status: str) -> int:
    """A process's peak resident memory, from what `PRINT_STATUS` printed in it."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", status)
    return 1024 * int(kibibytes)


def strained(lesson: Path) -> nbformat.NotebookNode:
    """The lesson, with a cell after each lab that visits its corners. Linux only.

    A last cell prints the peak, or fails if it is out of range. nbval compares neither's output.
    """

    def added(source: str) -> nbformat.NotebookNode:
        return nbformat.v4.new_code_cell(source, metadata={"tags": ["nbval-ignore-output"]})

    notebook, cells = nbformat.read(lesson, as_version=4), []
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "code" and (
            lab := re.search(r"^labs\.\w+\(.*\)\Z", cell.source, re.M)
        ):
            cells.append(added(_CORNERS.format(tools=str(_TOOLS), lab=lab[0])))
    if len(cells) == len(notebook.cells):
        raise ValueError(f"no cell of {lesson.name} ends with a lab")
    notebook.cells = [*cells, added(_VERDICT)]
    return notebook


if __name__ == "__main__":
    for lesson in map(Path, sys.argv[1:]):
        notebook = strained(lesson)
        NotebookClient(notebook, resources={"metadata": {"path": lesson.parent}}).execute()
        print(f"{lesson}: {notebook.cells[-1].outputs[0].text}", end="", flush=True)
