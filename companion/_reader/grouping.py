"""Which rows make up each episode, and in what order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from companion._numerics.groups import ranges
from companion._reader.columns import Column, Numbers, cell, is_whole
from companion._reader.headings import TRUNCATED, Kind
from companion._reader.table import Table
from companion.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Episodes:
    """They lie end to end in the table, in order of first mention."""

    lengths: Ints
    ids: NDArray[Any] | None

    @cached_property
    def lasts(self) -> Ints:
        return np.cumsum(self.lengths) - 1

    @cached_property
    def starts(self) -> Ints:
        return self.lasts + 1 - self.lengths

    def totals(self, by_step: Floats | Bools | Ints) -> Floats:
        return np.add.reduceat(by_step, self.starts, dtype=float)

    def repeated(self, counts: Ints) -> tuple[Ints, Ints]:
        """The episodes and the steps to take, to have each episode that many times."""
        copies = np.repeat(np.arange(len(counts)), counts)
        return copies, ranges(self.starts[copies], self.lengths[copies])

    def holds(self, from_the_step_before: Bools) -> Bools:
        """For each step, whether that is so, or the step is its episode's first."""
        found = np.append(True, from_the_step_before)
        found[self.starts] = True
        return found

    def steady(self, values: Floats) -> Bools:
        is_empty = np.isnan(values)
        return self.holds((values[1:] == values[:-1]) | (is_empty[1:] & is_empty[:-1]))

    def constant(self, column: Column) -> Floats:
        """Each episode's value, in a column that must not change within one."""
        column.require(self.steady(column.values), "changes within an episode")
        return column.values[self.starts]


def episodes(table: Table) -> Episodes:
    """Sort the table into its episodes."""
    if table.one_step:
        _require_separate(table)
        numbers = [c.values for c in table.counters if c.role != Kind.TURN and c.varies()]
        return Episodes(np.ones(len(table.rows), np.intp), numbers[-1] if numbers else None)
    order, found = _order(table)
    for column in filter(None, (table.episode, table.step)):
        column.values = np.empty(0)  # to make room
        table.columns.remove(column)
    if (np.diff(order) != 1).any():
        table.keep(order)
    if not table.step:
        _require_together(table, found)
    for mask in table.masks:
        problem = "masks some entries out. Remove them from every list, as each counts as a step."
        mask.require(mask.values != 0, f"{problem} {mask.way_out}")
    return found


def _order(table: Table) -> tuple[Ints, Episodes]:
    if table.episode:
        episode, ids = table.episode.numbered(), table.episode.values
    else:
        episode = ids = pd.factorize(table.rows)[0] if table.listed else _split_at_flags(table)
    lengths = np.bincount(episode)
    order = _by_step(table.step, episode, ids) if table.step else np.argsort(episode, kind="stable")
    return order, Episodes(lengths, ids[order[np.cumsum(lengths) - 1]])


def _by_step(column: Numbers, episode: Ints, ids: NDArray[Any]) -> Ints:
    steps, lengths = column.filled(), np.bincount(episode)
    column.require_value(is_whole(steps), "but steps count 0, 1, 2, ...")
    starts, first = np.cumsum(lengths) - lengths, int(min(steps.min(), 1))
    if (steps - first < lengths[episode]).all():
        # Each row knows its own place. If all places are filled, no step is missing or repeated.
        order = np.full(len(steps), -1)
        order[starts[episode] + (steps.astype(np.intp) - first)] = np.arange(len(steps))
        if order.min() >= 0:
            return order
    order = np.lexsort((steps, episode))
    due = np.arange(len(steps)) - np.repeat(starts - first, lengths)
    i = order[k := np.argmax(steps[order] != due)]
    name = ids[i].decode(errors="replace") if ids.dtype.kind == "S" else int(ids[i])
    found = f"{column.cell(i)} is step {steps[i]:.0f} of episode {name!r}"
    if steps[i] < due[k]:
        earlier = column.rows[order[k - 1]]
        raise ValueError(f"{found}, which repeats row {earlier}. No two episodes may share an id.")
    rule = f" Every episode's steps must start from the same number, here {first}."
    raise ValueError(f"{found}, but its step {due[k]} is missing.{rule if due[k] == first else ''}")


def _split_at_flags(table: Table) -> Ints:
    """Each row's episode, where flags are all that there is to go by."""
    if not table.flags:
        raise ValueError("there are no episode ids, and no flags that show where episodes end")
    over, limit = table.says(*Kind), table.says(*TRUNCATED)
    limits = np.flatnonzero(limit)
    early = np.flatnonzero((over & ~limit)[: limits.max(initial=0)])
    if early.size and not over.all():
        # After a real end, the next episode is like any other, and the clock starts again.
        stays = over[early + 1].all() or (limit & table.says(Kind.FINISHED))[early + 1].any()
        if stays or (len(limits) > 2 and np.ptp(np.diff(limits, prepend=-1)) == 0):
            flag = next(flag for flag in table.flags if flag.values[early[0]] > 0)
            raise ValueError(
                f"{flag.cell(early[0])} says that an episode ended, but the rows seem to run on to "
                "a time limit, as in D4RL's mazes. Give each episode an id, remove any rows after "
                f"its end, and name the ids with --episode. {flag.way_out}"
            )
    return np.cumsum(over) - over


def _require_together(table: Table, found: Episodes) -> None:
    """Refuse rows, taken for an episode's successive steps, where the table shows otherwise."""
    whole = found.holds(np.diff(table.rows) == 0)
    if table.episode and not table.asked.in_order and not whole[i := whole.argmin()]:
        raise ValueError(
            f"{cell(table.rows[i], table.episode.name)} repeats row {table.rows[i - 1]}. If those "
            "are parts of one episode, name its lists of step numbers with --step, or pass "
            "--in-order. If not, give each episode an id of its own."
        )
    advice = (
        "from the step before it. Give each episode an id of its own, and name the step numbers "
        "with --step."
    )
    for counter in (c for c in table.counters if c.role != Kind.EPISODE_ID):
        rises = found.holds(~(np.diff(counter.values) <= 0))  # an empty cell shows nothing
        counter.require(rises, f"does not rise {advice} {counter.way_out}")
    for sign in (c for c in table.signs if c.role in (Kind.EPISODE_ID, Kind.RUN)):
        sign.require(found.steady(sign.values), f"changes {advice} {sign.way_out}")


def _require_separate(table: Table) -> None:
    """Refuse rows, said to be whole episodes, that plainly are not."""
    for sign in table.signs:
        is_id = sign.role in (Kind.EPISODE_ID, Kind.SESSION)
        if not (is_id or sign.varies()) or not (found := sign.repeat()):
            continue
        if sign.role in (Kind.EPISODE_ID, Kind.STEP_NUMBER, Kind.START):
            raise ValueError(
                f"{found}, so the rows are steps of longer episodes, and not whole ones. Name the "
                f"ids with --episode, and pass --step or --in-order. {sign.way_out}"
            )
        if not table.unit:
            table.notes.append(
                f"Each row was taken as a whole episode, as asked, but {found}. If such rows "
                "belong together, as one user's do, the bound does not hold: name the groups with "
                "--unit."
            )
