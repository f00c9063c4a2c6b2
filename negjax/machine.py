"""Describes the machine that negjax runs on."""

import importlib.util
import os
import platform
from importlib import metadata
from pathlib import Path
from typing import Any


def count_cores() -> int:
    """How many processor cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_info(*keys: str) -> str:
    """Returns what Linux says of the processor under the first of these keys, or else nothing."""
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(keys)), "")


def environment(*packages: str) -> dict[str, Any]:
    """The hardware and versions that a figure was measured with."""
    return {
        "processor": cpu_info("model name") or platform.processor() or platform.machine(),
        "cores": count_cores(),
        "python": platform.python_version(),
        **{package: metadata.version(package) for package in packages},
    }


def expects_accelerator() -> bool:
    """Whether JAX has an accelerator plugin to use. Asking JAX would start its threads too soon."""
    plugins = any(importlib.util.find_spec(name) for name in ("jax_plugins", "libtpu"))
    return plugins and os.environ.get("JAX_PLATFORMS") != "cpu"
