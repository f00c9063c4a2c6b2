"""The `Training` class, which each system fills in."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from negjax.config import HardwareSettings
from negjax.datasets import Dataset
from negjax.errors import NegjaxError, SettingsError
from negjax.models.manifest import load_system
from negjax.runs.folder import RunFolder
from negjax.runs.results import Predictions, SeedPredictions, Splits
from negjax.runs.settings import Settings
from negjax.tasks import Task
from negjax.tasks.negation import NegationTask


class Training:
    """What a system contributes to a run, in the order in which `train_runs` calls for it.

    Only `train` has to be written. The rest suits a system that trains in one process, has no
    seeds, and starts afresh if it is interrupted.
    """

    task: ClassVar[Task] = NegationTask()

    def __init__(
        self, settings: Settings, hardware: HardwareSettings, data: Dataset, folder: RunFolder
    ) -> None:
        self.settings = settings
        self.hardware = hardware
        self.data = data
        self.folder = folder  # It changes if the run is to replace a finished one.
        self.peer: Training | None = None  # In a grid, the run before this one.

    @property
    def model_path(self) -> Path:
        """The folder of the model that is trained."""
        return self.folder.model_path / self.settings.spec.subfolder

    @property
    def gold(self) -> Splits:
        """The splits that are scored."""
        return {split: data for split, data in self.data.gold.items() if split != "train"}

    @property
    def inputs(self) -> Splits:
        """The same splits as the model reads them."""
        return {split: self.data.splits[split] for split in self.gold}

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Raises a `SettingsError` for settings that cannot be trained, before data is loaded."""
        if hardware.num_hosts > 1:
            raise SettingsError(
                f"--system={settings.system} trains in one process. Leave out --num_hosts."
            )

    def follow_first_host(self) -> None:
        """Does the whole work of a host other than host 0, which alone uses the folder."""
        raise NotImplementedError

    def context(self) -> contextlib.AbstractContextManager[object]:
        """A context that encloses all that follows on host 0."""
        return contextlib.nullcontext()

    def can_rescore(self) -> bool:
        """Whether the finished run still has the files that it needs to add test scores."""
        return True

    def can_resume(self) -> bool:
        """Whether the unfinished run in the folder has saved anything to go on from."""
        return False

    def resume(self) -> None:
        """Reads the models of the unfinished run, in place of `prepare` and `begin`."""
        raise NotImplementedError

    def prepare(self) -> dict[str, Any]:
        """Loads what a new run starts from, and returns its `sources` for `run.json`.

        Validate inputs here, because an unfinished run in the folder has not been deleted yet.
        """
        return {"vectors": "none"}

    def begin(self) -> None:
        """Writes what a new run stores before training. The folder has just been cleared."""

    def train(self) -> None:
        """Trains on `self.data.splits`, and saves the model in `self.model_path`.

        The system's own settings are `self.settings.options`. End with `write_manifest`, giving it
        at least `system`, the system's name, and `needs`, the inputs that it needs besides words.
        List any other files as its `contents`.
        """
        raise NotImplementedError

    @classmethod
    def train_together(
        cls, runs: Sequence[Self]
    ) -> Iterator[tuple[Self, Predictions | NegjaxError]]:
        """Trains some runs, and yields each with its saved model's predictions, or its error."""
        for run in runs:
            run.train()
            system = load_system(run.model_path)
            predicted = {
                split: system.resolve(sentences) for split, sentences in run.inputs.items()
            }
            yield run, Predictions([SeedPredictions(None, None, predicted)])

    @classmethod
    def join_seeds(cls, settings: Settings, parts: Sequence[RunFolder], folder: RunFolder) -> None:
        """Gives a folder the weights and metrics of all the seeds of some finished runs.

        The folder already has a copy of one run's model. Only a system with seeds is asked.
        """
        raise NotImplementedError

    def finish(self) -> dict[str, Any]:
        """Tidies up, and returns any entries to add to `results.json` or to replace."""
        return {}
