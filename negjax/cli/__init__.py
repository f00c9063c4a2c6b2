"""The command line: turns flags into calls, and errors into one line and an exit status."""

import sys
from collections.abc import Sequence

import negjax
from negjax.cli import compare, convert, evaluate, predict, project, report, sweep, train
from negjax.cli.command import HELP
from negjax.cli.status import exit_status
from negjax.errors import SettingsError

_COMMANDS = {
    "train": train.COMMAND,
    "sweep": sweep.COMMAND,
    "predict": predict.COMMAND,
    "evaluate": evaluate.COMMAND,
    "compare": compare.COMMAND,
    "report": report.COMMAND,
    "convert": convert.COMMAND,
    "project": project.COMMAND,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command that the first argument names, and returns the exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    return exit_status(lambda: _dispatch(name, rest))


def _dispatch(name: str, arguments: Sequence[str]) -> None:
    if name == "--version":
        print(f"negjax {negjax.__version__}")
    elif name in HELP:
        print("usage: negjax COMMAND [--help] [--name=value ...]\n")
        print("\n".join(f"  {name:10}{command.summary}" for name, command in _COMMANDS.items()))
    elif name in _COMMANDS:
        _COMMANDS[name](arguments)
    else:
        raise SettingsError(f"There is no command {name!r}. Choose {', '.join(_COMMANDS)}.")
