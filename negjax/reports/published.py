"""Other people's figures on the catalogue's corpora.

Those on Conan Doyle are as Tables 2 and 3 of Kurtz et al. (2020) print them.
"""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from negjax.reports.systems import SPLITS, Place
from negjax.scoring.report import MEASURES

OWN_PAPER = "Kurtz et al. (2020)"  # Its systems are the ones that negjax can run.


@dataclass(frozen=True)
class Published:
    """A row of a paper's table. `scores` are by split and measure."""

    place: Place
    source: str
    seeds: str
    scores: dict[tuple[str, str], float]


def published_beside(places: Iterable[Place]) -> list[Published]:
    """The rows on the data of some systems, and earlier work on any version of that data."""
    data = {place.data for place in places}
    corpora = {name.partition("/")[0] for name in data}
    return [
        row
        for row in _read()
        if row.place.data in data
        or (row.source != OWN_PAPER and row.place.data.partition("/")[0] in corpora)
    ]


def _read() -> Iterable[Published]:
    lines = Path(__file__).with_name("published.tsv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines, delimiter="\t"):
        cells = {(s, m): row[f"{s} {m}"] for s in SPLITS for m in MEASURES}
        scores = {key: float(cell) for key, cell in cells.items() if cell != "-"}
        place = Place(row["cues"], row["data"], row["system"])
        yield Published(place, row["source"], row["seeds"].strip("-"), scores)
