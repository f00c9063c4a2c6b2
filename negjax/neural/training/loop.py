"""The training loop: a generator of epochs, which leaves logging and saving to its caller.

Each seed's best epoch is chosen on the development set, by `TrainingLoop._select_best_epochs`.

The training state and each seed's best weights stay on the devices from the first epoch to the
last. While the devices run an epoch, a thread fetches and scores the development predictions of the
epoch before.

The seeds belong to one or more *points* of a grid (see `trainer.py`). A point ends when it diverges
or runs out of patience. Its seeds are then ignored, and the loop goes on for the other points.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from negjax.config import TrainingSettings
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
    points: tuple[int, ...] = ()  # The points that have completed this epoch.
    diverged: tuple[int, ...] = ()  # The points whose loss ceased to be finite in it.
    # This lacks any frozen weights. It is the object of the epoch before, unless a seed improved.
    best: BestWeights | None = None
    state: State | None = None  # Present only if `wants_checkpoint` asked for it.


class _PendingEpoch(NamedTuple):
    """An epoch that may still be running, with copies of its final weights and state if needed."""

    result: "Future[Epoch]"
    weights: Tree
    state: State | None


def is_last_epoch(settings: TrainingSettings, epoch: int, best: Sequence[BestEpoch]) -> bool:
    """Whether a run ends with this epoch, if its seeds have these best epochs."""
    waited = epoch - max(choice.epoch for choice in best)
    is_out_of_patience = 0 < settings.patience <= waited and _is_scored(settings, epoch)
    return epoch == settings.epochs or is_out_of_patience


def _is_scored(settings: TrainingSettings, epoch: int) -> bool:
    return epoch in (1, settings.epochs) or epoch % settings.score_every == 0


class TrainingLoop:
    """Trains from a starting point to the last epoch. Every host of a run makes the same calls."""

    def __init__(
        self, trainer: Trainer, dev: DevScorer, start: Start, points: Iterable[int] = (0,)
    ) -> None:
        """`points` lists the indexes of the points to train. Any others have ended already."""
        self.trainer = trainer
        self._running = set(points)
        self.dev = dev
        self._start = start
        self._devices = trainer.devices
        self._settings = trainer.settings
        # Each step donates its state's buffers, so whatever outlives the step has to be a copy.
        self._copy_state = self._devices.program(_copy)
        self._copy_weights = self._devices.program(_copy)
        self._update_best_weights = self._devices.program(over_seeds(_where_improved))
        self._best_weights: Tree = None
        self._best: BestWeights | None = None
        # The two-pass parser's cue model reports no arc F1, so it always uses its cue F1.
        by_arcs = self._settings.select_by == "arcs" and "arcs" in dev.model.dev_measures
        self.selected_by = "arcs" if by_arcs else dev.model.main_measure

    def compile(self, report: Callable[[int, int], object] = lambda *_: None) -> None:
        """Compiles the programs that `epochs` runs, and calls `report(done, total)` as it goes."""
        state = self._devices.placed_shapes(self.trainer.state_shapes)
        improved = self._devices.placed_shapes(np.zeros(len(self.trainer.seeds), bool))
        compilations = [
            *self.trainer.compilations(initialise=self._start.state is None),
            *self.dev.compilations(self.trainer.placed_weight_shapes()),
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
                steps = self.trainer.run_steps(state, self.trainer.batch_plan.epoch(number))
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
                if not self._running:
                    break
                is_stopping = should_stop()
                previous = self._dispatch_scoring(
                    scoring_thread, number, state, losses, wants_checkpoint
                )
                if number < self._settings.epochs and self.may_end_a_point(number):
                    yield self._finish_epoch(previous)  # Its scores decide whether to go on.
                    previous = None
                if is_stopping or not self._running:
                    break
            del state  # With an encoder it takes gigabytes, and a checkpoint has its own copy.
            if previous:
                yield self._finish_epoch(previous)

    def may_end_a_point(self, number: int) -> bool:
        """Whether this epoch is the last of some point, unless one of its seeds improves."""
        return number == self._settings.epochs or any(self._ends(x, number) for x in self._running)

    def _ends(self, point: int, number: int) -> bool:
        if self._best is None:
            return False
        return is_last_epoch(self._settings, number, self._best.choices[self.trainer.points[point]])

    def _place_start(self) -> State:
        """Puts the starting point on the devices, and releases the host's copy."""
        start = self._start
        self._start = Start()
        if start.best:
            self._set_best(self.trainer.place_weights(start.best.params), start.best.choices)
        return self._devices.place(start.state) if start.state else self.trainer.initial_state()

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
        if _is_scored(self._settings, number):
            weights = snapshot.weights if snapshot else self._copy_weights(state.weights)
            decisions = self.dev.predict(self.trainer.with_frozen(weights))
        result = scoring_thread.submit(
            self._score, number, self._devices.all_gather(losses), decisions
        )
        return _PendingEpoch(result, weights, snapshot and self._devices.all_gather(snapshot))

    def _score(self, number: int, losses: Tree, decisions: list[Decision] | None) -> Epoch:
        losses = np.stack(self._devices.fetch(losses), axis=1)
        is_any_finite = any(np.isfinite(losses[seeds]).all() for seeds in self.trainer.points)
        scores = self.dev.score(decisions) if decisions and is_any_finite else None
        return Epoch(number, losses, scores, time.perf_counter())

    def _finish_epoch(self, pending: _PendingEpoch) -> Epoch:
        """Waits for an epoch's scores, updates each seed's best epoch, and ends any points."""
        epoch = pending.result.result()
        slices = self.trainer.points
        points = [x for x in sorted(self._running) if np.isfinite(epoch.losses[slices[x]]).all()]
        diverged = sorted(self._running.difference(points))
        if epoch.scores:
            seeds = zip(self.trainer.seeds, epoch.scores, strict=True)
            candidates = [self._candidate(seed, epoch.number, scores) for seed, scores in seeds]
            self._select_best_epochs(pending.weights, candidates, points)
        self._running = {point for point in points if not self._ends(point, epoch.number)}
        return replace(
            epoch,
            points=tuple(points),
            diverged=tuple(diverged),
            best=self._best,
            state=pending.state,
        )

    def _candidate(self, seed: int, epoch: int, scores: dict[str, float]) -> BestEpoch:
        """Returns one seed's candidate for its best epoch, scored as `--select_by` says."""
        return BestEpoch(seed, epoch, scores[self.selected_by], scores[self.dev.model.main_measure])

    def _select_best_epochs(
        self, weights: Tree, candidates: Sequence[BestEpoch], points: Iterable[int]
    ) -> None:
        """Makes this epoch the best epoch of each seed whose development score has improved.

        The score is the measure `selected_by`. Each seed of these points is judged separately. A
        score must be strictly higher to count, so the earlier epoch wins a tie.
        """
        if self._best is None:
            self._set_best(weights, candidates)
            return
        pairs = list(zip(candidates, self._best.choices, strict=True))
        improved = np.zeros(len(pairs), bool)
        for seeds in (self.trainer.points[point] for point in points):
            improved[seeds] = [new.score > old.score for new, old in pairs[seeds]]
        if improved.any():
            weights = self._update_best_weights(
                self._devices.place(improved), weights, self._best_weights
            )
            self._set_best(
                weights, [new if improved[i] else old for i, (new, old) in enumerate(pairs)]
            )

    def _set_best(self, weights: Tree, choices: Sequence[BestEpoch]) -> None:
        self._best_weights = weights
        self._best = BestWeights(self._devices.all_gather(weights), tuple(choices))


def _copy(tree: Tree) -> Tree:
    return jax.tree.map(jnp.copy, tree)


def _where_improved(improved: Any, new: Tree, old: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(improved, a, b), new, old)
