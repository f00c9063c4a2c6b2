"""The kinds of field that settings are made of, each of which knows what it may hold."""

import math
import numbers
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from negjax.errors import SettingsError

# What a caller in Python may pass for a setting of each type.
_ALSO: dict[type, type] = {str: os.PathLike, int: numbers.Integral, float: numbers.Real}


def setting(
    default: Any, help: str, wanted: str = "", test: Callable[[Any], bool] | None = None
) -> Any:
    """A field with its help text, and perhaps a test with words for what that wants."""
    return field(default=default, metadata={"help": help, "wanted": wanted, "test": test})


def count(default: int, help: str, least: int = 1) -> Any:
    """A whole number."""
    return setting(default, help, f"from {least} to 2^31 - 1", lambda n: least <= n < 2**31)


def fraction(default: float, help: str) -> Any:
    """A rate or a share."""
    return setting(default, help, "at least 0 and below 1", lambda x: 0 <= x < 1)


def portion(default: float, help: str) -> Any:
    """A share that may be everything, but not nothing."""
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


def items(text: str) -> list[str]:
    """The items of a list with commas."""
    return [item.strip() for item in text.split(",")]


@dataclass(frozen=True, kw_only=True)
class Checked:
    """Settings that check their values' types and ranges when made."""

    def __post_init__(self) -> None:
        for own in fields(self):
            value, test = getattr(self, own.name), own.metadata["test"]
            kind: type = type(own.default)
            if isinstance(value, _ALSO.get(kind, ())) and not isinstance(value, bool):
                value = kind(value)
                object.__setattr__(self, own.name, value)
            if type(value) is not kind:
                wanted = f"of type {kind.__name__}"
            elif test and not test(value):
                wanted = own.metadata["wanted"]
            else:
                continue
            raise SettingsError(f"--{own.name} is {value!r}, but must be {wanted}.")
