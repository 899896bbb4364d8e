"""The worst that a confounder of a given strength can have done to each episode."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from companion import policies
from companion._guards import checks, kinds, limits
from companion._numerics import groups
from companion._numerics.weights import frozen_exp, frozen_ln
from companion.arrays import Floats, Seed
from companion.log import Log
from companion.records import Records
from companion.steps import Steps

STRONGEST = 1e12
_MOST_SWAY = 1 / 8  # about where c stops narrowing an interval, as measured


@kinds.checked
def ratio_limits(log: Log, strength: float) -> tuple[Floats, Floats]:
    """The lowest and the highest ρ that `strength` allows each episode, each of shape (n,).

    b̂ is first moved by the log's allowance for rounding, if it has one.
    """
    require_strength(strength)
    least, most = _odds_against(log)
    return _ratios(log, least / strength), _ratios(log, most * strength)


@kinds.checked
def lower_terms(
    log: Log, target: ArrayLike | None = None, *, strength: float, min_return: float, rng: Seed = 0
) -> tuple[Floats, float]:
    """One term for each episode, whose mean is at most V, and a floor under the terms:

        Σ_a π(a | S) c̄(S, a) + ρ·(G − c),    with ρ lowest if G > c, and otherwise highest.

    Without `target`, c is `min_return`, so each ratio is lowered, and a cut episode counts as c.
    With that (states, actions) table, and one-step episodes, c is the 1/(1 + Λ) quantile of the
    other episodes' returns to the same state and action, and c̄ is its mean over the episodes of a
    pair. In a long log that gives `sharp_limits`.

    True ratios average 1. If the log's average more, the lowest ones are divided by that mean.
    Nothing is drawn, so `rng` has no effect.
    """
    require_strength(strength)
    return WorstCase(log, target, min_return).terms(strength)


class WorstCase:
    """A log, counted and sorted once, that gives its `lower_terms` at any strength."""

    def __init__(self, log: Log, target: ArrayLike | None, min_return: float) -> None:
        self.log, self.min_return = log, min_return
        self.g = np.where(log.truncated, 0, limits.above_floor(log, min_return, None))
        self.least_odds, self.most_odds = _odds_against(log)
        self.excess = max(log.by_unit(self._lowest_ratios(1)).mean(), 1)
        self.has_table = target is not None
        if target is not None:
            pi = policies.checked(target, np.shape(target), "target policy")
            _require_one_step(log)
            pairs = log.pairs_under(pi)
            self.others = groups.Others(self.g, pairs, log.unit_numbers)
            self.share = log.target / np.bincount(pairs)[pairs]
            states, _ = log.labels()
            self.sway = self.share * np.bincount(states)[states] / (log.unit_numbers.max() + 1)

    def baselines(self, strength: float) -> Floats:
        """c − min_return for each episode, or 0 in a pair that is too rare for it to pay.

        One unseen return at the floor would cost the mean about Λ·sway·c, where the sway is the
        pair's counted ratio over n. The bound must allow for a few of those.
        """
        if not self.has_table:
            return np.zeros(len(self.log))
        quantiles = self.others.quantiles(1 / (1 + strength))
        return np.where(strength * self.sway <= _MOST_SWAY, quantiles, 0)

    def terms(self, strength: float) -> tuple[Floats, float]:
        """As `lower_terms`."""
        log, g = self.log, self.g
        low = self._lowest_ratios(strength) / self.excess
        if not self.has_table:
            return self.min_return + low * g, self.min_return
        high = _ratios(log, self.most_odds * strength)
        # Adding back the very c that were taken off keeps small states from gaining by their luck.
        c, (states, _) = self.baselines(strength), log.labels()
        mean_c = np.bincount(states, self.share * c)[states]
        terms = mean_c + np.where(g >= c, low, high) * (g - c)
        return self.min_return + terms, self.min_return + float(min((mean_c - high * c).min(), 0))

    def _lowest_ratios(self, strength: float) -> Floats:
        return np.minimum(_ratios(self.log, self.least_odds / strength), checks.LARGEST)


def sharp_limits(
    records: Steps,
    chances: ArrayLike,
    target: ArrayLike,
    *,
    strength: float,
    min_return: float,
    max_return: float,
) -> tuple[float, float]:
    """What an endless log would give, from every one-step episode and its chance.

    In state s, action a is worth b·(the mean G of those who got it) + (1 − b)·(that of the rest).
    The rest may have any distribution within a factor Λ of the first. At worst, the lowest
    1/(1 + Λ) of the returns are Λ times as common among them, and the others 1/Λ times. No
    narrower limits hold for a target that picks one action in each state (Dorn and Guo).
    """
    records, pi = Records.of(records), policies.checked(target, np.shape(target), "target policy")
    require_strength(strength)
    _require_one_step(records)
    p = checks.shaped(chances, (len(records),), "chances")
    checks.probabilities(p, lambda i: f"chances[{i}]")
    checks.sums_to_one(np.array([p.sum()]), lambda _: "the chances")
    g, span = limits.above_floor(records, min_return, max_return), max_return - min_return
    pairs, taken = records.pairs(pi.shape), records.counts(pi.shape, p)
    the_rest = taken.sum(axis=1, keepdims=True) - taken

    def lowest(g: Floats) -> float:
        own, share_below = groups.shares(pairs, g, p)
        lowest_part = np.clip(1 / (1 + strength) - share_below, 0, own)
        tilted = lowest_part * strength + (own - lowest_part) / strength
        return float(np.sum(pi * records.counts(pi.shape, (p + the_rest.take(pairs) * tilted) * g)))

    return min_return + lowest(g), max_return - lowest(span - g)


def require_strength(strength: float) -> None:
    """Refuse what cannot be a factor on odds."""
    checks.finite(strength, "strength")
    if not 1 <= strength <= STRONGEST:
        raise ValueError(
            f"strength is {strength:g}, but it is a factor on odds, from 1 (no confounder) to 1e12"
        )


def _odds_against(log: Log) -> tuple[Floats, Floats]:
    """1/b̂ − 1 for each step, at the least and at the most that rounding allows."""
    if log.densities:
        raise ValueError("a strength limits the odds of an action, and a density has no odds")
    off = 0 if log.behaviour_rounding is None else log.behaviour_rounding
    least, most = (1 / np.clip(log.behaviour + way * off, 1e-12, 1) - 1 for way in (1, -1))
    return least, most


def _ratios(log: Log, odds_against: Floats) -> Floats:
    """ρ = Π_t π·(1 + odds) for each episode."""
    steps = log.target * (1 + odds_against)
    return steps if len(steps) == len(log) else frozen_exp(log.totals(frozen_ln(steps)))


def _require_one_step(steps: Steps) -> None:
    checks.require(
        (steps.lengths == 1) & ~steps.truncated,
        lambda i: (
            f"the sharp bound is for finished episodes of one step, which {steps.name(i)} is not. "
            "For longer ones, call interval or turning_point without the target's table."
        ),
    )
