"""The errors that bad input raises. A command shows one as a single line."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class NegjaxError(Exception):
    """Something that the user can put right: the message says where, what, and what to do."""


class FormatError(NegjaxError):
    """A file is not what its format requires."""


class SettingsError(NegjaxError):
    """A setting is out of range, or contradicts another."""


class BusyError(NegjaxError):
    """Another process is using a folder."""


def attempt(read: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T | FormatError:
    """What is read, or else what is wrong with it, so that a reader can go on to what follows."""
    try:
        return read(*args, **kwargs)
    except FormatError as error:
        return error
