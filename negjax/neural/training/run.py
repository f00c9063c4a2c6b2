"""What every neural system contributes to a run: it builds, stores and trains its models."""

import contextlib
import json
import logging
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from negjax import stored
from negjax.config import HardwareSettings, describe
from negjax.datasets import Dataset
from negjax.errors import NegjaxError, SettingsError
from negjax.neural.base import Model
from negjax.neural.hardware import explaining_out_of_memory
from negjax.neural.layers.graphs import check_graph_layer, registered_layers
from negjax.neural.parallel import Devices
from negjax.neural.storage import write_passes
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import StageFolder, reused_stages
from negjax.neural.training.group import Point, RunGroup
from negjax.neural.training.multihost import HostCoordinator, digest, follow
from negjax.neural.training.stages import Stage, new_models
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import MANIFEST, update_manifest
from negjax.runs.results import Predictions, Splits
from negjax.runs.settings import Settings, defaults, non_default
from negjax.runs.training import Training

_OUT_OF_MEMORY = (
    "Lower --num_seeds or --batch_size, or a sweep's --max_points, or for a very large corpus add "
    "--stream_corpus. Another program may also be using the device."
)

_log = logging.getLogger(__name__)


class NeuralTraining(Training):
    """The `Training` of every neural system. A subclass only has to list its stages."""

    dev_scorer_class: ClassVar[type[DevScorer]] = DevScorer
    _group: RunGroup  # The group in which this run trains, and its index there.
    _point: int

    def __init__(
        self, settings: Settings, hardware: HardwareSettings, data: Dataset, folder: RunFolder
    ) -> None:
        with explaining_out_of_memory(_OUT_OF_MEMORY):
            self._devices = Devices(hardware, settings.training.num_seeds)
        # Only host 0 knows the precision of a run that resumes, so the others follow it.
        own = self._devices.precision_for(settings.training.precision)
        settings = settings.with_precision(self._devices.hosts.broadcast_json(own))
        super().__init__(settings, hardware, data, folder)
        self._stages = self.stages_of(settings)
        self.work_in(folder)
        self._coordinator = HostCoordinator(self._devices.hosts)
        self._models: list[Model] = []
        self._vectors = ""  # Their description, once `prepare` has read them.

    def work_in(self, folder: RunFolder) -> None:
        """Gives each stage its part of the folder."""
        super().work_in(folder)
        self._folders = [StageFolder(folder, stage.name) for stage in self._stages]

    @staticmethod
    @abstractmethod
    def stages_of(settings: Settings) -> list[Stage]:
        """Returns the models to train, in the order in which they are applied to a sentence."""

    def stages_to_copy(self) -> dict[str, dict[str, str]]:
        """Checks the stages that are copied and not trained, and returns their `reused_stages`."""
        return {}

    def copy_stage(self, name: str, folder: StageFolder) -> None:
        """Copies one of those stages into its folder."""
        raise NotImplementedError

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses an unknown graph layer."""
        check_graph_layer(settings.network.graph_layer)

    @explaining_out_of_memory(_OUT_OF_MEMORY)
    def follow_first_host(self) -> None:
        """Trains whichever stages host 0 announces."""
        self._models, _ = new_models(self.settings, self.data.splits["train"])
        follow(self._devices.hosts, self._form_group([self]).prepare_stage, self._digest())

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
        """Builds each stage's model, and checks any stage that is to be copied."""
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
        sources: dict[str, Any] = {"vectors": self._vectors}
        if reused := self.stages_to_copy():
            sources["reused"] = reused
        return sources

    def begin(self) -> None:
        """Saves each stage's model without weights, or copies the stage whole if it is reused."""
        for index, (stage, folder) in enumerate(zip(self._stages, self._folders, strict=True)):
            if stage.name in reused_stages(self.folder):
                self.copy_stage(stage.name, folder)
                self._models[index] = self._load_model(stage, folder)
            else:
                folder.model.save_model(self._models[index], self.settings.training.seeds)
        self._write_passes(chosen_seed=None)

    def train(self) -> None:
        """Trains each stage in turn."""
        if failures := self._train_group([self]):
            raise failures[self]

    @classmethod
    def train_together(cls, runs: Sequence[Self]) -> Iterator[tuple[Self, NegjaxError | None]]:
        """Trains as one program those of the runs that have come equally far."""
        groups: dict[object, list[Self]] = {}
        for run in runs:
            progress = [folder.epochs_saved() for folder in run._folders]
            key = json.dumps(
                [progress, run.folder.description()["sources"], run.settings.training.precision]
            )
            groups.setdefault(key, []).append(run)
        for group in groups.values():
            failures = group[0]._train_group(group)
            yield from ((run, failures.get(run)) for run in group)

    def predict(self, gold: Splits) -> Predictions:
        """Predicts with each seed's best weights as they were saved, and with their ensemble."""
        return self._group.predictions(self._point, gold)

    def finish(self, chosen_seed: int | None) -> dict[str, Any]:
        """Records the chosen seed, and returns the environment and the training time.

        It also removes the earlier checkpoints, which a finished run has no need to fall back on.
        `training_seconds` is the time of all epochs, across resumes. Each seed has a line with the
        time of the whole epoch.
        """
        self._write_passes(chosen_seed)
        for folder in self._folders:
            folder.model.remove_earlier_weights()
            folder.latest.remove_earlier()
        seconds = sum(line["seconds"] for folder in self._folders for line in folder.metrics())
        return {
            "environment": self._group.devices.environment(),
            "training_seconds": round(seconds / self.settings.training.num_seeds),
        }

    def _load_model(self, stage: Stage, folder: StageFolder) -> Model:
        """Reads a stage's model, which is scored and then predicts in this run's precision."""
        model = folder.model.load_model(stage.model_class)
        if model.precision != (precision := stage.training.precision):
            update_manifest(folder.model.path, precision=precision)
        return replace(model, precision=precision)

    def _form_group(self, runs: Sequence[Self]) -> RunGroup:
        """Makes a group of some runs, of which this is the first."""
        seeds = len(runs) * self.settings.training.num_seeds
        devices = self._devices if len(runs) == 1 else Devices(self.hardware, seeds)
        points = [Point(run._stages, run._folders) for run in runs]
        group = RunGroup(
            points, self._models, self.data, devices, self.hardware, self.dev_scorer_class
        )
        for point, run in enumerate(runs):
            run._group, run._point = group, point
        return group

    def _train_group(self, runs: Sequence[Self]) -> dict[Self, NegjaxError]:
        group = self._form_group(runs)
        seeds = len(runs) * self.settings.training.num_seeds
        precision = self.settings.training.precision
        _log.info("Devices: %s. Precision: %s.", group.devices.describe(seeds), precision)
        sources = self.folder.description()["sources"]
        _log.info("Sentences: %(sentences)s. Vectors: %(vectors)s.", sources)
        failures = group.train(self._coordinator, reused_stages(self.folder))
        return {runs[point]: error for point, error in failures.items()}

    def _digest(self) -> bytes:
        """Hashes all that the hosts must agree on. Their files may be in different places."""
        paths = {"encoder": None, "init_from": None}
        settings = [vars(s.network) | vars(s.training) | paths for s in self._stages]
        return digest(self._models, [settings, self.data.fingerprints(), self.hardware.split])

    def _write_passes(self, chosen_seed: int | None) -> None:
        """Writes the manifest of the whole parser, unless that is its single model's manifest."""
        if names := [stage.name for stage in self._stages if stage.name]:
            # A first pass that was copied from another parser may have needs of its own.
            needs = [*dict.fromkeys(self.settings.network.needs + self._models[0].settings.needs)]
            write_passes(self.folder.model_path, self.settings.system, names, needs, chosen_seed)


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
        if not is_met and (given := non_default({name: values[name]})):
            raise SettingsError(
                f"{describe(given)} would have no effect, because this run {lack}. Add {remedy}, "
                f"or else give {describe({name: defaults()[name]})}."
            )
