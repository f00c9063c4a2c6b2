"""The `Command` and `Flag` types, with flag parsing, flagfiles and `--help`."""

import difflib
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from absl import flags

from negjax import files, flagfiles
from negjax.errors import SettingsError

HELP = {"--help", "-help", "-h", "--helpfull", "--helpshort"}
_DEFINE: dict[type, Callable[..., object]] = {
    bool: flags.DEFINE_bool,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    str: flags.DEFINE_string,
    tuple: flags.DEFINE_multi_string,
}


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


@dataclass(frozen=True)
class Command:
    """A command-line command.

    Attributes:
        name: What the user types, such as `negjax train`.
        summary: One line that says what the command does.
        example: A full command line, shown in the help and when a required flag is missing.
        groups: The flags, listed under their headings in the help.
        run: The function that does the work. It takes the flags as keyword arguments.
        only_given: Pass `run` only the required flags and those that the user gave, so that its
            defaults apply to the rest.
    """

    name: str
    summary: str
    example: str
    groups: dict[str, list[Flag]]
    run: Callable[..., None]
    only_given: bool = False

    def __call__(self, arguments: Sequence[str]) -> None:
        """Runs the command, or prints its help."""
        if HELP.intersection(arguments):
            print(self.help())
        else:
            self.run(**self.parse(arguments, self.only_given))

    def parse(self, arguments: Sequence[str], only_given: bool = False) -> dict[str, Any]:
        """Returns the flags' values by name. If a flag is repeated, its last value wins."""
        flags_by_name = {flag.name: flag for group in self.groups.values() for flag in group}
        values = flags.FlagValues()  # Not absl's global set, where commands would collide.
        for flag in flags_by_name.values():
            _DEFINE[type(flag.default)](flag.name, flag.default, flag.help, flag_values=values)
        for where, words in _expand_flagfiles(arguments, "", ()):
            self._apply(values, words, where)
        for flag in flags_by_name.values():
            if flag.required and not values[flag.name].value:
                raise SettingsError(f"--{flag.name} is needed. For example: {self.example}")
        return {
            name: values[name].value
            for name, flag in flags_by_name.items()
            if flag.required or values[name].present or not only_given
        }

    def _apply(self, values: flags.FlagValues, words: list[str], where: str) -> None:
        see_help = f"See {self.name} --help."
        try:
            _, *leftovers = values([self.name, *words])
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

    def help(self) -> str:
        """What `--help` prints."""
        lines = [f"{self.name}: {self.summary}", "", f"  {self.example}"]
        for heading, group in self.groups.items():
            lines += ["", f"{heading}:"]
            for flag in group:
                usage = f"--{flag.name}={'' if flag.default == () else flag.default}"
                if isinstance(flag.default, bool):
                    usage = f"--[no]{flag.name} ({'on' if flag.default else 'off'})"
                prefix = f"  {usage} ".ljust(32)
                lines += textwrap.wrap(
                    flag.help, 100, initial_indent=prefix, subsequent_indent=" " * 32
                )
        lines += [
            "",
            "--flagfile=FILE reads flags from a file. If a flag is repeated, its last value wins.",
        ]
        return "\n".join(lines)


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
        if number == 1 and flagfiles.is_title(line):
            files.note_title(f"{path}:{number}", line.strip())
            continue
        here = f"{path}:{number}: "
        yield from _expand_flagfiles(flagfiles.split(line, here), here, (*parents, path.resolve()))
