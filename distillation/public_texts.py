"""Public notes, case vignettes, queries and web text, with model-labelled terms.

`public_terms.jsonl.xz` has the labels as offsets, without any of the text. Each line is for one
file: its pin, and for each of its labelled texts, that text's position and its terms.
"""

import csv
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

import negjax
from distillation import HERE
from distillation.status_texts import HELD_OUT_SHARE, term_span
from negjax import datasets, files
from negjax.annotation.statuses import LabelledText
from negjax.datasets.catalogue import Source
from negjax.errors import NegjaxError

LABELS = HERE / "public_terms.jsonl.xz"


def texts(held_out: bool = False) -> Iterator[LabelledText]:
    """Yields the texts for training, or else those that are held out."""
    records = map(json.loads, files.read_lines(LABELS))
    labels = {Source(**record["source"]): record["texts"] for record in records}
    for source, path in datasets.fetch(list(labels)).items():
        if not source.matches(path):
            raise NegjaxError(f"{path}: this is not the pinned file. Get it afresh.")
        own = _texts_in(path)
        for position, terms in labels[source]:
            if (zlib.crc32(own[position].encode()) % HELD_OUT_SHARE == 0) == held_out:
                yield LabelledText(own[position], tuple(term_span(*term) for term in terms))


def notes() -> list[str]:
    """Returns the clinical notes of ACI-Bench, without labels."""
    sources = (Source(**json.loads(line)["source"]) for line in files.read_lines(LABELS))
    paths = datasets.fetch([source for source in sources if "aci_bench" in source.path])
    return [text for path in paths.values() for text in _texts_in(path)]


def _texts_in(path: Path) -> list[str]:
    if path.suffix == ".conllu":
        return [sentence.text or "" for sentence in negjax.read(path)]
    with path.open(encoding="utf-8-sig", newline="") as stream:
        if path.suffix == ".csv":
            return [row.get("note") or row["text"] for row in csv.DictReader(stream)]
        if path.suffix == ".json":
            return [json.load(stream)["note"]]
        return [" ".join(json.loads(line)["context"]) for line in stream]
