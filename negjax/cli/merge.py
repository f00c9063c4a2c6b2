"""The `merge` command."""

from typing import cast

from negjax import api
from negjax.checked import items
from negjax.cli.command import Command
from negjax.flags import Flag
from negjax.neural.process import tune_process
from negjax.runs.results import Results
from negjax.runs.summaries import run_tables


def _run(runs: str, output_dir: str, **data: str) -> None:
    tune_process()
    print(run_tables(cast(Results, api.merge_runs(items(runs), output_dir, **data))), end="")


COMMAND = Command(
    name="negjax merge",
    summary="Make one run, with its ensemble, of runs that differ only in their seeds.",
    example="negjax merge --runs=runs/seed-1,runs/seed-2 --output_dir=runs/merged",
    groups={
        "Runs": [
            Flag(
                "runs",
                "",
                "Finished runs, or folders of them, with commas between. They are not changed.",
                required=True,
            ),
            Flag("output_dir", "", "The folder of the new run.", required=True),
        ],
        "The runs' own data, if it has moved": [
            Flag(f"{split}_file", "", f"Where their --{split}_file is now.")
            for split in ("train", "dev", "test")
        ],
    },
    run=_run,
    only_given=True,
)
