"""What the planners need besides their equations: when to stop, and where to start."""

import numpy as np

from companion._guards import checks
from companion._numerics import chains, solver
from companion.arrays import Floats, Ints
from companion.mdp import MDP, NEEDS_AN_END

TIE = 1e-13  # values this close, as a share of their size, differ by rounding alone
_TOLERANCE = 1e-8


class Judge:
    """Decides when value iteration has swept enough, and raises an error if it never will."""

    def __init__(self, gamma: float, tol: float | None, max_sweeps: int) -> None:
        if tol is not None:
            checks.positive(tol, "tol")
        checks.count(max_sweeps, "max_sweeps")
        self._gamma, self._tol, self._max_sweeps = gamma, tol, max_sweeps
        self._sweeps, self._largest, self.within_tolerance = 0, 0.0, False

    def should_stop(self, values: Floats, change: float) -> bool:
        self._sweeps += 1
        self._largest += change  # a ceiling, which spares most sweeps a pass over the values
        gamma, last = self._gamma, self._sweeps == self._max_sweeps
        if gamma == 1:  # no change bounds the error
            return True
        if not last and gamma * change > (self._tol or _TOLERANCE * self._largest):
            return False
        self._largest = largest = np.abs(values).max()
        goal, rounding = self._tol or _TOLERANCE * min(largest, 1), np.finfo(float).eps * largest
        error = (gamma * change + rounding) / (1 - gamma)
        self.within_tolerance = bool(error <= goal)
        too_large = self._tol is None and rounding > goal * (1 - gamma) / 4
        if self.within_tolerance or (too_large and change <= _TOLERANCE * largest):
            return True
        if change == 0 or last:
            raise ValueError(
                f"after {self._sweeps:,} sweeps the error may still be {error:.3g}, above tol = "
                f"{goal:g}. Use policy_iteration, or raise tol or max_sweeps."
            )
        return False


def exploring(mdp: MDP, actions: Ints, epsilon: float) -> Floats:
    """The policy that takes `actions`, or with probability `epsilon` any action."""
    checks.fraction(epsilon, "epsilon")
    return (1 - float(epsilon)) * mdp.one_hot(actions) + float(epsilon) / mdp.n_actions


def first_actions(mdp: MDP, guess: Floats) -> Ints:
    """Greedy for `guess` but, at γ = 1, changed as little as will make every episode end."""
    q = mdp.backup(guess)
    actions, highest = q.argmax(axis=1), q.max(axis=1, keepdims=True)
    for options in (1.0 * (q >= highest - 1e-9 * np.abs(highest)), np.ones(mdp.shape)):
        # A guess that is too high somewhere can hold an episode there for so long that rounding
        # would steer the steps that follow.
        if mdp.gamma < 1 or _ends_in_time(mdp, mdp.one_hot(actions)):
            break
        options[np.isinf(mdp.steps_to_end(options))] = 1
        checks.require(
            np.isfinite(steps := mdp.steps_to_end(options)),
            lambda s: f"from state {s} the episode never ends, whatever the policy. {NEEDS_AN_END}",
        )
        actions = (_chances_of_nearing(mdp, steps, at_the_end=0) * options).argmax(axis=1)
    return np.asarray(actions)


def _ends_in_time(mdp: MDP, policy: Floats) -> bool:
    longest = 10_000 + 10 * mdp.n_states
    return solver.accumulate(mdp.moves(policy), np.ones(mdp.n_states), longest) is not None


def under_greedy(mdp: MDP, q: Floats) -> Floats:
    """From max_a Q, 20 sweeps of V ← r + γPV under the policy that is greedy for Q."""
    states, best = np.arange(mdp.n_states), q.argmax(axis=1)
    r, p = mdp.expected_reward[states, best], mdp.transitions[best * mdp.n_states + states]
    values = q[states, best]
    for _ in range(20):
        values = r + p @ (mdp.gamma * values)
    return np.asarray(values)


def warmed_up(mdp: MDP, values: Floats) -> Floats:
    """A better guess, from some rounds of modified policy iteration."""
    for _ in range(100):
        q = mdp.backup(values)
        if np.ptp(q.max(axis=1) - values) <= 1e-9 * np.ptp(values):
            break
        values = under_greedy(mdp, q)
    return values


def leap(mdp: MDP, before: Floats, policy: Floats, values: Floats, epsilon: float) -> Floats:
    """A bolder policy, since a step of policy iteration may carry good news just one state further.

    From everywhere, it heads for the states in which the policy has just changed.
    """
    changed = (before != policy).any(axis=1)
    steps = chains.distance(mdp.moves(np.ones(mdp.shape)).T.tocsr(), changed)
    heading = exploring(mdp, _chances_of_nearing(mdp, steps, np.inf).argmax(axis=1), epsilon)
    bold = np.isfinite(steps) & (values < values[changed].min())
    return np.where(bold[:, None], heading, policy)


def _chances_of_nearing(mdp: MDP, steps: Floats, at_the_end: float) -> Floats:
    return mdp.by_pair(mdp.probability * (mdp.after(steps, at_the_end) < steps[mdp.state]))
