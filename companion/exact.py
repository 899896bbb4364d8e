"""The truth about whole episodes, computed from the model: what estimates are held against.

Policies have shape (states, actions). `chains.solve(P, r)` is the x for which x = r + P·x, and
`chains.total` is its mean over the start, or inf if the series r + P·r + P²·r + … diverges.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from companion import dp, policies
from companion._guards import checks, kinds
from companion._numerics import chains
from companion.arrays import Floats
from companion.mdp import MDP

_OUTCOMES_AT_ONCE = 200_000


@kinds.checked
def value(mdp: MDP, policy: ArrayLike) -> float:
    """The expected return of an episode, Σ_s start(s)·V(s), where V = r + γPV under `policy`."""
    return float(mdp.start @ _values_on_the_way(mdp, _valued(mdp, policy, "policy")))


@kinds.checked
def values(mdp: MDP, stack: ArrayLike) -> Floats:
    """`value` for each policy in a (…, states, actions) stack. The answer has shape (…)."""
    pi = checks.floats(stack, "the policies")
    if pi.shape[-2:] != mdp.shape:
        raise ValueError(
            f"the policies have shape {pi.shape}, but (states, actions) is {mdp.shape}"
        )
    flat, together = pi.reshape(-1, *mdp.shape), max(_OUTCOMES_AT_ONCE // len(mdp.state), 1)
    found = []
    for part in np.split(flat, range(together, len(flat), together)):
        copies = mdp.copies(len(part))  # a small model is solved for many policies at once
        each = _values_on_the_way(copies, _valued(copies, part.reshape(copies.shape), "policy"))
        found.append(each.reshape(len(part), -1) @ mdp.start)
    return np.concatenate(found).reshape(pi.shape[:-2])


@kinds.checked
def visits(mdp: MDP, policy: ArrayLike, *, discount: float = 1.0) -> Floats:
    """d = start + discount·Pᵀd: an episode's expected visits to each state, of shape (states,).

    A visit at step t counts discount^t.
    """
    checks.fraction(discount, "discount")
    moves = mdp.moves(discount * policies.checked(policy, mdp.shape))
    endless = "the policy may never end, so its visits cannot be counted"
    return chains.solve(moves.T.tocsr(), mdp.start, np.ones(mdp.n_states), refusal=endless)


@kinds.checked
def gradient(mdp: MDP, theta: ArrayLike, *, features: ArrayLike | None = None) -> Floats:
    """∇J(θ) for `policies.softmax(theta, features)`, by the policy gradient theorem.

    The slope along the logit of (s, a) is d(s) · π(a | s) · (Q(s, a) − V(s)), where d counts
    discounted visits. The answer has θ's shape.
    """
    pi = policies.softmax(theta, features)
    q = dp.action_values(mdp, pi)
    advantage = q - (pi * q).sum(axis=1, keepdims=True)
    slopes = visits(mdp, pi, discount=mdp.gamma)[:, None] * pi * advantage
    return policies.by_parameter(slopes, features)


@kinds.checked
def expected_length(mdp: MDP, policy: ArrayLike) -> float:
    """The mean number of steps in an episode, from T = 1 + P·T; inf if it may never end."""
    moves = mdp.moves(policies.checked(policy, mdp.shape))
    return chains.total(moves, np.ones(mdp.n_states), mdp.start)


@kinds.checked
def return_variance(mdp: MDP, policy: ArrayLike) -> float:
    """The variance of one episode's return, from the start distribution. It obeys

        Var(s) = E[(R + γV(S′) − V(s))² + γ²·Var(S′)]:

    the surprise of this step, and what is left to come. V and Var are 0 once the episode has ended.
    The variance of V over the start is added.
    """
    pi = _valued(mdp, policy, "policy")
    v = _values_on_the_way(mdp, pi)
    surprise = mdp.reward + mdp.gamma * mdp.after(v) - v[mdp.state]  # for each outcome
    mean_square = mdp.by_state(mdp.chances(pi) * surprise**2)
    within = chains.total(mdp.moves(mdp.gamma**2 * pi), mean_square, mdp.start)
    return within + _variance(v, mdp.start)


@kinds.checked
def pdis_variance(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """The variance of Σ_t γ^t ρ_{0:t} R_{t+1} for one episode of `behaviour`; inf if it diverges.

        Var(s) = E_b[(ρ·(R + γV(S′)) − V(s))² + γ²ρ²·Var(S′)],    ρ = π(A | s) / b(A | s).

    V is the estimator's own mean, which is the target's value if `behaviour` covers `target`. The
    variance of V over the start is added.
    """
    b, ratio = _behaviour_and_ratio(mdp, behaviour, target)
    v, rho = _values_on_the_way(mdp, b * ratio), ratio[mdp.state, mdp.action]
    surprise = rho * (mdp.reward + mdp.gamma * mdp.after(v)) - v[mdp.state]
    mean_square = mdp.by_state(mdp.chances(b) * surprise**2)
    within = chains.total(mdp.moves(b * (mdp.gamma * ratio) ** 2), mean_square, mdp.start)
    return within + _variance(v, mdp.start)


@kinds.checked
def ois_variance(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """The variance of X = ρ·G for one episode of `behaviour`; inf where it diverges.

    With W for the episode's ratio, ρ₀ for its first step's, and ′ for the rest of the episode,

        X = ρ₀·(R·W′ + γX′),      W = ρ₀·W′.

    Let dX and dW be the first step's surprises: what it changes in the means of X and W. Then

        Var W     = E[dW²    + ρ₀²·Var W′]
        Cov(X, W) = E[dX·dW  + ρ₀²·(R·Var W′ + γ·Cov′)]
        Var X     = E[dX²    + ρ₀²·(R²·Var W′ + 2γR·Cov′ + γ²·Var X′)],

    three linear systems over the states, which are solved in turn. The OIS estimate from n episodes
    has 1/n of this variance. Where `behaviour` does not cover `target`, it is taken around the
    estimator's own mean, which is then not the value.
    """
    b, ratio = _behaviour_and_ratio(mdp, behaviour, target)
    # Paying each state's value in advance changes no return, and leaves small rewards that do not
    # cancel. But it brings in Var W, which may diverge where the variance of X does not.
    found = _ois_systems(mdp, b, ratio, advance=_values_on_the_way(mdp, b * ratio))
    return found if np.isfinite(found) else _ois_systems(mdp, b, ratio, np.zeros(mdp.n_states))


def _ois_systems(mdp: MDP, b: Floats, ratio: Floats, advance: Floats) -> float:
    """The three systems of `ois_variance`, with `advance[s]` of the return paid on reaching s."""
    chances, rho, gamma = mdp.chances(b), ratio[mdp.state, mdp.action], mdp.gamma
    r = _difference(mdp.reward + gamma * mdp.after(advance), advance[mdp.state])
    w = _mean_ratios(mdp, b * ratio)  # the means of W and X, from each state
    earned = r * mdp.after(w, at_the_end=1)
    x = chains.solve(mdp.moves(gamma * b * ratio), mdp.by_state(chances * rho * earned), mdp.start)
    dw = _difference(rho * mdp.after(w, at_the_end=1), w[mdp.state])
    dx = _difference(rho * (earned + gamma * mdp.after(x)), x[mdp.state])
    squared, moves = chances * rho**2, mdp.moves(b * ratio**2)
    once, twice = mdp.flow(squared * r), mdp.flow(squared * r**2)
    # Var W and Cov(X, W) are worked out only where they are needed. Elsewhere they may diverge.
    for_x, paid = chains.reachable(gamma * moves, mdp.start > 0), mdp.start * advance
    for_cov = chains.reachable(gamma * moves, np.abs(paid) + gamma * (for_x @ abs(once)) > 0)
    for_w = np.abs(paid) + for_x @ twice + for_cov @ abs(once)
    if (var_w := chains.sums(moves, mdp.by_state(chances * dw * dw), for_w)) is None:
        return np.inf
    gains = mdp.by_state(chances * dx * dw) + once @ var_w
    if (cov := chains.sums(gamma * moves, gains, for_cov.astype(float))) is None:
        return np.inf
    gains = mdp.by_state(chances * dx * dx) + twice @ var_w + 2 * gamma * (once @ cov)
    within = chains.total(gamma**2 * moves, gains, mdp.start) + paid @ (advance * var_w + 2 * cov)
    return max(float(within), 0.0) + _variance(advance * w + x, mdp.start)


@kinds.checked
def doubly_robust_variance(
    mdp: MDP, behaviour: ArrayLike, target: ArrayLike, q: ArrayLike
) -> float:
    """The variance of one episode's doubly robust term, for a fixed (states, actions) guess `q`.

    The term is V̂(S_0) plus PDIS in a world whose rewards are the surprises R + γV̂(S′) − Q̂(S, A).
    """
    b, ratio = _behaviour_and_ratio(mdp, behaviour, target)
    guess = checks.shaped(q, mdp.shape, "q")
    v = np.vecdot(policies.checked(target, mdp.shape), guess)
    surprises = mdp.reward + mdp.gamma * mdp.after(v) - guess[mdp.state, mdp.action]
    world = replace(mdp, reward=np.where(np.abs(surprises) > 1e-13 * np.abs(v).max(), surprises, 0))
    rest = _values_on_the_way(world, b * ratio)
    at_start = _variance(v + rest, mdp.start) - _variance(rest, mdp.start)
    return max(pdis_variance(world, behaviour, target) + at_start, 0.0)


@kinds.checked
def state_ratios(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> Floats:
    """w = d_π / d_b, the ratio of discounted `visits`, of shape (states,).

    It is 0 where the target never goes, and inf where only the target does.
    """
    d_pi, d_b = (visits(mdp, policy, discount=mdp.gamma) for policy in (target, behaviour))
    with np.errstate(divide="ignore"):
        return np.asarray(np.divide(d_pi, d_b, out=np.zeros(mdp.n_states), where=d_pi > 0))


@kinds.checked
def state_ratio_variance(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """The variance of Σ_t γ^t w(S_t) (π/b) R_{t+1} for one episode, with the exact `state_ratios`.

    That is the variance of b's return, in a world whose rewards have been weighted.
    """
    b, ratio = _behaviour_and_ratio(mdp, behaviour, target)
    w = np.nan_to_num(state_ratios(mdp, b, target), posinf=0)  # b never gets there
    weighted = w[mdp.state] * ratio[mdp.state, mdp.action] * mdp.reward
    return return_variance(replace(mdp, reward=weighted), b)


@kinds.checked
def variance_floor(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """From n episodes of `behaviour`, no unbiased estimator has a variance under 1/n of

        Var V(S_0) + Σ_{s,a} (d_π(s) π(a | s))² / N_b(s, a) · Var(R + γV(S′) | s, a).

    d_π counts discounted visits, and N_b plain ones. "Unbiased" means in every world with these
    outcomes, whatever their chances, so an estimator that is given the exact `state_ratios` is not
    held to it. This is the Cramér–Rao bound. Jiang and Li (2016) gave it for worlds without loops,
    and lesson 11 proves it wherever `behaviour` ends. It is inf if the target needs an untried
    action whose outcome is in doubt.
    """
    b, _ = _behaviour_and_ratio(mdp, behaviour, target)
    pi = policies.checked(target, mdp.shape)
    v = _values_on_the_way(mdp, pi)
    worth = mdp.reward + mdp.gamma * mdp.after(v)
    surprise = _difference(worth, mdp.by_pair(mdp.probability * worth)[mdp.state, mdp.action])
    noise = mdp.by_pair(mdp.probability * surprise**2)
    needed = (visits(mdp, pi, discount=mdp.gamma)[:, None] * pi) ** 2 * noise
    seen = visits(mdp, b)[:, None] * b
    with np.errstate(divide="ignore"):
        return _variance(v, mdp.start) + float(np.sum(needed[needed > 0] / seen[needed > 0]))


@kinds.checked
def max_ratio(mdp: MDP, behaviour: ArrayLike, target: ArrayLike) -> float:
    """The largest ρ = exp Σ_t ln(π/b) of any episode that `behaviour` can make.

    That is a longest path. It is inf if a loop raises ρ.
    """
    _, ratio = _behaviour_and_ratio(mdp, behaviour, target)
    with np.errstate(divide="ignore", over="ignore"):
        return float(np.exp(mdp.longest_path(ratio, np.log(ratio))))


def _values_on_the_way(mdp: MDP, pi: Floats) -> Floats:
    """V = r + γPV, at the states that an episode can reach."""
    return chains.solve(mdp.moves(mdp.gamma * pi), np.vecdot(pi, mdp.expected_reward), mdp.start)


def _valued(mdp: MDP, policy: ArrayLike, name: str) -> Floats:
    pi = policies.checked(policy, mdp.shape, name)
    if mdp.gamma == 1:
        mdp.require_ending(pi, mdp.start > 0, name)
    return pi


def _behaviour_and_ratio(
    mdp: MDP, behaviour: ArrayLike, target: ArrayLike
) -> tuple[Floats, Floats]:
    b = policies.checked(behaviour, mdp.shape, "behaviour policy")
    mdp.require_ending(b, mdp.start > 0, "behaviour policy", "ρ needs a whole episode.")
    pi = _valued(mdp, target, "target policy")
    return b, np.divide(pi, b, out=np.zeros_like(b), where=b > 0)


def _mean_ratios(mdp: MDP, covered: Floats) -> Floats:
    """E[W]: the chance that the target ends, having taken only actions that are covered."""
    moves = mdp.moves(covered)
    loses = covered.sum(axis=1) < 1 - checks.SUM_TOLERANCE**2
    loses |= np.isinf(mdp.steps_to_end(covered))
    if not (short := chains.reachable(moves.T.tocsr(), loses)).any():
        return np.ones(mdp.n_states)
    return np.where(short, chains.solve(moves, np.vecdot(covered, mdp.ending), mdp.start), 1)


def _difference(a: Floats, b: Floats) -> Floats:
    """a − b, or 0 where that is mere rounding, which a diverging loop would make infinite."""
    return np.where(np.abs(a - b) > 1e-15 * np.abs(b), a - b, 0)


def _variance(values: Floats, chances: Floats) -> float:
    return float(chances @ (values - chances @ values) ** 2)
