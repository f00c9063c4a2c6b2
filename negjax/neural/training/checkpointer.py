"""Saves a stage's checkpoints and metrics in the background, while training goes on."""

import logging
import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from operator import itemgetter
from typing import Any, Self

import jax

from negjax.errors import NegjaxError
from negjax.neural.process import return_freed_memory
from negjax.neural.storage import BestWeights
from negjax.neural.training.folder import StageFolder
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer
from negjax.runs.events import EventFiles

_METRICS_SECONDS = 2  # The least time between two rewrites of metrics.jsonl.

_log = logging.getLogger(__name__)


class Checkpointer:
    """Writes in one background thread, and so in order. Leaving the `with` block waits for it.

    The best weights are saved before the training state. If the process is killed between the two,
    the resumed run repeats some epochs, gets the same scores, and so selects the same weights.
    """

    def __init__(self, folders: Sequence[StageFolder], trainer: Trainer, save_seconds: int) -> None:
        """There is a folder for each of the trainer's points, which gets only its own seeds."""
        self._folders = folders
        self._events = [EventFiles(folder.events_path) for folder in folders]
        self._points = trainer.points
        self._trainer = trainer
        self._save_seconds = save_seconds
        self._thread = ThreadPoolExecutor(1, "negjax-saving")
        self._jobs: list[Future[None]] = []
        self._last_checkpoint_time = self._last_metrics_time = -math.inf
        self._saved_choices: dict[int, object] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            wait(self._jobs)
        finally:  # If an interrupt ends the first wait, the checkpoint is still completed.
            self._thread.shutdown()
            for events in self._events:
                events.close()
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

    def save(
        self, best: BestWeights | None, state: State | None, histories: Mapping[int, Sequence[Any]]
    ) -> None:
        """Starts to save some points' metrics so far, and their best weights and state if given."""
        self._raise_failures()
        if best or state or time.perf_counter() - self._last_metrics_time >= _METRICS_SECONDS:
            self._last_metrics_time = time.perf_counter()
            copies = {point: list(history) for point, history in histories.items()}
            self._jobs.append(self._thread.submit(self._write, best, state, copies))

    def _write(
        self, best: BestWeights | None, state: State | None, histories: dict[int, list[Any]]
    ) -> None:
        if best:
            self._write_best(best, list(histories))
        if state:
            assert best
            self._write_state(self._trainer.devices.fetch(state), best, histories)
            return_freed_memory()
        for point, history in histories.items():
            self._folders[point].write_metrics(history)
            self._events[point].write(history)

    def _write_best(self, best: BestWeights, points: list[int]) -> None:
        improved = [
            x for x in points if best.choices[self._points[x]] != self._saved_choices.get(x)
        ]
        if improved:
            best = replace(best, params=self._trainer.fetch_weights(best.params))
        for point in improved:
            own = best.select(self._points[point])
            self._folders[point].model.save_best(own)
            self._saved_choices[point] = own.choices

    def _write_state(
        self, state: State, best: BestWeights, histories: dict[int, list[Any]]
    ) -> None:
        for point, history in histories.items():
            seeds = self._points[point]
            record = {"history": history, "best_epochs": [x.epoch for x in best.choices[seeds]]}
            self._folders[point].latest.save(jax.tree.map(itemgetter(seeds), state), record)

    def _raise_failures(self) -> None:
        while self._jobs and self._jobs[0].done():
            self._jobs.pop(0).result()
