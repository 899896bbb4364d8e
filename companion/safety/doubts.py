"""Signs in a log that a certificate's conditions are false.

Honest ratios average at most 1, and frozen ones exactly 1. A log that is far from that is refused,
and one that is suspiciously far gets a doubt: no bound, no estimate and no pass.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import special

from companion import baselines, bounds, importance
from companion._guards import checks
from companion.arrays import Floats
from companion.baselines import Team
from companion.log import Log
from companion.safety.terms import Pair, Ratios, given_ratios, lowest_ratios

# How often a log with honest probabilities is refused by each test, and held back by it.
_FALSE_ALARM, _FALSE_DOUBT = 1e-5, 1e-3
# A long log is also held back when its mean ratio is this many standard errors above 1.
_STANDARD_ERRORS, _LONG = 3, 100
_TOO_LATE = "One that was made after the action voids the promise: use only what was known before."


class Summary(NamedTuple):
    """A summary of a log's ratios, one for each unit."""

    n: int
    mean: float
    error: float
    effective_size: float

    @classmethod
    def of(cls, log: Log) -> Summary:
        rho = log.by_unit(given_ratios(log))
        if log.units is None:
            size = importance.effective_sample_size(log)
        else:
            size = float(rho.sum() ** 2 / (rho @ rho)) if rho.any() else 0.0
        return cls(len(rho), float(rho.mean()), float(rho.std() / len(rho) ** 0.5), size)


def about(logs: list[Log], pair: Pair | None) -> str:
    """Why the target's log and any rival's are not to be trusted, if they are not."""
    source, grouped = logs[0].source, logs[0].units is not None
    if source and source.doubt and (not grouped or "unit" in source.columns):
        return source.doubt  # first, since groups would explain any odd ratios
    policies = (pair.one, pair.two) if pair else (None, None)
    found = [
        _too_high(log, whose) or (policy and _too_low(log, policy, whose))
        for log, policy, whose in zip(logs, policies, ("the", "the rival's"), strict=False)
    ]
    found.append(_made_after_the_action(pair) if pair else "")
    return next(filter(None, found), "")


def crossed(lower: float, upper: float | None) -> str:
    if upper is None or lower <= upper:
        return ""
    return "The two bounds cross, so this is one of the logs on which one of them is wrong."


def cautions(logs: list[Log], pair: Pair | None) -> list[str]:
    """Low ratios are no more than that, since an honest log that lacks coverage has them too."""
    said = [
        f"The {whose}'s ratios average {ratios.mean:.3g}, too far under 1 for chance. If that "
        "policy does things that this log never saw, the bounds allow for it, and the estimate "
        "does not. If the probabilities are wrong, as at another temperature, so are both."
        for ratios, whose in zip(map(Summary.of, logs), ("target", "rival"), strict=False)
        if ratios.mean + (_STANDARD_ERRORS + 1) * ratios.error < 0.999
    ]
    if pair and pair.predictions is not None and not _predicts(pair, pair.predictions):
        said.append("The prediction did not help. It should guess the return, in the same units.")
    return said


def _predicts(pair: Pair, predictions: Floats) -> bool:
    """Whether the slope of G on the prediction, as the bound measures it, is over a tenth."""
    seen = ~pair.log.truncated & (pair.one.lowest + pair.two.lowest > 0)
    level = pair.returns[seen].mean() if seen.any() else 0
    g, p = pair.returns[seen] - level, np.nan_to_num(predictions[seen] - level)
    return bool(p @ g > p @ p / 10)


def ratios_are_the_noise(logs: list[Log], x: Floats) -> bool:
    """Whether they explain a third of the variance of the terms, which a ceiling would remove."""
    known = np.column_stack([np.ones(len(x)), *(log.by_unit(given_ratios(log)) for log in logs)])
    rest = x - known @ np.linalg.lstsq(known.T @ known, known.T @ x)[0]
    return bool(rest.var() < 2 / 3 * np.var(x))


def _made_after_the_action(pair: Pair) -> str:
    """What was fixed before the action has the same mean under any policy."""
    log, seen = pair.log, ~pair.log.truncated
    if pair.predictions is None or not seen.any():
        return ""
    p = np.where(np.isnan(pair.predictions), pair.returns[seen].mean(), pair.predictions)
    outcomes = np.where(seen, pair.returns, np.nan)  # a judge also scores the rows with no label
    if np.ptp(pair.returns[seen]) and np.array_equal(pair.predictions, outcomes, equal_nan=True):
        raise ValueError(f"the prediction is the return itself, in every episode. {_TOO_LATE}")
    d = (pair.one.frozen[0] - pair.one.mean) - (pair.two.frozen[0] - pair.two.mean)
    terms = log.by_unit(d * (p - p.mean()))
    # Either variance alone would be fooled by a rare arm, or by a few huge predictions.
    variance = max(terms @ terms, len(terms) * np.mean(log.by_unit(d) ** 2) * log.by_unit(p).var())
    if not np.ptp(p) or abs(terms.sum()) <= -special.ndtri(_FALSE_DOUBT / 2) * variance**0.5:
        return ""
    found = f"prediction depends on the action that was taken, more than chance allows. {_TOO_LATE}"
    if abs(terms.sum()) > -special.ndtri(_FALSE_ALARM / 2) * variance**0.5:
        raise ValueError(f"the {found}")
    return f"The {found}"


def _too_high(log: Log, whose: str) -> str:
    ratios = log.by_unit(lowest_ratios(log))
    if ratios.mean() <= 1 + checks.SUM_TOLERANCE:
        return ""
    unlikely = bounds.betting(ratios, delta=_FALSE_DOUBT) > 1
    if unlikely and (at_least := bounds.betting(ratios, delta=_FALSE_ALARM)) > 1:
        raise ValueError(
            f"these probabilities cannot be right: honest ratios have a mean of at most 1, but "
            f"{whose} ratios have a mean of at least {at_least:.4g} (the largest is in "
            f"{log.name(int(log.lowest_ratios.argmax()))}). Are behaviour and target swapped? Both "
            "must be probabilities of the action that was taken."
        )
    error = ratios.std() / np.sqrt(len(ratios))
    if unlikely or (len(ratios) >= _LONG and ratios.mean() > 1 + _STANDARD_ERRORS * error):
        return (
            f"{whose.capitalize()} ratios average {Summary.of(log).mean:.4g}, and honest ones "
            "average at most 1. Check that the probabilities have all their digits, and are those "
            "of the actions taken."
        )
    return ""


def _too_low(log: Log, policy: Ratios, whose: str) -> str:
    """The gamblers bet that 2 − ρ̃ has a mean above 1."""
    reaches = range(1 if log.one_step else len(baselines.REACHES))
    money = baselines.STAKE_SHARES / len(reaches)
    each = ((log.by_unit(policy.frozen[k]), policy.highest_frozen(k)) for k in reaches)
    low = [(ratios, top) for ratios, top in each if ratios.mean() < 1 - checks.SUM_TOLERANCE]
    teams = [Team.on(2 - ratios, 2 - top * (1 + 1e-9), money) for ratios, top in low]
    if not teams or (wealth := baselines.log_wealth(teams, 1)) < -np.log(_FALSE_DOUBT):
        return ""
    found = (
        f"frozen ratios average {min(ratios.mean() for ratios, _ in low):.4g}, and would average 1 "
        "if max_step_ratio held for every action. Either the policy takes actions that the logging "
        "policy hardly ever or never does, or rows are missing, or the probabilities are wrong."
    )
    if wealth >= -np.log(_FALSE_ALARM):
        raise ValueError(f"{whose} {found} Without max_step_ratio, the first does no harm.")
    return f"{whose.capitalize()} {found}"
