"""The training loop: a generator of epochs, which leaves logging and saving to its caller.

Each seed's best epoch is chosen on the development set, by `TrainingLoop._select_best_epochs`.

The training state and each seed's best weights stay on the devices from the first epoch to the
last. While the devices run an epoch, a thread fetches and scores the development predictions of the
epoch before.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from negjax.neural.base import Decision
from negjax.neural.parallel import Tree, compile_all, over_seeds
from negjax.neural.storage import BestEpoch, BestWeights
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer


class Start(NamedTuple):
    """The point from which training starts, as arrays on the host. `Start()` is a new run."""

    epoch: int = 0  # The number of epochs that are done.
    state: State | None = None
    best: BestWeights | None = None


@dataclass(frozen=True)
class Epoch:
    """A finished epoch. Its weights and its state are on the devices, ready for `Devices.fetch`."""

    number: int
    losses: np.ndarray  # [S, steps]
    scores: list[dict[str, float]] | None  # By seed, if this epoch was scored.
    finished_at: float  # By `time.perf_counter`.
    # This is the same object as in the epoch before, unless a seed improved.
    best: BestWeights | None = None
    state: State | None = None  # Present only if `wants_checkpoint` asked for it.


class _PendingEpoch(NamedTuple):
    """An epoch that may still be running, with copies of its final weights and state if needed."""

    result: "Future[Epoch]"
    weights: Tree
    state: State | None


class TrainingLoop:
    """Trains from a starting point to the last epoch. Every host of a run makes the same calls."""

    def __init__(self, trainer: Trainer, dev: DevScorer, start: Start) -> None:
        self._trainer = trainer
        self._dev = dev
        self._start = start
        self._devices = trainer.devices
        self._settings = trainer.settings
        # Each step donates its state's buffers, so whatever outlives the step has to be a copy.
        self._copy_state = self._devices.program(_copy)
        self._copy_weights = self._devices.program(_copy)
        self._update_best_weights = self._devices.program(over_seeds(_where_improved))
        self._best_weights: Tree = None
        self._best: BestWeights | None = None

    def compile(self, report: Callable[[int, int], object] = lambda *_: None) -> None:
        """Compiles the programs that `epochs` runs, and calls `report(done, total)` as it goes."""
        state = self._devices.placed_shapes(self._trainer.state_shapes)
        improved = self._devices.placed_shapes(np.zeros(self._settings.num_seeds, bool))
        compilations = [
            *self._trainer.compilations(initialise=self._start.state is None),
            *self._dev.compilations(state.weights),
            (self._copy_state, (state,)),
            (self._copy_weights, (state.weights,)),
        ]
        if self._settings.epochs > 1:
            compilations.append(
                (self._update_best_weights, (improved, state.weights, state.weights))
            )
        compile_all(compilations, report)

    def epochs(
        self,
        wants_checkpoint: Callable[[int], bool] = lambda _: False,
        after_step: Callable[[], object] = lambda: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> Iterator[Epoch]:
        """Yields each epoch once it has been scored, by which time the next is under way.

        Args:
            wants_checkpoint: Called with an epoch's number as that epoch ends. If it returns true,
                the `Epoch` gets a copy of the training state.
            after_step: Called after each training step has been dispatched.
            should_stop: Called as an epoch ends, before `wants_checkpoint`. If it returns true,
                that epoch is the last.
        """
        first = self._start.epoch + 1
        state = self._place_start()
        previous: _PendingEpoch | None = None
        # Several hosts must dispatch their programs in one order, so they yield at a fixed point.
        may_yield_early = self._devices.hosts.count == 1
        with ThreadPoolExecutor(1, "negjax-scoring") as scoring_thread:
            for number in range(first, self._settings.epochs + 1):
                losses = []
                steps = self._trainer.run_steps(state, self._trainer.batch_plan.epoch(number))
                for state, step_losses in steps:  # noqa: B007 - the last state is used below.
                    losses.append(step_losses)
                    after_step()
                    if previous and may_yield_early and previous.result.done():
                        yield self._finish_epoch(previous)
                        previous = None
                self._devices.hosts.wait_for(state)
                if previous:
                    yield self._finish_epoch(previous)
                    previous = None
                is_stopping = should_stop()
                previous = self._dispatch_scoring(
                    scoring_thread, number, state, losses, wants_checkpoint
                )
                if is_stopping:
                    break
            del state  # With an encoder it takes gigabytes, and a checkpoint has its own copy.
            if previous:
                yield self._finish_epoch(previous)

    def _place_start(self) -> State:
        """Puts the starting point on the devices, and releases the host's copy."""
        start = self._start
        self._start = Start()
        if start.best:
            self._set_best(self._devices.place(start.best.params), start.best.choices)
        return self._devices.place(start.state) if start.state else self._trainer.initial_state()

    def _dispatch_scoring(
        self,
        scoring_thread: ThreadPoolExecutor,
        number: int,
        state: State,
        losses: list[jax.Array],
        wants_checkpoint: Callable[[int], bool],
    ) -> _PendingEpoch:
        """Dispatches prediction on the development set if it is due, and scores it in a thread."""
        snapshot = self._copy_state(state) if wants_checkpoint(number) else None
        weights = decisions = None
        if number in (1, self._settings.epochs) or number % self._settings.score_every == 0:
            weights = snapshot.weights if snapshot else self._copy_weights(state.weights)
            decisions = self._dev.predict(weights)
        result = scoring_thread.submit(
            self._score, number, self._devices.all_gather(losses), decisions
        )
        return _PendingEpoch(result, weights, snapshot and self._devices.all_gather(snapshot))

    def _score(self, number: int, losses: Tree, decisions: list[Decision] | None) -> Epoch:
        losses = np.stack(self._devices.fetch(losses), axis=1)
        is_scored = decisions is not None and np.isfinite(losses).all()
        scores = self._dev.score(decisions) if decisions and is_scored else None
        return Epoch(number, losses, scores, time.perf_counter())

    def _finish_epoch(self, pending: _PendingEpoch) -> Epoch:
        """Waits for an epoch's scores, and updates each seed's best epoch."""
        epoch = pending.result.result()
        if epoch.scores:
            seeds = zip(self._settings.seeds, epoch.scores, strict=True)
            candidates = [self._candidate(seed, epoch.number, scores) for seed, scores in seeds]
            self._select_best_epochs(pending.weights, candidates)
        return replace(epoch, best=self._best, state=pending.state)

    def _candidate(self, seed: int, epoch: int, scores: dict[str, float]) -> BestEpoch:
        """Returns one seed's candidate for its best epoch, scored as `--select_by` says."""
        main_measure = self._dev.model.main_measure
        # The two-pass parser's cue model reports no arc F1, so it always uses its cue F1.
        by_arcs = self._settings.select_by == "arcs" and "arcs" in scores
        return BestEpoch(
            seed, epoch, scores["arcs" if by_arcs else main_measure], scores[main_measure]
        )

    def _select_best_epochs(self, weights: Tree, candidates: Sequence[BestEpoch]) -> None:
        """Makes this epoch the best epoch of each seed whose development score has improved.

        The score is the F1 of the arcs with `--select_by=arcs`, and otherwise the model's main
        measure (see `_candidate`). Each seed is judged separately. A score must be strictly higher
        to count, so the earlier epoch wins a tie.
        """
        if self._best is None:
            self._set_best(weights, candidates)
            return
        pairs = list(zip(candidates, self._best.choices, strict=True))
        improved = np.array([new.score > old.score for new, old in pairs])
        if improved.any():
            weights = self._update_best_weights(
                self._devices.place(improved), weights, self._best_weights
            )
            self._set_best(weights, [new if new.score > old.score else old for new, old in pairs])

    def _set_best(self, weights: Tree, choices: Sequence[BestEpoch]) -> None:
        self._best_weights = weights
        self._best = BestWeights(self._devices.all_gather(weights), tuple(choices))


def _copy(tree: Tree) -> Tree:
    return jax.tree.map(jnp.copy, tree)


def _where_improved(improved: Any, new: Tree, old: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(improved, a, b), new, old)
