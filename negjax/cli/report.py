"""The `report` command."""

import itertools
import os
import re
from typing import Any

from negjax import api, files
from negjax.cli.command import Command
from negjax.cli.compare import BOOTSTRAP_FLAGS
from negjax.datasets import paths_in
from negjax.errors import SettingsError
from negjax.flags import Flag
from negjax.views.markup import printable


def _paths(value: str) -> list[str]:
    return paths_in(value) if value else []


def _names(value: str) -> dict[files.PathLike, str]:
    """Reads `FOLDER=NAME` pairs. Both may hold commas and `=`, so the folders that exist decide."""

    def folder_at(start: int) -> str:
        prefixes = (
            value[start:end] for end in range(len(value), start, -1) if value[end:][:1] == "="
        )
        return next((x for x in prefixes if os.path.exists(files.expanded(x))), "")  # noqa: PTH110

    starts = [0, *(comma.end() for comma in re.finditer(", *", value) if folder_at(comma.end()))]
    pairs = (value[start:end] for start, end in itertools.pairwise([*starts, len(value)]))
    folders = map(folder_at, starts)
    names: dict[files.PathLike, str] = {
        x: y[len(x) + 1 :].strip(", ") for x, y in zip(folders, pairs, strict=True)
    }
    if not all((*names, *names.values())):
        raise SettingsError(
            f"--names is {value!r}. Write it as in runs/a=Ours,runs/b=Baseline, with "
            "folders that exist."
        )
    return names


def _run(runs: str, names: str, errors_of: str, **flags: Any) -> None:
    row_names = _names(names) if names else None
    written = api.write_report(_paths(runs), names=row_names, errors_of=_paths(errors_of), **flags)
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
