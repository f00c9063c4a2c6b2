"""Compiles a run for an H100, and counts its kernels, their bytes and the compiler's time.

The compiler needs no GPU and no driver, only JAX's CUDA plugin and `ptxas`. Nothing is run.
"""

import importlib.util
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jax.experimental import topologies

from benchmarks.accelerator.hlo import kernels_of
from benchmarks.timing import isolated, rounded
from benchmarks.workload import Workload
from negjax import datasets
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError
from negjax.neural.parallel import Devices, Program, compile_all
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.loop import compilations
from negjax.neural.training.trainer import Trainer
from negjax.runs.settings import Settings
from negjax.tasks.negation import NegationTask

# The Makefile installs the plugin here, where other processes do not look for an accelerator.
COMPILER = Path(sys.prefix, "cuda-compiler")
# An H100 SXM, as the compiler describes a device.
_H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100"
dnn_version_info { major: 9 }
gpu_device_info {
  cuda_compute_capability { major: 9 feature_extension: ACCELERATED_FEATURES }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  device_memory_size: 84942979072  memory_bandwidth: 3352320000000
}
"""


class _AbsentH100(Devices):
    """One H100 that programs can be compiled for, but not run on."""

    def __init__(self, num_seeds: int) -> None:
        super().__init__(HardwareSettings(), num_seeds)
        self.programs: list[Program] = []

    def program(self, function: Callable[..., Any], donate: Sequence[int] = ()) -> Program:
        self.programs.append(super().program(function, donate))
        return self.programs[-1]

    def _find(self, wanted: int) -> Sequence[Any]:
        topology = topologies.get_topology_desc(
            platform="cuda", target_config=_H100, topology="1x1x1"
        )
        return list(topology.devices)


def measure_step(settings: Settings, quick: bool) -> dict[str, Any]:
    """Counts the launches, the bytes and the memory of both programs of a typical step."""
    return _with_compiler(_step, settings)


def measure_compiling(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures the processor time to trace and compile every program of a run."""
    return _with_compiler(_compiling, settings)


def _with_compiler(measure: Callable[[Settings], Any], settings: Settings) -> dict[str, Any]:
    if not COMPILER.is_dir() and importlib.util.find_spec("jax_plugins") is None:
        raise NegjaxError("It needs JAX's CUDA plugin, which make bench-accelerator installs.")
    return isolated(_load_compiler, measure, settings, JAX_PLATFORMS="cpu")


def _load_compiler(measure: Callable[[Settings], Any], settings: Settings) -> dict[str, Any]:
    if COMPILER.is_dir():
        sys.path.append(str(COMPILER))
        os.environ["CUDA_ROOT"] = str(COMPILER / "nvidia" / "cu13")
    return measure(settings)


def _step(settings: Settings) -> dict[str, Any]:
    work = Workload(settings)
    devices = _AbsentH100(settings.training.num_seeds)
    trainer = Trainer(work.model, settings.training, work.sentences, devices)
    step = work.typical_step(trainer)
    compilations = {
        "gradient": trainer.gradient_compilation(step),
        "update": trainer.update_compilation(),
    }
    compile_all(compilations.values())
    programs = {}
    for name, (program, _) in compilations.items():
        kernels = kernels_of(program.compiled.as_text())
        programs[name] = {
            "launches": sum(kernel.launches for kernel in kernels),
            "gigabytes": rounded(sum(x.launches * x.bytes_per_launch for x in kernels) / 1e9),
            "temporary_mb": rounded(program.compiled.memory_analysis().temp_size_in_bytes / 1e6),
        }
    return {
        "shape": step.shape._asdict(),
        "precision": trainer.settings.precision,
        "programs": programs,
        "launches": sum(program["launches"] for program in programs.values()),
        "gigabytes": rounded(sum(program["gigabytes"] for program in programs.values())),
    }


def _compiling(settings: Settings) -> dict[str, Any]:
    """Compiles what `train` does. Of the test set, only the shapes of its batches are used."""
    work = Workload(settings)
    splits = datasets.load(replace(settings.data, score_test=True)).splits
    devices = _AbsentH100(settings.training.num_seeds)
    trainer = work.trainer(devices)
    dev = DevScorer(Predictor(work.model, devices), work.dev, NegationTask())
    epochs = range(1, settings.training.epochs + 1)
    steps = {step.shape: step for x in epochs for step in trainer.batch_plan.epoch(x)}
    predictors = [dev.predictor, dev.predictor.as_ensemble()]
    inputs = [predictors[0].prepare(splits[name]) for name in splits if name != "train"]
    weights = trainer.placed_weight_shapes()

    start = _processor_seconds()
    compile_all(compilations(trainer, dev))
    compile_all(map(trainer.gradient_compilation, steps.values()))  # Any rare larger shapes.
    trained = _processor_seconds()
    compile_all(
        job for x in predictors for split in inputs for job in x.compilations(weights, split)
    )
    end = _processor_seconds()
    return {
        "programs": sum(bool(program.compiled) for program in devices.programs),
        "training_shapes": len(steps),
        "training_seconds": rounded(trained - start),
        "final_scoring_seconds": rounded(end - trained),
        "seconds": rounded(end - start),
    }


def _processor_seconds() -> float:
    """The time of all threads, and of `ptxas`, which is a child process."""
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system
