"""A trial's table, read as it is, and predictions."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tables import save

from companion import Log, Records, cli, importance, markov, propensity, read_log, safety

UNIT = {"min_return": 0, "max_return": 1}
COMMAND = "--arm group --target offer --against none --reward visit --min-return 0 --max-return 1"


def mail(n=6000, chances=(1 / 3, 1 / 3, 1 / 3), seed=0):
    """The offer raises the chance of a visit by 0.1. `before` is that chance without it."""
    rng = np.random.default_rng(seed)
    group, before = rng.choice(["none", "offer", "news"], n, p=chances), rng.choice([0.05, 0.8], n)
    visit = rng.random(n) < before + 0.1 * (group == "offer")
    return pd.DataFrame({"group": group, "before": before, "visit": visit.astype(int)})


@pytest.fixture
def run(tmp_path, capsys):
    def run(table, options):
        table.to_csv(tmp_path / "mail.csv", index=False)
        status = cli.main(["certify", str(tmp_path / "mail.csv"), *options.split()])
        out, err = capsys.readouterr()
        return status, json.loads(out) if out.startswith("{") else " ".join((out + err).split())

    return run


def arms(table, behaviour="1/3", **options):
    how = {"arm": "group", "behaviour": behaviour, "reward": "visit"} | options
    return [Log.from_frame(table, target=arm, **how) for arm in ("offer", "none")]


def gain(table, bound="betting", **options):
    offer, none = arms(table, **options)
    return safety.certify_gain(offer, against=none, bound=bound, **UNIT)


def test_a_three_arm_table_reaches_a_verdict_as_it_is(run):
    table = mail()
    status, found = run(table, f"{COMMAND} --behaviour 1/3 --json")
    means = table.groupby("group")["visit"].mean()
    assert (status, found["max_step_ratio"], found["against"]) == (0, 3, "the arm 'none'")
    assert found["gain_estimate"] == pytest.approx(means["offer"] - means["none"])
    assert 0 < found["gain_lower_bound"] < 0.1 < found["gain_upper_bound"]
    assert found["gain_lower_bound"] == gain(table).lower_bound


@pytest.mark.parametrize(
    "design", ["none=0.7,offer=1/10, news = .2", {"none": 0.7, "offer": 0.1, "news": "1/5"}]
)
def test_each_arm_has_its_own_chance_and_ceiling(design):
    table = mail(chances=(0.7, 0.1, 0.2))
    offer, none = arms(table, design)
    assert offer.ratios == pytest.approx(10 * (table["group"] == "offer"))
    assert (offer.max_step_ratio, none.max_step_ratio) == pytest.approx((10, 1 / 0.7))
    assert offer.one_step
    assert not offer.rounded


def test_numbered_arms_a_column_of_chances_and_a_column_as_target(tmp_path):
    table = pd.DataFrame({"arm": [0, 1, 1, 0], "reward": [0, 1, 1, 1], "p": [0.5, 0.5, 0.25, 0.75]})
    log = read_log(save(table, tmp_path / "t.parquet"), arm="arm", target=1, behaviour="p")
    assert (log.ratios.tolist(), log.max_step_ratio) == ([0, 2, 4, 0], None)
    log = Log.from_frame(table, arm="arm", target="column:p", behaviour=0.5)
    assert (log.target.tolist(), log.max_step_ratio) == (table["p"].tolist(), 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "needs its design"),
        ("--behaviour 1/2", "add up to 1.5"),
        ("--behaviour 0.33", "third as 1/3"),
        ("--behaviour 1/4", "a further arm a chance of 0.25, but it has 0 of the 6,000 rows"),
        ("--behaviour 0.5,0.25,0.25", "old=0.9,new=0.1"),
        ("--behaviour none=1/3,offer=1/3", "has the arm 'news'"),
        ("--behaviour none=0.5,offer=0.5", "has the arm 'news'"),
        ("--behaviour none=0.5,offer=0.25,news=0.25", "gives the arm 'none' a chance of 0.5"),
        ("--behaviour none=0.5,none=0.5", "names an arm twice"),
        ("--behaviour 1/3 --target Offer", "no arm 'Offer'. The arms are: 'news', 'none', 'offer'"),
        ("--behaviour 1/3 --prediction visit", "and nothing else"),
    ],
)
def test_a_design_that_does_not_fit_is_refused(run, options, message):
    status, said = run(mail(), f"{COMMAND} {options}")
    assert status == 2
    assert message in said


def test_honest_sizes_are_not_refused():
    for seed in range(30):
        arms(mail(40, (0.8, 0.1, 0.1), seed), {"none": 0.8, "offer": 0.1, "news": 0.1})


def test_tallies_and_groups_count_towards_the_sizes():
    table = mail()
    tally = table.groupby(["group", "visit"]).size().reset_index(name="n")
    assert gain(tally, count="n").lower_bound == pytest.approx(gain(table).lower_bound)
    schools = mail(21).rename_axis("school").reset_index()
    pupils = schools.loc[schools.index.repeat(np.where(schools["group"] == "offer", 400, 100))]
    assert gain(pupils, unit="school").units == 21
    assert "--unit 'school'" in gain(pupils).doubt


def test_an_empty_reward_is_a_missing_outcome_taken_at_its_worst():
    table = mail()
    lost = table.index % 50 == 0
    found = gain(table.assign(visit=table["visit"].mask(lost)))
    worst = table["visit"].mask(lost, (table["group"] == "none").astype(int))
    assert found.truncated == (lost & (table["group"] != "news")).sum()
    assert found.lower_bound == pytest.approx(gain(table.assign(visit=worst)).lower_bound, abs=2e-3)
    assert found.lower_bound < gain(table).lower_bound


def mostly_unreported():
    """The offer costs 0.1 more, but most of its costs were never reported."""
    table = mail()
    return table.assign(
        visit=table["visit"].mask((table["group"] == "offer") & (table.index > 2000))
    )


@pytest.mark.parametrize("horizon", [1, 2])
def test_no_horizon_turns_a_missing_outcome_into_zero(run, horizon):
    table, options = mostly_unreported(), f"{COMMAND} --behaviour 1/3 --lower-is-better --json"
    status, found = run(table, f"{options} --horizon {horizon}")
    assert (status, found["outcome"]) == (1, "cannot tell")
    assert found["truncated"] == table["visit"].isna().sum()
    assert found["gain_lower_bound"] == run(table, options)[1]["gain_lower_bound"]


@pytest.mark.parametrize(
    "use",
    [
        Log.as_finished,
        importance.wis,
        lambda log: markov.counted_model(Records.of(log), (1, 2), untried=0),
        lambda log: importance.wis(propensity.estimated_log(log, [[0, 1]]).up_to(1)),
    ],
)
def test_what_would_read_a_missing_outcome_as_zero_refuses_it(use):
    table = mostly_unreported().assign(state=0, action=lambda t: 1 * (t["group"] == "offer"))
    offer, _ = arms(table)
    with pytest.raises(ValueError, match=r"is missing .* log.take\(~log.missing\)"):
        use(offer)
    reported = table["visit"][table["group"] == "offer"].mean()
    assert importance.wis(offer.take(~offer.missing)) == pytest.approx(reported)


def test_a_doubt_about_the_value_alone_is_given_its_reason(run):
    """The prediction leaks in the third arm, which the gain does not use."""
    table = mail()
    centred = table["before"] - table.groupby("group")["before"].transform("mean")
    table["before"] = 0.45 + centred + 0.08 * (table["group"] == "news")  # four standard errors
    options = f"{COMMAND} --behaviour 1/3 --prediction before"
    _, said = run(table, options)
    assert "can be given. The prediction depends on the action" in said
    _, found = run(table, f"{options} --json")
    assert found["doubt"] is None
    assert any("prediction depends on the action" in line for line in found["cautions"])


def test_a_judge_is_a_prediction_and_a_label_is_an_arm():
    rng = np.random.default_rng(0)
    good, labelled = rng.random(20_000) < 0.7, rng.random(20_000) < 0.1
    judge = np.where(good ^ (rng.random(20_000) < 0.05), 0.95, 0.05)
    table = pd.DataFrame(
        {"asked": labelled, "judge": judge, "reward": np.where(labelled, good, None)}
    )
    how = {"arm": "asked", "target": "True", "behaviour": {"True": 0.1, "False": 0.9}}
    alone, helped = (
        safety.certify(Log.from_frame(table, prediction=p, **how), bound="gaffke", **UNIT)
        for p in (None, "judge")
    )
    assert helped.upper_bound - helped.lower_bound < 0.7 * (alone.upper_bound - alone.lower_bound)
    assert helped.estimate == pytest.approx(0.7, abs=0.02)
    assert helped.cautions == []


def test_a_judge_who_agrees_with_every_label_is_not_refused():
    good, asked = np.arange(300) % 3 > 0, np.arange(300) % 10 == 0
    table = pd.DataFrame({"asked": asked, "judge": good, "reward": np.where(asked, good, None)})
    design = {"True": 0.1, "False": 0.9}
    log = Log.from_frame(table, arm="asked", target="True", behaviour=design, prediction="judge")
    assert safety.certify(log, **UNIT).estimate == pytest.approx(2 / 3)


@pytest.mark.parametrize("bound", ["betting", "gaffke"])
def test_a_good_prediction_narrows_the_interval_and_a_bad_one_hardly_widens_it(bound):
    table = mail()
    table = table.assign(noise=table["before"].to_numpy()[::-1], cents=100 * table["before"] + 3)
    table = table.assign(patchy=table["before"].mask(table.index % 10 == 0))
    found = {
        p: gain(table, bound, prediction=p) for p in (None, "before", "patchy", "noise", "cents")
    }
    width = {p: one.upper_bound - one.lower_bound for p, one in found.items()}
    assert width["before"] < width["patchy"] < 0.85 * width[None]
    assert max(width["noise"], width["cents"]) < 1.05 * width[None]
    assert "did not help" in found["cents"].cautions[0]
    assert found["before"].cautions == []
    assert "fixed before the action" in str(found["before"])


@pytest.mark.parametrize("bound", ["betting", "gaffke"])
def test_the_order_of_a_trials_rows_makes_no_difference(bound):
    table = mail(1500)
    one, two = (gain(t, bound, prediction="before") for t in (table, table.sort_values(["visit"])))
    assert (one.lower_bound, one.upper_bound) == pytest.approx((two.lower_bound, two.upper_bound))


@pytest.mark.parametrize("leak", ["shifted", "missing", "copied"])
def test_a_prediction_made_after_the_action_is_refused(leak):
    table = mail()
    offered = table["group"] == "offer"
    table["after"] = {
        "shifted": table["before"] + 0.1 * offered,
        "missing": table["before"].mask(offered & (table["before"] < 0.5)),
        "copied": table["visit"],
    }[leak]
    with pytest.raises(ValueError, match="made after the action"):
        gain(table, prediction="after")


def test_a_prediction_needs_a_ceiling_and_one_value_for_an_episode():
    rows = {"episode": [0, 0, 1], "step": [0, 1, 0], "reward": [0, 1, 0], "behaviour_prob": 0.5}
    how = {"target": 0.5, "prediction": "guess"}
    log = Log.from_frame(pd.DataFrame(rows | {"guess": [0.3, 0.3, None]}), **how)
    assert log.take([1, 0]).predictions == pytest.approx([np.nan, 0.3], nan_ok=True)
    with pytest.raises(ValueError, match="needs a ceiling"):
        safety.certify(log, **UNIT)
    with pytest.raises(ValueError, match="changes within an episode"):
        Log.from_frame(pd.DataFrame(rows | {"guess": [0.3, 0.4, 0]}), **how)


def test_a_log_that_cannot_tell_names_the_ceiling_only_if_it_would_help():
    table = mail(600).query("before < 0.5")
    offer, none = (replace(log, max_step_ratio=None) for log in arms(table))
    assert "--max-step-ratio" in str(safety.certify_gain(offer, against=none, **UNIT))
    assert "--max-step-ratio" not in str(gain(table))
    same = replace(offer, target=offer.behaviour)
    assert "--max-step-ratio" not in str(safety.certify(same, baseline=0.1, **UNIT))


@pytest.mark.parametrize("gap", ["NA", "N/A", "#N/A", ".", "NULL"])
def test_outcomes_may_be_yes_or_no_and_missing_as_other_programs_write_it(run, gap):
    table, options = mail(600), f"{COMMAND} --behaviour 1/3 --json"
    visit = table["visit"].mask(table.index % 50 == 0)
    words = visit.map({0: "No", 1: "Yes"}).fillna(gap)
    expected = run(table.assign(visit=visit), options)
    assert run(table.assign(visit=words), options) == expected
    assert expected[1]["truncated"] > 0


def test_a_trial_saved_as_one_object_of_lists_is_refused(tmp_path):
    (tmp_path / "mail.json").write_text(json.dumps(mail(30).to_dict("list")))
    with pytest.raises(ValueError, match="a trial has a row for each person"):
        read_log(
            tmp_path / "mail.json", arm="group", target="offer", behaviour="1/3", reward="visit"
        )


@pytest.mark.parametrize("cell", ["$0.00", "0,50 €", "£1"])
def test_a_sum_of_money_is_refused_with_its_remedy(run, cell):
    status, said = run(mail(90).assign(visit=cell), f"{COMMAND} --behaviour 1/3")
    assert status == 2
    assert "Format the column as plain numbers" in said
