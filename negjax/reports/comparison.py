"""Compares any two systems, each given as a finished run or as a file of predictions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from negjax import datasets, files, formats, stored
from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError, SettingsError
from negjax.reports.systems import Run, read_run
from negjax.runs.folder import RunFolder
from negjax.runs.results import NEGATION, Results, chosen_seed, cue_setting, is_results, split_name
from negjax.scoring.bootstrap import Difference, paired_bootstrap
from negjax.scoring.report import score


class Side(NamedTuple):
    """One of the systems: its name, the data it is scored on, and `gold` or `predicted` cues.

    The cue setting of a file of predictions is `unknown`.
    """

    name: str
    data: str
    cues: str


class Compared(NamedTuple):
    """The two systems, and their difference in each measure."""

    sides: tuple[Side, Side]
    differences: dict[str, Difference]


class _Gold(NamedTuple):
    name: str
    sentences: Sequence[Sentence]


def compare(
    first: files.PathLike,
    second: files.PathLike,
    gold: files.PathLike | None,
    split: str | None,
    samples: int,
    seed: int,
) -> Compared:
    """Runs the paired bootstrap. A run is represented by the seed that was chosen on dev."""
    runs = [_as_run(system) for system in (first, second)]
    if split and not any(runs):
        raise SettingsError("--split is for runs, and files of predictions are scored whole.")
    given = None if gold is None else _Gold(str(gold), formats.read(gold))
    (first_side, first_counts), (second_side, second_counts) = (
        _of_run(str(system), run, given, split) if run else _of_predictions(system, given)
        for system, run in zip((first, second), runs, strict=True)
    )
    (differences,) = paired_bootstrap([(first_counts, second_counts)], samples, seed)
    return Compared((first_side, second_side), differences)


def _as_run(system: files.PathLike) -> Run | None:
    path = files.expanded(system)
    if path.is_dir():
        if not (path / stored.RESULTS).exists():
            raise NegjaxError(f"{system}: there is no finished run here. Wait for training to end.")
    elif not (path.is_file() and is_results(path)):
        return None
    run = read_run(path)
    if (task := run.results["task"]) != NEGATION:
        raise NegjaxError(f"{path}: this run's task is {task}, so it has no scores for negations.")
    return run


def _of_predictions(path: files.PathLike, gold: _Gold | None) -> tuple[Side, dict[str, Any]]:
    predictions = formats.read(path)
    if gold is None:
        raise SettingsError(f"{path}: these are predictions. Give --gold to score them against.")
    return Side(str(path), gold.name, "unknown"), score(gold.sentences, predictions).with_counts()


def _of_run(
    name: str, run: Run, gold: _Gold | None, split: str | None
) -> tuple[Side, dict[str, Any]]:
    results = run.results
    cues = cue_setting(results)
    if (split or not gold) and (split or "test") not in results["summary"]:
        choices = " or ".join(f"--split={x}" for x in results["summary"])
        raise NegjaxError(f"{name}: this run has no {split or 'test'!r} scores. Choose {choices}.")
    chosen = chosen_seed(results)
    if not gold:
        return Side(name, split_name(results, split or "test"), cues), chosen[split or "test"]

    splits = [split] if split else list(results["summary"])
    for candidate in splits:
        side = Side(name, f"{gold.name} ({candidate})", cues)
        if results["fingerprints"][candidate] == datasets.fingerprint(gold.sentences):
            return side, chosen[candidate]
        # The gold may be the same sentences with other annotation, or in a format that has less.
        predicted = _predictions(run.folder, candidate, results)
        if [x.forms for x in predicted] == [x.forms for x in gold.sentences]:
            return side, score(gold.sentences, predicted).with_counts()
    raise NegjaxError(
        f"{name}: the sentences of {gold.name} are not this run's {' or '.join(splits)} set. Use "
        "predict on them, and compare the predictions."
    )


def _predictions(folder: Path, split: str, results: Results) -> list[Sentence]:
    path = RunFolder(folder).predictions_path(split, results)
    return formats.read(path) if path else []
