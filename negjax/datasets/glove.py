"""Finds the word vectors that `--vectors` asks for."""

from pathlib import Path

from negjax.config import DataSettings
from negjax.datasets.catalogue import CATALOGUE
from negjax.datasets.hub import from_hub
from negjax.datasets.local import in_data_folder

_REPOSITORY = "stanfordnlp/glove"
_ARCHIVE = "glove.6B.zip"
# The files to look for in NEGJAX_DATA/vectors, in order of preference, and their descriptions.
_LOCAL_FILES = {
    "glove.6B.100d.txt": "GloVe 6B 100d from NEGJAX_DATA",
    "glove.6B.100d.txt.gz": "GloVe 6B 100d from NEGJAX_DATA",
    _ARCHIVE: "GloVe 6B 100d from NEGJAX_DATA",
    "glove.6B.100d.subset.txt.gz": "a subset of GloVe 6B 100d from NEGJAX_DATA, not the full set",
}


def find_vectors(settings: DataSettings) -> tuple[Path | None, str]:
    """Returns the path of the vectors (None for no vectors), and a description for the results."""
    choice = settings.vectors
    if choice == "auto":
        has_english = any(CATALOGUE[x].is_english for x in settings.datasets if x in CATALOGUE)
        choice = "glove" if settings.train_file or has_english else "none"
    if choice == "none":
        return None, "none"
    if choice != "glove":
        return Path(choice), choice
    for name, description in _LOCAL_FILES.items():
        if path := in_data_folder(f"vectors/{name}"):
            return path, description
    remedy = "Give a copy of GloVe with --vectors=FILE, or train with --vectors=none."
    archive = from_hub(_REPOSITORY, _ARCHIVE, remedy)
    return archive, f"GloVe 6B 100d from {_REPOSITORY} on the Hugging Face hub"
