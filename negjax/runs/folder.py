"""A training folder: what it holds, and when it may be written to."""

import contextlib
import json
import logging
import math
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import filelock

from negjax import datasets, files, formats, stored
from negjax.config import describe
from negjax.errors import BusyError, NegjaxError
from negjax.runs import events
from negjax.runs.manifest import IN_RUN, find_model
from negjax.runs.results import Splits
from negjax.runs.settings import Settings, defaults
from negjax.stored import RESULTS, RUN_VERSION

RUN = "run.json"
METRICS = "metrics.jsonl"
EVALUATIONS = "evaluations"  # The subfolder with the scores of `evaluate --checkpoint`.
EVALUATION_PATTERN = "evaluation-*.json"
_FLAGS = "train.flags"
_LATEST = "latest"
# They are removed in this order, so that a half-cleared folder is never taken for a finished run.
_CONTENTS = (
    RESULTS,
    _LATEST,
    IN_RUN,
    "dev.starsem",
    "test.starsem",
    METRICS,
    _FLAGS,
    RUN,
)
_EXTENDABLE = ("epochs", "cue_epochs", "patience")
_REMEDY = (
    "To go on with that run, give what it began with. For a new run, choose another --output_dir, "
    "or discard the old one with --overwrite."
)

_log = logging.getLogger(__name__)


def fold_name(fold: int) -> str:
    """The subfolder of a cross-validation that holds one fold's run."""
    return f"fold-{fold}"


class RunFolder:
    """Reads and writes the files of one run. Any other files in the folder are left alone."""

    def __init__(self, path: files.PathLike) -> None:
        self.path = files.expanded(path)
        self.model_path = self.path / IN_RUN
        self.latest_path = self.path / _LATEST

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. The system frees the lock if this process is killed."""
        lock = filelock.FileLock(self.path / ".lock", blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except filelock.Timeout:
            raise BusyError(
                f"{self.path}: another run is training here. Wait, or choose another --output_dir."
            ) from None
        except OSError as error:
            raise files.unwritable(self.path, error) from None
        try:
            yield
        finally:
            lock.release()

    def has_run(self) -> bool:
        """Whether any run has begun here."""
        return stored.exists(self.path / RUN)

    def has_begun(self, settings: Settings, fingerprints: dict[str, str]) -> bool:
        """Returns whether a run has begun here, and checks that it has these settings and data.

        Raises:
            NegjaxError: If the folder holds a run with other settings or other data.
        """
        if not self.has_run():
            return False
        run = self.description()
        if different := self._differences(settings):
            remedy = _REMEDY
            if _is_extension(different, settings):
                remedy = "To train it for longer, add --extend."
            raise NegjaxError(
                f"{self.path}: holds a run with other settings ({describe(different)}). {remedy}"
            )
        if changed := [s for s, old in run["fingerprints"].items() if fingerprints.get(s) != old]:
            raise NegjaxError(
                f"{self.path}: holds a run on other {' and '.join(changed)} data. {_REMEDY}"
            )
        return True

    def _differences(self, settings: Settings) -> dict[str, Any]:
        """Returns those of the run's settings that differ from the given ones."""
        given = settings.flat()
        # A setting that did not exist when the run began was in effect at its default.
        recorded = {name: value for name, value in defaults().items() if name in given}
        recorded |= self.description()["settings"]
        return {name: value for name, value in recorded.items() if given.get(name) != value}

    def reopen_for_more_epochs(
        self, settings: Settings, fingerprints: dict[str, str], has_state: Callable[[], bool]
    ) -> None:
        """Records a higher number of epochs, or more patience, and marks the run as unfinished."""
        if not self.has_run():
            return
        differences = self._differences(settings)
        earlier = {name: x for name, x in differences.items() if name in _EXTENDABLE}
        if not (earlier and _is_extension(earlier, settings)):
            return
        if differences.get("score_test") is False:  # `reopen_for_test_scoring` changes this.
            settings = replace(settings, data=replace(settings.data, score_test=False))
        self.has_begun(Settings.of(**settings.flat() | earlier), fingerprints)
        sources = self.description()["sources"]
        if "reused" in sources:
            raise NegjaxError(
                f"{self.path}: this run reused another's passes, so it cannot be extended. Extend "
                "a run that trains its own passes, and reuse that one."
            )
        if stored.exists(self.path / RESULTS) and not has_state():
            raise NegjaxError(
                f"{self.latest_path}: this is gone, and the run needs it to go on. Restore it, or "
                "start a new run from the model with --init_from."
            )
        has_stopped_early = (
            earlier.keys() == {"epochs"}
            and stored.exists(self.path / RESULTS)
            and all(line["epoch"] < earlier["epochs"] for line in self.read_metrics()[-1:])
        )
        if has_stopped_early:
            _log.warning("%s stopped early, and goes on only with a higher --patience.", self.path)
        else:
            self._remove(EVALUATIONS, EVALUATION_PATTERN)
        (self.path / RESULTS).unlink(missing_ok=True)
        history = [*sources.get("extended_from", ()), earlier]
        self._record(settings, fingerprints, sources | {"extended_from": history})

    def reopen_for_test_scoring(
        self, settings: Settings, fingerprints: dict[str, str], can_rescore: Callable[[], bool]
    ) -> None:
        """Marks a run as unfinished if it had `--noscore_test` and test scores are now wanted."""
        if not (settings.data.score_test and self.has_run()):
            return
        run = self.description()
        untested = replace(settings, data=replace(settings.data, score_test=False))
        if not run["settings"].get("score_test") and self.has_begun(untested, fingerprints):
            if stored.exists(self.path / RESULTS) and not can_rescore():
                raise NegjaxError(
                    f"{self.latest_path}: this is gone, and the run needs it to add its test "
                    "scores. Use predict and evaluate instead."
                )
            (self.path / RESULTS).unlink(missing_ok=True)
            self._record(settings, fingerprints, run["sources"])

    def description(self) -> dict[str, Any]:
        """Reads `run.json`, in which `begin` recorded the settings and the data."""
        return stored.read_json(self.path / RUN, RUN_VERSION, "settings", "fingerprints", "sources")

    def begin(
        self,
        settings: Settings,
        fingerprints: dict[str, str],
        sources: dict[str, Any],
        other_inputs: Sequence[files.PathLike] = (),
    ) -> None:
        """Removes any earlier run, and records this one's settings and data.

        It raises a `NegjaxError` rather than remove one of the run's inputs, which are the files
        that `settings` and `other_inputs` name.
        """
        data = settings.data
        inputs = [data.vectors, settings.network.encoder, *other_inputs]
        for listed in (data.train_file, data.dev_file, data.test_file):
            inputs += datasets.paths_in(listed)
        if settings.training.init_from:
            inputs.append(find_model(settings.training.init_from))
        paths = [self.path / name for name in _CONTENTS]
        existing = [path for path in paths if stored.exists(path)]
        if existing and self.path / RUN not in existing:
            raise NegjaxError(
                f"{existing[0]}: a run would replace this, and it is not from one. Move it, or "
                "choose another --output_dir."
            )
        for name in filter(None, inputs):
            if any(files.expanded(name).resolve().is_relative_to(p.resolve()) for p in paths):
                raise NegjaxError(
                    f"{name}: the run would replace its own input. Choose another --output_dir."
                )
        try:
            for path in existing:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                path.unlink(missing_ok=True)
        except OSError as error:
            raise files.unwritable(self.path, error) from None
        self._remove(EVALUATIONS, EVALUATION_PATTERN)
        self._remove(events.FOLDER, events.PATTERN)
        self._record(settings, fingerprints, sources)

    def _remove(self, subfolder: str, pattern: str) -> None:
        """Removes the run's own files from a subfolder that may hold the user's files too."""
        try:
            for path in list((self.path / subfolder).rglob(pattern)):
                path.unlink()
        except OSError as error:
            raise files.unwritable(self.path / subfolder, error) from None

    def _record(
        self, settings: Settings, fingerprints: dict[str, str], sources: dict[str, Any]
    ) -> None:
        run = {"settings": settings.flat(), "sources": sources, "fingerprints": fingerprints}
        stored.write_json(self.path / RUN, RUN_VERSION, run)
        files.write_text(self.path / _FLAGS, settings.to_flagfile())

    def write_metrics(self, history: Sequence[dict[str, Any]]) -> None:
        """Writes a line for each set of development scores."""
        lines = (json.dumps({"format_version": RUN_VERSION, **line}) + "\n" for line in history)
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

    def write_predictions(self, predicted: Splits) -> None:
        """Writes a *SEM file for each split."""
        for split, sentences in predicted.items():
            # `formats.write` would warn of the syntax that *SEM leaves out, which is intended.
            files.write_text(self.path / f"{split}.starsem", formats.render(sentences, "starsem"))

    def load_results(self) -> dict[str, Any] | None:
        """Reads the results if the run has finished, and then logs that it has."""
        if not stored.exists(self.path / RESULTS):
            return None
        results = stored.read_json(self.path / RESULTS, RUN_VERSION, "seeds", "chosen_seed")
        _log.info("%s holds this run, finished. --overwrite trains it again.", self.path)
        return results

    def finish(self, results: dict[str, Any]) -> dict[str, Any]:
        """Writes the results, which marks the run as finished, and returns them as stored."""
        stored.write_json(self.path / RESULTS, RUN_VERSION, results)
        return stored.read_json(self.path / RESULTS, RUN_VERSION)


def _is_extension(earlier: dict[str, Any], settings: Settings) -> bool:
    """Whether the settings only let a run train for longer than these earlier values do."""
    given = settings.flat()
    return all(
        # A patience of 0 is unlimited.
        name in _EXTENDABLE and (given.get(name) or math.inf) > (value or math.inf)
        for name, value in earlier.items()
    )
