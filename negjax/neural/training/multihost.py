"""Keeps the hosts of a run in step. Host 0 leads, and only it reads and writes the run's folder.

All hosts run the same training loop. Wherever host 0 decides something, or may fail, it sends the
others a message. So they need no shared disk, and they stop when it does.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, Self

import jax
import numpy as np

from negjax.errors import NegjaxError
from negjax.neural.base import Model
from negjax.neural.hosts import Hosts
from negjax.neural.storage import BestEpoch, BestWeights
from negjax.neural.training.selection import Start
from negjax.neural.training.trainer import Trainer

_FINISHED, _FAILED, _COMPARE = "finished", "failed", "compare"
_INTERRUPTED = "interrupted"


def digest(models: Sequence[Model], description: Any) -> bytes:
    """Hashes the models' vectors and a JSON description, so that the hosts can compare them."""
    text = json.dumps([description, [model.vectors.words for model in models]], sort_keys=True)
    hasher = hashlib.sha256(text.encode())
    for model in models:
        hasher.update(model.vectors.table.tobytes())
        hasher.update(model.encoder.table.tobytes() if model.encoder else b"")
    return hasher.digest()


class HostCoordinator:
    """Passes on host 0's decisions. Leaving the `with` block tells the others how the run ended."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts
        self._is_training = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # After anything else, such as a second Ctrl-C, the others may be in mid-step and not
        # listening.
        if error is None or isinstance(error, NegjaxError):
            self._hosts.broadcast_json(_FAILED if error else _FINISHED)
        elif isinstance(error, KeyboardInterrupt) and not self._is_training:
            self._hosts.broadcast_json(_INTERRUPTED)

    def compare(self, local_digest: bytes) -> None:
        """Raises a `NegjaxError` if any other host's `digest` differs from this one."""
        self._hosts.broadcast_json(_COMPARE)
        if mismatched := self._hosts.mismatched_hosts(local_digest):
            raise NegjaxError(
                f"Host {mismatched[0]} has other settings, sentences or vectors than host 0. Give "
                "every host the same files, and the same flags but for --host."
            )

    def agree(self, decision: Any) -> Any:
        """Returns host 0's decision on every host, or raises an error if host 0 has stopped."""
        message = self._hosts.broadcast_json(decision)
        if message == _FAILED:
            raise NegjaxError("Host 0 has stopped the run. Its message says why.")
        if message == _INTERRUPTED:
            raise KeyboardInterrupt("Host 0 says how to go on.")
        return message

    def share_start(self, start: Start, trainer: Trainer) -> Start:
        """Returns host 0's starting point on every host."""
        if self._hosts.count == 1:
            return start
        choices = start.best and [asdict(choice) for choice in start.best.choices]
        groups, epoch, choices = self.agree([start.groups, start.epoch, choices])
        if not epoch:
            return Start(groups)
        arrays = start.state, start.best and start.best.params
        if not start.state:
            shapes = trainer.state_shapes, trainer.weight_shapes
            arrays = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
        state, weights = self._hosts.broadcast(arrays)
        best = BestWeights(weights, tuple(BestEpoch(**choice) for choice in choices))
        return Start(groups, epoch, state, best)

    @contextlib.contextmanager
    def leading(self, stage: int) -> Iterator[None]:
        """Has the other hosts train a stage, while host 0 does so within the block."""
        self.agree({"stage": stage})
        self._is_training = True
        yield
        self._is_training = False

    def stages_to_follow(self, local_digest: bytes) -> Iterator[int]:
        """On any other host, yields each stage that host 0 leads, until the run ends."""
        while (message := self.agree(None)) != _FINISHED:
            if message == _COMPARE:
                self._hosts.mismatched_hosts(local_digest)
            else:
                yield message["stage"]
