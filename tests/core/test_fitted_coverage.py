"""The worlds that would fool a fitted baseline. Each test also sees a broken bound fail there."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import keeps_its_promise

from companion import MDP, Log, bounds, every_episode, exact, safety
from companion.safety import fitting
from companion.safety.terms import Guess, Pair

LOGS = 150
UNIT = {"min_return": 0, "max_return": 1}
BOTH_BOUNDS = pytest.mark.parametrize("bound", ["betting", "gaffke"])


def trial(new, rewards, chance=0.5, ceilings=None, **more):
    """`chance` is that of the new arm, for every row or for each."""
    n, ceilings = len(new), ceilings or (1 / chance, 1 / (1 - chance))
    columns = {"lengths": np.ones(n, int), "truncated": np.zeros(n, bool), "one_step": True} | more
    b = np.where(new, chance, 1 - chance)
    return [
        Log(rewards=rewards, behaviour=b, target=arm, max_step_ratio=ceiling, **columns)
        for arm, ceiling in zip((new, ~new), ceilings, strict=True)
    ]


def lower(logs, **options):
    try:
        return safety.certify_gain(logs[0], against=logs[1], **UNIT, **options).lower_bound
    except ValueError as refusal:
        if "ratios" not in str(refusal) and "after the action" not in str(refusal):
            raise
        return -1


def centred(logs, c):
    return (logs[0].ratios - logs[1].ratios) * (logs[0].returns - c)


def with_floor(y, floor, bound=bounds.gaffke, **options):
    return bound(np.maximum(y - floor, 0), **options) + floor


@given(
    st.integers(0, 10**6),
    st.booleans(),
    st.sampled_from(["value", "logger", "rival"]),
    st.booleans(),
)
def test_every_baseline_keeps_the_mean_and_its_floor(seed, one_step, against, from_above):
    """By listing every episode. The prediction is any function of the first state."""
    rng, last = np.random.default_rng(seed), 0 if one_step else 2
    table = [
        [
            [
                (p, min(s + 1, 3), r / (last + 1), s >= last or one_step)
                for p, r in ((q, 1), (1 - q, 0))
            ]
            for q in rng.random(3)
        ]
        for s in range(4)
    ]
    mdp = MDP.from_table(table, start=[0.5, 0.5, 0, 0], gamma=1)
    b, *policies = rng.dirichlet([0.7] * 3, (3, 4))
    episodes, chances = every_episode(mdp, b)
    predictions = rng.choice([-5, 0.2, 0.9, 7, np.nan], 4)[episodes.states[episodes.starts]]
    log, rival = (
        replace(
            episodes.to_log(pi),
            one_step=one_step,
            predictions=predictions,
            max_step_ratio=(pi / b).max(),
        )
        for pi in policies
    )
    rival, quantity = (
        rival if against == "rival" else None,
        "value" if against == "value" else "gain",
    )
    question = safety.Question(quantity=quantity, max_step_ratio=1e12, **UNIT)
    pair, (own, other, logger) = Pair.of(question, log, rival), exact.values(mdp, [*policies, b])
    if against == "value":
        x, mean = safety.value_terms(log, from_above=from_above, **UNIT), abs(from_above - own)
    else:
        x = safety.gain_terms(log, against=rival, from_above=from_above, **UNIT)
        mean = 1 + (own - (other if rival else logger)) * (-1 if from_above else 1)
    y, floor = (pair.swapped() if from_above else pair).steadied(x, Guess(*rng.random(2)), 1)
    assert chances @ y == pytest.approx(mean, abs=1e-7)
    assert y.min() >= floor - 1e-9 * abs(floor) - 1e-12


@BOTH_BOUNDS
def test_a_rare_large_reward_in_the_old_arm(bound):
    """The new arm pays 0.01 for sure, and the old one pays 1 to one in fifty."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(LOGS):
        new = rng.random(100) < 0.5
        trials.append(trial(new, np.where(new, 0.01, rng.random(100) < 0.02)))
    assert keeps_its_promise([lower(logs, bound=bound) for logs in trials], -0.01, 0.05)
    seen = [centred(logs, logs[0].returns.mean()) for logs in trials]
    floor_read_off = [with_floor(y, y.min(), getattr(bounds, bound)) for y in seen]
    assert not keeps_its_promise(floor_read_off, -0.01, 0.05)


def test_the_level_is_the_worst_that_may_fit_and_not_the_best():
    """Two arms and two rewards make four kinds of row, all equally likely."""
    rng, kinds = np.random.default_rng(0), trial(np.arange(4) < 2, np.arange(4) % 2)
    ours = [[log.take(rows) for log in kinds] for rows in rng.integers(4, size=(LOGS, 200))]
    assert keeps_its_promise([lower(logs, bound="gaffke") for logs in ours], 0, 0.05)
    counts = rng.multinomial(200, [0.25] * 4, 2000)
    each = [
        with_floor(centred(kinds, c), -2 * max(c, 1 - c), counts=counts)
        for c in fitting.LEVELS.points
    ]
    assert not keeps_its_promise(np.max(each, axis=0), 0, 0.05)


def test_the_best_level_and_trust_are_seldom_struck_out():
    """G is 0.5 + 0.5·(p − 0.5) and noise. At δ = 0.9 the allowance for this is 4.5%."""
    rng, kept, counts = np.random.default_rng(0), [], []
    question = safety.Question(quantity="gain", max_step_ratio=2, **UNIT)
    for _ in range(LOGS):
        p = rng.choice([0.1, 0.9], 2000)
        logs = trial(rng.random(2000) < 0.5, rng.random(2000) < 0.25 + p / 2, predictions=p)
        left = list(fitting.for_gaffke(Pair.of(question, *logs), 0, delta=0.9))
        kept.append(any(np.allclose(guess, (0.5, 0.5)) for guess in left))
        counts.append(len(left))
    assert keeps_its_promise(np.logical_not(kept), 0.5, 0.9 * fitting.SHARE)
    assert np.median(counts) < 15  # of 99


@BOTH_BOUNDS
def test_a_missing_outcome_takes_the_worst_and_not_the_level(bound):
    """The arms are equal, but half of the new arm's failures drop out."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(LOGS):
        new, cured = rng.random((2, 1500)) < 0.5
        trials.append(trial(new, cured, truncated=new & ~cured & (rng.random(1500) < 0.5)))
    assert keeps_its_promise([lower(logs, bound=bound) for logs in trials], 0, 0.05)
    at_level = [np.where(logs[0].truncated, 0, centred(logs, 0.5)) for logs in trials]
    assert not keeps_its_promise(
        [with_floor(y, -1, getattr(bounds, bound)) for y in at_level], 0, 0.05
    )


@BOTH_BOUNDS
def test_a_wild_prediction_needs_the_floor_of_every_prediction(bound):
    """It is right, except for one in fifty, whom the new arm harms and it rates far too high."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(LOGS):
        new, odd = rng.random(100) < 0.5, rng.random(100) < 0.02
        rewards = np.where(odd, ~new, 0.5 + 0.005 * new)
        trials.append(trial(new, rewards, predictions=np.where(odd, 1000, 0.5)))
    gain = 0.98 * 0.005 - 0.02
    assert keeps_its_promise([lower(logs, bound=bound) for logs in trials], gain, 0.05)
    unclipped = [centred(logs, logs[0].predictions) for logs in trials]
    at_the_level = [with_floor(y, -1, getattr(bounds, bound)) for y in unclipped]
    assert not keeps_its_promise(at_the_level, gain, 0.05)


@BOTH_BOUNDS
def test_a_prediction_made_after_the_action_is_caught_before_it_fools(bound):
    """The arms are equal, but the new arm lowers the number that is subtracted."""
    rng, trials = np.random.default_rng(0), []
    for _ in range(40):
        new, level = rng.random(2000) < 0.5, rng.uniform(0.3, 0.7, 2000)
        trials.append(trial(new, level, predictions=level - 0.05 * new))
    assert keeps_its_promise([lower(logs, bound=bound) for logs in trials], 0, 0.05)
    unguarded = [with_floor(centred(logs, logs[0].predictions), -2) for logs in trials]
    assert not keeps_its_promise(unguarded, 0, 0.05)


def test_a_logger_that_learns_and_a_look_after_every_batch():
    """The logger favours whichever arm is ahead. Both cure 30%."""
    rng, highest, peeked, delta = np.random.default_rng(0), [], [], 0.2
    for _ in range(60):
        new, chance, cured = np.zeros(0, bool), np.zeros(0), rng.random(800) < 0.3
        ours, gaffkes = [], []
        for size in (10, 10, 20, 20, 40, 40, 80, 80, 100, 200, 200):
            ahead = np.sum((2 * new - 1) * (cured[: len(new)] - 0.3)) > 0
            chance = np.append(chance, np.full(size, 0.8 if ahead else 0.2))
            new = np.append(new, rng.random(size) < chance[-1])
            logs = trial(new, cured[: len(new)], chance, (5, 5))
            ours.append(lower(logs, delta=delta))
            gaffkes.append(with_floor(centred(logs, 0.3), -3.5, delta=delta))
        highest.append(max(ours))
        peeked.append(max(gaffkes))
    assert keeps_its_promise(highest, 0, delta)
    assert not keeps_its_promise(peeked, 0, delta)


def test_the_exact_floor_needs_one_step_to_be_declared():
    """A second step could give both policies the ratio 2 and the return 0, unseen so far."""
    logs = trial(np.arange(40) % 2 == 0, np.arange(40) % 3 == 0)
    question = safety.Question(quantity="gain", max_step_ratio=2, **UNIT)
    x = safety.gain_terms(logs[0], against=logs[1], **UNIT)
    floors = [
        Pair.of(question, *(replace(log, one_step=declared) for log in logs)).steadied(
            x, Guess(0.5), 0
        )[1]
        for declared in (True, False)
    ]
    assert floors == [0, -1]


@BOTH_BOUNDS
@pytest.mark.parametrize("ceiling", [2, 6, 20, 60, 1e6])
@pytest.mark.parametrize("rates", [(0.7, 0.8), (0.02, 0.03)])
def test_a_loose_ceiling_costs_little(rates, ceiling, bound):
    """On a log with just the expected counts, a margin that is an eighth wider costs a quarter."""
    n, counts = 1200, [round(600 * p) for rate in rates for p in (1 - rate, rate)]
    logs = trial(np.arange(n) >= n // 2, np.repeat([0, 1, 0, 1], counts), ceilings=(None, None))
    plain, declared = (
        rates[1] - rates[0] - lower(logs, bound=bound, max_step_ratio=m) for m in (None, ceiling)
    )
    assert declared < 1.25**0.5 * plain
