"""`python -m benchmarks.kills`: kills training at random, and checks that it resumes exactly."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import jax

from benchmarks.mounts import MOUNTS
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.errors import NegjaxError, SettingsError
from negjax.flags import Flag
from negjax.models.manifest import load_system
from negjax.models.own_files import UNFINISHED_SUFFIX
from negjax.neural.predict import NeuralResolver

_TINY = """
--dataset=sample --vectors=none --nocharacters --embedding_size=8 --lstm_layers=1 --lstm_size=16
--num_buckets=1 --num_seeds=2 --epochs=10 --averaging=0.1 --learning_rate=0.01 --save_seconds=0
"""


def _start(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    with folder.with_suffix(".log").open("w") as log:
        return subprocess.Popen([*command, f"--output_dir={folder}"], stdout=log, stderr=log)


def _outcome(process: subprocess.Popen[bytes], folder: Path) -> list[Any]:
    """The scores, losses and weights with which a run ends."""
    if process.wait():
        raise NegjaxError(f"The run failed: {folder.with_suffix('.log').read_text()[-500:]}")
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    weights = cast(NeuralResolver, load_system(folder, ensemble=True)).weights
    return [
        json.loads((folder / "results.json").read_text())["seeds"],
        [line | {"seconds": None} for line in lines],
        [leaf.tobytes() for leaf in jax.tree.leaves(weights)],
    ]


def _partial_checkpoints(folder: Path) -> set[tuple[Path, float]]:
    """Returns the checkpoints that have been begun but not finished, with their time stamps."""
    try:
        return {(path, path.stat().st_mtime) for path in folder.rglob(f"*{UNFINISHED_SUFFIX}")}
    except FileNotFoundError:  # One has just been finished.
        return _partial_checkpoints(folder)


def _wait(process: subprocess.Popen[bytes], is_over: Callable[[], bool]) -> None:
    while process.poll() is None and not is_over():
        time.sleep(0.005)


def _kill(
    command: list[str], folder: Path, during_save: bool, delay: float
) -> tuple[subprocess.Popen[bytes], bool]:
    """Starts a run and kills it after `delay` seconds, counted from a save if `during_save`.

    Returns the process, and whether it was killed in the middle of a save.
    """
    process = _start(command, folder)
    before = _partial_checkpoints(folder)
    _wait(process, lambda: not during_save or bool(_partial_checkpoints(folder) - before))
    end = time.monotonic() + delay
    _wait(process, lambda: time.monotonic() > end)
    process.kill()
    process.wait()
    return process, bool(_partial_checkpoints(folder) - before)


def _run(system: str, kills: int, seed: int, mount: str) -> None:
    if mount not in MOUNTS:
        raise SettingsError(f"--mount is {mount!r}. Choose {', '.join(MOUNTS)}.")
    rng = random.Random(seed)
    killed = in_saves = runs = 0
    with tempfile.TemporaryDirectory() as root:
        command = [sys.executable, "-m", "benchmarks.mounts", mount, root, "train"]
        command += [f"--system={system}", *_TINY.split()]
        uninterrupted = Path(root, "whole")
        start = time.monotonic()
        process = _start(command, uninterrupted)
        expected = _outcome(process, uninterrupted)
        seconds = time.monotonic() - start
        while killed < kills:
            runs += 1
            folder = Path(root, str(runs))
            status = -1
            while status < 0 and killed < kills and not (folder / "results.json").exists():
                during_save = killed % 2 == 1
                delay = rng.uniform(0, 0.1 if during_save else seconds / 2)
                process, was_saving = _kill(command, folder, during_save, delay)
                if (status := process.returncode) < 0:
                    killed += 1
                    in_saves += was_saving
            if _outcome(process if status >= 0 else _start(command, folder), folder) != expected:
                raise NegjaxError(f"After {killed} kills, a run ended unlike an uninterrupted one.")
    print(
        f"{system}, {mount} mount: {killed} kills, {in_saves} of them within a save, over {runs} "
        "run(s). Scores, losses and weights are those of an uninterrupted run, bit for bit."
    )


COMMAND = Command(
    name="python -m benchmarks.kills",
    summary="Kill a small run again and again, and compare its end with an uninterrupted one's.",
    example="python -m benchmarks.kills --system=two_pass",
    groups={
        "Run": [
            Flag("system", "graph_parser", "The neural system to train."),
            Flag("kills", 20, "How many. Every second one is aimed at a save."),
            Flag("mount", "ordinary", f"The file system to mock: {', '.join(MOUNTS)}."),
            Flag("seed", 0, "Draws the moments."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
