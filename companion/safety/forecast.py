"""How much longer a log must be to settle an open question. A forecast has no guarantee."""

from __future__ import annotations

import numpy as np
from scipy import special

from companion.safety.bound import Bound
from companion.safety.certificate import Certificate

_LUCK = 0.5  # chosen so that about half of all forecasts come true: see `make bench`
_FURTHEST = 1000  # times the log's size


def times_as_long(found: Certificate, below: Bound, above: Bound | None) -> float | None:
    """The t at which the bound on the side that the log leans to has an even chance to clear.

    The mean of the terms is `lead` past the line, and the bound stands a/√t + b/t behind that mean.
    The log leans if its lead is one standard error, and half of what the bound asks for. Such a
    log has on average been lucky, so later episodes are given a smaller lead.
    """
    assert found.to_beat is not None
    betting = found.bound == "betting"
    # How many standard errors the bound asks for, in a long log.
    asked = np.sqrt(5 - 2 * np.log(found.delta)) if betting else -special.ndtri(found.delta)
    sides = [(below, found.to_beat - found.lower_bound)]
    if above is not None and found.upper_bound is not None:
        sides.append((above, found.upper_bound - found.to_beat))
    for bound, shortfall in sides:
        margin, error = bound.mean - bound.lower, _standard_error(bound)
        if (lead := margin - shortfall / found.term_scale) <= max(asked / 2, 1) * error:
            continue
        later = lead - _LUCK * error**2 / lead
        a = np.clip(asked * error, 0, margin)
        b = margin - a - (lead - later) * betting  # which keeps its log, and the luck in it
        root = (a + np.sqrt(max(a**2 + 4 * later * b, 0))) / (2 * later)  # of later·t = a·√t + b
        return max(float(root) ** 2, 1) if root**2 <= _FURTHEST else None
    return None


def _standard_error(bound: Bound) -> float:
    y, counts = bound.terms, bound.counts
    n, size = len(y) if counts is None else counts.sum(), float(np.abs(y).max()) or 1
    variance = np.average(((y - bound.mean) / size) ** 2, weights=counts)  # y² could overflow
    return size * float(np.sqrt(variance / n))
