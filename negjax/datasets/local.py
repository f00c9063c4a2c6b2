"""Finds data that is on this machine already, and checks quickly whether a server is reachable."""

import os
import threading
import urllib.error
import urllib.request
from pathlib import Path

from negjax.errors import NegjaxError
from negjax.files import expanded, visible_files

_TIMEOUT_SECONDS = 5


def in_data_folder(relative: str) -> Path | None:
    """Returns the path of a file under `NEGJAX_DATA`, or None if it is not there."""
    folder = _data_folder()
    return folder / relative if folder and (folder / relative).is_file() else None


def below_data_folder(subfolder: str) -> dict[str, Path]:
    """Returns the visible files in a subfolder of `NEGJAX_DATA`, by their paths from there."""
    if not (folder := _data_folder()):
        return {}
    paths = (subfolder / path for path in visible_files(folder / subfolder))
    return {path.as_posix(): folder / path for path in paths}


def _data_folder() -> Path | None:
    folder = os.environ.get("NEGJAX_DATA")
    if folder and not expanded(folder).is_dir():
        raise NegjaxError(f"NEGJAX_DATA is {folder}, which is not a folder. Correct or unset it.")
    return expanded(folder) if folder else None


def why_unreachable(url: str) -> str | None:
    """Returns the reason why the server at `url` cannot be reached, or None if it answers.

    Download libraries retry for minutes, or wait for ever, so this sends a single request instead.
    It does so from a thread, because the request's timeout does not cover the DNS lookup.
    """
    reason: list[str | None] = [f"no answer in {_TIMEOUT_SECONDS} seconds"]

    def probe() -> None:
        try:
            request = urllib.request.Request(url, method="HEAD")
            urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS).close()
            reason[0] = None
        except urllib.error.HTTPError:
            reason[0] = None  # The server answered. The download will report any HTTP error.
        except (OSError, ValueError) as error:
            reason[0] = str(getattr(error, "reason", error))

    thread = threading.Thread(target=probe, daemon=True)
    thread.start()
    thread.join(_TIMEOUT_SECONDS)
    return reason[0]
