"""Communication between the hosts (processes) of a run, through `jax.distributed`.

With a single host, nothing is sent.
"""

import functools
import json
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from negjax.config import HostSettings
from negjax.errors import NegjaxError
from negjax.neural.rendezvous import bind_address, wait_for_hosts

_SHUTDOWN_SECONDS = 30  # How long a host that has stopped waits for the others to do so.


class Hosts:
    """The processes of a run. Each must make the same calls, in the same order."""

    def __init__(self, settings: HostSettings) -> None:
        self.count = settings.num_hosts
        self._is_first = settings.host == 0
        if self.count == 1:
            return
        # Only one process writes the cache, and on GPUs all must take part in compiling.
        jax.config.update("jax_enable_compilation_cache", False)
        # This service would replace the handler of SIGTERM with one that only takes note of it.
        jax.config.update("jax_enable_preemption_service", False)
        wait_for_hosts(settings)
        try:
            jax.distributed.initialize(
                coordinator_address=settings.coordinator,
                coordinator_bind_address=bind_address(settings),
                num_processes=settings.num_hosts,
                process_id=settings.host,
                cluster_detection_method="deactivate",
                shutdown_timeout_seconds=_SHUTDOWN_SECONDS,
            )
        except RuntimeError as error:  # JAX has already started in this process.
            cause = str(error).partition("\n")[0]
            raise NegjaxError(
                f"Cannot join the other hosts at {settings.coordinator} ({cause}). Start each in "
                "a new process, with the same --coordinator and --num_hosts."
            ) from error
        # A TPU slice numbers its processes itself, so their order need not be that of the hosts.
        self._processes = np.argsort(self._gather_by_process(np.int32(settings.host)))
        device_counts = [len(jax.local_devices(int(process))) for process in self._processes]
        if len(set(device_counts)) > 1:
            counts = ", ".join(map(str, device_counts))
            raise NegjaxError(
                f"The hosts have different numbers of devices ({counts}). Give them the same "
                "--num_devices on CPUs, or hide GPUs with CUDA_VISIBLE_DEVICES."
            )

    def wait_for(self, tree: Any) -> Any:
        """With several hosts, waits until some arrays are computed. It returns the arrays.

        Programs that do not depend on each other may run in any order, so a collective operation
        has to end before an unrelated one is dispatched, or the hosts would mix up their messages.
        """
        return tree if self.count == 1 else jax.block_until_ready(tree)

    def broadcast(self, tree: Any) -> Any:
        """Returns host 0's arrays on every host. The others must pass arrays of the same shapes."""
        if self.count == 1 or not jax.tree.leaves(tree):
            return tree
        return multihost_utils.broadcast_one_to_all(tree, is_source=self._is_first)

    def broadcast_json(self, value: Any) -> Any:
        """Returns host 0's value on every host. The value that the others pass is ignored."""
        if self.count == 1:
            return value
        encoded = np.frombuffer(json.dumps(value).encode(), np.uint8)
        size = self._gather(np.int32(len(encoded)))[0]
        return json.loads(self._gather(np.resize(encoded, size))[0].tobytes())

    def any(self, value: bool) -> bool:
        """Returns whether the value is true on any host."""
        if self.count == 1:
            return value
        return bool(self._gather(np.int32(value)).any())

    def mismatched_hosts(self, digest: bytes) -> list[int]:
        """Returns the hosts whose digest differs from host 0's."""
        if self.count == 1:
            return []
        digests = self._gather(np.frombuffer(digest, np.uint8))
        return np.flatnonzero((digests != digests[0]).any(axis=1)).tolist()

    def shutdown(self) -> None:
        """Disconnects the hosts, so that none waits for another or fails when another exits."""
        jax.distributed.shutdown()

    def _gather(self, value: Any) -> np.ndarray:
        """Returns every host's array, [hosts, ...], in the order of `--host`."""
        return self._gather_by_process(value)[self._processes]

    def _gather_by_process(self, value: Any) -> np.ndarray:
        """Returns every host's array, in the order of `jax.process_index`.

        Only one device of each host takes part. JAX's `process_allgather` uses all of them, but
        waits only for the first. If a host then exits, another's second device hangs for minutes.
        """
        sharding, replicate = self._gathering
        placed = jax.make_array_from_process_local_data(sharding, np.asarray(value)[None])
        return np.asarray(replicate(placed))

    @functools.cached_property
    def _gathering(self) -> tuple[NamedSharding, Any]:
        mesh = Mesh([jax.local_devices(host)[0] for host in range(self.count)], ("hosts",))
        replicate = jax.jit(lambda x: x, out_shardings=NamedSharding(mesh, PartitionSpec()))
        return NamedSharding(mesh, PartitionSpec("hosts")), replicate
