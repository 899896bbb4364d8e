"""The bound. It lies above the mean of the terms with probability at most δ.

    betting   19 gamblers stake shares λ = 2⁻¹⁶, …, ½, 0.75, 0.9 and 0.99 of their money. Each term
              y multiplies it by 1 − λ + λ·(y − floor)/(m − floor). The bound is the largest m
              against which their money together grows by 1/δ (lesson 05).
    gaffke    Add the floor to the terms as one more value. The bound is the δ-quantile of their
              mean, under weights that are drawn uniformly among those that sum to 1 (lesson 05).

With no ceiling on the ratios, y is x, the floor is 0, and the gamblers start with equal money.

With a ceiling, `Pair.steadied` gives y and its floor, for a guess c at G. Any c is valid if the log
did not choose it. There are two ways to do well without choosing:

    pooled    Give each of a few c its own team of gamblers, who pool their money (lesson 10).
    fitted    On a fixed grid, one c is nearest to the true mean of G, weighted by the ratios. Spend
              δ/20 on striking out those that clearly are not it. Bound each that is left at 19δ/20,
              and take the least, which is then no more than that one c would give (lesson 14).

Betting is fitted on a log that is declared to be `one_step`, as a trial's is, and pooled on any
other. Either way, some of the money still bets on x. Gaffke's bound is always fitted, and goes only
a share s of the way from x to y. The same δ/20 pays for fitting s, and the trust in a prediction.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from companion import baselines, bounds
from companion.arrays import Floats
from companion.baselines import Team
from companion.safety import fitting
from companion.safety.question import Question
from companion.safety.terms import Guess, Pair


class Bound(NamedTuple):
    """The bound, with the terms that did most to earn it, and how often each occurs."""

    lower: float
    terms: Floats
    counts: Floats | None = None

    @property
    def mean(self) -> float:
        return float(np.average(self.terms, weights=self.counts))


def lower_bound(x: Floats, question: Question, pair: Pair | None) -> Bound:
    """On the mean of the terms x. There is a `pair` if there is a ceiling."""
    betting, delta = question.bound == "betting", question.delta
    if pair is None:
        return Bound((bounds.betting if betting else bounds.gaffke)(x, delta=delta), x)
    way = _fitted_gaffke if not betting else _fitted_betting if pair.one_step else _pooled_betting
    scale = question.span / question.term_scale  # a pair's returns lie in [0, 1]
    found = way(x / scale, pair, delta)
    return Bound(scale * found.lower, scale * found.terms, found.counts)


def _pooled_betting(x: Floats, pair: Pair, delta: float) -> Bound:
    """A fifth of the money bets on x. Five levels of c, at five reaches each, share the rest."""
    shares = {Guess(c): baselines.TEAM_SHARE for c in baselines.LEVELS}
    if pair.predictions is not None:  # which gets half of that money
        shares[Guess(1 / 2, trust=1)] = sum(shares.values())
        shares = {guess: share / 2 for guess, share in shares.items()}
    teams = [Team.on(x, 0, baselines.PLAIN_SHARE * baselines.STAKE_SHARES)]
    for guess, share in shares.items():
        for k in range(len(baselines.REACHES)):
            teams.append(Team.on(*pair.steadied(x, guess, k), share * baselines.STAKE_SHARES))
    return _bet(teams, delta)


def _fitted_betting(x: Floats, pair: Pair, delta: float) -> Bound:
    """For each c that is left, a third of the money bets on x, and the rest on that c's y."""
    plain = Team.on(x, 0, np.full(len(bounds.STAKES), 1 / 3 / len(bounds.STAKES)))
    teams = (
        Team.on(*pair.steadied(x, guess, 0), 2 / 3 * baselines.ONE_STEP_SHARES)
        for guess in fitting.for_betting(pair, delta)
    )
    return _least(_bet([plain, team], (1 - fitting.SHARE) * delta) for team in teams)


def _bet(teams: list[Team], delta: float) -> Bound:
    lower = baselines.betting(teams, delta=delta)
    richest = max(teams, key=lambda team: float(baselines.log_wealth([team], max(lower, 1e-9))))
    return Bound(lower, richest.y, richest.counts)


def _fitted_gaffke(x: Floats, pair: Pair, delta: float) -> Bound:
    """A deep floor costs this bound dearly, so s is small where the noise is rarely large."""
    if (most := max(pair.one.most, pair.two.most)) == 1:  # no noise, so spend no δ on fitting
        return Bound(bounds.gaffke(x, delta=delta), x)
    k = baselines.REACHES.index(baselines.one_look(most)[1])  # one step has no use for it

    def candidates() -> Iterator[tuple[Floats, float]]:
        plain_too = False
        for guess in fitting.for_gaffke(pair, k, delta):
            y, floor = pair.steadied(x, guess, k)
            strengths = fitting.strengths(x - y, floor, delta)
            yield from (((1 - s) * x + s * y, s * floor) for s in strengths if s)
            plain_too |= 0 in strengths
        if plain_too:
            yield x, 0

    def bound(y: Floats, floor: float) -> Bound:
        lower = floor + bounds.gaffke(np.maximum(y - floor, 0), delta=(1 - fitting.SHARE) * delta)
        return Bound(float(max(lower, 0)), y)

    return _least(bound(y, floor) for y, floor in candidates())


def _least(found: Iterable[Bound]) -> Bound:
    """Of bounds that tie, as at 0, the one that promises a forecast the least."""
    return min(found, key=lambda bound: (bound.lower, bound.mean))
