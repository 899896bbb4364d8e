"""A certificate for programs. `docs/logs.md` lists the keys."""

from collections.abc import Callable
from math import isfinite

from companion import Certificate, Log, importance, safety

Json = dict[str, object]


def of_one(tested: Certificate, value: Certificate, log: Log) -> Json:
    """`tested` gives the verdict, and `value` bounds the target's value. They may be the same."""
    source, is_gain = tested.source, tested.quantity == "gain"
    assert source is not None
    estimators = (importance.ois, importance.wis, importance.pdis, importance.wpdis)
    return {
        "passed": tested.passed,
        "outcome": tested.outcome,
        "verdict": tested.verdict,
        "doubt": tested.doubt or None,
        "lower_bound": value.lower_bound,
        "upper_bound": value.upper_bound,
        "gain_lower_bound": tested.lower_bound if is_gain else None,
        "gain_upper_bound": tested.upper_bound if is_gain else None,
        "target_estimate": value.estimate,
        "rival_estimate": next(iter(tested.estimates[1:]), None),
        "gain_estimate": tested.estimate if is_gain else None,
        "forecast_more_needed": tested.more_needed,
        "assumptions": tested.assumptions,
        "cautions": [*dict.fromkeys(filter(None, [*tested.cautions, value.doubt]))],
        "baseline": tested.baseline,
        "against": tested.rival,
        "margin": tested.margin,
        "max_step_ratio": tested.max_step_ratio,
        "delta": tested.delta,
        "bound": tested.bound,
        "gamma": tested.gamma,
        "horizon": tested.horizon,
        "higher_is_better": not tested.lower_is_better,
        "file": source.file,
        "columns": {role: c[0] if len(c) == 1 else list(c) for role, c in source.columns.items()},
        "constant_target": source.constant_target,
        "rounded": list(tested.rounded),
        "episodes": tested.episodes,
        "units": tested.units,
        "truncated": tested.truncated,
        "effective_sample_size": tested.effective_sample_size,
        "max_ratio": _finite(tested.max_ratio),
        "mean_ratio": tested.mean_ratio,
        "estimates": {
            name: _estimate(estimator, log)
            for name, estimator in zip(("ois", "wis", "pdis", "wpdis"), estimators, strict=True)
        },
    }


def of_several(tested: safety.Comparison, each: dict[str, Json]) -> Json:
    return {
        "passed": tested.passed,
        "approved": tested.approved,
        "verdict": tested.verdict,
        "delta": tested.delta,
        "targets": each,
    }


def _estimate(estimator: Callable[[Log], float], log: Log) -> float | None:
    try:
        return None if log.units is not None else _finite(estimator(log))
    except ValueError:  # cut episodes, or 0/0: the cautions explain both
        return None


def _finite(number: float) -> float | None:
    return number if isfinite(number) else None
