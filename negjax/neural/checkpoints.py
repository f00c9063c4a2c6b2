"""A folder that holds the newest of a series of Orbax checkpoints, each with a JSON record.

Arrays are stored flat, by name, as unreplicated NumPy arrays. They therefore load on any number of
devices, and do not depend on the classes that Flax and optax keep them in.
"""

import contextlib
import functools
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from orbax.checkpoint import v1 as ocp

from negjax.errors import NegjaxError
from negjax.neural.forked import SubprocessProxy
from negjax.neural.parallel import Tree


class Checkpoints:
    """Each checkpoint is a numbered subfolder, which gets its name only once it is complete."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def exists(self) -> bool:
        """Whether anything has been saved."""
        return self._newest() > 0

    def save(self, tree: Tree, record: dict[str, Any]) -> None:
        """Writes a new checkpoint, and only then removes the one before."""
        path = self._folder / str(self._newest() + 1)
        if jax.process_count() == 1:
            _Writer().write(path, _flatten(tree), record)
        else:
            if not _writer_in_subprocess().is_usable:
                _writer_in_subprocess.cache_clear()
            _writer_in_subprocess().call("write", path, _flatten(tree), record)
        for other in self._folder.iterdir():
            if other != path:
                shutil.rmtree(other, ignore_errors=True)

    def load(self, like: Tree) -> tuple[Tree, dict[str, Any]]:
        """Returns the newest tree and its record. The tree must have the shapes of `like`."""
        path = self._folder / str(self._newest())
        try:
            with _on_this_host_alone():
                arrays: Any = ocp.load(path)
                record: Any = ocp.metadata(path).custom_metadata
            if record.pop("crc32", None) not in (None, _checksum(arrays)):
                raise ValueError("its arrays have changed")
        except Exception as error:  # Orbax has no one error for a damaged checkpoint.
            raise NegjaxError(
                f"{path}: this checkpoint is damaged ({_summary(error)}). Restore it from a copy, "
                "or train again with --overwrite."
            ) from error
        shapes = {name: leaf.shape for name, leaf in _flatten(like).items()}
        if {name: np.shape(array) for name, array in arrays.items()} != shapes:
            raise NegjaxError(
                f"{path}: these weights do not fit the model's settings and vocabulary. Restore "
                "the whole folder from one run."
            )
        return jax.tree.unflatten(jax.tree.structure(like), [arrays[n] for n in shapes]), record

    def _newest(self) -> int:
        names = [path.name for path in self._folder.glob("*")]
        return max((int(name) for name in names if name.isdecimal()), default=0)


class _Writer:
    """Writes checkpoints. It must run in a process that is not part of a multi-host run."""

    def write(self, path: Path, arrays: dict[str, Any], record: dict[str, Any]) -> None:
        try:
            ocp.save(path, arrays, custom_metadata=record | {"crc32": _checksum(arrays)})
            # Orbax writes local paths into this file, and a model may be given to others.
            (path / "commit_success.txt").write_text("")
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise NegjaxError(
                f"{path}: cannot be saved ({_summary(error)}). Check the free space and the "
                "permissions, then run the same command again."
            ) from error


@functools.cache
def _writer_in_subprocess() -> SubprocessProxy:
    """Returns the writer for a multi-host run, which works in a separate process.

    Orbax's `save` would wait for every host to call it, but only host 0 saves.
    """
    return SubprocessProxy(_Writer, environment={"JAX_PLATFORMS": "cpu"})


@contextlib.contextmanager
def _on_this_host_alone() -> Iterator[None]:
    """Keeps Orbax's `load` from waiting for the other hosts of a run, which never call it."""
    if jax.process_count() == 1:
        yield
        return
    context = ocp.Context()
    context.multiprocessing.primary_host = jax.process_index()
    context.multiprocessing.active_processes = {jax.process_index()}
    with context:
        yield


def _flatten(tree: Tree) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _checksum(arrays: dict[str, Any]) -> int:
    """Returns a CRC-32 of the arrays. Orbax has a checksum for its index, but not for them."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _summary(error: Exception) -> str:
    return str(error).partition("\n")[0][:120] or type(error).__name__
