"""What differs between CPUs and accelerators: performance settings, warnings and errors."""

import contextlib
import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax

from negjax.errors import DeviceMemoryError
from negjax.machine import cpu_info, expects_accelerator
from negjax.neural.layers.recurrence import LstmTuning

_BFLOAT16_INSTRUCTIONS = frozenset({"avx512_bf16", "amx_bf16", "bf16"})  # As Linux names them.
_AMPERE = 8  # The compute capability of NVIDIA's first GPUs with bfloat16.
_log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """Performance settings for one platform. They change no result beyond rounding."""

    lstm: LstmTuning
    flops_per_compilation: float  # Compiling a batch shape takes as long as this many FLOPs.
    prediction_nodes: int  # Nodes in one device's prediction batch.
    # The graph parser loops over the cues as heads, in place of scoring all pairs. A GPU would make
    # the host wait at each turn of a loop whose length it does not know.
    scores_by_cue: bool
    steps_in_flight: int  # The host dispatches up to this many steps ahead of the devices.
    updates_in_place: bool  # The optimiser overwrites the state. A CPU would first copy it.
    compiler_options: Mapping[str, bool | int | str] = field(default_factory=dict)


# A CPU is limited by arithmetic, so it pads as little as it can.
CPU = Tuning(
    lstm=LstmTuning(),
    flops_per_compilation=4e11,
    prediction_nodes=2048,
    scores_by_cue=True,
    steps_in_flight=2,
    updates_in_place=False,
    compiler_options={"xla_cpu_prefer_vector_width": 512},  # Ignored without AVX-512.
)
# An accelerator is limited by memory traffic and by the number of kernels, and spends much of a run
# compiling. XLA lets 32 programs wait for a device, and a step is two programs.
ACCELERATOR = Tuning(
    lstm=LstmTuning(unroll=4, compact=True),
    flops_per_compilation=1.5e14,
    prediction_nodes=4096,
    scores_by_cue=False,
    steps_in_flight=16,
    updates_in_place=True,
)
GPU = replace(
    ACCELERATOR,
    compiler_options={
        "xla_gpu_enable_triton_gemm": False,
        "xla_gpu_autotune_level": 0,
        # Padding bfloat16 operands to multiples of 8 would add a kernel to each step of an LSTM.
        "xla_disable_hlo_passes": "cublas-pad-for-gemms",
        # Merging two products that share an operand would copy their other operands and results.
        "xla_gpu_dot_merger_threshold_mb": 0,
    },
)
_DETERMINISTIC = {"xla_gpu_deterministic_ops": True, "xla_gpu_autotune_level": 0}


def tuning_for(platform: str, deterministic: bool = False) -> Tuning:
    """Returns the tuning for a JAX platform. Only a GPU needs options to be deterministic."""
    if platform not in ("gpu", "cuda"):
        return CPU if platform == "cpu" else ACCELERATOR
    if deterministic:
        return replace(GPU, compiler_options={**GPU.compiler_options, **_DETERMINISTIC})
    return GPU


def has_bfloat16(device: Any) -> bool:
    """Whether a device has instructions that multiply bfloat16 matrices."""
    if device.platform == "cpu":
        return not _BFLOAT16_INSTRUCTIONS.isdisjoint(cpu_info("flags", "Features").split())
    if device.platform == "tpu":
        return True
    generation = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return generation.isdigit() and int(generation) >= _AMPERE


def warn_of_cpu_fallback(platform: str) -> None:
    """Warns if JAX is on the CPU although it has a plugin for an accelerator."""
    if platform == "cpu" and expects_accelerator() and jax.config.values["jax_platforms"] != "cpu":
        _log.warning(
            "JAX has an accelerator plugin, but found no accelerator and is using the CPU. Check "
            "the driver: CUDA 13 needs version 580 or later, and negjax's cuda12 extra suits "
            "older ones. Set JAX_PLATFORMS=cpu if you want the CPU."
        )


def is_out_of_memory(error: Exception) -> bool:
    """Whether XLA raised this error for lack of memory. `device_put` raises a `ValueError`."""
    is_from_xla = isinstance(error, jax.errors.JaxRuntimeError | ValueError)
    return is_from_xla and bool(re.search("RESOURCE_EXHAUSTED|[Oo]ut of memory", str(error)))


@contextlib.contextmanager
def explaining_out_of_memory(remedy: str) -> Iterator[None]:
    """Turns XLA's report of a device that is out of memory into one line."""
    try:
        yield
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        raise DeviceMemoryError(f"The device ran out of memory. {remedy}") from error


def start_jax_without_reserving_memory() -> None:
    """Keeps JAX from reserving 75% of a GPU as it starts, unless the user has said what to do.

    XLA reads this only from the environment, which is left as it was.
    """
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    if not {name, "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"} & set(os.environ):
        os.environ[name] = "false"
        try:
            jax.devices()
        finally:
            os.environ.pop(name, None)
