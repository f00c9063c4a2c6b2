"""Keeps the hosts of a run in step. The first leads, and alone reads and writes the folder.

Before each epoch it sends the epoch's number, and at the end, how the run ended. So the others need
no shared disk, and they stop when it does.
"""

import hashlib
import json
import logging
from collections.abc import Callable, Sequence
from typing import Any, Self

import jax
import numpy as np

from negjax.errors import NegjaxError
from negjax.neural.models.base import Model
from negjax.neural.parallel import Devices
from negjax.neural.process import return_freed_memory
from negjax.neural.training.loop import Trainer
from negjax.neural.training.step import State

_FINISHED, _FAILED, _COMPARE, _PASS, _START = range(0, -5, -1)  # Other orders are epochs to train.

_log = logging.getLogger(__name__)


def digest(models: Sequence[Model], description: Any) -> bytes:
    """Differs between hosts unless they have the same vectors, and the same JSON description."""
    text = json.dumps([description, [model.vectors.words for model in models]], sort_keys=True)
    total = hashlib.sha256(text.encode())
    for model in models:
        total.update(model.vectors.table.tobytes())
        total.update(model.encoder.table.tobytes() if model.encoder else b"")
    return total.digest()


class Team:
    """All hosts, as the first one sees them. Leaving its `with` block dismisses the others."""

    def __init__(self, devices: Devices) -> None:
        self._devices, self._hosts = devices, devices.hosts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        # After anything else, such as Ctrl-C, the others may be in mid-step and not listening.
        if error is None or isinstance(error, NegjaxError):
            self._order(_FAILED if error else _FINISHED)

    def compare(self, own_digest: bytes) -> None:
        """Refuses hosts that would train something else."""
        self._order(_COMPARE)
        if dissenters := self._hosts.dissenters(own_digest):
            raise NegjaxError(
                f"Host {dissenters[0]} has other settings, sentences or vectors than host 0. Give "
                "every host the same files, and the same flags but for --host."
            )

    def for_pass(self, index: int) -> Self:
        """Tells the others which of the run's passes is trained next."""
        self._order(_PASS)
        self._order(index)
        return self

    def start(self, trainer: Trainer, state: State) -> None:
        """Puts a state on every host's devices, and compiles the step."""
        self._order(_START)
        self._start(trainer, state)

    def run_epoch(self, epoch: int, after_step: Callable[[], object]) -> tuple[State, np.ndarray]:
        """A copy of the state after an epoch, and its losses, [S, steps]."""
        self._order(epoch)
        return self._run_epoch(epoch, after_step)

    def follow(self, trainer_of: Callable[[int], Trainer], own_digest: bytes) -> None:
        """What every host but the first does, from start to end."""
        _log.info("Training with host 0, which shows the progress and writes the results.")
        while (order := self._order(0)) != _FINISHED:
            if order == _FAILED:
                raise NegjaxError("Host 0 has stopped the run. Its message says why.")
            if order == _COMPARE:
                self._hosts.dissenters(own_digest)
            elif order == _PASS:
                trainer = trainer_of(self._order(0))
            elif order == _START:
                shapes = trainer.state_shapes()
                self._start(trainer, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))
            else:
                self._run_epoch(order, lambda: None)

    def _order(self, order: int) -> int:
        return int(self._hosts.from_first(np.int32(order)))

    def _start(self, trainer: Trainer, state: State) -> None:
        self._trainer, self._state = trainer, self._devices.place(self._hosts.from_first(state))
        trainer.compile(self._state)

    def _run_epoch(self, epoch: int, after_step: Callable[[], object]) -> tuple[State, np.ndarray]:
        steps = self._trainer.schedule.epoch(epoch)
        self._state, losses = self._trainer.run_steps(self._state, steps, after_step)
        return_freed_memory()
        return self._devices.fetch(self._state), losses
