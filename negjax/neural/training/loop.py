"""Runs the compiled step over the batches of an epoch."""

from collections.abc import Callable, Sequence
from functools import partial

import jax
import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.config import TrainingSettings
from negjax.errors import NegjaxError
from negjax.neural import parallel
from negjax.neural.inputs.buckets import Schedule
from negjax.neural.model import Model, has_work_in
from negjax.neural.training.step import State, initial_state, make_optimiser, train_step


class Trainer:
    """Trains all seeds of a model at once. It holds no state: that goes in and comes out."""

    def __init__(
        self,
        model: Model,
        settings: TrainingSettings,
        sentences: Sequence[Sentence],
        devices: parallel.Devices,
    ) -> None:
        self._seeds = settings.seeds
        self.corpus = model.encode([s for s in sentences if has_work_in(s, model.settings)])
        self.schedule = Schedule(
            self.corpus,
            batch_size=settings.batch_size,
            num_buckets=settings.num_buckets,
            seeds=settings.seeds,
            epochs=settings.epochs,
            devices=devices.count,
        )
        counts = self.corpus.label_counts()
        network = model.network.clone(label_counts=tuple(counts.tolist()))
        optimiser = make_optimiser(settings)
        pairs_per_step = float(counts.sum()) / self.schedule.steps_per_epoch
        self._initialise = partial(initial_state, network, optimiser, model.example_batch())
        self.step = devices.compile_step(partial(train_step, network, optimiser, pairs_per_step))

    def initial_state(self) -> State:
        """Every seed's starting state, on the host."""
        return parallel.for_each_seed(self._initialise, self._seeds)

    def state_shapes(self) -> State:
        """The shapes of `initial_state`, without computing it."""
        seeds = np.array(self._seeds, np.uint32)
        return jax.eval_shape(jax.vmap(self._initialise), seeds)

    def run_epoch(
        self, state: State, epoch: int, after_step: Callable[[], object] = lambda: None
    ) -> tuple[State, np.ndarray]:
        """The placed state after an epoch, and each seed's mean loss."""
        steps = self.schedule.epoch(epoch)
        batch = parallel.load_batches(self.corpus, steps[0])
        losses = []
        for number in range(1, len(steps) + 1):
            state, loss = self.step(state, batch)
            if number < len(steps):  # The host cuts the next batch while the devices work.
                batch = parallel.load_batches(self.corpus, steps[number])
            losses.append(parallel.fetch(loss))
            self._check_finite(losses[-1], epoch, number)
            after_step()
        return state, np.mean(losses, axis=0)

    def _check_finite(self, losses: np.ndarray, epoch: int, step: int) -> None:
        for seed, loss in zip(self._seeds, losses, strict=True):
            if not np.isfinite(loss):
                raise NegjaxError(
                    f"Training stopped: the loss of seed {seed} is not finite at step {step} of "
                    f"epoch {epoch}. Earlier checkpoints are intact. Try a lower --learning_rate."
                )
