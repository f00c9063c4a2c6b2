"""The `train` command."""

from dataclasses import fields
from typing import Any

from negjax import api
from negjax.cli.command import Command, Flag
from negjax.config import GROUPS
from negjax.neural.allocator import keep_freed_memory
from negjax.views.tables import run_tables

SETTINGS_FLAGS = {
    name.title(): [Flag(f.name, getattr(group, f.name), f.metadata["help"]) for f in fields(group)]
    for name, group in GROUPS.items()
}


def _run(output_dir: str, num_devices: int, **flags: Any) -> None:
    keep_freed_memory()
    results = api.fit(output_dir, num_devices=num_devices or None, **flags)
    print(run_tables(results), end="")


COMMAND = Command(
    name="negjax train",
    summary="Train the graph parser, and print its official scores.",
    example="negjax train --dataset=sample --epochs=20 --output_dir=runs/sample",
    groups={
        "Run": [
            Flag("output_dir", "runs/parser", "Where the run is kept and resumed.", required=True),
            Flag("overwrite", False, "Start afresh, replacing the run that is there."),
            Flag("num_devices", 0, "How many devices share each batch; 0 for all."),
        ],
        **SETTINGS_FLAGS,
    },
    run=_run,
)
