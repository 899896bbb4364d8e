"""Importance sampling: estimates of the target policy's value from another policy's log.

Episode i of n has return G_i and ratio ρ_i = Π_t π(A_t | S_t) / b(A_t | S_t), and ρ_{0:t} is that
product up to and including step t.

Each estimator returns a float. To run an experiment many times in one call, pass one of

    repeats=R   the log holds R logs of equal size, one after another;
    counts=C    log r holds episode i of `log` C[r, i] times (see `every_episode`).

The answer then has shape (R,), with NaN for any repeat whose estimate would be 0/0. `@batched` sees
to that, and supplies `sample`, whose sums and means run over each repeat's episodes.
"""

from __future__ import annotations

from dataclasses import replace
from inspect import unwrap

import numpy as np
from numpy.typing import ArrayLike

from companion import policies
from companion._batching import batched
from companion._guards import checks, kinds
from companion._numerics.sample import Sample
from companion._numerics.weights import weigh
from companion.arrays import Floats
from companion.log import Log


@kinds.checked
def ois_terms(log: Log) -> Floats:
    """ρ_i·G_i for each episode, of shape (n,): the numbers that OIS averages."""
    log.require_finished()
    return weigh(log.ratios, log.returns)


@kinds.checked
def pdis_terms(log: Log) -> Floats:
    """Σ_t γ^t ρ_{0:t} R_{t+1} for each episode, of shape (n,): the numbers that PDIS averages."""
    log.require_finished()
    return log.per_decision_totals(log.rewards)


@kinds.checked
def model_surprises(log: Log, target: ArrayLike, q: ArrayLike) -> tuple[Floats, Floats]:
    """V̂(S_0) for each episode, and R_{t+1} + γV̂(S_{t+1}) − Q̂(S_t, A_t) for each step."""
    log.require_finished()
    pi = policies.checked(target, np.shape(target), "target policy")
    pairs, guess = log.pairs_under(pi), checks.shaped(q, pi.shape, "q")
    v = np.vecdot(pi, guess).take(log.labels()[0])
    return v[log.starts], log.following(v) * log.gamma + log.rewards - guess.take(pairs)


@kinds.checked
def doubly_robust_terms(log: Log, target: ArrayLike, q: ArrayLike) -> Floats:
    """V̂(S_0) + Σ_t γ^t ρ_{0:t} (R_{t+1} + γV̂(S_{t+1}) − Q̂(S_t, A_t)) for each episode.

    `q` is a guess Q̂ at the action values of `target`, and V̂ is its mean under that policy, or 0
    after the last step. Both have shape (states, actions), and the answer (n,). The log must hold
    states and actions.
    """
    first_values, surprises = model_surprises(log, target, q)
    return np.asarray(first_values + log.per_decision_totals(surprises))


@batched
def ois(sample: Sample, log: Log) -> Floats:
    """Ordinary importance sampling, Σ ρ_i G_i / n. Unbiased, and often very noisy.

    A float, from the log's n ratios and returns. `importance?` explains repeats and `sample`.
    """
    log.require_finished()
    return sample.mean(weigh(log.ratios, log.returns))


@batched
def wis(sample: Sample, log: Log) -> Floats:
    """Weighted importance sampling, Σ ρ_i G_i / Σ ρ_i. Biased, but never outside the returns.

    A float, from the log's n ratios and returns. `importance?` explains repeats and `sample`.
    """
    log.require_finished()
    rho = sample.relative(log.log_ratios)  # a common factor cancels, so none need overflow
    return sample.sum(rho * sample.rows(log.returns)) / sample.sum(rho)


@batched
def pdis(sample: Sample, log: Log) -> Floats:
    """Per-decision importance sampling, Σ_i Σ_t γ^t ρ_{0:t} R_{t+1} / n.

    A reward is weighted by the actions before it alone. A float; for repeats, see `importance?`.
    """
    log.require_finished()
    return sample.mean(log.per_decision_totals(log.rewards))


@batched
def wpdis(sample: Sample, log: Log) -> Floats:
    """Weighted PDIS: Σ_t γ^t (Σ_i ρ_{0:t} R_{t+1} / Σ_i ρ_{0:t}).

    An episode that has ended stays in the denominator, with its last ratio and no more reward. So
    each t has the weighted mean reward of the episodes still running, times their share of the
    weight. Weights are added as logarithms. A float; for repeats, see `importance?`.
    """
    log.require_finished()
    # For each t, over the episodes still running: ln Σρ_{0:t}, and Σρ_{0:t}·R_{t+1} / Σρ_{0:t}.
    log_running, mean_reward = sample.at_each_step(log, log.running_log_ratios, log.rewards)
    # For each t, over the episodes of at most t steps, which have ended: ln Σρ.
    log_ended = np.logaddexp.accumulate(sample.at_each_length(log, log.log_ratios), axis=1)
    share_running = np.exp(log_running - np.logaddexp(log_running, log_ended))
    return np.asarray((share_running * mean_reward) @ log.gamma ** np.arange(log_ended.shape[1]))


@batched
def doubly_robust(sample: Sample, log: Log, target: ArrayLike, q: ArrayLike) -> Floats:
    """A model's estimate, corrected by PDIS on its errors (Jiang and Li, 2016): the mean of

        V̂(S_0) + Σ_t γ^t ρ_{0:t} (R_{t+1} + γV̂(S_{t+1}) − Q̂(S_t, A_t)).

    Q̂ is `q`, and V̂ is its mean under `target`, or 0 after the last step. Both arguments have shape
    (states, actions). It is unbiased however wrong `q` is, provided that `q` was not fitted to
    these episodes. `approximation.cross_fitted` sees to that, and `doubly_robust_terms` shows the
    sum. A float; for many repeats, see `importance?`.
    """
    return sample.mean(doubly_robust_terms(log, target, q))


@batched
def weighted_doubly_robust(sample: Sample, log: Log, target: ArrayLike, q: ArrayLike) -> Floats:
    """The mean of V̂(S_0), plus weighted PDIS on the model's surprises (Thomas and Brunskill, 2016):

        Σ_t γ^t Σ_i ρ_{0:t} (R_{t+1} + γV̂(S_{t+1}) − Q̂(S_t, A_t)) / Σ_i ρ_{0:t}.

    It is biased, and far steadier than `doubly_robust`, whose arguments it takes. A float; for many
    repeats, see `importance?`.
    """
    first_values, surprises = model_surprises(log, target, q)
    correction: Floats = unwrap(wpdis)(sample, replace(log, rewards=surprises))
    return sample.mean(first_values) + correction


@batched
def effective_sample_size(sample: Sample, log: Log) -> Floats:
    """(Σρ)² / Σρ²: n when all ratios are equal, 1 when one dwarfs the rest, 0 when all are 0.

    A float, from the log's n ratios. `importance?` explains repeats and `sample`.
    """
    rho = sample.relative(log.log_ratios)  # a common factor cancels, so none need overflow
    return np.nan_to_num(sample.sum(rho) ** 2 / sample.sum(rho**2))
