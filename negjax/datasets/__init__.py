"""Loads training data: a corpus from the catalogue, the bundled sample, or the user's files."""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from negjax import files, formats
from negjax.annotation.conventions import Conventions
from negjax.annotation.needs import tag_of
from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import Passage
from negjax.checked import items
from negjax.config import DataSettings
from negjax.datasets.catalogue import CATALOGUE, FolderCorpus, Source
from negjax.datasets.download import download, list_files
from negjax.datasets.folds import with_dev_set, with_fold_held_out
from negjax.datasets.local import below_data_folder, in_data_folder
from negjax.errors import NegjaxError, SettingsError

SAMPLE = Path(__file__).with_name("sample")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Dataset:
    """Annotated `train`, `dev` and perhaps `test` sentences, and where they came from.

    `is_altered` says that these are not exactly the sentences of the corpus that was named.
    `as_read` has the splits as they were before a spaCy pipeline annotated them, if one did.
    """

    splits: dict[str, list[Sentence]]
    source: str
    is_altered: bool = False
    as_read: dict[str, list[Sentence]] | None = None

    @property
    def gold(self) -> dict[str, list[Sentence]]:
        """The splits to score against. The scorer knows punctuation by the corpus's own tags."""
        return self.as_read or self.splits

    def fingerprints(self) -> dict[str, str]:
        """Returns a hash of each split's words and annotation, independent of the file format."""
        return {split: fingerprint(x) for split, x in self.gold.items()}


def load(settings: DataSettings, read: Callable[[str], list[Sentence]] | None = None) -> Dataset:
    """Loads the data that the settings name. The test set is read only if `score_test` is set.

    `read` reads one of the user's files. By default, those are files of sentences.
    """
    has_test = settings.score_test and not settings.folds
    splits = ["train", "dev", "test"] if has_test else ["train", "dev"]
    if settings.train_file:
        read = read or (lambda path: formats.read(path, **settings.reading()))
        paths = {split: value for split in splits if (value := getattr(settings, f"{split}_file"))}
        own = {split: [x for y in paths_in(paths[split]) for x in read(y)] for split in paths}
        data = Dataset(own, ", ".join(paths.values()))
    else:
        data = named(settings, splits)
    if settings.fold:
        return replace(data, splits=with_fold_held_out(data.splits, settings.folds, settings.fold))
    return replace(data, splits=with_dev_set(data.splits))


def named(settings: DataSettings, splits: Sequence[str]) -> Dataset:
    """Loads some splits of `--dataset`. Several corpora keep only what all of them mark."""
    conventions = conventions_of(settings.datasets)
    corpora = [_from_catalogue(name, splits, settings.speculation) for name in settings.datasets]
    if len(corpora) == 1:
        return corpora[0]
    if lost := [name for name, is_marked in conventions._asdict().items() if not is_marked]:
        _log.info("Not all of these corpora mark %s, so those are left out.", " or ".join(lost))
    joined = {
        split: [conventions.apply(x) for corpus in corpora for x in corpus.splits[split]]
        for split in splits
    }
    source = " + ".join(corpus.source for corpus in corpora)
    return Dataset(joined, source, any(corpus.is_altered for corpus in corpora))


def conventions_of(names: Sequence[str]) -> Conventions:
    """Returns what all of these datasets mark."""
    for name in names:
        check_name(name)
    return Conventions.shared_by(
        CATALOGUE[name].conventions if name in CATALOGUE else Conventions() for name in names
    )


def paths_in(value: str) -> list[str]:
    """The paths that a flag such as `--train_file` lists. A name may itself hold a comma."""
    return [value] if "," not in value or files.expanded(value).exists() else items(value)


def language_of(settings: DataSettings) -> str:
    """Returns the language of the named corpora if they have one, and otherwise the default."""
    named = [
        CATALOGUE[x].language if x in CATALOGUE else settings.language for x in settings.datasets
    ]
    return named[0] if len(set(named)) == 1 and not settings.train_file else settings.language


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


def _from_catalogue(name: str, splits: Sequence[str], speculation: bool) -> Dataset:
    corpus = CATALOGUE.get(name)
    if speculation and not (corpus and corpus.has_speculation):
        others = ", ".join(name for name, other in CATALOGUE.items() if other.has_speculation)
        raise SettingsError(f"{name} does not mark speculation. Choose one of {others}.")
    if corpus is None:
        sentences = {split: formats.read(SAMPLE / f"{split}.conllup") for split in splits}
        return Dataset(sentences, "the bundled sample, which is model-labelled")

    pinned = {source.path: source for source in corpus.sources(*splits)}
    paths = {}
    if isinstance(corpus, FolderCorpus):  # The user may have other parts of it than the pinned.
        local = below_data_folder(corpus.folder)
        has_any = bool(corpus.select(local, *corpus.splits))
        if has_any and not all(corpus.select(local, split) for split in splits):
            raise NegjaxError(
                f"NEGJAX_DATA has too few documents of {name} to fill each split. Add more of them."
            )
        paths = {path: local[path] for path in corpus.select(local, *splits)}
    paths = paths or {source.path: path for source, path in fetch(list(pinned.values())).items()}
    altered = [
        path
        for path in {**paths, **pinned}
        if not (path in pinned and path in paths and pinned[path].matches(paths[path]))
    ]
    if altered:
        name += f", with files in NEGJAX_DATA that are not the pinned ones ({list_files(altered)})"
        _log.warning("Using %s. Scores may not be comparable with published ones.", name)
    sentences = {split: corpus.read(split, paths, speculation) for split in splits}
    return Dataset(sentences, name, bool(altered))


def fingerprint(sentences: Sequence[Sentence], upos: bool = False) -> str:
    """Returns a hash of the sentences' words and annotation."""
    content = [
        (
            [(token.form, token.lemma, tag_of(token, upos)) for token in sentence.tokens],
            sentence.syntax,
            sentence.semantics,
            [(n.cue, n.scope, n.event) for n in sentence.negations or ()],
            *(_labels(sentence) if isinstance(sentence, Passage) else ()),
        )
        for sentence in sentences
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _labels(passage: Passage) -> list[object]:
    return [
        x and [(*y[:3], *y.attributes, *y.soft_labels) for y in x]
        for x in (passage.terms, passage.cues)
    ]
