"""Groups and duplicates streams of any length, while holding little of them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")


def groups(items: Iterable[_T], size: Callable[[_T], int], min_total: int) -> Iterator[list[_T]]:
    """Groups consecutive items. A group ends once the sum of its sizes reaches `min_total`."""
    group = []
    total = 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= min_total:
            yield group
            group = []
            total = 0
    if group:
        yield group


def duplicate(items: Iterable[_T]) -> tuple[Iterator[_T], Iterator[_T]]:
    """Like `itertools.tee`, which frees items only 57 at a time, and so suits no large ones."""
    source = iter(items)
    queues: tuple[deque[_T], deque[_T]] = deque(), deque()

    def read(own: deque[_T], other: deque[_T]) -> Iterator[_T]:
        while True:
            if not own:
                try:
                    own.append(next(source))
                except StopIteration:
                    return
                other.append(own[0])
            yield own.popleft()

    return read(*queues), read(*reversed(queues))
