"""Adds the seed and device axes, and compiles. Every jit, pmap and vmap over seeds is here.

The devices form a grid of groups by shards. Each *group* trains a different subset of the seeds.
Each device of a group takes one *shard* of those seeds' batches, and the group all-reduces its
gradients.

A *placed* array is on the devices, and has the axes [devices, seeds of a group, ...]. On the host,
the same array is [S, ...]. `Devices.place` and `Devices.fetch` convert between the two. A *program*
is a function that is compiled with `pmap` for arguments of one shape.
"""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from negjax.config import HardwareSettings
from negjax.errors import SettingsError
from negjax.machine import count_cores, environment
from negjax.neural.data.corpus import NO_SENTENCE, Batch, Corpus, Shape
from negjax.neural.hardware import Tuning, has_bfloat16, tuning_for, warn_of_cpu_fallback
from negjax.neural.hosts import Hosts

Tree = Any  # Nested containers of arrays.
_AXIS = "devices"
_SEED_AXIS = "seeds"
_shared_caches: list[dict[Hashable, Any]] = []


@contextlib.contextmanager
def sharing_programs(cache: dict[Hashable, Any]) -> Iterator[None]:
    """Within the block, all new `Devices` keep their programs in this cache, and reuse them.

    JAX's persistent cache saves only the compiling, and not the tracing, which for a small model
    takes as long. A cache keeps its models alive, so by default each `Devices` has its own.
    """
    _shared_caches.append(cache)
    try:
        yield
    finally:
        _shared_caches.pop()


def load_batches(corpus: Corpus, ids: np.ndarray, shape: Shape) -> Batch:
    """Gathers batches on the host, and stacks them along the leading axes of their ids."""
    batches = [corpus.batch(rows, shape) for rows in ids.reshape(-1, shape.rows)]
    return jax.tree.map(
        lambda *leaves: np.stack(leaves).reshape(*ids.shape[:-1], *leaves[0].shape), *batches
    )


def over_seeds(function: Callable[..., Tree]) -> Callable[..., Tree]:
    """Maps a function over the first axis of its arguments. Keyword arguments are not mapped.

    An array whose first axis has the size 1, such as a frozen weight, is shared by all seeds.
    """

    def mapped(*by_seed: Tree, **shared: Tree) -> Tree:
        axes = jax.tree.map(lambda leaf: 0 if len(leaf) > 1 else None, by_seed)
        squeezed = jax.tree.map(lambda leaf: leaf if len(leaf) > 1 else leaf[0], by_seed)
        if jax.tree.leaves(axes):
            return jax.vmap(partial(function, **shared), axes, axis_name=_SEED_AXIS)(*squeezed)
        # With a single seed, leaving out vmap cuts the compilation time by a quarter.
        result = function(*squeezed, **shared)
        return jax.tree.map(lambda leaf: leaf[None], result)

    return mapped


def mean_over_seeds(array: jax.Array) -> jax.Array:
    """Averages over the seeds, within a function that `over_seeds` maps over several."""
    return jax.lax.pmean(array, _SEED_AXIS)


def seeds_per_device(placed: Tree) -> int:
    """Returns how many seeds each device has of some placed arrays."""
    return max(int(leaf.shape[1]) for leaf in jax.tree.leaves(placed))


class Program:
    """A function on all devices, for arguments of one shape. It compiles on its first call."""

    def __init__(self, pmapped: Any, local_devices: int, tuning: Tuning) -> None:
        self.pmapped = pmapped
        self._local_devices = local_devices
        self._options = dict(tuning.compiler_options)
        self.compiled: Any = None

    def __call__(self, *arguments: Tree) -> Tree:
        """Dispatches the function on placed arguments, and returns without waiting for it."""
        if self.compiled is None:
            self.compile(self.lower(*arguments))
        return self.compiled(*arguments)

    def lower(self, *arguments: Tree) -> Any:
        """Traces the function, for arguments with the shapes and types of these."""

        def zeros(leaf: Any) -> np.ndarray:  # pmap lowers for this host's part of each array.
            return np.broadcast_to(np.zeros((), leaf.dtype), (self._local_devices, *leaf.shape[1:]))

        with jax.enable_x64(False):  # A caller's 64-bit mode must not change any result.
            return self.pmapped.lower(*jax.tree.map(zeros, arguments))

    def compile(self, lowered: Any) -> None:
        """Compiles the result of `lower`."""
        self.compiled = lowered.compile(self._options)


Compilation = tuple[Program, tuple[Tree, ...]]  # A program, and example arguments for it.


def compile_all(
    compilations: Iterable[Compilation], report: Callable[[int, int], object] = lambda *_: None
) -> None:
    """Compiles programs on all cores, while this thread traces the next one.

    Progress is reported by calling `report(done, total)`.
    """
    pending = {program: arguments for program, arguments in compilations if not program.compiled}
    pool = ThreadPoolExecutor(count_cores())
    try:
        jobs: list[Any] = []
        for program, arguments in pending.items():
            report(sum(job.done() for job in jobs), len(pending))
            jobs.append(pool.submit(program.compile, program.lower(*arguments)))
        for job in as_completed(jobs):
            job.result()
            report(sum(job.done() for job in jobs), len(pending))
    finally:
        pool.shutdown(cancel_futures=True)


class Devices:
    """The devices in use: `count` of them on this host, and `total` on all hosts.

    If several devices are requested before JAX has started, the CPU is split into that many.
    """

    def __init__(
        self,
        settings: HardwareSettings | None = None,
        num_seeds: int = 1,
        tuning: Tuning | None = None,
    ) -> None:
        """Divides `num_seeds` seeds among the devices.

        With the default of one, the devices form a single group (unless `--split=seeds`), so each
        of them holds every seed of any array that is placed.
        """
        settings = settings or HardwareSettings()
        if settings.num_devices > 1:
            with contextlib.suppress(RuntimeError):  # JAX has started.
                jax.config.update("jax_num_cpu_devices", settings.num_devices)
        self.hosts = Hosts(settings)
        self._devices = self._find(settings.num_devices)
        self.total = len(self._devices)
        self.count = self.total // self.hosts.count
        is_local = [device.process_index == jax.process_index() for device in self._devices]
        self._local = slice(is_local.index(True), is_local.index(True) + self.count)
        self.platform: str = self._devices[0].platform
        self.tuning = tuning or tuning_for(self.platform, settings.deterministic)

        # With the greatest common divisor, no device repeats another's work.
        groups = {"auto": math.gcd(num_seeds, self.total), "batch": 1, "seeds": self.total}
        self.groups = groups[settings.split]
        self.shards = self.total // self.groups
        self._num_seeds = num_seeds if self.groups > 1 else None

        self._cache = _shared_caches[-1] if _shared_caches else {}
        mesh = Mesh(self._devices, (_AXIS,))
        self._sharding = NamedSharding(mesh, PartitionSpec(_AXIS))
        self._replicate = jax.jit(
            lambda tree, stride: jax.tree.map(lambda leaf: leaf[::stride], tree),
            static_argnums=1,
            out_shardings=NamedSharding(mesh, PartitionSpec()),
        )

    def _find(self, wanted: int) -> Sequence[Any]:
        """Returns `wanted` devices of each host, or all of them if `wanted` is 0."""
        found = jax.local_devices()
        warn_of_cpu_fallback(found[0].platform)
        if wanted > len(found):
            raise SettingsError(f"--num_devices is {wanted}, but must be from 1 to {len(found)}.")
        count = wanted or len(found)
        if self.hosts.count == 1:
            return found[:count]
        if mismatched := self.hosts.mismatched_hosts(count.to_bytes(4)):
            raise SettingsError(
                f"Hosts 0 and {mismatched[0]} use different numbers of devices. Give them all "
                "the same --num_devices."
            )
        return [x for host in range(self.hosts.count) for x in jax.local_devices(host)[:count]]

    def precision_for(self, setting: str) -> str:
        """Returns the precision that a value of `--precision` stands for on these devices."""
        if setting != "auto":
            return setting
        return "bfloat16" if has_bfloat16(self._devices[self._local][0]) else "float32"

    def environment(self) -> dict[str, Any]:
        """Returns a description of the devices, the other hardware and the library versions."""
        devices = f"{self.total} x {self._devices[0].device_kind}"
        return {"devices": devices, "hosts": self.hosts.count} | environment("jax", "flax", "optax")

    def describe(self, num_seeds: int) -> str:
        """Says which devices are in use, and how they divide the seeds and the batches."""
        text = f"{self.total} x {self._devices[0].device_kind}"
        if self.hosts.count > 1:
            text += f" on {self.hosts.count} hosts"
        if self.total > 1:
            batch = f"1/{self.shards}" if self.shards > 1 else "the whole"
            count = math.ceil(num_seeds / self.groups)
            seeds = f"{count} of the {num_seeds} seed(s) and " if self.groups > 1 else ""
            text += f", each with {seeds}{batch} of every batch"
        return text

    def cached(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Returns `make()`, or the result for an equal key. The key must have all it depends on."""
        key = key, tuple(self._devices), self.groups, repr(self.tuning)
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    # ---- Within a program ----

    def program(self, function: Callable[..., Tree], donate: Sequence[int] = ()) -> Program:
        """Maps a function of one device's arrays over all devices.

        `donate` lists the arguments whose buffers the program may reuse for its results.
        """
        pmapped = jax.pmap(function, _AXIS, devices=self._devices, donate_argnums=tuple(donate))
        return Program(pmapped, self.count, self.tuning)

    def all_reduce(self, tree: Tree) -> Tree:
        """Adds up what the devices of each group computed from their shards of a batch."""
        if self.shards == 1:
            return tree
        groups = np.arange(self.total).reshape(self.groups, self.shards).tolist()
        return jax.lax.psum(tree, _AXIS, axis_index_groups=groups if self.groups > 1 else None)

    # ---- From the host to the devices ----

    def shard(self, ids: np.ndarray) -> np.ndarray:
        """Splits sentence ids among all devices: [steps, S, B] -> [steps, total, seeds, rows]."""
        steps, seeds, rows = ids.shape
        padding = np.full((steps, seeds, -rows % self.shards), NO_SENTENCE)
        by_group = np.append(ids, padding, axis=-1)[:, self._seeds_by_group(seeds)]
        by_shard = by_group.reshape(*by_group.shape[:3], self.shards, -1).swapaxes(2, 3)
        return by_shard.reshape(steps, self.total, *by_shard.shape[3:])

    def local(self, by_device: np.ndarray) -> np.ndarray:
        """Returns this host's part of an array: [total, ...] -> [count, ...]."""
        return by_device[self._local]

    def send(self, tree: Tree) -> Tree:
        """Copies [count, ...] to this host's devices. Every copy to the devices is made here."""
        with jax.enable_x64(False):
            if self.hosts.count == 1:
                return jax.device_put(tree, self._sharding)
            return jax.tree.map(
                lambda leaf: jax.make_array_from_process_local_data(self._sharding, leaf), tree
            )

    def broadcast(self, tree: Tree) -> Tree:
        """Gives every device a copy of some arrays that have no seed axis."""
        return self.send(jax.tree.map(lambda x: np.broadcast_to(x, (self.count, *x.shape)), tree))

    def place(self, tree: Tree) -> Tree:
        """Copies arrays, [S, ...], to the devices. Each device gets the seeds of its group."""

        def place_leaf(leaf: np.ndarray) -> jax.Array:
            seeds = np.repeat(self._seeds_by_group(len(leaf)), self.shards, axis=0)
            return self.send(np.asarray(leaf)[self.local(seeds)])

        return jax.tree.map(place_leaf, tree)

    def placed_shapes(self, tree: Tree) -> Tree:
        """Returns the shapes that `place` would give, without copying anything."""

        def placed(leaf: Any) -> jax.ShapeDtypeStruct:
            seeds = math.ceil(leaf.shape[0] / self.groups)
            return jax.ShapeDtypeStruct((self.total, seeds, *leaf.shape[1:]), leaf.dtype)

        return jax.tree.map(placed, tree)

    def count_seeds(self, placed: Tree) -> int:
        """Returns the number of seeds in some placed arrays."""
        return self._num_seeds or seeds_per_device(placed)

    def _seeds_by_group(self, seeds: int) -> np.ndarray:
        """Returns each group's seed indexes. The last seed is repeated to fill the groups."""
        padded = np.arange(seeds + -seeds % self.groups)
        return np.minimum(padded, seeds - 1).reshape(self.groups, -1)

    # ---- From the devices to the host ----

    def all_gather(self, placed: Tree, sharded: bool = False) -> Tree:
        """Makes placed arrays readable by `fetch`, on any host and in any thread.

        Every host must make these calls in the same order. With one host, this does nothing. Set
        `sharded` if the devices of a group hold different values, for `fetch_sharded`. Otherwise
        only one device of each group is read.
        """
        if self.hosts.count == 1:
            return placed
        return self.hosts.wait_for(self._replicate(placed, 1 if sharded else self.shards))

    def fetch(self, gathered: Tree) -> Tree:
        """Copies placed arrays to the host, as [S, ...]. It reads one device of each group."""

        def fetch_leaf(leaf: jax.Array) -> np.ndarray:
            if self.hosts.count > 1:
                by_group = list(self.receive(leaf))
            else:
                shards = {shard.device: shard.data for shard in leaf.addressable_shards}
                by_group = [self.receive(shards[x])[0] for x in self._devices[:: self.shards]]
            return np.concatenate(by_group)[: self._num_seeds]

        return jax.tree.map(fetch_leaf, gathered)

    def fetch_sharded(self, gathered: Tree) -> Tree:
        """Joins the shards of a batch's results: [devices, seeds, rows, ...] -> [S, B, ...]."""

        def fetch_leaf(leaf: jax.Array) -> np.ndarray:
            _, seeds, rows, *rest = leaf.shape
            grid = self.receive(leaf).reshape(self.groups, self.shards, seeds, rows, *rest)
            joined = grid.swapaxes(1, 2).reshape(self.groups * seeds, self.shards * rows, *rest)
            return joined[: self._num_seeds]

        return jax.tree.map(fetch_leaf, gathered)

    def receive(self, array: jax.Array) -> np.ndarray:
        """Waits for an array, and copies it. Every copy to the host is made here."""
        return np.asarray(array)
