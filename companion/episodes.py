"""Episodes made by a policy in a model: drawn at random, or listed in full."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from companion import policies
from companion._guards import checks, kinds
from companion._numerics import chains
from companion._numerics.lottery import Lottery
from companion.arrays import Bools, Floats, Ints, Seed
from companion.log import Log
from companion.mdp import MDP
from companion.steps import Steps

_MOST_STEPS, _LONGEST_MEAN, _MOST_LISTED = 100_000_000, 1_000_000, 5_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Episodes(Steps):
    """S_t, A_t, R_{t+1} and S_{t+1} for each step, with the episodes end to end."""

    # One number for each step.
    states: Ints
    actions: Ints
    rewards: Floats
    next_states: Ints

    # One for each episode, as `returns` has.
    lengths: Ints
    truncated: Bools  # cut off by a step limit before its end

    policy: Floats  # (states, actions): it chose the actions
    gamma: float = 1.0
    as_drawn: bool = False  # simulated, and not reordered or sifted since

    _per_step = ("rewards", "states", "actions", "next_states")

    @property
    def discounts_ahead(self) -> Floats:
        """What the next state's value counts for at each step: γ, or 0 if the episode has ended."""
        return np.where(self.last & ~self.spread(self.truncated), 0.0, self.gamma)

    def to_log(self, target: ArrayLike) -> Log:
        """The log from which to evaluate the policy `target`."""
        pi = policies.checked(target, self.policy.shape, "target policy")
        pairs = self.states * pi.shape[1] + self.actions
        return Log(
            rewards=self.rewards,
            behaviour=checks.frozen(np.take(self.policy, pairs)),
            target=checks.frozen(pi.take(pairs)),
            states=self.states,
            actions=self.actions,
            lengths=self.lengths,
            truncated=self.truncated,
            gamma=self.gamma,
            as_drawn=self.as_drawn,
        )


@kinds.checked
def rollout(
    mdp: MDP, policy: ArrayLike, n: int, *, rng: Seed = None, max_steps: int | None = None
) -> Episodes:
    """Run a (states, actions) `policy` for n independent episodes, which advance together.

    An episode still running after `max_steps` is cut off and marked as truncated.
    """
    pi = policies.checked(policy, mdp.shape)
    _require_affordable(mdp, pi, n, max_steps)
    generator = np.random.default_rng(rng)
    return play(mdp, pi, first_states(mdp, n, generator), generator, max_steps)


@kinds.checked
def rollout_each(mdp: MDP, stack: Floats, n: int, *, rng: Seed = None) -> Episodes:
    """n episodes from each of a stack of policies, in its own one of `mdp.copies(len(stack))`."""
    world, generator = mdp.copies(len(stack)), np.random.default_rng(rng)
    pi = policies.checked(stack.reshape(-1, mdp.n_actions), world.shape)
    checks.count(n, "the number of episodes n")
    _require_affordable(world, pi, len(stack) * n, None)
    return play(world, pi, first_states(mdp, n, generator, len(stack)), generator, None)


@kinds.checked
def first_states(mdp: MDP, n: int, rng: np.random.Generator, runs: int = 1) -> Ints:
    """Where n episodes begin, in each of `mdp.copies(runs)` in turn."""
    copy = np.repeat(np.arange(runs), n)
    return copy * mdp.n_states + rng.choice(mdp.n_states, size=runs * n, p=mdp.start)


@kinds.checked
def play(
    mdp: MDP, policy: Floats, states: Ints, rng: np.random.Generator, max_steps: int | None
) -> Episodes:
    """An episode from each of `states`. Each step draws an outcome, which includes its action."""
    lottery = Lottery(mdp.state, mdp.chances(policy))
    running, lengths = np.arange(len(states)), np.zeros(len(states), np.intp)
    history: list[tuple[Ints, Ints]] = []
    while running.size and len(history) != max_steps:
        outcomes = lottery.draw(states, rng)
        history.append((running, outcomes))
        lengths[running] = len(history)
        goes_on = np.flatnonzero(~mdp.terminated[outcomes])
        running, states = running[goes_on], mdp.next_state[outcomes[goes_on]]
    starts, end_to_end = np.cumsum(lengths) - lengths, np.empty(lengths.sum(), np.intp)
    for t, (episodes, outcomes) in enumerate(history):
        end_to_end[starts[episodes] + t] = outcomes
    return _episodes(mdp, policy, end_to_end, lengths, as_drawn=True)


@kinds.checked
def every_episode(mdp: MDP, policy: ArrayLike) -> tuple[Episodes, Floats]:
    """Each episode that `policy` can make in a small world without loops, and its probability.

    A log of any size is then a count for each: `rng.multinomial(n, probabilities)`. The
    estimators and bounds take such `counts=`, at a cost that does not grow with n.
    """
    pi = policies.checked(policy, mdp.shape)
    lottery, states = Lottery(mdp.state, chances := mdp.chances(pi)), np.flatnonzero(mdp.start)
    paths, chance = np.empty((len(states), 0), np.intp), mdp.start[states]
    finished: list[Ints] = []
    probabilities: list[Floats] = []
    while states.size:
        steps = lottery.sizes[states].sum() * (paths.shape[1] + 1)
        if len(finished) == mdp.n_states or steps > _MOST_LISTED:
            raise ValueError("this world has too many different episodes to list: use rollout")
        parents, outcomes = lottery.listed(states)  # each way in which each path can go on
        paths = np.column_stack([paths[parents], outcomes])
        chance, ends = chance[parents] * chances[outcomes], mdp.terminated[outcomes]
        finished.append(paths[ends])
        probabilities.append(chance[ends])
        paths, chance, states = paths[~ends], chance[~ends], mdp.next_state[outcomes[~ends]]
    lengths = np.concatenate([np.full(len(done), done.shape[1]) for done in finished])
    end_to_end = np.concatenate(finished, axis=None)
    return _episodes(mdp, pi, end_to_end, lengths, as_drawn=False), np.concatenate(probabilities)


def _episodes(mdp: MDP, policy: Floats, outcomes: Ints, lengths: Ints, as_drawn: bool) -> Episodes:
    return Episodes(
        states=checks.frozen(mdp.state[outcomes]),
        actions=checks.frozen(mdp.action[outcomes]),
        rewards=checks.frozen(mdp.reward[outcomes]),
        next_states=checks.frozen(mdp.next_state[outcomes]),
        lengths=lengths,
        truncated=~mdp.terminated[outcomes[np.cumsum(lengths) - 1]],
        gamma=mdp.gamma,
        policy=policy,
        as_drawn=as_drawn,
    )


def _require_affordable(mdp: MDP, policy: Floats, n: int, max_steps: int | None) -> None:
    """Refuse at once a run that would never finish, or would fill the memory."""
    checks.count(n, "the number of episodes n")
    checks.count(1 if max_steps is None else max_steps, "max_steps")
    longest = min(_LONGEST_MEAN, _MOST_STEPS / n)
    if (max_steps or np.inf) <= longest:
        return
    moves, lasting = mdp.moves(policy), np.ones(mdp.n_states)
    for k in range(1, 30):
        lasting = moves @ lasting
        if k <= longest * (1 - lasting.max()):  # each k steps end at least that share of episodes
            return
    if max_steps is None:
        mdp.require_ending(policy, mdp.start > 0, advice="Pass max_steps= to cut it off.")
    length = min(chains.total(moves, np.ones(mdp.n_states), mdp.start), max_steps or np.inf)
    if length > longest:
        raise ValueError(
            f"{n:,} episodes of about {length:,.0f} steps are too many to simulate: the limits are "
            f"{_MOST_STEPS:,} steps in all and {_LONGEST_MEAN:,} for the average episode. "
            "Lower n or max_steps."
        )
