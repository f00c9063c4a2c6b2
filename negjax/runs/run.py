"""The life of a run of any system: check the data, begin or resume, train, score and finish."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from negjax import files
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.runs import inputs, results
from negjax.runs.beginning import begin_or_resume
from negjax.runs.folder import RunFolder
from negjax.runs.interrupts import PostponedInterrupt
from negjax.runs.manifest import model_digest
from negjax.runs.request import other_settings
from negjax.runs.settings import Settings
from negjax.runs.training import Training


def run(
    settings: Settings,
    hardware: HardwareSettings,
    output_dir: files.PathLike,
    overwrite: bool,
    extend: bool = False,
) -> dict[str, Any]:
    """Trains or resumes the run in a folder, and returns the contents of its `results.json`.

    A finished run is not trained again. On any host but host 0, the result is empty.
    """
    training_class: type[Training] = settings.spec.import_module().Training
    training_class.check_settings(settings, hardware)
    folder = RunFolder(output_dir)
    data = training_class.load_data(settings)
    if hardware.host == 0:
        settings = _as_recorded(settings, None if overwrite else folder)
    training = training_class(settings, hardware, data, folder)
    if hardware.host > 0:
        training.follow_first_host()
        return {}

    if extend:
        _check_extendable(settings, folder, overwrite)
    with training.context(), folder.locked():
        if finished := begin_or_resume(training, overwrite, extend):
            return finished
        try:
            start = time.perf_counter()
            training.train()
            return _score(training, folder, time.perf_counter() - start)
        except KeyboardInterrupt:
            advice = "The run has no checkpoint, so the same command starts it from the beginning."
            if training.can_resume():
                caveat = ", without --overwrite," if overwrite else ""
                advice = f"Run the same command{caveat} to go on from here."
            if training.folder is not folder:
                advice += f" Until it ends, {folder.path} keeps the finished run that it had."
            raise KeyboardInterrupt(advice) from None


def run_together(
    runs: Mapping[Path, Settings], hardware: HardwareSettings, extend: bool = False
) -> dict[Path, dict[str, Any] | NegjaxError]:
    """Like `run`, for points of a grid that differ only in `VMAPPED_SETTINGS`.

    Each point's folder holds an ordinary run, which can also be resumed alone. The result has, for
    each folder, the contents of its `results.json` or the error that ended that point.
    """
    first = next(iter(runs.values()))
    training_class: type[Training] = first.spec.import_module().Training
    training_class.check_settings(first, hardware)
    data = training_class.load_data(first)
    outcomes: dict[Path, dict[str, Any] | NegjaxError] = {}
    unfinished: dict[Training, Path] = {}
    with contextlib.ExitStack() as stack:
        for path, settings in runs.items():
            try:
                folder = RunFolder(path)
                training = training_class(_as_recorded(settings, folder), hardware, data, folder)
                training.peer = next(reversed(unfinished), None)
                stack.enter_context(training.context())
                stack.enter_context(folder.locked())
                if finished := begin_or_resume(training, False, extend):
                    outcomes[path] = finished
                else:
                    unfinished[training] = path
            except NegjaxError as error:
                outcomes[path] = error
        start = time.perf_counter()
        for training, failure in training_class.train_together(list(unfinished)):
            seconds = (time.perf_counter() - start) / len(unfinished)
            path = unfinished[training]
            outcomes[path] = failure or _score(training, RunFolder(path), seconds)
    return outcomes


def _as_recorded(settings: Settings, resumed: RunFolder | None) -> Settings:
    """Settles what the flags leave open: the commits of inputs on the hub, and the precision.

    Both are those of the run that is resumed, or else reused, if there is one.
    """
    reused = settings.flat().get("reuse")
    folders = [resumed, RunFolder(reused) if reused else None]
    if resumed and resumed.replacement.has_run():
        differences = other_settings(resumed.replacement.description(), settings)
        if differences.keys() <= {"precision"}:
            folders.insert(0, resumed.replacement)
    run = next((x for x in folders if x and x.has_run()), None)
    recorded = run.description()["settings"] if run else {}
    if "precision" in settings.flat():
        settings = settings.with_precision(recorded.get("precision", "auto"))
    if resumed and resumed.has_run() and recorded.get("allow_overlap"):  # Its scores say so still.
        settings = replace(settings, data=replace(settings.data, allow_overlap=True))
    return inputs.pinned(settings, recorded)


def _check_extendable(settings: Settings, folder: RunFolder, overwrite: bool) -> None:
    if overwrite:
        raise SettingsError("--extend keeps the run that --overwrite discards. Give one of them.")
    if "epochs" not in settings.flat():
        raise SettingsError(f"--system={settings.system} has no epochs. Leave out --extend.")
    if not folder.has_run():
        raise NegjaxError(f"{folder.path}: there is no run here to --extend. Check the path.")


def _score(training: Training, folder: RunFolder, seconds: float) -> dict[str, Any]:
    """Evaluates a trained run, writes the results, and lets it replace any run in `folder`."""
    scores = {"environment": results.environment(), "training_seconds": round(seconds)}
    scores |= training.evaluate()
    summary = {"system": training.settings.system} | training.folder.description()
    summary["model"] = model_digest(training.folder.model_path)
    finished = training.folder.finish(summary | scores)
    with PostponedInterrupt(lambda: True):
        folder.take_files_of(folder.replacement)
    return finished
