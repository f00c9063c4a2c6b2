"""The command line: turns flags into calls, and errors into one line and an exit status."""

import io
import logging
import os
import sys
from collections.abc import Sequence

import negjax
from negjax.cli import convert, evaluate, predict, train
from negjax.errors import NegjaxError, SettingsError
from negjax.views.markup import printable

_COMMANDS = {m.COMMAND.name: m.COMMAND for m in (train, predict, evaluate, convert)}
_HELP = {"--help", "-help", "-h", "--helpfull", "--helpshort"}


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs the command that the first argument names, and returns the exit status."""
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):  # Piped results are files like any other.
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    log, handler = logging.getLogger("negjax"), logging.StreamHandler()
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        _dispatch(name, rest)
        sys.stdout.flush()
    except NegjaxError as error:
        print(f"negjax: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, SettingsError) else 1
    except KeyboardInterrupt:
        advice = " Run the same command to go on from the last epoch." if name == "train" else ""
        print(f"negjax: interrupted.{advice}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        log.handlers, log.propagate = [], True
    return 0


def _dispatch(name: str, arguments: Sequence[str]) -> None:
    if name == "--version":
        print(f"negjax {negjax.__version__}")
    elif name in _HELP:
        print("usage: negjax COMMAND [--help] [--name=value ...]\n")
        print("\n".join(f"  {c.name:10}{c.summary}" for c in _COMMANDS.values()))
    elif name not in _COMMANDS:
        raise SettingsError(f"There is no command {name!r}. Choose {', '.join(_COMMANDS)}.")
    elif _HELP.intersection(arguments):
        print(_COMMANDS[name].help())
    else:
        _COMMANDS[name].run(**_COMMANDS[name].parse(arguments))
