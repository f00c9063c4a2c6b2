"""Fetches files from the Hugging Face hub, through its own cache."""

import logging
import re
from pathlib import Path

from negjax.datasets.local import why_unreachable
from negjax.errors import NegjaxError

SCHEME = re.compile(r"hf://?")  # `pathlib` collapses the two slashes into one.
_ADDRESS = re.compile(rf"{SCHEME.pattern}(?P<repository>[\w.-]+/[\w.-]+)/?(?:@(?P<revision>\S+))?")

_log = logging.getLogger(__name__)


def from_hub(repository: str, name: str, remedy: str) -> Path:
    """Returns the local path of the file `name` in a repository. A cached file needs no network.

    If the download fails, `remedy` ends the error message and tells the user what to do.
    """
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(repository, name), str):
            return Path(cached)
        if (reason := _why_offline()) is None:
            _log.info(
                "Downloading %s from %s. Later runs will use the cached copy.", name, repository
            )
            return Path(hub.hf_hub_download(repository, name))
    except Exception as error:  # The hub's errors have no narrower base class in common.
        reason = str(error).strip().partition("\n")[0]
    raise NegjaxError(
        f"{name} cannot be downloaded from {repository} on the Hugging Face hub ({reason}). "
        f"{remedy}"
    )


def folder_from_hub(address: str) -> Path:
    """Returns the local copy of the repository `hf://OWNER/NAME`, or of its `@REVISION`.

    The copy is brought up to date if the hub can be reached. Otherwise a cached copy is used.
    """
    import huggingface_hub as hub

    if not (match := _ADDRESS.fullmatch(address)):
        raise NegjaxError(f"{address}: write hf://OWNER/NAME, or hf://OWNER/NAME@REVISION.")
    reason = _why_offline()
    try:
        return Path(
            hub.snapshot_download(
                match["repository"], revision=match["revision"], local_files_only=bool(reason)
            )
        )
    except Exception as error:  # The hub's errors have no narrower base class in common.
        reason = reason or " ".join(str(error).split())[:300]
    raise NegjaxError(
        f"{address}: cannot be downloaded from the Hugging Face hub ({reason}). Check the name and "
        "the revision, and for a private model set HF_TOKEN."
    )


def _why_offline() -> str | None:
    from huggingface_hub import constants

    return (
        "HF_HUB_OFFLINE is set" if constants.HF_HUB_OFFLINE else why_unreachable(constants.ENDPOINT)
    )
