"""The `train` command."""

from typing import Any

from negjax import api
from negjax.cli.command import Command, Flag, flags_of
from negjax.config import GROUPS, HardwareSettings
from negjax.neural.process import tune_process
from negjax.views.tables import run_tables

SETTINGS_FLAGS = {
    name.replace("_", "-").capitalize(): flags_of(group) for name, group in GROUPS.items()
}


def _run(output_dir: str, **flags: Any) -> None:
    tune_process()
    if results := api.fit(output_dir, **flags):
        print(run_tables(results), end="")


COMMAND = Command(
    name="negjax train",
    summary="Train a parser or SHERLOCK, and print its official scores.",
    example="negjax train --dataset=sample --epochs=20 --output_dir=runs/sample",
    groups={
        "Run": [
            Flag("output_dir", "runs/parser", "Where the run is kept and resumed.", required=True),
            Flag("overwrite", False, "Start afresh, replacing the run that is there."),
        ],
        **SETTINGS_FLAGS,
        "Hardware": flags_of(HardwareSettings),
    },
    run=_run,
    only_given=True,
)
