"""The `Training` class, which each system fills in."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from negjax import datasets, formats
from negjax.annotation.needs import LEARNED_SYNTAX, check_needs
from negjax.config import HardwareSettings
from negjax.errors import FormatError, NegjaxError, SettingsError
from negjax.runs import adaptation, results
from negjax.runs.calibration import write_calibration
from negjax.runs.folder import RunFolder
from negjax.runs.manifest import load_system
from negjax.runs.settings import Settings
from negjax.scoring.confidence import fit_calibration
from negjax.scoring.report import score


class Training(ABC):
    """What a system contributes to a run. `run` calls these methods in the order given here.

    Only `train` has to be written. The defaults suit a system that trains in one process, has no
    seeds, and starts afresh if it is interrupted.
    """

    def __init__(
        self,
        settings: Settings,
        hardware: HardwareSettings,
        data: datasets.Dataset,
        folder: RunFolder,
    ) -> None:
        self.settings = settings
        self.hardware = hardware
        self.data = data
        self.folder = folder
        # In a grid, the run before this one, which differs from it only in `VMAPPED_SETTINGS`.
        self.peer: Training | None = None

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Raises a `SettingsError` for settings that cannot be trained, before data is loaded."""
        if hardware.num_hosts > 1:
            raise SettingsError(
                f"--system={settings.system} trains in one process. Leave out --num_hosts."
            )

    @classmethod
    def load_data(cls, settings: Settings) -> datasets.Dataset:
        """Loads the run's sentences, and refuses now any that would stop the run later."""
        return adaptation.with_replay(_load_sentences(settings), settings, formats.read)

    def follow_first_host(self) -> None:
        """Does the whole work of a host other than host 0, which alone uses the folder."""
        raise NotImplementedError

    @contextlib.contextmanager
    def context(self) -> Iterator[None]:
        """A context that encloses all that follows on host 0."""
        yield

    def work_in(self, folder: RunFolder) -> None:
        """Sets the folder to train in, which may be that of a finished run's replacement."""
        self.folder = folder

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
        """Loads what a new run starts from, and returns a description of it for `run.json`.

        Validate inputs here, because an earlier run in the folder has not been deleted yet.
        """
        return {"vectors": "none"}

    def begin(self) -> None:  # noqa: B027 - a system need not override this.
        """Writes what a new run stores before training. The folder has just been cleared."""

    @abstractmethod
    def train(self) -> None:
        """Trains on `self.data.splits`, and saves the model in `self.folder.model_path`.

        The system's own settings are `self.settings.options`. End with `write_manifest`, giving it
        at least `system`, the system's name, and `needs`, the inputs that it needs besides words.
        List any other files as its `contents`.
        """

    @classmethod
    def train_together(cls, runs: Sequence[Self]) -> Iterator[tuple[Self, NegjaxError | None]]:
        """Trains the points of a grid, in place of `train`. It yields each with any error."""
        for training in runs:
            training.train()
            yield training, None

    def evaluate(self) -> dict[str, Any]:
        """Chooses a seed on the development set, completes the model, and returns its results."""
        gold = {split: data for split, data in self.data.splits.items() if split != "train"}
        predictions = self.predict(gold)
        chosen = results.best_on_dev(gold, predictions)
        self.folder.write_predictions(chosen.sentences)
        if calibration := fit_calibration(gold["dev"], chosen.sentences["dev"]):
            write_calibration(self.folder.model_path, **calibration._asdict())
        adaptation.inherit_replay(self.settings, self.folder.model_path)
        adaptation.inherit_statuses(self.settings, self.folder.model_path)
        return {
            **self.finish(chosen.seed),
            **results.summarise(gold, predictions, chosen.seed),
            **adaptation.compare(self.settings, self.data, self.folder, _full_negation_f1),
        }

    def predict(self, gold: results.Splits) -> results.Predictions:
        """Predicts the development and test sentences with the model as it was saved."""
        system = load_system(self.folder.model_path)
        predicted = {split: system.resolve(sentences) for split, sentences in gold.items()}
        return results.Predictions([results.SeedPredictions(None, None, predicted)])

    def finish(self, chosen_seed: int | None) -> dict[str, Any]:
        """Completes the model, and returns any entries to add to `results.json` or to replace."""
        return {}


def _full_negation_f1(model: Path, splits: dict[str, Any]) -> dict[str, float]:
    system = load_system(model)
    gold = {name: formats.read(x) if isinstance(x, Path) else x for name, x in splits.items()}
    return {name: score(x, system.resolve(x)).measures["FN"] for name, x in gold.items()}


def _load_sentences(settings: Settings) -> datasets.Dataset:
    data = datasets.load(settings.data)
    for sentences in data.splits.values():
        check_needs(sentences, settings.network.needs)
    if settings.network.learn_syntax:
        check_needs(data.splits["train"], [LEARNED_SYNTAX])
    try:
        formats.render([*data.splits["dev"], *data.splits.get("test", ())], "starsem")
    except FormatError as error:
        raise FormatError(f"{error} A run writes its dev and test sentences as *SEM.") from None
    return data
