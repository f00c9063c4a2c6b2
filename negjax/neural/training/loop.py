"""Runs the compiled step over the batches of an epoch."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import jax
import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.config import TrainingSettings
from negjax.neural import parallel
from negjax.neural.inputs.buckets import Schedule, Step
from negjax.neural.inputs.corpus import Batch
from negjax.neural.inputs.sampling import Slots
from negjax.neural.models.base import Model
from negjax.neural.training.optimiser import make_optimiser
from negjax.neural.training.step import Learner, State


class Trainer:
    """Trains all seeds of a model at once. It holds no state: that goes in and comes out."""

    def __init__(
        self,
        model: Model,
        settings: TrainingSettings,
        sentences: Sequence[Sentence],
        devices: parallel.Devices,
        first_weights: Callable[[], parallel.Tree] = dict,
    ) -> None:
        """`first_weights` gives those of the network's modules that do not start at random."""
        self.devices, self._seeds = devices, settings.seeds
        self._first_weights = first_weights
        self.sentences = [row for s in sentences for row in model.rows(s, model.settings)]
        self.corpus = model.encode(self.sentences)
        negated = np.array([bool(sentence.negations) for sentence in self.sentences])
        slots = Slots(self.corpus.widths, negated, settings.unnegated_share)
        # A sentence that is left out still counts towards its batch, or there would be far
        # fewer steps than the paper takes.
        rows = math.ceil(settings.batch_size * len(slots.longest) / len(sentences))
        self.schedule = Schedule(
            self.corpus, slots, replace(settings, batch_size=rows), devices.share
        )
        network, items = model.for_training(self.corpus, slots.longest)
        steps = self.schedule.steps_per_epoch
        self.learner = Learner(
            network=network,
            optimiser=make_optimiser(settings, steps * settings.epochs, model.settings),
            items_per_step=items / steps,
            precision=settings.precision,
            sum_shares=devices.sum_shares,
        )
        self._initialise = partial(self.learner.initial_state, model.example_batch())
        self.step = devices.compile_step(self.learner.step)

    def initial_state(self) -> State:
        """Every seed's starting state, on the host."""
        state = parallel.for_each_seed(self._initialise, self._seeds)
        for name, weights in self._first_weights().items():
            jax.tree.map(np.copyto, state.params[name], weights)
        return state

    def state_shapes(self) -> State:
        """The shapes of `initial_state`, without computing it."""
        seeds = np.array(self._seeds, np.uint32)
        return jax.eval_shape(jax.vmap(self._initialise), seeds)

    def batch(self, step: Step) -> Batch:
        """The arrays that this host's devices take at a step."""
        return parallel.load_batches(self.corpus, self.devices.own(step))

    def compile(self, state: State) -> None:
        """Compiles the step for every shape."""
        by_shape = {step.shape: step for step in self.schedule.epoch(1)}
        parallel.precompile(self.step, ((state, self.batch(step)) for step in by_shape.values()))

    def run_steps(
        self, state: State, steps: Sequence[Step], after_step: Callable[[], object] = lambda: None
    ) -> tuple[State, np.ndarray]:
        """The placed state after some steps of the schedule, and their losses, [S, steps]."""
        losses: list[jax.Array] = []
        for step in steps:
            state, loss = self.step(state, self.batch(step))
            # The host stays one step ahead, so that the devices never wait for a batch.
            jax.block_until_ready(losses[-1:])
            losses.append(loss)
            after_step()
        return state, np.stack(self.devices.fetch(losses), axis=1)
