"""A whole training run: begin or resume, train each pass, then score."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from negjax import files
from negjax.config import HardwareSettings, Settings
from negjax.datasets import Dataset
from negjax.errors import SettingsError
from negjax.neural.model_folder import write_passes
from negjax.neural.models.base import Model
from negjax.neural.parallel import Devices
from negjax.neural.prediction import Predictor
from negjax.neural.training.epochs import train_epochs
from negjax.neural.training.folder import NeuralFolder
from negjax.neural.training.loop import Trainer
from negjax.neural.training.outcome import score_run
from negjax.neural.training.passes import new_models, passes_of
from negjax.neural.training.reuse import reusable
from negjax.neural.training.team import Team, digest
from negjax.runs.data import load_checked

_log = logging.getLogger(__name__)


def train(
    settings: Settings, hardware: HardwareSettings, output_dir: files.PathLike, overwrite: bool
) -> dict[str, Any]:
    """Trains, resumes or recalls the run in a folder, and returns what its `results.json` holds.

    On any host but the first, it only trains, and returns nothing.
    """
    if settings.two_pass.reuse and hardware.num_hosts > 1:
        raise SettingsError("--reuse works in one process. Leave out --num_hosts.")
    data, passes = load_checked(settings), passes_of(settings)
    fingerprints, sentences = data.fingerprints(), data.splits["train"]
    devices, folder = Devices(hardware), NeuralFolder(output_dir, [own.name for own in passes])
    devices.check_seeds(settings.training.num_seeds)
    # Hosts must agree on all this, wherever each keeps its files.
    recipes = [vars(own.network) | vars(own.training) | {"encoder": None} for own in passes]
    common = [recipes, fingerprints, hardware.split]

    def trainer_of(index: int) -> Trainer:
        own, model = passes[index], models[index]
        return Trainer(model, own.training, sentences, devices, partial(own.first_weights, model))

    if hardware.host > 0:
        models = new_models(settings, sentences)[0]
        Team(devices).follow(trainer_of, digest(models, common))
        return {}

    with Team(devices) as team, folder.locked():
        if not overwrite:
            folder.add_test(settings, fingerprints)
        if overwrite or not folder.holds(settings, fingerprints):
            models, vectors = new_models(settings, sentences)
            team.compare(digest(models, common))
            models = _begin(folder, settings, data, models, vectors)
        elif finished := folder.recall():
            return finished
        else:
            models = [own.model.load_model() for own in folder.passes.values()]
            team.compare(digest(models, common))
        sources = folder.description()["sources"]
        _log.info("Sentences: %(sentences)s. Vectors: %(vectors)s.", sources)
        local = Devices(HardwareSettings(num_devices=devices.count))
        predictors = [Predictor(model, local) for model in models]
        try:
            for index, own in enumerate(passes):
                if own.name in folder.reused():
                    continue
                if own.name:
                    _log.info("Training the pass for %s.", own.name)
                train_epochs(
                    folder.passes[own.name],
                    own.training,
                    team=team.for_pass(index),
                    trainer=trainer_of(index),
                    predictor=predictors[index],
                    dev=data.splits["dev"],
                    save_seconds=hardware.save_seconds,
                )
            return _finish(folder, settings, devices, score_run(folder, predictors, data.splits))
        except KeyboardInterrupt:
            but = ", without --overwrite," if overwrite else ""
            raise KeyboardInterrupt(f"Run the same command{but} to go on from here.") from None


def _begin(
    folder: NeuralFolder, settings: Settings, data: Dataset, models: Sequence[Model], vectors: str
) -> list[Model]:
    """Records a run and its models. Those that it reuses take the place of new ones."""
    reused, notes = reusable(settings)
    sources = {"sentences": data.source, "vectors": vectors, **notes}
    folder.begin(settings, data.fingerprints(), sources)
    in_use = []
    for (name, own), model in zip(folder.passes.items(), models, strict=True):
        if name in reused:
            own.copy(reused[name])
        else:
            own.model.save_model(model, settings.training.seeds)
        in_use.append(own.model.load_model() if name in reused else model)
    if settings.is_two_pass:
        write_passes(folder.model_path, list(folder.passes), settings.network.needs)
    return in_use


def _finish(
    folder: NeuralFolder, settings: Settings, devices: Devices, scores: Mapping[str, Any]
) -> dict[str, Any]:
    if settings.is_two_pass:
        needs = settings.network.needs
        write_passes(folder.model_path, list(folder.passes), needs, scores["chosen_seed"])
    seconds = sum(line["seconds"] for own in folder.passes.values() for line in own.metrics())
    facts = {
        "environment": devices.environment(),
        "training_seconds": round(seconds / settings.training.num_seeds),
    }
    return folder.finish({**vars(settings.system), **folder.description(), **facts, **scores})
