"""The `compare` command."""

from dataclasses import asdict
from json import dumps

from negjax import api
from negjax.cli.command import Command, Flag
from negjax.views.tables import comparison_table

BOOTSTRAP_FLAGS = [
    Flag("samples", api.SAMPLES, "Number of bootstrap samples of the sentences."),
    Flag("seed", 0, "Random seed for the bootstrap."),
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
            Flag(
                "first",
                "",
                "The system that is expected to be better: a training folder, its results.json, or "
                "a file of predictions.",
                required=True,
            ),
            Flag("second", "", "The system to compare it with, in the same forms.", required=True),
            Flag("gold", "", "The gold-standard file. It is needed to score files of predictions."),
            Flag("split", api.SPLIT, "The split on which to compare training runs: dev or test."),
        ],
        "Test": [*BOOTSTRAP_FLAGS, Flag("json", False, "Print JSON instead of a table.")],
    },
    run=_run,
)
