"""Calling a learner's function: on copies, quietly, for a limited time, and unaided."""

import _thread
import inspect
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from types import FrameType
from typing import TYPE_CHECKING, Self

import numpy as np

from companion.homework.exercise import Answer, Case
from companion.printing import diverted

if TYPE_CHECKING:
    from _typeshed import TraceFunction

TIME_LIMIT = 20.0
ALGORITHMS = {
    *("approximation", "bounds", "control", "dp", "exact", "gradients", "homework"),
    *("importance", "monte_carlo", "one_variable", "policies", "safety"),
    *("baselines", "confounding", "markov", "propensity", "surrogate", "language"),
}
# Watching every call is slow, and an answer that borrows does so from the start.
_CALLS_WATCHED = 50


class Caller:
    """Calls `answer`, and remembers the latest case and whatever of the package it borrowed."""

    def __init__(self, answer: Answer, allowed: tuple[str, ...]) -> None:
        self._answer, self._barred = answer, ALGORITHMS - set(allowed)
        self._calls, self.name = 0, getattr(answer, "__name__", "")
        self.case: Case = {}
        self.borrowed: str | None = None

    def __call__(self, case: Case) -> object:
        self.case, self._calls = case, self._calls + 1
        profiler = sys.getprofile()
        arguments = _copies(case)
        sys.setprofile(self._watch if self._calls <= _CALLS_WATCHED else profiler)
        try:
            output = self._answer(*arguments)
        finally:
            sys.setprofile(profiler)
        return _whole(output)

    def _watch(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and (module := _module(frame)) in self._barred:
            caller = frame.f_back
            while caller and _module(caller).startswith("_"):  # a decorator
                caller = caller.f_back
            by_the_package = caller and _module(caller) not in ("", "homework")
            if not by_the_package and frame.f_code.co_name != "<module>":
                self.borrowed = self.borrowed or f"{module}.{frame.f_code.co_name}"


def called(answer: Answer, case: Case) -> object:
    return _whole(answer(*_copies(case)))


def changed_by(answer: Answer, case: Case) -> set[str]:
    """The arguments that are different after the call."""
    arguments = _copies(case)
    with suppress(Exception):
        answer(*arguments)
    pairs = zip(case.items(), arguments, strict=True)
    return {name for (name, before), after in pairs if repr(before) != repr(after)}


def names_in_reach(answer: Answer) -> dict[str, object]:
    return answer.__globals__ | dict(inspect.getclosurevars(answer).nonlocals)


def _copies(case: Case) -> list[object]:
    return [_copy(value) for value in case.values()]


def _copy(value: object) -> object:
    """A generator is shared, so that each call draws new numbers."""
    if isinstance(value, list):
        return [_copy(item) if isinstance(item, list | np.ndarray) else item for item in value]
    if isinstance(value, np.ndarray):
        return value.copy()
    return value if isinstance(value, np.random.Generator | int | float) else deepcopy(value)


def _whole(output: object) -> object:
    return list(output) if isinstance(output, Iterator) else output


def _module(frame: FrameType) -> str:
    """Which part of the package the frame is in, if any."""
    package, _, rest = str(frame.f_globals.get("__name__")).partition(".")
    return rest.partition(".")[0] if package == "companion" else ""


@contextmanager
def silenced() -> Iterator[None]:
    """Drop output, since nbgrader fails any warning."""
    with (
        diverted(sys.stdout),
        diverted(sys.stderr),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        yield


class Watch:
    """While it is entered, it interrupts any block that overstays what it was allowed."""

    def __init__(self) -> None:
        self._due, self._late, self._done = np.inf, False, threading.Event()

    def __enter__(self) -> Self:
        # A job started in the background ignores interrupts, and so would ignore the alarm.
        self._handler = signal.signal(signal.SIGINT, self._interrupted)
        self._done.clear()
        self._thread = threading.Thread(target=self._patrol, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()
        signal.signal(signal.SIGINT, self._handler)

    def _patrol(self) -> None:
        while not self._done.wait(0.01):
            if time.monotonic() > self._due:
                self._late = True
                _thread.interrupt_main()

    def _interrupted(self, *_: object) -> None:
        late, self._late = self._late, False
        if not late:
            raise KeyboardInterrupt
        if time.monotonic() > self._due:  # or else the block ended just in time
            self._due = time.monotonic() + 1
            raise _Overdue

    @contextmanager
    def allowing(self, seconds: float) -> Iterator[None]:
        self._due = time.monotonic() + seconds
        try:
            yield
        except _Overdue:
            raise TimeoutError from None
        finally:
            self._due = np.inf


class Meter:
    """Counts the steps that Python takes, which a slow machine has no more of than a fast one."""

    def __init__(self) -> None:
        self.steps = 0

    def run(self, function: Callable[[], object], allowed: float) -> object:
        """Raise TimeoutError once `function` has taken the steps that it is allowed."""
        limit, tracer = self.steps + allowed, sys.gettrace()

        def count(frame: FrameType, event: str, _: object) -> "TraceFunction":
            self.steps += 1
            if self.steps > limit:
                raise _Overdue
            return count

        sys.settrace(count)
        try:
            return function()
        except _Overdue:
            raise TimeoutError from None
        finally:
            sys.settrace(tracer)


class _Overdue(BaseException):
    """An answer's own `except Exception` must not swallow it."""


@contextmanager
def contained(seconds: float | None = None) -> Iterator[None]:
    """Quietly, raising TimeoutError at the time limit."""
    with silenced(), Watch() as watch, watch.allowing(seconds or TIME_LIMIT):
        yield
