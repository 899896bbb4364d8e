"""Safe policy improvement: split the log, learn from one part, and test once on the other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from companion import baselines
from companion._guards import checks, kinds
from companion.arrays import Floats, Seed
from companion.episodes import Episodes
from companion.log import Log
from companion.safety import split
from companion.safety.certificate import Certificate
from companion.safety.question import Question
from companion.safety.verdict import answer

Either = TypeVar("Either", Episodes, Log)


@dataclass(frozen=True, eq=False, repr=False)
class Decision:
    """What `improve` found. `policy` is the candidate if it passed its test, and otherwise None."""

    policy: Floats | None
    candidate: Floats
    certificate: Certificate

    def __bool__(self) -> bool:
        return self.policy is not None

    def __repr__(self) -> str:
        verdict = "No solution found." if self.policy is None else "The candidate is approved."
        return f"{verdict}\n{self.certificate}"


@kinds.checked
def improve(
    episodes: Either,
    learn: Callable[[Either], ArrayLike],
    *,
    delta: float = 0.05,
    min_return: float,
    max_return: float | None = None,
    baseline: float | None = None,
    max_step_ratio: float | None = None,
    train_share: float = 0.3,
    in_time_order: bool | None = None,
    rng: Seed = 0,
    bound: str = "betting",
) -> Decision:
    """Safe policy improvement: learn a candidate from some episodes, and test it on the rest.

    `episodes` is an `Episodes`, or a `Log` with states and actions. `learn` turns a part of it
    into a (states, actions) policy, and must see nothing of the rest. With `max_return` the
    candidate has to beat the logging policy; with `baseline`, that known value. One that does not
    is approved with probability at most δ. Calling this again gives the same split, and the same
    answer. Each other learner, option or `rng` that you try on the same log spends another δ.

    `Episodes` carry the logging policy, so `max_step_ratio` is worked out. `np.inf` turns it off.

    A table may have been sorted, so the episodes of a logger that never changed are split at
    random, by `rng`. A logger that learned must be split in time: `in_time_order=True` learns from
    the first episodes, and `False` splits at random. By default a logger is taken to have learned
    if it gave one action two probabilities in one state, and is then refused if it looks sorted.
    """
    if (max_return is None) == (baseline is None):
        raise ValueError("pass one of max_return (to beat the logging policy) and baseline")
    question = Question.posed(
        delta=delta,
        min_return=min_return,
        max_return=max_return,
        baseline=baseline,
        max_step_ratio=max_step_ratio,
        bound=bound,
    )
    checks.fraction(train_share, "train_share")
    training, held_out, assumed = split.in_two(
        episodes, train_share, in_time_order, np.random.default_rng(rng)
    )
    candidate = checks.floats(learn(episodes.take(training)), "the learned policy")
    if max_step_ratio is None and isinstance(episodes, Episodes):
        question = question.with_known_ceiling(baselines.max_step_ratio(episodes.policy, candidate))
    found = answer(question, episodes.take(held_out).to_log(candidate))
    return Decision(candidate if found.passed else None, candidate, replace(found, split=assumed))
