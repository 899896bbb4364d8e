"""Records: what happened at each step, when nobody logged a probability."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from companion._guards import checks
from companion._reader.options import Options
from companion._reader.source import Source
from companion.arrays import Bools, Floats, Ints
from companion.labelled import Labelled
from companion.steps import Steps

if TYPE_CHECKING:
    from pandas import DataFrame

_ABOUT_POLICIES = {"behaviour", "target", "exact", "log_probs", "densities", "arm", "prediction"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Records(Labelled):
    """S_t, A_t and R_{t+1} for each step, with the episodes end to end.

    Whatever takes records also takes `Episodes` or a `Log`, and ignores their probabilities.
    """

    # One number for each step. States and actions are numbered from 0, and must be given.
    states: Ints | None = None
    actions: Ints | None = None
    rewards: Floats

    # One for each episode.
    lengths: Ints
    truncated: Bools  # cut off before its end or, with `one_step`, its outcome is missing
    units: Ints | None = None  # the user or group that it belongs to

    # What is known of them all.
    gamma: float = 1.0
    one_step: bool = False  # no episode can have a second step
    horizon: int | None = None  # no later step counts. `Log.up_to` sets it.

    # Where they came from.
    as_drawn: bool = False  # simulated, and not reordered or sifted since
    source: Source | None = None  # the table that was read
    notes: tuple[str, ...] = ()  # what their reader ought to be told

    def __post_init__(self) -> None:
        super().__post_init__()
        self.labels()

    @classmethod
    def of(cls, steps: Steps) -> Self:
        """The records in `Episodes`, or in a `Log` that has states and actions."""
        if isinstance(steps, cls):
            return steps
        if not isinstance(steps, Steps):
            raise ValueError(
                f"this needs Records, Episodes or a Log, not {type(steps).__name__}. Read a file "
                "with read_records(path), or a DataFrame with Records.from_frame(frame)."
            )
        if isinstance(steps, Labelled):
            steps.labels()
        return cls._from(vars(steps))

    @classmethod
    @checks.briefly
    def from_frame(cls, frame: DataFrame, **options: Any) -> Self:
        """As `read_records`, for a pandas or polars DataFrame."""
        from companion._reader.reading import from_frame  # pandas is slow to load

        return cls._from(from_frame(frame, _without_policies(options)))

    @classmethod
    def _from(cls, found: Mapping[str, Any]) -> Self:
        return cls(**{f.name: found[f.name] for f in fields(cls) if f.name in found})

    def seen_as(self, groups: ArrayLike) -> Self:
        """The same steps, as kept by someone who writes down `groups[s]` in place of state s."""
        checks.in_label_order(groups, "groups")
        return replace(self, states=self.look_up(checks.integers(groups, "groups"), "groups"))

    def counts(self, shape: tuple[int, ...], per_step: Floats | None = None) -> Floats:
        """N(s, a), the steps that took action a in state s; or the sum of `per_step` over them."""
        found = np.bincount(self.pairs(shape), per_step, shape[0] * shape[1])
        return found.reshape(shape).astype(float)


@checks.briefly
def read_records(path: str | PathLike[str], **options: Any) -> Records:
    """Read a file with the columns episode, step, state, action and reward.

    The `options` are those of `read_log`, apart from `horizon` and the ones about probabilities.
    """
    from companion._reader.reading import from_file  # pandas is slow to load

    format, progress = options.pop("format", None), options.pop("progress", None)
    return Records._from(from_file(path, _without_policies(options), format, progress)[0])


def _without_policies(options: dict[str, Any]) -> Options:
    if unwanted := sorted(options.keys() & _ABOUT_POLICIES):
        raise ValueError(f"records hold no probabilities, so {unwanted[0]}= is for read_log")
    if "horizon" in options:
        raise ValueError("for a horizon, call .up_to(horizon) on the log that you make from these")
    return Options(**options, policies=False)
