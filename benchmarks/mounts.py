"""Mocks the file systems of clusters, by making Python's calls fail as they would there.

`python -m benchmarks.mounts MOUNT FOLDER COMMAND FLAGS` runs a command of negjax with a folder on
one.
"""

import contextlib
import errno
import fcntl
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from orbax.checkpoint import v1 as ocp

from negjax.cli import main

MOUNTS = ("ordinary", "no_folder_renames", "no_flock")


@contextlib.contextmanager
def mounted(kind: str, top: Path) -> Iterator[None]:
    """Within the block, the paths below `top` behave as on this kind of mount. It needs Linux."""
    flock, save = fcntl.flock, ocp.save

    def refuse(path: Any, number: int) -> None:
        if Path(path).resolve().is_relative_to(top.resolve()):
            raise OSError(number, os.strerror(number), str(path))

    def only_for_files(rename: Callable[..., None]) -> Callable[..., None]:
        def restricted(source: Any, *arguments: Any, **keywords: Any) -> None:
            if Path(source).is_dir():  # gcsfuse answers so on a flat bucket.
                refuse(source, errno.EMFILE)
            rename(source, *arguments, **keywords)

        return restricted

    def no_flock(descriptor: int, operation: int) -> None:
        refuse(f"/proc/self/fd/{descriptor}", errno.ENOSYS)
        flock(descriptor, operation)

    def no_save(path: Path, *arguments: Any, **keywords: Any) -> None:
        refuse(path, errno.ENOSYS)  # TensorStore takes its locks in C++, where no mock reaches.
        save(path, *arguments, **keywords)

    patches: dict[str, dict[str, Any]] = {
        "ordinary": {},
        "no_folder_renames": {
            f"os.{x}": only_for_files(getattr(os, x)) for x in ("rename", "replace")
        },
        "no_flock": {"fcntl.flock": no_flock, "orbax.checkpoint.v1.save": no_save},
    }
    with contextlib.ExitStack() as stack:
        for name, replacement in patches[kind].items():
            stack.enter_context(mock.patch(name, replacement))
        yield


if __name__ == "__main__":
    with mounted(sys.argv[1], Path(sys.argv[2])):
        sys.exit(main(sys.argv[3:]))
