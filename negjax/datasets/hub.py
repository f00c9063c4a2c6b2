"""Fetches files from the Hugging Face hub, through its own cache."""

import logging
from pathlib import Path

from negjax.datasets.local import why_unreachable
from negjax.errors import NegjaxError

_log = logging.getLogger(__name__)


def from_hub(repository: str, name: str, remedy: str) -> Path:
    """Returns the local path of the file `name` in a repository. A cached file needs no network.

    If the download fails, `remedy` ends the error message and tells the user what to do.
    """
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(repository, name), str):
            return Path(cached)
        if hub.constants.HF_HUB_OFFLINE:
            reason: str | None = "HF_HUB_OFFLINE is set"
        else:
            reason = why_unreachable(hub.constants.ENDPOINT)
        if reason is None:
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
