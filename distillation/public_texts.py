"""Public notes, dialogues, case vignettes, queries and web text, with model-labelled terms.

`public_terms.jsonl.xz` has the labels as offsets, without any of the text. Each line is for one
file: its pin, and for each of its labelled texts, that text's position and its terms.
"""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import negjax
from distillation import HERE
from distillation.status_texts import is_held_out, term_span
from negjax import datasets, files
from negjax.annotation.statuses import LabelledText
from negjax.datasets.catalogue import Source
from negjax.errors import NegjaxError

LABELS = HERE / "public_terms.jsonl.xz"
_MEDEC = "https://raw.githubusercontent.com/abachaa/MEDEC/70268d24e3ce0cd6d0e099ff7bfd4966f2bbcc28"
_WITHOUT_TERMS = [
    Source(f"unlabelled/medec/{name}", f"{_MEDEC}/MEDEC-MS/{name}", size, sha256)
    for name, size, sha256 in (
        (
            "MEDEC-MS-TestSet-with-GroundTruth-and-ErrorType.csv",
            1298473,
            "f35e2c3c1e4d98ca900394c4fcff14c2a84752e48ddc83698401da6a360c707e",
        ),
        (
            "MEDEC-MS-ValidationSet-with-GroundTruth-and-ErrorType.csv",
            1221588,
            "7571aec311e2fb88d9084082af2323aa579d102e1d5e1a06faf930fe4fd3977d",
        ),
    )
]


def texts(held_out: bool = False) -> Iterator[LabelledText]:
    """Yields the texts for training, or else those that are held out."""
    for text, terms in stored_labels(LABELS):
        if is_held_out(text) == held_out:
            yield LabelledText(text, tuple(term_span(*term) for term in terms))


def stored_labels(path: Path) -> Iterator[tuple[str, Any]]:
    """Yields each text that a file of labels refers to, with its labels as they are stored."""
    labels = _by_source(path)
    for source, own in texts_of(labels).items():
        yield from ((own[position], stored) for position, stored in labels[source])


def sources() -> list[Source]:
    """Returns the pins of all the files."""
    return [*_by_source(LABELS), *_WITHOUT_TERMS]


def notes() -> list[str]:
    """Returns the clinical notes of ACI-Bench, without labels."""
    paths = datasets.fetch([source for source in sources() if "aci_bench" in source.path])
    return [text for path in paths.values() for text in _column(path, "note")]


def texts_of(sources: Iterable[Source]) -> dict[Source, list[str]]:
    """Fetches some files, and returns the texts of each."""
    paths = datasets.fetch(list(sources))
    for source, path in paths.items():
        if not source.matches(path):
            raise NegjaxError(f"{path}: this is not the pinned file. Get it afresh.")
    return {source: _texts_in(path) for source, path in paths.items()}


def _by_source(path: Path) -> dict[Source, list[Any]]:
    return {Source(**x["source"]): x["texts"] for x in map(json.loads, files.read_lines(path))}


def _texts_in(path: Path) -> list[str]:
    if path.suffix == ".conllu":
        return [sentence.text or "" for sentence in negjax.read(path)]
    if path.suffix == ".csv":
        return [x for name in ("note", "dialogue", "text", "Text") for x in _column(path, name)]
    with path.open(encoding="utf-8-sig") as stream:
        if path.suffix == ".json":
            return [json.load(stream)["note"]]
        return [" ".join(json.loads(line)["context"]) for line in stream]


def _column(path: Path, name: str) -> list[str]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [row[name] for row in csv.DictReader(stream) if name in row]
