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
from collections.abc import Callable
from typing import Any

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
    """Another process, which keeps what a function makes, and calls its methods."""

    def __init__(self, make: Callable[..., object], *arguments: object) -> None:
        self.owner, self._lock = os.getpid(), threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as forked; forked.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        weakref.finalize(self, _dismiss, self._process, self.owner)
        self.call(make, *arguments)

    def call(self, method: str | Callable[..., object], *arguments: object) -> Any:
        """What a method returns. A `NegjaxError` that it raises is raised here."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            with self._lock:
                pickle.dump((method, arguments), requests)
                requests.flush()
                reply = pickle.load(replies)
        except (EOFError, BrokenPipeError):
            raise NegjaxError(
                "The process that runs JAX for this forked worker has ended. Start workers with "
                'multiprocessing.get_context("spawn").'
            ) from None
        if isinstance(reply, NegjaxError):
            raise reply
        return reply


def _dismiss(process: "subprocess.Popen[bytes]", owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.communicate()


def serve() -> None:
    """A deputy's whole life."""
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Nothing that a library prints may get among the replies.
        while True:
            try:
                method, arguments = pickle.load(sys.stdin.buffer)
                if callable(method):
                    kept, reply = method(*arguments), None
                else:
                    reply = getattr(kept, method)(*arguments)
            except NegjaxError as error:
                reply = error
            except (EOFError, KeyboardInterrupt):
                return
            pickle.dump(reply, replies)
            replies.flush()
