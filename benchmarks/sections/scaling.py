"""How the time of training grows with the seeds, the devices and the corpus."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

from benchmarks.timing import calls_per_timing, isolated, rounded, seconds, spread, time_interleaved
from benchmarks.workload import Training, Workload
from negjax.config import HardwareSettings
from negjax.runs.settings import Settings

_DEVICES = (1, 2, 4)
_GROWTH = 10
_FEW_BUCKETS = 4  # Each is compiled for both corpora.
_TURNS = 6


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Seeds and devices are timed on a typical batch, and the corpus on whole epochs."""
    if quick:
        return {"seeds": isolated(by_seeds, settings, (1, 10), 2)}
    cpus = {"JAX_NUM_CPU_DEVICES": str(max(_DEVICES))}
    return {
        "seeds": isolated(by_seeds, settings, (1, 2, 4, 10, 32), 3),
        "devices": {
            split: isolated(by_devices, settings, split, 5, **cpus) for split in ("batch", "seeds")
        },
        "corpus": isolated(by_corpus, settings),
    }


def by_seeds(settings: Settings, counts: tuple[int, ...], repeats: int) -> list[dict[str, Any]]:
    """Times a step on one device, for each number of seeds in `counts`."""
    work = Workload(settings)
    trainings = {n: work.training(work.typical(), num_buckets=1, num_seeds=n) for n in counts}
    return _step_times(trainings, "seeds", repeats)


def by_devices(settings: Settings, split: str, repeats: int) -> list[dict[str, Any]]:
    """Times a step on 1, 2 and 4 devices, which split either one seed's batch or four seeds."""
    work = Workload(settings)
    trainings = {
        count: work.training(
            work.typical(),
            HardwareSettings(num_devices=count, split=split),
            num_buckets=1,
            num_seeds=max(_DEVICES) if split == "seeds" else 1,
        )
        for count in _DEVICES
        if count <= jax.local_device_count()
    }
    return _step_times(trainings, "devices", repeats)


def _step_times(trainings: dict[int, Training], axis: str, repeats: int) -> list[dict[str, Any]]:
    steps = calls_per_timing()
    compile_seconds = {count: seconds(training.compile) for count, training in trainings.items()}
    calls: dict[str, Callable[[], object]] = {
        str(count): partial(training.run, training.trainer.batch_plan.epoch(1)[:1] * steps)
        for count, training in trainings.items()
    }
    times = list(time_interleaved(calls, repeats).values())
    return [
        {
            axis: count,
            "seconds": spread(value / steps for value in durations),
            "vs_first": spread(
                value / first for value, first in zip(durations, times[0], strict=True)
            ),
            "compile_seconds": rounded(compile_seconds[count]),
        }
        for count, durations in zip(trainings, times, strict=True)
    ]


def by_corpus(settings: Settings) -> list[dict[str, Any]]:
    """Times an epoch of the corpus and an epoch of ten copies of it, alternating between them."""
    work = Workload(settings)
    rows = []
    trainings = []
    for copies in (1, _GROWTH):
        start = time.perf_counter()
        training = work.training(work.sentences * copies, num_buckets=_FEW_BUCKETS)
        prepared = time.perf_counter() - start
        training.compile()
        training.run([training.trainer.batch_plan.epoch(1)[index] for index in training.firsts()])
        trainings.append(training)
        rows.append(
            {"sentences": copies * len(work.sentences), "prepare_seconds": rounded(prepared)}
        )
    totals = [0.0] * len(trainings)
    for turn in range(_TURNS):
        for index, training in enumerate(trainings):
            steps = training.trainer.batch_plan.epoch(1)
            size = math.ceil(len(steps) / _TURNS)
            if part := steps[turn * size : (turn + 1) * size]:
                totals[index] += seconds(partial(training.run, part))
    return [
        row | {"seconds": rounded(total), "vs_first": rounded(total / totals[0])}
        for row, total in zip(rows, totals, strict=True)
    ]
