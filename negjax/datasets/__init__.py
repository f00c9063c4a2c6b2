"""Loads training data: a corpus from the catalogue, the bundled sample, or the user's files."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from negjax import formats
from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import Passage
from negjax.config import DataSettings
from negjax.datasets.catalogue import CATALOGUE, Source
from negjax.datasets.download import download
from negjax.datasets.local import in_data_folder
from negjax.errors import NegjaxError, SettingsError

SAMPLE = Path(__file__).with_name("sample")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """Annotated `train`, `dev` and perhaps `test` sentences, and where they came from."""

    splits: dict[str, list[Sentence]]
    source: str

    def fingerprints(self) -> dict[str, str]:
        """Returns a hash of each split's words and annotation, independent of the file format."""
        return {split: _fingerprint(sentences) for split, sentences in self.splits.items()}


def load(settings: DataSettings) -> Dataset:
    """Loads the data that the settings name. The test set is read only if `score_test` is set."""
    splits = ["train", "dev", "test"] if settings.score_test else ["train", "dev"]
    if settings.train_file:
        paths = {split: path for split in splits if (path := getattr(settings, f"{split}_file"))}
        sentences = {split: formats.read(path) for split, path in paths.items()}
        dataset = Dataset(sentences, ", ".join(paths.values()))
    elif settings.dataset == "sample":
        sentences = {split: formats.read(SAMPLE / f"{split}.conllup") for split in splits}
        dataset = Dataset(sentences, "the bundled sample, which is model-labelled")
    else:
        dataset = _from_catalogue(settings.dataset, splits)
    for split, split_sentences in dataset.splits.items():
        _check_annotated(split, split_sentences)
    return dataset


def check_name(name: str) -> None:
    """Raises an error unless this is the name of a dataset."""
    if name not in (*CATALOGUE, "sample"):
        raise SettingsError(
            f"There is no dataset {name!r}. Choose {', '.join(CATALOGUE)} or sample, or give "
            "--train_file and --dev_file."
        )


def fetch(sources: Sequence[Source]) -> dict[Source, Path]:
    """Returns each file's local path, downloading those that are not in `NEGJAX_DATA`."""
    paths = {source: path for source in sources if (path := in_data_folder(source.path))}
    return paths | download([source for source in sources if source not in paths])


def _from_catalogue(name: str, splits: Sequence[str]) -> Dataset:
    check_name(name)
    corpus = CATALOGUE[name]
    paths = fetch(corpus.sources(*splits))
    if altered := [source.path for source, path in paths.items() if not source.matches(path)]:
        name += f", with files in NEGJAX_DATA that are not the pinned ones ({', '.join(altered)})"
        _log.warning("Using %s. Scores may not be comparable with published ones.", name)
    return Dataset({split: corpus.read(split, paths) for split in splits}, name)


def _check_annotated(split: str, sentences: Sequence[Sentence]) -> None:
    for sentence in sentences:
        if sentence.negations is None:
            raise NegjaxError(
                f"{sentence.where}: this {split} sentence has no negation annotation. Give an "
                "annotated file; *SEM marks a sentence without negation with ***."
            )
    if split != "test" and not any(sentence.negations for sentence in sentences):
        raise NegjaxError(
            f"{sentences[0].where}: the {split} data contains no negations. Give data with at "
            "least one."
        )


def _fingerprint(sentences: Sequence[Sentence]) -> str:
    content = [
        (
            [(token.form, token.lemma, token.tag) for token in sentence.tokens],
            sentence.syntax,
            sentence.semantics,
            [(n.cue, n.scope, n.event) for n in sentence.negations or ()],
            *((sentence.terms, sentence.cues) if isinstance(sentence, Passage) else ()),
        )
        for sentence in sentences
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
