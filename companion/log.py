"""A log: what off-policy evaluation needs from each step, whether simulated or real."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from companion import policies
from companion._guards import checks
from companion._numerics.weights import frozen_exp, frozen_ln
from companion._reader.options import Options
from companion._reader.source import Source
from companion.arrays import Bools, Floats, Ints
from companion.labelled import Labelled
from companion.steps import end_to_end

if TYPE_CHECKING:
    from pandas import DataFrame


_POLICIES = ("behaviour", "target")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Log(Labelled):
    """For each step, its reward and the probability that each policy gave the action taken.

    The episodes lie end to end. Ratios are multiplied as logarithms, so that long episodes cannot
    overflow. Certificates allow for rounded probabilities, and estimates take them as given.
    """

    # One number for each step.
    rewards: Floats
    behaviour: Floats  # b(A_t | S_t)
    target: Floats  # π(A_t | S_t)
    behaviour_rounding: Floats | None = None  # how far off each may be
    target_rounding: Floats | None = None
    states: Ints | None = None
    actions: Ints | None = None

    # One for each episode.
    lengths: Ints
    truncated: Bools  # cut off before its end or, with `one_step`, its outcome is missing
    units: Ints | None = None  # the user or group that it belongs to, which then counts once
    predictions: Floats | None = None  # a guess at G, made before the first action; NaN for none

    # What is known of them all.
    gamma: float = 1.0
    one_step: bool = False  # no episode can have a second step
    max_step_ratio: float | None = None  # a ceiling on π/b that follows from a trial's design
    densities: bool = False  # `behaviour` and `target` are densities of continuous actions
    estimated: bool = False  # `behaviour` was estimated, so there can be no certificate
    horizon: int | None = None  # no later step counts. `up_to` sets it.

    # Where they came from.
    as_drawn: bool = False  # simulated, and not reordered or sifted since
    source: Source | None = None  # the table that was read
    notes: tuple[str, ...] = ()  # what their reader ought to be told

    _per_step = ("rewards", *_POLICIES, "states", "actions", *(f"{p}_rounding" for p in _POLICIES))
    _per_episode = ("units", "predictions")

    @classmethod
    def from_lists(
        cls,
        rewards: Sequence[ArrayLike],
        behaviour: Sequence[ArrayLike],
        target: Sequence[ArrayLike],
        *,
        gamma: float = 1.0,
        truncated: ArrayLike | None = None,
    ) -> Self:
        """Make a log from one list of numbers for each episode. Their lengths may differ."""
        flat_rewards, lengths = end_to_end(rewards, "rewards")
        return cls(
            rewards=flat_rewards,
            behaviour=end_to_end(behaviour, "behaviour", lengths)[0],
            target=end_to_end(target, "target", lengths)[0],
            lengths=lengths,
            truncated=np.zeros(len(lengths), bool)
            if truncated is None
            else np.asanyarray(truncated),
            gamma=gamma,
        )

    @staticmethod
    @checks.briefly
    def from_frame(frame: DataFrame, *, horizon: int | None = None, **options: Any) -> Log:
        """As `read_log`, for a pandas or polars DataFrame. Errors count its rows from 0."""
        from companion._reader.reading import from_frame  # pandas is slow to load

        log = Log(**from_frame(frame, Options(targets=[options.pop("target", None)], **options)))
        return log if horizon is None else log.up_to(horizon)

    def to_log(self, target: ArrayLike) -> Self:
        """The same steps, for another (states, actions) policy. It needs states and actions."""
        pi = policies.checked(target, np.shape(target), "target policy")
        source = self.source and self.source.without_target()
        chances = checks.frozen(pi.take(self.pairs(pi.shape)))
        return replace(
            self, target=chances, target_rounding=None, max_step_ratio=None, source=source
        )

    def up_to(self, horizon: int) -> Self:
        """The log for asking about the first `horizon` steps alone.

        An episode that got that far counts as finished. One that was cut off sooner stays cut, and
        a `missing` outcome stays missing.
        """
        checks.count(horizon, "horizon")
        horizon = min(int(horizon), self.horizon or np.iinfo(np.intp).max)
        lengths = np.minimum(self.lengths, horizon)
        cut = self.missing | (self.truncated & (self.lengths < horizon))
        kept, notes = self.time < horizon, self.notes
        if late := np.count_nonzero(self.totals(np.abs(self.rewards) * ~kept)):
            notes += (f"The horizon leaves out the later rewards of {late:,} episodes.",)
        return self._only(kept, horizon=horizon, lengths=lengths, truncated=cut, notes=notes)

    @cached_property
    def step_log_ratios(self) -> Floats:
        """ln(π/b) for each step alone; −inf where the target would never act that way."""
        return frozen_ln(self.target / self.behaviour)

    @cached_property
    def log_ratios(self) -> Floats:
        """ln ρ = Σ_t ln(π/b) for each episode."""
        return checks.frozen(self.totals(self.step_log_ratios))

    @cached_property
    def running_log_ratios(self) -> Floats:
        """ln ρ_{0:t} for each step: the episode's ratio up to and including that step."""
        return checks.frozen(self.running_totals(self.step_log_ratios))

    @cached_property
    def running_ratios(self) -> Floats:
        """ρ_{0:t} for each step; inf where it is too large for a float."""
        return frozen_exp(self.running_log_ratios)

    @cached_property
    def ratios(self) -> Floats:
        """ρ for each episode; inf where it is too large for a float."""
        return frozen_exp(self.log_ratios)

    @cached_property
    def lowest_ratios(self) -> Floats:
        """The least that each ρ can have been before its probabilities were rounded."""
        if not self.rounded:
            return self.ratios
        return frozen_exp(self.totals(frozen_ln(self._step_ratios(-1))))

    def per_decision_totals(self, per_step: Floats) -> Floats:
        """Σ_t γ^t ρ_{0:t} · per_step for each episode."""
        return self.weighted_totals(per_step, self.running_ratios, self.running_log_ratios)

    @property
    def rounded(self) -> tuple[str, ...]:
        """Which of "behaviour" and "target" have an allowance for rounding."""
        if self.source and self.source.compares_a_column_with_itself:
            return ()  # a column against itself has the ratio 1, however it was rounded
        return tuple(p for p in _POLICIES if getattr(self, f"{p}_rounding") is not None)

    @np.errstate(divide="ignore", invalid="ignore")
    def _step_ratios(self, way: int) -> Floats:
        """π/b at the lowest (−1) or the highest (+1) that rounding allows."""
        b, pi, most = self.behaviour, self.target, np.inf if self.densities else 1
        if self.rounded and self.behaviour_rounding is not None:
            b = np.clip(b - way * self.behaviour_rounding, 0, most)
        if self.rounded and self.target_rounding is not None:
            pi = np.clip(pi + way * self.target_rounding, 0, most)
        return np.where(pi > 0, pi / b, 0)

    @np.errstate(divide="ignore")
    def highest_step_log_ratios(self, max_step_ratio: float) -> Floats:
        """The most that ln(π/b) can be at each step, once none is seen to break the ceiling."""
        lowest = self._step_ratios(-1)
        checks.require(
            lowest <= max_step_ratio * (1 + checks.SINGLE_PRECISION * 4),
            lambda i: (
                f"{self.place(i)} has the ratio {self.target[i] / self.behaviour[i]:.7g}, above "
                f"max_step_ratio = {max_step_ratio:.7g}. Declare the largest that the two policies "
                "allow for any action, not the largest seen."
            ),
        )
        return np.log(np.minimum(self._step_ratios(1) if self.rounded else lowest, max_step_ratio))

    def labels(self) -> tuple[Ints, Ints]:
        """The states and the actions, which must be there."""
        if self.densities:
            raise ValueError("this log holds densities, which a table of probabilities cannot give")
        return super().labels()

    def pairs_under(self, policy: Floats) -> Ints:
        """`pairs`, once `policy` is seen to be this log's target."""
        pairs = self.pairs(policy.shape)
        checks.within(
            policy.take(pairs) - self.target,
            -checks.SUM_TOLERANCE,
            checks.SUM_TOLERANCE,
            lambda i: f"the log was made for another target policy: they differ at {self.place(i)}",
        )
        return pairs

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in _POLICIES:
            self._check_probabilities(name)
        checks.within(
            self.behaviour,
            np.finfo(float).tiny,  # below this, π/b itself can overflow
            np.inf,
            lambda i: (
                f"the behaviour probability at {self.place(i)} is {self.behaviour[i]:.3g}, "
                "yet that action was taken"
            ),
        )
        for name in ("behaviour_rounding", "target_rounding"):
            if (column := getattr(self, name)) is not None:
                checks.store(self, **{name: checks.floats(column, name)})
                checks.non_negative(getattr(self, name), name)
        if self.predictions is not None:
            checks.store(self, predictions=checks.floats(self.predictions, "predictions"))
            if self.predictions.shape != (len(self),):
                raise ValueError(f"predictions needs one for each of the {len(self)} episodes")
        if self.max_step_ratio is not None and not 1 <= self.max_step_ratio < np.inf:
            raise ValueError(f"max_step_ratio must be 1 or more, not {self.max_step_ratio}")

    def _check_probabilities(self, name: str) -> None:
        column = checks.floats(getattr(self, name), name)
        check = checks.densities if self.densities else checks.probabilities
        check(column, lambda i: f"the {name} probability at {self.place(i)}")
        checks.store(self, **{name: column})


@checks.briefly
def read_log(
    path: str | PathLike[str],
    *,
    gamma: float = 1.0,
    episode: str | None = None,
    step: str | None = None,
    reward: str | None = None,
    behaviour: str | float | Mapping[str, str | float] | None = None,
    target: str | float | None = None,
    terminated: str | None = None,
    truncated: str | None = None,
    state: str | None = None,
    action: str | None = None,
    unit: str | None = None,
    count: str | None = None,
    arm: str | None = None,
    prediction: str | None = None,
    ignore: str | Sequence[str] = (),
    one_step: bool = False,
    in_order: bool = False,
    repeated_reward: Literal["once", "each"] | None = None,
    horizon: int | None = None,
    exact: bool = False,
    log_probs: bool = False,
    densities: bool = False,
    format: str | None = None,
    progress: Callable[[float], object] | None = None,
) -> Log:
    """Read a file with a row for each step, in any order, or with lists of steps in its cells.

    It is CSV, JSON or Parquet, and perhaps compressed, as its ending says or else `format` does:
    "csv.gz", say. A folder holds Parquet parts. The path "-" is standard input.

    The columns are episode, step, reward, behaviour_prob and target_prob. The keywords give other
    names for them, and a policy may instead be one probability for every row. With `one_step` each
    row is an episode. With `in_order` the rows are in step order, and need no step numbers.

    In a trial, `arm` names the column of arms, `target` names one of them, and `behaviour` is the
    design: one chance for all arms, or a dict of them. An empty reward is then a missing outcome.
    `prediction` names a guess at each episode's return, made before its first action.

    Columns that say how episodes ended, such as done and timeouts, are recognised, or are named by
    `terminated` and `truncated`. So are `state` and `action`, if they are numbered from 0. `ignore`
    names columns that only look like one of these. The policies' columns may hold `log_probs`,
    `densities`, or both.

    `unit` names the groups whose episodes belong together, such as users or schools. `count` names
    the number of episodes that each one stands for. Where an episode's rows all hold one reward,
    `repeated_reward` says whether it was earned "once", at the end, or at "each" step. A tally of
    other rewards than 0 and 1 needs "each" too, to say that they are not means.

    With `horizon`, the question becomes the return of the first that many steps. A bound allows
    for the rounding of probabilities, unless they are `exact`. `progress` is told the share read.
    """
    return read_logs(
        path,
        [target],
        gamma=gamma,
        episode=episode,
        step=step,
        reward=reward,
        behaviour=behaviour,
        terminated=terminated,
        truncated=truncated,
        state=state,
        action=action,
        unit=unit,
        count=count,
        arm=arm,
        prediction=prediction,
        ignore=ignore,
        one_step=one_step,
        in_order=in_order,
        repeated_reward=repeated_reward,
        horizon=horizon,
        exact=exact,
        log_probs=log_probs,
        densities=densities,
        format=format,
        progress=progress,
    )[0]


@checks.briefly
def read_logs(
    path: str | PathLike[str],
    targets: Sequence[str | float | None],
    *,
    horizon: int | None = None,
    format: str | None = None,
    progress: Callable[[float], object] | None = None,
    **options: Any,
) -> list[Log]:
    """A log for each of several `targets`, from one reading. The rest is as `read_log`."""
    from companion._reader.reading import from_file  # pandas is slow to load

    checks.count(1 if horizon is None else horizon, "horizon")
    asked = Options(targets=targets, **options)
    logs = [Log(**fields) for fields in from_file(path, asked, format, progress)]
    return logs if horizon is None else [log.up_to(horizon) for log in logs]
