"""Each stage's part of a training folder, and how it is copied or joined from other runs."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from negjax import stored
from negjax.config import describe
from negjax.errors import NegjaxError, SettingsError
from negjax.models.manifest import COPIED, MODEL_VERSION, copy_model, find_model, update_manifest
from negjax.neural.checkpoints import Checkpoints
from negjax.neural.storage import BestWeights, ModelFolder, ParserFolder
from negjax.neural.training.stages import stages_of
from negjax.runs import events, inputs
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings

_Arrays = Mapping[str, np.ndarray]


class StageFolder:
    """One stage's files. `model` has the best weights so far, and `latest` the state to resume."""

    def __init__(self, run: RunFolder, name: str) -> None:
        self._run, self._name = run, name
        self.model = ModelFolder(run.model_path / name)
        self.latest = Checkpoints(run.latest_path / name, run_id=run.run_id)
        self.events_path = run.path / events.FOLDER / name

    def epochs_saved(self) -> int:
        """Returns the epoch of the checkpoint that training would resume from, or 0."""
        return self.latest.load()[1]["history"][-1]["epoch"] if self.latest.exists() else 0

    def metrics(self) -> list[dict[str, Any]]:
        """Reads this stage's lines of `metrics.jsonl`."""
        return [line for line in self._run.read_metrics() if line.get("pass", "") == self._name]

    def write_metrics(self, history: Sequence[dict[str, Any]]) -> None:
        """Replaces those lines."""
        if self._name:
            others = [line for line in self._run.read_metrics() if line.get("pass") != self._name]
            labelled = [{"pass": self._name} | line for line in history]
            history = sorted(others + labelled, key=lambda line: line["pass"])
        self._run.write_metrics(history)

    def copy(self, source: "StageFolder") -> None:
        """Copies another run's model and metrics."""
        copy_model(source.model.path, self.model.path)
        self.write_metrics(source.metrics())

    def copy_for_seeds(self, parser: ParserFolder, seeds: Sequence[int]) -> None:
        """Copies this stage's model from any parser, with one set of weights for each of `seeds`.

        A seed that the parser does not have gets the weights of the parser's chosen seed.
        """
        copy_model(parser.path / self._name, self.model.path)
        best = self.model.load_any_weights()
        indexes = {choice.seed: index for index, choice in enumerate(best.choices)}
        rows = [indexes.get(seed, parser.chosen(best)) for seed in seeds]
        params = {name: weights[rows] for name, weights in best.params.items()}
        choices = (replace(best.choices[x], seed=seed) for x, seed in zip(rows, seeds, strict=True))
        self.model.replace_seeds(BestWeights(params, tuple(choices)))
        update_manifest(self.model.path, **{COPIED: True})

    def join(self, parts: Sequence["StageFolder"]) -> None:
        """Takes the seeds of some finished runs, in ascending order, as if they trained together.

        This folder must have a copy of one part's model. It gets their training state too, so that
        it can be extended, if all ended at the same epoch.
        """
        for part in parts:
            if part._vocabulary() != self._vocabulary():
                raise NegjaxError(
                    f"{part.model.path}: this model has another vocabulary than those of the other "
                    "runs, so their seeds cannot be merged. Train them with one version of negjax."
                )
        best = [part.model.load_any_weights() for part in parts]
        choices = [choice for own in best for choice in own.choices]
        order = np.argsort([choice.seed for choice in choices]).tolist()
        choices = [choices[index] for index in order]
        params = _join_arrays([own.params for own in best], order)
        self.model.replace_seeds(BestWeights(params, tuple(choices)))
        del best, params

        history = _join_histories([part.metrics() for part in parts])
        self.write_metrics(history)
        with contextlib.closing(events.EventFiles(self.events_path)) as event_files:
            event_files.write(history)
        if all(part.latest.exists() for part in parts):
            states, records = zip(*(part.latest.load() for part in parts), strict=True)
            if len({record["history"][-1]["epoch"] for record in records}) == 1:
                history = _join_histories([record["history"] for record in records])
                record = {"history": history, "best_epochs": [choice.epoch for choice in choices]}
                self.latest.save(_join_arrays(states, order), record)

    def _vocabulary(self) -> dict[str, Any]:
        return stored.read_json(self.model.path / "vocabulary.json", MODEL_VERSION)


def seconds_by_epoch(history: Sequence[Mapping[str, Any]]) -> dict[int, float]:
    """The time of each epoch. Every seed's line has that of the whole epoch."""
    return {line["epoch"]: line["seconds"] for line in history}


def _join_arrays(parts: Sequence[_Arrays], order: Sequence[int]) -> _Arrays:
    """Joins arrays along the seed axis. What all seeds share, as frozen weights, is kept once."""
    joined = {}
    for name in parts[0]:
        rows = [row for part in parts for row in part[name]]
        if all(np.array_equal(row, rows[0]) for row in rows[1:]):
            joined[name] = np.broadcast_to(rows[0], (len(rows), *rows[0].shape))
        else:
            joined[name] = np.stack([rows[index] for index in order])
    return joined


def _join_histories(histories: Sequence[Sequence[dict[str, Any]]]) -> list[dict[str, Any]]:
    seconds: Counter[int] = Counter()
    for history in histories:
        seconds.update(seconds_by_epoch(history))
    lines = (x | {"seconds": round(seconds[x["epoch"]], 2)} for own in histories for x in own)
    return sorted(lines, key=lambda line: (line["epoch"], line["seed"]))


def reused_stages(run: RunFolder) -> dict[str, dict[str, str]]:
    """Returns the stages that a run copied from another, each with the data that trained it."""
    return dict(run.description()["sources"].get("reused", {}))


def find_reusable(source: RunFolder, settings: Settings) -> dict[str, dict[str, str]]:
    """Returns the stages that a finished run offers, in the form of `reused_stages`.

    They must have been trained with the given settings, or the new run's record would be untrue.
    """
    if not source.is_finished():
        raise NegjaxError(f"{source.path}: there is no finished run here to --reuse.")
    run = source.description()
    find_model(source.path)
    source_settings = Settings.of(**run["settings"])
    if source_settings.system != settings.system:
        raise SettingsError(f"{source.path}: --reuse needs a run of --system={settings.system}.")
    offered = {stage.name: stage for stage in stages_of(source_settings)}
    if source_settings.options.cue_checkpoint or settings.options.cue_checkpoint:
        offered.pop("cues", None)  # The settings do not say how such a pass was trained.
    wanted = [stage for stage in stages_of(settings) if stage.name in offered]
    changed = inputs.changed_inputs(run, settings, inputs.digests(settings))
    for stage in wanted:
        source_stage = offered[stage.name]
        new = vars(stage.network) | vars(stage.training)
        old = vars(source_stage.network) | vars(source_stage.training)
        differences = {n: x for n, x in old.items() if new[n] != x and n not in inputs.INPUTS}
        encoder = "cue_encoder" if stage.name == "cues" else "encoder"
        differences |= {n: x for n, x in changed.items() if n in ("vectors", "init_from", encoder)}
        if differences:
            raise SettingsError(
                f"{source.path}: its pass for {stage.name} has other settings "
                f"({describe(differences)}). Give the flags that it was trained with."
            )
    origin = {"sentences": run["sources"]["sentences"], "train": run["fingerprints"]["train"]}
    return {stage.name: reused_stages(source).get(stage.name, origin) for stage in wanted}
