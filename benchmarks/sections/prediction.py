"""Times prediction: the latency of the first sentence, and the throughput after that."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import jax

import negjax
from benchmarks.timing import isolated, seconds, spread, time_interleaved
from benchmarks.workload import Workload
from negjax.neural.storage import BestEpoch, BestWeights, ModelFolder
from negjax.runs.settings import Settings


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """The model is untrained and finds nothing, so no time goes to building negations."""
    repeats = 1 if quick else 3
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        warm = isolated(in_process, settings, folder, 2 + repeats)
        flags = [
            f"--checkpoint={folder}",
            f"--input={folder}/one.jsonl",
            f"--output={folder}/o.jsonl",
        ]
        command = [sys.executable, "-m", "negjax.predict", *flags]
        first, again = [], []
        for index in range(repeats):
            environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / f"cache{index}")}
            run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
            first.append(seconds(run))
            again.append(seconds(run))
    return warm | {"first_command_seconds": spread(first), "later_command_seconds": spread(again)}


def save_untrained(settings: Settings, folder: Path) -> Workload:
    """Saves a graph parser with random weights, which is as fast as a trained one."""
    work = Workload(settings)
    model = ModelFolder(folder)
    weights = work.weights()
    for name in {"arcs", "labels"} & set(weights):
        weights[name]["biaffine"]["bias"][0] = 1e3  # No arc, as for most pairs of a trained model.
    model.save_model(work.model, range(1))
    model.save_best(BestWeights(jax.tree.map(lambda x: x[None], weights), (BestEpoch(0, 0, 0, 0),)))
    return work


def in_process(settings: Settings, folder: Path, repeats: int) -> dict[str, Any]:
    """Saves a model and a sentence of median length, and times a resolver that has compiled."""
    work = save_untrained(settings, folder)
    with_rows = [sentence for sentence in work.dev if work.model.rows(sentence, settings.network)]
    one = [sorted(with_rows, key=lambda sentence: len(sentence.tokens))[len(with_rows) // 2]]
    negjax.write(one, folder / "one.jsonl")
    resolve = negjax.load(folder).resolve
    times = time_interleaved(
        {"all": partial(resolve, work.dev), "one": partial(resolve, one)}, repeats
    )
    tokens = sum(len(sentence.tokens) for sentence in work.dev)
    return {
        "sentences": len(work.dev),
        "tokens_a_second": spread(tokens / value for value in times["all"]),
        "one_sentence_seconds": spread(times["one"]),
    }
