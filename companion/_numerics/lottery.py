"""Many weighted draws at once, each from its own short list."""

from functools import cached_property

import numpy as np

from companion._numerics.groups import ranges
from companion.arrays import Floats, Ints

_SLICES = 512


class Lottery:
    """Item i belongs to `groups[i]`, and is drawn with `chances[i]`, which sum to 1 in a group."""

    def __init__(self, groups: Ints, chances: Floats) -> None:
        self.items = np.flatnonzero(chances)
        self.items = self.items[np.argsort(groups[self.items], kind="stable")]
        self.sizes = np.bincount(groups[self.items])
        self.first = np.cumsum(self.sizes) - self.sizes
        # Group g owns the stretch from g to g + 1, and each item a part of that.
        self._ends = np.cumsum(chances[self.items])
        self._last = self.first + self.sizes - 1
        self._ends[self._last] = np.arange(1, len(self.sizes) + 1)

    def draw(self, groups: Ints, rng: np.random.Generator) -> Ints:
        """One item from each of `groups`."""
        luck = groups + rng.random(len(groups))
        if len(groups) < _SLICES * len(self.sizes) / 8:  # too few draws to pay for the index
            return self._owners(luck, groups)
        drawn = self._index.take((_SLICES * luck).astype(np.intp))
        shared = np.flatnonzero(drawn < 0)
        drawn[shared] = self._owners(luck[shared], groups[shared])
        return drawn

    def _owners(self, luck: Floats, groups: Ints) -> Ints:
        found = np.searchsorted(self._ends, luck, side="right")
        return np.asarray(self.items[np.minimum(found, self._last[groups])])

    @cached_property
    def _index(self) -> Ints:
        """For each thin slice of the line, the item that owns it all, or −1 if there is none."""
        edges = np.arange(_SLICES * len(self.sizes) + 1) / _SLICES
        first = np.searchsorted(self._ends, edges[:-1], side="right")
        whole = (self._ends[first] >= edges[1:]) & (edges[:-1] % 1 > 0)  # g + 0.999… can round up
        return np.append(np.where(whole, self.items[first], -1), -1)

    def listed(self, groups: Ints) -> tuple[Ints, Ints]:
        """Every item of each of `groups`, and the position in `groups` that it came from."""
        sizes = self.sizes[groups]
        parents = np.repeat(np.arange(len(groups)), sizes)
        return parents, self.items[ranges(self.first[groups], sizes)]
