"""Dynamic programming: values and best policies, computed from the model.

A policy's values solve the Bellman equation

    V(s) = Σ_a π(a | s) Σ p(s′, r | s, a) · (r + γ V(s′)),

in which V(s′) counts as 0 when the step ends the episode. The optimal values V* solve the
same equation with a maximum over a. At γ = 1 only a policy that ends has values, and
"optimal" means the best such policy.

Values have shape (states,), and policies and action values (states, actions).
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

from companion import _planning as planning
from companion import policies
from companion._guards import checks, kinds
from companion._numerics import chains
from companion.arrays import Floats
from companion.mdp import MDP


@dataclass(frozen=True, eq=False)
class Solution:
    """One value for each state, and the (states, actions) policy that goes with them."""

    values: Floats
    policy: Floats


@kinds.checked
def evaluate(mdp: MDP, policy: ArrayLike) -> Floats:
    """The V, of shape (states,), that solves V = r + γPV for a (states, actions) policy.

    r(s) is the policy's expected reward in s, and P(s, s′) its chance of going on to s′.
    """
    pi = policies.checked(policy, mdp.shape)
    if mdp.gamma == 1:
        mdp.require_ending(pi, starts=np.ones(mdp.n_states, bool))
    r, p = np.vecdot(pi, mdp.expected_reward), mdp.moves(pi)
    return chains.solve(mdp.gamma * p, r)


@kinds.checked
def action_values(mdp: MDP, policy: ArrayLike) -> Floats:
    """Q(s, a) = r(s, a) + γ Σ p(s′ | s, a) V(s′), for the policy's V. Shape (states, actions)."""
    return mdp.backup(evaluate(mdp, policy))


@kinds.checked
def greedy(mdp: MDP, values: ArrayLike) -> Floats:
    """The policy that looks one step ahead to `values`, and shares equally among tied actions."""
    return policies.greedy(mdp.backup(checks.shaped(values, (mdp.n_states,), "values")))


@kinds.checked
def evaluation_sweeps(mdp: MDP, policy: ArrayLike) -> Iterator[Floats]:
    """The values after 0, 1, 2, … sweeps of V ← r + γPV under `policy`, starting from zero."""
    pi = policies.checked(policy, mdp.shape)
    values = np.zeros(mdp.n_states)
    while True:
        yield values
        values = (pi * mdp.backup(values)).sum(axis=1)


@kinds.checked
def value_sweeps(mdp: MDP) -> Iterator[Floats]:
    """The values after 0, 1, 2, … sweeps of V ← max_a (r + γPV), starting from zero."""
    values = np.zeros(mdp.n_states)
    while True:
        yield values
        values = mdp.backup(values).max(axis=1)


@kinds.checked
def value_iteration(mdp: MDP, *, tol: float | None = None, max_sweeps: int = 100_000) -> Solution:
    """Sweep V ← max_a (r + γPV) until V is within `tol` of V*; or else raise an error.

    When a sweep changes no value by more than ε, the error is at most γε / (1 − γ). By default the
    tolerance is 10⁻⁸, or that share of the largest value if this is less. Policy iteration takes
    over at γ = 1, where ε bounds nothing, and where values are too large to get that close.

    The solution has V, of shape (states,), and a (states, actions) policy that is greedy for it.
    """
    judge, values = planning.Judge(mdp.gamma, tol, max_sweeps), np.zeros(mdp.n_states)
    while True:
        previous, values = values, mdp.backup(values).max(axis=1)
        if judge.should_stop(values, change=np.abs(values - previous).max()):
            return _finished(mdp, values, judge)


@kinds.checked
def modified_policy_iteration(
    mdp: MDP, *, tol: float | None = None, max_sweeps: int = 10_000
) -> Solution:
    """`value_iteration`, with 20 cheap sweeps under the greedy policy after each of its own.

    It stops as `value_iteration` does, and `max_sweeps` counts only the sweeps that take a maximum.
    Above γ = 0.999 sweeps are too slow, so it starts from the values of `policy_iteration`.
    The solution has V, of shape (states,), and a (states, actions) policy.
    """
    judge = planning.Judge(mdp.gamma, tol, max_sweeps)
    values = policy_iteration(mdp).values if 0.999 < mdp.gamma < 1 else np.zeros(mdp.n_states)
    while True:
        q = mdp.backup(values)
        previous, values = values, q.max(axis=1)  # V ← max_a (r + γPV)
        if judge.should_stop(values, change=np.abs(values - previous).max()):
            return _finished(mdp, values, judge)
        values = planning.under_greedy(mdp, q)  # V ← r + γPV, 20 times


def _finished(mdp: MDP, values: Floats, judge: planning.Judge) -> Solution:
    if not judge.within_tolerance:
        return policy_iteration(mdp, guess=values)
    return Solution(values, policies.deterministic(mdp, mdp.backup(values).argmax(axis=1)))


@kinds.checked
def policy_steps(
    mdp: MDP, *, guess: Floats | None = None, epsilon: float = 0.0
) -> Iterator[Solution]:
    """Each policy that policy iteration tries, with its values. The last one is optimal.

    Solve V = r + γPV, then switch each state to the action with the largest Q, and repeat.
    The first policy is greedy for the values in `guess`, which default to zero. An action changes
    only for a strictly better one, so ties cannot cause a cycle.
    """
    actions, seen = planning.first_actions(mdp, _guessed(mdp, guess)), set()
    while (mark := hash(actions.tobytes())) not in seen:
        seen.add(mark)
        policy = planning.exploring(mdp, actions, epsilon)
        values, rounding = _evaluated(mdp, policy)
        yield Solution(values, policy)
        q = mdp.backup(values)
        surely, present = q - rounding, (q + rounding)[np.arange(mdp.n_states), actions]
        if not (can_improve := surely.max(axis=1) > present).any():
            return
        actions = np.where(can_improve, surely.argmax(axis=1), actions)
    raise ValueError("rounding hides the best action in episodes so long: lower gamma")


def _evaluated(mdp: MDP, policy: Floats) -> tuple[Floats, Floats]:
    """The V that solves V = r + γPV, and how far rounding may have moved each Q made from it.

    Rounding in a value follows the sizes of the rewards that went into it, and no others.
    """
    if mdp.gamma == 1:
        checks.require(
            np.isfinite(mdp.steps_to_end(policy)),
            lambda s: f"from state {s} the best policy never ends: a loop earns without limit",
        )
    gains = np.column_stack([np.vecdot(policy, r) for r in (mdp.expected_reward, mdp.reward_size)])
    values, sizes = chains.solve(mdp.moves(mdp.gamma * policy), gains).T
    return values, planning.TIE * (mdp.reward_size + mdp.ahead(sizes)) + 1e-300


@kinds.checked
def policy_iteration(mdp: MDP, *, guess: Floats | None = None, epsilon: float = 0.0) -> Solution:
    """V* and an optimal policy: solve V = r + γPV, act greedily on V, and repeat until stable.

    That is the last of the `policy_steps`. So that there are few, cheap sweeps first improve on the
    `guess`, and after 3, 6, 12, … steps it starts again from a better one. V has shape (states,),
    and the policy (states, actions).

    With `epsilon`, the best ε-greedy policy and its values: the best that can be done by one
    who must act at random with that probability.
    """
    values, patience = _guessed(mdp, guess), 3
    while True:
        values = values if epsilon else planning.warmed_up(mdp, values)
        steps = policy_steps(mdp, guess=values, epsilon=epsilon)
        (last,) = deque(islice(steps, patience), maxlen=1)
        if (better := next(steps, None)) is None:
            return last
        values, patience = better.values, 2 * patience
        bold = planning.leap(mdp, last.policy, better.policy, values, epsilon)
        with suppress(ValueError):  # it may never end
            # Following the better of two policies in each state is worth at least this.
            values = np.maximum(values, _evaluated(mdp, bold)[0])


def _guessed(mdp: MDP, guess: Floats | None) -> Floats:
    return checks.per_state(0.0 if guess is None else guess, mdp.n_states, "guess")
