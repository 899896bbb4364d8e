"""Checks on input. Each refusal names the cause and the place."""

from collections.abc import Callable
from functools import partial, wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from companion.arrays import Bools, Floats, Ints

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Loose enough for single-precision probabilities, too tight for a third typed as 0.333.
SUM_TOLERANCE = 1e-6
SINGLE_PRECISION = float(np.finfo(np.float32).eps)
LARGEST = 1e100  # a reward, a limit or a ratio beyond this could make sums and products overflow


def require(ok: Bools | np.bool_, problem: Callable[..., str]) -> None:
    """Raise `ValueError(problem(*index))` at the first index where `ok` is false."""
    if not ok.all():
        raise ValueError(problem(*np.argwhere(~ok)[0].tolist()))


def briefly(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """In a notebook, show this function's refusals as their message, with no traceback."""

    @wraps(function)
    def brief(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except (ValueError, OSError) as error:
            lines = [f"{type(error).__name__}: {error}"]
            vars(error)["_render_traceback_"] = partial(list, lines)  # IPython asks for this
            raise

    return brief


def within(values: NDArray[Any], low: float, high: float, problem: Callable[..., str]) -> None:
    """`require` that every value lies in [low, high], looking first at the extremes alone."""
    if values.size and not (values.min() >= low and values.max() <= high):
        require((values >= low) & (values <= high), problem)


def floats(values: ArrayLike, name: str) -> Floats:
    """A read-only copy of `values` as floats, so that what was checked stays true."""
    if _is_frozen(values, float):
        return np.asarray(values)
    _require_unmasked(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "cmM":
            return frozen(array.astype(float))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numbers, in rows of equal length: {error}") from None
    raise ValueError(f"{name} must be real numbers, not complex numbers, dates or times")


def _require_unmasked(values: object, name: str) -> None:
    """NumPy would drop a mask without a word."""
    arrays = [values]
    if isinstance(values, list | tuple) and values and hasattr(values[0], "__len__"):
        arrays = list(values)
    for array in arrays:
        if np.ma.is_masked(array):
            raise ValueError(
                f"{name} is a masked array, and what is under the mask would be counted. Use "
                ".compressed() or .filled(), if you can leave those values out or know them."
            )


def in_label_order(values: object, name: str) -> None:
    """A pandas object is read by position, so labels that are numbers must be those positions."""
    for labels in map(np.asarray, getattr(values, "axes", ())):
        try:
            numbers = labels.astype(float)
        except (TypeError, ValueError):
            continue
        if labels.dtype.kind not in "mM" and (numbers != np.arange(len(numbers))).any():
            raise ValueError(
                f"{name} is read by position, but its labels are out of order, or are not 0, 1, "
                "2, ...: sort it and fill any gaps, or pass .to_numpy()"
            )


def non_negative(values: Floats, name: str) -> None:
    within(
        values,
        0,
        np.finfo(float).max,
        lambda *i: f"{name}{list(i)} is {values[i]:g}, but must be finite and not negative",
    )


def shaped(values: ArrayLike, shape: tuple[int, ...], name: str) -> Floats:
    """`values` as finite floats of this shape."""
    array = floats(values, name)
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape}, but it needs shape {shape}")
    require(np.isfinite(array), lambda *i: f"{name}{list(i)} is {array[i]}, not a finite number")
    return array


def weighted_targets(targets: ArrayLike, weights: ArrayLike) -> tuple[Floats, Floats]:
    """The (states, k) arrays that a fit is given."""
    goals = floats(targets, "targets")
    if goals.ndim != 2:
        raise ValueError(f"targets has shape {goals.shape}, but it needs shape (states, k)")
    emphasis = shaped(weights, goals.shape, "weights")
    non_negative(emphasis, "weights")
    return goals, emphasis


def per_state(values: ArrayLike, states: int, name: str) -> Floats:
    """One number for each state, from that or from a single number for all."""
    _require_unmasked(values, name)
    return shaped(np.full(states, values) if np.ndim(values) == 0 else values, (states,), name)


def integers(values: ArrayLike, name: str) -> Ints:
    """A read-only copy of `values`, which must be whole numbers."""
    _require_unmasked(values, name)
    array = np.asarray(values)
    if _is_frozen(values, np.intp):
        return array
    if array.dtype.kind not in "iu":
        array = floats(values, name).ravel()
        whole = np.isfinite(array) & (array == np.round(array))
        require(whole, lambda i: f"{name} must be whole numbers, but entry {i} is {array[i]}")
    return frozen(array.reshape(np.shape(values)).astype(np.intp))


def flags(values: ArrayLike, name: str) -> Bools:
    """A read-only copy of `values`, which must be true or false: NaN and "no" are neither."""
    _require_unmasked(values, name)
    array = np.asarray(values)
    flat = array.ravel()
    require(
        np.True_ if array.dtype == bool else np.isin(flat, (0, 1)),
        lambda i: f"{name} must be True or False, but entry {i} is {flat.tolist()[i]!r}",
    )
    return frozen(array.astype(bool))


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _is_frozen(values: object, dtype: type) -> bool:
    """Whether `values` cannot change, and so can be shared instead of copied."""
    if type(values) is not np.ndarray:
        return False
    return values.dtype == dtype and values.flags.owndata and not values.flags.writeable


def store(instance: object, **fields: object) -> None:
    """Put checked values on a frozen dataclass, from its `__post_init__`."""
    for name, value in fields.items():
        object.__setattr__(instance, name, value)


def probabilities(p: Floats, place: Callable[..., str]) -> None:
    """Every entry lies in [0, 1]. `place(*index)` names an entry."""

    def problem(*index: int) -> str:
        value = p[index]
        hint = " Is it a log-probability?" if value < 0 else ""
        hint = " Is it a percentage?" if 1.001 < value <= 100 else hint
        return f"{place(*index)} is {value}, but a probability lies between 0 and 1.{hint}"

    within(p, 0, 1, problem)


def sums_to_one(totals: Floats, place: Callable[..., str]) -> None:
    require(
        np.abs(totals - 1) <= SUM_TOLERANCE,
        lambda *index: f"{place(*index)} sum to {totals[index]:.9g}, not to 1",
    )


def finite(value: float, name: str) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not np.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")


def positive(value: float, name: str) -> None:
    finite(value, name)
    if value <= 0:
        raise ValueError(f"{name} must be above 0, not {value}")


def not_negative(value: float, name: str) -> None:
    finite(value, name)
    if value < 0:
        raise ValueError(f"{name} must not be negative, but it is {value}")


def fraction(value: float, name: str) -> None:
    finite(value, name)
    if not 0 <= value <= 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value}")


def delta(value: float) -> None:
    finite(value, "delta")
    if not 0 < value < 1:
        raise ValueError(
            f"delta must lie strictly between 0 and 1, not {value}. "
            "It is the chance of being wrong: 0.05 for 95% confidence."
        )


def count(value: int, name: str) -> None:
    if not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {value!r}")


def share(size: int, repeats: int) -> int:
    """How many of `size` episodes each of the equal `repeats` holds."""
    count(repeats, "repeats")
    if size % repeats:
        raise ValueError(f"{size:,} episodes do not split into {repeats:,} equal repeats")
    return size // repeats


def densities(values: Floats, name: Callable[..., str]) -> None:
    require(
        np.isfinite(values) & (values >= 0),
        lambda i: f"{name(i)} is {values[i]:g}, but a density is a finite number, 0 or more",
    )


def counts(values: ArrayLike, size: int) -> Floats:
    """How often each of `size` outcomes came up; any leading axes are repeats."""
    _require_unmasked(values, "counts")
    array = np.asarray(values)
    if array.dtype.kind not in "iu":
        array = integers(values, "counts")
    if array.shape[-1:] != (size,):
        raise ValueError(f"counts has shape {array.shape}, but there are {size} outcomes to count")
    require(array >= 0, lambda *i: f"counts{list(i)} is {array[i]}, which is negative")
    require(array.any(axis=-1), lambda *i: f"counts{list(i) or ''} is all zero: no episodes")
    return array.astype(float)
