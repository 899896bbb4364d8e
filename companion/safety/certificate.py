"""The certificate: a question's interval, and the rule that makes it a verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from math import ceil
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from companion._reader.source import Source
from companion.arrays import Bools
from companion.safety import conditions, page, words
from companion.safety.question import Question

Outcome = Literal["better", "within the margin", "worse", "cannot tell"]


def beats(lower_bound: ArrayLike, to_beat: float = 0.0) -> Bools:
    """The rule for passing a test, for one bound or many. A tie does not pass."""
    return np.asarray(np.greater(lower_bound, to_beat))


@dataclass(frozen=True, repr=False, kw_only=True)
class Certificate(Question):
    """A `Question`, with a log's answer. Print it to read that in words.

    `lower_bound` lies above the true `quantity` in at most a share `delta` of logs. `upper_bound`,
    which needs a `max_return`, lies below it no more often. With a `doubt` about the log, they are
    no more than the limits on returns, and there is no estimate.

    `estimate` is by weighted importance sampling (WIS), kept between the bounds. It is None where
    there is no fair one, as when episodes were cut off. `estimates` holds the target's value and,
    for a gain, its `rival`'s, which is the logging policy if that is None.

    Where the log cannot tell but leans one way, `more_needed` forecasts how many episodes, or
    `units`, are still to be collected. A small effective sample size means that a few episodes
    carry the whole estimate.
    """

    lower_bound: float
    upper_bound: float | None
    estimate: float | None
    estimates: tuple[float, ...]
    rival: str | None
    doubt: str
    more_needed: int | None = None

    episodes: int
    units: int | None
    truncated: int
    one_step: bool
    predicted: bool  # the log has predictions
    designed: bool  # its probabilities and its ceiling come from a trial's design
    gamma: float
    horizon: int | None
    effective_sample_size: float
    max_ratio: float
    mean_ratio: float
    rounded: tuple[str, ...]  # the policies whose probabilities look rounded
    rounding_cost: float  # what allowing for that took off the mean of the terms
    notes: tuple[str, ...]
    split: str | None = None  # what `improve` assumed, in choosing the episodes to test on
    source: Source | None = field(compare=False)

    @property
    def question(self) -> Question:
        """What was asked, to `answer` for another log. The rival is no part of it."""
        return Question(**{each.name: getattr(self, each.name) for each in fields(Question)})

    @property
    def outcome(self) -> Outcome | None:
        """What the log shows of the policy. None if there is nothing to beat.

        The line `to_beat` is 0 for a gain, or a value's `baseline`, eased by the `margin`.
        """
        if (line := self.to_beat) is None:
            return None
        if self.doubt:
            return "cannot tell"
        low, high = self.lower_bound, np.inf if self.upper_bound is None else self.upper_bound
        if self.is_cost:
            low, high, line = -high, -low, -line
        if beats(low, line):
            return "better" if beats(low, line + self.margin) else "within the margin"
        return "worse" if beats(line, high) else "cannot tell"

    @property
    def passed(self) -> bool | None:
        """Whether the policy is shown to be better, or within the margin. None with no test."""
        return None if self.outcome is None else self.outcome in ("better", "within the margin")

    def __bool__(self) -> bool:
        """So that `if certificate:` can deploy only a policy that passed a test."""
        if self.passed is None:
            raise TypeError(
                "nothing was tested, so this certificate is neither true nor false. Pass a "
                "baseline= to beat, or use certify_gain. To see if it exists, write `is not None`."
            )
        return self.passed

    def with_forecast(self, times_as_long: float | None) -> Self:
        """Given how many times as long a log must be. Gaffke's bound needs all of that afresh."""
        if times_as_long is None:
            return self
        more = ceil((times_as_long - (self.bound == "betting")) * (self.units or self.episodes))
        return replace(self, more_needed=max(round(more, 2 - len(str(more))), 1))

    verdict = property(words.verdict)
    claim = property(words.claim)
    estimated = property(words.estimated)
    forecast = property(words.forecast)
    promise = property(words.promise)
    subject = property(words.subject)
    opponent = property(words.rival)
    digits = property(words.digits)
    ends = property(words.ends)
    assumptions = property(conditions.assumptions)
    cautions = property(conditions.cautions)

    def __repr__(self) -> str:
        return page.as_text(page.of_one(self))

    def _repr_html_(self) -> str:
        return page.as_html(page.of_one(self))


@dataclass(frozen=True, repr=False)
class Comparison(Mapping[str, Certificate]):
    """Each policy's certificate, by its name. They share `delta` equally."""

    certificates: dict[str, Certificate]
    delta: float

    @property
    def approved(self) -> list[str]:
        """The policies that passed."""
        return [name for name, found in self.items() if found.passed]

    @property
    def passed(self) -> bool | None:
        """Whether any did. None if there is nothing to beat."""
        return None if any(found.passed is None for found in self.values()) else bool(self)

    verdict = property(words.shared_verdict)

    def __bool__(self) -> bool:
        return any(self.values())

    def __getitem__(self, name: str) -> Certificate:
        return self.certificates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.certificates)

    def __len__(self) -> int:
        return len(self.certificates)

    def __repr__(self) -> str:
        return page.as_text(page.of_several(self))

    def _repr_html_(self) -> str:
        return page.as_html(page.of_several(self))
