"""The one layout of a certificate, or of several: the answer, then its conditions, then the log."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from pathlib import PurePath
from textwrap import fill
from typing import TYPE_CHECKING

from companion.safety import conditions, words
from companion.tables import NO_MATHS, Table

if TYPE_CHECKING:
    from companion.safety.certificate import Certificate, Comparison

# A paragraph is a list of lines, in which one that starts with the bullet is an item.
Page = list[list[str] | Table]
_BULLET = "  - "


def of_one(found: Certificate, aside: str = "") -> Page:
    """`aside` is one more sentence for the answer."""
    answer = [words.claim(found), words.estimated(found), aside]
    answer.insert(len(answer) if found.passed is None else 0, words.verdict(found))
    promise = [words.promise(found), *_items(conditions.assumptions(found))]
    return [
        answer,
        [*conditions.cautions(found), words.forecast(found)],
        [] if found.doubt else promise,
        [_reading(found, several=False)],
    ]


def of_several(several: Comparison) -> Page:
    each, first = several.values(), next(iter(several.values()))
    cautions = _shared_once({name: conditions.cautions(found) for name, found in several.items()})
    remarks = [f"Estimates are by {' or '.join(dict.fromkeys(map(words.method, each)))}."]
    rivals = {words.number(first, value) for found in each for value in found.estimates[1:]}
    if len(rivals) == 1:  # as when the policies share a log
        remarks.append(f"That for {words.rival(first)} is {rivals.pop()}.")
    if any(found.more_needed for found in each):
        fresh = " in a fresh log" * (first.bound == "gaffke")
        remarks.append(
            f"A forecast has no guarantee. It counts the {words.things(first)} to collect{fresh}, "
            "for an even chance of a verdict."
        )
    upper = ", as is any upper one" * (first.upper_bound is not None)
    promise = (
        f"The {len(several)} policies share delta. Any lower bound is wrong in at most "
        f"{100 * several.delta:g}% of logs{upper}, provided that"
    )
    assumed = dict.fromkeys(line for found in each for line in conditions.assumptions(found))
    return [
        [words.shared_verdict(several)],
        _table(several),
        [" ".join(remarks), *dict.fromkeys([*conditions.about_delta(several.delta), *cautions])],
        [promise, *_items(["no other policy was tried on this log", *assumed])],
        _shared_once({name: [_reading(found, several=True)] for name, found in several.items()}),
    ]


def _shared_once(said: dict[str, list[str]]) -> list[str]:
    """Each policy's own lines under its name, and then those that hold for all."""
    shared = [line for line in next(iter(said.values())) if all(line in s for s in said.values())]
    own = [f"{name!r}: {line}" for name in said for line in said[name] if line not in shared]
    return [*own, *shared]


def _table(several: Comparison) -> Table:
    def row(name: str, found: Certificate) -> dict[str, str]:
        cells = {"policy": str(name)}
        if found.outcome:
            cells["verdict"] = "in doubt" if found.doubt else found.outcome
        for heading, end in zip(("at least", "at most"), words.ends(found), strict=False):
            cells[heading] = "none" if found.doubt else end
        cells[f"estimated {words.subject(found)}"] = words.number(found, found.estimate)
        if found.quantity == "gain":
            cells["its own estimate"] = words.number(found, next(iter(found.estimates), None))
        if any(other.more_needed for other in several.values()):
            unknown = "no forecast" if found.outcome == "cannot tell" else "settled"
            cells["more data"] = f"{found.more_needed:,}" if found.more_needed else unknown
        return cells

    rows = [row(name, found) for name, found in several.items()]
    return Table([list(rows[0]), *(list(cells.values()) for cells in rows)])


def _reading(found: Certificate, *, several: bool) -> str:
    size = f"{found.episodes:,} {'rows' if found.one_step else 'episodes'}"
    size += f" in {found.units:,} groups" if found.units else ""
    size += "" if several else f" (effective size {found.effective_sample_size:,.0f})"
    size += f", with the discount {found.gamma:.15g}" * (several and found.gamma != 1)
    said = f"Bound: {found.bound}, from {size}."
    if found.source is None:
        return said
    source = found.source.without_target() if several else found.source
    used = [f"{role} {' and '.join(map(repr, names))}" for role, names in source.columns.items()]
    if source.constant_target:
        arm = "arm" in source.columns
        used.append(f"target {source.constant_target}{' in every row' * (not arm)}")
    said += f" Read from {PurePath(source.file or 'a table').name}, with {', '.join(used)}."
    if not (found.one_step or {"terminated", "truncated"} & source.columns.keys()):
        said += " No column marks an episode as cut off."
    return said


def _items(lines: Iterable[str]) -> list[str]:
    return [_BULLET + line for line in lines]


def as_text(page: Page) -> str:
    def wrapped(line: str) -> str:
        indent = "    " * line.startswith(_BULLET)
        return fill(
            line, 96, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )

    parts = (
        repr(part) if isinstance(part, Table) else "\n".join(map(wrapped, filter(None, part)))
        for part in page
    )
    return "\n\n".join(filter(None, parts))


def as_html(page: Page) -> str:
    html = ""
    for part in page:
        if isinstance(part, Table):
            html += part._repr_html_()
        elif lines := [escape(line) for line in part if line and not line.startswith(_BULLET)]:
            lines[0] = lines[0] if html else f"<strong>{lines[0]}</strong>"
            items = [
                escape(line.removeprefix(_BULLET)) for line in part if line.startswith(_BULLET)
            ]
            html += f"<p>{'<br>'.join(lines)}</p>"
            html += f"<ul><li>{'</li><li>'.join(items)}</li></ul>" if items else ""
    style = "border-left: 4px solid #7A6FC0; padding-left: 12px; max-width: 56em"
    return f'<div class="{NO_MATHS}" style="{style}">{html}</div>'
