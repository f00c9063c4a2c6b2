"""Downloads pinned files through tensorflow-datasets, into its cache."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from negjax.datasets.catalogue import Source
from negjax.datasets.local import why_unreachable
from negjax.errors import NegjaxError
from negjax.files import expanded

_DATASET = "negjax"  # The folder within TFDS's downloads.
_LISTED_FILES = 6  # A message names no more files than this.

_log = logging.getLogger(__name__)


def download(sources: Sequence[Source], folder: Path | None = None) -> dict[Source, Path]:
    """Returns each file's local path, downloading it unless an intact copy is cached.

    `folder` is the TFDS download folder, by default `downloads` in the TFDS data directory.
    """
    if folder is None:
        root = os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
        folder = expanded(root) / "downloads"
    cached = [path for path in (folder / _DATASET).glob("*") if path.is_file()]
    paths = {source: path for source in sources for path in cached if source.matches(path)}
    missing = [source for source in sources if source not in paths]
    if missing and (reason := why_unreachable(missing[0].url)):
        raise _unavailable(missing, reason)
    for index, source in enumerate(missing):
        try:
            paths[source] = _fetch(source, folder)
        except Exception as error:  # TFDS passes on the errors of several libraries.
            reason = str(error).partition("\n")[0][:200]
            if type(error).__name__ == "NonMatchingChecksumError":
                reason = "the downloaded file has the wrong checksum"
            raise _unavailable(missing[index:], reason) from error
    return paths


def _fetch(source: Source, folder: Path) -> Path:
    import tensorflow_datasets as tfds

    _log.info("Downloading %s", source.url)
    tfds.disable_progress_bar()  # The files are small, and progress bars would garble a log.
    pin = tfds.download.checksums.UrlInfo(
        size=tfds.core.utils.Size(source.size),
        checksum=source.sha256,
        filename=Path(source.path).name,
    )
    manager = tfds.download.DownloadManager(
        download_dir=folder,
        dataset_name=_DATASET,
        url_infos={source.url: pin},
        force_checksums_validation=True,
        force_download=True,  # TFDS would trust a cached copy that has been damaged since.
    )
    return Path(manager.download(source.url))


def list_files(paths: Sequence[str]) -> str:
    """Lists the first few of some files for a message, and counts the rest."""
    rest = len(paths) - _LISTED_FILES
    return ", ".join(paths[:_LISTED_FILES]) + (f" and {rest} more" if rest > 0 else "")


def _unavailable(missing: Sequence[Source], reason: str) -> NegjaxError:
    names = list_files([source.path for source in missing])
    return NegjaxError(
        f"Missing {names}: cannot download {missing[0].url} "
        f"({reason}). Put the files in a folder under those paths and set NEGJAX_DATA to it, or "
        "try --dataset=sample, which needs no download."
    )
