"""`python -m benchmarks.models`: trained models' accuracy, training time and prediction speed."""

import statistics
import sys
from functools import partial
from pathlib import Path

import negjax
from benchmarks.timing import in_turns, isolated
from negjax import datasets, files
from negjax.checked import items
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.config import DataSettings
from negjax.reports.systems import pool, read_run
from negjax.runs.results import environment
from negjax.views.documents import Table, markdown


def words_a_second(folders: list[str], dataset: str, repeats: int) -> dict[str, list[float]]:
    """How fast each run's chosen seed resolves the development set, once it has compiled."""
    dev = datasets.load(DataSettings(dataset=dataset, score_test=False)).splits["dev"]
    calls = {folder: partial(negjax.load(folder).resolve, dev) for folder in folders}
    words = sum(len(sentence.tokens) for sentence in dev)
    return {name: [words / t for t in times] for name, times in in_turns(calls, repeats).items()}


def table(folders: list[str], speeds: dict[str, list[float]], note: str) -> Table:
    """A row for each run. Speeds are also given as ratios to the first one's, round by round."""
    rows = []
    for folder in folders:
        run, own = read_run(folder), speeds[folder]
        (system,) = pool([run])
        scores = (system.scores("test", measure) for measure in ("CUE", "FN", "FN B"))
        ratios = [ours / first for ours, first in zip(own, speeds[folders[0]], strict=True)]
        rows.append(
            [
                f"{system.place.system}; {system.place.cues} cues",
                str(len(system.seeds)),
                *(f"{statistics.fmean(x):.1f}" if x else "" for x in scores),
                f"{run.results['training_seconds'] / 60:.0f}",
                f"{statistics.median(own):,.0f} ({min(own):,.0f} to {max(own):,.0f})",
                f"{statistics.median(ratios):.2f}",
            ]
        )
    heading = [
        "System",
        "Seeds",
        "Cues",
        "FN",
        "FN B",
        "Minutes to train",
        "Words a second",
        "Ratio",
    ]
    return Table("Accuracy and speed", note, heading, rows, labels=1)


def _run(runs: str, dataset: str, repeats: int, output: str) -> None:
    folders, machine = items(runs), environment("jax")
    speeds = isolated(words_a_second, folders, dataset, max(repeats, 1))
    note = (
        "Scores are means over the seeds, on the evaluation set. Training is of all seeds, "
        "whatever else the machine was doing. Prediction is one seed on the development set of "
        f"{dataset}: the median and range of {max(repeats, 1)} rounds in turns, on "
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
            Flag("runs", "", "Training folders, with commas between.", required=True),
            Flag("dataset", DataSettings.dataset, "The corpus whose development set is resolved."),
            Flag("repeats", 3, "Timed rounds, after one that compiles."),
            Flag("output", "runs/benchmarks/models.md", "Where the table goes."),
        ]
    },
    run=_run,
)

if __name__ == "__main__":
    sys.exit(exit_status(lambda: COMMAND(sys.argv[1:])))
