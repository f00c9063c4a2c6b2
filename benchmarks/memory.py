"""Watches the memory of a section's processes, and stops them before the machine runs out."""

import contextlib
import threading
from typing import Self

import psutil

_POLL_SECONDS = 0.25


def available_gigabytes() -> float:
    """The memory that the processes can take, leaving a tenth for the rest of the machine."""
    return 0.9 * psutil.virtual_memory().available / 1e9


class MemoryWatch:
    """Within its `with` block, kills this process's new descendants if they exceed a limit."""

    def __init__(self, limit_gigabytes: float) -> None:
        self.peak_gigabytes = 0.0
        self._limit = limit_gigabytes
        self._done = threading.Event()
        self._earlier = set(psutil.Process().children(recursive=True))
        self._thread = threading.Thread(target=self._watch)

    @property
    def is_exceeded(self) -> bool:
        """Whether the processes were stopped."""
        return self.peak_gigabytes > self._limit

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(_POLL_SECONDS):
            with contextlib.suppress(psutil.NoSuchProcess):  # One has just ended.
                started = set(psutil.Process().children(recursive=True)) - self._earlier
                used = sum(x.memory_info().rss for x in (psutil.Process(), *started)) / 1e9
                self.peak_gigabytes = max(self.peak_gigabytes, used)
                if self.is_exceeded:
                    for process in started:
                        process.kill()
