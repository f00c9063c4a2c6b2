"""Parses flags with absl, and reads and writes flagfiles.

A flagfile may be written as for absl or as for a shell. A line has flags, and then perhaps a
comment. A value runs up to the next flag or comment, so it may have spaces in it. A value in quotes
may hold anything else too, except for a line break.
"""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from negjax import files
from negjax.errors import SettingsError

_COMMENT = r"#|//"
# The blanks before another flag or a comment, or a shell's backslash at the end of a line.
_END = rf"\s*$|\s+(?=[-\u2013\u2014]+[A-Za-z]|{_COMMENT})|\s+\\$"
_QUOTES = {'"': '"', "'": "'", "\u201c": "\u201d", "\u2018": "\u2019"}
_QUOTED = "|".join(f"{opening}.*?{closing}" for opening, closing in _QUOTES.items())
_FLAG = re.compile(
    rf"(?P<name>--?\w+)(?:\s*=(?:\s*(?P<quoted>{_QUOTED})|(?P<plain>.*?)))?(?:{_END})"
)


@dataclass(frozen=True)
class Flag:
    """A flag, whose type is that of its default. If that is a tuple, the flag can be repeated."""

    name: str
    default: bool | int | float | str | tuple[str, ...]
    help: str
    required: bool = False


def flags_of(group: Any) -> list[Flag]:
    """Makes a flag for each field of a settings dataclass."""
    return [Flag(f.name, getattr(group, f.name), f.metadata["help"]) for f in fields(group)]


def parse(known: Iterable[Flag], arguments: Sequence[str], command: str) -> dict[str, Any]:
    """Returns the values of the flags that are given. If one is repeated, its last value wins."""
    from absl import flags

    define: dict[type, Any] = {
        bool: flags.DEFINE_bool,
        int: flags.DEFINE_integer,
        float: flags.DEFINE_float,
        str: flags.DEFINE_string,
        tuple: flags.DEFINE_multi_string,
    }
    values = flags.FlagValues()  # Not absl's global set, where commands would collide.
    for flag in {flag.name: flag for flag in known}.values():
        define[type(flag.default)](flag.name, flag.default, flag.help, flag_values=values)
    see_help = f"See {command} --helpfull."
    for where, words in _expand_flagfiles(arguments, "", ()):
        try:
            _, *leftovers = values([command, *words])
        except flags.UnrecognizedFlagError as error:
            suggestions = difflib.get_close_matches(error.flagname, list(values), n=1)
            remedy = f"Did you mean --{suggestions[0]}?" if suggestions else see_help
            raise SettingsError(f"{where}There is no flag --{error.flagname}. {remedy}") from None
        except flags.Error as error:
            raise SettingsError(f"{where}{error}. {see_help}") from None
        if leftovers:
            raise SettingsError(
                f"{where}{leftovers[0]!r} is not a flag. Write --name=value. For a "
                "boolean flag, write --name to turn it on or --noname to turn it off."
            )
    return {name: values[name].value for name in values if values[name].present}


def _expand_flagfiles(
    arguments: Sequence[str], where: str, parents: tuple[Path, ...]
) -> Iterator[tuple[str, list[str]]]:
    """Yields groups of arguments, replacing each `--flagfile` with the flags in that file.

    Each group comes with a prefix for error messages: `file:line: `, or nothing on the command
    line. `parents` lists the flagfiles that are being read, outermost first.

    absl can read flagfiles itself, but not as every editor saves them, and without line numbers.
    """
    pending: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = argument.partition("=")
        if name not in ("--flagfile", "-flagfile"):
            pending.append(argument)
            continue
        yield where, pending
        pending = []
        yield from _read_flagfile(Path(value if equals else next(remaining, "")), where, parents)
    yield where, pending


def _read_flagfile(
    path: Path, where: str, parents: tuple[Path, ...]
) -> Iterator[tuple[str, list[str]]]:
    if not path.name:
        raise SettingsError(f"{where}--flagfile names no file. Write --flagfile=FILE.")
    if parents and not path.exists():  # As in absl, the working directory comes first.
        path = parents[-1].parent / path
    if path.resolve() in parents:
        raise SettingsError(f"{where}{path} includes itself. Remove this line.")
    for number, line in enumerate(files.read_lines(path), start=1):
        if number == 1 and _is_title(line):
            files.note_title(f"{path}:{number}", line.strip())
            continue
        here = f"{path}:{number}: "
        yield from _expand_flagfiles(_split(line, here), here, (*parents, path.resolve()))


def _is_title(line: str) -> bool:
    """Whether a line is some words of prose, which cannot be flags with or without their dashes."""
    return bool(re.fullmatch(r"[A-Z]\S* [^=_]+", line.strip())) and not re.search(r"\s-", line)


def _split(line: str, where: str) -> list[str]:
    """Returns the flags on a line, as arguments. `where` begins any error message."""
    rest = line.strip()
    arguments = []
    while rest and not re.match(_COMMENT, rest):
        match = _FLAG.match(rest)
        plain = (match["plain"] or "").strip() if match else ""
        if not match or plain[:1] in _QUOTES:
            raise SettingsError(
                f"{where}{rest[:60]!r} is not a flag. Write --name=value, --name or --noname, "
                "close any quotes, and begin a comment with #."
            )
        value = match["quoted"][1:-1] if match["quoted"] else plain
        has_value = match["quoted"] or match["plain"] is not None
        arguments.append(f"{match['name']}={value}" if has_value else match["name"])
        rest = rest[match.end() :]
    return arguments


def as_line(flag: str) -> str:
    """Returns a line that gives this argument, with its value in quotes only if it needs them."""
    name, _, value = flag.partition("=")
    for line in (flag, *(f"{name}={a}{value}{b}" for a, b in _QUOTES.items())):
        try:
            if _split(line, "") == [flag]:
                return line
        except SettingsError:
            continue
    return flag
