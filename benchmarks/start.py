"""`python -m benchmarks.start`: times a first epoch from a cold start, against another version."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import EXPERIMENTS
from negjax import files
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.errors import NegjaxError
from negjax.runs.results import environment


def seconds_of_one_epoch(checkout: Path, flags: str) -> float:
    """The whole time of `train --epochs=1` on `gcn.flags`, with an empty compilation cache."""
    if not (checkout / "negjax").is_dir():
        raise NegjaxError(f"{checkout}: there is no checkout of negjax here. Check --baseline.")
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "negjax.train", f"--flagfile={EXPERIMENTS / 'gcn.flags'}"]
        command += ["--epochs=1", f"--output_dir={folder}/run", *flags.split()]
        variables = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
        start = time.perf_counter()
        # `python -m` looks in its working directory first.
        done = subprocess.run(command, cwd=checkout, env=variables, capture_output=True, text=True)
        if done.returncode:
            raise NegjaxError(f"{checkout}: training failed. {done.stderr[-500:]}")
        return time.perf_counter() - start


def _run(baseline: str, flags: str) -> None:
    baseline_seconds = seconds_of_one_epoch(files.expanded(baseline), flags)
    current_seconds = seconds_of_one_epoch(EXPERIMENTS.parent, flags)
    print(", ".join(f"{name} {value}" for name, value in environment("jax").items()))
    print(
        f"Baseline: {baseline_seconds:.0f} s. This version: {current_seconds:.0f} s, or "
        f"{current_seconds / baseline_seconds:.2f} of that."
    )


COMMAND = Command(
    name="python -m benchmarks.start",
    summary="Time train --epochs=1 with an empty compilation cache, here and in another checkout.",
    example="python -m benchmarks.start --baseline=../negjax-old",
    groups={
        "Run": [
            Flag("baseline", "", "A checkout of the version to compare with.", required=True),
            Flag("flags", "", "More flags for both commands, with spaces between."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
