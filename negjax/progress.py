"""Shows on standard error how far a long task is."""

import sys
from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

_T = TypeVar("_T")
_DELAY_SECONDS = 2  # A task that ends sooner shows nothing.


def progress_bar(unit: str, items: Iterable[_T] | None = None, **options: Any) -> "tqdm[Any]":
    """Returns a bar that shows only in a terminal. `options` are tqdm's, such as `total`."""
    return tqdm(
        items,
        unit=f" {unit}",
        unit_scale=True,
        disable=None,
        delay=_DELAY_SECONDS,
        leave=False,
        file=sys.stderr,
        **options,
    )


def with_progress(sentences: Iterable[_T]) -> Iterable[_T]:
    """Counts sentences on a bar as they are used."""
    return progress_bar("sentences", sentences)
