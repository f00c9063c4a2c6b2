"""Makes one result of several runs: of their seeds, or of the folds of a cross-validation."""

import hashlib
import logging
import os
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from negjax import files, stored
from negjax.config import describe
from negjax.errors import NegjaxError, SettingsError
from negjax.models import own_files
from negjax.models.manifest import copy_model, load_system, pipeline_of
from negjax.runs import inputs
from negjax.runs.folder import REPLACEMENT, TRAINED_ON, TURNS, RunFolder, fold_name
from negjax.runs.request import other_settings, seeds_of
from negjax.runs.results import Description, Results, Splits, assemble, best_on_dev
from negjax.runs.run import conclude
from negjax.runs.settings import SEED_SETTINGS, Settings
from negjax.spacy_input import with_pipeline
from negjax.tasks import Task

_log = logging.getLogger(__name__)


def merge(paths: Sequence[files.PathLike], output_dir: files.PathLike, **data: str) -> Results:
    """Makes a new run of the seeds of the runs at or below `paths`, which stay as they are.

    `data` has any new paths of the runs' `train_file`, `dev_file` and `test_file`.
    """
    folder = RunFolder(output_dir)
    parts = _find_runs(paths, folder.path)
    if len(parts) < 2:
        raise SettingsError(f"--runs names {len(parts)} run(s), and merging needs two or more.")
    results = [x.results() if x.has_run() else x.stored_results() for x in parts]
    _check_mergeable(parts, results)
    folds = range(1, len(results[0].get("fold_scores", ())) + 1)
    if folds and not (folder.is_finished() or folder.has_run()):
        by_fold = []
        for name in map(fold_name, folds):
            by_fold.append(merge([x.path / name for x in parts], folder.path / name, **data))
        return folder.finish(pool_folds(by_fold, _task_of(results[0])))
    gold = _load_gold(results[0], data)
    with folder.locked():
        folder.take_files_of(folder.replacement)
        if folder.is_finished() and _sources_of(results) == _merged_from(folder):
            _log.info("%s holds these runs, merged.", folder.path)
            return folder.results()
        if folder.has_run() or folder.is_finished():
            raise NegjaxError(f"{folder.path}: holds another run. Choose another --output_dir.")
        return _merge(parts, results, gold, folder)


def merge_turns(parts: Sequence[RunFolder], folder: RunFolder, settings: Settings) -> Results:
    """Replaces the run in a locked folder by that of all the parts, of which it may be one."""
    results = [part.results() for part in parts]
    _check_mergeable(parts, results)
    data = {name: settings.flat()[name] for name in inputs.DATA if name in settings.flat()}
    return _merge(parts, results, _load_gold(results[0], data), folder)


def is_merged_into(part: RunFolder, folder: RunFolder) -> bool:
    """Whether a folder's finished run was made of this part."""
    return folder.is_finished() and any(x["id"] == part.run_id() for x in _merged_from(folder))


def _difference(run: Description, other: Description) -> str:
    """Says how a run differs from another in more than its seeds, or else returns nothing."""
    settings = Settings.of(**other["settings"])
    own = {n: x for n, x in other_settings(run, settings).items() if n not in SEED_SETTINGS}
    if own:
        theirs = {name: settings.flat()[name] for name in own}
        return f"it has {describe(own)} against {describe(theirs)}"
    hashes, others = run["fingerprints"], other["fingerprints"]
    if hashes.keys() != others.keys():
        return "only one of them was scored on a test set"
    if splits := [split for split in hashes if hashes[split] != others[split]]:
        return f"it has other {' and '.join(splits)} data"
    # A pass that is reused was trained with the run's own settings, so only its data can differ.
    digests = {name: x for name, x in other["inputs"].items() if name != "reuse"}
    if changed := inputs.changed_inputs(run, settings, digests):
        return f"the content of its {describe(changed)} is different"
    if _reused_data(run) != _reused_data(other):
        return "it has reused other passes"
    extensions = [x["sources"].get("extended_from") for x in (run, other)]
    if settings.training.schedule == "linear" and extensions[0] != extensions[1]:
        return "it was extended differently, which changes a linear schedule"
    return ""


def _reused_data(run: Description) -> dict[str, str]:
    return {name: origin["train"] for name, origin in run["sources"].get("reused", {}).items()}


def _task_of(run: Description) -> Task:
    return Settings.of(**run["settings"]).spec.training_class().task


def _sources_of(results: Sequence[Results]) -> list[dict[str, Any]]:
    sources = [{"id": run["id"], "model": run["model"], "seeds": seeds_of(run)} for run in results]
    return sorted(sources, key=lambda source: source["seeds"])


def _merged_from(folder: RunFolder) -> list[dict[str, Any]]:
    return list(folder.stored_results()["sources"].get("merged_from", ()))


def _find_runs(paths: Sequence[files.PathLike], output: Path) -> list[RunFolder]:
    """Returns the run in each folder, or else those at any depth below it, apart from `output`."""
    found: list[RunFolder] = []
    for path in map(files.expanded, paths):
        before = len(found)
        for name, subfolders, _ in os.walk(path, followlinks=True):
            run = RunFolder(name)
            is_output = run.path.resolve() == output.resolve() and run.path != path
            if is_output or run.has_run() or run.is_finished():
                found += [] if is_output else [run]
                subfolders.clear()
            subfolders[:] = sorted(set(subfolders) - {REPLACEMENT})
            if TURNS in subfolders:
                found.append(run)
                subfolders.clear()
        if len(found) == before:
            raise NegjaxError(f"{path}: there is no run here. Check the path.")
    for run in found:
        if not run.is_finished():
            raise NegjaxError(f"{run.path}: this run has not finished. Run its command again.")
        if output.resolve().is_relative_to(run.path.resolve()):
            raise SettingsError(f"{output}: this is within a run. Choose another --output_dir.")
    return found


def _check_mergeable(parts: Sequence[RunFolder], results: Sequence[Results]) -> None:
    owners: dict[int, Path] = {}
    for part, run in zip(parts, results, strict=True):
        if "seed" not in run["settings"]:
            raise NegjaxError(f"{part.path}: --system={run['system']} has no seeds to merge.")
        if cause := _difference(run, results[0]):
            raise NegjaxError(
                f"{part.path}: this run differs from {parts[0].path} in more than its seeds, as "
                f"{cause}. Merge only runs of one experiment."
            )
        for seed in seeds_of(run):
            if seed in owners:
                raise NegjaxError(
                    f"{part.path}: this run has seed {seed}, and so has {owners[seed]}. Leave one "
                    "out, or train it with another --seed."
                )
            owners[seed] = part.path


def _load_gold(run: Description, paths: Mapping[str, str]) -> Splits:
    """Reads the splits that a run was scored on, on which its ensemble is scored too."""
    settings = Settings.of(**run["settings"] | dict(paths))
    try:
        data = _task_of(run).load(settings.data)
    except NegjaxError as error:
        raise NegjaxError(
            f"{error} The ensemble is scored on the runs' data, so if that has moved, give its "
            "--train_file, --dev_file and --test_file."
        ) from None
    fingerprints = data.fingerprints()
    splits = [split for split in run["fingerprints"] if split != "train"]
    if other := [x for x in splits if fingerprints.get(x) != run["fingerprints"][x]]:
        raise NegjaxError(
            f"{data.source}: this is not the {other[0]} data that the runs were scored on. Restore "
            "that, or give its path."
        )
    return {split: data.splits[split] for split in splits}


def _merge(
    parts: Sequence[RunFolder], results: Sequence[Results], gold: Splits, folder: RunFolder
) -> Results:
    """Builds the merged run beside any that is in the folder, and then puts it in that one's place.

    Each seed keeps its scores, and the chosen one its predictions and calibration. So only the
    ensemble has to be scored.
    """
    seeds = sorted((seed for run in results for seed in run["seeds"]), key=lambda x: x["seed"])
    chosen = best_on_dev(seeds, results[0]["main_measure"])
    part, run = next(x for x in zip(parts, results, strict=True) if chosen in x[1]["seeds"])
    description = part.description()
    settings = Settings.of(**run["settings"]).with_seeds(x for y in results for x in seeds_of(y))
    training_class = settings.spec.training_class()
    folder.check_free(gold)
    merged = folder.replacement
    folder.discard(merged)
    description["id"] = uuid.uuid4().hex
    description["settings"] = settings.flat()
    description["given"] = sorted({*run["given"], *SEED_SETTINGS})
    description["sources"] = run["sources"] | {"merged_from": _sources_of(results)}
    description["predictions"] = {}
    merged.describe(description)

    _log.info("Merging %d seeds, and scoring their ensemble.", settings.training.num_seeds)
    copy_model(part.model_path, merged.model_path)
    training_class.join_seeds(settings, parts, merged)
    own_files.copy(filter(stored.exists, [part.path / TRAINED_ON]), part.path, merged.path)
    paths = {split: part.predictions_path(split, run) for split in gold}
    texts = {split: files.read_bytes(path).decode() for split, path in paths.items() if path}
    merged.write_predictions(texts)
    model = merged.model_path / settings.spec.subfolder
    system = load_system(model, ensemble=True, precision=settings.training.precision)
    system = with_pipeline(system, pipeline_of(model))
    ensemble = None
    if len(seeds) > 1:
        ensemble = {x: training_class.task.score(gold[x], system.resolve(gold[x])) for x in gold}

    rest: dict[str, Any] = {x: run.get(x) for x in ("environment", "adaptation") if x in run}
    rest["training_seconds"] = sum(own["training_seconds"] for own in results)
    if diverged := [seed for own in results for seed in own.get("diverged", ())]:
        rest["diverged"] = diverged
    return conclude(merged, folder, seeds, ensemble, **rest)


def pool_folds(by_fold: Sequence[Results], task: Task) -> Results:
    """Returns the results of a cross-validation, from those of its folds."""

    def scores(parts: Sequence[Any]) -> dict[str, Any]:
        return {split: task.pool([part[split] for part in parts]) for split in ("dev", "test")}

    def fingerprint(split: str) -> str:
        joined = "".join(results["fingerprints"][split] for results in by_fold)
        return hashlib.sha256(joined.encode()).hexdigest()

    first = by_fold[0]
    description: Any = {key: first.get(key) for key in Description.__annotations__}
    description |= {"id": None, "predictions": {}, "settings": first["settings"] | {"fold": 0}}
    description["fingerprints"] = {split: fingerprint(split) for split in first["fingerprints"]}
    # A seed that diverged at once in any fold has no score there, and so none on the whole.
    tables = [{seed["seed"]: seed for seed in results["seeds"]} for results in by_fold]
    by_seed = [[x[seed] for x in tables] for seed in tables[0] if all(seed in x for x in tables)]
    ensembles = [results["ensemble"] for results in by_fold]
    return assemble(
        description,
        [{"seed": parts[0]["seed"], "epoch": None} | scores(parts) for parts in by_seed],
        scores(ensembles) if all(ensembles) else None,
        model=None,
        environment=first["environment"],
        training_seconds=sum(results["training_seconds"] for results in by_fold),
        fold_scores=[results["summary"]["test"] for results in by_fold],
    )
