"""The task of saying whether a text's terms are present, absent or uncertain."""

from collections import Counter
from collections.abc import Sequence
from typing import cast

import numpy as np

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import STATUSES, UNLABELLED, Passage
from negjax.config import DataSettings
from negjax.datasets import Dataset
from negjax.errors import FormatError, SettingsError
from negjax.formats.terms import read_labelled
from negjax.scoring.calibration import fit_temperature
from negjax.scoring.statuses import count_outcomes, measures_of, term_scores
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
        """Returns the accuracy, and the F1 for absent, for uncertain and for each attribute."""
        return self.pool([{"counts": count_outcomes(cast(Sequence[Passage], predicted))}])

    def pool(self, parts: Sequence[Scores]) -> Scores:
        """Sums the counts."""
        counts = sum((Counter(part["counts"]) for part in parts), Counter[str]())
        return {"measures": measures_of(counts), "counts": dict(sorted(counts.items()))}

    def calibrate(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence]
    ) -> dict[str, float]:
        """Fits the temperature of the statuses' scores, and that of each attribute's."""
        terms, scores, log_odds = zip(*term_scores(cast(Sequence[Passage], predicted)), strict=True)
        labels = np.array([STATUSES.index(term.status) for term in terms])
        fitted = {"temperature": fit_temperature(np.array(scores), labels)}
        for name in log_odds[0]:
            labels = np.array([dict(term.attributes).get(name, UNLABELLED) for term in terms], int)
            pairs = np.array([(0, own[name]) for own in log_odds])
            is_known = labels != UNLABELLED
            fitted[f"{name}_temperature"] = fit_temperature(pairs[is_known], labels[is_known])
        return fitted
