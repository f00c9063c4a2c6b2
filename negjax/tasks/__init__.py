"""A task is what a system learns to do. It has its data, its measures and its calibration."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from negjax import datasets, files, formats
from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings

Scores = dict[str, Any]  # As `results.json` has them for a split. "measures" has the figures.


class Task(ABC):
    """A subclass scores predictions, and pools the scores of a cross-validation's folds.

    Attributes:
        name: The `task` in its runs' results.
        main_measure: The measure that chooses among epochs, seeds and runs. Higher is better.
    """

    name: ClassVar[str]
    main_measure: ClassVar[str]

    def read(self, path: files.PathLike, settings: DataSettings) -> list[Sentence]:
        """Reads a file of labelled sentences."""
        return formats.read(path, **settings.reading())

    def load(self, settings: DataSettings) -> datasets.Dataset:
        """Loads a run's data, and refuses now anything that would stop the run later."""
        return datasets.load(settings, lambda path: self.read(path, settings))

    @abstractmethod
    def score(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
        """Scores some predictions. Beside the `measures`, give whatever counts `pool` needs."""

    @abstractmethod
    def pool(self, parts: Sequence[Scores]) -> Scores:
        """Returns the scores of several sets of sentences together."""

    def calibrate(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence]
    ) -> dict[str, float]:
        """Fits the parameters that turn the model's scores into probabilities, if it has any."""
        return {}

    def render(self, predicted: Sequence[Sentence]) -> str | None:
        """Returns the *SEM file of a split's predictions, if a run is to keep one."""
        return None
