"""Published scores on the corpora in the catalogue.

The scores on Conan Doyle are copied from Tables 2 and 3 of Kurtz et al. (2020).
"""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from negjax.reports.systems import SPLITS, Place
from negjax.scoring.report import MEASURES

REPLICATED_PAPER = "Kurtz et al. (2020)"  # Its systems are the ones that negjax can run.


@dataclass(frozen=True)
class Published:
    """A row of a paper's table. `scores` is keyed by (split, measure)."""

    place: Place
    source: str
    seeds: str
    scores: dict[tuple[str, str], float]


def published_beside(places: Iterable[Place]) -> list[Published]:
    """Returns the published rows to show beside the systems at these places in the tables.

    A row from the replicated paper must be on exactly the same data as one of the systems. A row
    from any other paper may be on any version of the same corpus.
    """
    datasets = {place.data for place in places}
    corpora = {
        name.partition("/")[0] for name in datasets if "+" not in name and "fold" not in name
    }
    return [
        row
        for row in _read()
        if row.place.data in datasets
        or (row.source != REPLICATED_PAPER and row.place.data.partition("/")[0] in corpora)
    ]


def _read() -> Iterable[Published]:
    lines = Path(__file__).with_name("published.tsv").read_text(encoding="utf-8").splitlines()
    for row in csv.DictReader(lines, delimiter="\t"):
        cells = {(s, m): row[f"{s} {m}"] for s in SPLITS for m in MEASURES}
        scores = {column: float(cell) for column, cell in cells.items() if cell != "-"}
        place = Place(row["cues"], row["data"], row["system"])
        yield Published(place, row["source"], row["seeds"].strip("-"), scores)
