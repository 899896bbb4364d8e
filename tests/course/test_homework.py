"""The checks accept right answers, and diagnose wrong ones."""

import re
import signal
from functools import partial
from inspect import ismodule
from itertools import chain, combinations

import numpy as np
import pytest
from homework_answers import MISTAKES, OTHER_RIGHT
from masters import CELLS, MASTERS, documented_cells, master_answer

import companion
from companion import (
    Log,
    bounds,
    dp,
    exact,
    homework,
    importance,
    language,
    rollout,
    safety,
    worlds,
)
from companion.homework import checking, repair, running
from companion.homework.forms import world
from companion.homework.notebook_check import exercise_in


@pytest.fixture(autouse=True)
def no_search(monkeypatch):
    """test_diagnoses.py has that."""
    monkeypatch.setattr(repair, "STEPS", 0)


def complaint(name, answer):
    with pytest.raises(homework.CheckFailed) as failure:
        homework.check(name, answer)
    return " ".join(str(failure.value).split())


@pytest.mark.parametrize("added", [[], documented_cells()], ids=["as it is", "with the docs' own"])
def test_every_exercise_is_in_a_master_and_has_answers_here(added):
    """An instructor's own exercise lives in its master alone, and `make homework` tests it."""
    checked = {
        exercise_in(cell)
        for cell in [*(cell for cell, _ in CELLS.values()), *added]
        if "homework.check(" in cell.source and not re.search(r"\bexercise *=", cell.source)
    }
    assert checked == {*homework.EXERCISES, *homework.QUESTIONS}
    assert set(homework.EXERCISES) == set(OTHER_RIGHT) == set(MISTAKES)
    assert len(MASTERS) >= len(homework.BY_LESSON)
    assert all(len({words for *_, words in made}) >= 2 for made in MISTAKES.values())


@pytest.mark.parametrize("name", homework.EXERCISES)
def test_two_different_right_answers_pass_on_fresh_cases(name, capsys):
    homework.check(name, master_answer(name), seed=1)
    homework.check(name, OTHER_RIGHT[name], seed=2)
    assert capsys.readouterr().out == 2 * f"{name} is right.\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [(name, *mistake) for name, made in MISTAKES.items() for mistake in made],
)
def test_a_mistake_gets_its_own_diagnosis(name, old, new, words):
    source = CELLS[f"{name}_answer"][0].source
    assert old in source
    said = complaint(name, master_answer(name, source.replace(old, new)))
    assert words in said
    assert "yours:" in said
    assert "By hand:" in said
    assert "See lesson " in said


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("shifted_hoeffding", "### END", "return max(bound, min_return)\n    ### END"),
        ("tile_values", "(positions * tiles)", "np.ceil(positions * tiles - 1).clip(0)"),
    ],
)
def test_a_choice_that_the_prompt_leaves_open_is_accepted(name, old, new):
    source = CELLS[f"{name}_answer"][0].source.replace("return x.mean()", "bound = x.mean()")
    assert old in source
    homework.check(name, master_answer(name, source.replace(old, new)))


def test_the_buggy_code_in_each_prompt_is_recognised():
    prompts = [
        c.source for _, nb in CELLS.values() for c in nb.cells if "**Find the bug.**" in c.source
    ]
    bugs = {re.search(r"```python\n(def (\w+).*?)```", text, re.S).groups() for text in prompts}
    bugs = {(source, name) for source, name in bugs if name in homework.EXERCISES}
    assert len(bugs) == len(homework.BY_LESSON)
    for source, name in bugs:
        said = complaint(name, master_answer(name, source))
        assert "is not right yet" in said
        assert any(text in said for text in homework.EXERCISES[name].mistakes.values())


@pytest.mark.parametrize("name", homework.EXERCISES)
@pytest.mark.parametrize("output", [None, "0.5", 0.5, [[1], [2, 3]], {}], ids=repr)
def test_a_constant_answer_fails_without_blaming_the_learners_code(name, output):
    assert " raised " not in complaint(name, lambda *_: output)


def test_the_smallest_failing_input_is_shown_with_both_values_and_worked_through():
    said = complaint("all_returns", lambda rewards, gamma: np.cumsum(rewards[::-1])[::-1])
    assert "(rewards=[1.0, 3.0], gamma=0.5) yours: [4.0, 3.0] right: [2.5, 3.0] By hand:" in said
    assert "1 + 0.5 × 3 = 2.5" in said


@pytest.mark.parametrize(
    ("name", "answer", "borrowed"),
    [
        ("spotless_record", lambda n, d: bounds.gaffke(np.ones(n), delta=d), "bounds.gaffke"),
        (
            "pdis",
            lambda e, g: importance.pdis(
                Log.from_lists(*zip(*map(np.transpose, e), strict=True), gamma=g)
            ),
            "importance.pdis",
        ),
        (
            "best_actions",
            lambda t, g: dp.policy_iteration(world(t, g)).policy.argmax(1),
            "homework",
        ),
        ("machine_value", partial(homework.EXERCISES["machine_value"].oracle, ""), "homework"),
    ],
)
def test_borrowing_the_packages_version_fails(name, answer, borrowed):
    assert f"calls the package's {borrowed}" in complaint(name, answer)


CLINIC = worlds.clinic()
CLINIC_LOG = rollout(CLINIC.mdp, CLINIC.behaviour, 5, rng=0).to_log(CLINIC.target)


@pytest.mark.parametrize(
    ("borrowed", "call"),
    [
        ("exact.value", lambda: exact.value(CLINIC.mdp, CLINIC.target)),
        ("safety.certify", lambda: safety.certify(CLINIC_LOG, min_return=0)),
        ("language.top_p", lambda: language.top_p([[0.5, 0.5]], 0.9)),
        (None, lambda: rollout(CLINIC.mdp, CLINIC.target, 5, rng=0).to_log(CLINIC.target)),
    ],
)
def test_borrowing_is_seen_through_any_decorator(borrowed, call):
    ask = running.Caller(call, allowed=())
    ask({})
    assert ask.borrowed == borrowed


def test_every_subject_counts_as_borrowing():
    subjects = {name for name in companion.__all__ if ismodule(getattr(companion, name))}
    assert subjects - running.ALGORITHMS == {"worlds", "datasets"}


def test_an_error_is_reported_in_a_few_lines():
    def pdis(episodes, gamma):
        return episodes[9]

    with pytest.raises(homework.CheckFailed) as failure:
        homework.check("pdis", pdis)
    (shown,) = failure.value._render_traceback_()
    assert "raised IndexError" in shown
    assert "return episodes[9]" in shown
    assert len(shown.partition("By hand:")[0].splitlines()) < 10


def test_an_endless_loop_is_stopped(monkeypatch):
    def forever(p, bonus):
        while True:
            pass

    monkeypatch.setattr(running, "TIME_LIMIT", 0.1)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a background job
    assert "still running" in complaint("every_visit_mean", forever)
    assert signal.signal(signal.SIGINT, handler) == signal.SIG_IGN


def test_an_answer_may_spoil_its_arguments_print_and_warn(capsys):
    def messy(rewards, gamma):
        print("debugging", np.float64(1) / 0)
        for t in reversed(range(len(rewards) - 1)):
            rewards[t] += gamma * rewards[t + 1]
        return rewards

    homework.check("all_returns", messy)
    assert capsys.readouterr() == ("all_returns is right.\n", "")


def several_batches(exercise, *seeds):
    return [case for seed in seeds for case in exercise.cases(np.random.default_rng(seed))]


@pytest.mark.parametrize("name", homework.EXERCISES)
def test_every_argument_varies_from_case_to_case(name):
    cases = several_batches(homework.EXERCISES[name], 0)
    for argument in cases[0].keys() - {"rng"}:
        seen = {repr(case[argument]) for case in cases}
        assert len(seen) >= (2 if isinstance(cases[0][argument], bool) else 3), argument


@pytest.mark.parametrize("name", homework.EXERCISES)
@np.errstate(all="ignore")
def test_the_cases_tell_the_known_mistakes_apart(name):
    exercise = homework.EXERCISES[name]
    cases, texts = several_batches(exercise, 0), {"": "", **exercise.mistakes}
    outputs = {mistake: [exercise.expected(case, mistake) for case in cases] for mistake in texts}
    for one, two in combinations(texts, 2):
        same = all(map(exercise.agrees, outputs[one], outputs[two], cases))
        assert texts[one] == texts[two] or not same, (one, two)


@pytest.mark.parametrize("name", ["gain_terms", "shifted_hoeffding", "critical_discount"])
def test_copying_the_right_numbers_from_each_failure_never_passes(name):
    exercise, copied = homework.EXERCISES[name], {}
    for _ in range(3):
        source = f"def copying(*given): return {copied}.get(repr(given), 0.0)"
        exec(source, names := {})
        complaint(name, names["copying"])
        for case in chain(*checking.batches(exercise, names["copying"], 0)):
            copied[repr(tuple(case.values()))] = exercise.expected(case).tolist()
