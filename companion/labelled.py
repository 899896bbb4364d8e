"""Steps that may know their states, their actions, their users and their place in a table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from companion._guards import checks
from companion._reader.source import Source
from companion.arrays import Bools, Floats, Ints
from companion.steps import Steps

_MOST_PAIRS = 100_000_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Labelled(Steps):
    """What `Log` and `Records` share. They explain the fields."""

    states: Ints | None = None
    actions: Ints | None = None
    units: Ints | None = None
    source: Source | None = None
    one_step: bool = False
    horizon: int | None = None
    notes: tuple[str, ...] = ()

    _per_step: ClassVar[tuple[str, ...]] = ("rewards", "states", "actions")
    _per_episode: ClassVar[tuple[str, ...]] = ("units",)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("states", "actions", "units"):
            if (column := getattr(self, name)) is not None:
                checks.store(self, **{name: checks.integers(column, name)})
        if self.units is not None and np.shape(self.units) != (len(self),):
            raise ValueError(f"units needs one number for each of the {len(self)} episodes")
        if self.one_step and self.lengths.max() > 1:
            raise ValueError(
                f"one_step is set, but {self.name(int(self.lengths.argmax()))} has more"
            )
        if self.horizon is not None and self.lengths.max() > self.horizon:
            raise ValueError(f"some episodes are longer than horizon = {self.horizon}: use up_to")

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *self.notes])

    @property
    def missing(self) -> Bools:
        """The episodes whose outcome is missing: with `one_step`, those that are truncated."""
        return self.truncated & self.one_step

    def name(self, episode: int) -> str:
        return self.source.name(episode) if self.source else super().name(episode)

    def _taken(self, index: Ints | Bools | slice) -> dict[str, object]:
        columns = {name: getattr(self, name) for name in self._per_episode}
        taken = {name: column[index] for name, column in columns.items() if column is not None}
        return taken | {"source": self.source and self.source.take(index)}

    @cached_property
    def unit_numbers(self) -> Ints:
        """For each episode, its unit's number from 0. Without `units`, each episode is its own."""
        if self.units is None:
            return np.arange(len(self))
        return np.unique(self.units, return_inverse=True)[1]

    def by_unit(self, per_episode: Floats) -> Floats:
        """The mean over each unit's episodes."""
        if self.units is None:
            return per_episode
        return np.bincount(self.unit_numbers, per_episode) / np.bincount(self.unit_numbers)

    def labels(self) -> tuple[Ints, Ints]:
        """The states and the actions, which must be there."""
        if self.states is None or self.actions is None:
            raise ValueError(
                "this needs a log with states and actions. In a table they are the columns state "
                "and action, or those named by state= and action=, each numbered 0, 1, 2, ..."
            )
        return self.states, self.actions

    def look_up(self, table: NDArray[Any], name: str) -> NDArray[Any]:
        """For each step, its state's entry in a table that must have one for every state."""
        states, _ = self.labels()
        if table.ndim != 1 or not 0 <= states.min() <= states.max() < len(table):
            raise ValueError(f"{name} needs one number for each state from 0 to {states.max()}")
        return table[states]

    def at_states(self, per_state: ArrayLike, name: str) -> Floats:
        """For each step, its state's entry, which must be finite and not negative."""
        checks.in_label_order(per_state, name)
        found, (states, _) = self.look_up(checks.floats(per_state, name), name), self.labels()
        checks.within(
            found,
            0,
            np.finfo(float).max,
            lambda i: f"{name}[{states[i]}] is {found[i]:g}, but must be finite and not negative",
        )
        return found

    def pairs(self, shape: tuple[int, ...]) -> Ints:
        """Each step's place in a flattened (states, actions) array of this shape."""
        states, actions = self.labels()
        if len(shape) != 2:
            raise ValueError(f"a policy is a (states, actions) array, not one of shape {shape}")
        if int(shape[0]) * int(shape[1]) > _MOST_PAIRS:
            raise ValueError(
                f"a table is limited to {_MOST_PAIRS:,} pairs of state and action. Number them "
                "from 0 without gaps, as pandas.factorize does."
            )

        def problem(i: int) -> str:
            return (
                f"{self.place(i)} has state {states[i]} and action {actions[i]}, "
                f"which a policy of shape {shape} lacks"
            )

        checks.within(states, 0, shape[0] - 1, problem)
        checks.within(actions, 0, shape[1] - 1, problem)
        return states * shape[1] + actions
