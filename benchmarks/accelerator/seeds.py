"""Times the start of a real run on one device: compiling, the first epochs, and peak memory."""

import itertools
import statistics
import time
from dataclasses import replace
from typing import Any

import jax

from benchmarks.timing import isolated, rounded, spread
from benchmarks.workload import Workload
from negjax.config import HardwareSettings
from negjax.neural.parallel import Devices
from negjax.runs.settings import Settings

_TIMED_EPOCHS = 5


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures all the seeds together."""
    return isolated(_measure, settings)


def measure_one_seed(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures the first seed alone."""
    return measure(replace(settings, training=replace(settings.training, num_seeds=1)), quick)


def _measure(settings: Settings) -> dict[str, Any]:
    training = settings.training
    loop = Workload(settings).loop(Devices(HardwareSettings(num_devices=1), training.num_seeds))
    start = time.perf_counter()
    loop.compile()
    compiled = time.perf_counter()
    ends = [compiled, *(x.finished_at for x in itertools.islice(loop.epochs(), 1 + _TIMED_EPOCHS))]
    first, *later = (end - begin for begin, end in itertools.pairwise(ends))
    later = later or [first]
    peak = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    rest = (training.epochs - 1) * statistics.median(later)
    return {
        "seeds": training.num_seeds,
        "compile_seconds": rounded(compiled - start),
        "first_epoch_seconds": rounded(first),
        "epoch_seconds": spread(later),
        "estimated_run_seconds": rounded(ends[1] - start + rest),
        "peak_device_gigabytes": peak and rounded(peak / 1e9),
    }
