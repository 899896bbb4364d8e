"""Episodes of unequal length, laid end to end, so that memory follows the number of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

from companion._guards import checks, kinds
from companion._numerics import groups, weights
from companion.arrays import Bools, Floats, Ints

Scalar = TypeVar("Scalar", bound=np.generic)
_MANY = 10  # episodes, so that a resample all but never holds only the first two


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Steps:
    """What `Episodes`, `Log` and `Records` share.

    `rewards` has one entry for each step. `lengths` and `truncated` have one for each episode;
    a truncated episode was cut off by a step limit before it ended.
    """

    rewards: Floats
    lengths: Ints
    truncated: Bools
    gamma: float = 1.0
    as_drawn: bool = False

    _per_step: ClassVar[tuple[str, ...]] = ("rewards",)

    def __post_init__(self) -> None:
        kinds.require_switches(self)
        checks.fraction(self.gamma, "gamma")
        checks.store(
            self,
            rewards=checks.floats(self.rewards, "rewards"),
            lengths=checks.integers(self.lengths, "lengths"),
            truncated=checks.flags(self.truncated, "truncated"),
        )
        if not len(self):
            raise ValueError("there are no episodes")
        checks.require(self.lengths > 0, lambda i: f"episode {i} has no steps")
        if self.truncated.shape != (len(self),):
            raise ValueError(f"truncated needs one flag for each of the {len(self)} episodes")
        steps = int(self.lengths.sum())
        for name, column in self._columns().items():
            if np.shape(column) != (steps,):
                raise ValueError(f"{name} needs one number for each of the {steps} steps")
        checks.require(
            np.isfinite(self.rewards),
            lambda i: f"the reward at {self.place(i)} is {self.rewards[i]}, not a finite number",
        )

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        cut = f", {self.truncated.sum():,} truncated" if self.truncated.any() else ""
        size = f"{len(self):,} episodes{cut}, {len(self.rewards):,} steps"
        return f"{type(self).__name__}({size}, gamma={self.gamma:g})"

    @cached_property
    def starts(self) -> Ints:
        """Where each episode's first step lies."""
        return checks.frozen(np.cumsum(self.lengths) - self.lengths)

    @cached_property
    def time(self) -> Ints:
        """Each step's t, counted from 0 within its episode."""
        time = np.arange(len(self.rewards))
        time -= self.spread(self.starts)
        return checks.frozen(time)

    @property
    def discounted_rewards(self) -> Floats:
        """γ^t R_{t+1} for each step."""
        return self.rewards if self.gamma == 1 else self.discounts * self.rewards

    @property
    def discounts(self) -> Floats:
        """γ^t for each step."""
        return self._powers[self.time]

    @property
    def _powers(self) -> Floats:
        return np.asarray(self.gamma ** np.arange(self.lengths.max(), dtype=float))

    @cached_property
    def returns(self) -> Floats:
        """G for each episode. For a truncated one, this is only the part before the cut."""
        return checks.frozen(self.discounted_totals(self.rewards))

    def totals(self, per_step: Floats) -> Floats:
        """The sum over each episode."""
        return np.add.reduceat(per_step, self.starts)

    def discounted_totals(self, per_step: Floats) -> Floats:
        """Σ_t γ^t · per_step over each episode."""
        if self.gamma == 1:
            return self.totals(per_step)
        table = sparse.csr_array((per_step, self.time, np.append(self.starts, len(per_step))))
        return np.asarray(table @ self._powers)  # a row for each episode, a column for each t

    @np.errstate(over="ignore", invalid="ignore")
    def weighted_totals(self, per_step: Floats, ratios: Floats, log_ratios: Floats) -> Floats:
        """Σ_t γ^t · ratio · per_step over each episode, given the ratios in both forms."""
        totals = self.discounted_totals(ratios * per_step)
        if np.isfinite(totals).all():
            return totals
        # A ratio overflowed, but its discount may bring it back, or its value may be 0.
        discounted = np.exp(log_ratios + special.xlogy(self.time, self.gamma))
        return self.totals(weights.weigh(discounted, per_step))

    def running_totals(self, per_step: Floats) -> Floats:
        """The sum up to and including each step, starting afresh with each episode.

        An entry of −inf, the logarithm of a ratio of 0, spoils the rest of its own episode alone.
        """
        running, zeros = per_step.astype(float), np.flatnonzero(per_step == -np.inf)
        running[zeros] = 0
        firsts = running[self.starts]
        # Taking each episode's total off again keeps the sum, and so its rounding, small.
        running[self.starts[1:]] -= self.totals(running)[:-1]
        np.cumsum(running, out=running)
        # Each episode is a stretch that loses the drift so far, and then one that is −inf.
        ends = self.starts + self.lengths
        cuts = np.minimum(np.append(zeros, len(running))[zeros.searchsorted(self.starts)], ends)
        losses = np.column_stack([running[self.starts] - firsts, np.full(len(self), np.inf)])
        running -= losses.ravel().repeat(np.column_stack([cuts - self.starts, ends - cuts]).ravel())
        return running

    @np.errstate(invalid="ignore")
    def totals_to_go(self, per_step: Floats, discount: float | Floats = 1.0) -> Floats:
        """The discounted sum from each step to the end of its episode.

        `discount` is one number, or for each step what the steps after it are multiplied by.
        """
        if not isinstance(discount, np.ndarray):
            checks.fraction(discount, "discount")
        factors = np.full(len(per_step), discount, dtype=float)
        sums, steps_left, reach = per_step.astype(float), self.spread(self.lengths) - self.time, 1
        while reach < self.lengths.max():
            # Each sum covers `reach` steps so far, so adding the one that follows doubles that.
            growing, here, later = steps_left[:-reach] > reach, slice(-reach), slice(reach, None)
            sums[here] += np.where(growing, factors[here] * sums[later], 0)
            factors[here] *= np.where(growing, factors[later], 1)
            reach *= 2
        return sums

    @cached_property
    def returns_to_go(self) -> Floats:
        """G_t for each step."""
        return checks.frozen(self.totals_to_go(self.rewards, self.gamma))

    @cached_property
    def last(self) -> Bools:
        """Whether each step is the last one that its episode records."""
        return checks.frozen(self.time == self.spread(self.lengths) - 1)

    def spread(self, per_episode: NDArray[Scalar]) -> NDArray[Scalar]:
        """Repeat each episode's entry for each of its steps."""
        return np.repeat(per_episode, self.lengths, axis=-1)

    def following(self, per_step: Floats) -> Floats:
        """The next step's entry, or 0 after an episode's last step."""
        ahead = np.roll(per_step, -1)
        ahead[self.starts - 1] = 0
        return ahead

    def first_visits(self, keys: Ints) -> Ints:
        """The steps at which an episode meets one of the non-negative `keys` for the first time."""
        episode = self.spread(np.arange(len(self)))
        return np.unique(episode * (keys.max() + 1) + keys, return_index=True)[1]

    def batches(self, repeats: int) -> Ints:
        """The episodes' numbers, cut into one row for each of `repeats` equal batches."""
        return np.arange(len(self)).reshape(-1, checks.share(len(self), repeats))

    def mean_tally(
        self, per_step: Floats, cells: tuple[Ints, Ints], shape: tuple[int, ...], repeats: int
    ) -> Floats:
        """Add each step into its cell of a table. Each repeat gets the mean of its episodes'."""
        size = checks.share(len(self), repeats)
        tables = self.spread(np.arange(len(self)) // size)
        places = (tables * shape[0] + cells[0]) * shape[1] + cells[1]
        totals = np.bincount(places, per_step, repeats * shape[0] * shape[1])
        return np.asarray(totals.reshape(repeats, *shape) / size)

    def place(self, step: int) -> str:
        """Name a step, for an error message."""
        episode = np.searchsorted(self.starts, step, side="right") - 1
        return f"{self.name(int(episode))}, step {self.time[step]}"

    def name(self, episode: int) -> str:
        """Name an episode, for an error message."""
        return f"episode {episode}"

    def take(self, episodes: ArrayLike | slice) -> Self:
        """The chosen episodes, by numbers, a mask or a slice, as an object of the same kind."""
        index = episodes if isinstance(episodes, slice) else np.atleast_1d(episodes)
        if isinstance(index, np.ndarray) and index.dtype != bool:
            if not index.size:
                raise ValueError("there are no episodes")
            if len(index) == len(self) >= _MANY and np.isin(index, (0, 1)).all():
                raise ValueError("that would copy episodes 0 and 1. For a mask, use `column == 1`.")
        lengths = self.lengths[index]
        return self._only(
            groups.ranges(self.starts[index], lengths),
            lengths=lengths,
            truncated=self.truncated[index],
            as_drawn=self.as_drawn and isinstance(episodes, slice),
            **self._taken(index),
        )

    def _taken(self, index: Ints | Bools | slice) -> dict[str, object]:
        """Any other fields that change when only these episodes are kept."""
        return {}

    def _only(self, steps: Ints | Bools, **changes: object) -> Self:
        """These steps of every column, with `changes` to the other fields."""
        changes |= {name: checks.frozen(column[steps]) for name, column in self._columns().items()}
        return replace(self, **changes)  # type: ignore[arg-type]

    @property
    def missing(self) -> Bools:
        """The truncated episodes of which not even the rewards before the cut are known."""
        return np.zeros(len(self), bool)

    def as_finished(self) -> Self:
        """Count truncated episodes as finished, to ask about the return up to the step limit."""
        self.require_outcomes()
        return replace(self, truncated=np.zeros(len(self), bool))

    def require_outcomes(self) -> None:
        checks.require(
            ~self.missing,
            lambda i: (
                f"the outcome of {self.name(i)} is missing ({self.missing.sum():,} of "
                f"{len(self):,} are). A certificate allows for that. To assume that they are like "
                "the others, leave them out with log.take(~log.missing)."
            ),
        )

    def require_finished(self) -> None:
        self.require_outcomes()
        checks.require(
            ~self.truncated,
            lambda i: (
                f"{self.name(i)} is truncated ({self.truncated.sum():,} of {len(self):,} are), so "
                "its return is unknown. To ask about the return up to the cut, use .as_finished()."
            ),
        )

    def _columns(self) -> dict[str, Floats | Ints]:
        columns = {name: getattr(self, name) for name in self._per_step}
        return {name: column for name, column in columns.items() if column is not None}


def end_to_end(
    episodes: Sequence[ArrayLike], name: str, expected: Ints | None = None
) -> tuple[Floats, Ints]:
    """One list for each episode, as one array and their lengths, which may be `expected`."""
    rows = [checks.floats(row, f"{name} of episode {i}") for i, row in enumerate(episodes)]
    checks.require(
        np.array([row.ndim == 1 for row in rows], bool),
        lambda i: f"{name} of episode {i} must be a list, with one number for each step",
    )
    lengths = np.array([len(row) for row in rows], np.intp)
    if expected is not None:
        if len(lengths) != len(expected):
            raise ValueError(f"{name} has {len(lengths)} episodes, but rewards has {len(expected)}")
        checks.require(
            lengths == expected,
            lambda i: f"episode {i} has {expected[i]} rewards, but {lengths[i]} entries in {name}",
        )
    return np.concatenate([[], *rows]), lengths
