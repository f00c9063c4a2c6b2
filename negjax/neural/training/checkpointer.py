"""Saves a stage's checkpoints and metrics in the background, while training goes on."""

import logging
import math
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any, Self

from negjax.errors import NegjaxError
from negjax.neural.parallel import Devices
from negjax.neural.process import return_freed_memory
from negjax.neural.storage import BestWeights
from negjax.neural.training.folder import StageFolder
from negjax.neural.training.step import State

_METRICS_SECONDS = 2  # The least time between two rewrites of metrics.jsonl.

_log = logging.getLogger(__name__)


class Checkpointer:
    """Writes in one background thread, and so in order. Leaving the `with` block waits for it.

    The best weights are saved before the training state. If the process is killed between the two,
    the resumed run repeats some epochs, gets the same scores, and so selects the same weights.
    """

    def __init__(self, folder: StageFolder, devices: Devices, save_seconds: int) -> None:
        self._folder = folder
        self._devices = devices
        self._save_seconds = save_seconds
        self._thread = ThreadPoolExecutor(1, "negjax-saving")
        self._jobs: list[Future[None]] = []
        self._last_checkpoint_time = self._last_metrics_time = -math.inf
        self._saved_choices: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            wait(self._jobs)
        finally:  # If an interrupt ends the first wait, the checkpoint is still completed.
            self._thread.shutdown()
        if error is None:
            self._raise_failures()
        for job in self._jobs:
            if isinstance(failure := job.exception(), NegjaxError):
                _log.warning("%s", failure)

    def is_due(self, is_last: bool) -> bool:
        """Returns whether to checkpoint the epoch that is ending, and if so restarts the timer."""
        if not is_last and time.perf_counter() - self._last_checkpoint_time < self._save_seconds:
            return False
        # On a slow disk, waiting here keeps copies of the state from piling up.
        wait(self._jobs)
        self._raise_failures()
        self._last_checkpoint_time = time.perf_counter()
        return True

    def save(self, best: BestWeights | None, state: State | None, history: Sequence[Any]) -> None:
        """Starts to save the metrics so far, and the best weights and the state if given."""
        self._raise_failures()
        if best or state or time.perf_counter() - self._last_metrics_time >= _METRICS_SECONDS:
            self._last_metrics_time = time.perf_counter()
            self._jobs.append(self._thread.submit(self._write, best, state, list(history)))

    def _write(self, best: BestWeights | None, state: State | None, history: list[Any]) -> None:
        if best and best.choices != self._saved_choices:
            self._folder.model.save_best(replace(best, params=self._devices.fetch(best.params)))
            self._saved_choices = best.choices
        if state:
            assert best
            record = {"history": history, "best_epochs": [choice.epoch for choice in best.choices]}
            self._folder.latest.save(self._devices.fetch(state), record)
            return_freed_memory()
        self._folder.write_metrics(history)

    def _raise_failures(self) -> None:
        while self._jobs and self._jobs[0].done():
            self._jobs.pop(0).result()
