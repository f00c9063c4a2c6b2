"""Finds the word vectors that `--vectors` asks for."""

from pathlib import Path

from negjax.config import DataSettings
from negjax.datasets.catalogue import CATALOGUE
from negjax.datasets.hub import at_commit, from_hub
from negjax.datasets.local import in_data_folder

_REPOSITORY = "stanfordnlp/glove"
_ARCHIVE = "glove.6B.zip"
ZIP_MEMBER = "100d"  # The paper's size, of the four in that archive.
_REMEDY = "Give a copy of GloVe with --vectors=FILE, or train with --vectors=none."
# The files to look for in NEGJAX_DATA/vectors, in order of preference, and their descriptions.
_LOCAL_FILES = {
    "glove.6B.100d.txt": "GloVe 6B 100d from NEGJAX_DATA",
    "glove.6B.100d.txt.gz": "GloVe 6B 100d from NEGJAX_DATA",
    _ARCHIVE: "GloVe 6B 100d from NEGJAX_DATA",
    "glove.6B.100d.subset.txt.gz": "a subset of GloVe 6B 100d from NEGJAX_DATA, not the full set",
}


def find_vectors(settings: DataSettings) -> tuple[Path | None, str]:
    """Returns the path of the vectors (None for no vectors), and a description for the results."""
    choice = _choice(settings)
    if choice == "none":
        return None, "none"
    name, at, revision = choice.partition("@")
    if name != "glove":
        return Path(choice), choice
    if not revision and (local := _local_glove()):
        return local
    archive = from_hub(_REPOSITORY + at + revision, _ARCHIVE, _REMEDY)
    return archive, f"GloVe 6B 100d from {_REPOSITORY} on the Hugging Face hub"


def pinned_vectors(settings: DataSettings) -> str:
    """Returns `--vectors`, which becomes `glove@COMMIT` if the vectors come from the hub."""
    name, _, revision = _choice(settings).partition("@")
    if name != "glove" or (not revision and _local_glove()):
        return settings.vectors
    path, _ = find_vectors(settings)
    assert path
    return at_commit("glove", path)


def _choice(settings: DataSettings) -> str:
    if settings.vectors != "auto":
        return settings.vectors
    named = [CATALOGUE[x].language for x in settings.datasets if x in CATALOGUE]
    return "glove" if "en" in ([settings.language] if settings.train_file else named) else "none"


def _local_glove() -> tuple[Path, str] | None:
    for name, description in _LOCAL_FILES.items():
        if path := in_data_folder(f"vectors/{name}"):
            return path, description
    return None
