"""Keeps a resolver working in a forked process, as in a `multiprocessing.Pool` on Linux.

JAX's threads do not survive a fork, so once it has started, a child that calls it waits for ever.
Such a child hands its work to a fresh interpreter of its own, which ends when the child does.
"""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.errors import NegjaxError

_has_lost_threads = False


def _after_fork() -> None:
    global _has_lost_threads
    bridge = sys.modules.get("jax._src.xla_bridge")
    _has_lost_threads = bool(getattr(bridge, "_backends", None))  # No public call asks this.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def jax_would_hang() -> bool:
    """Whether this process was forked from one in which JAX had started."""
    return _has_lost_threads


class Deputy:
    """Another process, which holds a copy of a system and resolves sentences with it."""

    def __init__(self, system: System) -> None:
        self.owner, self._lock = os.getpid(), threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as forked; forked.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        weakref.finalize(self, _dismiss, self._process, self.owner)
        self._exchange(system)

    def resolve(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """What the system answers."""
        return self._exchange(sentences)

    def _exchange(self, message: object) -> list[Sentence]:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            with self._lock:
                pickle.dump(message, requests)
                requests.flush()
                return pickle.load(replies)
        except (EOFError, BrokenPipeError):
            raise NegjaxError(
                "The process that runs JAX for this forked worker has ended. Start workers with "
                'multiprocessing.get_context("spawn").'
            ) from None


def _dismiss(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.communicate()


def serve() -> None:
    """A deputy's whole life."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Nothing that a library prints may get among the replies.
        system, answers = pickle.load(sys.stdin.buffer), []
        while True:
            pickle.dump(answers, replies)
            replies.flush()
            try:
                answers = system.resolve(pickle.load(sys.stdin.buffer))
            except (EOFError, KeyboardInterrupt):
                return
