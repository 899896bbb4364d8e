"""The course's own homework, under real nbval and real nbgrader."""

import re
import subprocess
import sys
from importlib.util import find_spec

import nbformat
import pytest
from exports import read_csv, zipped
from masters import AUTHORS, ROOT, SOLUTIONS, cell_of

from companion.homework import EXERCISES, QUESTIONS
from companion.homework.notebook_check import exercise_in, run

NAME = "01_bellman_equations.ipynb"


def nbval(folder):
    """What it printed, and each cell's notebook, name and result."""
    command = [sys.executable, "-m", "pytest", "--nbval-lax", "--nbval-current-env", "-v", folder]
    out = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    return out, re.findall(r"(?m)^\S*?(\w+)\.ipynb::(.+?) (PASSED|FAILED|XFAIL)", out)


@pytest.fixture(scope="module")
def checks():
    masters = (nbformat.read(path, as_version=4) for path in sorted(SOLUTIONS.glob("*.ipynb")))
    names = [name for master in masters for name in map(exercise_in, master.cells) if name]
    assert {*names} >= {*EXERCISES, *QUESTIONS, "project"}
    return names


def test_learners_do_not_get_nbgrader():
    assert find_spec("nbgrader") is None


def test_the_copies_are_up_to_date_and_blank(authors):
    done = authors("make_homework.py", "--check")
    assert done.returncode == 0, done.stdout
    copies = ROOT.glob("notebooks/homework/*.ipynb")
    assert "SOLUTION" not in "".join(path.read_text("utf-8") for path in copies)


def test_every_master_passes_under_its_exercises_names(checks):
    out, results = nbval("notebooks/solutions")
    assert {result for *_, result in results} == {"PASSED"}, out
    assert [name for _, name, _ in results if not name.startswith("Cell")] == checks


def test_on_blank_copies_exactly_the_checks_fail(checks):
    out, results = nbval("notebooks/homework")
    # The project's own steps fail too, until they are written.
    failed = [
        name
        for notebook, name, result in results
        if result != "PASSED" and not (notebook.endswith("project") and name.startswith("Cell"))
    ]
    assert failed == checks
    assert all(f"{name}: not attempted" in out for name in (*EXERCISES, *QUESTIONS))


def test_a_master_that_fails_or_would_publish_a_test_stops_the_release(authors, tmp_path):
    master = nbformat.read(SOLUTIONS / NAME, as_version=4)
    answer = cell_of(master, "machine_value_answer")
    answer.source = answer.source.replace("2 * gamma", "3 * gamma")
    cell_of(
        master, "all_returns"
    ).source += "\n### BEGIN HIDDEN TEST\nassert 1\n### END HIDDEN TEST"
    (tmp_path / "solutions").mkdir()
    nbformat.write(master, tmp_path / "solutions" / NAME)
    done = authors("make_homework.py", tmp_path)
    assert done.returncode == 1
    assert "its answer to machine_value fails its check" in done.stderr
    assert "would be published" in done.stderr
    assert not (tmp_path / "homework").exists()


def test_homework_worked_on_the_release_is_marked_in_full_for_what_it_holds(authors, tmp_path):
    """tests/released holds that release's worked solutions, as a student would have saved them."""
    worked = sorted((ROOT / "tests" / "released").glob("*.ipynb"))
    runs = [[old.name[:2], str(old), str(tmp_path / f"{old.stem}.csv")] for old in worked]
    # In one process, which loads nbgrader once.
    script = f"import grade\nfor words in {runs}: grade.grade(words, standalone_mode=False)"
    subprocess.run([AUTHORS, "-c", script], cwd=ROOT / "tools", check=True)
    assert len(runs) >= 9
    for old in worked:
        (row,) = read_csv(tmp_path / f"{old.stem}.csv")
        held = {*map(exercise_in, nbformat.read(old, as_version=4).cells)} - {None}
        assert float(row["score"]) == (10 if held == {"project"} else 2 * len(held)), old.name
        page = (tmp_path / f"{old.stem}_feedback" / "class.html").read_text(encoding="utf-8")
        assert "NameError" not in page, old.name


def test_a_copy_may_lack_all_of_the_questions_but_not_some(tmp_path):
    master, tallies = nbformat.read(SOLUTIONS / NAME, as_version=4), []
    master.cells = [cell for cell in master.cells if "nbgrader" in cell.metadata]
    for name in ("nearly_greedy", "worse_after_a_sweep"):
        master.cells.remove(cell_of(master, name))
        nbformat.write(master, path := tmp_path / f"{name}.ipynb")
        tallies.append(run(path))
    assert [tally.passed for tally in tallies] == [False, True]
    assert "lacks nearly_greedy, worse_after_a_sweep" in "\n".join(tallies[1].lines())


@pytest.mark.parametrize("failures", [1, 3])
def test_a_kernel_that_will_not_start_costs_no_marks(authors, tmp_path, monkeypatch, failures):
    for k in range(failures):
        (tmp_path / f"{k}.failure").touch()
    (tmp_path / "sitecustomize.py").write_text(
        "import os, pathlib, sys\n"
        "if 'ipykernel_launcher' in sys.orig_argv:\n"
        "    for failure in pathlib.Path(__file__).parent.glob('*.failure'):\n"
        "        failure.unlink(), os._exit(1)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = authors("grade.py", "1", SOLUTIONS / NAME, marks := tmp_path / "m.csv")
    assert not [*tmp_path.glob("*.failure")]
    if failures == 1:
        (row,) = read_csv(marks)
        assert row["score"] == row["max_score"]
    else:
        assert (done.returncode, marks.exists()) == (2, False)
        assert "would not start" in done.stderr


def test_an_empty_archive_is_refused_and_nothing_is_written(authors, tmp_path):
    (tmp_path / "up.zip").write_bytes(zipped({}))
    done = authors("grade.py", "1", tmp_path / "up.zip", tmp_path / "m.csv")
    assert (done.returncode, "no uploads" in done.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["up.zip"]
