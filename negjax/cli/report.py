"""The `report` command."""

import re

from negjax import api, files
from negjax.cli.command import Command
from negjax.cli.compare import BOOTSTRAP_FLAGS
from negjax.datasets import paths_in
from negjax.errors import SettingsError
from negjax.flags import Flag
from negjax.views.markup import printable

_NEXT_PAIR = re.compile(r",(?=[^,]*=)")


def _paths(value: str) -> list[str]:
    return paths_in(value) if value else []


def _names(value: str) -> dict[files.PathLike, str]:
    """Reads `FOLDER=NAME` pairs. A folder may hold an `=`, and a name a comma."""
    pairs = [pair.rpartition("=") for pair in _NEXT_PAIR.split(value) if pair]
    if not all(folder.strip() and name.strip() for folder, _, name in pairs):
        raise SettingsError(f"--names is {value!r}. Write it as in runs/a=Ours,runs/b=Baseline.")
    return {folder.strip(): name.strip() for folder, _, name in pairs}


def _run(
    runs: str,
    output_dir: str,
    names: str,
    errors_of: str,
    errors_split: str,
    samples: int,
    seed: int,
) -> None:
    written = api.write_report(
        _paths(runs),
        output_dir,
        names=_names(names),
        errors_of=_paths(errors_of),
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
                "names",
                "",
                "Your names for some rows, as in runs/a=Ours,runs/b=Baseline. By default, a row is "
                "named by its system, and by the settings that set it apart from similar rows.",
            ),
            Flag(
                "errors_of",
                "",
                "The run whose errors are shown, or two runs with a comma between, whose errors "
                "are compared. By default, it is the run with the best development score.",
            ),
            Flag("errors_split", api.ERRORS_SPLIT, "Split for the error analysis: dev or test."),
        ],
        "Test": BOOTSTRAP_FLAGS,
    },
    run=_run,
)
