"""The training folder of a neural run, which has checkpoints."""

import json
import shutil
from collections.abc import Sequence
from typing import Any

from negjax import files
from negjax.config import Settings
from negjax.errors import NegjaxError
from negjax.neural.checkpoints import Checkpoints
from negjax.neural.model_folder import ModelFolder
from negjax.runs.folder import METRICS, RunFolder
from negjax.runs.manifest import MANIFEST
from negjax.stored import RESULTS


class PassFolder:
    """One pass's part of a run: its `model`, with the best weights so far, and `latest` state."""

    def __init__(self, run: RunFolder, name: str) -> None:
        self._run, self._name = run, name
        self.model = ModelFolder(run.model_path / name)
        self.latest = Checkpoints(run.latest_path / name)

    def metrics(self) -> list[dict[str, Any]]:
        """This pass's lines of `metrics.jsonl`."""
        return [line for line in self._lines() if line.get("pass", "") == self._name]

    def write_metrics(self, history: Sequence[dict[str, Any]]) -> None:
        """Replaces those lines."""
        if self._name:
            others = [line for line in self._lines() if line.get("pass") != self._name]
            own = [{"pass": self._name} | line for line in history]
            history = sorted(others + own, key=lambda line: line["pass"])
        self._run.write_metrics(history)

    def copy(self, source: "PassFolder") -> None:
        """Takes another run's model and metrics."""
        shutil.rmtree(self.model.path, ignore_errors=True)
        try:
            shutil.copytree(source.model.path, self.model.path)
        except OSError as error:
            raise NegjaxError(
                f"{source.model.path}: cannot be copied ({str(error)[:200]}). Check the free space."
            ) from None
        self.write_metrics(source.metrics())

    def _lines(self) -> list[dict[str, Any]]:
        path = self._run.path / METRICS
        try:
            return (
                list(map(json.loads, filter(None, files.read_lines(path)))) if path.exists() else []
            )
        except ValueError:
            raise NegjaxError(f"{path}: this file is damaged. Restore it from a copy.") from None


class NeuralFolder(RunFolder):
    """The folder of a run with these passes."""

    def __init__(self, path: files.PathLike, names: Sequence[str]) -> None:
        super().__init__(path)
        self.passes = {name: PassFolder(self, name) for name in names}

    def holds(self, settings: Settings, fingerprints: dict[str, str]) -> bool:
        """Whether this very run has anything to go on from. Refuses a folder with another run."""
        if not super().holds(settings, fingerprints):
            return False
        # The manifest is written once every reused pass has been copied.
        has_copies = bool(self.reused()) and (self.model_path / MANIFEST).exists()
        has_trained = any(own.latest.exists() for own in self.passes.values())
        return (self.path / RESULTS).exists() or has_copies or has_trained

    def can_score_again(self) -> bool:
        """Whether every pass that was trained here still has its last state."""
        return all(
            own.latest.exists() or name in self.reused() for name, own in self.passes.items()
        )

    def reused(self) -> dict[str, dict[str, str]]:
        """The passes from another run, with their `sentences` and the digest of their `train`."""
        return dict(self.description()["sources"].get("reused", {}))
