"""Which guesses c may suit a log, with no tuning, no seed and no regard for the order of its rows.

The bound holds for any c that is fixed in advance, and so for the one on a fixed grid that suits
the *true* distribution best. We do not know which that is. So spend a little of δ on striking out
those that it clearly is not, and report the least bound over the rest (Berger and Boos, 1994).

Three numbers are fitted in this way. Each is chosen by a true slope, which a test can bracket:

    level      that of G on 1, which is its weighted mean
    trust      that of G on the prediction, both measured from the level
    strength   that of "this episode's noise is large" on 1, which is how often it is

Which weights and which edges we use affects how tight the bound is, and never whether it holds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from companion import baselines, bounds
from companion.arrays import Floats
from companion.baselines import Team
from companion.safety.terms import Guess, Pair

# Of δ. Each of the three can be struck out wrongly from either side.
SHARE, _TESTS = 1 / 20, 6
_SHORT = 20_000  # beyond this, the quicker test strikes out all that matters

# Whether values, given their floor, clearly have a mean above 0.
Test = Callable[[Floats, float], bool]


class Grid(NamedTuple):
    """`edges[i]` is the slope at which the best choice moves from `points[i]` to the next."""

    points: Floats
    edges: Floats

    def left(
        self,
        g: Floats,
        p: Floats,
        test: Test,
        limit: float | None = None,
        weights: Floats | int = 1,
    ) -> list[float]:
        """The points that may be best: outwards from the log's slope, until an edge is too far.

        The true slope of g on p is above e if z = p·(g − e·p) has a mean above 0, and below e if
        −z has. Each z lies within `±limit`. Without one, p is 1, and g lies in [0, 1].
        """

        def is_past(edge: float, way: int) -> bool:
            floor = -limit if limit else min(-way * edge, way * (1 - edge))
            return test(way * p * (g - edge * p), floor)

        size = np.sum(np.broadcast_to(weights * p**2, g.shape))
        first = last = int(np.searchsorted(self.edges, np.sum(weights * p * g) / (size or 1)))
        while first > 0 and not is_past(self.edges[first - 1], +1):
            first -= 1
        while last < len(self.edges) and not is_past(self.edges[last], -1):
            last += 1
        return list(self.points[first : last + 1])


# Levels lie closest together near 0 and 1, where the rewards are rare and have little variance.
_ARC = np.sin(np.linspace(0, np.pi / 2, 33)) ** 2
LEVELS = Grid(_ARC, (_ARC[:-1] + _ARC[1:]) / 2)
TRUSTS = Grid(np.array([0, 1 / 2, 1]), np.array([1 / 4, 2 / 3]))
# These edges count episodes with large noise. The more there are, the less a deep floor costs.
STRENGTHS = Grid(np.linspace(0, 1, 5), np.array([30, 40, 65, 330]))
_ONE = np.ones(1)


def for_betting(pair: Pair, delta: float) -> Iterator[Guess]:
    """Episodes weigh by the policies' own ratios, so what fits stays put as a logger learns."""
    policies = [policy for policy in (pair.one, pair.two) if policy.varies]
    seen = ~pair.log.truncated / sum(policy.most for policy in policies)
    low = seen * sum(np.minimum(policy.lowest, policy.frozen[0]) for policy in policies)
    high = seen * sum(policy.frozen[0] for policy in policies)
    return _guesses(pair, low, high, partial(_is_positive, delta=delta, one_look=False))


def for_gaffke(pair: Pair, k: int, delta: float) -> Iterator[Guess]:
    """Episodes weigh by how far apart the two policies' ratios are, at the k-th reach."""
    differ = np.minimum((pair.one.frozen[k] - pair.two.frozen[k]) ** 2, 1) * ~pair.log.truncated
    return _guesses(pair, differ, differ, partial(_is_positive, delta=delta, one_look=True))


def _guesses(pair: Pair, low: Floats, high: Floats, test: Test) -> Iterator[Guess]:
    """With rounded probabilities, an episode's weight is only known to be from `low` to `high`."""

    def weighted(z: Floats, floor: float) -> bool:
        return test(pair.log.by_unit(z * np.where(z > 0, low, high)), floor)

    g, trusts = np.minimum(pair.returns, 1), [0.0]
    for c in LEVELS.left(g, _ONE, weighted, weights=low):
        if pair.predictions is not None:
            p = np.nan_to_num(pair.predictions - c)
            trusts = TRUSTS.left(g - c, p, weighted, limit=max(c, 1 - c), weights=low)
        yield from (Guess(c, trust) for trust in trusts)


def strengths(noise: Floats, floor: float, delta: float) -> list[float]:
    """How much of the `noise` may be worth taking off, for its floor: with a loose ceiling, none.

    That goes by how many episodes are expected to show noise of a quarter of the floor's depth.
    """
    if floor == 0:
        return [1.0]
    large, shares = np.minimum((4 * noise / floor) ** 2, 1), STRENGTHS.edges / len(noise)
    grid = Grid(STRENGTHS.points, shares[shares < 1])
    return grid.left(large, _ONE, partial(_is_positive, delta=delta, one_look=True))


def _is_positive(z: Floats, floor: float, *, delta: float, one_look: bool) -> bool:
    """A `Test`, at its part of the share of δ."""
    if z.sum() <= 2 * np.sqrt(z @ z):  # which spares the work, and can only strike out fewer
        return False
    chance = delta * SHARE / _TESTS
    if one_look and len(z) <= _SHORT:
        return bounds.gaffke(np.maximum(z - floor, 0), delta=chance) > -floor
    team = Team.on(z, floor, baselines.ONE_STEP_SHARES)
    return bool(baselines.log_wealth([team], 0) >= -np.log(chance))
