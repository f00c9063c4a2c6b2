"""The `sweep` command."""

import logging
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from negjax import files
from negjax.cli.command import Command
from negjax.cli.train import SYSTEM_DEFAULTS
from negjax.config import HardwareSettings, HostSettings, SweepSettings
from negjax.errors import BusyError, NegjaxError, SettingsError
from negjax.flags import Flag, flags_of
from negjax.neural.process import split_cpu, tune_process, use_huge_pages
from negjax.runs.cross_validation import train
from negjax.runs.results import Results
from negjax.runs.settings import EXTEND_FLAG, Settings, settings_flags
from negjax.runs.summaries import ranking_table, sweep_line
from negjax.runs.sweep import group_runs, list_runs, parse_grid
from negjax.runs.turns import train_seeds
from negjax.views.markup import printable

_HARDWARE_FLAGS = [
    flag for flag in flags_of(HardwareSettings) if flag.name not in vars(HostSettings())
]
_SHERLOCK_SEARCH_FLAGS = ("regularisation", "crf_iterations")  # Its hyperparameter search.

_log = logging.getLogger(__name__)


def _run(
    output_dir: str,
    dry_run: bool = False,
    grid: tuple[str, ...] = (),
    max_points: int = 0,
    extend: bool = False,
    **flags: Any,
) -> None:
    def take(*names: str) -> dict[str, Any]:
        return {name: flags.pop(name) for name in names if name in flags}

    if max_points < 0:
        raise SettingsError(f"--max_points is {max_points}, but must be 0 or more.")
    sweep = take(*(field.name for field in fields(SweepSettings)))
    hardware = take(*(flag.name for flag in _HARDWARE_FLAGS))
    search = take(*_SHERLOCK_SEARCH_FLAGS) if sweep.get("sherlock") else {}
    runs = list_runs(flags, sweep, parse_grid(grid), **search)
    folder = files.expanded(output_dir)
    if dry_run:
        print("\n".join(runs))
        return
    tune_process()
    use_huge_pages()
    if not hardware.get("num_devices"):
        split_cpu(*(settings for settings in runs.values() if settings.spec.is_neural))
    finished: dict[str, Any] = {}
    failed = []
    groups = group_runs(runs, max_points)
    for number, names in enumerate(groups, start=1):
        together = f", and {len(names) - 1} more points with it" if len(names) > 1 else ""
        _log.info("Run %d of %d: %s%s.", number, len(groups), names[0], together)
        try:
            outcomes = _train({folder / name: runs[name] for name in names}, hardware, extend)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                f"Run the same command to go on from run {number} of {len(groups)}."
            ) from None
        for name, outcome in ((name, outcomes[folder / name]) for name in names):
            if isinstance(outcome, BusyError):
                _log.info("Another process is training %s.", name)
            elif isinstance(outcome, SettingsError):
                raise outcome
            elif isinstance(outcome, NegjaxError):  # One that diverges must not end a night's work.
                _log.warning("%s failed: %s", name, printable(str(outcome)))
                failed.append(name)
            else:
                finished[name] = outcome
                print(sweep_line(name, outcome), end="", flush=True)
    if len(finished) > 1 or (grid and finished):
        print(f"\n{ranking_table(finished)}", end="")
    if failed:
        raise NegjaxError(
            f"{len(failed)} of {len(runs)} runs failed ({', '.join(failed)}). Fix the problems "
            "reported above, and run the same command again."
        )


def _train(
    runs: Mapping[Path, Settings], hardware: dict[str, Any], extend: bool
) -> Mapping[Path, Results | NegjaxError]:
    """Trains a group of runs, and returns each one's results or error."""
    try:
        if len(runs) > 1:
            return train_seeds(runs, HardwareSettings(**hardware), False, extend)
        ((path, settings),) = runs.items()
        results = train(settings, HardwareSettings(**hardware), path, False, extend)
        assert results
        return {path: results}
    except NegjaxError as error:
        return dict.fromkeys(runs, error)


COMMAND = Command(
    name="negjax sweep",
    summary="Train a grid of systems, skipping those that are done and resuming the rest.",
    example="negjax sweep --flagfile=experiments/gcn.flags --grid=learning_rate=0.001,0.003",
    groups={
        "Sweep": [
            Flag("output_dir", "runs/sweep", "Where each run gets a folder.", required=True),
            Flag("dry_run", False, "Only list the runs."),
            Flag(
                "grid",
                (),
                "An axis for any setting, as NAME=A,B. Repeat the flag for more axes. Points that "
                "differ only in numbers that shape nothing, such as learning rates and dropout, "
                "train as one compiled program. With a grid, the four axes below are varied only "
                "if given.",
            ),
            Flag(
                "max_points",
                0,
                "The most points that train as one program, to limit its memory. 0 means all.",
            ),
            EXTEND_FLAG,
            *flags_of(SweepSettings),
        ],
        **settings_flags(),
        "Hardware": _HARDWARE_FLAGS,
    },
    run=_run,
    only_given=True,
    usual=(
        *("output_dir", "dry_run", "grid", "max_points", "extend", "system", "num_seeds"),
        *("score_test", *(field.name for field in fields(SweepSettings))),
    ),
    notes=SYSTEM_DEFAULTS,
)
