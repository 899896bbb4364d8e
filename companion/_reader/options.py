"""What the user said about a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Literal

from companion._guards import checks, kinds
from companion._reader.headings import flag, plain, sign

Policy = str | float | None
COLUMN = "column:"  # before a policy's name, says that it is neither a number nor an arm
_ROLES = ("episode", "step", "reward", "terminated", "truncated", "state", "action")
_ROLES_IF_NAMED = ("unit", "count", "arm", "prediction")


@dataclass(frozen=True, kw_only=True)
class Options:
    """`read_log` explains each field."""

    episode: str | None = None
    step: str | None = None
    reward: str | None = None
    behaviour: Policy | Mapping[str, str | float] = None
    targets: Sequence[Policy] = (None,)
    terminated: str | None = None
    truncated: str | None = None
    state: str | None = None
    action: str | None = None
    unit: str | None = None
    count: str | None = None
    arm: str | None = None
    prediction: str | None = None
    ignore: str | Sequence[str] = ()
    repeated_reward: Literal["once", "each"] | None = None
    gamma: float = 1.0
    exact: bool = False
    one_step: bool = False
    in_order: bool = False
    log_probs: bool = False
    densities: bool = False
    policies: bool = True  # without them, the table needs states and actions instead

    def __post_init__(self) -> None:
        if isinstance(self.targets, str) or not len(self.targets):
            raise ValueError("targets must be a list, with a column or a number for each policy")
        kinds.require_switches(self)
        checks.fraction(self.gamma, "gamma")
        if self.repeated_reward not in (None, "once", "each"):
            raise ValueError(f"repeated_reward is 'once' or 'each', not {self.repeated_reward!r}")
        for role, typed in self._typed:
            is_constant = role in ("behaviour", "target") and isinstance(typed, Real)
            is_design = role == "behaviour" and self.arm and isinstance(typed, Mapping)
            if not (
                is_constant or is_design or typed is None or (isinstance(typed, str) and typed)
            ):
                raise ValueError(f"{role} must be the name of a column, not {typed!r}")
        if self.arm and (self.log_probs or self.densities):
            raise ValueError("a trial's arms have probabilities, not logarithms or densities")
        if (self.one_step or self.arm) and (self.episode or self.step or self.in_order):
            raise ValueError(
                "with one step to an episode, there is no episode or step to name or put in order"
            )
        is_one = isinstance(self.ignore, str) or not isinstance(self.ignore, Iterable)
        names = [self.ignore] if is_one else self.ignore
        checks.store(self, ignore=[str(name) for name in names if name is not None])

    @property
    def _typed(self) -> list[tuple[str, object]]:
        named = [(role, getattr(self, role)) for role in (*_ROLES, *_ROLES_IF_NAMED, "behaviour")]
        return [*named, *(("target", target) for target in self.targets)]

    @cached_property
    def numeric(self) -> list[str]:
        """The headings of the rewards and the probabilities."""
        roles = ("reward", "behaviour", "target") if self.policies else ("reward",)
        names = (heading(role, typed) for role, typed in self._typed if role in roles)
        return [name.removeprefix(COLUMN) for name in names]

    @cached_property
    def wanted(self) -> set[str]:
        """Each heading that is looked for, made plain."""
        names = [heading(role, typed) for role, typed in self._typed if typed or role in _ROLES]
        return set(map(plain, [*names, *self.numeric, "states", "actions"]))

    def may_read(self, name: str) -> bool:
        """Whether a column of this name could have a part to play, whatever the others are."""
        is_named = plain(name) in self.wanted or plain(name) in map(plain, self.ignore)
        return bool(is_named or flag(name) or sign(name))


def heading(role: str, typed: object) -> str:
    usual = f"{role}_prob" if role in ("behaviour", "target") else role
    return usual if typed is None else str(typed)
