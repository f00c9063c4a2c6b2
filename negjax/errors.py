"""The errors that bad input raises. A command prints such an error as a single line."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_T = TypeVar("_T")


class NegjaxError(Exception):
    """An error that the user can correct, such as a bad file, setting or argument.

    The message says where the problem is, what it is, and what to do about it. This is the base
    class of all the errors that negjax raises for bad input.

    Example:
        >>> import negjax
        >>> try:
        ...     negjax.read("missing.conllu")
        ... except negjax.NegjaxError as error:
        ...     print(error)
        missing.conllu: no such file. Check the path.
    """


class FormatError(NegjaxError):
    """A file does not follow its format."""


class SettingsError(NegjaxError):
    """A setting is out of range, or contradicts another."""


class BusyError(NegjaxError):
    """Another process is using a folder."""


class DivergenceError(NegjaxError):
    """The loss of every seed of a run has ceased to be finite."""


class DeviceMemoryError(NegjaxError):
    """A device has run out of memory."""


def attempt(read: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T | FormatError:
    """Calls `read`, and returns its result or the `FormatError` that it raised.

    This lets a reader report a bad record and continue with the next one.
    """
    try:
        return read(*args, **kwargs)
    except FormatError as error:
        return error


def or_raise(result: _T | FormatError) -> _T:
    """Returns a reader's result, or raises the error that the reader gave in its place."""
    if isinstance(result, FormatError):
        raise result
    return result
