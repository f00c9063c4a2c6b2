"""The `sweep` command."""

import logging
from dataclasses import fields
from typing import Any

from negjax import api, files
from negjax.cli.command import Command, Flag, flags_of
from negjax.cli.train import SETTINGS_FLAGS
from negjax.config import HardwareSettings, SweepSettings
from negjax.errors import BusyError, NegjaxError, SettingsError
from negjax.neural.process import split_cpu, tune_process
from negjax.runs.settings import Settings
from negjax.runs.sweep import grid
from negjax.views.markup import printable
from negjax.views.tables import sweep_line

_HARDWARE_FLAGS = [
    flag
    for flag in flags_of(HardwareSettings)
    if flag.name in ("num_devices", "split", "deterministic", "stream_corpus", "save_seconds")
]
_SHERLOCK_SEARCH_FLAGS = ("regularisation", "crf_iterations")  # Its hyperparameter search.

_log = logging.getLogger(__name__)


def _run(output_dir: str, dry_run: bool, **flags: Any) -> None:
    sweep = SweepSettings(**{field.name: flags.pop(field.name) for field in fields(SweepSettings)})
    if flags["init_from"]:
        raise SettingsError("--init_from fixes the network, which a sweep varies. Use train.")
    hardware = {flag.name: flags.pop(flag.name) for flag in _HARDWARE_FLAGS}
    search = {name: flags.pop(name) for name in _SHERLOCK_SEARCH_FLAGS if sweep.sherlock}
    runs = grid(sweep, Settings.of(**flags), **search)
    failed = []
    folder = files.expanded(output_dir)
    if dry_run:
        print("\n".join(runs))
        return
    tune_process()
    if not hardware["num_devices"]:
        split_cpu(*(settings for settings in runs.values() if settings.spec.is_neural))
    for number, (name, settings) in enumerate(runs.items(), start=1):
        _log.info("Run %d of %d: %s.", number, len(runs), name)
        try:
            results = api.fit(folder / name, **settings.flat(), **hardware)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                f"Run the same command to go on from run {number} of {len(runs)}."
            ) from None
        except BusyError:
            _log.info("Another process is training %s.", name)
        except SettingsError:
            raise
        except NegjaxError as error:  # One run that diverges should not end a night's work.
            _log.warning("%s failed: %s", name, printable(str(error)))
            failed.append(name)
        else:
            print(sweep_line(name, results), end="", flush=True)
    if failed:
        raise NegjaxError(
            f"{len(failed)} of {len(runs)} runs failed ({', '.join(failed)}). Fix the problems "
            "reported above, and run the same command again."
        )


COMMAND = Command(
    name="negjax sweep",
    summary="Train a grid of systems, skipping those that are done and resuming the rest.",
    example="negjax sweep --flagfile=experiments/paper.flags",
    groups={
        "Sweep": [
            Flag("output_dir", "runs/sweep", "Where each run gets a folder.", required=True),
            Flag("dry_run", False, "Only list the runs."),
            *flags_of(SweepSettings),
        ],
        **SETTINGS_FLAGS,
        "Hardware": _HARDWARE_FLAGS,
    },
    run=_run,
)
