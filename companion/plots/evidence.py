"""The picture behind a certificate: its log's ratios, and its bound as the log grew."""

from contextlib import suppress

import numpy as np

from companion import Certificate, Log, safety
from companion.plots import marks
from companion.plots.charts import beside, chart
from companion.plots.picture import Picture
from companion.plots.style import number, percent
from companion.safety.terms import rival_log

_LOOKS = 14
_RATIOS_SHOWN = (1e-6, 1e9)


def evidence(
    log: Log, certificate: Certificate, *, to_beat: float | None = None, against: Log | None = None
) -> Picture:
    """`certificate` must come from `log` and `against`. Episodes are taken in the log's order.

    `to_beat` is where to draw a line, if not at what the certificate tests against.
    """
    if not isinstance(log, Log) or len(log) != certificate.episodes:
        raise ValueError("the first argument of evidence must be the Log that made the certificate")
    if (against is None) != (certificate.rival is None):
        raise ValueError("pass the same against= as made the certificate")
    to_beat = certificate.to_beat if to_beat is None else to_beat
    growth = _growth(log, certificate, to_beat, rival_log(log, against))
    return beside(_ratios(log), growth, shares=(45, 55))


def _ratios(log: Log) -> Picture:
    ratios, zero = np.clip(log.ratios, *_RATIOS_SHOWN), log.ratios == 0
    some = ratios[~zero] if not zero.all() else np.ones(1)
    edges = np.geomspace(min(some.min(), 0.1) / 2, max(some.max(), 10) * 2, 41)
    counts = np.histogram(ratios[~zero], edges)[0]
    zeros = f", and {percent(zero.mean())} are 0" if zero.any() else ""
    return chart(
        marks.sticks(np.sqrt(edges[1:] * edges[:-1]), 0.5, np.maximum(counts, 0.5), width=5),
        marks.rule(x=1, label="ratio 1"),
        title=f"The largest ratio is {number(min(log.ratios.max(), 1e308))}{zeros}",
        x="ratio ρ",
        y="episodes",
        log="xy",
        ylim=(0.5, max(2 * int(counts.max()), 10)),
        alt="A histogram of the episodes' ratios, on logarithmic axes.",
    )


def _growth(log: Log, found: Certificate, to_beat: float | None, against: Log | None) -> Picture:
    count = found.units or found.episodes
    sizes = np.unique(np.geomspace(max(count // 300, 1), count, _LOOKS).round().astype(int))
    lower, upper = np.transpose([_ends_from_first(n, log, found, against) for n in sizes])
    colour = "betting" if found.bound == "betting" else "Gaffke"
    shown = [marks.line(sizes, lower, "lower bound", colour=colour)]
    if found.upper_bound is not None:
        shown.append(marks.line(sizes, upper, "upper bound", colour=colour, dashed=True))
    if found.estimate is not None:
        shown.append(marks.dots([count], [found.estimate], "estimate", colour="WIS"))
    if to_beat is not None:
        shown.append(marks.rule(to_beat, "to beat"))
    from_above = found.is_cost != (found.outcome == "worse")
    side, end = ("upper", found.upper_bound) if from_above else ("lower", found.lower_bound)
    title = f"The {side} bound on the {found.subject} ends at {number(end or 0)}"
    return chart(
        *shown,
        title="The log is in doubt, and gives no bound" if found.doubt else title,
        x=f"{'groups' if found.units else 'episodes'} read, in the log's order",
        y=f"the target policy's {found.subject}",
        log="x",
        alt="The bounds as more episodes are read, and the estimate from them all.",
    )


def _ends_from_first(
    n: int, log: Log, found: Certificate, against: Log | None
) -> tuple[float, float]:
    """The start of a sorted table may be refused. Only the limits on returns then hold."""
    (lower, upper), first = found.possible, log.unit_numbers < n
    with suppress(ValueError):
        if not found.doubt:
            early = safety.answer(found.question, log.take(first), against and against.take(first))
            lower, upper = early.lower_bound, early.upper_bound
    return lower, np.nan if upper is None else upper
