"""Turns on JAX's persistent compilation cache in the user's cache folder. It imports no JAX."""

import os
from pathlib import Path

_CACHE_BYTES = 2**30


def cache_compilations() -> None:
    """Turns the cache on, unless the user has set its folder. Call this before importing JAX."""
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0.2")
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "negjax" / "xla"
        if os.environ.get("JAX_COMPILATION_CACHE_DIR", str(folder)) != str(folder):
            return
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # No home, or a read-only one: each run compiles afresh.
        return
    if os.access(folder, os.W_OK):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
        if os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(_CACHE_BYTES)) != "-1":
            _delete_truncated_programs(folder)


def _delete_truncated_programs(folder: Path) -> None:
    """Deletes the cache entries that a killed process or a full disk left incomplete.

    JAX never replaces such an entry, and warns about it on every run. In a cache of limited size,
    JAX writes a time stamp beside each entry once it is complete, so an entry without one is
    truncated.
    """
    for program in folder.glob("*-cache"):
        if not program.with_name(program.name.removesuffix("cache") + "atime").exists():
            program.unlink(missing_ok=True)
