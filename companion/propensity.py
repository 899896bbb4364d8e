"""Estimating the behaviour policy b, when nobody logged it, and seeing whether it covers π.

An estimate of b is right only if the recorded state holds all that swayed both the action and the
outcome. No record can show that. `confounding` asks how much it would matter.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from companion import policies
from companion._guards import checks
from companion._numerics import groups
from companion.arrays import Bools, Floats, Ints, Seed
from companion.log import Log
from companion.records import Records
from companion.steps import Steps

_WARNING = "The behaviour probabilities are estimates, so this log can give no certificate."
_MOST_UNCOUNTED = 0.15


def frequencies(records: Steps, shape: tuple[int, int]) -> Floats:
    """N(s, a) / N(s), of shape (states, actions), and 0 in a state that the records never meet."""
    counts = Records.of(records).counts(shape)
    return np.asarray(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))


def estimated_log(
    records: Steps,
    target: ArrayLike,
    *,
    learn: Callable[[Records], ArrayLike] | None = None,
    parts: int = 5,
    rng: Seed = 0,
) -> Log:
    """A log for the (states, actions) `target`, in which each step's b̂ comes from other episodes.

    The episodes are dealt at random into `parts`. For each, the others give

        b̂(a | s) = (N(s, a) + 1) / (N(s) + 1),

    which counts the step itself once. Then 1/b̂ has a mean of at most 1/b, and very nearly that.
    N also counts the episode's own earlier steps, so that the same holds for a product of them.
    States with too few steps to count in are refused.

    Or `learn` turns the others into a (states, actions) policy, starting afresh each time.
    Every estimator takes the log, and `safety` refuses it.
    """
    records, pi = Records.of(records), policies.checked(target, np.shape(target), "target policy")
    if not (learn is None or callable(learn)):
        raise ValueError("learn must be a function, which turns records into a policy")
    pairs, part = records.pairs(pi.shape), _dealt(records, parts, rng)
    b_hat = _learned(records, pi, part, learn) if learn else _counted(records, pi, part)
    return Log(
        behaviour=b_hat,
        target=pi.take(pairs),
        estimated=True,
        notes=tuple(dict.fromkeys([*records.notes, _WARNING])),
        states=records.states,
        actions=records.actions,
        rewards=records.rewards,
        lengths=records.lengths,
        truncated=records.truncated,
        units=records.units,
        gamma=records.gamma,
        one_step=records.one_step,
        horizon=records.horizon,
        source=records.source,
        as_drawn=records.as_drawn,
    )


def overlap(records: Steps, target: ArrayLike, *, largest_ratio: float = 20.0) -> float:
    """The share of the target's choices, in the recorded states, that need no huge weight:

        Σ_s N(s) Σ_a π(a | s) [π(a | s) ≤ largest_ratio · N(s, a) / N(s)] / Σ_s N(s).

    It is for one step. Over T steps a shortfall can be T times as large.
    """
    checks.positive(largest_ratio, "largest_ratio")
    records, pi = Records.of(records), policies.checked(target, np.shape(target), "target policy")
    b_hat, visits = frequencies(records, pi.shape), records.counts(pi.shape).sum(axis=1)
    return float(np.average(np.vecdot(pi, pi <= largest_ratio * b_hat), weights=visits))


def _dealt(records: Records, parts: int, rng: Seed) -> Ints:
    """Each episode's part. A table may be sorted, so they are drawn, a whole unit at a time."""
    checks.count(parts, "parts")
    units = records.unit_numbers
    if parts < 2 or not units.any():
        raise ValueError(
            "to learn from other episodes, there must be 2 or more, and 2 or more parts"
        )
    return np.asarray(np.random.default_rng(rng).permutation(units.max() + 1)[units] % parts)


def _counted(records: Records, pi: Floats, part: Ints) -> Floats:
    (states, _), pairs, part = records.labels(), records.pairs(pi.shape), records.spread(part)
    taken, met = groups.in_other_parts(pairs, part), groups.in_other_parts(states, part)
    episode = records.spread(np.arange(len(records)))
    b_hat = (taken + groups.earlier(pairs, episode) + 1) / (
        met + groups.earlier(states, episode) + 1
    )
    _require_counts(pi.take(pairs) / b_hat, uncounted=taken == 0)
    return b_hat


def _require_counts(ratios: Floats, uncounted: Bools) -> None:
    """Where nothing was counted, b̂ is the added 1 alone, and corrects for no confounding.

    A few such steps are only noise, so their weight must pass the limit by two standard errors.
    """
    weight = ratios[uncounted]
    if weight.sum() - 2 * np.linalg.norm(weight) > _MOST_UNCOUNTED * ratios.sum():
        raise ValueError(
            f"the states are too small to count in: {weight.sum() / ratios.sum():.0%} of the "
            "weight is on steps whose action no other part of the records shows in that state, so "
            "an estimate would keep much of the confounding. Merge states or actions, or "
            'pass a model of b as learn=. See "Continuous covariates" in docs/records.md.'
        )


def _learned(
    records: Records, pi: Floats, part: Ints, learn: Callable[[Records], ArrayLike]
) -> Floats:
    pairs, b_hat = records.pairs(pi.shape), np.empty(len(records.rewards))
    for k in range(part.max() + 1):
        table = policies.checked(learn(records.take(part != k)), pi.shape, "learned policy")
        here = records.spread(part == k)
        b_hat[here] = table.take(pairs[here])
    checks.require(
        b_hat > 0,
        lambda i: f"the learned policy rules out the action at {records.place(i)}: smooth it",
    )
    return b_hat
