"""The corpora that negjax can fetch, each file pinned to a commit, a size and a checksum."""

import functools
import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from negjax import formats
from negjax.annotation.conventions import Conventions
from negjax.annotation.sentence import Sentence
from negjax.config import ReadingSettings
from negjax.errors import NegjaxError
from negjax.files import sha256
from negjax.formats import brat

_GITHUB = "https://raw.githubusercontent.com"
_COPIES = f"{_GITHUB}/joey234/negation-focused-pretraining/c90be5e8ce73dcabe09d06e7e1ef94b7622f79e5"
_STARSEM = f"{_COPIES}/data/starsem-st-2012-data/cd-sco/corpus"
_NOREC = f"{_GITHUB}/ltgoslo/norec_neg/b91a374ca97ad6cd247b5ff81027425a59b3c788/data"
_PARSED = (
    f"{_GITHUB}/jerbarnes/sentiment_graphs/2f4458aa1ce97e1bba91a6331a5c76629817ed1e/data/sherlock_2"
)
_NUBES = (
    f"{_GITHUB}/Vicomtech/NUBes-negation-uncertainty-biomedical-corpus/"
    "91c81c1f5eee2b5b9d377cc78c2442e8e8b198a1/NUBes"
)
_SPLIT_SEED = 1
_PERCENTAGES = {"train": (0, 80), "dev": (80, 90), "test": (90, 100)}  # For corpora without splits.
_CUES_AND_SCOPES = Conventions(events=False, affixes=False)


@dataclass(frozen=True)
class Source:
    """A pinned file. `path` is relative to `NEGJAX_DATA` or `NEGJAX_MIRROR`; `origin` is a URL."""

    path: str
    origin: str
    size: int
    sha256: str

    @property
    def url(self) -> str:
        """The download URL: under `NEGJAX_MIRROR` if that is set, and otherwise `origin`."""
        mirror = os.environ.get("NEGJAX_MIRROR")
        return f"{mirror.rstrip('/')}/{self.path}" if mirror else self.origin

    def matches(self, path: Path) -> bool:
        """Whether the file at `path` has the pinned size and checksum."""
        return path.stat().st_size == self.size and sha256(path) == self.sha256


@dataclass(frozen=True)
class Part:
    """A file of gold annotation and, if there is one, a file with the same sentences parsed.

    If one file contains all the splits, `documents` says which range of its shuffled documents
    belongs to this part, in percent. For example, `(0, 80)` is the first 80%.
    """

    annotation: Source
    parses: Source | None = None
    documents: tuple[int, int] | None = None


@dataclass(frozen=True)
class Corpus:
    """A corpus in the catalogue. Each of its splits is made of one or more parts."""

    description: str
    splits: Mapping[str, tuple[Part, ...]]
    language: str = "en"
    conventions: Conventions = Conventions()  # noqa: RUF009 - it is immutable.
    has_speculation: bool = False

    def sources(self, *splits: str) -> list[Source]:
        """Returns the files that the given splits need, without duplicates."""
        parts = [part for split in splits for part in self.splits[split]]
        return list(dict.fromkeys(s for p in parts for s in (p.annotation, p.parses) if s))

    def read(
        self, split: str, paths: Mapping[str, Path], speculation: bool = False
    ) -> list[Sentence]:
        """Reads the sentences of a split. `paths` gives the local file for each source's `path`."""
        sentences = []
        for part in self.splits[split]:
            gold = formats.read(paths[part.annotation.path], speculation=speculation)
            gold = _select_documents(gold, *part.documents) if part.documents else gold
            sentences += _with_parses(gold, paths[part.parses.path]) if part.parses else gold
        return sentences


@dataclass(frozen=True)
class FolderCorpus:
    """A corpus with files for each document, of which only some parts are pinned.

    A document's split depends on nothing but its name, so it is the same whichever other documents
    are present.
    """

    description: str
    folder: str
    origin: str
    extensions: tuple[str, ...]
    language: str = "en"
    conventions = _CUES_AND_SCOPES
    has_speculation = True
    splits = tuple(_PERCENTAGES)

    def sources(self, *splits: str) -> list[Source]:
        """Returns the pinned files of the given splits."""
        names = (path.removeprefix(f"{self.folder}/") for path in self.select(_pins(), *splits))
        return [_source(self.folder, name, self.origin) for name in names]

    def select(self, paths: Iterable[str], *splits: str) -> list[str]:
        """Returns those of some paths under `NEGJAX_DATA` that belong to the given splits."""
        percentages = {x for split in splits for x in range(*_PERCENTAGES[split])}
        return [
            path
            for path in sorted(paths)
            if path.startswith(f"{self.folder}/") and path.endswith(self.extensions)
            if int.from_bytes(_hash(self._document(path))) % 100 in percentages
        ]

    def read(
        self, split: str, paths: Mapping[str, Path], speculation: bool = False
    ) -> list[Sentence]:
        """Reads the sentences of a split. `paths` gives the local file for each source's `path`."""
        settings = ReadingSettings(speculation=speculation)
        sentences = []
        in_brat = []
        for path in self.select(paths, split):
            name = self._document(path)
            if path.endswith(".xml"):
                review = formats.read(paths[path], speculation=speculation)
                sentences += [replace(sentence, document=name) for sentence in review]
            elif path.endswith(".ann"):
                text = paths.get(f"{self.folder}/{name}.txt", paths[path].with_suffix(".txt"))
                in_brat.append(brat.DocumentFiles(name, paths[path], text, is_tokenised=True))
        return sentences + brat.read(in_brat, self.folder, settings)

    def _document(self, path: str) -> str:
        return str(PurePosixPath(path).relative_to(self.folder).with_suffix(""))


def _hash(document: str | None) -> bytes:
    return hashlib.sha256(f"{_SPLIT_SEED}:{document}".encode()).digest()


def _select_documents(sentences: list[Sentence], start: int, end: int) -> list[Sentence]:
    """Shuffles the documents, and returns the sentences of those from `start` to `end` percent.

    The shuffle sorts by a hash of each document's name, so that no release can change the splits.
    """
    names = {sentence.document for sentence in sentences}
    order = sorted(names, key=_hash)
    selected = set(order[len(order) * start // 100 : len(order) * end // 100])
    return [sentence for sentence in sentences if sentence.document in selected]


def _with_parses(gold: list[Sentence], path: Path) -> list[Sentence]:
    """Returns the parsed sentences at `path`, with the negations of `gold`.

    The parsed file has negations too, but they are encoded as a graph, which is not the gold
    standard.
    """
    parsed = formats.read(path)
    if [s.forms for s in gold] != [s.forms for s in parsed]:
        raise NegjaxError(
            f"{path}: the words in this file differ from those in the matching annotation file. "
            "Download both files again."
        )
    return [replace(x, negations=own.negations) for x, own in zip(parsed, gold, strict=True)]


@functools.cache
def _pins() -> dict[str, tuple[int, str]]:
    lines = Path(__file__).with_name("pins.tsv").read_text().splitlines()
    return {path: (int(size), digest) for path, size, digest in map(str.split, lines)}


def _source(folder: str, name: str, folder_url: str) -> Source:
    path = f"{folder}/{name}"
    return Source(path, f"{folder_url}/{name}", *_pins()[path])


def _original(folder: str, *names: str) -> tuple[Part, ...]:
    files = (f"SEM-2012-SharedTask-CD-SCO-{name}.txt" for name in names)
    return tuple(Part(_source("conan_doyle/original", f, f"{_STARSEM}/{folder}")) for f in files)


def _parsed(version: str, folder: str) -> dict[str, tuple[Part, ...]]:
    def part(stem: str) -> Part:
        names = (f"{stem}.starsem.new", f"{stem}.conllup")
        gold, parses = (_source(f"conan_doyle/{version}", n, f"{_PARSED}/{folder}") for n in names)
        return Part(gold, parses)

    return {"train": (part("cdt"),), "dev": (part("cdd"),), "test": (part("cde"),)}


def _bioscope(start: int, end: int) -> tuple[Part, ...]:
    names = ("abstracts.xml", "full_papers.xml")
    sources = (_source("bioscope", name, f"{_COPIES}/data/bioscope") for name in names)
    return tuple(Part(source, documents=(start, end)) for source in sources)


CATALOGUE: dict[str, Corpus | FolderCorpus] = {
    "conan_doyle/stanford_paris": Corpus(
        "ConanDoyle-neg as segmented and parsed by Stanford-Paris (Schuster et al. 2017).",
        _parsed("stanford_paris", "sp06"),
    ),
    "conan_doyle/turku": Corpus(
        "ConanDoyle-neg as segmented and parsed by TurkuNLP (Kanerva et al. 2018).",
        _parsed("turku", "Turku18"),
    ),
    "conan_doyle/original": Corpus(
        "ConanDoyle-neg as released for *SEM 2012, without dependencies.",
        {
            "train": _original("training", "training-09032012"),
            "dev": _original("dev", "dev-09032012"),
            "test": _original("test-gold", "test-cardboard-GOLD", "test-circle-GOLD"),
        },
    ),
    "bioscope": Corpus(
        "The abstracts and papers of BioScope, labelled by Szarvas et al. (2008); research only.",
        {split: _bioscope(*percentages) for split, percentages in _PERCENTAGES.items()},
        conventions=_CUES_AND_SCOPES,
        has_speculation=True,
    ),
    "sfu": FolderCorpus(
        "The SFU Review Corpus, labelled by Konstantinova et al. (2012); GPL 3 or later.",
        "sfu",
        f"{_COPIES}/data/SFU_Review_Corpus_Negation_Speculation",
        (".xml",),
    ),
    "norec_neg": Corpus(
        "Norwegian reviews, labelled by Mæhlum et al. (2021); CC BY-NC 4.0.",
        {
            split: (Part(_source("norec_neg", f"negation_{split}.json", _NOREC)),)
            for split in ("train", "dev", "test")
        },
        language="nb",
        conventions=Conventions(events=False),
    ),
    "nubes": FolderCorpus(
        "Spanish clinical text, labelled by Lima López et al. (2020); CC BY-SA 3.0 ES.",
        "nubes",
        _NUBES,
        (".ann", ".txt"),
        language="es",
    ),
}

# Text without negation labels, which the bundled model's teacher annotates.
UNLABELLED = [
    _source("unlabelled", name, f"{_GITHUB}/{repository_commit}")
    for name, repository_commit in {
        "1661.txt": "GITenberg/The-Adventures-of-Sherlock-Holmes_1661/"
        "7e5dd2703fbf503c004063e96ab7c61262375e5f",
        "108-0.txt": "GITenberg/The-Return-of-Sherlock-Holmes_108/"
        "723d6d49bca7b22e3b33e68af4df88ea6c12b459",
        "64317-0.txt": "GITenberg/The-Great-Gatsby_64317/ff8d64e9a718b516f33471e11c55c01cf7511241",
        "863-0.txt": "GITenberg/The-Mysterious-Affair-at-Styles_863/"
        "1fc103cded9ede0834ce0861e967ac9eb3519971",
        "en_ewt-ud-dev.conllu": "UniversalDependencies/UD_English-EWT/"
        "15d613d8447b3478787d4c278730a1e48a945efb",
    }.items()
]
