"""A question is answered as it was asked, or refused."""

import inspect
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import companion
from companion import read_log, rollout, safety, worlds

CLINIC = worlds.clinic()
EPISODES = rollout(CLINIC.mdp, CLINIC.behaviour, 400, rng=0)
LOG = replace(EPISODES, rewards=EPISODES.rewards / 10).to_log(CLINIC.target)
UNIT = {"min_return": 0, "max_return": 1}
FIRST = {"MDP": CLINIC.mdp, "Episodes": EPISODES, "Either": EPISODES, "Log": LOG}
SWITCHES = {
    f"{module.__name__}.{name}({option.name})": (function, option.name)
    for module in (getattr(companion, name) for name in companion.__all__)
    if inspect.ismodule(module) and module is not worlds
    for name, function in vars(module).items()
    if inspect.isfunction(function) and function.__module__.startswith(module.__name__)
    for option in inspect.signature(function).parameters.values()
    if name[0] != "_" and option.annotation in (bool, "bool", "bool | None")
}


def words(found):
    return " ".join(str(found).split())


@pytest.mark.parametrize("name", SWITCHES)
def test_text_is_no_switch_in_any_function(name):
    function, option = SWITCHES[name]
    parameters = inspect.signature(function).parameters
    assert parameters[option].kind is inspect.Parameter.KEYWORD_ONLY
    first = FIRST[next(iter(parameters.values())).annotation]
    with pytest.raises(ValueError, match=f"{option} must be True or False, not 'false'"):
        function(first, **{option: "false"})


@pytest.mark.parametrize("option", ["one_step", "in_order", "exact", "log_probs", "densities"])
def test_text_is_no_switch_in_reading(option):
    with pytest.raises(ValueError, match=f"{option} must be True or False, not 'false'"):
        read_log("log.csv", **{option: "false"})


@pytest.mark.parametrize("true", [1, np.True_])
def test_a_switch_may_be_a_one_or_numpys(true):
    expected = safety.certify_gain(LOG, lower_is_better=True, **UNIT)
    assert safety.certify_gain(LOG, lower_is_better=true, **UNIT) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: safety.Question(quantity="cost", **UNIT), "'value' or 'gain', not 'cost'"),
        (lambda: safety.Question(quantity="gain", baseline=0.9, **UNIT), "To beat a baseline"),
        (lambda: safety.answer(LOG, safety.Question.posed(**UNIT)), "of type Question, not Log"),
        (lambda: safety.certify(LOG, baseline=False, **UNIT), "baseline must be a finite number"),
        (lambda: safety.certify(LOG, max_step_ratio=pd.NA, **UNIT), "max_step_ratio must be"),
        (lambda: safety.certify_gain(LOG, margin=5, **UNIT), "not a percentage"),
        (lambda: safety.certify(LOG, baseline=0.3, margin=0.4, **UNIT), "not a percentage"),
        (
            lambda: safety.certify(LOG, baseline=0.7, margin=0.4, lower_is_better=True, **UNIT),
            "not a percentage",
        ),
        (lambda: safety.certify_gain(LOG, against=2 * CLINIC.target, **UNIT), "rival policy"),
        (
            lambda: safety.certify_gain(LOG, against=replace(LOG, predictions=[0] * 400), **UNIT),
            "only the target's predictions",
        ),
        (lambda: safety.gain_terms(LOG, min_return=0, max_return=np.inf), "max_return must be"),
        (lambda: safety.gain_terms(LOG, min_return=0, max_return=None), "needs max_return"),
        (
            lambda: safety.value_terms(LOG, min_return=0, max_return=np.inf, from_above=True),
            "finite max_return",
        ),
        (lambda: replace(LOG, one_step="no"), "one_step must be True or False"),
        (lambda: LOG.take(np.arange(400) % 2), "For a mask"),
        (lambda: LOG.take([]), "no episodes"),
        (lambda: replace(LOG, horizon=1), "longer than horizon"),
    ],
)
def test_what_would_be_misread_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_limits_in_small_integers_do_not_overflow():
    found = safety.certify_gain(LOG, min_return=np.int8(-100), max_return=np.int8(100))
    assert found == safety.certify_gain(LOG, min_return=-100, max_return=100)


def test_asking_again_cannot_lose_the_rival():
    rival = LOG.to_log(np.full(CLINIC.mdp.shape, 1 / CLINIC.mdp.n_actions))
    found = safety.certify_gain(LOG, against=rival, margin=0.1, delta=0.2, **UNIT)
    with pytest.raises(ValueError, match=r"certificate\.question, and any rival"):
        safety.answer(found, LOG)
    assert safety.answer(found.question, LOG, rival) == found


def test_a_comparison_of_unlike_logs_describes_each():
    other = replace(LOG, rewards=LOG.rewards / 2, gamma=0.5).take(slice(300))
    said = words(safety.compare({"a": LOG, "b": other}, **UNIT))
    assert "'a': Bound: betting, from 400 episodes." in said
    assert "'b': Bound: betting, from 300 episodes, with the discount 0.5." in said
    assert "That for the logging policy" not in said
    said = words(safety.compare({"a": LOG, "b": LOG}, **UNIT))
    assert f"That for the logging policy is {LOG.returns.mean():.4g}." in said
    assert said.count("Bound: betting") == 1


@pytest.mark.parametrize("policies", [1, 2])
def test_a_delta_the_wrong_way_round_is_pointed_out_however_it_is_shared(policies):
    said = words(safety.compare(dict.fromkeys("ab"[:policies], LOG), delta=0.95, **UNIT))
    assert said.count("Delta is the chance of being wrong") == 1
