"""Predicts with the weights that finished runs have saved, for their final scores."""

import logging
from collections.abc import Mapping, Sequence

from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings
from negjax.neural.parallel import Devices, compile_all
from negjax.neural.predict import Predictor, apply_later_passes
from negjax.neural.storage import BestWeights, usable_seeds
from negjax.neural.training.folder import StageFolder
from negjax.runs.results import Predictions, SeedPredictions, Splits

_log = logging.getLogger(__name__)


def predict_best_weights(
    predictors: Sequence[Predictor],
    folders: Mapping[int, Sequence[StageFolder]],
    num_groups: int,
    gold: Splits,
    hardware: HardwareSettings,
) -> list[Predictions]:
    """Returns, for each group, the predictions of each seed and of their ensemble.

    `predictors` are those that training used for each stage. A group that has failed lacks
    `folders`, and another stands in for it, so that the compiled programs still fit.
    """
    if not folders:
        return []
    _log.info("Scoring the best weights of each seed.")
    alone, devices = predictors, predictors[0].devices
    if devices.groups > 1 or devices.hosts.count > 1:
        # This host predicts alone, and an ensemble needs every seed on every device.
        own = HardwareSettings(num_devices=devices.count, deterministic=hardware.deterministic)
        own_devices = Devices(own)
        alone = [Predictor(predictor.model, own_devices) for predictor in predictors]
    # On one host, the first pass keeps the programs that scored the development set.
    first = predictors[0] if devices.hosts.count == 1 else alone[0]
    loaded = {}
    for group, stages in folders.items():
        pairs = zip(stages, alone, strict=True)
        loaded[group] = [stage.model.load_best(x.model, fall_back=False) for stage, x in pairs]
    by_group = [loaded.get(group, loaded[min(loaded)]) for group in range(num_groups)]
    stacked = [BestWeights.join(stage) for stage in zip(*by_group, strict=True)]
    predicted = iter(_predict_splits([first, *alone[1:]], stacked, gold, ensemble=False))
    ensembles = [predictor.as_ensemble() for predictor in alone]
    predictions = []
    for weights in by_group:
        by_seed = [SeedPredictions(x.seed, x.epoch, next(predicted)) for x in weights[-1].choices]
        usable = usable_seeds(weights)
        sound = [best.select(usable) for best in weights]
        together = _predict_splits(ensembles, sound, gold, True)[0] if len(usable) > 1 else None
        diverged = {x.seed: x.diverged for best in weights for x in best.choices if x.diverged}
        predictions.append(Predictions([by_seed[index] for index in usable], together, diverged))
    return predictions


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
        predictions.append(dict(zip(gold, apply_later_passes(first_pass, later), strict=True)))
    return predictions
