"""Adds the seed and device axes and compiles. Every jit, pmap and vmap over seeds is here.

Placed state is [devices, seeds, ...]. Either each device has all seeds and a share of every batch,
or it has a share of the seeds and their whole batches.
"""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from negjax.config import HardwareSettings
from negjax.errors import SettingsError
from negjax.neural.hosts import Hosts
from negjax.neural.inputs.buckets import Step
from negjax.neural.inputs.corpus import NO_SENTENCE, Batch, Corpus
from negjax.runs.results import count_cores, environment

Tree = Any  # Nested containers of arrays.
_AXIS = "devices"


def stack(trees: Sequence[Tree]) -> Tree:
    """Joins trees along a new first axis, on the host."""
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def for_each_seed(function: Callable[[Any], Tree], seeds: Sequence[int]) -> Tree:
    """The results of a function of the seed, compiled once and stacked on the host."""
    compiled = jax.jit(function)
    return stack([compiled(np.uint32(seed)) for seed in seeds])


def over_seeds(function: Callable[[Tree, Batch], Tree]) -> Callable[[Tree, Batch], Tree]:
    """Runs a function for each seed along its first argument's first axis, on one batch."""
    return jax.vmap(function, in_axes=(0, None))


def load_batches(corpus: Corpus, step: Step) -> Batch:
    """A step's batches, stacked along the leading axes of its ids."""
    batches = stack(
        [corpus.batch(ids, step.shape) for ids in step.ids.reshape(-1, step.shape.rows)]
    )
    return jax.tree.map(lambda leaf: leaf.reshape(*step.ids.shape[:-1], *leaf.shape[1:]), batches)


def count_seeds(placed: Tree) -> int:
    """How many seeds some placed state holds on each device."""
    return int(jax.tree.leaves(placed)[0].shape[1])


def precompile(function: Any, calls: Iterable[tuple[Tree, ...]]) -> None:
    """Compiles a function for each of some argument lists, and runs none.

    For an accelerator, several at a time. On a CPU, threads would only queue for the one arena that
    `keep_freed_memory` leaves, and take longer than one alone.
    """
    pool = ThreadPoolExecutor(1 if jax.default_backend() == "cpu" else count_cores())
    try:
        for job in [pool.submit(function.lower(*arguments).compile) for arguments in calls]:
            job.result()
    finally:
        pool.shutdown(cancel_futures=True)


class Devices:
    """The devices in use: `count` of them on this host, and `total` on all hosts.

    Asking for several before JAX has started also splits the CPU into that many.
    """

    def __init__(self, settings: HardwareSettings | None = None) -> None:
        settings = settings or HardwareSettings()
        if settings.num_devices > 1:
            with contextlib.suppress(RuntimeError):  # JAX has started.
                jax.config.update("jax_num_cpu_devices", settings.num_devices)
        self.hosts = Hosts(settings)
        found = jax.local_devices()
        if settings.num_devices > len(found):
            raise SettingsError(
                f"--num_devices is {settings.num_devices}, but must be from 1 to {len(found)}."
            )
        self.count = settings.num_devices or len(found)
        self.total = self.count * self.hosts.count
        self._devices = found[: self.count]
        if self.hosts.count > 1:
            if disagree := self.hosts.dissenters(self.count.to_bytes(4)):
                raise SettingsError(
                    f"Hosts 0 and {disagree[0]} use different numbers of devices. Give them all "
                    "the same --num_devices."
                )
            by_host = (jax.local_devices(host) for host in range(self.hosts.count))
            self._devices = [device for own in by_host for device in own[: self.count]]
        first = self._devices.index(found[0])
        self._own = slice(first, first + self.count)
        self._splits_seeds = settings.split == "seeds"
        self._identity = self._map(lambda tree: tree)

    def environment(self) -> dict[str, Any]:
        """The devices, and the rest of the hardware and versions."""
        devices = f"{self.total} x {self._devices[0].device_kind}"
        return {"devices": devices, "hosts": self.hosts.count} | environment("jax", "flax", "optax")

    def check_seeds(self, seeds: int) -> None:
        """Refuses a number of seeds that cannot be split as asked."""
        if self._splits_seeds and seeds % self.total:
            raise SettingsError(
                f"--split=seeds cannot share {seeds} seeds evenly among {self.total} devices. "
                "Change --num_seeds or --num_devices, or use --split=batch."
            )

    def share(self, ids: np.ndarray) -> np.ndarray:
        """Deals out sentences to all hosts' devices: [..., S, B] -> [..., total, seeds, rows]."""
        *outer, seeds, rows = ids.shape
        if self._splits_seeds:
            return ids.reshape(*outer, self.total, -1, rows)
        gap = np.full((*outer, seeds, -rows % self.total), NO_SENTENCE)
        return np.append(ids, gap, axis=-1).reshape(*outer, seeds, self.total, -1).swapaxes(-3, -2)

    def own(self, step: Step) -> Step:
        """This host's part of a step that `share` dealt out."""
        return step._replace(ids=step.ids[self._own])

    def place(self, tree: Tree) -> Tree:
        """Puts [S, ...] on the devices. Given NumPy state, a step would compile a second time."""

        def lay_out(leaf: np.ndarray) -> np.ndarray:
            if self._splits_seeds:
                return leaf.reshape(self.total, len(leaf) // self.total, *leaf.shape[1:])[self._own]
            return np.repeat(leaf[None], self.count, axis=0)

        return self._identity(jax.tree.map(lambda leaf: lay_out(np.asarray(leaf)), tree))

    def fetch(self, placed: Tree) -> Tree:
        """Undoes `place`, making a copy on every host."""
        if self._splits_seeds:
            return self.hosts.gather(jax.tree.map(lambda x: np.concatenate(np.asarray(x)), placed))
        return jax.tree.map(lambda leaf: np.array(leaf.addressable_shards[0].data)[0], placed)

    def sum_shares(self, tree: Tree) -> Tree:
        """Within a step, adds up what the devices computed from their shares of a batch."""
        return tree if self._splits_seeds or self.total == 1 else jax.lax.psum(tree, _AXIS)

    def compile_step(self, step: Callable[[Tree, Batch], Tree]) -> Callable[[Tree, Batch], Tree]:
        """Runs a training step for all seeds, each with its own batch. It uses up the state."""
        return self._map(jax.vmap(step), donate_argnums=0)

    def compile_prediction(
        self, predict: Callable[[Tree, Batch], Tree], finish: Callable[[Tree, Batch], Tree]
    ) -> Callable[[Tree, Batch], Tree]:
        """Runs `predict` for all seeds on one batch, then `finish` on their stacked outputs."""
        return self._map(lambda params, batch: finish(over_seeds(predict)(params, batch), batch))

    def _map(self, function: Callable[..., Tree], **options: Any) -> Callable[..., Tree]:
        return jax.pmap(function, axis_name=_AXIS, devices=self._devices, **options)
