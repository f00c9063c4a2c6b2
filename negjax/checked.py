"""Dataclass fields for settings. Each has a default, a help text and a range that is checked."""

import copy
import math
import numbers
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from negjax.errors import SettingsError

# A caller in Python may also pass these types, which are converted.
_CONVERTIBLE: dict[type, type] = {str: os.PathLike, int: numbers.Integral, float: numbers.Real}


def setting(
    default: Any, help: str, wanted: str = "", test: Callable[[Any], bool] | None = None
) -> Any:
    """Returns a field. If `test` fails for a value, the error says that it must be `wanted`."""
    return field(default=default, metadata={"help": help, "wanted": wanted, "test": test})


def count(default: int, help: str, minimum: int = 1) -> Any:
    """A whole number."""
    return setting(default, help, f"from {minimum} to 2^31 - 1", lambda n: minimum <= n < 2**31)


def fraction(default: float, help: str) -> Any:
    """A number from 0 up to, but not including, 1."""
    return setting(default, help, "at least 0 and below 1", lambda x: 0 <= x < 1)


def portion(default: float, help: str) -> Any:
    """A number above 0, up to and including 1."""
    return setting(default, help, "above 0 and at most 1", lambda x: 0 < x <= 1)


def positive(default: float, help: str) -> Any:
    """A number above zero."""
    return setting(default, help, "above 0 and finite", lambda x: 0 < x < math.inf)


def choice(help: str, *choices: str) -> Any:
    """A setting whose default is the first choice."""
    wanted = f"one of {', '.join(choices)}"
    return setting(choices[0], f"{help} ({', '.join(choices)}).", wanted, choices.__contains__)


def some(help: str, *choices: str) -> Any:
    """A list with commas, whose default is all the choices."""
    wanted = f"some of {', '.join(choices)}, with commas between"
    return setting(",".join(choices), help, wanted, lambda text: set(items(text)) <= set(choices))


def traced(spec: Any) -> Any:
    """Marks a number that no Python code branches on, so that a grid over it is one program."""
    return field(default=spec.default, metadata=spec.metadata | {"traced": True})


def adjustable(spec: Any) -> Any:
    """Marks a setting of a network that shapes no weight, so that a warm start may change it."""
    return field(default=spec.default, metadata=spec.metadata | {"adjustable": True})


def dropout(default: float, help: str) -> Any:
    """A dropout rate."""
    return adjustable(traced(fraction(default, help)))


def marked(mark: str, *groups: Any) -> set[str]:
    """The names of those settings of some classes that are `traced` or `adjustable`."""
    return {spec.name for group in groups for spec in fields(group) if spec.metadata.get(mark)}


def items(text: str) -> list[str]:
    """The items of a list with commas."""
    return [item.strip() for item in text.split(",")]


@dataclass(frozen=True, kw_only=True)
class Checked:
    """Settings that check their values' types and ranges when made."""

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            test = spec.metadata["test"]
            kind: type = type(spec.default)
            if isinstance(value, _CONVERTIBLE.get(kind, ())) and not isinstance(value, bool):
                value = kind(value)
                object.__setattr__(self, spec.name, value)
            if type(value) is not kind:
                wanted = f"of type {kind.__name__}"
            elif test and not test(value):
                wanted = spec.metadata["wanted"]
            else:
                continue
            raise SettingsError(f"--{spec.name} is {value!r}, but must be {wanted}.")

    def with_unchecked(self, values: Mapping[str, Any]) -> Self:
        """Returns a copy with those of these values that it has fields for, such as JAX tracers."""
        changed = copy.copy(self)
        vars(changed).update({name: x for name, x in values.items() if name in vars(self)})
        return changed
