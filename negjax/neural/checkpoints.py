"""A folder that holds the two newest of a series of Orbax checkpoints, each with a JSON record.

Arrays are stored flat, by name, as unreplicated NumPy arrays. They therefore load on any number of
devices, and do not depend on the classes that Flax and optax keep them in. An array that
is broadcast along its first axis, as frozen weights are over the seeds, is stored only once.
"""

import contextlib
import functools
import logging
import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from orbax.checkpoint import v1 as ocp

from negjax import stored, upgrade
from negjax.errors import NegjaxError
from negjax.files.locking import system_lock
from negjax.models import own_files
from negjax.neural.forked import SubprocessProxy
from negjax.neural.parallel import Tree

# TensorStore, through which Orbax reads arrays, raises a `ValueError` for every failure. These are
# its words for those that come from the system. Error code 2 is a missing file.
_SYSTEM_FAILURE = re.compile(
    r"os_error_code='(?!2')|^(ABORTED|CANCELLED|DEADLINE_EXCEEDED|PERMISSION_DENIED|"
    r"RESOURCE_EXHAUSTED|UNAVAILABLE|UNKNOWN):"
)
# What Orbax raises for a file that is missing or that it cannot parse.
_CONTENT_ERRORS = (ValueError, LookupError, TypeError, AttributeError, FileNotFoundError)
_READ_BYTES = 2**20
_VERSION = 2  # The format version.
Name = dict[str, Any]  # A checkpoint's number and checksum, as a manifest lists them.

_log = logging.getLogger(__name__)


class Checkpoints:
    """Each checkpoint is a numbered subfolder, which counts only once its marker file has gone.

    `named` returns the numbers and checksums of the checkpoints to use, with the newest first. By
    default all are used, in the order of their numbers. `run_id` returns the id of the run that
    the checkpoints must be from.
    """

    def __init__(
        self,
        folder: Path,
        named: Callable[[], Sequence[Name]] | None = None,
        run_id: Callable[[], str | None] = lambda: None,
    ) -> None:
        self._folder = folder.absolute()
        self._named = named
        self._run_id = run_id
        self._skipped: set[Path] = set()  # What `load` passed over. These are never removed.

    def exists(self) -> bool:
        """Whether anything has been saved."""
        return bool(self._newest_first())

    def add(self, tree: Tree, record: dict[str, Any]) -> Name:
        """Writes a new checkpoint, and returns its number and checksum."""
        number = max((int(path.name) for path in self._numbered()), default=0) + 1
        path = self._folder / str(number)
        arrays = _flatten(tree)
        repeats = {name: len(x) for name, x in arrays.items() if x.strides[:1] == (0,)}
        arrays |= {name: arrays[name][:1] for name in repeats}
        record = record | {"format_version": _VERSION, "repeats": repeats, "run": self._run_id()}
        record["crc32"] = _checksum(arrays)
        if jax.process_count() == 1:
            _Writer().write(path, arrays, record)
        else:
            if not _writer_in_subprocess().is_usable:
                _writer_in_subprocess.cache_clear()
            _writer_in_subprocess().call("write", path, arrays, record)
        return {"checkpoint": number, "crc32": record["crc32"]}

    def save(self, tree: Tree, record: dict[str, Any]) -> None:
        """Writes a new checkpoint, and only then removes all but it and the one before."""
        self.add(tree, record)
        self.remove_earlier(keep=2)

    def is_skipped(self, name: Name) -> bool:
        """Whether `load` has passed over this checkpoint."""
        return self._folder / str(name["checkpoint"]) in self._skipped

    def remove_earlier(self, keep: int = 1) -> None:
        """Removes what is incomplete, and all but the newest `keep` checkpoints."""
        kept = {*[x for x in self._newest_first() if x not in self._skipped][:keep], *self._skipped}
        own = own_files.named_like_own(self._folder, own_files.OF_CHECKPOINTS)
        own_files.remove((path for path in own if kept.isdisjoint(path.parents)), self._folder)

    def load(
        self,
        like: Tree = None,
        *,
        fall_back: bool = True,
        objection: Callable[[dict[str, Any]], str | None] = lambda _: None,
    ) -> tuple[Tree, dict[str, Any]]:
        """Returns the tree and the record of the newest checkpoint that can be loaded.

        Args:
            like: A tree with the shapes that the result must have. Without one, the result has the
                arrays by name, as they are stored. `save` accepts that form too.
            fall_back: Whether to try earlier checkpoints, with a warning, if the newest fails.
            objection: Given a checkpoint's record, returns any reason not to use that checkpoint.

        Raises:
            NegjaxError: If no checkpoint can be used. It reports the failure of the newest.
        """
        failures: list[NegjaxError] = []
        for path in self._newest_first()[: None if fall_back else 1]:
            try:
                arrays, record = _as_current(path, *_read(path))
                if reason := self._why_foreign(path, record) or objection(record):
                    raise NegjaxError(f"{path}: {reason}")
            except NegjaxError as error:
                failures.append(error)
                self._skipped.add(path)
                continue
            for failure in failures:
                _log.warning("%s The earlier checkpoint %s is used instead.", failure, path)
            return (arrays if like is None else _unflatten(arrays, like, path)), record
        if not failures:
            raise NegjaxError(f"{self._folder}: there is no checkpoint here. Check the path.")
        raise failures[0]

    def _why_foreign(self, path: Path, record: dict[str, Any]) -> str | None:
        """Takes the checksum and the run out of a record, and says if they are not ours."""
        name = {"checkpoint": int(path.name), "crc32": record.pop("crc32")}
        run_id = record.pop("run")
        if self._named and name not in self._named():
            return "these are not the weights that the model's manifest names. Restore those."
        if run_id != self._run_id():
            return "this checkpoint is from another run. Restore the whole folder from one run."
        return None

    def _newest_first(self) -> list[Path]:
        if self._named:
            return [self._folder / str(name["checkpoint"]) for name in self._named()]
        numbered = [path for path in self._numbered() if not stored.exists(_marker(path))]
        entries = own_files.CHECKPOINT_ENTRIES
        complete = [path for path in numbered if any(stored.exists(path / x) for x in entries)]
        return sorted(complete, key=lambda path: int(path.name), reverse=True)

    def _numbered(self) -> list[Path]:
        """Returns the numbered subfolders, whether or not they are complete."""
        # If an unreadable folder counted as empty, the run would be started afresh.
        folder = self._folder
        with stored.reading(folder), contextlib.suppress(FileNotFoundError, NotADirectoryError):
            return [path for path in folder.iterdir() if path.name.isdecimal()]
        return []


def _marker(checkpoint: Path) -> Path:
    return checkpoint.with_suffix(own_files.UNFINISHED_SUFFIX)


def _as_current(
    path: Path, arrays: dict[str, Any], record: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Upgrades an earlier checkpoint, and broadcasts the arrays that were stored once."""
    version = record.pop("format_version", 1)
    if version > _VERSION:
        raise stored.too_new(path, version, _VERSION)
    if version < _VERSION:
        arrays, record = upgrade.checkpoint(arrays), upgrade.record(record)
    for name, count in record.pop("repeats").items():
        arrays[name] = np.broadcast_to(arrays[name], (count, *arrays[name].shape[1:]))
    return arrays, record


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns a checkpoint's arrays and record, or raises an error that tells damage from the rest.

    Orbax reports some read errors as a missing file or an empty record. So a checkpoint counts as
    damaged only if all its files can be read, and loading then fails again because of its content.
    """
    if not stored.exists(path):
        raise NegjaxError(f"{path}: this checkpoint is missing. Restore it from a copy.")
    with contextlib.suppress(Exception):
        return _read_with_orbax(path)
    _hide_tracebacks_about(path)
    with stored.reading(path):
        _read_every_file(path)
    try:
        return _read_with_orbax(path)
    except Exception as error:  # Orbax has no one error for a damaged checkpoint.
        if cause := _system_failure(error):
            raise stored.unreadable(path, _summary(cause)) from error
        raise NegjaxError(
            f"{path}: this checkpoint is damaged ({_summary(error)}). Restore it from a copy."
        ) from error


def _read_with_orbax(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    with _on_this_host_alone():
        arrays: Any = ocp.load(path)
        record: Any = ocp.metadata(path).custom_metadata
    if not record:
        raise ValueError("its record is missing")
    if record.get("crc32") not in (None, _checksum(arrays)):
        raise ValueError("its arrays have changed")
    return arrays, record


@functools.cache
def _hide_tracebacks_about(path: Path) -> None:
    """Keeps the libraries from logging a traceback for each array that fails at or below a path.

    Orbax logs a failed write in each of its threads. It abandons failed reads, which asyncio
    reports whenever they are garbage collected. The failure itself is raised, and reported once.
    """

    def is_unrelated(record: logging.LogRecord) -> bool:
        return not (record.exc_info and str(path) in str(record.exc_info[1]))

    for library in ("absl", "asyncio"):
        logging.getLogger(library).addFilter(is_unrelated)


def _read_every_file(folder: Path) -> None:
    """Raises the `OSError` of the first file or subfolder that cannot be read to its end."""
    for path in folder.iterdir():
        if path.is_dir():
            _read_every_file(path)
            continue
        with path.open("rb") as stream:
            while stream.read(_READ_BYTES):
                pass


def _system_failure(error: BaseException | None) -> BaseException | None:
    """Returns the first error in a chain of causes that the files' content does not explain."""
    while error:
        # Orbax wraps some errors in a plain `Exception`, which leaves its cause to decide.
        is_wrapper = type(error) is Exception and error.__cause__ is not None
        is_of_content = is_wrapper or isinstance(error, _CONTENT_ERRORS)
        if not is_of_content or _SYSTEM_FAILURE.search(str(error)):
            return error
        error = error.__cause__
    return None


class _Writer:
    """Writes checkpoints. It must run in a process that is not part of a multi-host run."""

    def write(self, path: Path, arrays: dict[str, Any], record: dict[str, Any]) -> None:
        context = ocp.Context()
        # By default Orbax renames a folder, which a mounted bucket refuses or does file by file.
        context.atomicity.mode = ocp.options.AtomicityMode.COMMIT_FILE
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            _marker(path).touch()
            with context, _where_locks_work(path) as target:
                _hide_tracebacks_about(target.parent)
                ocp.save(target, arrays, custom_metadata=record)
            # Orbax writes local paths into this file, and a model may be given to others.
            (path / "commit_success.txt").write_text("")
            _marker(path).unlink()
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as a ValueError.
            raise NegjaxError(
                f"{path}: cannot be saved ({_summary(error)}). Check the free space and the "
                "permissions, then resume the run."
            ) from error


@contextlib.contextmanager
def _where_locks_work(checkpoint: Path) -> Iterator[Path]:
    """Gives the path, or else one in the temporary folder, which is copied there afterwards.

    TensorStore locks a file as it writes, and Orbax has no option to do without that.
    """
    if lock := system_lock(_marker(checkpoint)):
        lock.release()
        _marker(checkpoint).touch()  # On Windows, releasing a lock deletes its file.
        yield checkpoint
        return
    with tempfile.TemporaryDirectory() as name:
        yield (local := Path(name, checkpoint.name))
        own_files.copy(own_files.named_like_own(local, re.compile(".+")), local, checkpoint)


@functools.cache
def _writer_in_subprocess() -> SubprocessProxy:
    """Returns the writer for a multi-host run, which works in a separate process.

    Orbax's `save` would wait for every host to call it, but only host 0 saves.
    """
    return SubprocessProxy(_Writer, environment={"JAX_PLATFORMS": "cpu"})


def _on_this_host_alone() -> contextlib.AbstractContextManager[object]:
    """Keeps Orbax's `load` from waiting for the other hosts of a run, which never call it."""
    if jax.process_count() == 1:
        return contextlib.nullcontext()
    context = ocp.Context()
    context.multiprocessing.primary_host = jax.process_index()
    context.multiprocessing.active_processes = {jax.process_index()}
    return context


def _flatten(tree: Tree) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def _unflatten(arrays: dict[str, Any], like: Tree, path: Path) -> Tree:
    shapes = {name: leaf.shape for name, leaf in _flatten(like).items()}
    if {name: np.shape(array) for name, array in arrays.items()} != shapes:
        raise NegjaxError(
            f"{path}: these weights do not fit the model's settings and vocabulary. Restore the "
            "whole folder from one run."
        )
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in shapes])


def _checksum(arrays: dict[str, Any]) -> int:
    """Returns a CRC-32 of the arrays. Orbax has a checksum for its index, but not for them."""
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def _summary(error: BaseException) -> str:
    if system_error := re.search(r"os_error_code='(\d+)'", str(error)):  # From TensorStore.
        return os.strerror(int(system_error[1]))
    return str(error).partition("\n")[0][:120] or type(error).__name__
