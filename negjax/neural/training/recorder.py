"""Resumes a stage from its runs' folders, and logs and saves its epochs while training goes on."""

import logging
import math
import statistics
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from operator import itemgetter
from typing import Any, Self

import jax
import numpy as np

from negjax.errors import DivergenceError, NegjaxError
from negjax.neural.base import Model
from negjax.neural.process import return_freed_memory
from negjax.neural.storage import BestEpoch, BestWeights
from negjax.neural.training.folder import StageFolder
from negjax.neural.training.progress import Progress
from negjax.neural.training.selection import Epoch, Selection, Start, is_last_epoch
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer
from negjax.runs.events import EventFiles

History = list[dict[str, Any]]  # A stage's lines of `metrics.jsonl`.
_METRICS_SECONDS = 2  # The least time between two rewrites of metrics.jsonl.

_log = logging.getLogger(__name__)


class Recorder:
    """Writes in one background thread, and so in order. Leaving the `with` block waits for it.

    The best weights are saved before the training state. If the process is killed between the two,
    the resumed run repeats some epochs, gets the same scores, and so selects the same weights.

    Attributes:
        failures: The error of each group that has diverged.
    """

    def __init__(
        self, folders: Mapping[int, StageFolder], trainer: Trainer, model: Model, save_seconds: int
    ) -> None:
        """`folders` has that of each group to train. On any host but host 0, it is empty."""
        self.failures: dict[int, NegjaxError] = {}
        steps = trainer.batch_plan.steps_per_epoch
        self.progress = Progress(trainer.settings.epochs, steps, is_shown=bool(folders))
        self._folders = folders
        self._trainer = trainer
        self._model = model
        self._save_seconds = save_seconds
        self._events = {group: EventFiles(x.events_path) for group, x in folders.items()}
        self._histories: dict[int, History] = {}
        self._thread = ThreadPoolExecutor(1, "negjax-saving")
        self._jobs: list[Future[None]] = []
        self._last_checkpoint_time = self._last_metrics_time = -math.inf
        self._last_epoch_time = time.perf_counter()
        self._last_ended = self._last_saved = 0
        self._saved_choices: dict[int, object] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        try:
            wait(self._jobs)
        finally:  # If an interrupt ends the first wait, the checkpoint is still completed.
            self._thread.shutdown()
            self.progress.close()
            for events in self._events.values():
                events.close()
        if error is None:
            self._raise_failures()
        for job in self._jobs:
            if isinstance(failure := job.exception(), NegjaxError):
                _log.warning("%s", failure)

    @property
    def has_unsaved_epochs(self) -> bool:
        """Whether an epoch has ended since the last checkpoint."""
        return self._last_ended > self._last_saved

    def resume(self) -> Start:
        """Reads each run's last checkpoint, and joins those of the runs that have epochs left."""
        settings = self._trainer.settings
        starts: dict[int, Start] = {}
        for group, folder in self._folders.items():
            start, history = self._resume(folder)
            if start.epoch and not starts:
                _log.info("Resuming after epoch %d.", start.epoch)
            if start.best and is_last_epoch(settings, start.epoch, start.best.choices):
                folder.write_metrics(history)
            else:
                starts[group], self._histories[group] = start, history
        first = next(iter(starts.values()), Start(()))
        if other := [group for group, start in starts.items() if start.epoch != first.epoch]:
            raise NegjaxError(
                f"{self._folders[other[0]].model.path}: this point of the grid resumes at another "
                "epoch than the first. Train the points one by one, with --max_points=1."
            )
        self.progress.skip(first.epoch)
        if len(self._trainer.groups) == 1 or not first.epoch:
            return first._replace(groups=list(starts))
        # The members of a group that is not trained get a copy of another's state.
        filled = [starts.get(group, first) for group in range(len(self._trainer.groups))]
        state = jax.tree.map(lambda *x: np.concatenate(x), *(start.state for start in filled))
        best = BestWeights.join([start.best for start in filled if start.best])
        return Start(list(starts), first.epoch, state, best)

    def _resume(self, folder: StageFolder) -> tuple[Start, History]:
        if not folder.latest.exists():
            return Start(()), []
        best, settings = folder.model.load_best(self._model), self._trainer.settings

        def objection(record: dict[str, Any]) -> str | None:
            if record["history"][-1]["epoch"] > settings.epochs:
                return (
                    "this checkpoint is from a longer run. Restore the whole folder from one run."
                )
            # If the best weights are earlier ones, their successors' epochs must be trained again.
            needed = zip(record["best_epochs"], best.choices, strict=False)
            if any(epoch > choice.epoch for epoch, choice in needed):
                return (
                    f"this checkpoint needs later weights than could be loaded from "
                    f"{folder.model.path}. Make those readable, or restore them from a copy."
                )
            return None

        shapes = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((settings.num_seeds, *x.shape[1:]), x.dtype),
            self._trainer.state_shapes,
        )
        state, record = folder.latest.load(shapes, objection=objection)
        return Start((), record["history"][-1]["epoch"], state, best), record["history"]

    def wants_checkpoint(self, number: int, is_needed: bool) -> bool:
        """Returns whether to save the epoch that is ending, and if so restarts the timer."""
        self._last_ended = number
        if not is_needed and time.perf_counter() - self._last_checkpoint_time < self._save_seconds:
            return False
        wait(self._jobs)  # On a slow disk, this keeps copies of the state from piling up.
        self._raise_failures()
        self._last_checkpoint_time = time.perf_counter()
        return True

    def record(
        self, epoch: Epoch, selection: Selection, completed: list[int], diverged: list[int]
    ) -> None:
        """Logs an epoch, and starts to save it for the groups that completed it."""
        if not self._folders:
            return
        seconds = epoch.finished_at - self._last_epoch_time
        self._last_epoch_time = epoch.finished_at
        best, members = selection.best, self._trainer.groups
        for group in diverged:
            self.failures[group] = self._divergence(epoch, members[group])
            if self._histories[group]:  # Otherwise it has no weights worth keeping.
                self._save(best, None, [group])
        if not completed:
            return
        assert best  # The first epoch is always scored.
        lines: History = []
        best_scores = []
        for group in completed:
            choices = best.choices[members[group]]
            _warn_of_divergence(choices, epoch.number)
            own = self._metrics(epoch, members[group], seconds / len(completed))
            sound = [line for line, x in zip(own, choices, strict=True) if not x.diverged]
            self._histories[group] += sound
            lines += sound
            best_scores += [choice.score for choice in choices if not choice.diverged]
        # The best weights are written only together with a checkpoint of the state.
        self._save(best if epoch.state else None, epoch.state, completed)
        self._last_saved = epoch.number if epoch.state else self._last_saved
        mean_best = statistics.fmean(best_scores)
        self.progress.finish_epoch(lines, selection.main_measure, selection.selected_by, mean_best)
        settings = self._trainer.settings
        if not selection.running and epoch.number < settings.epochs:
            _log.info("Stopped early: no seed has improved for %d epochs.", settings.patience)

    def _metrics(self, epoch: Epoch, members: slice, seconds: float) -> History:
        losses = epoch.losses[members].mean(1).tolist()
        scores: Sequence[Any] = epoch.scores[members] if epoch.scores else [None] * len(losses)
        return [
            {"epoch": epoch.number, "seed": x, "loss": y, "dev": z, "seconds": round(seconds, 2)}
            for x, y, z in zip(self._trainer.seeds[members], losses, scores, strict=True)
        ]

    def _divergence(self, epoch: Epoch, members: slice) -> NegjaxError:
        step, index = np.argwhere(~np.isfinite(epoch.losses[members].T))[0]
        return DivergenceError(
            f"Training stopped: the loss of seed {self._trainer.seeds[members][index]} is not "
            f"finite at step {step + 1} of epoch {epoch.number}. Earlier checkpoints are intact. "
            "Try a lower --learning_rate, or --encoder_learning_rate with an encoder. For the pass "
            "for cues, lower --cue_learning_rate or --cue_encoder_learning_rate."
        )

    def _save(self, best: BestWeights | None, state: State | None, groups: list[int]) -> None:
        self._raise_failures()
        if best or time.perf_counter() - self._last_metrics_time >= _METRICS_SECONDS:
            self._last_metrics_time = time.perf_counter()
            histories = {group: list(self._histories[group]) for group in groups}
            self._jobs.append(self._thread.submit(self._write, best, state, histories))

    def _write(
        self, best: BestWeights | None, state: State | None, histories: dict[int, History]
    ) -> None:
        members = self._trainer.groups
        if best:
            self._write_best(best, list(histories))
        if best and state:
            state = self._trainer.devices.fetch(state)
            for group, history in histories.items():
                epochs = [choice.epoch for choice in best.choices[members[group]]]
                own = jax.tree.map(itemgetter(members[group]), state)
                self._folders[group].latest.save(own, {"history": history, "best_epochs": epochs})
            del state, own
            return_freed_memory()
        for group, history in histories.items():
            self._folders[group].write_metrics(history)
            self._events[group].write(history)

    def _write_best(self, best: BestWeights, groups: list[int]) -> None:
        members = self._trainer.groups
        improved = [x for x in groups if best.choices[members[x]] != self._saved_choices.get(x)]
        if improved:
            best = replace(best, params=self._trainer.fetch_weights(best.params))
        for group in improved:
            own = best.select(members[group])
            self._folders[group].model.save_best(own)
            self._saved_choices[group] = own.choices

    def _raise_failures(self) -> None:
        while self._jobs and self._jobs[0].done():
            self._jobs.pop(0).result()


def _warn_of_divergence(choices: Sequence[BestEpoch], epoch: int) -> None:
    for choice in choices:
        if choice.diverged == epoch:
            _log.warning(
                "The loss of seed %d is not finite in epoch %d. %s, and the other seeds go on.",
                choice.seed,
                epoch,
                f"It keeps its epoch {choice.epoch}" if choice.epoch else "It is left out",
            )
