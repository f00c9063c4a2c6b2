"""The command line: turns flags into calls, and errors into one line and an exit status."""

import atexit
import gc
import importlib
import sys
from collections.abc import Sequence

import negjax
from negjax.cli.command import HELP, Command
from negjax.cli.status import exit_status
from negjax.errors import SettingsError
from negjax.runs.interrupts import SigtermHandler

_INTERRUPTED = 130
_TERMINATED = 143
# Each is a module of this package, which has a `COMMAND`.
_COMMANDS = (
    *("train", "sweep", "merge", "predict", "evaluate", "compare", "report"),
    *("export", "convert", "project", "sample"),
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command that the first argument names, and returns the exit status.

    SIGTERM stops a command as Ctrl-C does, but gives the status 143, as in a shell.
    """
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    gc.set_threshold(200_000)  # Importing, reading and tracing make many objects, and few cycles.
    sigterm = SigtermHandler()

    def run() -> None:
        with sigterm:
            _dispatch(name, rest)

    status = exit_status(run)
    atexit.register(gc.freeze)  # Or Python would spend a third of a second on garbage as it ends.
    return _TERMINATED if status == _INTERRUPTED and sigterm.received else status


def _dispatch(name: str, arguments: Sequence[str]) -> None:
    if name == "--version":
        print(f"negjax {negjax.__version__}")
    elif name in HELP:
        print("usage: negjax COMMAND [--help] [--name=value ...]\n")
        print("\n".join(f"  {name:10}{_command(name).summary}" for name in _COMMANDS))
    elif name in _COMMANDS:
        _command(name)(arguments)
    else:
        raise SettingsError(f"There is no command {name!r}. Choose {', '.join(_COMMANDS)}.")


def _command(name: str) -> Command:
    return importlib.import_module(f"negjax.cli.{name}").COMMAND
