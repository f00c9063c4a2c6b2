"""The corpora that negjax can fetch, each file pinned to a commit, a size and a checksum."""

import functools
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from negjax import formats
from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError

_GITHUB = "https://raw.githubusercontent.com"
_STARSEM = (
    f"{_GITHUB}/joey234/negation-focused-pretraining/c90be5e8ce73dcabe09d06e7e1ef94b7622f79e5"
    "/data/starsem-st-2012-data/cd-sco/corpus"
)
_PARSED = (
    f"{_GITHUB}/jerbarnes/sentiment_graphs/2f4458aa1ce97e1bba91a6331a5c76629817ed1e/data/sherlock_2"
)


@dataclass(frozen=True)
class Source:
    """One file. `path` is its place under `NEGJAX_DATA`, and under `NEGJAX_MIRROR`."""

    path: str
    origin: str
    size: int
    sha256: str

    @property
    def url(self) -> str:
        """Where to download it from."""
        mirror = os.environ.get("NEGJAX_MIRROR")
        return f"{mirror.rstrip('/')}/{self.path}" if mirror else self.origin

    def matches(self, path: Path) -> bool:
        """Whether a file is this one, byte for byte."""
        if path.stat().st_size != self.size:
            return False
        return hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


@dataclass(frozen=True)
class Part:
    """A file of gold annotation and, if there is one, a file with the same sentences parsed."""

    annotation: Source
    parses: Source | None = None


@dataclass(frozen=True)
class Corpus:
    """A corpus, as the parts of each of its splits."""

    description: str
    splits: Mapping[str, tuple[Part, ...]]

    def sources(self, *splits: str) -> list[Source]:
        """The files of some splits."""
        parts = [part for split in splits for part in self.splits[split]]
        return [source for p in parts for source in (p.annotation, p.parses) if source]

    def read(self, split: str, paths: Mapping[Source, Path]) -> list[Sentence]:
        """The sentences of a split, given where its files are."""
        sentences = []
        for part in self.splits[split]:
            gold = formats.read(paths[part.annotation])
            sentences += _with_parses(gold, paths[part.parses]) if part.parses else gold
        return sentences


def _with_parses(gold: list[Sentence], path: Path) -> list[Sentence]:
    """The parsed file has negations too, but as a graph, which is not the gold standard."""
    parsed = formats.read(path)
    if [s.forms for s in gold] != [s.forms for s in parsed]:
        raise NegjaxError(
            f"{path}: its words are not those of the annotation beside it. Get both files afresh."
        )
    return [
        replace(theirs, negations=ours.negations) for ours, theirs in zip(gold, parsed, strict=True)
    ]


@functools.cache
def _pins() -> dict[str, tuple[int, str]]:
    lines = Path(__file__).with_name("pins.tsv").read_text().splitlines()
    return {path: (int(size), sha256) for path, size, sha256 in map(str.split, lines)}


def _source(version: str, name: str, folder_url: str) -> Source:
    path = f"conan_doyle/{version}/{name}"
    return Source(path, f"{folder_url}/{name}", *_pins()[path])


def _original(folder: str, *names: str) -> tuple[Part, ...]:
    files = (f"SEM-2012-SharedTask-CD-SCO-{name}.txt" for name in names)
    return tuple(Part(_source("original", file, f"{_STARSEM}/{folder}")) for file in files)


def _parsed(version: str, folder: str) -> dict[str, tuple[Part, ...]]:
    def part(stem: str) -> Part:
        names = (f"{stem}.starsem.new", f"{stem}.conllup")
        return Part(*(_source(version, name, f"{_PARSED}/{folder}") for name in names))

    return {"train": (part("cdt"),), "dev": (part("cdd"),), "test": (part("cde"),)}


CATALOGUE = {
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
}
