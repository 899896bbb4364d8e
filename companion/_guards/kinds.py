"""A clear refusal for the wrong kind of thing, such as `Episodes` where a `Log` belongs."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from inspect import Parameter, signature
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from companion._guards.checks import Arguments, Result

# What to do instead, by the name of the kind that is needed and of the one that was given.
_ADVICE = {
    ("Log", "Episodes"): "Make one with episodes.to_log(target).",
    ("Log", "Records"): "Records hold no probabilities. See propensity.estimated_log.",
    ("Log", "DataFrame"): "Make one with Log.from_frame(frame).",
    ("Log", "str"): "Read a file with read_log(path).",
    ("Log", "PosixPath"): "Read a file with read_log(path).",
    ("Log", "WindowsPath"): "Read a file with read_log(path).",
    ("Episodes", "Log"): "A Log has no next states. Episodes come from rollout.",
    ("Episodes", "tuple"): "every_episode returns the episodes and their probabilities.",
    ("MDP", "Grid"): "Pass its .mdp.",
    ("MDP", "Scenario"): "Pass its .mdp.",
    ("MDP", "dict"): "Make one with MDP.from_table.",
}
_SWITCHES = (bool, "bool", "bool | None")


def annotated(function: Callable[..., Any], parameter: Parameter) -> Any:
    """A parameter's type. The subjects keep annotations as text, which `??` shows unexpanded."""
    return function.__globals__.get(parameter.annotation, parameter.annotation)


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Hold the first argument to the class that it is annotated with, and likewise any `bool`."""
    first, *others = signature(function).parameters.values()
    switches = [option for option in others if option.annotation in _SWITCHES]
    kind = annotated(function, first)
    kinds = kind.__constraints__ if isinstance(kind, TypeVar) else (kind,)

    @wraps(function)
    def checking(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        for value in args[:1] or [v for name, v in kwargs.items() if name == first.name]:
            require(value, kinds, function.__name__)
        for option in switches:
            if (value := kwargs.get(option.name, False)) is not option.default:
                _require_switch(value, option.name)
        return function(*args, **kwargs)

    return checking


def require_switches(instance: Any) -> None:
    """Hold a dataclass to its `bool` fields."""
    for field in fields(instance):
        if field.type in _SWITCHES:
            _require_switch(getattr(instance, field.name), field.name)


def _require_switch(value: object, name: str) -> None:
    """The text "false" would count as true."""
    if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
        raise ValueError(f"{name} must be True or False, not {value!r}")


def require(value: object, kinds: tuple[type, ...], function: str) -> None:
    if not isinstance(value, kinds):
        needed, given = [kind.__name__ for kind in kinds], type(value).__name__
        advice = _ADVICE.get((needed[-1], given), "")
        raise ValueError(
            f"the first argument of {function} must be of type {' or '.join(needed)}, "
            f"not {given}. {advice}".strip()
        )
