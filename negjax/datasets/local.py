"""Finds data that is on this machine already, and checks quickly whether a server is reachable."""

import os
import threading
from pathlib import Path

from negjax.errors import NegjaxError
from negjax.files import expanded, visible_files

TIMEOUT_SECONDS = 5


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

    tensorflow-datasets retries for minutes, so this sends a single request, with the same client.
    It does so from a thread, because the request's timeout does not cover the DNS lookup.
    """
    import requests

    reason: list[str | None] = [f"no answer in {TIMEOUT_SECONDS} seconds"]

    def probe() -> None:
        try:
            requests.head(url, timeout=TIMEOUT_SECONDS)  # The download reports any HTTP error.
            reason[0] = None
        except requests.RequestException as error:
            cause: BaseException = error
            while earlier := cause.__cause__ or cause.__context__:
                cause = earlier
            reason[0] = str(cause)

    thread = threading.Thread(target=probe, daemon=True)
    thread.start()
    thread.join(TIMEOUT_SECONDS)
    return reason[0]
