"""Stops the C library from handing XLA's working memory back to the system after every step."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.


def keep_freed_memory() -> None:
    """Makes glibc reuse freed memory; elsewhere, does nothing. Call it before JAX starts.

    On a CPU, each step takes a few hundred megabytes and frees them, and faulting them in afresh
    costs a fifth of its time. This changes the whole process, so only commands call it.
    """
    if platform.libc_ver()[0] != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_ARENA_MAX, 1)  # Other threads' arenas map large blocks whatever they are told.
    mallopt(_M_MMAP_MAX, 0)
    mallopt(_M_TRIM_THRESHOLD, -1)
