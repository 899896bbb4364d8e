"""What is asked of a log."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from typing import Literal, TypedDict, Unpack

import numpy as np

from companion._guards import checks, kinds

_LARGEST_CEILING = 1e12


class Options(TypedDict, total=False):
    """The fields of a `Question`, as keywords."""

    min_return: float
    max_return: float | None
    delta: float
    baseline: float | None
    margin: float
    lower_is_better: bool
    max_step_ratio: float | None
    bound: str


@dataclass(frozen=True, kw_only=True)
class Question:
    """Everything that must be fixed before the log is seen.

    quantity          The target policy's "value", or its "gain" over a rival.
    min_return        The lowest and the highest discounted return of any episode that either
    max_return        policy could make. A limit that is read off the log voids the promise.
    delta             The chance that a bound may be wrong.
    baseline          A value to beat, which is known and not measured.
    margin            Pass a policy that is worse by less than this much.
    lower_is_better   The rewards are costs, and a gain is a saving.
    max_step_ratio    M, a ceiling on π/b for every action in every state. The bound then
                      takes the ratios' noise out, and needs far fewer episodes. With None or
                      inf, only a trial's design gives one.
    bound             "betting", or "gaffke" for one look at a logger that did not change.
    """

    quantity: Literal["value", "gain"]
    min_return: float
    max_return: float | None = None
    delta: float = 0.05
    baseline: float | None = None
    margin: float = 0.0
    lower_is_better: bool = False
    max_step_ratio: float | None = None
    bound: str = "betting"

    @staticmethod
    def posed(**options: Unpack[Options]) -> Question:
        """About the gain if there is a `max_return` and no `baseline`, and otherwise the value."""
        is_gain = options.get("max_return") is not None and options.get("baseline") is None
        return Question(quantity="gain" if is_gain else "value", **options)

    def with_known_ceiling(self, *ceilings: float | None) -> Question:
        """With the policies' own ceilings, if none was declared and all of them are known."""
        most = max(ceiling or np.inf for ceiling in ceilings)
        serves = self.max_step_ratio is None and self.span > 0 and most <= _LARGEST_CEILING
        return replace(self, max_step_ratio=most) if serves else self

    @property
    def span(self) -> float:
        """The size of a return: from `min_return` up to `max_return`, or else to the `baseline`."""
        top = self.baseline if self.max_return is None else self.max_return
        return 0.0 if top is None else top - self.min_return

    @property
    def term_scale(self) -> float:
        """What 1 is worth in a term: a gain's terms hold returns that are scaled to [0, 1]."""
        return self.span if self.quantity == "gain" else 1.0

    @property
    def possible(self) -> tuple[float, float | None]:
        """Where the quantity lies, on the limits alone."""
        if self.quantity == "gain":
            return -self.span, self.span
        return self.min_return, self.max_return

    @property
    def is_cost(self) -> bool:
        """Whether the quantity should be low. A gain never is: among costs it is a saving."""
        return self.lower_is_better and self.quantity == "value"

    @property
    def to_beat(self) -> float | None:
        """0 for a gain, and for a value any `baseline`, each eased by the `margin`."""
        line = 0.0 if self.quantity == "gain" else self.baseline
        return None if line is None else line + (self.margin if self.is_cost else -self.margin)

    def __post_init__(self) -> None:
        kinds.require_switches(self)
        checks.delta(self.delta)
        if self.quantity not in ("value", "gain"):
            raise ValueError(f"quantity must be 'value' or 'gain', not {self.quantity!r}")
        if isinstance(self.max_step_ratio, Real) and self.max_step_ratio == np.inf:
            checks.store(self, max_step_ratio=None)
        for name in ("min_return", "max_return", "baseline", "margin", "max_step_ratio"):
            if getattr(self, name) is not None or name in ("min_return", "margin"):
                checks.finite(getattr(self, name), name)
                checks.store(self, **{name: float(getattr(self, name))})
        if self.bound not in ("betting", "gaffke"):
            raise ValueError(
                f"bound must be 'betting' or 'gaffke', not {self.bound!r}: a certificate needs a "
                "bound that is guaranteed, and that asks for no upper limit"
            )
        self._check_limits()
        self._check_test()

    def _check_limits(self) -> None:
        low, high = self.min_return, np.inf if self.max_return is None else self.max_return
        if high <= low:
            raise ValueError(f"max_return = {high:g} must be above min_return = {low:g}")
        if max(abs(low), abs(self.max_return or 0)) > checks.LARGEST:
            raise ValueError("the limits on returns must lie between -1e100 and 1e100")
        if self.max_return is None and (self.quantity == "gain" or self.lower_is_better):
            raise ValueError(
                "a gain, or a limit on a cost, needs max_return: the highest that is possible"
            )
        if self.baseline is not None and not low <= self.baseline <= high:
            raise ValueError(
                f"no policy can be worth the baseline of {self.baseline}, if returns lie between "
                f"{low:g} and {high:g}"
            )

    def _check_test(self) -> None:
        if self.quantity == "gain" and self.baseline is not None:
            raise ValueError(
                "a gain is over a rival policy. To beat a baseline, ask about the value."
            )
        if self.margin < 0:
            raise ValueError("margin is how much worse the policy may be, so it cannot be negative")
        if self.margin > 0 and self.to_beat is None:
            raise ValueError(
                "a margin needs something to fall short of: a baseline, or another policy"
            )
        low, high = self.possible
        if self.to_beat is not None and not low <= self.to_beat <= (
            np.inf if high is None else high
        ):
            raise ValueError(
                f"no policy could fall short by a margin of {self.margin:g}, so nothing would be "
                "tested. It is in the units of the returns, and is not a percentage."
            )
        if self.max_step_ratio is not None and not 1 <= self.max_step_ratio <= _LARGEST_CEILING:
            raise ValueError(
                f"max_step_ratio is {self.max_step_ratio}, but it is a ceiling on target ÷ "
                "behaviour, from 1 to 1e12. If every action always has probability 0.1 or more, 10 "
                "will do."
            )
        if self.max_step_ratio is not None and self.span <= 0:
            raise ValueError(
                "max_step_ratio needs the size of a return: give max_return, or a baseline above "
                "min_return"
            )
