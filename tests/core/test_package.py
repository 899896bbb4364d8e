"""The package as a learner reads it. import-linter holds its layers, in `make lint`."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields

import pytest
from IPython.core.oinspect import getsource

import companion
from companion import bounds, importance

SUBJECTS = [getattr(companion, name) for name in companion.__all__]
CALLABLES = {
    f"{module.__name__}.{name}": value
    for module in filter(inspect.ismodule, SUBJECTS)
    for name, value in vars(module).items()
    if callable(value) and name.islower() and not name.startswith("_")
    if getattr(value, "__module__", "").startswith((module.__name__, "functools"))
}


def test_importing_the_package_loads_nothing_that_draws():
    code = "import companion, sys; print(*{name.split('.')[0] for name in sys.modules})"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "scipy" in loaded
    assert not loaded & {"matplotlib", "ipywidgets", "IPython", "pandas"}


@pytest.mark.parametrize("name", CALLABLES)
def test_two_question_marks_show_the_function_itself(name):
    assert f"def {name.rpartition('.')[2]}(" in getsource(CALLABLES[name])
    assert CALLABLES[name].__doc__


def test_a_batched_function_shows_the_arguments_that_its_caller_gives():
    assert list(inspect.signature(importance.wis).parameters) == ["log", "repeats", "counts"]
    assert list(inspect.signature(bounds.betting).parameters) == ["x", "delta", "repeats", "counts"]


@pytest.mark.parametrize("name", ["MDP", "Episodes", "Log", "Records"])
def test_two_question_marks_show_every_field(name):
    kind = getattr(companion, name)
    shown = re.findall(r"^    (\w+): ", getsource(kind), re.MULTILINE)
    assert set(shown) == {field.name for field in fields(kind)}
