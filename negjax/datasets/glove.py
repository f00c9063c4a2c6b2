"""Finds the word vectors that `--vectors` asks for."""

import logging
from pathlib import Path

from negjax.config import DataSettings
from negjax.datasets.catalogue import CATALOGUE
from negjax.datasets.local import in_data_folder, why_unreachable
from negjax.errors import NegjaxError

_REPOSITORY, _ARCHIVE = "stanfordnlp/glove", "glove.6B.zip"
_LOCAL = {
    "glove.6B.100d.txt": "GloVe 6B 100d from NEGJAX_DATA",
    "glove.6B.100d.txt.gz": "GloVe 6B 100d from NEGJAX_DATA",
    _ARCHIVE: "GloVe 6B 100d from NEGJAX_DATA",
    "glove.6B.100d.subset.txt.gz": "a subset of GloVe 6B 100d from NEGJAX_DATA, not the full set",
}

_log = logging.getLogger(__name__)


def find_vectors(settings: DataSettings) -> tuple[Path | None, str]:
    """The file to read, if any, and a description for the run's record."""
    choice = settings.vectors
    if choice == "auto":
        corpus = CATALOGUE.get(settings.dataset)
        choice = "glove" if settings.train_file or (corpus and corpus.is_english) else "none"
    if choice == "none":
        return None, "none"
    if choice != "glove":
        return Path(choice), choice
    for name, description in _LOCAL.items():
        if path := in_data_folder(f"vectors/{name}"):
            return path, description
    return _from_hub(), f"GloVe 6B 100d from {_REPOSITORY} on the Hugging Face hub"


def _from_hub() -> Path:
    import huggingface_hub as hub

    if isinstance(cached := hub.try_to_load_from_cache(_REPOSITORY, _ARCHIVE), str):
        return Path(cached)
    if hub.constants.HF_HUB_OFFLINE:
        reason: str | None = "HF_HUB_OFFLINE is set"
    else:
        reason = why_unreachable(hub.constants.ENDPOINT)
    if reason is None:
        _log.info("Downloading %s (822 MB), once.", _ARCHIVE)
        try:
            return Path(hub.hf_hub_download(_REPOSITORY, _ARCHIVE))
        except Exception as error:  # The hub's errors share no base but this.
            reason = str(error).strip().partition("\n")[0]
    raise NegjaxError(
        f"GloVe is missing, and {_ARCHIVE} cannot be downloaded from {_REPOSITORY} on the Hugging "
        f"Face hub ({reason}). Give a copy with --vectors=FILE, or train with --vectors=none."
    )
