"""Shows on standard error how far a long task is."""

import sys
import threading
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS = 2  # A task that ends sooner shows nothing.


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # Or tqdm would leave a thread in the caller's process.


_Bar.set_lock(threading.RLock())  # The default is a semaphore that is shared between processes.


def progress_bar(unit: str, items: Iterable[Any] | None = None, total: float | None = None) -> Any:
    """Returns a tqdm bar that shows only in a terminal, and vanishes when its task ends."""
    return _Bar(
        items,
        total=total,
        unit=f" {unit}",
        unit_scale=unit in ("bytes", "resamples"),
        disable=None,
        delay=_DELAY_SECONDS,
        leave=False,
        file=sys.stderr,
    )
