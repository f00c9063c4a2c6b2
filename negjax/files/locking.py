"""The operating system's file locks, which some of a cluster's file systems lack."""

import errno
from pathlib import Path

import filelock

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)


def system_lock(path: Path) -> filelock.BaseFileLock | None:
    """Locks a file, which is made if need be. Returns `None` if its file system has no locks.

    Raises:
        filelock.Timeout: If another process holds the lock.
    """
    lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        return None
    return lock
