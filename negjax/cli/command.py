"""The `Command` type, which parses its flags and prints its help."""

import itertools
import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from negjax import flags
from negjax.errors import SettingsError
from negjax.flags import Flag

HELP = {"--help", "-help", "-h", "--helpfull", "--helpshort"}
_WIDTH = 100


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
        usual: The flags that `--help` shows, if not all. `--helpfull` shows every one.
        notes: Paragraphs for the end of `--helpfull`.
    """

    name: str
    summary: str
    example: str
    groups: dict[str, list[Flag]]
    run: Callable[..., None]
    only_given: bool = False
    usual: Collection[str] = ()
    notes: Sequence[str] = ()

    def __call__(self, arguments: Sequence[str]) -> None:
        """Runs the command, or prints its help."""
        if HELP.intersection(arguments):
            print(self.help(full="--helpfull" in arguments or not self.usual))
        else:
            self.run(**self.parse(arguments))

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Returns the flags' values by name."""
        known = list(itertools.chain(*self.groups.values()))
        values = {x.name: x.default for x in known if x.required or not self.only_given}
        values |= flags.parse(known, arguments, self.name)
        for flag in known:
            if flag.required and not values[flag.name]:
                raise SettingsError(f"--{flag.name} is needed. For example: {self.example}")
        return values

    def help(self, full: bool) -> str:
        """What `--help` or `--helpfull` prints."""
        by_name = {flag.name: flag for group in self.groups.values() for flag in group}
        groups = self.groups if full else {"The usual flags": [by_name[x] for x in self.usual]}
        lines = [f"{self.name}: {self.summary}", "", f"  {self.example}"]
        for heading, group in groups.items():
            lines += ["", *textwrap.wrap(f"{heading}:", _WIDTH)]
            for flag in group:
                usage = f"--{flag.name}={'' if flag.default == () else flag.default}"
                if isinstance(flag.default, bool):
                    usage = f"--[no]{flag.name} ({'on' if flag.default else 'off'})"
                prefix = f"  {usage} ".ljust(32)
                lines += textwrap.wrap(
                    flag.help, _WIDTH, initial_indent=prefix, subsequent_indent=" " * 32
                )
        rest = "--helpfull lists every flag, and the defaults of the other systems."
        flagfile = "--flagfile=FILE reads flags from a file. A repeated flag takes its last value."
        for note in [*(self.notes if full else [rest]), flagfile]:
            lines += ["", *textwrap.wrap(note, _WIDTH, break_on_hyphens=False)]
        return "\n".join(lines)
