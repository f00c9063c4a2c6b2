"""The epochs of a training run, as a generator. It knows nothing of folders.

The state and each seed's best weights stay on the devices from the first epoch to the last. While
the devices run an epoch, a thread fetches and scores the development predictions of the one before.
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
from negjax.neural.storage import Best, Choice
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.step import State
from negjax.neural.training.trainer import Trainer


class Start(NamedTuple):
    """Where a run goes on from, as arrays on the host. A new run has neither state nor weights."""

    epoch: int = 0  # The number of epochs that are done.
    state: State | None = None
    best: Best | None = None


@dataclass(frozen=True)
class Epoch:
    """A finished epoch. Its weights and its state are on the devices, ready for `Devices.fetch`."""

    number: int
    losses: np.ndarray  # [S, steps]
    scores: list[dict[str, float]] | None  # By seed, if this epoch was scored.
    finished_at: float  # By `time.perf_counter`.
    best: Best | None = None  # The same object as in the epoch before, unless a seed improved.
    state: State | None = None  # Only if a checkpoint was wanted.


class _Dispatched(NamedTuple):
    """An epoch that the devices may still be working on, with copies of what it leaves."""

    result: "Future[Epoch]"
    weights: Tree
    state: State | None


class TrainingLoop:
    """Trains from a starting point to the last epoch. Every host of a run makes the same calls."""

    def __init__(self, trainer: Trainer, dev: DevScorer, start: Start) -> None:
        self._trainer, self._dev, self._start = trainer, dev, start
        self._devices, self._settings = trainer.devices, trainer.settings
        # Each step uses up its state, so whatever outlives the step has to be a copy.
        self._copy_state = self._devices.program(_copy)
        self._copy_weights = self._devices.program(_copy)
        self._select = self._devices.program(over_seeds(_select))
        self._best_weights: Tree = None
        self._best: Best | None = None

    def compile(self, report: Callable[[int, int], object] = lambda *_: None) -> None:
        """Compiles all that the epochs run. `report` is told how many are done, of how many."""
        state = self._devices.placed_shapes(self._trainer.state_shapes)
        improved = self._devices.placed_shapes(np.zeros(self._settings.num_seeds, bool))
        compilations = [
            *self._trainer.compilations(initialise=self._start.state is None),
            *self._dev.compilations(state.weights),
            (self._copy_state, (state,)),
            (self._copy_weights, (state.weights,)),
        ]
        if self._settings.epochs > 1:
            compilations.append((self._select, (improved, state.weights, state.weights)))
        compile_all(compilations, report)

    def epochs(
        self,
        wants_checkpoint: Callable[[int], bool] = lambda _: False,
        after_step: Callable[[], object] = lambda: None,
    ) -> Iterator[Epoch]:
        """Yields each epoch once it has been scored, by which time the next is under way.

        `wants_checkpoint` is asked at the end of each epoch whether to keep a copy of its state.
        """
        first, state = self._start.epoch + 1, self._place_start()
        previous: _Dispatched | None = None
        # Several hosts must dispatch their programs in one order, so they yield at a fixed point.
        may_yield_early = self._devices.hosts.count == 1
        with ThreadPoolExecutor(1, "negjax-scoring") as scoring:
            for number in range(first, self._settings.epochs + 1):
                losses = []
                steps = self._trainer.run_steps(state, self._trainer.schedule.epoch(number))
                for state, step_losses in steps:  # noqa: B007 - the last state is used below.
                    losses.append(step_losses)
                    after_step()
                    if previous and may_yield_early and previous.result.done():
                        yield self._finish(previous)
                        previous = None
                self._devices.hosts.wait_for(state)
                if previous:
                    yield self._finish(previous)
                    previous = None
                previous = self._dispatch_scoring(scoring, number, state, losses, wants_checkpoint)
            del state  # With an encoder it takes gigabytes, and a checkpoint has its own copy.
            if previous:
                yield self._finish(previous)

    def _place_start(self) -> State:
        """Puts the starting point on the devices, and lets go of the host's copy."""
        start, self._start = self._start, Start()
        if start.best:
            self._keep(self._devices.place(start.best.params), start.best.choices)
        return self._devices.place(start.state) if start.state else self._trainer.initial_state()

    def _dispatch_scoring(
        self,
        scoring: ThreadPoolExecutor,
        number: int,
        state: State,
        losses: list[jax.Array],
        wants_checkpoint: Callable[[int], bool],
    ) -> _Dispatched:
        """Dispatches the development set, and leaves the waiting and the counting to a thread."""
        snapshot = self._copy_state(state) if wants_checkpoint(number) else None
        weights = decisions = None
        if number in (1, self._settings.epochs) or number % self._settings.score_every == 0:
            weights = snapshot.weights if snapshot else self._copy_weights(state.weights)
            decisions = self._dev.predict(weights)
        result = scoring.submit(self._score, number, self._devices.all_gather(losses), decisions)
        return _Dispatched(result, weights, snapshot and self._devices.all_gather(snapshot))

    def _score(self, number: int, losses: Tree, decisions: list[Decision] | None) -> Epoch:
        losses = np.stack(self._devices.fetch(losses), axis=1)
        is_scored = decisions is not None and np.isfinite(losses).all()
        scores = self._dev.score(decisions) if decisions and is_scored else None
        return Epoch(number, losses, scores, time.perf_counter())

    def _finish(self, dispatched: _Dispatched) -> Epoch:
        """Waits for an epoch's scores, and keeps the weights of the seeds that improved."""
        epoch = dispatched.result.result()
        if epoch.scores:
            seeds = zip(self._settings.seeds, epoch.scores, strict=True)
            choices = [self._choice(seed, epoch.number, scores) for seed, scores in seeds]
            self._keep_better(dispatched.weights, choices)
        return replace(epoch, best=self._best, state=dispatched.state)

    def _choice(self, seed: int, epoch: int, scores: dict[str, float]) -> Choice:
        main_measure = self._dev.model.main_measure
        by_arcs = self._settings.select_by == "arcs" and "arcs" in scores  # Cues have no arcs.
        return Choice(
            seed, epoch, scores["arcs" if by_arcs else main_measure], scores[main_measure]
        )

    def _keep_better(self, weights: Tree, choices: Sequence[Choice]) -> None:
        if self._best is None:
            self._keep(weights, choices)
            return
        pairs = list(zip(choices, self._best.choices, strict=True))
        improved = np.array([new.score > old.score for new, old in pairs])
        if improved.any():
            weights = self._select(self._devices.place(improved), weights, self._best_weights)
            self._keep(weights, [new if new.score > old.score else old for new, old in pairs])

    def _keep(self, weights: Tree, choices: Sequence[Choice]) -> None:
        self._best_weights = weights
        self._best = Best(self._devices.all_gather(weights), tuple(choices))


def _copy(tree: Tree) -> Tree:
    return jax.tree.map(jnp.copy, tree)


def _select(improved: Any, new: Tree, old: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(improved, a, b), new, old)
