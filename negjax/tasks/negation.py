"""The task of finding cues, scopes and events, which the official *SEM 2012 scorer measures."""

from collections.abc import Sequence

from negjax import formats
from negjax.annotation.cells import stray_pieces
from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings
from negjax.datasets import Dataset
from negjax.errors import FormatError, NegjaxError
from negjax.scoring.confidence import confidence_scores, fit_calibration
from negjax.scoring.report import pooled, score
from negjax.tasks import Scores, Task

_MAX_SHARE_OF_TYPOS = 0.05  # Of the sentences with a negation. More than this are no typing errors.


class NegationTask(Task):
    """Its main measure is the F1 of full negation."""

    name = "negation"
    main_measure = "FN"

    def load(self, settings: DataSettings) -> Dataset:
        """Loads annotated sentences. Those that are scored must fit the *SEM format."""
        data = super().load(settings)
        for split, sentences in data.splits.items():
            _check_annotated(split, sentences)
        try:
            self.render([*data.splits["dev"], *data.splits.get("test", ())])
        except FormatError as error:
            raise FormatError(f"{error} A run writes its dev and test sentences as *SEM.") from None
        return data

    def score(self, gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
        """Returns the official scores with each sentence's counts, and how good confidences are."""
        confidence = confidence_scores(gold, predicted)
        scores = score(gold, predicted).with_counts()
        return scores | ({"confidence": confidence} if confidence else {})

    def pool(self, parts: Sequence[Scores]) -> Scores:
        """Joins the counts."""
        return pooled(parts).with_counts()

    def calibrate(
        self, gold: Sequence[Sentence], predicted: Sequence[Sentence]
    ) -> dict[str, float]:
        """Fits the probability that a negation is wholly right, if the system gives confidences."""
        calibration = fit_calibration(gold, predicted)
        return calibration._asdict() if calibration else {}

    def render(self, predicted: Sequence[Sentence]) -> str:
        """Returns a *SEM file, which the official scorer can read too."""
        return formats.render(predicted, "starsem")


def _check_annotated(split: str, sentences: Sequence[Sentence]) -> None:
    for sentence in sentences:
        if sentence.negations is None:
            raise NegjaxError(
                f"{sentence.where}: this {split} sentence has no negation annotation. Give an "
                "annotated file; *SEM marks a sentence without negation with ***."
            )
    negated = [sentence for sentence in sentences if sentence.negations]
    stray = [sentence for sentence in negated if any(stray_pieces(sentence))]
    if len(stray) > 1 + _MAX_SHARE_OF_TYPOS * len(negated):
        raise NegjaxError(
            f"{stray[0].where}: in this sentence, and {len(stray) - 1:,} more, a cue, scope or "
            "event is not the word that it stands beside. Align the columns with the words."
        )
    if split != "test" and not any(sentence.negations for sentence in sentences):
        raise NegjaxError(
            f"{sentences[0].where}: the {split} data contains no negations. Give data with at "
            "least one."
        )
