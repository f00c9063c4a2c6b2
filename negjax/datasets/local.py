"""Finds data that is on this machine already, and tells quickly whether more can be fetched."""

import os
import threading
import urllib.error
import urllib.request
from pathlib import Path

from negjax.errors import NegjaxError
from negjax.files import expanded

_PATIENCE_SECONDS = 5


def in_data_folder(relative: str) -> Path | None:
    """A file under `NEGJAX_DATA`, if it is there."""
    folder = os.environ.get("NEGJAX_DATA")
    if not folder:
        return None
    if not expanded(folder).is_dir():
        raise NegjaxError(f"NEGJAX_DATA is {folder}, which is no folder. Correct it, or unset it.")
    path = expanded(folder) / relative
    return path if path.is_file() else None


def why_unreachable(url: str) -> str | None:
    """What keeps a server from answering, if anything.

    Download libraries retry for minutes, or wait for ever. This asks once, and from a thread,
    because a timeout does not cover the looking up of a name.
    """
    reason: list[str | None] = [f"no answer in {_PATIENCE_SECONDS} seconds"]

    def ask() -> None:
        try:
            request = urllib.request.Request(url, method="HEAD")
            urllib.request.urlopen(request, timeout=_PATIENCE_SECONDS).close()
            reason[0] = None
        except urllib.error.HTTPError:
            reason[0] = None  # The server is there; the download will say what it refuses.
        except (OSError, ValueError) as error:
            reason[0] = str(getattr(error, "reason", error))

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(_PATIENCE_SECONDS)
    return reason[0]
