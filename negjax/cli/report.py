"""The `report` command."""

from negjax import api, files
from negjax.checked import items
from negjax.cli.command import Command, Flag
from negjax.cli.compare import BOOTSTRAP_FLAGS
from negjax.views.markup import printable


def _run(
    runs: str, output_dir: str, errors_of: str, errors_split: str, samples: int, seed: int
) -> None:
    written = api.write_report(
        [runs] if files.expanded(runs).exists() else items(runs),  # A name may hold a comma.
        output_dir,
        errors_of=errors_of or None,
        errors_split=errors_split,
        samples=samples,
        seed=seed,
    )
    print("\n".join(printable(str(path)) for path in written))


COMMAND = Command(
    name="negjax report",
    summary="Turn runs into tables with significance marks, box plots and an error analysis.",
    example="negjax report --runs=runs/paper --output_dir=runs/report",
    groups={
        "Report": [
            Flag("runs", "", "Folders with finished runs in or under them; commas between.", True),
            Flag("output_dir", "runs/report", "Where to write the report's files.", True),
            Flag("errors_of", "", "The run whose errors are shown; by default, the best on dev."),
            Flag("errors_split", api.ERRORS_SPLIT, "Whose errors: dev or test."),
        ],
        "Test": BOOTSTRAP_FLAGS,
    },
    run=_run,
)
