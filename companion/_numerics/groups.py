"""Counts, ranks and quantiles within groups. Parts and owners are numbered without gaps."""

import numpy as np

from companion.arrays import Floats, Ints


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """`range(start, start + size)` for each in turn, end to end."""
    shifts: Ints = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    return shifts + np.arange(len(shifts))


def in_other_parts(groups: Ints, parts: Ints) -> Ints:
    """For each item, how many of its group are in another part."""
    return np.bincount(groups)[groups] - _alike(groups, parts)[1]


def earlier(groups: Ints, owners: Ints) -> Ints:
    """For each item, how many before it have the same group and the same owner."""
    return _alike(groups, owners)[2]


def shares(groups: Ints, values: Floats, chances: Floats) -> tuple[Floats, Floats]:
    """Each item's share of its group's chance, and the share of the items sorted before it."""
    totals, order = np.bincount(groups, chances)[groups], np.lexsort((values, groups))
    own = np.divide(chances, totals, out=np.zeros(len(groups)), where=totals > 0)
    before, below = np.cumsum(own[order]) - own[order], np.empty(len(groups))
    below[order] = before - before[np.searchsorted(groups[order], groups[order])]
    return own, below


class Others:
    """For each item, the sorted values in its group that have another owner."""

    def __init__(self, values: Floats, groups: Ints, owners: Ints) -> None:
        order, sizes = np.lexsort((values, groups)), np.bincount(groups)
        self._sorted, self._first = values[order], (np.cumsum(sizes) - sizes)[groups]
        cell, own, own_below = _alike(groups[order], owners[order])
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        self._cell, self._size = cell[place], sizes[groups] - own[place]
        self._below = place - self._first - own_below[place]

    def quantiles(self, level: float) -> Floats:
        """The quantile of each item's others, or 0 if they are too few to have one."""
        rank = (level * self._size).astype(np.intp)
        own_passed = np.bincount(self._cell[self._below < rank], minlength=len(rank))[self._cell]
        return np.where(rank > 0, self._sorted[self._first + rank - 1 + own_passed], 0)


def tallied(sample: Floats, most: int = 400) -> tuple[Floats, Ints]:
    """The distinct values and their counts or, if there are over `most`, the means of blocks.

    The blocks are smallest in the tails, so that almost none of the variance is lost.
    """
    n, ordered = len(sample), np.sort(sample)
    if len(firsts := np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])) > most:
        tail, middle = np.geomspace(1, n / 2, most // 4), np.linspace(0, n - 1, most // 2)
        firsts = np.unique(np.r_[tail, middle, n - tail].astype(np.intp))
    counts = np.diff(firsts, append=n)
    return np.add.reduceat(ordered, firsts) / counts, counts


def _alike(groups: Ints, owners: Ints) -> tuple[Ints, Ints, Ints]:
    """Items of one group and owner form a cell. Each item's cell, its size, and its place in it."""
    if owners.max() + 1 == len(owners):  # each item has an owner to itself
        return owners, np.ones_like(owners), np.zeros_like(owners)
    keys = owners * (groups.max() + 1) + groups
    order = np.argsort(keys, kind="stable")
    firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    sizes = np.diff(firsts, append=len(keys))
    cell, place = np.empty((2, len(keys)), np.intp)
    cell[order] = np.arange(len(sizes)).repeat(sizes)
    place[order] = np.arange(len(keys)) - firsts.repeat(sizes)
    return cell, sizes[cell], place
