"""Mocks the file systems of clusters, by making Python's calls fail as they would there.

`python -m benchmarks.mounts MOUNT COMMAND FLAGS` runs a command of negjax on one.
"""

import contextlib
import errno
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from negjax.cli import main

MOUNTS = ("ordinary", "no_folder_renames", "no_flock")


@contextlib.contextmanager
def mounted(kind: str) -> Iterator[None]:
    """Within the block, every path behaves as on this kind of mount."""

    def only_for_files(rename: Callable[..., None]) -> Callable[..., None]:
        def restricted(source: Any, *arguments: Any, **keywords: Any) -> None:
            if Path(source).is_dir():  # gcsfuse answers so on a flat bucket.
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE), str(source))
            rename(source, *arguments, **keywords)

        return restricted

    patches: dict[str, dict[str, Any]] = {
        "ordinary": {},
        "no_folder_renames": {
            f"os.{x}": only_for_files(getattr(os, x)) for x in ("rename", "replace")
        },
        "no_flock": {"fcntl.flock": mock.Mock(side_effect=OSError(errno.ENOSYS, "No flock"))},
    }
    with contextlib.ExitStack() as stack:
        for name, replacement in patches[kind].items():
            stack.enter_context(mock.patch(name, replacement))
        yield


if __name__ == "__main__":
    with mounted(sys.argv[1]):
        sys.exit(main(sys.argv[2:]))
