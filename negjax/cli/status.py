"""Runs a command with its progress on standard error, and turns its end into an exit status."""

import errno
import io
import logging
import os
import sys
from collections.abc import Callable

from negjax import files
from negjax.errors import NegjaxError, SettingsError
from negjax.views.markup import printable

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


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
        _drop_output()
        return 141
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        print(f"negjax: {files.unwritable(error.filename or 'The output', error)}", file=sys.stderr)
        _drop_output()
        return 1
    except MemoryError:
        print("negjax: out of memory. Give it more, or split the input.", file=sys.stderr)
        return 1
    finally:
        log.handlers, log.propagate = [], True
    return 0


def _drop_output() -> None:
    """Keeps Python from trying again, as it ends, to write what could not be written."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
