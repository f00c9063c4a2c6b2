"""Runs each task in a new process, and takes its time and its peak memory."""

import importlib.util
import logging
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import EXPERIMENTS
from benchmarks.interfaces.inputs import Inputs, prepare
from benchmarks.interfaces.tasks import COMMANDS, FUNCTIONS, Task
from benchmarks.timing import rounded
from negjax.errors import NegjaxError
from negjax.runs.settings import Settings

_HERE = EXPERIMENTS.parent
_PACKAGES = ("torch", "pyconll", "conllu")
_ONCE_ABOVE_SECONDS = 15  # A slower run is not repeated.
# A child's peak memory begins at that of its parent, so a small process starts each task.
_LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen([sys.executable, *sys.argv[1:]]).pid, 0)
print("peak", usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
sys.exit(os.waitstatus_to_exitcode(status))
"""

_log = logging.getLogger("negjax.benchmarks")


class _Timing(NamedTuple):
    seconds: float
    megabytes: float


def measure(
    settings: Settings, quick: bool, folder: Path, baseline: str, other_corpus: str, only: str
) -> dict[str, Any]:
    """Times the tasks whose names match `only`. The inputs and the models are kept in `folder`.

    `baseline` is another checkout of negjax, or an empty string. It runs the commands too, and it
    trains the models, so that both can read them.
    """
    other = Path(baseline).resolve() if baseline else None
    folder = folder.resolve()
    inputs = prepare(folder, other or _HERE, other_corpus, quick)
    rows = []
    with tempfile.TemporaryDirectory() as caches:
        for name, task in (COMMANDS | FUNCTIONS).items():
            for size in task.sizes:
                if re.search(only, name) and (size != "other" or other_corpus):
                    results = (other or _HERE) / "experiments/results"
                    runner = _Runner(inputs, size, results, Path(caches))
                    is_compared = name in COMMANDS and (task.is_compared or size == "small")
                    row = _row(task, runner, other if is_compared else None, size)
                    rows.append({"task": name, "input": size, **row})
                    _log.info("%s, %s: %.1f s.", name, size, row["seconds"])
    return {"tokens": inputs.tokens, "rows": rows}


class _Runner(NamedTuple):
    inputs: Inputs
    size: str
    results: Path
    caches: Path

    def __call__(self, arguments: list[str], checkout: Path = _HERE) -> _Timing:
        """Runs `python` in a checkout, which has a compilation cache of its own."""
        folder = self.inputs.folder
        environment = os.environ | {"XDG_CACHE_HOME": str(self.caches / checkout.name)}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        with tempfile.TemporaryDirectory() as name:
            paths = {"x": folder / self.size, "folder": folder, "results": self.results}
            filled = [x.format(**paths, out=Path(name, "out")) for x in arguments]
            start = time.perf_counter()
            done = subprocess.run(
                [sys.executable, "-c", _LAUNCHER, *filled],
                cwd=checkout,
                env=environment,
                capture_output=True,
                text=True,
            )
            elapsed = time.perf_counter() - start
        if done.returncode:
            raise NegjaxError(f"python {' '.join(filled)} failed: {done.stderr[-500:]}")
        figures = dict(re.findall(r"^(seconds|peak) (\S+)$", done.stdout, re.MULTILINE))
        return _Timing(float(figures.get("seconds", elapsed)), int(figures["peak"]) / 1e6)


def _row(task: Task, run: _Runner, baseline: Path | None, size: str) -> dict[str, Any]:
    """Ours runs before and after the others, since a shared machine's speed drifts.

    A run on the small input comes first in each checkout, and fills its compilation cache. A larger
    input may need further shapes, whose compiling then counts.
    """
    first = run(task.arguments).seconds if size == "small" else None
    if baseline and size == "small":
        run(task.arguments, baseline)
    ours = [run(task.arguments)]
    theirs = run(task.arguments, baseline) if baseline else None
    peers = {
        name: rounded(run(arguments).seconds)
        for name, arguments in task.peers.items()
        if size != "small" and _is_installed(name.partition(",")[0])
    }
    if ours[0].seconds < _ONCE_ABOVE_SECONDS and (theirs or peers):
        ours.append(run(task.arguments))
    return {
        "seconds": rounded(statistics.fmean(x.seconds for x in ours)),
        "each_seconds": [rounded(x.seconds) for x in ours],
        "first_seconds": first and rounded(first),
        "megabytes": round(max(x.megabytes for x in ours)),
        "baseline": theirs
        and {"seconds": rounded(theirs.seconds), "megabytes": round(theirs.megabytes)},
        "peers": peers,
    }


def _is_installed(name: str) -> bool:
    return name not in _PACKAGES or bool(importlib.util.find_spec(name))
