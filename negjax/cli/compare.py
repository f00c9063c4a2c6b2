"""The `compare` command."""

from dataclasses import asdict
from json import dumps

from negjax import api
from negjax.cli.command import Command, Flag
from negjax.views.tables import comparison_table

BOOTSTRAP_FLAGS = [
    Flag("samples", api.SAMPLES, "How many times to resample the sentences."),
    Flag("seed", 0, "The random seed."),
]


def _run(
    first: str, second: str, gold: str, json: bool, split: str, samples: int, seed: int
) -> None:
    differences = api.compare_systems(
        first, second, gold=gold or None, split=split, samples=samples, seed=seed
    )
    rows = {name: asdict(difference) for name, difference in differences.items()}
    if json:
        print(dumps({"samples": samples, "seed": seed, "measures": rows}, indent=1))
    else:
        print(comparison_table(rows, samples), end="")


COMMAND = Command(
    name="negjax compare",
    summary="Test whether one system is better than another, by the paired bootstrap.",
    example="negjax compare --first=runs/gcn --second=runs/no_syntax",
    groups={
        "Systems": [
            Flag("first", "", "A training folder, its results.json, or predictions.", True),
            Flag("second", "", "The system that the first is thought to beat.", True),
            Flag("gold", "", "The gold standard; needed for a file of predictions."),
            Flag("split", api.SPLIT, "Which of a run's scores to take: dev or test."),
        ],
        "Test": [*BOOTSTRAP_FLAGS, Flag("json", False, "Print JSON instead of a table.")],
    },
    run=_run,
)
