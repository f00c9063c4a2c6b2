"""Loads the training data of a status model: a user's files of labelled terms."""

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings
from negjax.datasets import Dataset, paths_in
from negjax.datasets.folds import with_dev_set
from negjax.errors import FormatError
from negjax.formats.terms import read_labelled
from negjax.text.passages import labelled_passages


def read(path: files.PathLike) -> list[Sentence]:
    """Reads a file as the passages that hold its terms."""
    passages: list[Sentence] = []
    for where, text in read_labelled(path):
        own = list(labelled_passages(text, where))
        if text.terms and not own:
            raise FormatError(f"{where}: this term has no word in it. Correct its offsets.")
        passages += own
    if not passages:
        raise FormatError(f"{path}: holds no labelled terms. Check that it is the right file.")
    return passages


def load(settings: DataSettings) -> Dataset:
    """Loads the files that the settings name. The test set is read only if `score_test` is set."""
    splits = ["train", "dev", "test"] if settings.score_test else ["train", "dev"]
    paths = {split: path for split in splits if (path := getattr(settings, f"{split}_file"))}
    passages = {
        split: [passage for path in paths_in(listed) for passage in read(path)]
        for split, listed in paths.items()
    }
    return Dataset(with_dev_set(passages), ", ".join(paths.values()))
