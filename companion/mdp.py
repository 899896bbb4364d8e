"""A finite Markov decision process, held as the list of everything that can happen."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from companion._guards import checks
from companion._numerics import chains
from companion.arrays import Bools, Floats, Ints

Item = TypeVar("Item")
Numbered = Mapping[int, Item] | Sequence[Item]
Outcomes = Sequence[Sequence[float]]
NEEDS_AN_END = "At gamma = 1 it has no value: mark the last step as terminated, or lower gamma."


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """States, actions and their outcomes. `MDP.from_table` is the easy way to make one.

    Outcome i says that `action[i]` in `state[i]` leads, with `probability[i]`, to
    `reward[i]` and `next_state[i]`. If `terminated[i]` the episode ends there, and nothing
    in the next state counts. `start` gives each state's chance of being the first.
    """

    # One number for each outcome.
    state: Ints
    action: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Bools

    start: Floats  # one for each state
    gamma: float

    @classmethod
    def from_table(
        cls, table: Numbered[Numbered[Outcomes]], *, start: ArrayLike, gamma: float
    ) -> Self:
        """Read `table[s][a] = [(probability, next_state, reward, terminated), ...]`.

        This is the form of Gymnasium's `env.unwrapped.P`. Lists and dicts both work. `start` has
        shape (states,).
        """
        pairs = [
            (s, a, _counted(outcomes, s, a), outcomes)
            for s, actions in enumerate(_in_order(table, "the table's states"))
            for a, outcomes in enumerate(_in_order(actions, f"the actions of state {s}"))
        ]
        if not pairs:
            raise ValueError("the table is empty: it needs a state with an action")
        if np.shape(start) != (len(table),):
            raise ValueError(f"start needs one probability for each of the {len(table)} states")
        states, actions, sizes, lists = zip(*pairs, strict=True)
        entries = np.fromiter(chain.from_iterable(chain.from_iterable(lists)), object)
        state, action = np.repeat([states, actions], sizes, axis=1)
        chance, following, reward, ends = entries.reshape(-1, 4).T
        return cls(state, action, chance, following, reward, ends, np.asanyarray(start), gamma)

    def backup(self, values: Floats) -> Floats:
        """Look one step ahead: Q(s, a) = r(s, a) + γ Σ p(s′ | s, a) · values(s′).

        `values` has shape (states,), and Q has shape (states, actions).
        """
        q = self.ahead(self.gamma * np.asarray(values))
        q += self.expected_reward
        return q

    @property
    def n_states(self) -> int:
        return len(self.start)

    @cached_property
    def n_actions(self) -> int:
        return int(self.action.max()) + 1

    @property
    def shape(self) -> tuple[int, int]:
        """(states, actions): the shape of a policy."""
        return self.n_states, self.n_actions

    @cached_property
    def expected_reward(self) -> Floats:
        """r(s, a), as a (states, actions) array."""
        return checks.frozen(self.by_pair(self.probability * self.reward))

    @cached_property
    def reward_size(self) -> Floats:
        """The expected `|R|`, as a (states, actions) array."""
        return checks.frozen(self.by_pair(self.probability * np.abs(self.reward)))

    @cached_property
    def ending(self) -> Floats:
        """The chance that the episode ends at once, as a (states, actions) array."""
        return checks.frozen(self.by_pair(self.probability * self.terminated))

    @cached_property
    def transitions(self) -> sparse.csr_array:
        """p(s′ | s, a) in row a·S + s. Outcomes that end the episode are left out."""
        on = ~self.terminated & (self.probability > 0)
        edges = tuple(np.asarray(end[on], np.int32) for end in (self._pair, self.next_state))
        shape = (self.n_actions * self.n_states, self.n_states)
        return sparse.csr_array((self.probability[on], edges), shape=shape)

    def ahead(self, values: Floats) -> Floats:
        """Σ p(s′ | s, a) · values(s′), as a (states, actions) array."""
        return np.asarray(self.transitions @ values).reshape(self.n_actions, -1).T

    def moves(self, weights: Floats) -> sparse.csr_array:
        """P(s, s′) = Σ_a weights(s, a) · p(s′ | s, a): for a policy, its transition matrix."""
        states, actions = np.nonzero(weights)
        rows = np.searchsorted(states, np.arange(self.n_states + 1)).astype(np.int32)
        pairs = (actions * self.n_states + states).astype(np.int32)
        chosen = (weights[states, actions], pairs, rows)
        choices = sparse.csr_array(chosen, shape=self.transitions.shape[::-1])
        moves: sparse.csr_array = choices @ self.transitions
        return moves

    def steps_to_end(self, policy: Floats) -> Floats:
        """The length of the shortest episode that `policy` can make from each state, or inf."""
        return 1 + chains.distance(self.moves(policy).T.tocsr(), np.vecdot(policy, self.ending) > 0)

    def require_ending(
        self, policy: Floats, starts: Bools, name: str = "policy", advice: str = NEEDS_AN_END
    ) -> None:
        """Refuse a policy that, begun in one of `starts`, can get into a loop with no way out."""
        if not (ends := np.isfinite(self.steps_to_end(policy))).all():
            checks.require(
                ends | ~chains.reachable(self.moves(policy), starts),
                lambda s: f"the {name} never ends once it is in state {s}. {advice}",
            )

    def longest_path(self, allowed: Floats, lengths: Floats) -> float:
        """The greatest sum of `lengths` over an episode whose actions all have `allowed` above 0.

        Both are (states, actions) arrays. It is inf if a loop adds to the sum.
        """
        entered = chains.reachable(self.moves(allowed), self.start > 0)
        on = (self.chances(allowed) > 0) & entered[self.state]
        following = np.where(self.terminated, self.n_states, self.next_state)[on]
        each = lengths[self.state[on], self.action[on]]
        longest = chains.longest_paths(self.state[on], following, each, self.n_states)
        return float(longest[self.start > 0].max())

    def chances(self, policy: Floats) -> Floats:
        """Each outcome's probability from its state: policy(a | s) · p(s′, r | s, a)."""
        chances: Floats = np.asarray(policy, dtype=float).T.ravel()[self._pair]
        chances *= self.probability
        return chances

    def after(self, values: Floats, at_the_end: float = 0.0) -> Floats:
        """For each outcome, the value of the state that follows."""
        return np.where(self.terminated, at_the_end, values[self.next_state])

    def by_state(self, terms: Floats) -> Floats:
        """Add up one term for each outcome, into one for each state."""
        return np.asarray(np.bincount(self.state, terms, self.n_states), dtype=float)

    def by_pair(self, terms: Floats) -> Floats:
        """Add up one term for each outcome into a (states, actions) array."""
        totals = np.zeros(self.n_actions * self.n_states)
        np.add.at(totals, self._pair, terms)  # bincount would first copy a large model's indices
        return totals.reshape(self.n_actions, self.n_states).T

    def flow(self, weights: Floats) -> sparse.csr_array:
        """Add up one weight for each outcome into a (state, next state) matrix.

        Outcomes that end the episode lead nowhere, and are left out.
        """
        on = ~self.terminated & (weights != 0)
        edges = (self.state[on], self.next_state[on])
        return sparse.csr_array((weights[on], edges), shape=(self.n_states, self.n_states))

    def one_hot(self, actions: Ints) -> Floats:
        """A (states, actions) array with a 1 for each state's action."""
        table = np.zeros(self.shape)
        table[np.arange(self.n_states), actions] = 1
        return table

    def copies(self, k: int) -> Self:
        """k separate copies as one MDP, whose state j·S + s is state s of copy j."""
        checks.count(k, "the number of runs")
        if k == 1:
            return self
        offsets = np.repeat(self.n_states * np.arange(k), len(self.state))
        return type(self)(
            state=np.tile(self.state, k) + offsets,
            action=np.tile(self.action, k),
            probability=np.tile(self.probability, k),
            next_state=np.tile(self.next_state, k) + offsets,
            reward=np.tile(self.reward, k),
            terminated=np.tile(self.terminated, k),
            start=np.tile(self.start / k, k),
            gamma=self.gamma,
        )

    @cached_property
    def _pair(self) -> Ints:
        # Actions lead, because a maximum over the leading axis is the quick one.
        return self.action * self.n_states + self.state

    def __repr__(self) -> str:
        return f"MDP({self.n_states} states, {self.n_actions} actions, gamma={self.gamma:g})"

    def __post_init__(self) -> None:
        checks.fraction(self.gamma, "gamma")
        checks.store(
            self,
            state=_compact(self.state, "states"),
            action=_compact(self.action, "actions"),
            probability=checks.floats(self.probability, "probabilities"),
            next_state=_compact(self.next_state, "next states"),
            reward=checks.floats(self.reward, "rewards"),
            terminated=checks.flags(self.terminated, "terminated"),
            start=checks.floats(self.start, "start"),
            gamma=float(self.gamma),
        )
        columns = (self.action, self.probability, self.next_state, self.reward, self.terminated)
        if self.state.ndim != 1 or any(column.shape != self.state.shape for column in columns):
            raise ValueError("each outcome needs one number in each of its six fields")
        self._check_outcomes()
        checks.probabilities(self.start, lambda s: f"the start probability of state {s}")
        checks.sums_to_one(np.array([self.start.sum()]), lambda _: "the start probabilities")
        totals = self.by_pair(self.probability)
        checks.sums_to_one(totals, lambda s, a: f"the probabilities of state {s}, action {a}")
        checks.store(
            self,
            probability=checks.frozen(self.probability / totals[self.state, self.action]),
            start=checks.frozen(self.start / self.start.sum()),
        )

    def _check_outcomes(self) -> None:
        def place(i: int) -> str:
            return f"state {self.state[i]}, action {self.action[i]}"

        checks.probabilities(self.probability, lambda i: f"a probability of {place(i)}")
        checks.require(
            np.isfinite(self.reward),
            lambda i: f"a reward of {place(i)} is {self.reward[i]}, not a finite number",
        )
        checks.require(
            (np.minimum(self.state, self.next_state) >= 0)
            & (np.maximum(self.state, self.next_state) < self.n_states),
            lambda i: (
                f"{place(i)} leads to state {self.next_state[i]}, "
                f"but the states are 0 to {self.n_states - 1}"
            ),
        )


def _in_order(items: Numbered[Item], name: str) -> list[Item]:
    try:
        return [items[i] for i in range(len(items))]
    except (KeyError, TypeError):
        raise ValueError(f"{name} must be a list, or a dict numbered 0, 1, 2, …") from None


def _counted(outcomes: Outcomes, state: int, action: int) -> int:
    with suppress(TypeError):
        if set(map(len, outcomes)) == {4}:
            return len(outcomes)
    raise ValueError(
        f"state {state}, action {action} must be a list of (probability, next_state, reward, "
        f"terminated), not {outcomes!r}"
    )


def _compact(values: ArrayLike, name: str) -> Ints:
    """In a large model, numbering with 32 bits saves a third of the memory."""
    array = checks.integers(values, name)
    fits = array.size > 1_000_000 and np.abs(array).max() < 2**15
    return checks.frozen(array.astype(np.int32)) if fits else array
