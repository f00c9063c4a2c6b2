"""Keeps the hosts of a run in step. Host 0 leads, and only it reads and writes the run's folder.

All hosts run the same training loop. Wherever host 0 decides something, or may fail, it sends the
others a message. So they need no shared disk, and they stop when it does.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Self

import jax
import numpy as np

from negjax.errors import NegjaxError
from negjax.neural.base import Model
from negjax.neural.hosts import Hosts
from negjax.neural.storage import BestEpoch, BestWeights
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.loop import Start, TrainingLoop
from negjax.neural.training.trainer import Trainer
from negjax.runs.interrupts import PostponedInterrupt

_FINISHED, _FAILED, _COMPARE = "finished", "failed", "compare"
_INTERRUPTED = "interrupted"

_log = logging.getLogger(__name__)


def digest(models: Sequence[Model], description: Any) -> bytes:
    """Hashes the models' vectors and a JSON description, so that the hosts can compare them."""
    text = json.dumps([description, [model.vectors.words for model in models]], sort_keys=True)
    hasher = hashlib.sha256(text.encode())
    for model in models:
        hasher.update(model.vectors.table.tobytes())
        hasher.update(model.encoder.table.tobytes() if model.encoder else b"")
    return hasher.digest()


class HostCoordinator:
    """Sends host 0's messages. Leaving the `with` block tells the other hosts how the run ended."""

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

    def start_stage(self, index: int, start: Start) -> None:
        """Tells the other hosts which stage is trained next, and sends them its starting point."""
        self._is_training = True
        choices = start.best and [asdict(choice) for choice in start.best.choices]
        self._hosts.broadcast_json({"pass": index, "epoch": start.epoch, "choices": choices})
        self._hosts.broadcast((start.state, start.best and start.best.params))

    def end_stage(self) -> None:
        """Notes that the other hosts have left the training loop, and are waiting for a message."""
        self._is_training = False

    def announce_checkpoint(self, is_wanted: bool) -> bool:
        """Tells the others whether the epoch that is ending gets a checkpoint."""
        self._hosts.broadcast_json(is_wanted)
        return is_wanted

    def announce_epoch_recorded(self) -> None:
        """Lets the others go on after an epoch's results."""
        self._hosts.broadcast_json(True)


def follow(
    hosts: Hosts, prepare_stage: Callable[[int], tuple[Trainer, DevScorer]], local_digest: bytes
) -> None:
    """Trains as host 0 directs, until the run ends. Every other host calls this.

    An interrupt is passed on to host 0 at the end of the epoch, so that all hosts stop together.
    """

    def receive() -> Any:
        if (message := hosts.broadcast_json(None)) == _FAILED:
            raise NegjaxError("Host 0 has stopped the run. Its message says why.")
        if message == _INTERRUPTED:
            raise KeyboardInterrupt("Host 0 says how to go on.")
        return message

    _log.info("Training with host 0, which shows the progress and writes the results.")
    with PostponedInterrupt(lambda: True) as interrupt:

        def should_stop() -> bool:
            return hosts.any(interrupt.is_pending)

        while (message := receive()) != _FINISHED:
            if message == _COMPARE:
                hosts.mismatched_hosts(local_digest)
                continue
            trainer, dev = prepare_stage(message["pass"])
            loop = TrainingLoop(trainer, dev, _receive_start(hosts, message, trainer))
            loop.compile()
            for _ in loop.epochs(wants_checkpoint=lambda _: receive(), should_stop=should_stop):
                receive()


def _receive_start(hosts: Hosts, message: dict[str, Any], trainer: Trainer) -> Start:
    expected = (
        trainer.state_shapes if message["epoch"] else None,
        trainer.weight_shapes if message["choices"] else None,
    )
    state, weights = hosts.broadcast(jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), expected))
    best = weights and BestWeights(
        weights, tuple(BestEpoch(**choice) for choice in message["choices"])
    )
    return Start(message["epoch"], state, best)
