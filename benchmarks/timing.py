"""Timing helpers. Calls are warmed up and interleaved, and each section runs in a new process."""

import multiprocessing
import os
import random
import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar
from unittest import mock

import jax

from negjax.neural.process import keep_freed_memory, use_huge_pages

T = TypeVar("T")
_SPAWN = multiprocessing.get_context("spawn")


def seconds(call: Callable[[], object]) -> float:
    """How long a call takes until its arrays are ready."""
    start = time.perf_counter()
    jax.block_until_ready(call())
    return time.perf_counter() - start


def time_interleaved(
    calls: Mapping[str, Callable[[], object]], repeats: int
) -> dict[str, list[float]]:
    """Times each call once in each round, so that a slow spell of the machine affects all alike.

    An extra first round warms up, and is not returned. The order is shuffled in each round, since a
    call may leave the caches cold for the next.
    """
    rng = random.Random(0)
    orders = [rng.sample(list(calls), len(calls)) for _ in range(1 + repeats)]
    rounds = [{name: seconds(calls[name]) for name in order} for order in orders]
    return {name: [times[name] for times in rounds[1:]] for name in calls}


def calls_per_timing() -> int:
    """How many steps to time as one. On an accelerator, one would measure the wait for a result."""
    return 1 if jax.default_backend() == "cpu" else 20


def spread(values: Iterable[float]) -> dict[str, float]:
    """The median and the range."""
    values = list(values)
    figures = {"median": statistics.median(values), "min": min(values), "max": max(values)}
    return {name: rounded(value) for name, value in figures.items()} | {"count": len(values)}


def rounded(value: float) -> float:
    """To four significant digits."""
    return float(f"{value:.4g}")


class SubprocessObject:
    """Holds an object in a new process, which has the C library's default allocator settings."""

    _instance: Any = None  # This is set only in the new process.

    def __init__(self, make: Callable[..., object], *arguments: Any) -> None:
        self._pool = ProcessPoolExecutor(1, _SPAWN)
        self._pool.submit(SubprocessObject._create, make, arguments).result()

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls one of the object's methods."""
        return self._pool.submit(SubprocessObject._call, method, arguments).result()

    def close(self) -> None:
        """Ends the process."""
        self._pool.shutdown()

    @staticmethod
    def _create(make: Callable[..., object], arguments: tuple[Any, ...]) -> None:
        SubprocessObject._instance = make(*arguments)

    @staticmethod
    def _call(method: str, arguments: tuple[Any, ...]) -> Any:
        return getattr(SubprocessObject._instance, method)(*arguments)


def isolated(function: Callable[..., T], *arguments: Any, **environment: str) -> T:
    """Calls a function in a new process, with the allocator settings that `train` makes.

    JAX fixes its devices when it starts, and holds an accelerator until the process ends.
    """
    with (
        mock.patch.dict(os.environ, environment),
        ProcessPoolExecutor(1, _SPAWN, initializer=_tune_allocator) as pool,
    ):
        return pool.submit(function, *arguments).result()


def _tune_allocator() -> None:
    keep_freed_memory()
    use_huge_pages()
