"""A training folder: what it holds, and how one run's files are replaced by another's."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from negjax import files, stored
from negjax.errors import NegjaxError
from negjax.models import own_files
from negjax.models.manifest import (
    IN_RUN,
    check_results_are_of_model,
    copy_model,
    find_model,
    missing_files,
)
from negjax.runs import events, storage
from negjax.runs.results import Description, Results, read_description, read_results
from negjax.runs.settings import Settings
from negjax.stored import RESULTS, RUN_VERSION

RUN = "run.json"
METRICS = "metrics.jsonl"
TRAINED_ON = "training_sentences.hashes"
EVALUATIONS = "evaluations"  # The subfolder with the scores of `evaluate --checkpoint`.
EVALUATION_PATTERN = "evaluation-*.json"
# The subfolder in which a run trains while the finished run that it will replace stays usable.
REPLACEMENT = "unfinished-replacement"
# The subfolder with a run for each set of seeds that trains apart, until they have been merged.
TURNS = "unfinished-turns"
_LATEST = "latest"
_PREDICTIONS = {split: f"{split}.starsem" for split in ("dev", "test")}
_METRICS_VERSION = 1


def fold_name(fold: int) -> str:
    """The subfolder of a cross-validation that holds one fold's run."""
    return f"fold-{fold}"


def evaluation_files(path: Path) -> list[Path]:
    """Returns the files of scores on other corpora that are at or below a path."""
    named = [path] if path.match(EVALUATION_PATTERN) else path.rglob(EVALUATION_PATTERN)
    return [file for file in named if file.is_file() and b'"trained_on"' in file.read_bytes()]


class RunFolder:
    """Reads and writes the files of one run. Any other files in the folder are left alone."""

    def __init__(self, path: files.PathLike) -> None:
        self.path = files.expanded(path)
        self.model_path = self.path / IN_RUN
        self.latest_path = self.path / _LATEST

    @classmethod
    def of_model(cls, checkpoint: files.PathLike) -> Self | None:
        """Returns the run that a model lies in, if any."""
        model = find_model(checkpoint)
        model = model if model.name == IN_RUN else model.resolve()  # It may be a link, or `.`.
        run = cls(model.parent)
        return run if model.name == IN_RUN and run.has_run() else None

    @property
    def replacement(self) -> "RunFolder":
        """The folder of the run that is to replace this one, which may not have begun."""
        return RunFolder(self.path / REPLACEMENT)

    def locked(self) -> contextlib.AbstractContextManager[None]:
        """Checks that a run can be kept here, and keeps other runs out."""
        return storage.claimed(self.path)

    def turns(self) -> list["RunFolder"]:
        """Returns the runs that have begun in `TURNS`."""
        return [RunFolder(path.parent) for path in sorted(self.path.glob(f"{TURNS}/*/{RUN}"))]

    # ---- The description and the results ----

    def has_run(self) -> bool:
        """Whether any run has begun here."""
        return stored.exists(self.path / RUN)

    def is_finished(self) -> bool:
        """Whether there are results."""
        return stored.exists(self.path / RESULTS)

    def description(self) -> Description:
        """Reads `run.json`, which records the settings and identifies the data and other inputs."""
        return read_description(self.path / RUN)

    def run_id(self) -> str | None:
        """Returns the random id that ties the run's checkpoints and results to its description."""
        return self.description()["id"] if self.has_run() else None

    def describe(self, description: Description) -> None:
        """Writes `run.json`, and its settings as a flagfile."""
        stored.write_json(self.path / RUN, RUN_VERSION, description)
        flagfile = Settings.of(**description["settings"]).to_flagfile()
        files.write_text(self.path / stored.FLAGFILE, flagfile)

    def stored_results(self) -> Results:
        """Reads `results.json`, whichever run it is from."""
        return read_results(self.path / RESULTS)

    def results(self) -> Results:
        """Reads the finished run's results, and checks that their model is there."""
        results = self.stored_results()
        if results["id"] != self.run_id():
            raise NegjaxError(
                f"{self.path}: its {RESULTS} and its {RUN} are from different runs, as after one "
                f"was copied over another. To go on with the run of {RUN}, move {RESULTS} away."
            )
        if missing := missing_files(self.model_path):
            raise NegjaxError(
                f"{self.path}: this run has its results, but {missing[0]} is missing, so it has no "
                "model to predict with. Restore that, or train it again with --overwrite. The "
                "commands report and compare need only the results."
            )
        check_results_are_of_model(self.path)
        return results

    def finish(self, results: Results) -> Results:
        """Writes the results, which marks the run as finished, and returns them as stored."""
        stored.write_json(self.path / RESULTS, RUN_VERSION, results)
        return self.stored_results()

    # ---- Metrics and predictions ----

    def write_metrics(self, history: Sequence[dict[str, Any]]) -> None:
        """Writes a line for each set of development scores."""
        lines = (json.dumps({"format_version": _METRICS_VERSION, **x}) + "\n" for x in history)
        files.write_text(self.path / METRICS, "".join(lines))

    def read_metrics(self) -> list[dict[str, Any]]:
        """Reads those lines, if there are any."""
        path = self.path / METRICS
        if not stored.exists(path):
            return []
        try:
            return list(map(json.loads, filter(None, files.read_lines(path))))
        except ValueError:
            raise NegjaxError(f"{path}: this file is damaged. Restore it from a copy.") from None

    def write_predictions(self, texts: Mapping[str, str]) -> None:
        """Writes a *SEM file for each split, after recording the hash by which it is known."""
        self.check_free(texts)
        hashes = {
            split: hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
            for split, text in texts.items()
        }
        description = {**self.description(), "predictions": hashes}
        stored.write_json(self.path / RUN, RUN_VERSION, description)
        for split, text in texts.items():
            files.write_text(self.path / _PREDICTIONS[split], text)

    def predictions_path(self, split: str, description: Description) -> Path | None:
        """Returns the file of a split's predictions, if it is the one that a run's record names."""
        path = self.path / _PREDICTIONS[split]
        hashes = description["predictions"]
        is_named = split in hashes and path.is_file()
        return path if is_named and hashes[split] in (None, files.sha256(path)) else None

    # ---- Replacing a run ----

    def check_free(self, splits: Iterable[str], inputs: Iterable[Path] = ()) -> None:
        """Refuses a folder in which a run would replace a file that negjax did not write.

        The run would write predictions for `splits`. It must not replace its own `inputs` either.
        """
        predictions = {x: self.path / _PREDICTIONS[x] for x in splits if x in _PREDICTIONS}
        names = RESULTS, IN_RUN, _LATEST, METRICS, TRAINED_ON, stored.FLAGFILE, RUN
        paths = [*(self.path / name for name in names), *predictions.values()]
        for path in inputs:
            if any(path.resolve().is_relative_to(x.resolve()) for x in paths):
                raise NegjaxError(
                    f"{path}: the run would replace its own input. Choose another --output_dir."
                )
        if self.has_run():
            description = self._own(self.description, RUN)
            if self.is_finished():
                self._own(self.stored_results, RESULTS)
            paths = [y for x, y in predictions.items() if not self.predictions_path(x, description)]
            in_model = own_files.named_like_own(self.model_path, own_files.OF_MODEL)
            paths += [path for path in in_model if not own_files.is_from_negjax(path)]
        if foreign := next(filter(stored.exists, paths), None):
            raise NegjaxError(
                f"{foreign}: a run would replace this, and it is not from one, or has been changed "
                "since. Move it, or choose another --output_dir."
            )

    def _own(self, read: Callable[[], Description], name: str) -> Description:
        try:
            return read()
        except NegjaxError as error:
            raise NegjaxError(
                f"{error} A run would replace {name}, so otherwise choose another --output_dir."
            ) from None

    def clear(self) -> None:
        """Removes the run's files, except for `run.json`, which shows whose the rest are."""
        if not self.has_run():
            return
        description = self.description()
        predictions = filter(None, (self.predictions_path(x, description) for x in _PREDICTIONS))
        # The results go first, so that a half-cleared folder is never taken for a finished run.
        own_files.remove([self.path / RESULTS, *predictions], self.path)
        # What a link leads to may belong to another run, so only the link is removed.
        own_files.remove(filter(Path.is_symlink, (self.model_path, self.latest_path)), self.path)
        own_files.remove(self._working_files(), self.path)

    def _remove_evaluations(self, successor: str) -> None:
        """Removes the model's scores on other corpora, unless its successor is the same model."""
        own = self.stored_results()["model"] if self.is_finished() else successor
        for path in evaluation_files(self.path / EVALUATIONS) if own != successor else ():
            digest = stored.read_json(path, RUN_VERSION, "digest")["digest"]
            if own is None or digest in (None, own):
                own_files.remove([path], self.path)

    def _working_files(self) -> list[Path]:
        """Returns the run's files, other than its description, predictions and results."""
        return [
            *own_files.own_files(self.model_path, own_files.OF_MODEL),
            *self._training_state(),
            *(self.path / events.FOLDER).rglob(events.PATTERN),
            *filter(stored.exists, [self.path / stored.FLAGFILE]),
        ]

    def _training_state(self) -> list[Path]:
        logs = filter(stored.exists, (self.path / METRICS, self.path / TRAINED_ON))
        return [*own_files.own_files(self.latest_path, own_files.OF_CHECKPOINTS), *logs]

    def discard(self, inner: "RunFolder") -> None:
        """Removes a run that lies within this folder, such as a turn or the replacement."""
        inner.clear()
        paths = [*inner._working_files(), inner.path / storage.LOCK, inner.path / RUN]
        own_files.remove(paths, self.path)

    def copy_to_replacement(self) -> None:
        """Gives the replacement this run's model and training state, so that it can go on."""
        copy_model(self.model_path, self.replacement.model_path)
        own_files.copy(self._training_state(), self.path, self.replacement.path)

    def take_files_of(self, replacement: "RunFolder") -> None:
        """Moves another run here, if it has finished. A later call ends one that was cut short."""
        if not replacement.is_finished():
            return
        if replacement.has_run():
            results = replacement.stored_results()
            self.check_free(results["predictions"])
            self._remove_evaluations(results["model"] or "")
            self.clear()
            own_files.move([replacement.path / RUN], replacement.path, self.path)
        last = [replacement.path / name for name in (*_PREDICTIONS.values(), RESULTS)]
        paths = [*replacement._working_files(), *filter(stored.exists, last)]
        own_files.remove([replacement.path / storage.LOCK], replacement.path)
        own_files.move(paths, replacement.path, self.path)
