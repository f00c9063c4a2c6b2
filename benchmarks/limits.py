"""Stops a section's processes if they take too much memory or time."""

import contextlib
import math
import threading
import time
from typing import Self

import psutil

_POLL_SECONDS = 0.25


def available_gigabytes() -> float:
    """The memory that the processes can take, leaving a tenth for the rest of the machine."""
    return 0.9 * psutil.virtual_memory().available / 1e9


class Watch:
    """Within its `with` block, kills this process's new descendants if they exceed a limit.

    Attributes:
        peak_gigabytes: The most memory that all the processes have held together.
        reason: Why they were stopped, or an empty string if they were not.
    """

    def __init__(self, gigabytes: float, seconds: float = math.inf) -> None:
        self.peak_gigabytes = 0.0
        self.reason = ""
        self._gigabytes = gigabytes
        self._seconds = seconds
        self._done = threading.Event()
        self._earlier = set(psutil.Process().children(recursive=True))
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        start = time.monotonic()
        while not self._done.wait(_POLL_SECONDS):
            with contextlib.suppress(psutil.NoSuchProcess):  # One has just ended.
                started = set(psutil.Process().children(recursive=True)) - self._earlier
                used = sum(x.memory_info().rss for x in (psutil.Process(), *started)) / 1e9
                self.peak_gigabytes = max(self.peak_gigabytes, used)
                if used > self._gigabytes:
                    self.reason = (
                        f"It needs more than {self._gigabytes:.1f} GB of memory, its limit."
                    )
                elif time.monotonic() - start > self._seconds:
                    self.reason = f"It needs more than {self._seconds:.0f} s, its limit."
                if self.reason:
                    for process in started:
                        process.kill()
