"""Speed-ups that affect the whole process.

Only the commands tune the memory allocator. The Python API leaves its caller's allocator alone.
"""

import ctypes
import mmap
import os
import platform

from negjax.compilation_cache import cache_compilations
from negjax.machine import count_cores, expects_accelerator
from negjax.runs.settings import Settings

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.
_MADV_HUGEPAGE = 14  # From Linux's mman.h.
_SMALLEST_SPLIT_BATCH = 50

_uses_huge_pages = False


def tune_process() -> None:
    """Tunes the allocator, compilation cache and logging. Call this before importing JAX."""
    keep_freed_memory()
    cache_compilations()
    # XLA's errors give the cause of a failure of the driver or the compiler. Its warnings are left
    # out, since it logs pages of them about a full GPU before the error that negjax explains.
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")


def split_cpu(*runs: Settings) -> None:
    """Makes JAX treat the CPU as two devices, if that speeds up every one of these runs.

    Call this before JAX is imported. If the user has already set JAX's number of CPU devices, that
    number is kept.
    """
    is_set_by_user = "force_host_platform_device_count" in os.environ.get("XLA_FLAGS", "")
    if not is_set_by_user and all(best_cpu_devices(run) > 1 for run in runs):
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")


def best_cpu_devices(settings: Settings) -> int:
    """Returns the number of devices to split the CPU into, to train a graph parser fastest.

    Many of a step's operations are too small to spread over cores, and two devices can run them
    side by side. But two devices that train the same seed both update its weights, which costs more
    than it gains if the batch is small or the model has an encoder.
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

    On a CPU, each step allocates and frees a few hundred megabytes. If these went back to the
    system, page faults would take a fifth of the step's time.
    """
    if platform.libc_ver()[0] != "glibc" or expects_accelerator():
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, 1)  # Other threads' arenas map large blocks whatever they are told.
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, -1)


def use_huge_pages() -> None:
    """Asks Linux for huge pages in the heap that a training step's arrays come from.

    Call this after `keep_freed_memory`. glibc has this setting only as an environment variable, so
    a large block is allocated, marked and freed. It takes no memory until it is used.
    """
    global _uses_huge_pages
    if platform.libc_ver()[0] != "glibc" or expects_accelerator():
        return
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        return  # The block would count towards that limit.
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    size = ctypes.c_size_t(os.sysconf("SC_PHYS_PAGES") // 4 * mmap.PAGESIZE)
    if block := libc.malloc(size):
        libc.madvise(ctypes.c_void_p(block - block % mmap.PAGESIZE), size, _MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(block))
        _uses_huge_pages = True


def return_freed_memory() -> None:
    """Returns free pages to the system. A heap that is never trimmed grows by fragmentation."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
    if _uses_huge_pages:  # The marked block was among those pages.
        use_huge_pages()
