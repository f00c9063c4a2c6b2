"""Times a typical step under each candidate for the settings in `negjax/neural/hardware.py`.

Each candidate changes one thing. XLA's options for a GPU have no effect on any other device.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from benchmarks.accelerator.check import TOLERANCES
from benchmarks.sections.kernel import relative_error
from benchmarks.timing import calls_per_timing, isolated, rounded, spread, time_interleaved
from benchmarks.workload import Training, Workload
from negjax.machine import count_cores
from negjax.neural.hardware import tuning_for
from negjax.runs.settings import Settings

CURRENT = "current settings"
_REPEATS = 7


class Candidate(NamedTuple):
    """A change to the platform's tuning, or to the precision."""

    compiler_options: dict[str, bool | int | str] | None = None
    unroll: int | None = None
    precision: str | None = None


CANDIDATES = {
    CURRENT: Candidate(),
    "CUDA graphs over the loops": Candidate(
        {
            "xla_gpu_enable_command_buffer": "FUSION,CUBLAS,CUBLASLT,CUSTOM_CALL,CUDNN,WHILE",
            "xla_gpu_command_buffer_unroll_loops": True,
        }
    ),
    "2 time steps in an iteration": Candidate(unroll=2),
    "8 time steps in an iteration": Candidate(unroll=8),
    "autotuning": Candidate({"xla_gpu_autotune_level": 4}),
    "Triton products, autotuned": Candidate(
        {"xla_gpu_enable_triton_gemm": True, "xla_gpu_autotune_level": 4}
    ),
    "operands padded to multiples of 8": Candidate({"xla_disable_hlo_passes": ""}),
    "native precision": Candidate(precision="native"),
}


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Returns a row for each candidate, and the name of the quickest that gives the right loss."""
    return isolated(compare, settings, CANDIDATES)


def compare(settings: Settings, candidates: dict[str, Candidate]) -> dict[str, Any]:
    """What `measure` does, in this process. The first candidate is the one to compare with."""
    work = Workload(settings)
    trainings = {name: _training(work, candidate) for name, candidate in candidates.items()}
    with ThreadPoolExecutor(count_cores()) as pool:
        jobs = {name: pool.submit(_compile, training) for name, training in trainings.items()}
    steps = next(iter(trainings.values())).trainer.batch_plan.epoch(1)
    rows: dict[str, dict[str, Any]] = {}
    losses: dict[str, np.ndarray] = {}
    for name, job in jobs.items():
        try:
            rows[name] = {"compile_seconds": rounded(job.result())}
            losses[name] = trainings[name].run(steps)
        except Exception as error:  # This version of XLA may lack an option, or fail with it.
            if not losses:
                raise
            rows[name] = {"failure": str(error).partition("\n")[0][:200]}

    count = calls_per_timing()
    calls = {name: partial(trainings[name].run, steps[:1] * count) for name in losses}
    times = time_interleaved(calls, _REPEATS)
    first = next(iter(losses))
    for name, seconds in times.items():
        rows[name] |= {
            "seconds": spread(value / count for value in seconds),
            "vs_first": spread(np.divide(seconds, times[first]).tolist()),
        }
        if not relative_error(losses[name], losses[first]) <= TOLERANCES["bfloat16"]:
            rows[name]["failure"] = "Its losses differ by more than rounding explains."
    usable = [name for name, row in rows.items() if "failure" not in row]
    best = min(usable, key=lambda name: rows[name]["seconds"]["median"], default=None)
    return {"shape": steps[0].shape._asdict(), "rows": rows, "best": best}


def _training(work: Workload, candidate: Candidate) -> Training:
    tuning = tuning_for(jax.default_backend())
    tuning = replace(
        tuning,
        lstm=tuning.lstm._replace(unroll=candidate.unroll or tuning.lstm.unroll),
        compiler_options={**tuning.compiler_options, **(candidate.compiler_options or {})},
    )
    precision = candidate.precision or work.settings.training.precision
    return work.training(work.typical(), tuning=tuning, num_buckets=1, precision=precision)


def _compile(training: Training) -> float:
    start = time.perf_counter()
    training.compile()
    return time.perf_counter() - start
