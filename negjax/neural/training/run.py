"""A whole training run: begin or resume, train each pass, then score."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from negjax import files
from negjax.config import HardwareSettings, Settings
from negjax.datasets import Dataset
from negjax.errors import NegjaxError, SettingsError
from negjax.neural.hardware import explaining_out_of_memory
from negjax.neural.model_folder import write_passes
from negjax.neural.models.base import Model
from negjax.neural.parallel import Devices
from negjax.neural.predict import Predictor
from negjax.neural.training.checkpointer import Checkpointer
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import NeuralFolder, PassFolder
from negjax.neural.training.loop import Epoch, Start, TrainingLoop
from negjax.neural.training.multihost import HostCoordinator, digest, follow
from negjax.neural.training.outcome import score_run
from negjax.neural.training.passes import new_models, passes_of
from negjax.neural.training.progress import Progress
from negjax.neural.training.reuse import reusable
from negjax.neural.training.trainer import Trainer
from negjax.runs.data import load_checked

_OUT_OF_MEMORY = (
    "Lower --num_seeds or --batch_size, or for a very large corpus add --stream_corpus. Another "
    "program may also be using the device."
)

_log = logging.getLogger(__name__)


@explaining_out_of_memory(_OUT_OF_MEMORY)
def train(
    settings: Settings, hardware: HardwareSettings, output_dir: files.PathLike, overwrite: bool
) -> dict[str, Any]:
    """Trains, resumes or recalls the run in a folder, and returns what its `results.json` holds.

    On any host but the first, it only trains, and returns nothing.
    """
    if settings.two_pass.reuse and hardware.num_hosts > 1:
        raise SettingsError("--reuse works in one process. Leave out --num_hosts.")
    passes = passes_of(settings)
    folder = NeuralFolder(output_dir, [stage.name for stage in passes])
    data = load_checked(settings)
    fingerprints, sentences = data.fingerprints(), data.splits["train"]
    devices = Devices(hardware, settings.training.num_seeds)
    # Hosts must agree on all this, wherever each keeps its files.
    recipes = [vars(stage.network) | vars(stage.training) | {"encoder": None} for stage in passes]
    common = [recipes, fingerprints, hardware.split]

    def prepare_pass(index: int, predictor: Predictor) -> tuple[Trainer, DevScorer]:
        stage, model, stream = passes[index], predictor.model, hardware.stream_corpus
        first_weights = partial(stage.first_weights, model)
        trainer = Trainer(model, stage.training, sentences, devices, first_weights, stream)
        return trainer, DevScorer(predictor, data.splits["dev"], stream)

    if hardware.host > 0:
        models = new_models(settings, sentences)[0]
        predictors = [Predictor(model, devices) for model in models]
        follow(devices.hosts, lambda i: prepare_pass(i, predictors[i]), digest(models, common))
        return {}

    with HostCoordinator(devices.hosts) as coordinator, folder.locked():
        if not overwrite:
            folder.add_test(settings, fingerprints)
        if overwrite or not folder.holds(settings, fingerprints):
            models, vectors = new_models(settings, sentences)
            coordinator.compare(digest(models, common))
            models = _begin(folder, settings, data, models, vectors)
        elif finished := folder.recall():
            return finished
        else:
            models = [own.model.load_model() for own in folder.passes.values()]
            coordinator.compare(digest(models, common))
        _log.info("Devices: %s.", devices.describe(settings.training.num_seeds))
        _log.info(
            "Sentences: %(sentences)s. Vectors: %(vectors)s.", folder.description()["sources"]
        )
        predictors = [Predictor(model, devices) for model in models]
        try:
            for index, stage in enumerate(passes):
                if stage.name in folder.reused():
                    continue
                if stage.name:
                    _log.info("Training the pass for %s.", stage.name)
                train_pass(
                    folder.passes[stage.name],
                    *prepare_pass(index, predictors[index]),
                    coordinator=coordinator,
                    index=index,
                    save_seconds=hardware.save_seconds,
                )
            if devices.groups > 1 or devices.hosts.count > 1:
                # This host scores alone, and an ensemble needs every seed on every device.
                alone = HardwareSettings(num_devices=devices.count)
                local = Devices(replace(alone, deterministic=hardware.deterministic))
                predictors = [Predictor(model, local) for model in models]
            _log.info("Scoring the best weights of each seed.")
            return _finish(folder, settings, devices, score_run(folder, predictors, data.splits))
        except KeyboardInterrupt:
            but = ", without --overwrite," if overwrite else ""
            raise KeyboardInterrupt(f"Run the same command{but} to go on from here.") from None


def train_pass(
    folder: PassFolder,
    trainer: Trainer,
    dev: DevScorer,
    *,
    coordinator: HostCoordinator,
    index: int,
    save_seconds: int,
) -> None:
    """Trains the epochs that the folder still lacks, and logs and saves what they give."""
    settings, previous_end = trainer.settings, time.perf_counter()
    start, history = _resume(folder, trainer, dev.model)
    done = start.epoch
    if done == settings.epochs:
        folder.write_metrics(history)
        return
    coordinator.start_pass(index, start)
    loop = TrainingLoop(trainer, dev, start)
    del start  # With an encoder, this copy on the host takes gigabytes.

    def wants_checkpoint(epoch: int) -> bool:
        return coordinator.announce_checkpoint(checkpointer.is_due(epoch == settings.epochs))

    with (
        Progress(done, settings.epochs, trainer.schedule.steps_per_epoch) as progress,
        Checkpointer(folder, trainer.devices, save_seconds) as checkpointer,
    ):
        loop.compile(progress.compiling)
        progress.start_training()
        for epoch in loop.epochs(wants_checkpoint, progress.step):
            if not np.isfinite(epoch.losses).all():
                checkpointer.save(epoch.best, None, history)
                raise _divergence(epoch, settings.seeds)
            assert epoch.best  # The first epoch is always scored.
            lines = _metrics(epoch, settings.seeds, epoch.finished_at - previous_end)
            previous_end = epoch.finished_at
            history += lines
            checkpointer.save(epoch.best if epoch.state else None, epoch.state, history)
            progress.finish_epoch(lines, dev.model.goal, epoch.best.choices[epoch.best.chosen].fn)
            coordinator.announce_epoch_recorded()
            del epoch  # Its copy of the state need not last through the next epoch.


def _resume(
    folder: PassFolder, trainer: Trainer, model: Model
) -> tuple[Start, list[dict[str, Any]]]:
    """What a folder holds of a pass, and the lines of metrics that led up to it."""
    if not folder.latest.exists():
        return Start(), []
    state, record = folder.latest.load(like=trainer.state_shapes)
    done = record["history"][-1]["epoch"]
    _log.info("Resuming after epoch %d.", done)
    return Start(done, state, folder.model.load_best(model)), record["history"]


def _metrics(epoch: Epoch, seeds: range, seconds: float) -> list[dict[str, Any]]:
    """An epoch's lines of `metrics.jsonl`."""
    scores: Sequence[Any] = epoch.scores or [None] * len(seeds)
    return [
        {
            "epoch": epoch.number,
            "seed": seed,
            "loss": loss,
            "dev": dev,
            "seconds": round(seconds, 2),
        }
        for seed, loss, dev in zip(seeds, epoch.losses.mean(1).tolist(), scores, strict=True)
    ]


def _divergence(epoch: Epoch, seeds: range) -> NegjaxError:
    step, index = np.argwhere(~np.isfinite(epoch.losses.T))[0]
    return NegjaxError(
        f"Training stopped: the loss of seed {seeds[index]} is not finite at step {step + 1} "
        f"of epoch {epoch.number}. Earlier checkpoints are intact. Try a lower --learning_rate, "
        "or whichever rate is this pass's or its encoder's."
    )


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
