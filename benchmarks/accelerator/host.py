"""Measures how long a device waits for the host, by running the training loop on a simulated one.

Everything on the host is what `train` runs: planning, sending, dispatching, fetching, decoding,
scoring, logging and saving. Only the compiled programs are stand-ins, which take their real
arguments and compute nothing. The simulated device spends a fixed time on each training step and
none on anything else, so the rest of an epoch is time in which it waits.
"""

import itertools
import logging
import statistics
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from benchmarks.timing import isolated, rounded
from benchmarks.workload import Workload, run_loop
from negjax.annotation.sentence import ROOT
from negjax.config import HardwareSettings
from negjax.errors import SettingsError
from negjax.neural.base import Decision
from negjax.neural.data.corpus import NO_SENTENCE
from negjax.neural.graph_parser import NONE
from negjax.neural.hardware import ACCELERATOR
from negjax.neural.parallel import Devices, Program, Tree
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import NegationDevScorer
from negjax.neural.training.trainer import Trainer
from negjax.runs.settings import Settings
from negjax.tasks.negation import NegationTask

# The faster a device, the longer it waits. This leaves it about 2 microseconds for each kernel of a
# step, which is hardly more than a GPU needs to start one.
_STEP_SECONDS = 0.002
# With epochs of a second, the default --save_seconds saves once in this many epochs.
_EPOCHS_PER_CHECKPOINT = 30
# A trained parser gets about half of the negations wrong, and finds a false cue in few sentences.
_WRONG_SCOPE_RATE, _FALSE_CUE_RATE = 0.5, 0.03
_CUE, _SCOPE = 1, 2  # Arc labels.


class _StandInProgram(Program):
    """A program with the real one's inputs and outputs, which does almost no arithmetic."""

    def __init__(self, real: Program, devices: "_SimulatedDevices", is_step: bool) -> None:
        self._real = real
        self._devices = devices
        self._is_step = is_step
        self.compiled = None

    def __call__(self, *arguments: Tree) -> Tree:
        super().__call__(*arguments)
        if self._is_step:
            self._devices.take_step()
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


class _SimulatedDevices(Devices):
    """One device with an accelerator's tuning. It counts the bytes copied to it and from it."""

    def __init__(self, num_seeds: int) -> None:
        super().__init__(HardwareSettings(num_devices=1), num_seeds, ACCELERATOR)
        self.copied: Counter[str] = Counter()
        self.step_seconds = 0.0
        self.busy_until = 0.0  # By `time.perf_counter`.
        self._arrays: dict[Any, jax.Array] = {}

    def program(self, function: Callable[..., Tree], donate: Sequence[int] = ()) -> Program:
        # Only the optimiser's update, which ends a step, overwrites its arguments.
        return _StandInProgram(super().program(function), self, is_step=bool(donate))

    def send(self, tree: Tree) -> Tree:
        self.copied["to_device"] += sum(leaf.nbytes for leaf in jax.tree.leaves(tree))
        return super().send(tree)

    def receive(self, array: jax.Array) -> np.ndarray:
        self.copied["to_host"] += array.nbytes
        return super().receive(array).copy()  # A CPU's arrays would otherwise need no copying.

    def take_step(self) -> None:
        """Queues a training step, and holds the host back as a real queue would."""
        self.busy_until = max(self.busy_until, time.perf_counter()) + self.step_seconds
        _sleep_until(self.busy_until - self.tuning.steps_in_flight * self.step_seconds)

    def random_array(self, like: Any) -> jax.Array:
        """Returns a random array on the device. Zeros would be saved faster than real weights."""
        if (key := (like.shape, like.dtype)) not in self._arrays:
            values = np.random.default_rng(0).random(like.shape, np.float32)
            self._arrays[key] = super().send(values.astype(like.dtype))
        return self._arrays[key]


class _NoisyGoldScorer(NegationDevScorer):
    """Scores the gold graphs, with new random errors in each epoch to mimic a trained parser."""

    def __init__(self, work: Workload, devices: _SimulatedDevices, epochs: int) -> None:
        gold = work.dev
        model = work.model
        seeds = work.settings.training.num_seeds
        super().__init__(Predictor(model, devices), gold, NegationTask())
        self._devices = devices
        self._ready_at = deque[float]()
        self.copied: list[Counter[str]] = []  # The bytes up to each epoch's last step.
        self.scored_at: list[float] = []
        rng = np.random.default_rng(0)
        corpus = model.encode([row for s in gold for row in model.rows(s, model.settings)])

        def decision(ids: np.ndarray, shape: Any) -> Decision:
            labels = np.stack([corpus.batch(ids, shape).targets] * seeds)
            for seed, row in itertools.product(range(seeds), np.flatnonzero(ids != NO_SENTENCE)):
                arcs = labels[seed, row]
                word = rng.integers(1, corpus.lengths[ids[row]])
                heads = np.flatnonzero(arcs[ROOT + 1 :].any(axis=1)) + 1
                if len(heads) and rng.random() < _WRONG_SCOPE_RATE:
                    arcs[heads[0], word] = NONE if arcs[heads[0], word] else _SCOPE
                elif rng.random() < _FALSE_CUE_RATE:
                    arcs[ROOT, word] = _CUE
            return devices.send(Decision(labels[None]))

        steps = self.encoded.steps
        self._epochs = [[decision(x.ids[0], x.shape) for x in steps] for _ in range(epochs)]

    def predict(self, weights: Tree) -> list[Decision]:
        self.copied.append(Counter(dict(self._devices.copied)))
        super().predict(weights)
        self._ready_at.append(self._devices.busy_until)
        return self._epochs.pop()

    def score(self, decisions: list[Decision]) -> list[dict[str, float]]:
        _sleep_until(self._ready_at.popleft())
        scores = super().score(decisions)
        self.scored_at.append(time.perf_counter())
        return scores


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures the host's time and the megabytes copied in an epoch after the first."""
    return isolated(measure_epochs, settings, _EPOCHS_PER_CHECKPOINT, JAX_PLATFORMS="cpu")


def measure_epochs(settings: Settings, epochs: int) -> dict[str, Any]:
    """Times `epochs` epochs after the first. The first one's checkpoint is saved while they run."""
    if settings.system == "two_pass":
        raise SettingsError("The host's work is measured only for --system=graph_parser.")
    logging.getLogger("negjax").setLevel(logging.WARNING)
    work = Workload(settings)
    devices = _SimulatedDevices(settings.training.num_seeds)
    trainer = work.trainer(devices, epochs=1 + epochs)
    steps = trainer.batch_plan.steps_per_epoch
    instant, _ = _train(work, trainer, devices, 0.0)
    fast, copied = _train(work, trainer, devices, _STEP_SECONDS)
    # The median is an epoch in which no checkpoint is fetched.
    megabytes = {
        direction: statistics.median(epoch[direction] for epoch in copied) / 1e6
        for direction in ("to_device", "to_host")
    }
    return {
        "epochs": epochs,
        "steps_per_epoch": steps,
        "step_seconds": _STEP_SECONDS,
        "waited_seconds": rounded(max(fast - steps * _STEP_SECONDS, 0)),
        "all_host_seconds": rounded(instant),
        "megabytes": {direction: rounded(value) for direction, value in megabytes.items()},
        "total_megabytes": rounded(sum(megabytes.values())),
    }


def _train(
    work: Workload, trainer: Trainer, devices: _SimulatedDevices, step_seconds: float
) -> tuple[float, list[Counter[str]]]:
    """Returns the mean seconds of the epochs after the first, and the bytes copied in each.

    Any copy to the device that would not be counted is refused.
    """
    devices.step_seconds = step_seconds
    dev = _NoisyGoldScorer(work, devices, trainer.settings.epochs)
    with jax.transfer_guard_host_to_device("disallow"):
        run_loop(trainer, dev)
    seconds = (dev.scored_at[-1] - dev.scored_at[0]) / (len(dev.scored_at) - 1)
    return seconds, [after - before for before, after in itertools.pairwise(dev.copied)]


def _sleep_until(moment: float) -> None:
    if (seconds := moment - time.perf_counter()) > 0:
        time.sleep(seconds)
