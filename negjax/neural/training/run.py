"""What every neural system contributes to a run: it builds, stores and trains its models."""

import contextlib
import functools
import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from negjax import stored
from negjax.config import HardwareSettings, describe
from negjax.datasets import Dataset, fingerprint
from negjax.errors import NegjaxError, SettingsError
from negjax.models.manifest import MANIFEST, update_manifest, write_manifest
from negjax.neural.base import Model, NegationModel
from negjax.neural.hardware import explaining_out_of_memory
from negjax.neural.layers.graphs import check_graph_layer, registered_layers
from negjax.neural.parallel import Devices
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import DevScorer, NegationDevScorer
from negjax.neural.training.final_predictions import predict_best_weights
from negjax.neural.training.folder import StageFolder, reused_stages, seconds_by_epoch
from negjax.neural.training.loop import train_stage
from negjax.neural.training.multihost import HostCoordinator, digest
from negjax.neural.training.recorder import Recorder
from negjax.neural.training.stages import Stage, members_of, new_models
from negjax.neural.training.trainer import Trainer
from negjax.runs.folder import RunFolder
from negjax.runs.interrupts import PostponedInterrupt
from negjax.runs.results import Predictions
from negjax.runs.settings import Settings, defaults, non_default
from negjax.runs.training import Training

_OUT_OF_MEMORY = (
    "Lower --seeds_per_turn or --batch_size, or a sweep's --max_points, or for a very large corpus "
    "add --stream_corpus. Another program may also be using the device."
)

_log = logging.getLogger(__name__)


class NeuralTraining(Training):
    """The `Training` of every neural system. A subclass names its model, or lists its stages."""

    model_class: ClassVar[type[Model]]

    def __init__(
        self, settings: Settings, hardware: HardwareSettings, data: Dataset, folder: RunFolder
    ) -> None:
        with explaining_out_of_memory(_OUT_OF_MEMORY):
            self._devices = Devices(hardware, settings.training.num_seeds)
        self._coordinator = HostCoordinator(self._devices.hosts)
        # Only host 0 knows the precision of a run that resumes, so the others follow it.
        own_precision = self._devices.precision_for(settings.training.precision)
        precision = self._coordinator.agree(own_precision)
        super().__init__(settings.changed(precision=precision), hardware, data, folder)
        self._stages = self.stages_of(self.settings)
        self._folders_at: dict[Path, list[StageFolder]] = {}
        self._models: list[Model] = []
        self._vectors = ""  # Their description, once `prepare` has read them.

    @classmethod
    def stages_of(cls, settings: Settings) -> list[Stage]:
        """Returns the models to train, in the order in which they are applied to a sentence."""
        name = settings.spec.subfolder
        return [Stage(name, cls.model_class, settings.network, settings.training)]

    @property
    def _folders(self) -> list[StageFolder]:
        """Each stage's part of the folder. It is kept, as it remembers any damaged checkpoint."""
        if (path := self.folder.path) not in self._folders_at:
            self._folders_at[path] = [StageFolder(self.folder, x.name) for x in self._stages]
        return self._folders_at[path]

    def copy_stage(self, name: str, folder: StageFolder) -> None:
        """Copies a stage into its folder, if a subclass's `prepare` has listed it as `reused`."""
        raise NotImplementedError

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses an unknown graph layer."""
        check_graph_layer(settings.network.graph_layer)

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
        self._models = [self._load_model(stage, folder) for stage, folder in pairs]
        for model in self._models:  # The test set may be new.
            model.check_tags(self.data.splits.get("test", []))
        self._coordinator.compare(self._digest())

    def prepare(self) -> dict[str, Any]:
        """Builds each stage's model, and checks that it can read the data."""
        _refuse_idle_flags(self.settings)
        if isinstance(self.peer, NeuralTraining) and self.peer._vectors:
            pairs = zip(self.peer._models, self._stages, strict=True)
            self._models = [
                replace(model, settings=stage.network, precision=stage.training.precision)
                for model, stage in pairs
            ]
            self._vectors = self.peer._vectors
        else:
            self._models, self._vectors = new_models(self.settings, self.data.splits["train"])
        self._coordinator.compare(self._digest())
        for model in self._models:
            for sentences in self.data.splits.values():
                model.check_tags(sentences)
            if model.settings.graph_layer in registered_layers:
                model.weight_shapes(1)  # A faulty layer fails here, before any run is replaced.
        return {"vectors": self._vectors}

    def begin(self) -> None:
        """Saves each stage's model without weights, or copies the stage whole if it is reused."""
        reading = self.settings.for_manifest()
        for index, (stage, folder) in enumerate(zip(self._stages, self._folders, strict=True)):
            if stage.name in reused_stages(self.folder):
                self.copy_stage(stage.name, folder)
                self._models[index] = self._load_model(stage, folder)
            else:
                folder.model.save_model(self._models[index], self.settings.training.seeds)
            update_manifest(folder.model.path, **reading)
        if self._folders[0].model.path != self.model_path:
            # A first pass that was copied from another parser may have needs of its own.
            needs = [*dict.fromkeys(self.settings.network.needs + self._models[0].settings.needs)]
            passes = [stage.name for stage in self._stages]
            manifest = {"system": self.settings.system, "needs": needs, **reading}
            write_manifest(self.model_path, manifest | {"passes": passes, "contents": passes})

    @classmethod
    def train_together(
        cls, runs: Sequence[Self]
    ) -> Iterator[tuple[Self, Predictions | NegjaxError]]:
        """Trains as one program those of the runs that have come equally far."""
        alike: dict[object, list[Self]] = {}
        for run in runs:
            progress = [folder.epochs_saved() for folder in run._folders if len(runs) > 1]
            key = progress, run.folder.description()["sources"], run.settings.untraced()
            alike.setdefault(json.dumps(key), []).append(run)
        for own in alike.values():
            yield from zip(own, own[0]._train(own), strict=True)

    def _train(self, runs: Sequence[Self]) -> list[Predictions | NegjaxError]:
        """Trains each stage of some runs, of which this is the first, and then predicts."""
        seeds = len(runs) * self.settings.training.num_seeds
        devices = self._devices if len(runs) == 1 else Devices(self.hardware, seeds)
        precision, sources = self.settings.training.precision, self.folder.description()["sources"]
        _log.info("Devices: %s. Precision: %s.", devices.describe(seeds), precision)
        _log.info("Sentences: %(sentences)s. Vectors: %(vectors)s.", sources)
        predictors = [Predictor(model, devices) for model in self._models]
        folders = {group: run._folders for group, run in enumerate(runs)}
        failures: dict[int, NegjaxError] = {}
        for index, stage in enumerate(self._stages):
            if stage.name in reused_stages(self.folder) or not folders:
                continue
            if len(self._stages) > 1:
                _log.info("Training the pass for %s.", stage.name)
            trainer, dev = self._prepare_stage([x._stages[index] for x in runs], predictors[index])
            own = {group: by_stage[index] for group, by_stage in folders.items()}
            failures |= self._lead_stage(index, trainer, dev, own)
            folders = {group: x for group, x in folders.items() if group not in failures}
        for run in runs:
            run._devices = devices
        predictions = predict_best_weights(
            predictors, folders, len(runs), self.inputs, self.hardware
        )
        return [failures.get(group) or predictions[group] for group in range(len(runs))]

    def _prepare_stage(
        self, stages: Sequence[Stage], predictor: Predictor
    ) -> tuple[Trainer, DevScorer]:
        """Returns what the loop needs to train the same stage of some runs."""
        model, stream_corpus = predictor.model, self.hardware.stream_corpus
        trainer = Trainer(
            model,
            stages[0].training,
            self.data.splits["train"],
            predictor.devices,
            functools.partial(stages[0].initial_weights, model),
            stream_corpus,
            members_of(stages),
        )
        scorer_class = NegationDevScorer if isinstance(model, NegationModel) else DevScorer
        dev, gold = self.inputs["dev"], self.gold["dev"]
        return trainer, scorer_class(predictor, gold, self.task, stream_corpus, inputs=dev)

    def _lead_stage(
        self, index: int, trainer: Trainer, dev: DevScorer, folders: dict[int, StageFolder]
    ) -> dict[int, NegjaxError]:
        """Runs the loop on host 0, and returns the error of each run that diverged."""
        recorder = Recorder(folders, trainer, dev.model, self.hardware.save_seconds)
        must_wait = trainer.devices.hosts.count > 1
        with (
            PostponedInterrupt(lambda: must_wait or recorder.has_unsaved_epochs) as interrupt,
            recorder,
        ):
            with self._coordinator.leading(index):
                is_interrupted = train_stage(trainer, dev, recorder, self._coordinator, interrupt)
            if is_interrupted:
                raise KeyboardInterrupt
        return recorder.failures

    @explaining_out_of_memory(_OUT_OF_MEMORY)
    def follow_first_host(self) -> None:
        """Runs the loop for whichever stages host 0 leads. An interrupt is passed on to host 0."""
        self._models, _ = new_models(self.settings, self.data.splits["train"])
        _log.info("Training with host 0, which shows the progress and writes the results.")
        with PostponedInterrupt(lambda: True) as interrupt:
            for index in self._coordinator.stages_to_follow(self._digest()):
                predictor = Predictor(self._models[index], self._devices)
                trainer, dev = self._prepare_stage([self._stages[index]], predictor)
                recorder = Recorder({}, trainer, dev.model, self.hardware.save_seconds)
                train_stage(trainer, dev, recorder, self._coordinator, interrupt)

    @classmethod
    def join_seeds(cls, settings: Settings, parts: Sequence[RunFolder], folder: RunFolder) -> None:
        """Joins each stage's weights, metrics and training state."""
        for stage in cls.stages_of(settings):
            own = StageFolder(folder, stage.name)
            own.join([StageFolder(part, stage.name) for part in parts])
            update_manifest(own.model.path, precision=stage.training.precision)

    def finish(self) -> dict[str, Any]:
        """Removes the earlier checkpoints, and returns the environment and the training time.

        `training_seconds` is the time of all epochs, across resumes.
        """
        for folder in self._folders:
            folder.model.remove_earlier_weights()
            folder.latest.remove_earlier()
        seconds = sum(sum(seconds_by_epoch(x.metrics()).values()) for x in self._folders)
        return {"environment": self._devices.environment(), "training_seconds": round(seconds)}

    def _load_model(self, stage: Stage, folder: StageFolder) -> Model:
        """Reads a stage's model, which is scored and then predicts in this run's precision."""
        model = folder.model.load_model(stage.model_class)
        if model.precision != (precision := stage.training.precision):
            update_manifest(folder.model.path, precision=precision)
        return replace(model, precision=precision)

    def _digest(self) -> bytes:
        """Hashes all that the hosts must agree on. Their files may be in different places."""
        paths = {"encoder": None, "init_from": None}
        settings = [vars(s.network) | vars(s.training) | paths for s in self._stages]
        hashes = {split: fingerprint(x) for split, x in self.data.splits.items()}
        return digest(self._models, [settings, hashes, self.hardware.split])


def _refuse_idle_flags(settings: Settings) -> None:
    """Refuses a flag that asks for something which this run would not do."""
    if settings.training.init_from:  # The network is then that model's, and not the user's.
        return
    values = settings.flat()
    network = settings.network
    has_encoder = bool(network.encoder or values.get("cue_encoder"))
    requirements = [
        ("graph_layer", network.reads_graph(settings.system), "reads no graph", "--syntax"),
        ("finetune", has_encoder, "has no encoder", "an --encoder"),
        ("frozen_layers", has_encoder, "has no encoder", "an --encoder"),
        ("replay", False, "has no initial model", "--init_from"),
    ]
    for name, is_met, lack, remedy in requirements:
        if not is_met and (given := non_default({name: values.get(name, defaults()[name])})):
            can_add = remedy.rpartition("--")[2] in values
            raise SettingsError(
                f"{describe(given)} would have no effect, because this run {lack}. "
                f"{f'Add {remedy}, or else give' if can_add else 'Give'} "
                f"{describe({name: defaults()[name]})}."
            )
