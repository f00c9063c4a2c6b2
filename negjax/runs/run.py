"""The life of a run of any system: check the data, begin or resume, train, score and finish."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from negjax import machine
from negjax.annotation.needs import LEARNED_SYNTAX, check_needs
from negjax.config import HardwareSettings
from negjax.datasets import Dataset
from negjax.errors import NegjaxError, SettingsError
from negjax.models.calibration import write_calibration
from negjax.models.manifest import model_digest, update_manifest
from negjax.runs import adaptation, inputs
from negjax.runs.beginning import begin_or_resume
from negjax.runs.folder import RunFolder
from negjax.runs.interrupts import PostponedInterrupt
from negjax.runs.request import as_recorded, other_settings
from negjax.runs.results import Predictions, Results, Seed, Splits, assemble, best_on_dev
from negjax.runs.settings import Settings
from negjax.runs.training import Training
from negjax.spacy_input import annotated, load_pipeline, not_supplied, with_negations_of
from negjax.tasks import Scores, Task


def train_runs(
    runs: Mapping[Path, Settings], hardware: HardwareSettings, overwrite: bool, extend: bool
) -> dict[Path, Results | NegjaxError]:
    """Trains or resumes the run in each folder. A finished run is not trained again.

    Several runs must differ only in traced settings, and then train as one compiled program. The
    result has each one's results, or the error that ended it. A single run's error is raised. On
    any host but host 0, the result is empty.
    """
    first = next(iter(runs.values()))
    training_class: type[Training] = first.spec.training_class()
    training_class.check_settings(first, hardware)
    data = load_data(first, training_class.task)
    if hardware.host > 0:
        training_class(first, hardware, data, RunFolder(next(iter(runs)))).follow_first_host()
        return {}

    outcomes: dict[Path, Results | NegjaxError] = {}
    unfinished: dict[Training, Path] = {}
    with contextlib.ExitStack() as stack:
        for path, settings in runs.items():
            try:
                folder = RunFolder(path)
                settled = _settled(settings, folder, overwrite)
                training = training_class(settled, hardware, data, folder)
                training.peer = next(reversed(unfinished), None)
                stack.enter_context(training.context())
                stack.enter_context(folder.locked())
                if finished := begin_or_resume(training, overwrite, extend):
                    outcomes[path] = finished
                else:
                    unfinished[training] = path
            except NegjaxError as error:
                outcomes[path] = error
        start = time.perf_counter()
        try:
            for training, outcome in training_class.train_together(list(unfinished)):
                path = unfinished[training]
                seconds = (time.perf_counter() - start) / len(unfinished)
                try:
                    if isinstance(outcome, NegjaxError):
                        raise outcome
                    outcomes[path] = _finish(training, outcome, RunFolder(path), seconds)
                except NegjaxError as error:
                    outcomes[path] = error
        except KeyboardInterrupt:
            raise KeyboardInterrupt(_how_to_go_on(unfinished, overwrite)) from None
        # It is raised within the run's context, which tells any other hosts.
        if len(runs) == 1 and isinstance(only := outcomes[next(iter(runs))], NegjaxError):
            raise only
    return outcomes


def load_data(settings: Settings, task: Task) -> Dataset:
    """Reads a run's splits, with any sentences to replay, and checks that they suit its model."""
    _check_pipeline(settings)
    data = task.load(settings.data)
    if pipeline := settings.for_manifest()["spacy"]:
        needs = settings.network.needs + (LEARNED_SYNTAX,) * settings.network.learn_syntax
        splits = {split: annotated(x, pipeline, needs) for split, x in data.splits.items()}
        data = replace(data, splits=splits, as_read=data.splits)
    for sentences in data.splits.values():
        check_needs(sentences, settings.network.needs)
    if settings.network.learn_syntax:
        check_needs(data.splits["train"], [LEARNED_SYNTAX])
    return adaptation.with_replay(data, settings, task)


def _check_pipeline(settings: Settings) -> None:
    """Refuses a `--spacy` that has no effect, or that is for another language."""
    if not (pipeline := settings.for_manifest()["spacy"]):
        return
    network, language = settings.network, settings.data.language
    may_use_it = network.learn_syntax or settings.flat().get("cue_checkpoint")
    if not_supplied(network.needs) == network.needs and not may_use_it:
        raise SettingsError("This model reads no lemmas, tags or trees. Leave out --spacy.")
    if (own := load_pipeline(pipeline).lang) not in (language, "xx"):
        raise SettingsError(
            f"The spaCy pipeline {pipeline} is for the language {own}, but --language is "
            f"{language}. Change one of them."
        )


def _settled(settings: Settings, folder: RunFolder, overwrite: bool) -> Settings:
    """Settles what the flags leave open, as it is in the run that is resumed or else reused."""
    folders = [] if overwrite else [folder.replacement, folder]
    folders += map(RunFolder, filter(None, [settings.flat().get("reuse")]))
    for candidate in filter(RunFolder.has_run, folders):
        run = candidate.description()
        own = as_recorded(settings, run)
        if candidate.path not in (folder.path, folder.replacement.path):  # It had other splits.
            own = own.changed(allow_overlap=settings.data.allow_overlap)
        if candidate.path != folder.replacement.path or not other_settings(run, own):
            return inputs.pinned(own, run["settings"])
    return inputs.pinned(settings, {})


def _finish(
    training: Training, predictions: Predictions, folder: RunFolder, seconds: float
) -> Results:
    """Scores a trained run, completes its model, and lets it replace any run in `folder`."""
    task, gold, model = training.task, training.gold, training.model_path

    if not predictions.by_seed:
        raise NegjaxError(
            "Every seed diverged in the first epoch of a pass. Lower its learning rate."
        )

    def score(predicted: Splits) -> dict[str, Any]:
        return {split: task.score(gold[split], predicted[split]) for split in gold}

    seeds = [{"seed": x.seed, "epoch": x.epoch} | score(x.sentences) for x in predictions.by_seed]
    chosen = predictions.by_seed[seeds.index(best_on_dev(seeds, task.main_measure))]
    written = chosen.sentences
    if training.data.as_read:
        written = {split: with_negations_of(gold[split], x) for split, x in written.items()}
    texts = {split: task.render(sentences) for split, sentences in written.items()}
    training.folder.write_predictions({split: text for split, text in texts.items() if text})
    update_manifest(model, chosen_seed=chosen.seed, **training.settings.for_manifest())
    if calibration := task.calibrate(gold["dev"], chosen.sentences["dev"]):
        write_calibration(model, **calibration)
    rest: dict[str, Any] = {
        "environment": machine.environment(),
        "training_seconds": round(seconds),
    }
    rest |= training.finish()
    if predictions.diverged:
        rest["diverged"] = [{"seed": x, "epoch": y} for x, y in predictions.diverged.items()]
    if training.settings.training.init_from:
        adaptation.inherit(training.settings, model)
        rest["adaptation"] = adaptation.compare(training.settings, training.data, model, task)
    ensemble = score(predictions.ensemble) if predictions.ensemble else None
    return conclude(training.folder, folder, seeds, ensemble, **rest)


def conclude(
    run: RunFolder, folder: RunFolder, seeds: list[Seed], ensemble: Scores | None, **rest: Any
) -> Results:
    """Writes the results of a run. If it is the replacement of `folder`, it is then moved there."""
    model = model_digest(run.model_path)
    results = run.finish(assemble(run.description(), seeds, ensemble, **rest, model=model))
    with PostponedInterrupt(lambda: True):
        folder.take_files_of(folder.replacement)
    return results


def how_to_resume(overwrite: bool) -> str:
    """Tells the user how to go on with a run that has saved some of its work."""
    return f"Run the same command{', without --overwrite,' * overwrite} to go on from here."


def _how_to_go_on(unfinished: Mapping[Training, Path], overwrite: bool) -> str:
    advice = "The run has no checkpoint, so the same command starts it from the beginning."
    if any(training.can_resume() for training in unfinished):
        advice = how_to_resume(overwrite)
    for training, path in unfinished.items():
        if training.folder.path != path:
            advice += f" Until it ends, {path} keeps the finished run that it had."
    return advice
