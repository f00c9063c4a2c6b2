"""Times the start of a real run on one device: compiling, the first epochs, and peak memory."""

import contextlib
import itertools
import statistics
import time
from dataclasses import replace
from typing import Any

import jax

from benchmarks.timing import isolated, rounded, spread
from benchmarks.workload import Workload, run_loop
from negjax.config import HardwareSettings
from negjax.neural.base import Decision
from negjax.neural.parallel import Devices, compile_all
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import NegationDevScorer
from negjax.neural.training.loop import compilations
from negjax.runs.settings import Settings
from negjax.tasks.negation import NegationTask

_TIMED_EPOCHS = 5


class _TimedScorer(NegationDevScorer):
    """Notes when each epoch has been scored, and ends the run once enough have."""

    times: list[float]

    def score(self, decisions: list[Decision]) -> list[dict[str, float]]:
        scores = super().score(decisions)
        self.times.append(time.perf_counter())
        if len(self.times) > 2 + _TIMED_EPOCHS:
            raise TimeoutError
        return scores


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures all the seeds together."""
    return isolated(_measure, settings)


def measure_one_seed(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures the first seed alone."""
    return measure(replace(settings, training=replace(settings.training, num_seeds=1)), quick)


def _measure(settings: Settings) -> dict[str, Any]:
    training = settings.training
    work = Workload(settings)
    devices = Devices(HardwareSettings(num_devices=1), training.num_seeds)
    trainer = work.trainer(devices, score_every=1)
    dev = _TimedScorer(Predictor(work.model, devices), work.dev, NegationTask())
    dev.times = [time.perf_counter()]
    compile_all(compilations(trainer, dev))
    dev.times.append(time.perf_counter())
    with contextlib.suppress(TimeoutError):
        run_loop(trainer, dev)
    start, compiled, *_ = dev.times
    ends = dev.times[1:]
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
