"""Speed-ups that change the whole process. So the allocator is tuned only by commands."""

import ctypes
import gc
import importlib.util
import os
import platform

from negjax.compilation_cache import cache_compilations
from negjax.runs.results import count_cores
from negjax.runs.settings import Settings

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.
_SMALLEST_SPLIT_BATCH = 50


def tune_process() -> None:
    """Call this before JAX is imported."""
    keep_freed_memory()
    cache_compilations()
    # XLA would log pages about a full GPU before raising the error that negjax explains.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    gc.set_threshold(50_000)  # Importing and tracing make many objects, and few are garbage.


def split_cpu(*runs: Settings) -> None:
    """Has JAX treat the CPU as two devices, if that makes all of some runs quicker.

    Call this before JAX is imported. A number of devices that the user has given JAX stands.
    """
    is_chosen = "force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not is_chosen and all(best_cpu_devices(run) > 1 for run in runs):
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")


def best_cpu_devices(settings: Settings) -> int:
    """How many devices a CPU should be, to train a graph parser soonest.

    Many of a step's operations are too small to share between cores, and two devices overlap them.
    But devices that share a seed both update its weights, which costs more than it gains if the
    batch is small or the model has an encoder.
    """
    network, training = settings.network, settings.training
    if expects_accelerator() or count_cores() < 2:
        return 1
    if settings.system != "graph_parser" or network.encoder:
        return 1
    runs_every_sentence = training.unnegated_share == 1 and not network.gold_cues
    has_large_batches = runs_every_sentence and training.batch_size >= _SMALLEST_SPLIT_BATCH
    return 2 if has_large_batches or training.num_seeds % 2 == 0 else 1


def keep_freed_memory() -> None:
    """Makes glibc reuse freed memory, unless JAX is going to use an accelerator.

    On a CPU, each step takes a few hundred megabytes and frees them, and faulting them in afresh
    costs a fifth of its time.
    """
    if platform.libc_ver()[0] != "glibc" or expects_accelerator():
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, 1)  # Other threads' arenas map large blocks whatever they are told.
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, -1)


def return_freed_memory() -> None:
    """Hands free pages back to the system. A heap that is never trimmed grows with its gaps."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def expects_accelerator() -> bool:
    """Whether JAX has an accelerator plugin to use. Asking JAX would start its threads too soon."""
    plugins = any(importlib.util.find_spec(name) for name in ("jax_plugins", "libtpu"))
    return plugins and os.environ.get("JAX_PLATFORMS") != "cpu"


def allocate_gpu_memory_on_demand() -> None:
    """Keeps JAX from reserving 75% of a GPU when it starts, unless the user has chosen a share."""
    if not {"XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"} & set(os.environ):
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
