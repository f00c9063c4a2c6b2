"""`python -m benchmarks.adaptation`: teaches the bundled model the sample reports' shorthand."""

import csv
import sys
import tempfile
from collections import Counter
from pathlib import Path

import negjax
from negjax import datasets
from negjax.annotation.statuses import LabelledSpan, LabelledText
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.flags import Flag
from negjax.formats.terms import read_labelled
from negjax.neural.process import tune_process
from negjax.views.table_formats import Table, markdown

CASES = Path(__file__).with_name("convention_cases.tsv")


def cases() -> list[LabelledText]:
    """Model-written sentences with that shorthand, none of which is in the sample."""
    with CASES.open(encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))
    starts = (row["text"].index(row["phrase"]) for row in rows)
    return [
        LabelledText(row["text"], (LabelledSpan(x, x + len(row["phrase"]), row["expected"]),))
        for row, x in zip(rows, starts, strict=True)
    ]


def count_right(resolver: negjax.Resolver, texts: list[LabelledText]) -> Counter[bool]:
    """Counts the terms whose status is right, and the others."""
    pairs = zip(texts, resolver.pipe(text.text for text in texts), strict=True)
    return Counter(doc.status(*term[:2]) == term.status for x, doc in pairs for term in x.terms)


def _run(general: str, seeds: int) -> None:
    tune_process()
    sets = [cases(), [text for _, text in read_labelled(general)]]
    with tempfile.TemporaryDirectory() as folder:
        data = str(datasets.SAMPLE / "corrected.csv")
        negjax.fit(folder, system="status", init_from="bundled", train_file=data, num_seeds=seeds)
        models = {f"Adapted, seed {x}": negjax.load(folder, seed=x) for x in range(1, seeds + 1)}
    rows = []
    for name, resolver in ({"Bundled": negjax.load()} | models).items():
        counts = (count_right(resolver, texts) for texts in sets)
        rows.append([name, *(f"{x[True]} of {x.total()}" for x in counts)])
    table = Table(
        "Right statuses", "With the default settings.", ["Model", "Cases", "General"], rows
    )
    print(markdown("Adaptation", [table]), end="")


COMMAND = Command(
    name="python -m benchmarks.adaptation",
    summary="Adapt the bundled model as the guide to tables does, and score it before and after.",
    example="python -m benchmarks.adaptation --general=terms.jsonl",
    groups={
        "Run": [
            Flag("general", "", "Labelled terms that the model should not forget.", required=True),
            Flag("seeds", 2, "How many seeds to train."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
