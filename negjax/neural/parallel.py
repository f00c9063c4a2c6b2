"""Adds the seed and device axes and compiles. Every jit, pmap and vmap over seeds is here.

Placed state is [devices, S, ...], the same on each device. A batch is split over the devices.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from negjax.errors import SettingsError
from negjax.neural.inputs.buckets import Step
from negjax.neural.inputs.corpus import Batch, Corpus

Tree = Any  # Nested containers of arrays.
DEVICE_AXIS = "devices"


def stack(trees: Sequence[Tree]) -> Tree:
    """Joins trees along a new first axis, on the host."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def for_each_seed(function: Callable[[Any], Tree], seeds: Sequence[int]) -> Tree:
    """The results of a function of the seed, compiled once and stacked on the host."""
    compiled = jax.jit(function)
    return stack([compiled(np.uint32(seed)) for seed in seeds])


def load_batches(corpus: Corpus, step: Step) -> Batch:
    """A step's batches, stacked along the leading axes of its ids."""
    if step.ids.ndim == 1:
        return corpus.batch(step.ids, step.shape)
    return stack([load_batches(corpus, Step(ids, step.shape)) for ids in step.ids])


def fetch(placed: Tree) -> Tree:
    """A copy on the host of something that is the same on each device."""
    return jax.tree.map(lambda leaf: np.array(leaf.addressable_shards[0].data)[0], placed)


def count_seeds(placed: Tree) -> int:
    """How many seeds some placed state holds."""
    return int(jax.tree.leaves(placed)[0].shape[1])


class Devices:
    """The local devices in use; by default all that JAX finds.

    Asking for several before JAX has started also splits the CPU into that many.
    """

    def __init__(self, count: int | None = None) -> None:
        if count and count > 1:
            with contextlib.suppress(RuntimeError):  # JAX has started.
                jax.config.update("jax_num_cpu_devices", count)
        found = jax.local_devices()
        if count is not None and not 1 <= count <= len(found):
            raise SettingsError(f"--num_devices is {count}, but must be from 1 to {len(found)}.")
        self._devices = found[:count]
        self.count = len(self._devices)
        self.kind: str = self._devices[0].device_kind
        self._identity = self._map(lambda tree: tree)

    def place(self, tree: Tree) -> Tree:
        """A copy on each device. A step given NumPy state instead would compile a second time."""
        copies = jax.tree.map(lambda x: np.repeat(np.asarray(x)[None], self.count, axis=0), tree)
        return self._identity(copies)

    def compile_step(self, step: Callable[[Tree, Batch], Tree]) -> Callable[[Tree, Batch], Tree]:
        """Runs a training step for all seeds, each with its own batch. It uses up the state."""
        return self._map(jax.vmap(step), donate_argnums=0)

    def compile_prediction(
        self, predict: Callable[[Tree, Batch], Tree], finish: Callable[[Tree, Batch], Tree]
    ) -> Callable[[Tree, Batch], Tree]:
        """Runs `predict` for all seeds on one batch, then `finish` on their stacked outputs."""
        every_seed = jax.vmap(predict, in_axes=(0, None))
        return self._map(lambda params, batch: finish(every_seed(params, batch), batch))

    def _map(self, function: Callable[..., Tree], **options: Any) -> Callable[..., Tree]:
        return jax.pmap(function, axis_name=DEVICE_AXIS, devices=self._devices, **options)
