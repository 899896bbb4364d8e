"""One number that stands for many: a score on every token's row, or a row with a count."""

import json

import numpy as np
import pandas as pd
import pytest
from tables import read_as, save

from companion import Log, Records, cli, safety

TALLY = pd.DataFrame(
    {
        "arm": ["new", "new", "old", "old"],
        "reward": [1, 0, 1, 0],
        "behaviour_prob": 0.5,
        "target_prob": [1, 1, 0, 0],
        "count": [1200, 8800, 1000, 9000],
    }
)


def tokens(n=40):
    rng = np.random.default_rng(0)
    answers = pd.DataFrame({"episode": range(n), "reward": rng.integers(2, size=n)})
    answers["step"] = [list(range(length)) for length in rng.integers(1, 9, n)]
    return answers, answers.explode("step").assign(behaviour_prob=0.5, target_prob=0.5)


def test_a_score_on_every_row_is_asked_about_and_both_answers_are_heard():
    answers, frame = tokens()
    with pytest.raises(ValueError, match=r"'reward' differs between .* --repeated-reward once"):
        Log.from_frame(frame)
    once, each = (Log.from_frame(frame, repeated_reward=how) for how in ("once", "each"))
    assert once.rewards[once.last].tolist() == once.returns.tolist() == answers["reward"].tolist()
    assert each.returns.tolist() == (answers["reward"] * answers["step"].map(len)).tolist()


def test_a_horizon_says_how_many_scores_it_leaves_out():
    answers, frame = tokens()
    late = (answers["reward"] * (answers["step"].map(len) > 3)).sum()
    found = safety.certify(Log.from_frame(frame, repeated_reward="once", horizon=3), min_return=0)
    assert f"The horizon leaves out the later rewards of {late} episodes." in found.cautions
    assert not Log.from_frame(frame, repeated_reward="once", horizon=8).notes


def test_rewards_that_are_no_repeated_score():
    _, frame = tokens()
    assert Log.from_frame(frame.assign(reward=-1)).returns.min() == -8
    at_once = frame.assign(reward=frame.groupby("episode")["step"].transform("size") == 1)
    assert Log.from_frame(at_once).returns.max() == 1
    with pytest.raises(ValueError, match="'reward', changes within an episode"):
        Log.from_frame(frame.assign(reward=frame["step"]), repeated_reward="once")
    with pytest.raises(ValueError, match="'once' or 'each'"):
        Log.from_frame(frame, repeated_reward=True)


def test_a_tally_gives_the_certificate_of_the_table_that_it_stands_for(tmp_path, capsys):
    whole = (
        TALLY.loc[TALLY.index.repeat(TALLY["count"])]
        .drop(columns="count")
        .sample(frac=1, random_state=0)
    )
    expected = safety.certify_gain(Log.from_frame(whole, one_step=True), min_return=0, max_return=1)
    options = "--one-step --count count --min-return 0 --max-return 1 --json"
    cli.main(["certify", str(save(TALLY, tmp_path / "log.csv")), *options.split()])
    said = json.loads(capsys.readouterr().out)
    assert (said["episodes"], said["columns"]["count"]) == (20_000, "count")
    assert said["gain_lower_bound"] == pytest.approx(expected.lower_bound)


def test_counts_repeat_whole_episodes_and_keep_their_rows(tmp_path):
    columns = {"episode": list("abbc"), "step": [0, 1, 0, 0], "reward": [1, 3, 2, 4]}
    frame = pd.DataFrame(columns).assign(
        behaviour_prob=0.33, n=[0, 2, 2, 1], truncated=[0, 1, 0, 0]
    )
    log = read_as("csv", frame, tmp_path, count="n", target=1, repeated_reward="each")
    assert (log.rewards.tolist(), log.truncated.tolist()) == ([2, 3, 2, 3, 4], [1, 1, 0])
    assert log.source.rows.tolist() == [4, 4, 5]
    assert log.lowest_ratios == pytest.approx(0.335 ** -np.array([2, 2, 1]))
    with pytest.raises(ValueError, match="row 3, column 'n', changes within an episode"):
        read_as("csv", frame.assign(n=[1, 2, 3, 1]), tmp_path, count="n", target=1)


def test_a_count_with_a_unit_counts_episodes_within_that_unit():
    log = Log.from_frame(TALLY, one_step=True, count="count", unit="arm")
    assert log.by_unit(log.returns) == pytest.approx([0.12, 0.1])


def test_a_user_with_a_count_has_several_episodes():
    log = Log.from_frame(TALLY.assign(user_id=list("abcd")), one_step=True, count="count")
    assert "row 0, column 'user_id', has a count above 1" in log.source.doubt


def test_records_take_counts():
    frame = TALLY.assign(state=0, action=TALLY["target_prob"])
    assert Records.from_frame(frame, one_step=True, count="count").counts((1, 2)).min() == 10_000


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ([1, 2.5, 1, 1], "row 1, column 'count', is 2.5"),
        ([1, -1, 1, 1], "row 1, column 'count', is -1"),
        ([1, None, 1, 1], "row 1, column 'count', is empty"),
        (0, "stand for 0 rows"),
        (1e18, "the limits are 1 and 50,000,000"),
    ],
)
def test_counts_that_cannot_be_are_refused(counts, message):
    with pytest.raises(ValueError, match=message):
        Log.from_frame(TALLY.assign(count=counts), one_step=True, count="count")


@pytest.mark.parametrize("rewards", [[0.12, 0.1], [1200, 1000], [0.3, 0.3], [30, 30]])
def test_a_mean_or_a_total_is_not_what_each_episode_earned(rewards):
    frame, options = TALLY.iloc[::2].assign(reward=rewards), {"one_step": True, "count": "count"}
    with pytest.raises(ValueError, match="may be a mean or a total"):
        Log.from_frame(frame, **options)
    with pytest.raises(ValueError, match="may be a mean or a total"):
        Log.from_frame(frame, repeated_reward="once", **options)
    assert len(Log.from_frame(frame, repeated_reward="each", **options)) == 2200


@pytest.mark.parametrize("name", ["count", "users", "Anzahl"])
@pytest.mark.parametrize("keys", [["arm"], ["arm", "country"], ["arm", "country", "decade"]])
@pytest.mark.parametrize("form", ["csv", "frame"])
def test_a_tally_is_asked_about_whatever_its_counts_are_called(name, keys, form, tmp_path):
    rng, n = np.random.default_rng(0), 20_000
    raw = pd.DataFrame({"arm": rng.choice(list("abc"), n), "reward": 1 * (rng.random(n) < 0.2)})
    raw = raw.assign(country=rng.choice(list("vwxyz"), n), decade=rng.integers(2, 8, n))
    tally = raw.groupby([*keys, "reward"]).size().rename(name).reset_index().reset_index()
    tally = tally.assign(behaviour_prob=1 / 3, target_prob=tally["arm"] == "a")
    with pytest.raises(ValueError, match=f"--count {name!r}"):
        read_as(form, tally, tmp_path, one_step=True)
    assert len(read_as(form, tally, tmp_path, one_step=True, count=name)) == n


@pytest.mark.parametrize("n", [30, 2000])
@pytest.mark.parametrize("continuous", [None, "reward", "behaviour_prob"])
def test_whole_numbers_in_an_ordinary_log_are_no_counts(n, continuous):
    rng = np.random.default_rng(0)
    for _ in range(10):
        frame = pd.DataFrame(rng.integers(2, size=(n, 2)), columns=["reward", "target_prob"])
        frame = frame.assign(behaviour_prob=0.5, weight=rng.integers(50, 99, n))
        frame = frame.assign(visits=rng.poisson(3, n), **{continuous or "height": rng.random(n)})
        assert len(Log.from_frame(frame, one_step=True)) == n
