"""The `train` command."""

from typing import Any

from negjax import api
from negjax.cli.command import Command, Flag, flags_of
from negjax.config import HardwareSettings
from negjax.neural.process import split_cpu, tune_process, use_huge_pages
from negjax.runs.results import cue_setting, split_name
from negjax.runs.settings import SHARED_GROUPS, Settings
from negjax.runs.warm_start import with_initial_model
from negjax.systems import SYSTEMS
from negjax.views.markup import printable
from negjax.views.tables import run_tables

_SYSTEM_HELP = f"The system to train ({', '.join(spec.name for spec in SYSTEMS)})."
SETTINGS_FLAGS = {
    "System": [Flag("system", Settings.system, _SYSTEM_HELP)],
    **{name.capitalize(): flags_of(group) for name, group in SHARED_GROUPS.items()},
    **{
        f"Only for --system={spec.name}": flags
        for spec in SYSTEMS
        if (flags := flags_of(spec.settings))
    },
}
EXTEND_FLAG = Flag(
    "extend",
    False,
    "Go on training a run that is there, up to a higher --epochs, --cue_epochs or --patience.",
)


def _run(output_dir: str, overwrite: bool = False, extend: bool = False, **flags: Any) -> None:
    tune_process()
    use_huge_pages()
    if not flags.get("num_devices") and flags.get("num_hosts", 1) == 1:
        settings = {name: flags[name] for name in flags if name not in vars(HardwareSettings())}
        split_cpu(Settings.of(**with_initial_model(settings)))
    if results := api.fit(output_dir, overwrite=overwrite, extend=extend, **flags):
        data = " and ".join(split_name(results, split) for split in results["summary"])
        has_cues = "gold_cues" in results["settings"]
        cues = f", with {cue_setting(results['settings'])} cues" if has_cues else ""
        print(printable(f"Scores on {data}{cues}"))
        print(run_tables(results), end="")


COMMAND = Command(
    name="negjax train",
    summary="Train a parser or SHERLOCK, and print its official scores.",
    example="negjax train --dataset=sample --epochs=20 --output_dir=runs/sample",
    groups={
        "Run": [
            Flag("output_dir", "runs/parser", "Where the run is kept and resumed.", required=True),
            Flag(
                "overwrite", False, "Start afresh. A finished run is replaced when this one ends."
            ),
            EXTEND_FLAG,
        ],
        **SETTINGS_FLAGS,
        "Hardware": flags_of(HardwareSettings),
    },
    run=_run,
    only_given=True,
)
