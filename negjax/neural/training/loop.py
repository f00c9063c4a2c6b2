"""The training loop, which every host of a run goes through in step.

The training state and each member's best weights stay on the devices from the first epoch to the
last. While the devices run an epoch, one thread scores the epoch before, and another saves it.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from negjax.neural.base import Decision
from negjax.neural.parallel import Compilation, Tree, compile_all
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.multihost import HostCoordinator
from negjax.neural.training.recorder import Recorder
from negjax.neural.training.selection import Epoch, Selection, is_scored
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer
from negjax.runs.interrupts import PostponedInterrupt


def train_stage(
    trainer: Trainer,
    dev: DevScorer,
    recorder: Recorder,
    coordinator: HostCoordinator,
    interrupt: PostponedInterrupt,
) -> bool:
    """Trains the epochs that the recorder's runs still lack. Returns whether it was interrupted.

    A group ends when all its members have diverged or it runs out of patience. The rest go on.

    The state can be saved only at the end of an epoch. So if an interrupt would lose a finished
    epoch, training goes on to the next checkpoint, which is at the end of this epoch at the latest.
    Several hosts always finish the epoch, because one that left early would block the others.
    """
    settings, devices, hosts = trainer.settings, trainer.devices, trainer.devices.hosts
    start = coordinator.share_start(recorder.resume(), trainer)
    if not start.groups:
        return False
    compile_all(compilations(trainer, dev, is_new=start.state is None), recorder.progress.compiling)
    recorder.progress.start_training()
    selection = Selection(trainer, start, dev)
    state = devices.place(start.state) if start.state else trainer.initial_state()
    epochs = range(start.epoch + 1, settings.epochs + 1)
    del start  # With an encoder, this copy on the host takes gigabytes.
    scoring: Future[Epoch] | None = None
    is_stopping = False

    def record_scored_epoch() -> None:
        nonlocal scoring
        if scoring:
            epoch, scoring = scoring.result(), None
            recorder.record(epoch, selection, *selection.update(epoch))
            coordinator.agree(True)  # If host 0 has failed to save, the others learn of it here.
            if epoch.state and hosts.count == 1:
                interrupt.raise_if_pending()

    with ThreadPoolExecutor(1, "negjax-scoring") as scoring_thread:
        for number in epochs:
            losses = []
            steps = trainer.run_steps(state, trainer.batch_plan.epoch(number))
            for state, step_losses in steps:  # noqa: B007 - the last state is used below.
                losses.append(step_losses)
                recorder.progress.step(is_stopping=interrupt.is_pending)
                # Several hosts must dispatch their programs in one order, so they wait until later.
                if scoring and scoring.done() and hosts.count == 1:
                    record_scored_epoch()
            hosts.wait_for(state)
            record_scored_epoch()
            if not selection.running:
                break

            is_stopping = hosts.any(interrupt.is_pending)
            may_end = is_stopping or selection.may_end_a_group(number)
            is_saved = coordinator.agree(recorder.wants_checkpoint(number, is_needed=may_end))
            snapshot = trainer.copy_state(state) if is_saved else None
            weights = decisions = None
            if is_scored(settings, number):
                weights = snapshot.weights if snapshot else trainer.copy_weights(state.weights)
                decisions = dev.predict(trainer.with_frozen(weights))
            losses, snapshot = devices.all_gather(losses), snapshot and devices.all_gather(snapshot)
            scoring = scoring_thread.submit(
                _score, trainer, dev, number, losses, decisions, weights, snapshot
            )
            del snapshot, weights  # With an encoder, each of these takes gigabytes too.
            if number == settings.epochs:
                del state
            if may_end:  # Then its scores decide whether to go on.
                record_scored_epoch()
            if is_stopping or not selection.running:
                break
    return is_stopping


def compilations(trainer: Trainer, dev: DevScorer, is_new: bool = True) -> list[Compilation]:
    """Returns all the programs that the loop runs."""
    scoring = dev.compilations(trainer.placed_weight_shapes())
    return [*trainer.compilations(initialise=is_new), *scoring, *trainer.copy_compilations()]


def _score(
    trainer: Trainer,
    dev: DevScorer,
    number: int,
    losses: Tree,
    decisions: list[Decision] | None,
    weights: Tree,
    state: State | None,
) -> Epoch:
    losses = np.stack(trainer.devices.fetch(losses), axis=1)
    is_any_finite = np.isfinite(losses).all(axis=1).any()
    scores = dev.score(decisions) if decisions and is_any_finite else None
    return Epoch(number, losses, scores, time.perf_counter(), weights, state)
