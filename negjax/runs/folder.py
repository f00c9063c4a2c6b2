"""A training folder: what it holds, and when it may be written to."""

import contextlib
import json
import logging
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import filelock

from negjax import files, formats, stored
from negjax.config import DEFAULTS, Settings, describe
from negjax.errors import BusyError, NegjaxError
from negjax.runs.manifest import IN_RUN, find_model
from negjax.runs.results import Splits
from negjax.stored import RESULTS, RUN_VERSION

_LATEST = "latest"
RUN, METRICS, _FLAGS = "run.json", "metrics.jsonl", "train.flags"
# In the order of removal: a folder that is half cleared is never taken for a finished run.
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
_WAY_OUT = "Choose another --output_dir, or replace it with --overwrite."

_log = logging.getLogger(__name__)


class RunFolder:
    """The files of one run. Any others in the folder are left alone."""

    def __init__(self, path: files.PathLike) -> None:
        self.path = files.expanded(path)
        self.model_path, self.latest_path = self.path / IN_RUN, self.path / _LATEST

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

    def holds(self, settings: Settings, fingerprints: dict[str, str]) -> bool:
        """Whether this very run has begun here. Refuses a folder with another run."""
        if not (self.path / RUN).exists():
            return False
        run = self.description()
        now = settings.flat()
        # A setting that is newer than the run was at its default.
        then = {name: DEFAULTS[name] for name in now} | run["settings"]
        if other := {name: old for name, old in then.items() if now.get(name) != old}:
            raise NegjaxError(
                f"{self.path}: holds a run with other settings ({describe(other)}). {_WAY_OUT}"
            )
        if changed := [s for s, old in run["fingerprints"].items() if fingerprints.get(s) != old]:
            raise NegjaxError(
                f"{self.path}: holds a run on other {' and '.join(changed)} data. {_WAY_OUT}"
            )
        return True

    def add_test(self, settings: Settings, fingerprints: dict[str, str]) -> None:
        """Opens this very run again, if it began under `--noscore_test` and is now to be scored."""
        if not (settings.data.score_test and (self.path / RUN).exists()):
            return
        run = self.description()
        untested = replace(settings, data=replace(settings.data, score_test=False))
        if not run["settings"].get("score_test") and self.holds(untested, fingerprints):
            if (self.path / RESULTS).exists() and not self.can_score_again():
                raise NegjaxError(
                    f"{self.latest_path}: this is gone, and the run needs it to add its test "
                    "scores. Use predict and evaluate instead."
                )
            (self.path / RESULTS).unlink(missing_ok=True)
            self._record(settings, fingerprints, run["sources"])

    def can_score_again(self) -> bool:
        """Whether the run can be finished once more. SHERLOCK just trains afresh."""
        return True

    def description(self) -> dict[str, Any]:
        """What `begin` recorded."""
        return stored.read_json(self.path / RUN, RUN_VERSION, "settings", "fingerprints", "sources")

    def begin(
        self, settings: Settings, fingerprints: dict[str, str], sources: dict[str, Any]
    ) -> None:
        """Removes any earlier run, and records this one's settings and data."""
        data = settings.data
        inputs = [data.train_file, data.dev_file, data.test_file, data.vectors]
        inputs += [settings.network.encoder, settings.two_pass.cue_encoder]
        models = [settings.sherlock.cue_checkpoint, settings.two_pass.reuse]
        inputs += [str(find_model(x)) for x in (*models, settings.training.init_from) if x]
        paths = [self.path / name for name in _CONTENTS]
        taken = [path for path in paths if path.exists()]
        if taken and self.path / RUN not in taken:
            raise NegjaxError(
                f"{taken[0]}: a run would replace this, and it is not from one. Move it, or "
                "choose another --output_dir."
            )
        for name in filter(None, inputs):
            if any(files.expanded(name).resolve().is_relative_to(p.resolve()) for p in paths):
                raise NegjaxError(
                    f"{name}: the run would replace its own input. Choose another --output_dir."
                )
        try:
            for path in taken:
                if path.is_dir() and not path.is_symlink():
                    shutil.rmtree(path)
                path.unlink(missing_ok=True)
        except OSError as error:
            raise files.unwritable(self.path, error) from None
        self._record(settings, fingerprints, sources)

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

    def write_predictions(self, answers: Splits) -> None:
        """Writes a *SEM file for each split."""
        for split, sentences in answers.items():
            formats.write(sentences, self.path / f"{split}.starsem")

    def recall(self) -> dict[str, Any] | None:
        """The results, if the run has finished, in which case the log says so."""
        if not (self.path / RESULTS).exists():
            return None
        results = stored.read_json(self.path / RESULTS, RUN_VERSION, "seeds", "chosen_seed")
        _log.info("%s holds this run, finished. --overwrite trains it again.", self.path)
        return results

    def finish(self, results: dict[str, Any]) -> dict[str, Any]:
        """Writes the results, which marks the run as finished, and returns them as stored."""
        stored.write_json(self.path / RESULTS, RUN_VERSION, results)
        return stored.read_json(self.path / RESULTS, RUN_VERSION)
