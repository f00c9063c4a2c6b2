"""Finds finished runs, and pools those that differ only in their seeds."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from negjax import files, stored
from negjax.config import describe, non_default
from negjax.errors import NegjaxError
from negjax.runs.folder import RUN

SPLITS = ("dev", "test")
SHERLOCK, NO_SYNTAX, TWO_PASS = "sherlock", "no syntax", "two-pass"
# The settings that a table's row shows, or that pooling spans. The rest are its recipe.
_SHOWN = {
    *("system", "dataset", "train_file", "dev_file", "test_file", "score_test"),
    *("gold_cues", "syntax", "learn_syntax", "semantics", "graph_layer"),
    *("seed", "num_seeds", "reuse"),
}
_GRAPHS = {"syntax": "syntax", "learn_syntax": "learned syntax", "semantics": "semantics"}
_KEYS = ("system", "settings", "sources", "fingerprints", "environment", "seeds")

_log = logging.getLogger(__name__)


class Place(NamedTuple):
    """Where a row belongs: the table of gold or predicted cues, its data and its system."""

    cues: str
    data: str
    system: str


@dataclass(frozen=True)
class Run:
    """A folder, and what its `results.json` holds."""

    folder: Path
    results: dict[str, Any]

    @property
    def vectors(self) -> str:
        """Which word vectors it had, without the count of those that it kept."""
        return str(self.results["sources"]["vectors"]).rsplit(" (", 1)[0]

    @property
    def seconds(self) -> int:
        """How long all its seeds took to train. The file stores that time divided by the seeds."""
        return int(self.results["training_seconds"] * len(self.results["seeds"]))


@dataclass(frozen=True, eq=False)
class System:
    """One configuration. `recipe` has the flags that its name leaves out, if any."""

    place: Place
    recipe: str
    runs: tuple[Run, ...]
    seeds: tuple[dict[str, Any], ...]

    @property
    def chosen(self) -> dict[str, Any]:
        """The seed with the best development FN; of equals, the lowest."""
        return max(self.seeds, key=lambda seed: seed["dev"]["measures"]["FN"])

    @property
    def dev_fn(self) -> float:
        """The score that the chosen seed was chosen by."""
        return float(self.chosen["dev"]["measures"]["FN"])

    def is_a(self, kind: str) -> bool:
        """Whether it is SHERLOCK, say, whatever its inputs."""
        return self.place.system.partition(",")[0] == kind

    def scores(self, split: str, measure: str) -> list[float]:
        """Every seed's F1; none if the split was not scored."""
        return [score_of(seed[split], measure) for seed in self.seeds if split in seed]

    def digest(self, split: str) -> str | None:
        """What tells one split's sentences from any others; None if it was not scored."""
        return self.runs[0].results["fingerprints"].get(split)


def score_of(scores: Mapping[str, Any], measure: str) -> float:
    """One of the paper's measures, or the strict `FN B`."""
    strict = scores["rows"]["full_negation_b"]["f1"]
    return float(strict if measure == "FN B" else scores["measures"][measure])


def read_run(path: files.PathLike) -> Run:
    """The run in a training folder, or that of a `results.json`."""
    file = files.expanded(path)
    file = file / stored.RESULTS if file.is_dir() else file
    return Run(file.parent, stored.read_json(file, stored.RUN_VERSION, *_KEYS))


def find_runs(paths: Sequence[files.PathLike]) -> list[Run]:
    """The finished runs in or under some folders."""
    found: dict[Path, Path] = {}
    for path in map(files.expanded, paths):
        own = [path] if path.is_file() else []
        for folder, subfolders, names in os.walk(path, followlinks=True):
            subfolders.sort()
            file = Path(folder, stored.RESULTS)
            if file.name in names and (RUN in names or b'"chosen_seed"' in file.read_bytes()):
                own.append(file)
            elif file.name in names:
                _log.warning("%s is not from a run of negjax, and is left out.", file)
            elif RUN in names:
                _log.warning("%s has not finished, and is left out.", folder)
        if not own:
            raise NegjaxError(f"{path}: there is no finished run here. Check the path.")
        found |= {file.resolve(): file for file in own}
    return [read_run(file) for file in found.values()]


def pool(runs: Iterable[Run]) -> list[System]:
    """A system for each configuration and data. A seed that was run twice counts once."""
    placed = [(run, _place(run.results)) for run in runs]
    versions, vectors = defaultdict(set), defaultdict(set)
    for run, place in placed:
        versions[place.data].add(_version(run))
        vectors[place, _version(run), _flags(run)].add(run.vectors)
    groups = defaultdict(list)
    for run, place in placed:  # What a name leaves ambiguous is added to it.
        recipe = _flags(run)
        if len(vectors[place, _version(run), recipe]) > 1:
            recipe = f"{recipe} (vectors: {run.vectors})".strip()
        if len(versions[place.data]) > 1:
            place = place._replace(data=f"{place.data} ({_version(run)})")
        groups[place, recipe, run.results["fingerprints"].get("test")].append(run)
    return [
        System(place, recipe, tuple(members), _distinct_seeds(members))
        for (place, recipe, _), members in groups.items()
    ]


def _flags(run: Run) -> str:
    changed = non_default(run.results["settings"])
    if changed.get("gold_cues"):  # No sentence without a negation is run, and no pass one.
        changed = {n: x for n, x in changed.items() if not n.startswith(("unnegated_", "cue_"))}
    flags = describe({name: value for name, value in changed.items() if name not in _SHOWN})
    for name, origin in run.results["sources"].get("reused", {}).items():
        if origin["train"] != run.results["fingerprints"]["train"]:
            flags += f" ({name} trained on {origin['sentences']}, {origin['train'][:6]})"
    return flags


def _version(run: Run) -> str:
    """Enough of the digests in `run.json` to tell apart data of one name."""
    return "-".join(run.results["fingerprints"][split][:6] for split in ("train", "dev"))


def _place(results: Mapping[str, Any]) -> Place:
    settings = results["settings"]
    graphs = " and ".join(name for flag, name in _GRAPHS.items() if settings.get(flag))
    if results["system"] == SHERLOCK:
        system = SHERLOCK if graphs == "syntax" else f"{SHERLOCK}, {graphs or NO_SYNTAX}"
    elif results["system"] == "two_pass":
        system = f"{TWO_PASS}, {Path(settings['encoder']).name or 'BiLSTM'}"
        system += f", {settings['graph_layer']}, {graphs}" if graphs else ""
    elif graphs or settings["gold_cues"]:
        system = f"{settings['graph_layer']}, {graphs or NO_SYNTAX}"
    else:
        system = NO_SYNTAX
    data = settings["train_file"] or settings["dataset"]
    if not settings["train_file"] and results["sources"]["sentences"].startswith(f"{data}, "):
        data += " (altered)"
    return Place("gold" if settings["gold_cues"] else "predicted", data, system)


def _distinct_seeds(runs: Iterable[Run]) -> tuple[dict[str, Any], ...]:
    seeds: dict[int, dict[str, Any]] = {}
    for run in runs:
        for seed in run.results["seeds"]:
            if seeds.setdefault(seed["seed"] or 0, seed) is not seed:
                _log.warning("%s repeats a seed of another run, which is counted once.", run.folder)
    return tuple(seed for _, seed in sorted(seeds.items()))
