"""Runs a command, logs to standard error, and turns the outcome into an exit status."""

import errno
import io
import logging
import os
import sys
from collections.abc import Callable

from negjax import files
from negjax.errors import NegjaxError, SettingsError
from negjax.views.markup import printable

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def exit_status(run: Callable[[], None]) -> int:
    """Calls `run`, and returns 0 for success, 1 for bad input or 2 for bad flags.

    Running out of memory or disk space also gives 1. An interrupt gives 130 and a closed pipe 141,
    as in a shell. Any other exception is a bug, and keeps its traceback.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # Piped output is encoded like an output file.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if sys.unraisablehook is sys.__unraisablehook__:
        sys.unraisablehook = _hide_abandoned_work
    log = logging.getLogger("negjax")
    log.handlers = [logging.StreamHandler()]
    log.handlers[0].setFormatter(_PrintableFormatter())
    log.propagate = False
    log.setLevel(logging.INFO)
    try:
        run()
        sys.stdout.flush()
    except NegjaxError as error:
        print(f"negjax: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, SettingsError) else 1
    except KeyboardInterrupt as interrupt:
        print(f"negjax: interrupted. {interrupt}".rstrip(), file=sys.stderr)
        return 130
    except BrokenPipeError:  # The program that reads the output, such as head, has closed the pipe.
        _discard_stdout()
        return 141
    except OSError as error:
        if error.errno not in _OUT_OF_SPACE:
            raise
        print(f"negjax: {files.unwritable(error.filename or 'The output', error)}", file=sys.stderr)
        _discard_stdout()
        return 1
    except MemoryError:
        print("negjax: out of memory. Provide more memory, or split the input.", file=sys.stderr)
        return 1
    finally:
        log.handlers = []
        log.propagate = True
    return 0


class _PrintableFormatter(logging.Formatter):
    """Escapes control characters, since a message may quote a name from the user's input."""

    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, super().format(record).split("\n")))


def _hide_abandoned_work(unraisable: "sys.UnraisableHookArgs") -> None:
    """When one array of a checkpoint fails, Orbax closes the event loop that the rest report to."""
    if str(unraisable.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(unraisable)


def _discard_stdout() -> None:
    """Points standard output at the null device, so that Python's flush at exit cannot fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
