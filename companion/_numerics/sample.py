"""One sample, or many repeats of one, with the sums and means that formulas are written in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeVar

import numpy as np

from companion._numerics import weights
from companion.arrays import Floats, Ints

if TYPE_CHECKING:
    from companion.steps import Steps

Array = TypeVar("Array", Floats, Ints)

_DRAWS_AT_ONCE = 250_000
# Drawing how often each value comes up costs about as much as this many draws of single values.
_DRAWS_PER_COUNT, _FEW_VALUES = 16, 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Repeat r holds its item i `counts[r, i]` times. Each method answers once for each repeat.

    The methods take one number for each item: shared by all repeats, or for each repeat in turn.
    """

    counts: Floats

    def rows(self, x: Floats) -> Floats:
        """`x` with a row for each repeat, or with one row that they share."""
        return x.reshape(-1, self.counts.shape[1])

    @cached_property
    def n(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    @np.errstate(invalid="ignore", over="ignore")
    def sum(self, x: Floats) -> Floats:
        totals = np.vecdot(self.counts, self.rows(x))
        if np.isnan(totals).any():  # an overflow spoils only the repeats that hold it
            totals = np.vecdot(self.counts, np.where(self.counts > 0, self.rows(x), 0))
        return np.asarray(totals)

    def mean(self, x: Floats) -> Floats:
        return self.sum(x) / self.n

    def max(self, x: Floats) -> Floats:
        return np.asarray(np.where(self.counts > 0, self.rows(x), -np.inf).max(axis=1))

    def deviation(self, x: Floats) -> Floats:
        """The sample standard deviation, with n − 1 in the denominator."""
        if (self.n < 2).any():
            raise ValueError("this bound uses the sample's variance, so it needs at least 2 values")
        return np.sqrt(self.sum((self.rows(x) - self.mean(x)[:, None]) ** 2) / (self.n - 1))

    def relative(self, log_weights: Floats) -> Floats:
        """Each weight over the largest in its repeat, which neither overflows nor underflows."""
        largest = np.maximum(self.max(log_weights), np.finfo(float).min)[:, None]
        return np.asarray(np.exp(np.minimum(self.rows(log_weights) - largest, 0)))

    def at_each_step(self, steps: Steps, log_weights: Floats, x: Floats) -> tuple[Floats, Floats]:
        """For each t, ln Σ w and the weighted mean of x, over the episodes' steps at that t."""
        return self._by_time(steps, steps.time, steps.lengths, log_weights, x)

    def at_each_length(self, steps: Steps, log_weights: Floats) -> Floats:
        """For each t, ln Σ w over the episodes that have exactly t steps."""
        each = np.ones_like(steps.lengths)
        return self._by_time(steps, steps.lengths, each, log_weights, np.ones(1))[0]

    @np.errstate(divide="ignore")
    def _by_time(
        self, steps: Steps, times: Ints, each: Ints, log_weights: Floats, x: Floats
    ) -> tuple[Floats, Floats]:
        """Episode i has `each[i]` entries. The answers are (repeats, longest + 1) arrays."""
        size = int(steps.lengths.max()) + 1
        repeats, items = self.counts.shape
        first_cells = np.repeat(size * np.arange(repeats), items).reshape(-1, len(each))
        cells = _shifted(times, first_cells, each)
        logs = _shifted(log_weights, np.log(self.counts).reshape(first_cells.shape), each)
        log_totals, means = weights.by_group(x, logs, cells, repeats * size)
        return log_totals.reshape(-1, size), np.nan_to_num(means).reshape(-1, size)

    def thinned(self, x: Floats, knots: int, *, keep_mean: bool) -> tuple[Self, Floats]:
        """One long, sorted sample, moved onto about `knots` of its values, closest in its tails.

        Each value drops to the knot below it or, to `keep_mean`, is shared between the two
        around it. A shorter sample, or many repeats, stay as they are.
        """
        if len(self.counts) > 1 or x.size <= 2 * knots:
            return self, x
        values, counts = x[self.counts > 0], self.counts[self.counts > 0]
        ends = np.geomspace(1, len(values), knots // 4) - 1
        ranks = np.r_[np.linspace(0, len(values) - 1, knots // 2), ends, len(values) - 1 - ends]
        ranks = np.unique(ranks.round().astype(int))
        kept, times = values[ranks], np.add.reduceat(counts, ranks)
        if keep_mean:
            excess = counts * (values - np.repeat(kept, np.diff(ranks, append=len(values))))
            raised = np.add.reduceat(excess, ranks)[:-1] / np.diff(kept)
            times += np.r_[0, raised] - np.r_[raised, 0]
        return type(self)(times[None]), kept[None]

    def resampled_means(self, x: Floats, resamples: int, rng: np.random.Generator) -> Floats:
        """The means of samples redrawn with replacement, as a (repeats, resamples) array."""
        rows = zip(self.rows(x), self.counts, strict=True)
        return np.array([_resampled(v[c > 0], c[c > 0], resamples, rng) for v, c in rows])


def _shifted(entries: Array, by_episode: Array, each: Ints) -> Array:
    if not by_episode.any():
        return np.broadcast_to(entries, (len(by_episode), len(entries)))
    return np.asarray(entries + np.repeat(by_episode, each, axis=1))


def _resampled(values: Floats, counts: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    n = int(counts.sum())
    singly = len(values) > max(n / _DRAWS_PER_COUNT, _FEW_VALUES)
    batch = max(1, _DRAWS_AT_ONCE // (n if singly else len(values)))
    sizes = np.diff([*range(0, resamples, batch), resamples])
    if singly:
        spelt_out = np.repeat(values, counts.astype(np.intp))
        sums = [spelt_out.take(rng.integers(n, size=(k, n))).sum(axis=1) for k in sizes]
    else:
        sums = [rng.multinomial(n, counts / n, k) @ values for k in sizes]
    return np.asarray(np.concatenate(sums) / n)
