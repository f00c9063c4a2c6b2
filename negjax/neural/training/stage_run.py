"""Trains one stage of some runs: it resumes them, consumes the loop, and logs and saves."""

import logging
import statistics
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from negjax.errors import NegjaxError
from negjax.neural.base import Model
from negjax.neural.storage import BestWeights
from negjax.neural.training.checkpointer import Checkpointer
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.folder import StageFolder
from negjax.neural.training.loop import Epoch, Start, TrainingLoop, is_last_epoch
from negjax.neural.training.multihost import HostCoordinator
from negjax.neural.training.progress import Progress
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer
from negjax.runs.interrupts import PostponedInterrupt

History = list[dict[str, Any]]  # A stage's lines of `metrics.jsonl`.

_log = logging.getLogger(__name__)


def train_stage(
    folders: Sequence[StageFolder],
    trainer: Trainer,
    dev: DevScorer,
    *,
    coordinator: HostCoordinator,
    index: int,
    save_seconds: int,
    skipped: Collection[int] = (),
) -> dict[int, NegjaxError]:
    """Trains the epochs that the folders still lack, and logs and saves what they give.

    There is a folder for each of the trainer's points, and those in `skipped` are left alone. The
    result has an error for each point that diverged.

    The state can be saved only at the end of an epoch. So if an interrupt would lose a finished
    epoch, training goes on to the next checkpoint, which is at the end of this epoch at the latest.
    Several hosts always finish the epoch, because one that left early would block the others.
    """
    settings = trainer.settings
    previous_end = time.perf_counter()
    starts, histories = _resume_unfinished(folders, skipped, trainer, dev.model)
    if not starts:
        return {}
    start = _stacked(starts, folders)
    del starts
    last_ended = last_saved = done = start.epoch
    failures: dict[int, NegjaxError] = {}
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
        is_needed = loop.may_end_a_point(epoch) or is_stopping
        return coordinator.announce_checkpoint(checkpointer.is_due(is_needed))

    def after_step() -> None:
        nonlocal has_announced_stop
        progress.step()
        if interrupt.is_pending and not has_announced_stop:
            _log.info("Stopping at the next checkpoint. Press Ctrl-C to stop without it.")
            has_announced_stop = True

    def record(epoch: Epoch, seconds: float) -> None:
        for point in epoch.diverged:
            failures[point] = _divergence(
                epoch.losses[trainer.points[point]], epoch, settings.seeds
            )
            if histories[point]:  # Otherwise it has no weights worth keeping.
                checkpointer.save(epoch.best, None, {point: histories[point]})
        lines = {point: _metrics(epoch, trainer, point, seconds) for point in epoch.points}
        for point, own in lines.items():
            histories[point] += own
        if lines:
            assert epoch.best  # The first epoch is always scored.
            # The best weights are written only together with a checkpoint of the state.
            best = epoch.best if epoch.state else None
            checkpointer.save(best, epoch.state, {point: histories[point] for point in lines})
            choices = [x for point in lines for x in epoch.best.choices[trainer.points[point]]]
            progress.finish_epoch(
                [line for own in lines.values() for line in own],
                dev.model.main_measure,
                loop.selected_by,
                statistics.fmean(choice.score for choice in choices),
            )

    with (
        PostponedInterrupt(lambda: hosts.count > 1 or last_ended > last_saved) as interrupt,
        Progress(done, settings.epochs, trainer.batch_plan.steps_per_epoch) as progress,
        Checkpointer(folders, trainer, save_seconds) as checkpointer,
    ):
        coordinator.start_stage(index, start)
        loop = TrainingLoop(trainer, dev, start, points=histories)
        del start  # With an encoder, this copy on the host takes gigabytes.
        loop.compile(progress.compiling)
        progress.start_training()
        for epoch in loop.epochs(wants_checkpoint, after_step, should_stop):
            record(epoch, epoch.finished_at - previous_end)
            previous_end = epoch.finished_at
            if len(failures) == len(histories):
                return failures
            coordinator.announce_epoch_recorded()
            if epoch.state:
                last_saved = epoch.number
                if hosts.count == 1:
                    interrupt.raise_if_pending()
            del epoch  # Its copy of the state need not last through the next epoch.
        coordinator.end_stage()
        if is_stopping:
            raise KeyboardInterrupt
    if last_ended < settings.epochs:
        _log.info("Stopped early: no seed has improved for %d epochs.", settings.patience)
    return failures


def _resume_unfinished(
    folders: Sequence[StageFolder], skipped: Collection[int], trainer: Trainer, model: Model
) -> tuple[dict[int, Start], dict[int, History]]:
    """Returns the starting point and the metrics so far of each point that has epochs left."""
    starts: dict[int, Start] = {}
    histories: dict[int, History] = {}
    for point, folder in enumerate(folders):
        if point not in skipped:
            start, history = _resume(folder, trainer, model)
            if start.epoch and not starts:
                _log.info("Resuming after epoch %d.", start.epoch)
            if start.best and is_last_epoch(trainer.settings, start.epoch, start.best.choices):
                folder.write_metrics(history)
            else:
                starts[point], histories[point] = start, history
    return starts, histories


def _resume(folder: StageFolder, trainer: Trainer, model: Model) -> tuple[Start, History]:
    """Reads a stage's last checkpoint, if it has one, and the lines of metrics up to it."""
    if not folder.latest.exists():
        return Start(), []
    best = folder.model.load_best(model)

    def objection(record: dict[str, Any]) -> str | None:
        if record["history"][-1]["epoch"] > trainer.settings.epochs:
            return "this checkpoint is from a longer run. Restore the whole folder from one run."
        # If the best weights are earlier ones, training has to pass their successors' epochs again.
        needed = zip(record.get("best_epochs", ()), best.choices, strict=False)
        if any(epoch > choice.epoch for epoch, choice in needed):
            return (
                f"this checkpoint needs later weights than could be loaded from "
                f"{folder.model.path}. Make those readable, or restore them from a copy."
            )
        return None

    seeds = trainer.settings.num_seeds
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct((seeds, *x.shape[1:]), x.dtype), trainer.state_shapes
    )
    state, record = folder.latest.load(shapes, objection=objection)
    return Start(record["history"][-1]["epoch"], state, best), record["history"]


def _stacked(starts: Mapping[int, Start], folders: Sequence[StageFolder]) -> Start:
    """Joins the points' starts. The place of a point that is not trained gets a copy of another."""
    first = next(iter(starts.values()))
    for point, start in starts.items():
        if start.epoch != first.epoch:
            raise NegjaxError(
                f"{folders[point].model.path}: this point of the grid resumes at another epoch "
                "than the first. Train the points one by one, with --max_points=1."
            )
    if len(folders) == 1 or not first.epoch:
        return first
    filled = [starts.get(point, first) for point in range(len(folders))]
    state: State = jax.tree.map(lambda *x: np.concatenate(x), *(start.state for start in filled))
    return Start(first.epoch, state, BestWeights.join([x.best for x in filled if x.best]))


def _metrics(epoch: Epoch, trainer: Trainer, point: int, seconds: float) -> History:
    """Returns one point's lines of `metrics.jsonl` for an epoch."""
    own = trainer.points[point]
    losses = epoch.losses[own].mean(1).tolist()
    scores: Sequence[Any] = epoch.scores[own] if epoch.scores else [None] * len(losses)
    return [
        {
            "epoch": epoch.number,
            "seed": seed,
            "loss": loss,
            "dev": dev,
            "seconds": round(seconds / len(epoch.points), 2),
        }
        for seed, loss, dev in zip(trainer.settings.seeds, losses, scores, strict=True)
    ]


def _divergence(losses: np.ndarray, epoch: Epoch, seeds: range) -> NegjaxError:
    step, index = np.argwhere(~np.isfinite(losses.T))[0]
    return NegjaxError(
        f"Training stopped: the loss of seed {seeds[index]} is not finite at step {step + 1} "
        f"of epoch {epoch.number}. Earlier checkpoints are intact. Try a lower --learning_rate, "
        "or --encoder_learning_rate with an encoder. For the pass for cues, lower "
        "--cue_learning_rate or --cue_encoder_learning_rate."
    )
