"""Runs a command with its progress on standard error, and turns its end into an exit status."""

import io
import logging
import os
import sys
from collections.abc import Callable

from negjax.errors import NegjaxError, SettingsError
from negjax.views.markup import printable


def exit_status(run: Callable[[], None]) -> int:
    """0 for success, 1 for bad input and 2 for bad flags. A bug keeps its traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Piped results are files like any other.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    log = logging.getLogger("negjax")
    log.handlers, log.propagate = [logging.StreamHandler()], False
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
    except BrokenPipeError:  # The reader, such as head, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        log.handlers, log.propagate = [], True
    return 0
