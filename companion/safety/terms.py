"""The terms. Each episode gives one number x ≥ 0, whose mean is at most what we want to know.

    a value   x = ρ·(G − min_return)
    a gain    x = ρ₁·G + ρ₂·(1 − G),    with G scaled to [0, 1]

G is the episode's discounted return, and ρ its product of π/b. A log with `units` gives one number
for each unit: the mean over its episodes. The mean of x is V − min_return, or 1 + the gain,
unless an episode was cut off, a probability was rounded, or the log never tries some action.

Given a ceiling M on each step's π/b, a `Pair` turns x into y, which has less noise, a floor that
is known in advance, and the same mean, or a lower one if the probabilities were rounded. There, a
value is a gain over a rival whose ratio is always 0.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from companion import baselines, policies
from companion._guards import checks, kinds, limits
from companion.arrays import Floats
from companion.log import Log
from companion.safety.question import Question


@kinds.checked
def value_terms(
    log: Log, *, min_return: float, max_return: float | None = None, from_above: bool = False
) -> Floats:
    """x = ρ·(G − min_return), of shape (n,), whose mean is at most V − min_return.

    `from_above`, it is ρ·(max_return − G), whose mean is at most max_return − V. A truncated
    episode gives 0.
    """
    won, lost = limits.won_and_lost(log, min_return, max_return)
    if from_above and max_return in (None, np.inf):
        raise ValueError("terms from above need a finite max_return")
    x = lowest_ratios(log) * (lost if from_above else won)
    return log.by_unit(np.where(log.truncated, 0, x))


@kinds.checked
def gain_terms(
    log: Log,
    *,
    min_return: float,
    max_return: float,
    against: Log | ArrayLike | None = None,
    from_above: bool = False,
) -> Floats:
    """x = ρ₁·G + ρ₂·(1 − G), of shape (n,), whose mean is at most 1 + V₁ − V₂.

    G and both values are scaled to [0, 1]. ρ₁ is the target's ratio, and ρ₂ the rival's, which for
    the logging policy is 1. `from_above`, the two change places. A truncated episode gives 0.
    """
    span = Question(quantity="gain", min_return=min_return, max_return=max_return).span
    won, lost = limits.won_and_lost(log, min_return, max_return)
    rival = rival_log(log, against)
    rho_1, rho_2 = lowest_ratios(log), 1.0 if rival is None else lowest_ratios(rival)
    x = rho_2 * won + rho_1 * lost if from_above else rho_1 * won + rho_2 * lost
    return log.by_unit(np.where(log.truncated, 0, x / span))


def lowest_ratios(log: Log) -> Floats:
    """The least that each ρ can have been, if its probabilities were rounded."""
    if log.estimated:
        raise ValueError(
            "this log's probabilities were estimated, and a certificate needs the ones that "
            "were really used. confounding.interval bounds the value under an assumption."
        )
    return np.minimum(log.lowest_ratios, checks.LARGEST)


def given_ratios(log: Log) -> Floats:
    return np.minimum(log.ratios, checks.LARGEST)


def rival_log(log: Log, against: Log | ArrayLike | None) -> Log | None:
    """`against` as a log of the same steps. None stands for the logging policy."""
    if against is None:
        return None
    if isinstance(against, str | float | int):
        raise ValueError(
            f"against must be a log or a policy, not a name or a number. Read the file again with "
            f"target={against!r}, and pass that log."
        )
    if not isinstance(against, Log):
        return log.to_log(policies.checked(against, np.shape(against), "rival policy"))
    for name in ("lengths", "rewards", "behaviour", "truncated", "gamma", "units", "one_step"):
        if not np.array_equal(getattr(log, name), getattr(against, name)):
            raise ValueError(
                f"the two logs differ in their {name}. Policies are compared on the same steps, "
                "in the same order, so only the target probabilities may differ."
            )
    if against.predictions is not None and not (
        log.predictions is not None
        and np.array_equal(log.predictions, against.predictions, equal_nan=True)
    ):
        raise ValueError("only the target's predictions are used, so give it the rival's")
    return against


class Guess(NamedTuple):
    """c = level + trust·(prediction − level): a guess at G, which lesson 10 calls a baseline."""

    level: float
    trust: float = 0.0

    def at(self, prediction: Floats) -> Floats:
        """Where the prediction is NaN, there was none."""
        return self.level + self.trust * np.nan_to_num(prediction - self.level)


class Ratios(NamedTuple):
    """One policy's ratios: what is known of them in advance, and what the log holds.

    The frozen ratio ρ̃ is the running product of π/b, stopped before any step that could take it
    over K = reach·M. It has the mean 1. The reaches are 1, 2, 4, 8 and 16. With one step, ρ̃ is ρ.
    """

    mean: float
    least: float  # that a step's ratio can be
    most: float  # M
    lowest: Floats  # ρ for each episode, with any rounding read downwards
    frozen: Floats  # ρ̃ for each reach and episode, with it read upwards

    @classmethod
    def of(cls, log: Log, max_step_ratio: float) -> Ratios:
        most = min(max_step_ratio, log.max_step_ratio or np.inf)
        # Where none of these episodes has a second step, every reach gives the same ρ̃.
        flat = log.one_step or (log.lengths.max() == 1 and not log.truncated.any())
        ceilings = most * np.array(baselines.REACHES[:1] if flat else baselines.REACHES)
        frozen = baselines.frozen_ratios(log, max_step_ratio=most, ceiling=ceilings)
        shape = len(baselines.REACHES), len(log)
        return cls(1, 0, most, log.lowest_ratios, np.broadcast_to(frozen, shape))

    @classmethod
    def always(cls, ratio: float) -> Ratios:
        """The logging policy's ratio is always 1. For a value, the rival's is always 0."""
        frozen = np.full((len(baselines.REACHES), 1), ratio, float)
        return cls(ratio, ratio, ratio, frozen[0], frozen)

    @property
    def varies(self) -> bool:
        return self.least < self.most

    def highest_frozen(self, k: int) -> float:
        """K at the k-th reach."""
        return self.most * baselines.REACHES[k] if self.varies else self.most


@dataclass(frozen=True, eq=False)
class Pair:
    """The two policies of x = ρ₁·G + ρ₂·(1 − G), with each episode's G and any prediction of it."""

    log: Log
    one: Ratios
    two: Ratios
    returns: Floats
    predictions: Floats | None

    @classmethod
    def of(cls, question: Question, log: Log, rival: Log | None) -> Pair | None:
        """None without a ceiling."""
        if (most := question.max_step_ratio) is None:
            if log.predictions is not None:
                raise ValueError(
                    "a prediction is subtracted as a baseline, which needs a ceiling on the ratios "
                    "and the size of a return. Give max_return and max_step_ratio. A trial's "
                    "design gives that ceiling only for a policy that is read with its arms."
                )
            return None

        def scaled(returns: Floats, top: float | None) -> Floats:
            held = np.clip(returns, question.min_return, top)
            return (held - question.min_return) / question.span

        other = Ratios.always(float(question.quantity == "gain"))
        top = question.min_return + question.span
        return cls(
            log,
            Ratios.of(log, most),
            other if rival is None else Ratios.of(rival, most),
            scaled(log.returns, question.max_return),
            None if log.predictions is None else scaled(log.predictions, top),
        )

    def swapped(self) -> Pair:
        return replace(self, one=self.two, two=self.one)

    @property
    def one_step(self) -> bool:
        """As declared. That the episodes seen so far have one step does not rule out a second."""
        return self.log.one_step or self.log.horizon == 1

    def steadied(self, x: Floats, guess: Guess, k: int) -> tuple[Floats, float]:
        """y for each unit, and a floor that holds for every episode that could have happened."""
        c = np.array([guess.level])
        if self.predictions is not None and guess.trust:
            c = guess.at(self.predictions)
        ends = guess.at(np.array([0.0, 1.0]))  # the lowest and the highest that c can be
        return self._of_one_step(c, ends) if self.one_step else self._frozen(x, c, ends, k)

    def _frozen(self, x: Floats, c: Floats, ends: Floats, k: int) -> tuple[Floats, float]:
        """y = x − c·(ρ̃₁ − 1) − (1 − c)·(ρ̃₂ − 1), in which x ≥ 0 and ρ̃ ≤ K at the k-th reach."""
        one, two = self.one, self.two
        noise = c * (one.frozen[k] - one.mean) + (1 - c) * (two.frozen[k] - two.mean)
        most_1, most_2 = one.highest_frozen(k) - one.mean, two.highest_frozen(k) - two.mean
        return x - self.log.by_unit(noise), -float(np.max(ends * most_1 + (1 - ends) * most_2))

    def _of_one_step(self, c: Floats, ends: Floats) -> tuple[Floats, float]:
        """The same y is 1 + (ρ₁ − ρ₂)·(G − c) for a gain, and c + ρ·(G − c) for a value.

        Its floor is higher than its parts' floors allow. A missing G is taken as 0 or 1, whichever
        is worse, and rounding likewise.
        """
        one, two = self.one, self.two

        def lowest(
            c: Floats, g: Floats | float, low: Floats | float, high: Floats | float
        ) -> Floats:
            """The least y, for ρ₁ − ρ₂ from `low` to `high`."""
            return c * one.mean + (1 - c) * two.mean + (g - c) * np.where(g > c, low, high)

        seen = one.lowest - two.frozen[0], one.frozen[0] - two.lowest
        y = lowest(c, self.returns, *seen)
        if self.log.truncated.any():
            y = np.where(self.log.truncated, np.minimum(*(lowest(c, g, *seen) for g in (0, 1))), y)
        possible = one.least - two.most, one.most - two.least
        floor = min(lowest(ends, g, *possible).min() for g in (0, 1))
        return self.log.by_unit(y), min(float(floor), 0)  # so that it is under every m > 0
