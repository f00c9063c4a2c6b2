"""`python -m benchmarks.models`: trained models' accuracy, training time and prediction speed."""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import negjax
from benchmarks.sections.prediction import save_untrained
from benchmarks.timing import isolated, time_interleaved
from distillation import scores
from negjax import api, datasets, files, stored
from negjax.checked import items
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.config import DataSettings
from negjax.flags import Flag
from negjax.machine import environment
from negjax.models.manifest import BUNDLED, IN_RUN
from negjax.reports.systems import read_run, score_of
from negjax.runs.settings import Settings
from negjax.views.table_formats import Table, markdown

_STAND_INS = Path("runs/benchmarks/stand_ins")


def words_a_second(
    folders: list[str], dataset: str, repeats: int, negated: bool
) -> dict[str, list[float]]:
    """How fast each run's chosen seed resolves the development set, once it has compiled."""
    dev = datasets.load(DataSettings(dataset=dataset, score_test=False)).splits["dev"]
    dev = [sentence for sentence in dev if sentence.negations or not negated]
    calls = {folder: partial(_resolver(folder).resolve, dev) for folder in folders}
    words = sum(len(sentence.tokens) for sentence in dev)
    return {
        name: [words / t for t in times] for name, times in time_interleaved(calls, repeats).items()
    }


def _resolver(folder: str) -> negjax.Resolver:
    """Loads a run's model. A published run has no weights, so a model of its shape stands in."""
    if folder == BUNDLED or Path(folder, IN_RUN).exists():
        return negjax.load(folder)
    flags = read_run(folder).results["settings"]
    settings = Settings.of(**flags)
    if settings.system == "two_pass":
        return negjax.load(_train_briefly(flags, _STAND_INS / Path(folder).name))
    with tempfile.TemporaryDirectory() as stand_in:
        save_untrained(settings, Path(stand_in))
        return negjax.load(stand_in)


def _train_briefly(flags: dict[str, Any], stand_in: Path) -> Path:
    """Trains a stand-in for a two-pass parser, with just one epoch for the second pass.

    The first pass is trained in full, since the cues that it finds decide how much work prediction
    takes.
    """
    brief: dict[str, Any] = {"epochs": 1, "num_seeds": 1, "score_test": False, "reuse": ""}
    api.fit(stand_in, **flags | brief)
    return stand_in


def _read_summary(folder: str) -> tuple[list[dict[str, Any]], float]:
    """Each seed's scores on the evaluation set, and the seconds of training."""
    if folder == BUNDLED:
        card = stored.read_json(scores.SCORES, scores.VERSION)
        return [card["conan_doyle"]["test"]], card["training_seconds"]
    run = read_run(folder)
    return [seed["test"] for seed in run.results["seeds"] if "test" in seed], run.seconds


def table(folders: list[str], speeds: dict[str, list[float]], note: str) -> Table:
    """Builds a row for each run. Each speed is also given relative to the first run's, by round."""
    rows = []
    for folder in folders:
        tests, seconds = _read_summary(folder)
        rates = speeds[folder]
        by_measure = ([score_of(test, m) for test in tests] for m in ("CUE", "FN", "FN B"))
        ratios = [speed / first for speed, first in zip(rates, speeds[folders[0]], strict=True)]
        rows.append(
            [
                Path(folder).name,
                str(len(tests)),
                *(f"{statistics.fmean(x):.1f}" if x else "" for x in by_measure),
                f"{seconds / 60:.0f}",
                f"{statistics.median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})",
                f"{statistics.median(ratios):.2f}",
            ]
        )
    heading = [
        "Run",
        "Seeds",
        "Cues",
        "FN",
        "FN B",
        "Minutes to train",
        "Words a second",
        "Ratio",
    ]
    return Table("Accuracy and speed", note, heading, rows, labels=1)


def _run(runs: str, dataset: str, negated: bool, repeats: int, output: str) -> None:
    folders = items(runs)
    machine = environment("jax")
    rounds = max(repeats, 1)
    speeds = isolated(words_a_second, folders, dataset, rounds, negated)
    note = (
        "Scores are means over the seeds, on the evaluation set. The training time is the whole "
        "run's, for all its seeds, on a machine that may be shared. Prediction is one seed on the "
        f"{'negated sentences of the ' if negated else ''}development set of {dataset}: the median "
        f"and range of {rounds} rounds in turns, on "
        f"{machine['cores']} cores of {machine['processor']} with JAX {machine['jax']}."
    )
    text = markdown("Models", [table(folders, speeds, note)])
    files.write_text(Path(output), text)
    print(text, end="")


COMMAND = Command(
    name="python -m benchmarks.models",
    summary="Time the predictions of trained models, and list them with their scores.",
    example="python -m benchmarks.models --runs=runs/no_syntax,runs/two_pass",
    groups={
        "Run": [
            Flag("runs", "", "Training folders or bundled, with commas between.", required=True),
            Flag("dataset", DataSettings.dataset, "The corpus whose development set is resolved."),
            Flag("negated", False, "Resolve only the sentences that have a negation."),
            Flag("repeats", 3, "Timed rounds, after one that compiles."),
            Flag("output", "runs/benchmarks/models.md", "Where the table goes."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
