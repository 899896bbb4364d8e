"""The whole way from a log to a verdict: terms, bound, certificate, verdict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Unpack

from numpy.typing import ArrayLike

from companion._guards import checks, kinds
from companion.log import Log
from companion.safety import doubts, estimates, forecast, words
from companion.safety.bound import Bound, lower_bound
from companion.safety.certificate import Certificate, Comparison
from companion.safety.question import Options, Question
from companion.safety.terms import Pair, gain_terms, rival_log, value_terms


@checks.briefly
@kinds.checked
def certify(
    log: Log,
    *,
    delta: float = 0.05,
    min_return: float,
    max_return: float | None = None,
    baseline: float | None = None,
    max_step_ratio: float | None = None,
    lower_is_better: bool = False,
    margin: float = 0.0,
    bound: str = "betting",
) -> Certificate:
    """Bound the target policy's value, from the n numbers of `value_terms`:

        V ≥ min_return + bound(ρ·(G − min_return))
        V ≤ max_return − bound(ρ·(max_return − G)),    if there is a `max_return`

    With a `baseline`, a known value to beat, there is a verdict. The rest is as in `certify_gain`.
    """
    question = Question(
        quantity="value",
        delta=delta,
        min_return=min_return,
        max_return=max_return,
        baseline=baseline,
        max_step_ratio=max_step_ratio,
        lower_is_better=lower_is_better,
        margin=margin,
        bound=bound,
    ).with_known_ceiling(log.max_step_ratio)
    x = value_terms(log, min_return=min_return, max_return=max_return)
    pair = Pair.of(question, log, None)  # None, unless the ratios have a ceiling
    below, above = lower_bound(x, question, pair), None
    lower, upper = question.min_return + below.lower, None
    if question.max_return is not None:
        x = value_terms(log, min_return=min_return, max_return=max_return, from_above=True)
        above = lower_bound(x, question, pair and pair.swapped())
        upper = question.max_return - above.lower
    return _certificate(question, log, None, (lower, upper), (below, above), pair)


@checks.briefly
@kinds.checked
def certify_gain(
    log: Log,
    *,
    delta: float = 0.05,
    min_return: float,
    max_return: float,
    against: Log | ArrayLike | None = None,
    max_step_ratio: float | None = None,
    lower_is_better: bool = False,
    margin: float = 0.0,
    bound: str = "betting",
) -> Certificate:
    """Bound the gain V₁ − V₂ of the target policy over a rival, and test it.

    terms         x = ρ₁·G + ρ₂·(1 − G), with G scaled to [0, 1] by span = max_return − min_return.
                  In x′ the two ratios change places. See `safety.terms??`.
    bound         L(x) is at most the mean of x, except with probability `delta`. See
                  `safety.bound??`.
    certificate   span·(L(x) − 1) ≤ gain ≤ span·(1 − L(x′)), where each end has its own `delta`. A
                  log whose ratios clearly average over 1, or that otherwise belies the conditions,
                  is refused or cannot pass. See `safety.doubts??`.
    verdict       The policy passes if the lower end is above `−margin`. See `safety.certificate??`.

    The rival is the logging policy, which in a trial is the mixture of all arms. `against` gives
    another: as a log of the same steps, or as a (states, actions) array. `max_step_ratio` is a
    ceiling on π/b, which tightens the bound. For a trial's arm it is known, as 1 ÷ that arm's
    chance. With `lower_is_better`, the gain is the saving V₂ − V₁. `safety.Question?` has more on
    each option.

    Betting allows a logging policy that was learning. A gain over that is over its average in the
    log, not over its last version. That average is random, so the promise then covers the verdict,
    whose line was fixed in advance, and not the number.
    """
    against = rival_log(log, against)
    question = Question(
        quantity="gain",
        delta=delta,
        min_return=min_return,
        max_return=max_return,
        max_step_ratio=max_step_ratio,
        lower_is_better=lower_is_better,
        margin=margin,
        bound=bound,
    ).with_known_ceiling(log.max_step_ratio, (against or log).max_step_ratio)
    x = gain_terms(log, min_return=min_return, max_return=max_return, against=against)
    pair = Pair.of(question, log, against)  # None, unless the ratios have a ceiling
    below = lower_bound(x, question, pair)
    x = gain_terms(
        log, min_return=min_return, max_return=max_return, against=against, from_above=True
    )
    above = lower_bound(x, question, pair and pair.swapped())
    if lower_is_better:  # a saving is the rival's gain over the target
        below, above = above, below
    lower, upper = question.span * (below.lower - 1), question.span * (1 - above.lower)
    return _certificate(question, log, against, (lower, upper), (below, above), pair)


@kinds.checked
def answer(question: Question, log: Log, against: Log | ArrayLike | None = None) -> Certificate:
    """`certify` or `certify_gain`, as the `question` asks."""
    if isinstance(question, Certificate):
        raise ValueError("to ask again, pass certificate.question, and any rival as against=")
    options = asdict(question)
    if options.pop("quantity") == "gain":
        del options["baseline"]
        return certify_gain(log, against=against, **options)
    if against is not None:
        raise ValueError("against needs max_return, and no baseline")
    return certify(log, **options)


@checks.briefly
def compare(
    candidates: Mapping[str, Log],
    *,
    against: Log | ArrayLike | None = None,
    **options: Unpack[Options],
) -> Comparison:
    """Test k policies, each at δ/k, so that the chance of passing any bad one is at most δ.

    `candidates` maps a name to that policy's log. The `options` are those of `certify_gain` or,
    with a `baseline` or no `max_return`, of `certify`.
    """
    if not isinstance(candidates, Mapping) or not candidates:
        raise ValueError("compare needs a dict with a name and a log for each policy")
    question = Question.posed(**options)
    shared = replace(question, delta=question.delta / len(candidates))
    return Comparison(
        {name: answer(shared, log, against) for name, log in candidates.items()}, question.delta
    )


def _certificate(
    question: Question,
    log: Log,
    rival: Log | None,
    interval: tuple[float, float | None],
    bounds: tuple[Bound, Bound | None],
    pair: Pair | None,
) -> Certificate:
    """Set an estimate and the log's facts beside the `interval`, which a doubt takes away."""
    (lower, upper), logs = interval, [log] if rival is None else [log, rival]
    doubt = doubts.about(logs, pair) or doubts.crossed(lower, upper)
    if doubt:
        lower, upper = question.possible
    estimate, each = (None, ()) if doubt else estimates.estimate(question, logs, lower, upper)
    ratios = doubts.Summary.of(log)
    found = Certificate(
        **vars(question),
        lower_bound=lower,
        upper_bound=upper,
        estimate=estimate,
        estimates=each,
        rival=None if rival is None else words.name(rival.source),
        doubt=doubt,
        episodes=len(log),
        units=None if log.units is None else ratios.n,
        truncated=int(log.truncated[estimates.counted(question, logs)].sum()),
        one_step=log.one_step,
        predicted=log.predictions is not None,
        designed=log.max_step_ratio is not None,
        gamma=float(log.gamma),
        horizon=log.horizon,
        effective_sample_size=ratios.effective_size,
        max_ratio=float(log.ratios.max()),
        mean_ratio=ratios.mean,
        rounded=tuple(dict.fromkeys(name for one in logs for name in one.rounded)),
        rounding_cost=estimates.rounding_cost(question, logs),
        notes=(*log.notes, *([] if doubt else doubts.cautions(logs, pair))),
        source=log.source,
    )
    if found.outcome != "cannot tell" or doubt:
        return found
    if pair is None and doubts.ratios_are_the_noise(logs, bounds[0].terms):
        found = replace(found, notes=(*found.notes, words.A_CEILING_WOULD_HELP))
    return found.with_forecast(forecast.times_as_long(found, *bounds))
