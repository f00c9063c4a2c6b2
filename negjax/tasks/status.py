"""The task of saying whether a text's terms are present, absent or uncertain."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import Passage
from negjax.config import DataSettings
from negjax.datasets import Dataset
from negjax.errors import FormatError, SettingsError
from negjax.formats.terms import read_labelled
from negjax.scoring.calibration import fit_temperature
from negjax.scoring.statuses import count_statuses, measures_of, term_scores
from negjax.tasks import Scores, Task
from negjax.text.passages import labelled_passages


class StatusTask(Task):
    """Its sentences are passages, each with its labelled terms."""

    name = "status"
    main_measure = "accuracy"

    def read(self, path: files.PathLike, settings: DataSettings) -> list[Sentence]:
        """Reads a file of labelled terms as the passages that hold them."""
        passages: list[Sentence] = []
        for where, text in read_labelled(path):
            own = list(labelled_passages(text, where, settings.language))
            if text.terms and not own:
                raise FormatError(f"{where}: this term has no word in it. Correct its offsets.")
            passages += own
        if not passages:
            raise FormatError(f"{path}: holds no labelled terms. Check that it is the right file.")
        return passages

    def load(self, settings: DataSettings) -> Dataset:
        """Loads the user's files, since no corpus of the catalogue has statuses."""
        if not settings.train_file:
            raise SettingsError("--system=status needs labelled terms. Give --train_file.")
        return super().load(settings)

    def score(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
        """Returns the accuracy, and the F1 for absent and for uncertain."""
        return self.pool([{"counts": count_statuses(cast(Sequence[Passage], predicted))}])

    def pool(self, parts: Sequence[Scores]) -> Scores:
        """Sums the counts."""
        counts = sum((Counter(part["counts"]) for part in parts), Counter[str]())
        return {"measures": measures_of(counts), "counts": dict(sorted(counts.items()))}

    def calibrate(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence]
    ) -> dict[str, float]:
        """Fits the temperature that the statuses' scores are divided by."""
        return {"temperature": fit_temperature(*term_scores(cast(Sequence[Passage], predicted)))}
