"""Time to accuracy: whole `train` commands with `fast.flags`, scored on development data only."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import EXPERIMENTS
from benchmarks.timing import rounded, seconds
from negjax.errors import NegjaxError
from negjax.runs.settings import Settings

_TARGETS = {"gold": 65, "predicted": 60}  # Development FN, by where the cues come from.


def measure(settings: Settings, quick: bool, runs: Path) -> dict[str, Any]:
    """Trains one run with gold cues and one with predicted cues, in `runs`. `quick` is ignored."""
    return {cues: _train(settings, cues, runs / f"{cues}_cues") for cues in _TARGETS}


def _train(settings: Settings, cues: str, folder: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as name:
        base = Path(name, "base.flags")
        base.write_text(settings.to_flagfile(), encoding="utf-8")
        flags = [f"--flagfile={base}", f"--flagfile={EXPERIMENTS / 'fast.flags'}", "--overwrite"]
        flags += [f"--gold_cues={cues == 'gold'}", "--num_seeds=1", f"--output_dir={folder}"]
        command = [sys.executable, "-m", "negjax.train", *flags]
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(Path(name, "empty cache"))}
        run = partial(subprocess.run, command, env=environment, stdout=subprocess.DEVNULL)
        try:
            total = seconds(partial(run, check=True))
        except subprocess.CalledProcessError:
            raise NegjaxError(f"Training with {cues} cues failed. Its message is above.") from None
    lines = list(map(json.loads, (folder / "metrics.jsonl").read_text().splitlines()))
    results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
    return {
        "seconds": rounded(total),
        "dev": results["seeds"][0]["dev"]["measures"],
        "recipe": {k: v for k, v in results["settings"].items() if v != settings.flat()[k]},
        **learning_curve(lines, total, _TARGETS[cues]),
    }


def learning_curve(lines: list[dict[str, Any]], total: float, target: float) -> dict[str, Any]:
    """Returns development FN against time. All time outside the epochs counts as before them."""
    outside = total - sum(line["seconds"] for line in lines)
    ends = itertools.accumulate(line["seconds"] for line in lines)
    times = [rounded(outside + end) for end, line in zip(ends, lines, strict=True) if line["dev"]]
    scores = [line["dev"]["FN"] for line in lines if line["dev"]]
    reached = next((time for time, fn in zip(times, scores, strict=True) if fn >= target), None)
    return {"target": target, "seconds_to_target": reached, "times": times, "fn": scores}
