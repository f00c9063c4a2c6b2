"""Finds finished runs, and pools those that differ only in their seeds."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from negjax import files, stored
from negjax.config import describe
from negjax.datasets.hub import without_commit
from negjax.errors import NegjaxError
from negjax.runs.folder import REPLACEMENT, RUN, TURNS, fold_name
from negjax.runs.inputs import DATA, INPUTS
from negjax.runs.results import (
    Results,
    Seed,
    best_on_dev,
    cue_setting,
    is_results,
    read_results,
    training_data,
)
from negjax.runs.settings import SEED_SETTINGS, non_default

SPLITS = ("dev", "test")
SHERLOCK = "sherlock"
NO_SYNTAX = "no syntax"
TWO_PASS = "two-pass"
_ORDER = (SHERLOCK, NO_SYNTAX, "sumoh", "scatt", "gcn", TWO_PASS)
# The settings that a table row already shows, or that may differ between pooled runs. Any other
# setting that differs from its default is part of the system's recipe.
_NOT_IN_RECIPE = {
    *("system", "score_test", *DATA),
    *("language", "speculation", "folds", "fold"),
    *("gold_cues", "syntax", "learn_syntax", "semantics", "graph_layer"),
    *(*SEED_SETTINGS, "reuse", "precision"),
}
# A recipe is not split at a flag within a remark, or before the hash that follows an input's name.
_NEXT_PART = re.compile(r" (?=--(?![^(]*\))|\((?!\w{6}\)))")
_GRAPHS = {"syntax": "syntax", "learn_syntax": "learned syntax", "semantics": "semantics"}

_T = TypeVar("_T")
_Key = TypeVar("_Key")
_log = logging.getLogger(__name__)


class Place(NamedTuple):
    """The key of a table row: the cue setting, the dataset's name and the system's.

    `cues` is `gold` or `predicted`, or empty if the task is not negation.
    """

    cues: str
    data: str
    system: str

    def paper_order(self) -> tuple[bool, str, int, str]:
        """Sorts by dataset, with Conan Doyle first, and then in the paper's order of systems."""
        layer = self.system.partition(",")[0]
        rank = _ORDER.index(layer) if layer in _ORDER else len(_ORDER)
        return not self.data.startswith("conan_doyle"), self.data, rank, self.system


@dataclass(frozen=True, eq=False)
class Run:
    """A finished run: its folder, and the contents of its `results.json`.

    In `results`, a report may have renamed the data and other inputs. `as_stored` keeps the names.
    """

    folder: Path
    results: Results
    as_stored: Results

    @property
    def settings(self) -> dict[str, Any]:
        """The run's settings, by their flags' names."""
        return self.results["settings"]

    @property
    def vectors(self) -> str:
        """The description of the run's word vectors, without the number of vectors at its end."""
        return str(self.results["sources"]["vectors"]).rsplit(" (", 1)[0]

    @property
    def seconds(self) -> int:
        """The time that it took to train all the seeds."""
        return int(self.results["training_seconds"])

    @property
    def fold_folders(self) -> list[Path]:
        """The folders of the runs that these results pool, if they are a cross-validation's."""
        folds = len(self.results.get("fold_scores", ()))
        return [self.folder / fold_name(fold) for fold in range(1, folds + 1)]


@dataclass(frozen=True, eq=False)
class System:
    """The pooled runs and seeds of one configuration.

    `recipe` lists the non-default flags that `place` does not show. It is empty if there are none.
    """

    place: Place
    recipe: str
    runs: tuple[Run, ...]
    seeds: tuple[Seed, ...]

    @property
    def recipe_parts(self) -> set[str]:
        """The recipe's flags, and its remarks in brackets."""
        return set(_NEXT_PART.split(self.recipe)) - {""}

    @property
    def main_measure(self) -> str:
        """The measure that chooses among seeds and systems."""
        return self.runs[0].results["main_measure"]

    @property
    def measures(self) -> list[str]:
        """The names of the task's measures."""
        return list(self.seeds[0]["dev"]["measures"]) + ["FN B"] * bool(self.place.cues)

    @property
    def chosen(self) -> Seed:
        """The results of the seed with the best development score. The lowest seed wins a tie."""
        return best_on_dev(self.seeds, self.main_measure)

    @property
    def dev_score(self) -> float:
        """The chosen seed's main measure on the development set."""
        return score_of(self.chosen["dev"], self.main_measure)

    def is_a(self, kind: str) -> bool:
        """Whether the system is of a kind such as `SHERLOCK` or `TWO_PASS`, whatever its inputs."""
        return self.place.system.partition(",")[0] == kind

    def scores(self, split: str, measure: str) -> list[float]:
        """Returns every seed's F1, or an empty list if the split was not scored."""
        return [score_of(seed[split], measure) for seed in self.seeds if split in seed]

    def fingerprint(self, split: str) -> str | None:
        """Returns the hash that identifies a split's data, or None if the split was not scored."""
        return self.runs[0].results["fingerprints"].get(split)


def grouped(items: Iterable[_T], key: Callable[[_T], _Key]) -> dict[_Key, list[_T]]:
    """Returns the items that have each key. Both the keys and the items keep their order."""
    groups: dict[_Key, list[_T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def score_of(scores: Mapping[str, Any], measure: str) -> float:
    """Returns one of a task's measures, or the strict `FN B` of negation."""
    if measure == "FN B":
        return float(scores["rows"]["full_negation_b"]["f1"])
    return float(scores["measures"][measure])


def read_run(path: files.PathLike) -> Run:
    """Reads a run, given its training folder or its `results.json`."""
    file = files.expanded(path)
    file = file / stored.RESULTS if file.is_dir() else file
    results = read_results(file)
    copy = results | {"settings": dict(results["settings"]), "sources": dict(results["sources"])}
    return Run(file.parent, copy, results)


def find_runs(paths: Sequence[files.PathLike], may_lack: Callable[[Path], bool]) -> list[Run]:
    """Reads every finished run in or under the given folders.

    A folder without any is an error, unless `may_lack` is true of it.
    """
    found: dict[Path, Path] = {}
    for path in map(files.expanded, paths):
        result_files = [path] if path.is_file() and not may_lack(path) else []
        for folder, subfolders, names in os.walk(path, followlinks=True):
            subfolders[:] = sorted(set(subfolders) - {REPLACEMENT, TURNS})
            file = Path(folder, stored.RESULTS)
            if file.name in names and (RUN in names or is_results(file)):
                result_files.append(file)
            elif file.name in names:
                _log.warning("%s is not from a run of negjax, and is left out.", file)
            elif RUN in names:
                _log.warning("%s has not finished, and is left out.", folder)
        if not (result_files or may_lack(path)):
            raise NegjaxError(f"{path}: there is no finished run here. Check the path.")
        found |= {file.resolve(): file for file in result_files}
    runs = [read_run(file) for file in found.values()]
    pooled = {run.folder.resolve() for run in runs if run.fold_folders}
    runs = [x for x in runs if not (x.settings.get("fold") and x.folder.resolve().parent in pooled)]
    for same_data in grouped(runs, _data_version).values():
        _rename_by_content(same_data)
    return runs


def _rename_by_content(runs: Sequence[Run]) -> None:
    """Gives the same data or input one name in runs that share their training and dev sets."""
    vectors: dict[object, str] = {}
    for run in runs:
        origin = tuple(run.results["inputs"].get(name) for name in ("vectors", "init_from"))
        if None not in origin:
            sources = run.results["sources"]
            sources["vectors"] = vectors.setdefault(origin, sources["vectors"])
    # The first name is the one that is kept, and a corpus's own name is preferred to a path.
    runs = sorted(runs, key=lambda run: bool(run.settings["train_file"]))
    for first, *others in grouped(runs, _test_fingerprint).values():
        for run in others:
            run.settings.update({x: first.settings[x] for x in DATA if x in run.settings})
            for key in ("sentences", "is_altered"):
                run.results["sources"][key] = first.results["sources"][key]
    for flag in INPUTS:
        _rename_input(flag, [run for run in runs if flag in run.settings])


def _rename_input(flag: str, runs: Sequence[Run]) -> None:
    """Gives an input its first name, and the start of its hash if other content has that name."""
    names: dict[str, str] = {}
    digests: dict[str, set[str | None]] = defaultdict(set)
    for run in runs:
        digest = run.results["inputs"].get(flag)
        name = without_commit(run.settings[flag])
        run.settings[flag] = name if digest is None else names.setdefault(digest, name)
        digests[run.settings[flag]] |= {digest} - {None, ""}
    for run in runs:
        if (digest := run.results["inputs"].get(flag)) and len(digests[run.settings[flag]]) > 1:
            run.settings[flag] += f" ({digest[:6]})"


def pool(runs: Iterable[Run]) -> list[System]:
    """Groups runs into one system per configuration and dataset. A repeated seed counts once."""
    places = {run: _place(run.results) for run in runs}
    versions = defaultdict(set)
    tests: dict[object, set[str]] = defaultdict(set)
    vectors = defaultdict(set)
    for run, place in places.items():
        versions[place.data].add(_data_version(run))
        tests[place.data, _data_version(run)] |= {_test_set(run)} - {""}
        vectors[place, _data_version(run), _recipe(run)].add(run.vectors)
    precisions = {run.settings.get("precision") for run in places} - {None}
    groups = defaultdict(list)
    for run, place in places.items():
        # If runs differ in precision, vectors or data, extend their names to show it.
        recipe = _recipe(run)
        has_other_vectors = len(vectors[place, _data_version(run), recipe]) > 1
        if len(precisions) > 1 and (precision := run.settings.get("precision")):
            recipe = f"{recipe} --precision={precision}".strip()
        if has_other_vectors:
            recipe = f"{recipe} (vectors: {run.vectors})".strip()
        data = place.data
        if len(versions[place.data]) > 1:
            data += f" ({_data_version(run)})"
        if len(tests[place.data, _data_version(run)]) > 1 and _test_set(run):
            data += f", tested on {_test_set(run)}"
        groups[place._replace(data=data), recipe, _test_fingerprint(run)].append(run)
    return [
        System(place, recipe, tuple(members), _distinct_seeds(members))
        for (place, recipe, _), members in groups.items()
    ]


def _recipe(run: Run) -> str:
    """Lists a run's non-default flags, and any pass that it reused from other training data."""
    changed = non_default(run.settings)
    if changed.get("lstm_layers") == 0:
        changed = {n: x for n, x in changed.items() if n == "lstm_layers" or n[:5] != "lstm_"}
    if changed.get("gold_cues"):
        # With gold cues, sentences without a negation are skipped and there is no cue pass, so
        # the settings for those have no effect.
        changed = {n: x for n, x in changed.items() if not n.startswith(("unnegated_", "cue_"))}
    flags = describe({name: value for name, value in changed.items() if name not in _NOT_IN_RECIPE})
    if run.settings.get("schedule") == "linear":  # Then extending changes a run.
        for earlier in run.results["sources"].get("extended_from", ()):
            flags += f" (extended from {describe(earlier)})"
    for name, origin in run.results["sources"].get("reused", {}).items():
        # The origin of a `--cue_checkpoint` has no fingerprint, and is among the flags.
        if origin["train"] not in ("", run.results["fingerprints"]["train"]):
            flags += f" ({name} trained on {origin['sentences']}, {origin['train'][:6]})"
    return flags


def _data_version(run: Run) -> str:
    """Abbreviates the data fingerprints in `run.json`, to tell apart datasets of the same name."""
    return "-".join(run.results["fingerprints"][split][:6] for split in ("train", "dev"))


def _test_fingerprint(run: Run) -> str | None:
    return run.results["fingerprints"].get("test")


def _test_set(run: Run) -> str:
    """Names a run's test set, if it has one, and abbreviates its fingerprint."""
    fingerprint = _test_fingerprint(run)
    name = run.settings["test_file"] or "its test set"
    return f"{name} ({fingerprint[:6]})" if fingerprint else ""


def _place(results: Results) -> Place:
    settings = results["settings"]
    graphs = " and ".join(name for flag, name in _GRAPHS.items() if settings.get(flag))
    if results["system"] == SHERLOCK:
        system = SHERLOCK if graphs == "syntax" else f"{SHERLOCK}, {graphs or NO_SYNTAX}"
    elif results["system"] == "two_pass":
        system = f"{TWO_PASS}, {Path(settings['encoder']).name or 'BiLSTM'}"
        system += f", {settings['graph_layer']}, {graphs}" if graphs else ""
    elif results["system"] != "graph_parser":
        system = results["system"]
    elif graphs or settings["gold_cues"]:
        system = f"{settings['graph_layer']}, {graphs or NO_SYNTAX}"
    else:
        system = NO_SYNTAX
    return Place(cue_setting(results), training_data(results), system)


def _distinct_seeds(runs: Iterable[Run]) -> tuple[dict[str, Any], ...]:
    seeds: dict[int, dict[str, Any]] = {}
    for run in runs:
        for seed in run.results["seeds"]:
            if seeds.setdefault(seed["seed"] or 0, seed) is not seed:
                _log.warning("%s repeats a seed of another run, which is counted once.", run.folder)
    return tuple(seed for _, seed in sorted(seeds.items()))
