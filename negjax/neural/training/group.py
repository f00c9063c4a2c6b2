"""Trains and predicts for a group of runs as one compiled program.

The runs of a group are its *points*: points of a grid that differ only in `VMAPPED_SETTINGS`. Their
seeds are stacked along the seed axis, point after point. An ordinary run is a group of one.
"""

import functools
import logging
from collections.abc import Collection, Sequence
from typing import NamedTuple

from negjax.annotation.sentence import Sentence
from negjax.config import VMAPPED_SETTINGS, HardwareSettings
from negjax.datasets import Dataset
from negjax.errors import NegjaxError
from negjax.neural.base import Model
from negjax.neural.parallel import Devices, compile_all
from negjax.neural.predict import Predictor, apply_later_passes
from negjax.neural.storage import BestWeights
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import StageFolder
from negjax.neural.training.multihost import HostCoordinator
from negjax.neural.training.stage_run import train_stage
from negjax.neural.training.stages import Stage
from negjax.neural.training.trainer import Trainer
from negjax.runs.results import Predictions, SeedPredictions, Splits

_log = logging.getLogger(__name__)


class Point(NamedTuple):
    """One run's stages, and a folder for each."""

    stages: Sequence[Stage]
    folders: Sequence[StageFolder]


class RunGroup:
    """The compiled programs that some runs share. `models` are those of the first run's stages."""

    def __init__(
        self,
        points: Sequence[Point],
        models: Sequence[Model],
        data: Dataset,
        devices: Devices,
        hardware: HardwareSettings,
        dev_scorer_class: type[DevScorer],
    ) -> None:
        self.devices = devices
        self.predictors = [Predictor(model, devices) for model in models]
        self._points = points
        self._models = models
        self._data = data
        self._hardware = hardware
        self._dev_scorer_class = dev_scorer_class
        self._failures: dict[int, NegjaxError] = {}
        self._predictions: list[Predictions] = []

    def prepare_stage(self, index: int) -> tuple[Trainer, DevScorer]:
        """Returns what the training loop needs for a stage."""
        stage, predictor = self._points[0].stages[index], self.predictors[index]
        stream_corpus = self._hardware.stream_corpus
        trainer = Trainer(
            predictor.model,
            stage.training,
            self._data.splits["train"],
            self.devices,
            functools.partial(stage.initial_weights, predictor.model),
            stream_corpus,
            _differences([point.stages[index] for point in self._points]),
        )
        return trainer, self._dev_scorer_class(predictor, self._data.splits["dev"], stream_corpus)

    def train(
        self, coordinator: HostCoordinator, reused: Collection[str]
    ) -> dict[int, NegjaxError]:
        """Trains each stage that is not reused, and returns the error of each point that failed."""
        for index, stage in enumerate(self._points[0].stages):
            if stage.name in reused or len(self._failures) == len(self._points):
                continue
            if stage.name:
                _log.info("Training the pass for %s.", stage.name)
            self._failures |= train_stage(
                [point.folders[index] for point in self._points],
                *self.prepare_stage(index),
                coordinator=coordinator,
                index=index,
                save_seconds=self._hardware.save_seconds,
                skipped=self._failures,
            )
        return self._failures

    def predictions(self, point: int, gold: Splits) -> Predictions:
        """Predicts with each seed's best weights as they were saved, and with their ensemble.

        The first call predicts for every point.
        """
        self._predictions = self._predictions or self._predict(gold)
        return self._predictions[point]

    def _predict(self, gold: Splits) -> list[Predictions]:
        _log.info("Scoring the best weights of each seed.")
        alone = self.predictors
        devices = self.devices
        if devices.groups > 1 or devices.hosts.count > 1:
            # This host predicts alone, and an ensemble needs every seed on every device.
            deterministic = self._hardware.deterministic
            devices = Devices(
                HardwareSettings(num_devices=devices.count, deterministic=deterministic)
            )
            alone = [Predictor(model, devices) for model in self._models]
        # On one host, the first pass keeps the programs that scored the development set.
        first = self.predictors[0] if self.devices.hosts.count == 1 else alone[0]
        by_point = self._best_weights()
        stacked = [BestWeights.join(stage) for stage in zip(*by_point, strict=True)]
        predicted = iter(_predict_splits([first, *alone[1:]], stacked, gold, ensemble=False))
        ensembles = [predictor.as_ensemble() for predictor in alone]
        predictions = []
        for weights in by_point:
            by_seed = [
                SeedPredictions(x.seed, x.epoch, next(predicted)) for x in weights[-1].choices
            ]
            together = _predict_splits(ensembles, weights, gold, True) if len(by_seed) > 1 else []
            predictions.append(Predictions(by_seed, *together))
        return predictions

    def _best_weights(self) -> list[list[BestWeights]]:
        """Reads the weights of each stage of each point. Another stands in for a failed point."""
        loaded = {
            index: [
                folder.model.load_best(model, fall_back=False)
                for folder, model in zip(point.folders, self._models, strict=True)
            ]
            for index, point in enumerate(self._points)
            if index not in self._failures
        }
        return [loaded.get(index, loaded[min(loaded)]) for index in range(len(self._points))]


def _differences(stages: Sequence[Stage]) -> list[dict[str, float]]:
    """Returns each stage's values of the settings in which the stages differ."""
    settings = [vars(stage.network) | vars(stage.training) for stage in stages]
    names = [name for name in settings[0] if len({values[name] for values in settings}) > 1]
    assert VMAPPED_SETTINGS.issuperset(names)
    return [{name: values[name] for name in names} for values in settings]


def _predict_splits(
    predictors: Sequence[Predictor], weights: Sequence[BestWeights], gold: Splits, ensemble: bool
) -> list[dict[str, list[Sentence]]]:
    """Returns the predictions of each seed, or of the ensemble alone, by split.

    A seed's later passes take the cues of the same seed's first pass.
    """
    first = predictors[0]
    params = first.place(weights[0].params)
    inputs = [first.prepare(sentences) for sentences in gold.values()]
    compile_all(job for split in inputs for job in first.compilations(params, split))
    by_split = [first.predict(params, split) for split in inputs]
    predictions = []
    for seed, first_pass in enumerate(zip(*by_split, strict=True)):
        later = [
            (predictor, predictor.place(best.params if ensemble else best.for_seed(seed)))
            for predictor, best in zip(predictors[1:], weights[1:], strict=True)
        ]
        splits = zip(gold, first_pass, strict=True)
        predictions.append({name: apply_later_passes(found, later) for name, found in splits})
    return predictions
