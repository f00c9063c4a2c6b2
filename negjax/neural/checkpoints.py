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
    """Checkpoints are numbered subfolders. Orbax gives one its number only once it is complete."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def exists(self) -> bool:
        """Whether anything has been saved."""
        return self._newest() > 0

    def save(self, tree: Tree, record: dict[str, Any]) -> None:
        """Writes a new checkpoint, and only then removes the one before."""
        path = self._folder / str(self._newest() + 1)
        if jax.process_count() == 1:
            _Writer().write(path, _by_name(tree), record)
        else:
            _writer_in_subprocess().call("write", path, _by_name(tree), record)
        for other in self._folder.iterdir():
            if other != path:
                shutil.rmtree(other, ignore_errors=True)

    def load(self, like: Tree) -> tuple[Tree, dict[str, Any]]:
        """The newest tree, which must have the shapes of `like`, and its record."""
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
        shapes = {name: leaf.shape for name, leaf in _by_name(like).items()}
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
    """Writes checkpoints, in a process that is not one of several hosts."""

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
    """Orbax's `save` waits for every host of a run to call it, but only host 0 saves."""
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


def _by_name(tree: Tree) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _checksum(arrays: dict[str, Any]) -> int:
    """Orbax has one for its index, but none for the arrays."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _summary(error: Exception) -> str:
    return str(error).partition("\n")[0][:120] or type(error).__name__
