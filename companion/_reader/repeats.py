"""One number that stands for many: a score on every step's row, or a row with a count."""

import numpy as np
import pandas as pd

from companion._reader import files
from companion._reader.columns import Numbers, is_whole, way_out
from companion._reader.grouping import Episodes
from companion._reader.headings import Kind, plain
from companion._reader.table import Table
from companion.arrays import Floats, Ints

_COINCIDENCE = 1e-3
_EACH = "--repeated-reward each (in Python, repeated_reward=)"


def scored_once(column: Numbers, episodes: Episodes, meant: str | None) -> Floats:
    """The rewards by step. Joining or exploding a table copies an episode's score to each row."""
    rewards, long = column.filled(), episodes.lengths > 1
    if meant == "once":
        once = np.zeros(len(rewards))
        once[episodes.lasts] = episodes.constant(column)
        return once
    if meant is None and long.any() and episodes.steady(rewards).all():
        score, lengths = pd.factorize(rewards[episodes.lasts[long]])[0], episodes.lengths[long]
        shares = np.bincount(score, lengths) / lengths.sum()
        if (lengths - 1) @ np.log(shares[score]) < np.log(_COINCIDENCE):
            raise ValueError(
                f"the column {column.name!r} differs between episodes, but never within one. If it "
                "is one score for the episode, copied to each row, pass --repeated-reward once. If "
                f"every step earned it, pass {_EACH}."
            )
    return rewards


def counts(column: Numbers, table: Table, episodes: Episodes) -> Ints:
    """How many episodes each one stands for."""
    given, rewards = column.filled(), table.reward.values
    column.require_value(
        is_whole(given), "but a count is one of 0, 1, 2, ... A weight is no count."
    )
    times = episodes.constant(column)
    if not 0 < (steps := times @ episodes.lengths) <= files.MAX_ROWS:
        raise ValueError(
            f"the counts stand for {steps:,.0f} rows, and the limits are 1 and {files.MAX_ROWS:,}"
        )
    # Over several steps, "once" must do for "each", since only one of them can be said.
    accepted = ("each",) if len(rewards) == len(times) else ("each", "once")
    if table.asked.repeated_reward not in accepted:
        # Only 0 and 1 cannot be a mean of other outcomes, which would hide their spread.
        table.reward.require_value(
            np.isin(rewards, (0, 1)) | (given <= 1),
            "which may be a mean or a total over that row's count. A bound needs a row for each "
            "outcome, such as 0 and 1, with its own count. If every episode that a row counts "
            f"earned just its reward, pass {_EACH}.",
        )
    return times.astype(np.intp)


def require_no_counts(
    table: Table, unread: pd.DataFrame, returns: Floats, acts: list[Floats]
) -> None:
    """Refuse a table that looks tallied: it has few kinds of episode, yet none comes twice.

    `acts` tell one way of acting from another. Like `unread`, they have a value for each episode.
    """
    read = {column.heading for column in table.columns if column.role != Kind.UNCLEAR}
    codes = {name: _joined(unread[name].to_numpy()) for name in unread.columns}
    names = [name for name in codes if name not in read and table.unread.may_count(name)]
    named = [name for name in names if plain(name) in ("count", "counts", "n", "freq")]
    outcome, n = _joined(returns), len(returns)
    names = names if _recurs(outcome) else named
    # The likeliest first: a count has more values than a segment.
    for name in sorted(names, key=lambda c: (c not in named, -codes[c].max()))[:3]:
        segments = [codes[other] for other in codes if other != name and _recurs(codes[other])]
        for kind in (_joined(*acts), _joined(*acts, *segments)):
            is_crossed = _recurs(kind) and (kind.max() + 1) * (outcome.max() + 1) <= 2 * n
            if (is_crossed or name in named) and _joined(kind, outcome).max() + 1 == n:
                raise ValueError(
                    f"no two episodes are alike, so the column {name.strip()!r} may say how many "
                    f"each stands for. If so, pass --count {name.strip()!r} (in Python, count=). "
                    f"{way_out(name)}"
                )


def _recurs(codes: Ints) -> bool:
    return bool(codes.max() + 1 <= 2 / 3 * len(codes))


def _joined(*columns: Floats | Ints) -> Ints:
    """A number for each combination of the columns' values."""
    frame = pd.DataFrame(dict(enumerate(columns)))
    return np.asarray(frame.groupby(list(frame), dropna=False, sort=False).ngroup(), np.intp)
