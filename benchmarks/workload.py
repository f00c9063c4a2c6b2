"""What is timed: a model, its sentences, and trainers for all of them or for one typical shape."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from benchmarks.arithmetic import batch_flops
from negjax import datasets
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings, Settings
from negjax.neural.inputs.buckets import Step
from negjax.neural.inputs.corpus import NO_SENTENCE
from negjax.neural.parallel import Devices, Tree
from negjax.neural.training.loop import Trainer
from negjax.neural.training.passes import new_models

_TYPICAL_BATCHES = 4


class Training:
    """A trainer, and the state that it has reached."""

    def __init__(self, trainer: Trainer, start: Tree) -> None:
        self.trainer, self.state = trainer, trainer.devices.place(start)

    def compile(self) -> None:
        """Compiles every shape."""
        self.trainer.compile(self.state)

    def run(self, steps: Sequence[Step]) -> None:
        """Trains as `train` does, the host's batching included, and waits for the devices."""
        self.state, _ = self.trainer.run_steps(self.state, steps)

    def firsts(self) -> list[int]:
        """Where in the first epoch each shape first occurs."""
        shapes = [step.shape for step in self.trainer.schedule.epoch(1)]
        return sorted(map(shapes.index, set(shapes)))

    def count_nodes(self) -> tuple[int, int]:
        """The nodes of one seed's epoch: the real ones, and all, padding included."""
        masks = [self.trainer.batch(step).mask[:, 0] for step in self.trainer.schedule.epoch(1)]
        return sum(int(mask.sum()) for mask in masks), sum(mask.size for mask in masks)


class Workload:
    """The data and the model that some settings ask for."""

    def __init__(self, settings: Settings) -> None:
        self.settings, data = settings, datasets.load(settings.data)
        for split in data.splits.values():
            check_needs(split, settings.network.needs)
        (self.model,), vectors = new_models(settings, data.splits["train"])
        self.sentences = data.splits["train"]
        self.dev = data.splits["dev"]
        self.sources = {"sentences": data.source, "vectors": vectors}
        self._shapes = self.model.weight_shapes(1)

    def weights(self) -> Tree:
        """Random weights for one seed. Unlike the starting ones, they reach every score."""
        rng = np.random.default_rng(0)
        return jax.tree.map(
            lambda x: rng.normal(0, 0.05, x.shape[1:]).astype(x.dtype), self._shapes
        )

    def typical(self) -> list[Sentence]:
        """A few batches of sentences as long as the one in which the median token lies."""
        ordered = sorted(self.sentences, key=lambda sentence: len(sentence.tokens))
        tokens = np.cumsum([len(sentence.tokens) for sentence in ordered])
        end = int(np.searchsorted(tokens, tokens[-1] / 2)) + 1
        return ordered[:end][-_TYPICAL_BATCHES * self.settings.training.batch_size :]

    def training(
        self,
        sentences: Sequence[Sentence],
        hardware: HardwareSettings | None = None,
        **changes: Any,
    ) -> Training:
        """Begins training from `weights`, by default on one device, with some settings changed."""
        settings = replace(self.settings.training, **changes)
        devices = Devices(hardware or HardwareSettings(num_devices=1))
        trainer = Trainer(self.model, settings, sentences, devices)
        start = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), trainer.state_shapes())
        weights = jax.tree.map(lambda x: np.stack([x] * settings.num_seeds), self.weights())
        return Training(trainer, start._replace(params=weights))

    def flops(self, trainer: Trainer, step: Step) -> dict[str, int]:
        """The first seed's real arithmetic at a step, by module."""
        chosen = [trainer.sentences[i] for i in step.ids[:, 0].ravel() if i != NO_SENTENCE]
        return batch_flops(self.model, self._shapes, chosen)
