"""The `compare` command."""

from dataclasses import asdict
from json import dumps

from negjax import api
from negjax.cli.command import Command
from negjax.flags import Flag
from negjax.views.tables import comparison_table

BOOTSTRAP_FLAGS = [
    Flag("samples", api.SAMPLES, "Number of bootstrap samples of the sentences."),
    Flag("seed", 0, "Random seed for the bootstrap."),
]


def _run(
    first: str, second: str, gold: str, json: bool, split: str, samples: int, seed: int
) -> None:
    from negjax.reports.comparison import compare  # Other commands need not wait for NumPy.

    sides, differences = compare(first, second, gold or None, split or None, samples, seed)
    rows = {name: asdict(difference) for name, difference in differences.items()}
    systems = {"first": sides[0]._asdict(), "second": sides[1]._asdict()}
    if json:
        print(dumps({"samples": samples, "seed": seed, **systems, "measures": rows}, indent=1))
    else:
        print(comparison_table(systems, rows, samples), end="")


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
            Flag(
                "gold",
                "",
                "The gold standard for files of predictions, or a run's dev or test set.",
            ),
            Flag("split", "", "The runs' split: dev or test. By default, that of --gold, or test."),
        ],
        "Test": [*BOOTSTRAP_FLAGS, Flag("json", False, "Print JSON instead of a table.")],
    },
    run=_run,
)
