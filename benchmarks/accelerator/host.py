"""Measures what the host does in an epoch, by running the training loop on an instant device.

Everything on the host is what `train` runs: planning, sending, dispatching, fetching, decoding,
scoring, logging and saving. Only the compiled programs are stand-ins, which take their real
arguments and answer at once. So an epoch lasts as long as the host's work, which is the longest
that any real device could wait for it.
"""

import itertools
import logging
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from benchmarks.timing import isolated, rounded, spread
from benchmarks.workload import Workload
from negjax.annotation.sentence import ROOT, Sentence
from negjax.config import HardwareSettings, Settings
from negjax.errors import SettingsError
from negjax.neural.data.arcs import NONE
from negjax.neural.data.corpus import NO_SENTENCE
from negjax.neural.hardware import ACCELERATOR
from negjax.neural.models.base import Decision
from negjax.neural.parallel import Devices, Program, Tree
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import NeuralFolder
from negjax.neural.training.multihost import HostCoordinator
from negjax.neural.training.run import train_pass
from negjax.neural.training.trainer import Trainer

# With epochs of a second, the default --save_seconds makes one checkpoint in so many.
_EPOCHS_PER_CHECKPOINT = 30
# A trained parser gets about half of the negations wrong, and finds a false cue in few sentences.
_WRONG_SCOPES, _FALSE_CUES = 0.5, 0.03
_CUE, _SCOPE = 1, 2  # Arc labels.


class _InstantProgram(Program):
    """Dispatches a program that has the real one's arrays going in and out, but no arithmetic."""

    def __init__(self, real: Program, devices: "_InstantDevices") -> None:
        self._real, self._devices, self.compiled = real, devices, None

    def __call__(self, *arguments: Tree) -> Tree:
        super().__call__(*arguments)
        return self._results

    def lower(self, *arguments: Tree) -> Any:
        shapes = self._real.lower(*arguments).out_info
        self._results = jax.tree.map(self._devices.random_array, shapes)
        count = len(jax.tree.leaves(shapes))

        def touch(*arguments: Tree) -> Tree:
            total = sum(leaf.ravel()[:1].sum() for leaf in jax.tree.leaves(arguments))
            return [total + index for index in range(count)]

        self._stand_in = Devices.program(self._devices, touch)
        return self._stand_in.lower(*arguments)

    def compile(self, lowered: Any) -> None:
        self._stand_in.compile(lowered)
        self.compiled = self._stand_in.compiled


class _InstantDevices(Devices):
    """One device with an accelerator's tuning, which counts the bytes that it is sent and sends."""

    def __init__(self, num_seeds: int) -> None:
        super().__init__(HardwareSettings(num_devices=1), num_seeds, ACCELERATOR)
        self.copied: Counter[str] = Counter()
        self._arrays: dict[Any, jax.Array] = {}

    def program(self, function: Callable[..., Tree], donate: Sequence[int] = ()) -> Program:
        return _InstantProgram(super().program(function), self)

    def send(self, tree: Tree) -> Tree:
        self.copied["to_device"] += sum(leaf.nbytes for leaf in jax.tree.leaves(tree))
        return super().send(tree)

    def receive(self, array: jax.Array) -> np.ndarray:
        self.copied["to_host"] += array.nbytes
        return super().receive(array).copy()  # A CPU's arrays would otherwise need no copying.

    def random_array(self, like: Any) -> jax.Array:
        """An array on the device. Zeros would be quicker to compress and save than real weights."""
        if (key := (like.shape, like.dtype)) not in self._arrays:
            values = np.random.default_rng(0).random(like.shape, np.float32)
            self._arrays[key] = super().send(values.astype(like.dtype))
        return self._arrays[key]


class _ErringScorer(DevScorer):
    """Scores the gold graphs with fresh mistakes in each epoch, as a trained parser makes them."""

    def __init__(self, predictor: Predictor, gold: Sequence[Sentence], seeds: int, epochs: int):
        super().__init__(predictor, gold)
        rng, model = np.random.default_rng(0), predictor.model
        corpus = model.encode([row for s in gold for row in model.rows(s, model.settings)])

        def decision(ids: np.ndarray, shape: Any) -> Decision:
            labels = np.stack([corpus.batch(ids, shape).targets] * seeds)
            for seed, row in itertools.product(range(seeds), np.flatnonzero(ids != NO_SENTENCE)):
                arcs, word = labels[seed, row], rng.integers(1, corpus.lengths[ids[row]])
                heads = np.flatnonzero(arcs[ROOT + 1 :].any(axis=1)) + 1
                if len(heads) and rng.random() < _WRONG_SCOPES:
                    arcs[heads[0], word] = NONE if arcs[heads[0], word] else _SCOPE
                elif rng.random() < _FALSE_CUES:
                    arcs[ROOT, word] = _CUE
            return predictor.devices.send(Decision(labels[None]))

        steps = self.questions.steps
        self._epochs = [[decision(x.ids[0], x.shape) for x in steps] for _ in range(epochs)]

    def predict(self, weights: Tree) -> list[Decision]:
        super().predict(weights)
        return self._epochs.pop()


class _Stopwatch(HostCoordinator):
    """Notes the time and the bytes copied so far, whenever an epoch has been recorded."""

    def __init__(self, devices: _InstantDevices) -> None:
        super().__init__(devices.hosts)
        self._devices = devices
        self.times: list[float] = []
        self.copied: list[Counter[str]] = []

    def announce_epoch_recorded(self) -> None:
        self.times.append(time.perf_counter())
        self.copied.append(Counter(dict(self._devices.copied)))


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """The host's seconds and the megabytes copied, in a steady epoch."""
    return isolated(measure_epochs, settings, _EPOCHS_PER_CHECKPOINT, JAX_PLATFORMS="cpu")


def measure_epochs(settings: Settings, epochs: int) -> dict[str, Any]:
    """Times so many epochs after the first, whose checkpoint is saved while they run."""
    if settings.is_two_pass:
        raise SettingsError("The host's work is measured only for --system=graph_parser.")
    logging.getLogger("negjax").setLevel(logging.WARNING)
    work, training = Workload(settings), replace(settings.training, epochs=1 + epochs)
    devices = _InstantDevices(training.num_seeds)
    trainer = Trainer(work.model, training, work.sentences, devices)
    predictor = Predictor(work.model, devices)
    dev = _ErringScorer(predictor, work.dev, training.num_seeds, training.epochs)
    stopwatch = _Stopwatch(devices)
    with tempfile.TemporaryDirectory() as path, jax.transfer_guard_host_to_device("disallow"):
        folder = NeuralFolder(path, [""]).passes[""]
        # The last epoch waits for the first one's checkpoint, and no other is due between them.
        train_pass(folder, trainer, dev, coordinator=stopwatch, index=0, save_seconds=10**9)
    copied = [after - before for before, after in itertools.pairwise(stopwatch.copied)]
    # The median is an epoch in which no checkpoint is fetched.
    megabytes = {
        direction: statistics.median(epoch[direction] for epoch in copied) / 1e6
        for direction in ("to_device", "to_host")
    }
    return {
        "epochs": epochs,
        "steps_per_epoch": trainer.schedule.steps_per_epoch,
        "mean_seconds": rounded((stopwatch.times[-1] - stopwatch.times[0]) / epochs),
        "seconds": spread(np.diff(stopwatch.times).tolist()),
        "megabytes": {direction: rounded(value) for direction, value in megabytes.items()},
        "total_megabytes": rounded(sum(megabytes.values())),
    }
