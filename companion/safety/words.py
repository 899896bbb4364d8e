"""A certificate's answer, in words."""

from __future__ import annotations

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from math import log10
from typing import TYPE_CHECKING

from companion._reader.source import Source

if TYPE_CHECKING:
    from companion.safety.certificate import Certificate, Comparison

A_CEILING_WOULD_HELP = (
    "Much of the noise here is in the ratios, and a ceiling on them would save much of the data. "
    "Next time declare one, with --max-step-ratio. For a trial, --arm works it out."
)


def verdict(found: Certificate) -> str:
    """Whether the policy passed, and against what."""
    if found.outcome is None:
        return (
            "No test was asked for, so nothing was approved. For a test, give a baseline to beat, "
            "or ask about the gain, with the highest possible return."
        )
    own = _arm(found.source) or "the target policy"
    other, by = rival(found), _by_more_than(found)
    if found.doubt:
        return "NOT PASSED: the log is in doubt, and shows nothing."
    unsettled = f"is worse than {other}{by}" if by else f"is better or worse than {other}"
    if found.upper_bound is None:
        unsettled = f"{unsettled if by else f'beats {other}'}. Only with the highest possible "
        unsettled += "return could it show that it is worse"
    return {
        "better": f"PASSED: {own} beats {other}.",
        "within the margin": f"PASSED: {own} is no worse than {other}{by}.",
        "worse": f"NOT PASSED: {own} is worse than {other}{by}.",
        "cannot tell": f"NOT PASSED: this log cannot tell whether {own} {unsettled}.",
    }[found.outcome]


def shared_verdict(several: Comparison) -> str:
    """Which policies passed, and against what."""
    first = next(iter(several.values()))
    if several.passed is None:
        return verdict(first)
    test = f"be no worse than {rival(first)}{_by_more_than(first)}"
    test = test if first.margin else f"beat {rival(first)}"
    if several.passed:
        return f"PASSED: {', '.join(map(repr, several.approved))}, shown to {test}."
    return f"NOT PASSED: no policy is shown to {test}."


def _by_more_than(found: Certificate) -> str:
    return f" by more than {found.margin:.15g}" if found.margin else ""


def _arm(source: Source | None) -> str:
    """What to call a policy that is a trial's arm. For any other, it is empty."""
    if source and source.constant_target and "arm" in source.columns:
        return f"the arm {source.constant_target!r}"
    return ""


def rival(found: Certificate) -> str:
    """What the policy is tested against."""
    if found.baseline is not None:
        return f"the baseline of {found.baseline:.15g}"
    return found.rival or "the logging policy"


def name(source: Source | None) -> str:
    """What to call a rival, by where its probabilities came from."""
    if arm := _arm(source):
        return arm
    typed = source and (source.constant_target or next(iter(source.columns.get("target", ())), ""))
    return f"the policy {typed!r}" if typed else "the rival policy"


def subject(found: Certificate) -> str:
    """What is bounded."""
    if found.quantity == "value":
        return "cost" if found.lower_is_better else "value"
    return "saving" if found.lower_is_better else "gain"


def digits(found: Certificate) -> int:
    """Four, or as many more as it takes to tell the bound from the numbers beside it."""
    others = (found.estimate, found.upper_bound, found.to_beat)
    gaps = [abs(other - found.lower_bound) for other in others if other is not None]
    nearest = min(filter(None, gaps), default=0)
    alike = log10(abs(found.lower_bound) / nearest) if nearest and found.lower_bound else 0
    return min(max(4, int(alike) + 3), 15)


def ends(found: Certificate) -> list[str]:
    """The lower bound and any upper one, in digits that never claim more than was shown."""
    both = (found.lower_bound, ROUND_FLOOR), (found.upper_bound, ROUND_CEILING)
    return [
        f"{float(Context(digits(found), rounding=way).create_decimal(repr(end))) + 0.0:.15g}"
        for end, way in both
        if end is not None
    ]


def number(found: Certificate, value: float | None) -> str:
    """An estimate, in the digits of the bounds."""
    return "none" if value is None else f"{value + 0.0:.{digits(found)}g}"


def claim(found: Certificate) -> str:
    """The bounds."""
    arm = _arm(found.source)
    what = f"{subject(found)} of {arm}" if arm else f"target policy's {subject(found)}"
    if found.doubt:
        return f"No bound on the {what} can be given."
    if found.quantity == "gain":
        what += f" over {rival(found)}"
    if found.horizon:
        what += f" in the first {found.horizon:,} step{'s' * (found.horizon > 1)}"
    if found.gamma != 1:
        what += f", with the discount {found.gamma:.15g},"
    return f"The {what} is at least {' and at most '.join(ends(found))}."


def method(found: Certificate) -> str:
    """The name of the estimate, and anything that it alone assumes."""
    missing = ", if the missing outcomes are like the others" * bool(found.truncated)
    return f"WIS{', adjusted by the prediction' * found.predicted}{missing}"


def estimated(found: Certificate) -> str:
    """The estimate, or why there is none."""
    if found.doubt:
        return ""
    if found.estimate is None and found.truncated and not found.one_step:
        return "There is no estimate, since the returns of the episodes that were cut are unknown."
    if found.estimate is None:
        return "There is no estimate, since no episode shows what the policy would earn."
    said = f"Estimated {subject(found)} ({method(found)}): {number(found, found.estimate)}"
    if len(found.estimates) == 2:
        own, other = (number(found, value) for value in found.estimates)
        return f"{said}, from {own} against {other}."
    return f"{said}." if found.estimates else f"{said}, after moving it to the nearer bound."


def promise(found: Certificate) -> str:
    """How often a bound is wrong."""
    each = "Such a bound" if found.upper_bound is None else "Each bound"
    return f"{each} is wrong in at most {100 * found.delta:g}% of logs, provided that"


def forecast(found: Certificate) -> str:
    """How much more data would settle an open question."""
    if found.outcome != "cannot tell" or found.doubt:
        return ""
    if found.more_needed is None:
        return "No forecast of how much more data would tell: the log does not lean far enough."
    amount = f"{found.more_needed:,} more {things(found)}"
    if found.bound == "gaffke":
        amount = f"{found.more_needed:,} {things(found)} in a fresh log"
    return f"Forecast, with no guarantee: about {amount} would give an even chance of a verdict."


def things(found: Certificate) -> str:
    """What the bound counts."""
    return "groups" if found.units else "rows" if found.one_step else "episodes"
