"""Findings that rest on an assumed strength of confounding, and say so."""

from dataclasses import dataclass
from math import ceil, isinf, log10
from textwrap import fill
from typing import Literal

from companion.log import Log

_WIDTH = 96
_NOT_A_CERTIFICATE = (
    "This is a statement under an assumption that no log can check, and not a certificate."
)


@dataclass(frozen=True, repr=False)
class Interval:
    """The target's value is from `lower` to `upper`, if no confounder is over `strength`."""

    lower: float
    upper: float
    strength: float
    delta: float
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.lower > self.upper:
            raise ValueError(
                f"the lower end, {self.lower:.4g}, is above the upper, {self.upper:.4g}. Either "
                "the probabilities are further off than this strength allows, or the log is very "
                "unlucky. Try fewer states, or leave out the target's table."
            )

    def __contains__(self, value: float) -> bool:
        return self.lower <= value <= self.upper

    def __repr__(self) -> str:
        size, width = max(abs(self.lower), abs(self.upper)), self.upper - self.lower
        digits = max(4, 3 + ceil(log10(size / width))) if width else 4
        found = (
            f"If the true odds of each action were within a factor of {self.strength:.4g} of the "
            f"log's, the target policy is worth between {self.lower:.{digits}g} and "
            f"{self.upper:.{digits}g}. Each end allows for luck at delta = {self.delta:g}."
        )
        return _paragraphs(found, _NOT_A_CERTIFICATE, *self.notes)


@dataclass(frozen=True, repr=False)
class TurningPoint:
    """The `verdict`, "better", "worse" or "cannot tell", stands up to this `strength`."""

    strength: float
    verdict: Literal["better", "worse", "cannot tell"]
    baseline: float | None
    delta: float
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        raise TypeError("a turning point is not a yes or no: look at its verdict and its strength")

    def __repr__(self) -> str:
        rival = "the logging policy" if self.baseline is None else f"{self.baseline:g}"
        if self.verdict == "cannot tell":
            found = f"Even with no confounder, this log cannot tell the target policy from {rival}"
        elif isinf(self.strength):
            found = f"The target policy is {self.verdict} than {rival}, under any confounder"
        else:
            found = (
                f"The target policy is {self.verdict} than {rival}, unless something unrecorded "
                f"moved the odds of an action by a factor of {self.strength:.3g} or more"
            )
        luck = f"{found}. That allows for luck at delta = {self.delta:g}."
        return _paragraphs(luck, _NOT_A_CERTIFICATE, *self.notes)


def caveats(log: Log) -> tuple[str, ...]:
    """What the reader of a finding must know about its log."""
    notes = []
    if log.units is not None:
        notes.append("That is for the average user, however many episodes each has.")
    if log.horizon:
        notes.append(f"Returns count the first {log.horizon} steps alone.")
    if log.missing.any():
        notes.append(f"{log.missing.sum():,} outcomes are missing, and count against both ends.")
    elif log.truncated.any():
        notes.append(
            f"{log.truncated.sum():,} episodes were cut off, and count against both ends. To ask "
            "about the first T steps, use log.up_to(T)."
        )
    if log.units is None and log.source and log.source.doubt:
        notes.append(log.source.doubt)
    return (*notes, *log.notes)


def _paragraphs(*texts: str) -> str:
    return "\n".join(fill(text, _WIDTH) for text in texts)
