"""The `report` command."""

from negjax import api, files
from negjax.checked import items
from negjax.cli.command import Command
from negjax.cli.compare import BOOTSTRAP_FLAGS
from negjax.flags import Flag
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
    summary="Turn runs into tables with significance marks, plots and an error analysis.",
    example="negjax report --runs=runs/paper --output_dir=runs/report",
    groups={
        "Report": [
            Flag(
                "runs",
                "",
                "Comma-separated folders to search, at any depth, for finished runs, and for the "
                "scores that evaluate --checkpoint has kept.",
                required=True,
            ),
            Flag("output_dir", "runs/report", "Where to write the report's files.", required=True),
            Flag(
                "errors_of",
                "",
                "The run to use for the error analysis. By default, it is the run with the best "
                "development score.",
            ),
            Flag("errors_split", api.ERRORS_SPLIT, "Split for the error analysis: dev or test."),
        ],
        "Test": BOOTSTRAP_FLAGS,
    },
    run=_run,
)
