"""How often an end of `confounding.interval` misses, and how wide it is, beside Wald's interval."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from benchmarks.timing import Row
from companion import Records, confounding, propensity
from companion.arrays import Floats

_LOGS, _DELTA = 1000, 0.05
_CASES = [  # states, rows, the mean chances of the action and of success, and the strength
    (2, 4000, 0.5, 0.75, 1),
    (20, 4000, 0.5, 0.75, 1),
    (100, 4000, 0.5, 0.75, 1),
    (2, 400, 0.03, 0.9, 1),
    (20, 4000, 0.05, 0.9, 1),
    (100, 10_000, 0.05, 0.9, 1),
    (20, 4000, 0.5, 0.75, 2),
    (20, 4000, 0.05, 0.9, 2),
]


def rows() -> Iterator[Row]:
    for states, n, action, success, strength in _CASES:
        tilt = np.linspace(0.6, 1.4, states)  # those who get the action most also fail most
        b, p = action * tilt, 1 - (1 - success) * tilt
        logs = [_simulated(b, p, n, seed) for seed in range(_LOGS)]
        limits = _endless(b, p, strength)
        misses, margin = _scored([_ours(log, states, strength) for log in logs], limits)
        wald = _scored([_wald(log, states) for log in logs], limits) if strength == 1 else ("", "")
        yield {
            "States": str(states),
            "Rows": f"{n:,}",
            "Chance of the action": str(action),
            "Of success": str(success),
            "`strength`": str(strength),
            "Misses": misses,
            "Margin": margin,
            "Wald's misses": wald[0],
            "Wald's margin": wald[1],
        }


def _simulated(b: Floats, p: Floats, n: int, seed: int) -> Records:
    rng = np.random.default_rng(seed)
    states = rng.integers(len(b), size=n)
    return Records(
        states=states,
        actions=rng.binomial(1, b[states]),
        rewards=1.0 * rng.binomial(1, p[states]),
        lengths=np.ones(n, np.intp),
        truncated=np.zeros(n, bool),
    )


def _endless(b: Floats, p: Floats, strength: float) -> Floats:
    """Among the untreated, each outcome is within a factor `strength` of its treated chance."""
    least = np.maximum(p / strength, 1 - (1 - p) * strength)
    most = np.minimum(p * strength, 1 - (1 - p) / strength)
    return np.asarray(np.mean(b * p + (1 - b) * np.array([least, most]), axis=1))


def _ours(records: Records, states: int, strength: float) -> tuple[float, float]:
    target = [[0, 1]] * states
    log = propensity.estimated_log(records, target)
    found = confounding.interval(
        log, target, strength=strength, min_return=0, max_return=1, delta=_DELTA
    )
    return found.lower, found.upper


def _wald(records: Records, states: int) -> tuple[float, float]:
    """A state that never had the action is given the mean of all who did."""
    counts, n = records.counts((states, 2)), len(records)
    share, treated = counts.sum(axis=1) / n, counts[:, 1]
    won = records.counts((states, 2), records.rewards)[:, 1]
    rate = np.where(treated > 0, won / treated.clip(1), won.sum() / treated.sum())
    estimate = share @ rate
    variance = share**2 @ (rate * (1 - rate) / treated.clip(1)) + share @ (rate - estimate) ** 2 / n
    margin = -special.ndtri(_DELTA) * np.sqrt(variance)
    return estimate - margin, estimate + margin


def _scored(ends: list[tuple[float, float]], limits: Floats) -> tuple[str, str]:
    """The share of misses at the worse end, and how far outside its limit an end is on average."""
    outside = (np.array(ends) - limits) * [-1, 1]
    return f"{(outside < 0).mean(axis=0).max():.1%}", f"{outside.mean():.3f}"
