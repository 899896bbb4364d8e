"""Holding a log's returns to the limits that were declared for them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from companion._guards import checks
from companion.arrays import Floats

if TYPE_CHECKING:
    from companion.steps import Steps


def above_floor(log: Steps, min_return: float, max_return: float | None) -> Floats:
    return won_and_lost(log, min_return, max_return)[0]


def won_and_lost(log: Steps, min_return: float, max_return: float | None) -> tuple[Floats, Floats]:
    """G − min_return and max_return − G, once each finished episode is seen to keep to them.

    Neither is worked out from the other, since a far limit would round the returns away.
    """
    checks.finite(min_return, "min_return")
    ceiling = np.inf if max_return is None else max_return
    if ceiling <= min_return:
        raise ValueError(f"max_return = {ceiling:g} must be above min_return = {min_return:g}")
    returns, sizes = log.returns, np.abs(log.rewards)
    # Ten rewards of 0.1 in single precision add up to more than 1. Whole numbers are exact.
    inexact = (sizes != np.floor(sizes)) & (sizes < 1 / checks.SINGLE_PRECISION)
    rounding = log.discounted_totals(sizes * np.where(inexact, checks.SINGLE_PRECISION, 1e-12))
    checks.require(
        log.truncated | (returns >= min_return - rounding),
        lambda i: (
            f"{log.name(i)} has return {returns[i]:.12g}, below the floor min_return = "
            f"{min_return:g}. Declare the lowest return that is possible, not the lowest seen."
        ),
    )
    checks.require(
        log.truncated | (returns <= ceiling + rounding),
        lambda i: (
            f"{log.name(i)} has return {returns[i]:.12g}, above max_return = {ceiling:g}. "
            "Declare the highest return that is possible, not the highest seen."
        ),
    )
    held = np.clip(returns, float(min_return), float(ceiling))
    return held - float(min_return), float(ceiling) - held
