"""What is timed: a model, its sentences, and trainers for all of them or for one typical shape."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from benchmarks.arithmetic import batch_flops
from negjax import datasets
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings
from negjax.neural.data.buckets import Step
from negjax.neural.data.corpus import NO_SENTENCE
from negjax.neural.hardware import Tuning
from negjax.neural.parallel import Devices, Tree, compile_all
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import StageFolder
from negjax.neural.training.loop import train_stage
from negjax.neural.training.multihost import HostCoordinator
from negjax.neural.training.recorder import Recorder
from negjax.neural.training.stages import new_models
from negjax.neural.training.trainer import Trainer
from negjax.runs.folder import RunFolder
from negjax.runs.interrupts import PostponedInterrupt
from negjax.runs.settings import Settings

_TYPICAL_BATCHES = 4


class Training:
    """A trainer, and the state that it has reached."""

    def __init__(self, trainer: Trainer, weights: Tree) -> None:
        self.trainer = trainer
        zeros = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), trainer.state_shapes)
        self.state = trainer.devices.place(zeros)._replace(params=trainer.place_weights(weights))

    def compile(self) -> None:
        """Compiles every shape."""
        compile_all(self.trainer.compilations())

    def run(self, steps: Sequence[Step]) -> np.ndarray:
        """Trains as `train` does, waits for the devices, and returns the losses, [S, steps]."""
        losses = []
        for state, step_losses in self.trainer.run_steps(self.state, steps):
            self.state = state
            losses.append(step_losses)
        jax.block_until_ready(self.state)
        return np.stack(self.trainer.devices.fetch(losses), axis=1)

    def firsts(self) -> list[int]:
        """Returns the index of the first step of each shape, in the first epoch."""
        shapes = [step.shape for step in self.trainer.batch_plan.epoch(1)]
        return sorted(map(shapes.index, set(shapes)))

    def count_nodes(self) -> tuple[int, int]:
        """Counts the nodes in one seed's epoch, first without padding and then with it."""
        steps = self.trainer.batch_plan.epoch(1)
        lengths = self.trainer.corpus.lengths
        real = sum(int(lengths[self.first_seeds_ids(step)].sum()) for step in steps)
        rows = self.trainer.devices.shards * np.array([step.shape.rows for step in steps])
        return real, int(rows @ [step.shape.nodes for step in steps])

    def first_seeds_ids(self, step: Step) -> np.ndarray:
        """The sentences that the first seed takes at a step."""
        ids = step.ids[: self.trainer.devices.shards, 0].ravel()
        return ids[ids != NO_SENTENCE]


class Workload:
    """The data and the model that some settings ask for."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        data = datasets.load(settings.data)
        for split in data.splits.values():
            check_needs(split, settings.network.needs)
        (self.model,), vectors = new_models(settings, data.splits["train"])
        self.sentences = data.splits["train"]
        self.dev = data.splits["dev"]
        self.sources = {"sentences": data.source, "vectors": vectors}
        self._shapes = self.model.weight_shapes(1)

    def weights(self) -> Tree:
        """Returns random weights for one seed. The initial ones would make the scores constant."""
        rng = np.random.default_rng(0)
        return jax.tree.map(
            lambda x: rng.normal(0, 0.05, x.shape[1:]).astype(x.dtype), self._shapes
        )

    def typical(self) -> list[Sentence]:
        """Returns a few batches of sentences of typical length.

        With the corpus sorted by length, they are the sentences up to the one that holds the median
        token.
        """
        ordered = sorted(self.sentences, key=lambda sentence: len(sentence.tokens))
        tokens = np.cumsum([len(sentence.tokens) for sentence in ordered])
        end = int(np.searchsorted(tokens, tokens[-1] / 2)) + 1
        return ordered[:end][-_TYPICAL_BATCHES * self.settings.training.batch_size :]

    def typical_step(self, trainer: Trainer) -> Step:
        """Returns a step of the first epoch, narrowed to the width of the `typical` sentences."""
        nodes = len(self.typical()[-1].tokens) + 1
        steps = [step for step in trainer.batch_plan.epoch(1) if step.shape.nodes >= nodes]
        step = min(steps, key=lambda step: step.shape)
        return step._replace(shape=step.shape._replace(width=nodes))

    def training(
        self,
        sentences: Sequence[Sentence],
        hardware: HardwareSettings | None = None,
        tuning: Tuning | None = None,
        **changes: Any,
    ) -> Training:
        """Begins training from `weights`, by default on one device, with some settings changed."""
        settings = replace(self.settings.training, **changes)
        devices = Devices(hardware or HardwareSettings(num_devices=1), settings.num_seeds, tuning)
        trainer = Trainer(self.model, settings, sentences, devices)
        weights = jax.tree.map(lambda x: np.stack([x] * settings.num_seeds), self.weights())
        return Training(trainer, weights)

    def trainer(self, devices: Devices, **changes: Any) -> Trainer:
        """Returns the trainer of a new run, with some settings changed."""
        settings = replace(self.settings.training, **changes)
        return Trainer(self.model, settings, self.sentences, devices)

    def flops(self, training: Training, step: Step) -> dict[str, int]:
        """Counts the first seed's FLOPs at a step, by module, without those spent on padding."""
        chosen = [training.trainer.sentences[i] for i in training.first_seeds_ids(step)]
        return batch_flops(self.model, self._shapes, chosen)


def run_loop(trainer: Trainer, dev: DevScorer) -> None:
    """Runs the loop of `train` in a temporary folder. It saves only the first and last epochs."""
    coordinator = HostCoordinator(trainer.devices.hosts)
    with tempfile.TemporaryDirectory() as path:
        folder = StageFolder(RunFolder(path), "")
        folder.model.save_model(dev.model, trainer.settings.seeds)
        with Recorder({0: folder}, trainer, dev.model, save_seconds=10**9) as recorder:
            train_stage(trainer, dev, recorder, coordinator, PostponedInterrupt(lambda: False))
