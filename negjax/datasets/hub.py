"""Fetches files from the Hugging Face hub, through its own cache.

A repository is named `OWNER/NAME`, or `OWNER/NAME@REVISION`. Each download begins with one request
that has a timeout, since the hub's client would otherwise retry for minutes, or wait for ever.
"""

import logging
import re
from pathlib import Path

from negjax.datasets.local import TIMEOUT_SECONDS
from negjax.errors import NegjaxError

SCHEME = re.compile(r"hf://?")  # `pathlib` collapses the two slashes into one.
_ADDRESS = re.compile(rf"{SCHEME.pattern}(?P<repository>[\w.-]+/[\w.-]+)/?(?:@(?P<revision>\S+))?")
_COMMIT = re.compile(r"@[0-9a-f]{40}$")

_log = logging.getLogger(__name__)


def at_commit(name: str, cached: Path) -> str:
    """Returns a name with the commit of a path in the cache, in place of any revision."""
    commit = next(x.name for x in (cached, *cached.parents) if x.parent.name == "snapshots")
    return f"{name.partition('@')[0]}@{commit}"


def without_commit(name: str) -> str:
    """Returns a name without the commit that `at_commit` may have added."""
    return _COMMIT.sub("", name)


def from_hub(repository: str, name: str, remedy: str) -> Path:
    """Returns the local path of the file `name` in a repository. A cached file needs no network.

    If the download fails, `remedy` ends the error message and tells the user what to do.
    """
    import huggingface_hub as hub

    repo_id, _, given = repository.partition("@")
    revision = given or None
    try:
        if isinstance(cached := hub.try_to_load_from_cache(repo_id, name, revision=revision), str):
            return Path(cached)
        url = hub.hf_hub_url(repo_id, name, revision=revision)
        hub.get_hf_file_metadata(url, timeout=TIMEOUT_SECONDS)
        _log.info("Downloading %s from %s. Later runs will use the cached copy.", name, repository)
        return Path(hub.hf_hub_download(repo_id, name, revision=revision))
    except Exception as error:  # The hub's errors have no narrower base class in common.
        raise NegjaxError(
            f"{name} cannot be downloaded from {repository} on the Hugging Face hub "
            f"({_summary(error)}). {remedy}"
        ) from None


def folder_from_hub(address: str) -> Path:
    """Returns the local copy of the repository `hf://OWNER/NAME`, or of its `@REVISION`.

    The copy is brought up to date if that can be done. Otherwise the cached copy is used.
    """
    import huggingface_hub as hub

    if not (match := _ADDRESS.fullmatch(address)):
        raise NegjaxError(f"{address}: write hf://OWNER/NAME, or hf://OWNER/NAME@REVISION.")
    repository, revision = match["repository"], match["revision"]
    commit = None
    try:
        commit = hub.repo_info(repository, revision=revision, timeout=TIMEOUT_SECONDS).sha
        # A download by a branch's name would move the cached branch before the files had arrived.
        hub.snapshot_download(repository, revision=commit)
        return Path(hub.snapshot_download(repository, revision=revision))
    except Exception as error:  # The hub's errors have no narrower base class in common.
        reason = _summary(error)
    try:
        cached = Path(hub.snapshot_download(repository, revision=revision, local_files_only=True))
    except Exception:
        raise NegjaxError(
            f"{address}: cannot be downloaded from the Hugging Face hub ({reason}). Check the name "
            "and the revision, and for a private model set HF_TOKEN."
        ) from None
    if commit not in (None, cached.name):
        _log.warning("%s cannot be updated (%s), so %s is used.", address, reason, cached.name)
    return cached


def _summary(error: Exception) -> str:
    return " ".join(str(error).split())[:300] or type(error).__name__
