"""Reusing a batch: the surrogate objective, the natural gradient and PPO.

The `behaviour` policy b made the batch, and the `target` π may replace it. Both have shape
(states, actions). d counts a policy's discounted visits to each state, and Adv is b's advantage.

    gain      = Σ_s d_π(s) Σ_a π(a | s) Adv(s, a)     the performance difference lemma
    surrogate = Σ_s d_b(s) Σ_a π(a | s) Adv(s, a)     which b's episodes estimate with little noise

The two have the same value and the same gradient at π = b, and part company as π moves away.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from companion import dp, exact, monte_carlo, policies
from companion._guards import checks, kinds
from companion.arrays import Floats, Seed
from companion.episodes import Episodes, rollout_each
from companion.mdp import MDP


@kinds.checked
def advantages(mdp: MDP, policy: ArrayLike) -> Floats:
    """Adv(s, a) = Q(s, a) − V(s) under `policy`, of shape (states, actions)."""
    values = dp.evaluate(mdp, policy)
    return mdp.backup(values) - values[:, None]


@kinds.checked
def gain(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """J(π) − J(b), by the performance difference lemma (Kakade and Langford, 2002):

        Σ_s d_π(s) Σ_a π(a | s) Adv(s, a)

    It is the advantage that π collects, in the states that π visits.
    """
    b, pi = _both(mdp, behaviour, target)
    return float(exact.visits(mdp, pi, discount=mdp.gamma) @ np.vecdot(pi, advantages(mdp, b)))


@kinds.checked
def objective(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """The surrogate for J(π) − J(b), which supposes that π visits the states that b does:

        L(π) = Σ_s d_b(s) Σ_a π(a | s) Adv(s, a)

    It is 0 at π = b, and has the gradient of J there.
    """
    b, pi = _both(mdp, behaviour, target)
    return float(exact.visits(mdp, b, discount=mdp.gamma) @ np.vecdot(pi, advantages(mdp, b)))


@kinds.checked
def lower_bound(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """A floor under J(π) − J(b) (Schulman and others, 2015, Theorem 1):

        L(π) − 4 · max|Adv| · D² · Σ_t t·γ^t,    D = max_s ½ Σ_a |π(a | s) − b(a | s)|

    Their sum runs for ever, and is γ/(1 − γ)². Ours stops at the last step that an episode can
    have, so for T steps with γ = 1 it is T(T − 1)/2.
    """
    b, pi = _both(mdp, behaviour, target)
    distance = np.abs(pi - b).sum(axis=1).max() / 2
    penalty = 4 * np.abs(advantages(mdp, b)).max() * distance**2 * _discounted_times(mdp)
    return objective(mdp, b, pi) - float(penalty)


@kinds.checked
def natural_gradient(mdp: MDP, theta: ArrayLike, *, features: ArrayLike | None = None) -> Floats:
    """An x, of θ's shape, for which F·x = ∇J(θ) (Kakade, 2001). With ψ = ∇ln π(a | s),

        F = Σ_{s,a} d(s) π(a | s) ψ ψᵀ,        ∇J = Σ_{s,a} d(s) π(a | s) ψ Adv(s, a).

    Those are the equations of a weighted least-squares fit of ψ·x to Adv. A table of logits fits it
    exactly, with x = Adv, so a step of size β is then `policies.tilted` at strength β.
    """
    pi = policies.softmax(theta, features)
    advantage = advantages(mdp, pi)
    if features is None:
        return advantage
    phi = np.asarray(features, dtype=float)
    scores = phi - (pi[..., None] * phi).sum(axis=1, keepdims=True)
    root = np.sqrt(exact.visits(mdp, pi, discount=mdp.gamma)[:, None] * pi)
    rows = (root[..., None] * scores).reshape(pi.size, -1)
    return np.asarray(np.linalg.lstsq(rows, (root * advantage).ravel())[0])


def clipped(ratios: ArrayLike, advantages: ArrayLike, *, clip: float = 0.2) -> Floats:
    """PPO's objective for each step (Schulman and others, 2017), with ε = `clip`:

        min(ρ·Â, clip(ρ, 1 − ε, 1 + ε)·Â)

    Nothing more is earned once a ratio has moved by ε in the direction that its advantage favours.
    That does not keep it within 1 ± ε. The two arrays have one shape, which the answer shares.
    """
    _check_clip(clip)
    rho = checks.shaped(ratios, np.shape(ratios), "ratios")
    checks.non_negative(rho.ravel(), "ratios")
    advantage = checks.shaped(advantages, rho.shape, "advantages")
    return np.asarray(np.minimum(rho * advantage, rho.clip(1 - clip, 1 + clip) * advantage))


@kinds.checked
def sampled_advantages(episodes: Episodes) -> Floats:
    """Â = G_t − V̂(S_t) for each step, where V̂ is the mean return from each state in this batch."""
    values = monte_carlo.state_values(episodes, every_visit=True)
    return episodes.returns_to_go - values[episodes.states]


@kinds.checked
def ppo(
    episodes: Episodes,
    theta: ArrayLike,
    *,
    step_size: float,
    passes: int = 10,
    clip: float = 0.2,
    features: ArrayLike | None = None,
) -> Floats:
    """θ after `passes` plain gradient steps up the mean over episodes of

        Σ_t γ^t · clipped(ρ_t, Â_t),        ρ_t = π_θ(A_t | S_t) / b(A_t | S_t).

    b made the episodes, and Â is `sampled_advantages`. A term's gradient is γ^t·ρ_t·Â_t·∇ln π, or
    0 where it is clipped. So from b's own θ, one pass is a step of REINFORCE with the baseline V̂.
    `clip=np.inf` climbs the plain surrogate.

    θ and the answer have shape (states, actions), or (d,) with `features`. For `ppo_round`, they
    may be a stack, with a θ for each of the learners whose episodes `rollout_each` played.
    """
    checks.not_negative(step_size, "step_size")
    checks.count(passes, "passes")
    _check_clip(clip)
    theta = checks.floats(theta, "theta")
    b, learners = _by_learner(episodes, policies.softmax(theta, features))
    # Steps with one state and action share a ratio, so only the sign of Â sets them apart.
    # `good` and `bad` total the positive and the negative γ^t·Â, over a learner's own n.
    credits = learners * episodes.discounts * sampled_advantages(episodes)
    cells = episodes.states, episodes.actions
    good, bad = (
        episodes.mean_tally(part, cells, episodes.policy.shape, 1).reshape(b.shape)
        for part in (np.maximum(credits, 0), np.minimum(credits, 0))
    )
    for _ in range(passes):
        pi = policies.softmax(theta, features)
        rho = np.divide(pi, b, out=np.zeros_like(b), where=(good > 0) | (bad < 0))
        pull = rho * (good * (rho < 1 + clip) + bad * (rho > 1 - clip))  # ρ·Â, unless clipped
        slopes = pull - pi * pull.sum(axis=-1, keepdims=True)  # times the score, for each logit
        theta = theta + step_size * policies.by_parameter(slopes, features)
    return np.asarray(theta)


@kinds.checked
def ppo_round(
    mdp: MDP,
    thetas: ArrayLike,
    n: int,
    *,
    step_size: float,
    passes: int = 10,
    clip: float = 0.2,
    features: ArrayLike | None = None,
    rng: Seed = None,
) -> Floats:
    """Independent learners each play n fresh episodes of their own policy, and run `ppo` on them.

    `thetas` and the answer hold a θ for each: (runs, states, actions), or (runs, d) with
    `features`. For several rounds, pass one generator as `rng`.
    """
    starts = checks.floats(thetas, "thetas")
    stack = policies.softmax(starts, features)
    checks.shaped(stack, (len(stack), *mdp.shape), "the stack of policies, one for each run,")
    episodes = rollout_each(mdp, stack, n, rng=rng)  # each learner has states of its own
    return ppo(episodes, starts, step_size=step_size, passes=passes, clip=clip, features=features)


def _by_learner(episodes: Episodes, pi: Floats) -> tuple[Floats, int]:
    """b in the shape of π, which may be a stack, and the number of learners."""
    checks.shaped(pi.reshape(-1, pi.shape[-1]), episodes.policy.shape, "theta's policy")
    learners = len(episodes.policy) // pi.shape[-2]
    owners = np.repeat(np.arange(learners), checks.share(len(episodes), learners))
    if (episodes.states // pi.shape[-2] != episodes.spread(owners)).any():
        raise ValueError("a stack of thetas needs the episodes of rollout_each, in their order")
    return episodes.policy.reshape(pi.shape), learners


def _discounted_times(mdp: MDP) -> float:
    """Σ_t t·γ^t, over the steps that some episode can reach."""
    uniform = policies.uniform(mdp)
    can_end = exact.expected_length(mdp, uniform) < np.inf
    if can_end and (longest := mdp.longest_path(uniform, np.ones(mdp.shape))) < np.inf:
        t = np.arange(longest)
        return float(t @ mdp.gamma**t)
    if mdp.gamma == 1:
        raise ValueError("the bound needs gamma under 1, or a world without loops")
    return mdp.gamma / (1 - mdp.gamma) ** 2


def _both(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> tuple[Floats, Floats]:
    return (
        policies.checked(behaviour, mdp.shape, "behaviour policy"),
        policies.checked(target, mdp.shape, "target policy"),
    )


def _check_clip(clip: float) -> None:
    if clip != np.inf:
        checks.positive(clip, "clip")
