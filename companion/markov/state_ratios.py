"""Weighting each reward by its state, and not by the path that led there."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from companion import exact, policies
from companion._batching import batched
from companion._guards import kinds
from companion._numerics.sample import Sample
from companion.arrays import Floats
from companion.log import Log
from companion.markov.counting import counted_model
from companion.records import Records
from companion.steps import Steps


@kinds.checked
def state_ratio_terms(log: Log, ratios: ArrayLike) -> Floats:
    """Σ_t γ^t w(S_t) (π/b)(A_t | S_t) R_{t+1} for each episode, of shape (n,).

    `ratios` is w, of shape (states,). The log must hold states and actions.
    """
    log.require_finished()
    w = log.at_states(ratios, "ratios")
    return log.discounted_totals(w * log.target / log.behaviour * log.rewards)


@batched
def state_ratio_is(sample: Sample, log: Log, ratios: ArrayLike) -> Floats:
    """Importance sampling by state ratios: the mean of Σ_t γ^t w(S_t) (π/b)(A_t | S_t) R_{t+1}.

    `ratios` is w, of shape (states,). It is unbiased with `exact.state_ratios`, given coverage,
    and not with `estimated_ratios`. A float; for many repeats, see `importance?`.
    """
    return sample.mean(state_ratio_terms(log, ratios))


def estimated_ratios(records: Steps, target: ArrayLike) -> Floats:
    """ŵ = d̂_π / d̂_b, of shape (states,), and 0 in a state where the records have no step.

    d̂_b is the records' own discounted visits. d̂_π is solved for in the counted model, with untried
    actions "as logged". `target` has shape (states, actions).
    """
    records, pi = Records.of(records), policies.checked(target, np.shape(target), "target policy")
    model = counted_model(records, pi.shape, untried="as logged")
    d_pi = exact.visits(model, pi, discount=records.gamma)
    d_b = records.counts(pi.shape, records.discounts).sum(axis=1) / len(records)
    return np.asarray(np.divide(d_pi, d_b, out=np.zeros(len(pi)), where=d_b > 0))
