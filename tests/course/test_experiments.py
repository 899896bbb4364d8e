"""Lesson 14: its worlds, its lab and its own Welch's test, and its last cell on a reader's file."""

from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from masters import master_answer
from pictures import faults
from scipy import stats

from companion import labs, worlds
from companion.labs.experiments import drawn

LESSON = Path(__file__).parents[2] / "notebooks" / "14_experiments.ipynb"
CODE = [cell.source for cell in nbformat.read(LESSON, 4).cells if cell.cell_type == "code"]
MINE = '''\
path = "my trial.csv"
options = """
    --arm "Test group" --target B --against A --behaviour A=0.8,B=0.2
    --reward Spend --min-return 0 --max-return 50
"""
'''


@pytest.mark.parametrize("quality", [0, 0.4, 1])
@pytest.mark.parametrize("world", [worlds.reminders, worlds.hampers])
def test_a_trial_has_the_values_and_the_quality_that_it_states(world, quality):
    trial = world(quality)
    new, old = (2 * trial.chances * arm for arm in (trial.new, ~trial.new))
    assert (new.sum(), old.sum()) == pytest.approx((1, 1))
    assert (old @ trial.returns, (new - old) @ trial.returns) == pytest.approx(
        (trial.usual, trial.gain)
    )
    assert new @ trial.predictions == pytest.approx(old @ trial.predictions)
    (a, both), (_, b) = np.cov(trial.predictions, trial.returns, aweights=old)
    assert both / np.sqrt(a * b) == pytest.approx(quality)


def test_chances_that_cannot_be_are_refused():
    with pytest.raises(ValueError, match="add up to 1"):
        worlds.Trial.of([0, 1], old=[0.3, 0.7], new=[0.3, 0.75])
    with pytest.raises(ValueError, match="quality"):
        worlds.reminders(1.2)


def test_welchs_test_in_the_lesson_and_in_the_lab_is_scipys():
    names, trial = {}, worlds.reminders()
    for source in CODE[:2]:
        exec(source, names)
    found, counts = labs.experiments().numbers(n=200).lower_bounds, drawn("real gain", 0.7, 200, 0)
    for k, row in enumerate(counts[:3]):
        new, p, g = (np.repeat(part, row) for part in (trial.new, trial.predictions, trial.returns))
        plain, adjusted = (
            stats.ttest_ind(y[new], y[~new], equal_var=False, alternative="greater")
            .confidence_interval()
            .low
            for y in (g, g - np.polyfit(p, g, 1)[0] * p)
        )
        assert (names["welch"](trial, row), found["Welch"][k]) == pytest.approx((plain, plain))
        assert found["CUPED"][k] == pytest.approx(adjusted)


def test_the_labs_trials_have_the_worlds_chances():
    chances, counts = worlds.reminders().chances, drawn("real gain", 0.7, 1000, 0)
    assert (counts.sum(axis=1) == 1000).all()
    errors = (counts - 1000 * chances) / np.sqrt(1000 * chances * (1 - chances))
    assert errors.mean(axis=0) == pytest.approx(0, abs=4 / 400**0.5)
    assert errors.std(axis=0) == pytest.approx(1, abs=4 / 800**0.5)


def test_the_readers_terms_are_judged_like_ours():
    def at_the_baseline(arms, returns, baselines, design):
        return np.nan_to_num((4 * arms - 2) * (returns - baselines))

    lab = labs.experiments(my_terms=master_answer("worst_terms"))
    scene = lab.scenes["Lost outcomes"]
    found = lab.numbers(**scene).lower_bounds
    assert found["yours"] == pytest.approx(found["one look, predicted"])
    assert faults(lab.picture(**scene)) == []
    assert labs.experiments(my_terms=at_the_baseline).numbers(**scene).missed("yours") > 0.3
    with pytest.raises(ValueError, match="under the floor"):
        labs.experiments(my_terms=lambda *given: 2 * at_the_baseline(*given)).numbers()


def test_a_readers_trial_needs_only_the_path_and_the_options_changed(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    group = rng.choice(["A", "B"], 3000, p=[0.8, 0.2])
    spend = rng.uniform(0, 40, 3000).round(2) + 5 * (group == "B")
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"Test group": group, "Spend": spend})
    table.to_csv("my trial.csv", index=False, encoding="utf-8-sig")
    names = {}
    for source in (CODE[0], CODE[-2], MINE + CODE[-1].split('"""')[2]):
        exec(source, names)
    said = capsys.readouterr().out
    assert "PASSED: the arm 'B' beats the arm 'A'" in said
    assert "The gain of the arm 'B' over the arm 'A' is at least" in said
    assert said.endswith("exit status 0\n")
