"""What a certificate assumes, and what its log gives cause to say."""

from __future__ import annotations

from typing import TYPE_CHECKING

from companion.safety import words

if TYPE_CHECKING:
    from companion.safety.certificate import Certificate

# Rules of thumb for the cautions. They never affect a bound.
_FEW_EPISODES = 100
_NOTICEABLE = 0.01  # of the margin between the estimate and the bound


def assumptions(found: Certificate) -> list[str]:
    """What must be true for the promise to hold."""
    within = f" over the first {found.horizon:,} steps" if found.horizon else ""
    limits = f"no return{within} can be under {found.min_return:g}"
    if found.max_return is not None:
        limits += f" or over {found.max_return:g}"
    assumed = [
        "the policies and options were fixed before the log was seen",
        f"{'lower' if found.lower_is_better else 'higher'} returns are better, and {limits}",
        "each arm was drawn at random, with the chance that the design gives it"
        if found.designed
        else "the logged probabilities are the ones really used"
        + ", up to their last digit" * bool(found.rounded),
        *_draws(found),
    ]
    if found.predicted:
        assumed.append("each prediction was fixed before the action, and not fitted to this log")
    if found.max_step_ratio and not (
        found.designed and found.source and found.source.constant_target
    ):
        assumed.append(
            f"no action, tried or not, is over {found.max_step_ratio:.6g} times as likely "
            f"under {'either' if found.rival else 'the target'} policy as under the logging policy"
        )
    if found.max_step_ratio and found.truncated:
        if not found.one_step:
            assumed.append("no episode was cut off because of what would have happened later")
        assumed.append("no missing outcome will be filled in for a second look")
    if found.baseline is not None:
        assumed.append("the baseline is known, not measured (as a control group's mean is)")
    if found.bound == "gaffke":
        unchanged = "the logging policy did not change, and " * (not found.designed)
        assumed.append(f"{unchanged}this is the only look at the log")
    elif found.quantity == "gain" and not (found.rival or found.units or found.designed):
        assumed.append(
            "if the logging policy was learning, you use only the verdict, against its average "
            + ("over the episodes tested" if found.split else "in the log")
        )
    return [*assumed, found.split] if found.split else assumed


def _draws(found: Certificate) -> list[str]:
    whole = "every episode ran to its end" + " or the horizon" * bool(found.horizon)
    whole = "" if found.one_step else f"{whole}, or is marked as cut off"
    if found.units is None:
        drawn = f"the {words.things(found)} are independent, from an unchanged world"
        return [f"{drawn}, and none was left out", *filter(None, [whole])]
    return [
        "the groups are independent, from an unchanged world, and each counts once, by its average",
        "no action affects a group's other episodes, or how many there are, and none was left out",
        "the logging policy did not learn from other groups, and no group's episodes arrive later",
        *filter(None, [whole]),
    ]


def about_delta(delta: float) -> list[str]:
    wrong_way = "Delta is the chance of being wrong. For 95% confidence, it should be 0.05."
    return [wrong_way] if delta > 0.5 else []


def cautions(found: Certificate) -> list[str]:
    """What the reading of the log, and its ratios, give cause to say."""
    said = about_delta(found.delta)
    if found.doubt:
        return [*said, *found.notes, found.doubt]
    if found.truncated and found.one_step:
        said.append(
            f"{found.truncated:,} of the outcomes that bear on the question are missing. Each "
            "bound takes them at their worst, and more rows will not narrow that gap. If an empty "
            "cell means that nothing was earned, write 0 in it."
        )
    elif found.truncated:
        said.append(
            f"{found.truncated:,} of the {found.episodes:,} episodes were cut off, and each bound "
            "takes them at their worst. To ask only about the first T steps, pass --horizon T."
        )
    centre = found.lower_bound if found.estimate is None else found.estimate
    if found.rounding_cost > _NOTICEABLE * (centre - found.lower_bound):
        said.append(
            f"The {' and '.join(found.rounded)} probabilities look rounded, which costs the bound "
            f"about {found.rounding_cost:.2g}. Save all their digits or, if they are exact, pass "
            "--exact."
        )
    if (size := found.effective_sample_size) < _FEW_EPISODES:
        far = 2 * size < (found.units or found.episodes)
        said.append(
            f"The log is thin: after weighting, it is worth about {size:,.0f} "
            f"{words.things(found)}. A bound allows for that, and an estimate does not. Log more"
            + (", or test a policy closer to the logging one." if far else ".")
        )
    return [*said, *found.notes]
