"""Lets a formula that is written for one sample answer for many repeats in one call."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any, Concatenate, Protocol, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from companion._guards import checks, kinds
from companion._guards.checks import Arguments
from companion._numerics.sample import Sample
from companion.arrays import Floats
from companion.steps import Steps

_BATCHING = [
    Parameter("repeats", Parameter.KEYWORD_ONLY, default=None, annotation="int | None"),
    Parameter("counts", Parameter.KEYWORD_ONLY, default=None, annotation="ArrayLike | None"),
]


class Batched(Protocol[Arguments]):
    """A float for one sample, and an array with `repeats` or `counts`."""

    @overload
    def __call__(self, *args: Arguments.args, **kwargs: Arguments.kwargs) -> float: ...
    @overload
    def __call__(self, *args: Any, repeats: int, **kwargs: Any) -> Floats: ...
    @overload
    def __call__(self, *args: Any, counts: ArrayLike, **kwargs: Any) -> Floats: ...


def batched(formula: Callable[Concatenate[Sample, Arguments], Floats]) -> Batched[Arguments]:
    """Supply `formula`'s first argument, from the data that is its second and from the batching.

    The data is a log, or else non-negative values, which arrive checked and with a row for each
    repeat.
    """
    _, data, *options = signature(formula).parameters.values()
    kind = kinds.annotated(formula, data)
    is_log = isinstance(kind, type) and issubclass(kind, Steps)

    @wraps(formula)
    def run(*args: Any, repeats: int | None = None, counts: Any = None, **kwargs: Any) -> Any:
        if repeats is not None and counts is not None:
            raise ValueError("pass repeats or counts, not both")
        if not args and data.name not in kwargs:
            raise TypeError(f"{formula.__name__}() needs its first argument, {data.name}")
        given, *others = args or [kwargs.pop(data.name)]
        if is_log:
            kinds.require(given, (kind,), formula.__name__)
            times = _counts(len(given), repeats, counts)
        else:
            checks.delta(kwargs.get("delta", 0.5))
            checks.finite(kwargs.get("upper", 0), "upper")
            given, times = _values(given, repeats, counts, kwargs.get("upper", np.inf))
        sample = Sample(times.reshape(-1, times.shape[-1]))
        with np.errstate(invalid="ignore"):
            answers = cast(Any, formula)(sample, given, *others, **kwargs)
        return answers.reshape(times.shape[:-1]) if times.ndim > 1 else _only(answers, given)

    public = [data if is_log else data.replace(annotation="ArrayLike"), *options, *_BATCHING]
    vars(run)["__signature__"] = signature(formula).replace(
        parameters=public, return_annotation="float | Floats"
    )
    return cast(Batched[Arguments], run)


def _counts(size: int, repeats: int | None, counts: ArrayLike | None) -> Floats:
    if repeats is not None:
        return np.ones((repeats, checks.share(size, repeats)))
    return np.ones(size) if counts is None else checks.counts(counts, size)


def _values(
    x: ArrayLike, repeats: int | None, counts: ArrayLike | None, upper: float
) -> tuple[Floats, Floats]:
    values = _checked(x, upper)
    if repeats is not None:
        values = values.reshape(repeats, checks.share(values.size, repeats))
    # Merging equal values saves work, and makes the answer independent of their order.
    if values.ndim == 1 and counts is None:
        values, copies = np.unique(values, return_counts=True)
        return values[None], copies.astype(float)
    times = _counts(values.shape[-1], None, counts)
    if values.size == values.shape[-1]:
        leading, order = values.shape[:-1], np.argsort(values.ravel())
        values, firsts = np.unique(values.ravel()[order], return_index=True)
        values, times = values.reshape(*leading, -1), np.add.reduceat(times[..., order], firsts, -1)
    values, times = np.broadcast_arrays(values, times)
    return np.where(times > 0, values, 0).reshape(-1, times.shape[-1]), times


def _checked(x: ArrayLike, upper: float) -> Floats:
    if hasattr(x, "columns"):
        raise ValueError("x is a table. Pass one column, or an array with a row for each repeat.")
    values = checks.floats(x, "x")
    if not values.ndim or not values.size:
        raise ValueError("x has no values: it must be a list of numbers, and not an empty one")
    checks.require(
        np.isfinite(values), lambda *i: f"x{list(i)} is {values[i]}, not a finite number"
    )
    checks.require(
        values >= 0,
        lambda *i: (
            f"x{list(i)} is {values[i]:g}, but these bounds need non-negative values. "
            "Subtract a floor that is known in advance, and add it back to the bound."
        ),
    )
    checks.require(
        values <= upper * (1 + checks.SINGLE_PRECISION),
        lambda *i: (
            f"x{list(i)} is {values[i]:g}, above upper = {upper:g}. For weighted returns "
            "ρ·G, upper is the largest possible ratio times the largest possible return."
        ),
    )
    return values


def _only(answers: Floats, data: Any) -> float:
    """One sample's answer. Where a repeat would get NaN, this says why."""
    if not np.isnan(answers[0]):
        return float(answers[0])
    if isinstance(data, Steps) and np.isneginf(cast(Any, data).log_ratios).all():
        raise ValueError(
            "every ratio is 0, so a weighted estimate is 0/0: each episode in the log has an "
            "action that the target policy never takes"
        )
    raise ValueError("the numbers are too large for a float. Weighted estimators can still work.")
