"""Runs JAX in a fresh subprocess, on behalf of a process that cannot run it itself.

JAX's threads do not survive a fork. Once JAX has started, a forked child that calls it, such as a
worker of a `multiprocessing.Pool` on Linux, waits for ever. Such a child hands its work to a new
interpreter, which ends when the child does.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any

from negjax.errors import NegjaxError

_HAS_ENDED = (
    "The subprocess that runs JAX for this process has ended. If this is a forked worker, start "
    'workers with multiprocessing.get_context("spawn").'
)
_was_forked_with_jax = False


def _after_fork() -> None:
    global _was_forked_with_jax
    # JAX has no public way to ask whether it has started, so an import counts as a start.
    _was_forked_with_jax = "jax" in sys.modules


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def jax_may_hang() -> bool:
    """Whether this process was forked from one that had imported JAX."""
    return _was_forked_with_jax


class SubprocessProxy:
    """Builds an object in a new Python process, and calls its methods there."""

    def __init__(
        self,
        build: Callable[..., object],
        *arguments: object,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._owner_pid = os.getpid()
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as forked; forked.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **(environment or {})},
            # Ctrl-C then reaches only this process, which may want a last checkpoint written.
            start_new_session=True,
        )
        self._stop = weakref.finalize(self, _stop, self._process, self._owner_pid)
        self.call(build, *arguments)

    @property
    def is_usable(self) -> bool:
        """Whether the subprocess is still running, and belongs to this process."""
        return self._owner_pid == os.getpid() and self._process.poll() is None

    def call(self, method: str | Callable[..., object], *arguments: object) -> Any:
        """Calls a method of the object. A `NegjaxError` that it raises is raised here."""
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with self._lock:
            if not self.is_usable:
                raise NegjaxError(_HAS_ENDED)
            try:
                pickle.dump((method, arguments), requests)
                requests.flush()
                reply = pickle.load(replies)
            except BaseException as error:
                # A reply that stayed in the pipe would be taken for that of the next call.
                self._stop()
                if isinstance(error, EOFError | BrokenPipeError):
                    raise NegjaxError(_HAS_ENDED) from None
                raise
        if isinstance(reply, NegjaxError):
            raise reply
        return reply


def _stop(process: "subprocess.Popen[bytes]", owner_pid: int) -> None:
    if os.getpid() == owner_pid:
        process.kill()
        process.communicate()


def serve() -> None:
    """Answers a `SubprocessProxy`'s calls, until its standard input is closed."""
    # A scheduler signals every process of a job, and the owner may still be saving a checkpoint.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(2, 1)  # Nothing that a library prints may get among the replies.
        while True:
            try:
                method, arguments = pickle.load(sys.stdin.buffer)
                if callable(method):
                    target = method(*arguments)
                    reply = None
                else:
                    reply = getattr(target, method)(*arguments)
            except NegjaxError as error:
                reply = error
            except EOFError:
                return
            pickle.dump(reply, replies)
            replies.flush()
