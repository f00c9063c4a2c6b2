"""Trains a neural system: it runs the loop for each stage, and logs, saves and predicts."""

import contextlib
import logging
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from negjax import stored
from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings, NetworkSettings
from negjax.datasets import Dataset
from negjax.errors import NegjaxError
from negjax.neural.base import Model
from negjax.neural.hardware import explaining_out_of_memory
from negjax.neural.layers.graphs import check_graph_layer, registered_layers
from negjax.neural.parallel import Devices, compile_all
from negjax.neural.predict import Predictor, apply_later_passes
from negjax.neural.storage import BestWeights, write_passes
from negjax.neural.training.checkpointer import Checkpointer
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import StageFolder, find_reusable, reused_stages
from negjax.neural.training.loop import Epoch, Start, TrainingLoop
from negjax.neural.training.multihost import HostCoordinator, digest, follow
from negjax.neural.training.progress import Progress
from negjax.neural.training.stages import Stage, new_models
from negjax.neural.training.trainer import Trainer
from negjax.runs.folder import RunFolder
from negjax.runs.interrupts import PostponedInterrupt
from negjax.runs.manifest import MANIFEST
from negjax.runs.results import Predictions, SeedPredictions, Splits
from negjax.runs.run import Training
from negjax.runs.settings import Settings

_OUT_OF_MEMORY = (
    "Lower --num_seeds or --batch_size, or for a very large corpus add --stream_corpus. Another "
    "program may also be using the device."
)

_log = logging.getLogger(__name__)


class NeuralTraining(Training):
    """The `Training` of every neural system. A subclass only has to list its stages."""

    dev_scorer_class: ClassVar[type[DevScorer]] = DevScorer

    def __init__(
        self, settings: Settings, hardware: HardwareSettings, data: Dataset, folder: RunFolder
    ) -> None:
        super().__init__(settings, hardware, data, folder)
        self._stages = self.stages_of(settings)
        self._folders = [StageFolder(folder, stage.name) for stage in self._stages]
        with explaining_out_of_memory(_OUT_OF_MEMORY):
            self._devices = Devices(hardware, settings.training.num_seeds)
        self._coordinator = HostCoordinator(self._devices.hosts)
        self._models: list[Model] = []
        self._predictors: list[Predictor] = []

    @staticmethod
    @abstractmethod
    def stages_of(settings: Settings) -> list[Stage]:
        """Returns the models to train, in the order in which they are applied to a sentence."""

    def run_to_reuse(self) -> str:
        """Returns the folder of a finished run whose stages are copied and not trained, if any."""
        return ""

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses an unknown graph layer, and warns of a chosen one that would never run."""
        network = settings.network
        check_graph_layer(network.graph_layer)
        has_graph = network.syntax or network.semantics or network.learn_syntax
        has_graph |= network.gold_cues and settings.system == "graph_parser"
        if not has_graph and network.graph_layer != NetworkSettings.graph_layer:
            _log.warning(
                "--graph_layer=%s has no effect, because the model reads no graph. Add --syntax.",
                network.graph_layer,
            )

    @explaining_out_of_memory(_OUT_OF_MEMORY)
    def follow_first_host(self) -> None:
        """Trains whichever stages host 0 announces."""
        self._models, _ = new_models(self.settings, self.data.splits["train"])
        self._predictors = [Predictor(model, self._devices) for model in self._models]
        follow(self._devices.hosts, self._prepare_stage, self._digest())

    @contextlib.contextmanager
    def context(self) -> Iterator[None]:
        """Explains a lack of device memory, and tells the other hosts how the run ended."""
        with explaining_out_of_memory(_OUT_OF_MEMORY), self._coordinator:
            yield

    def can_rescore(self) -> bool:
        """Whether every stage that was trained in this folder still has its last checkpoint."""
        reused = reused_stages(self.folder)
        pairs = zip(self._stages, self._folders, strict=True)
        return all(folder.latest.exists() or stage.name in reused for stage, folder in pairs)

    def can_resume(self) -> bool:
        """Whether a stage has a checkpoint, or the reused stages have been copied."""
        # The manifest is written only once every reused stage has been copied.
        manifest = self.folder.model_path / MANIFEST
        has_copies = bool(reused_stages(self.folder)) and stored.exists(manifest)
        return has_copies or any(folder.latest.exists() for folder in self._folders)

    def resume(self) -> None:
        """Reads each stage's model. `train_stage` reads the weights."""
        pairs = zip(self._stages, self._folders, strict=True)
        self._models = [folder.model.load_model(stage.model_class) for stage, folder in pairs]
        self._coordinator.compare(self._digest())

    def prepare(self) -> dict[str, Any]:
        """Builds each stage's model, and checks any run that is to be reused."""
        self._models, vectors = new_models(self.settings, self.data.splits["train"])
        self._coordinator.compare(self._digest())
        for model in self._models:
            if model.settings.graph_layer in registered_layers:
                model.weight_shapes(1)  # A faulty layer fails here, before any run is replaced.
        sources: dict[str, Any] = {"vectors": vectors}
        if source := self.run_to_reuse():
            sources["reused"] = find_reusable(RunFolder(source), self.settings)
        return sources

    def begin(self) -> None:
        """Saves each stage's model without weights, or copies the stage whole if it is reused."""
        for index, (stage, folder) in enumerate(zip(self._stages, self._folders, strict=True)):
            if stage.name in reused_stages(self.folder):
                folder.copy(StageFolder(RunFolder(self.run_to_reuse()), stage.name))
                self._models[index] = folder.model.load_model(stage.model_class)
            else:
                folder.model.save_model(self._models[index], self.settings.training.seeds)
        self._write_passes(chosen_seed=None)

    def train(self) -> None:
        """Trains each stage in turn."""
        sources = self.folder.description()["sources"]
        _log.info("Devices: %s.", self._devices.describe(self.settings.training.num_seeds))
        _log.info("Sentences: %(sentences)s. Vectors: %(vectors)s.", sources)
        self._predictors = [Predictor(model, self._devices) for model in self._models]
        for index, stage in enumerate(self._stages):
            if stage.name in reused_stages(self.folder):
                continue
            if stage.name:
                _log.info("Training the pass for %s.", stage.name)
            train_stage(
                self._folders[index],
                *self._prepare_stage(index),
                coordinator=self._coordinator,
                index=index,
                save_seconds=self.hardware.save_seconds,
            )

    def predict(self, gold: Splits) -> Predictions:
        """Predicts with each seed's best weights as they were saved, and with their ensemble."""
        _log.info("Scoring the best weights of each seed.")
        predictors = self._predictors
        devices = self._devices
        if devices.groups > 1 or devices.hosts.count > 1:
            # This host predicts alone, and an ensemble needs every seed on every device.
            deterministic = self.hardware.deterministic
            devices = Devices(
                HardwareSettings(num_devices=devices.count, deterministic=deterministic)
            )
            predictors = [Predictor(model, devices) for model in self._models]
        pairs = zip(self._folders, self._models, strict=True)
        weights = [folder.model.load_best(model, fall_back=False) for folder, model in pairs]
        predicted = _predict_splits(predictors, weights, gold, ensemble=False)
        by_seed = [
            SeedPredictions(choice.seed, choice.epoch, sentences)
            for choice, sentences in zip(weights[-1].choices, predicted, strict=True)
        ]
        if len(by_seed) == 1:
            return Predictions(by_seed)
        predictors = [Predictor(model, devices, ensemble=True) for model in self._models]
        return Predictions(by_seed, *_predict_splits(predictors, weights, gold, ensemble=True))

    def finish(self, chosen_seed: int | None) -> dict[str, Any]:
        """Records the chosen seed, and returns the environment and the training time.

        It also removes the earlier checkpoints, which a finished run has no need to fall back on.
        `training_seconds` is the time of all epochs, across resumes, divided by the seeds.
        """
        self._write_passes(chosen_seed)
        for folder in self._folders:
            folder.model.remove_earlier_weights()
            folder.latest.remove_earlier()
        seconds = sum(line["seconds"] for folder in self._folders for line in folder.metrics())
        return {
            "environment": self._devices.environment(),
            "training_seconds": round(seconds / self.settings.training.num_seeds),
        }

    def _prepare_stage(self, index: int) -> tuple[Trainer, DevScorer]:
        stage, predictor = self._stages[index], self._predictors[index]
        trainer = Trainer(
            predictor.model,
            stage.training,
            self.data.splits["train"],
            self._devices,
            partial(stage.initial_weights, predictor.model),
            self.hardware.stream_corpus,
        )
        dev = self.data.splits["dev"]
        return trainer, self.dev_scorer_class(predictor, dev, self.hardware.stream_corpus)

    def _digest(self) -> bytes:
        """Hashes all that the hosts must agree on. Their files may be in different places."""
        settings = [vars(s.network) | vars(s.training) | {"encoder": None} for s in self._stages]
        return digest(self._models, [settings, self.data.fingerprints(), self.hardware.split])

    def _write_passes(self, chosen_seed: int | None) -> None:
        """Writes the manifest of the whole parser, unless that is its single model's manifest."""
        if names := [stage.name for stage in self._stages if stage.name]:
            system, needs = self.settings.system, self.settings.network.needs
            write_passes(self.folder.model_path, system, names, needs, chosen_seed)


def train_stage(
    folder: StageFolder,
    trainer: Trainer,
    dev: DevScorer,
    *,
    coordinator: HostCoordinator,
    index: int,
    save_seconds: int,
) -> None:
    """Trains the epochs that the folder still lacks, and logs and saves what they give.

    The state can be saved only at the end of an epoch. So if an interrupt would lose a finished
    epoch, training goes on to the next checkpoint, which is at the end of this epoch at the latest.
    Several hosts always finish the epoch, because one that left early would block the others.
    """
    settings = trainer.settings
    previous_end = time.perf_counter()
    start, history = _resume(folder, trainer, dev.model)
    done = start.epoch
    if done == settings.epochs:
        folder.write_metrics(history)
        return
    last_ended = last_saved = done
    is_stopping = False
    has_announced_stop = False
    hosts = trainer.devices.hosts

    def should_stop() -> bool:
        nonlocal is_stopping
        is_stopping = hosts.any(interrupt.is_pending)
        return is_stopping

    def wants_checkpoint(epoch: int) -> bool:
        nonlocal last_ended
        last_ended = epoch
        is_last = epoch == settings.epochs or is_stopping
        return coordinator.announce_checkpoint(checkpointer.is_due(is_last))

    def after_step() -> None:
        nonlocal has_announced_stop
        progress.step()
        if interrupt.is_pending and not has_announced_stop:
            _log.info("Stopping at the next checkpoint. Press Ctrl-C to stop without it.")
            has_announced_stop = True

    with (
        PostponedInterrupt(lambda: hosts.count > 1 or last_ended > last_saved) as interrupt,
        Progress(done, settings.epochs, trainer.batch_plan.steps_per_epoch) as progress,
        Checkpointer(folder, trainer.devices, save_seconds) as checkpointer,
    ):
        coordinator.start_stage(index, start)
        loop = TrainingLoop(trainer, dev, start)
        del start  # With an encoder, this copy on the host takes gigabytes.
        loop.compile(progress.compiling)
        progress.start_training()
        for epoch in loop.epochs(wants_checkpoint, after_step, should_stop):
            if not np.isfinite(epoch.losses).all():
                checkpointer.save(epoch.best, None, history)
                raise _divergence(epoch, settings.seeds)
            assert epoch.best  # The first epoch is always scored.
            lines = _metrics(epoch, settings.seeds, epoch.finished_at - previous_end)
            previous_end = epoch.finished_at
            history += lines
            # The best weights are written only together with a checkpoint of the state.
            checkpointer.save(epoch.best if epoch.state else None, epoch.state, history)
            progress.finish_epoch(
                lines, dev.model.main_measure, epoch.best.choices[epoch.best.chosen].fn
            )
            coordinator.announce_epoch_recorded()
            if epoch.state:
                last_saved = epoch.number
                if hosts.count == 1:
                    interrupt.raise_if_pending()
            del epoch  # Its copy of the state need not last through the next epoch.
        coordinator.end_stage()
        if is_stopping:
            raise KeyboardInterrupt


def _resume(
    folder: StageFolder, trainer: Trainer, model: Model
) -> tuple[Start, list[dict[str, Any]]]:
    """Reads a stage's last checkpoint, if it has one, and the lines of metrics up to it."""
    if not folder.latest.exists():
        return Start(), []
    best = folder.model.load_best(model)

    def objection(record: dict[str, Any]) -> str | None:
        # If the best weights are earlier ones, training has to pass their successors' epochs again.
        needed = zip(record.get("best_epochs", ()), best.choices, strict=False)
        if any(epoch > choice.epoch for epoch, choice in needed):
            return (
                f"this checkpoint needs later weights than could be loaded from "
                f"{folder.model.path}. Make those readable, or restore them from a copy."
            )
        return None

    state, record = folder.latest.load(trainer.state_shapes, objection=objection)
    done = record["history"][-1]["epoch"]
    _log.info("Resuming after epoch %d.", done)
    return Start(done, state, best), record["history"]


def _metrics(epoch: Epoch, seeds: range, seconds: float) -> list[dict[str, Any]]:
    """Returns an epoch's lines of `metrics.jsonl`."""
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
        "or --encoder_learning_rate with an encoder. For the pass for cues, lower "
        "--cue_learning_rate or --cue_encoder_learning_rate."
    )


def _predict_splits(
    predictors: Sequence[Predictor], weights: Sequence[BestWeights], gold: Splits, ensemble: bool
) -> list[dict[str, list[Sentence]]]:
    """Returns the predictions of each seed, or of the ensemble alone, by split.

    A seed's later passes take the cues of the same seed's first pass.
    """
    first = predictors[0]
    params = first.devices.place(weights[0].params)
    inputs = [first.prepare(sentences) for sentences in gold.values()]
    compile_all(job for split in inputs for job in first.compilations(params, split))
    by_split = [first.predict(params, split) for split in inputs]
    predictions = []
    for seed, first_pass in enumerate(zip(*by_split, strict=True)):
        later = [
            (predictor, first.devices.place(best.params if ensemble else best.for_seed(seed)))
            for predictor, best in zip(predictors[1:], weights[1:], strict=True)
        ]
        splits = zip(gold, first_pass, strict=True)
        predictions.append({name: apply_later_passes(found, later) for name, found in splits})
    return predictions
