"""Baselines: the same guarantee from fewer episodes.

Most of the noise in x = ρ·G is noise in ρ, whose mean is known to be 1. So y = x − c·(ρ − 1) has
the mean of x and, for c near a typical return, far less variance. A bound also needs a floor
under y, and so a ceiling on ρ. Long episodes have none, but the *frozen* ratio ρ̃ does.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion import bounds, policies
from companion._guards import checks, kinds
from companion._numerics import roots
from companion._numerics.sample import Sample
from companion.arrays import Floats
from companion.log import Log

# Each level c, as a share of the range of returns, is tried with each ceiling K = reach·M.
LEVELS = (1 / 32, 1 / 4, 1 / 2, 3 / 4, 1)
REACHES = (1, 2, 4, 8, 16)
# Of the money, this share goes to the plain bound, in case no baseline helps.
PLAIN_SHARE = 0.2
TEAM_SHARE = (1 - PLAIN_SHARE) / len(LEVELS) / len(REACHES)
# With less noise, bolder bets pay. Each stake gets four fifths as much money as the next one up.
STAKE_SHARES = checks.frozen(special.softmax(np.log(1.25) * np.arange(len(bounds.STAKES))))
# One step has a shallow floor, which suits middling stakes. Money grows as √λ up to λ = ¼, and the
# three boldest stakes split one such share.
_MIDDLING = np.minimum(bounds.STAKES, 1 / 4) ** 0.5 / np.where(bounds.STAKES > 1 / 2, 3, 1)
ONE_STEP_SHARES = checks.frozen(_MIDDLING / _MIDDLING.sum())


def one_look(max_step_ratio: float) -> tuple[float, int]:
    """A level and a reach to fix in advance, since Gaffke's bound cannot pool its bets.

    The reach is the largest of 2, 4 and 8 that is at most 2M, since mild ratios need only a low
    ceiling. The level is ½. A certificate keeps the reach, and fits a level: see `safety.bound`.
    """
    return 1 / 2, max(reach for reach in (2, 4, 8) if reach <= 2 * max_step_ratio * (1 + 1e-9))


def max_step_ratio(behaviour: ArrayLike, target: ArrayLike) -> float:
    """M, the largest π(a|s) / b(a|s) of two (states, actions) policies; inf without coverage."""
    b = policies.checked(behaviour, np.shape(behaviour), "behaviour policy")
    pi = policies.checked(target, b.shape, "target policy")
    with np.errstate(divide="ignore"):
        return float(np.max(pi[pi > 0] / b[pi > 0], initial=1))


@kinds.checked
def frozen_ratios(log: Log, *, max_step_ratio: float, ceiling: ArrayLike) -> Floats:
    """ρ̃ for each episode: its running ratio, stopped before any step that could take it over K.

        ρ̃ = ρ_{0:t} at the first t with ρ_{0:t}·M > K, and ρ if there is none

    If M = `max_step_ratio` is a ceiling on π/b for every action in every state, then ρ̃ has mean 1
    and never exceeds K = `ceiling`. The answer has shape (n,), or (k, n) for k ceilings.

    ρ̃ is subtracted, so doubts are read in the way that raises it: a rounded probability gives the
    highest ratio that it can, and an episode that was cut off may have lost a step of ratio M.
    """
    running = log.running_totals(log.highest_step_log_ratios(max_step_ratio))
    ceilings, ends = checks.floats(ceiling, "ceiling"), log.starts + log.lengths
    cut_short = log.truncated & ~log.missing
    checks.require(
        np.isfinite(ceilings.ravel()) & (ceilings.ravel() >= max_step_ratio),
        lambda _: "a ceiling must be finite, and at least max_step_ratio",
    )

    def frozen(k: float) -> Floats:
        risky = np.append(np.flatnonzero(running > np.log(k / max_step_ratio) + 1e-9), ends[-1])
        first = risky[risky.searchsorted(log.starts)]
        lost_step = np.where(cut_short & (first >= ends), max_step_ratio, 1)
        return np.asarray(np.minimum(np.exp(running[np.minimum(first, ends - 1)]) * lost_step, k))

    return np.array([frozen(k) for k in ceilings.ravel()]).reshape(*ceilings.shape, -1)


class Team(NamedTuple):
    """Gamblers, one for each of `bounds.STAKES`, who bet on values y that are at least `floor`.

    `y` has shape (n,), and occurs `counts` times: (n,), or (R, n) for R repeats. `money` has one
    entry for each stake. Over all teams it must add up to 1.
    """

    y: Floats
    counts: Floats
    floor: float
    money: Floats

    @classmethod
    def on(cls, y: Floats, floor: float, money: Floats) -> Team:
        """For speed, a long y becomes a few hundred values with the same mean and more spread.

        Gamblers can only win less on those.
        """
        values, counts = np.unique(y, return_counts=True)
        sample, kept = Sample(counts[None].astype(float)).thinned(values[None], 400, keep_mean=True)
        return cls(kept[0], sample.counts[0], floor, money)

    def growth(self, m: float) -> Floats:
        """ln Π_i (1 − λ + λ·(y_i − floor)/(m − floor)) for each stake λ."""
        odds = np.maximum(self.y - self.floor, 0)[:, None] / (m - self.floor)
        return np.asarray(self.counts @ np.log(1 + bounds.STAKES * (odds - 1)))


def log_wealth(teams: Iterable[Team], m: float) -> Floats:
    """ln of all the gamblers' money together, after betting that the mean is above m > 0."""
    each = np.concatenate([np.log(team.money) + team.growth(m) for team in teams], axis=-1)
    richest = each.max(axis=-1, keepdims=True)
    return np.asarray(richest[..., 0] + np.log(np.exp(each - richest).sum(axis=-1)))


def betting(teams: list[Team], *, delta: float = 0.05) -> float:
    """The largest m against which the `teams` together multiply their money by 1/δ, or else 0.

    Every y must have the same mean. The guarantee is then that of `bounds.betting`, since a sum of
    games that do not favour the gamblers is another such game.
    """
    checks.delta(delta)
    best = max(teams, key=lambda team: team.counts @ team.y / team.counts.sum())
    lower = roots.largest_mean(
        lambda m: log_wealth(teams, m.item())[None],
        at_least=-np.log(delta),
        sample=Sample(best.counts[None]),
        x=best.y[None],
    )
    return lower.item()
