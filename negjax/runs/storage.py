"""Checks that a file system can hold a run, and keeps two processes from training in one folder.

A run needs to write, rename and delete files. It renames no folder, and can do without `flock`, so
a mounted bucket will do.
"""

import contextlib
import errno
import logging
import tempfile
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock

from negjax import stored
from negjax.errors import BusyError, NegjaxError
from negjax.files.locking import system_lock

LOCK = ".lock"
LEASE = ".lease"
_LEASE_SECONDS = 30  # A lease that has not been renewed for so long has lost its owner.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Makes a folder, checks its file system, and locks it for as long as the block runs."""
    with stored.writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        _check_operations(folder)
        lock = _acquire(folder)
    try:
        yield
    finally:
        lock.release()


def _check_operations(folder: Path) -> None:
    """Tries what saving a checkpoint needs, so that no epoch is trained in vain."""
    first, second = (folder / f".{uuid.uuid4().hex}.partial" for _ in range(2))
    operations: dict[str, Callable[[], object]] = {
        "rename a file over another": lambda: first.replace(second),
        "delete a file": second.unlink,
        "make a subfolder": first.mkdir,
        "remove an empty subfolder": first.rmdir,
    }
    try:
        for path in (first, second):
            path.write_bytes(b"negjax")
        for name, operation in operations.items():
            try:
                operation()
            except OSError as error:
                if error.errno in _NO_ROOM:
                    raise
                raise NegjaxError(
                    f"{folder}: this file system cannot {name} ({error.strerror}), which a run "
                    "needs to do. Mount it so that it can, or train on a local disk and copy the "
                    "folder here."
                ) from None
    finally:
        for path in (first, second):
            with contextlib.suppress(OSError):
                path.unlink()


def _acquire(folder: Path) -> filelock.BaseFileLock:
    """Takes the system's lock, which ends with its process, or where there is none a lease."""
    try:
        lock = system_lock(folder / LOCK)
    except filelock.Timeout:
        raise BusyError(
            f"{folder}: another run is training here, and holds the lock on {LOCK}. Wait, or "
            "choose another --output_dir."
        ) from None
    if lock:
        return lock
    with tempfile.TemporaryDirectory() as name:  # Checkpoints will be written there first.
        if not (lock := system_lock(Path(name, LOCK))):
            raise NegjaxError(
                f"Neither {folder} nor {Path(name).parent} can lock a file (flock), which Orbax "
                "needs to do. Set TMPDIR to a folder on a local disk."
            )
        lock.release()
    return _lease(folder / LEASE)


def _lease(path: Path) -> filelock.BaseFileLock:
    """Takes a file that its owner keeps renewing. Only time can tell if another host's has died."""
    lease = filelock.SoftFileLease(path, lease_duration=_LEASE_SECONDS, on_compromise=_warn_of_loss)
    with contextlib.suppress(filelock.Timeout):
        lease.acquire(timeout=_LEASE_SECONDS / 30)
        return lease
    owner = f"process {x.pid} on {x.hostname}" if (x := lease.owner) else "an unknown process"
    _log.info("%s is held by %s. Waiting %d s to see if that lives.", path, owner, _LEASE_SECONDS)
    try:
        lease.acquire(timeout=1.2 * _LEASE_SECONDS)
    except filelock.Timeout:
        raise BusyError(
            f"{path}: this lock is held by {owner}, which seems to be training here. Wait, or "
            "choose another --output_dir. If you know that it has ended, delete that file."
        ) from None
    return lease


def _warn_of_loss(loss: filelock.LeaseCompromise) -> None:
    _log.warning(
        "%s: this run has lost its lock (%s). If another has begun in the same folder, stop one.",
        loss.lock_file,
        loss.reason,
    )
