"""A linear-chain CRF, on CRFsuite."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import pycrfsuite

from negjax import stored

Features = Sequence[Sequence[str]]  # The feature strings of each token of one sentence.


def prepared(sentence: Features) -> Features:
    """Converts a sentence's features to CRFsuite's own type, once for several models."""
    return pycrfsuite.ItemSequence(sentence)


class Crf:
    """A trained model. `weights` are the bytes of a CRFsuite model file."""

    def __init__(self, weights: bytes) -> None:
        self.weights = weights  # CRFsuite reads them in place, so they must outlive the tagger.
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(weights)
        self._labels: list[str] = self._tagger.labels()

    def __reduce__(self) -> tuple[type["Crf"], tuple[bytes]]:
        return Crf, (self.weights,)

    @classmethod
    def train(
        cls,
        sentences: Sequence[Features],
        labels: Sequence[Sequence[str]],
        *,
        l1: float,
        l2: float,
        iterations: int,
    ) -> "Crf":
        """Trains a CRF with L-BFGS, which is deterministic and so needs no seed."""
        options = {"c1": l1, "c2": l2, "max_iterations": iterations}
        options["feature.possible_transitions"] = True
        trainer = pycrfsuite.Trainer("lbfgs", options, verbose=False)
        for sentence, gold_labels in zip(sentences, labels, strict=True):
            trainer.append(sentence, gold_labels)
        place = "The temporary folder (TMPDIR)"
        with stored.writing(place), tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "weights"
            trainer.train(str(path))
            weights = path.read_bytes()
            # CRFsuite does not report a full disk, so check that there is room to write more.
            with path.open("ab") as stream:
                stream.write(bytes(2**16))
        return cls(weights)

    def label(self, sentence: Features) -> list[str]:
        """Returns the label with the highest marginal probability for each token.

        SHERLOCK uses these labels, and not the most probable (Viterbi) sequence.
        """
        self._tagger.set(sentence)
        marginal = self._tagger.marginal
        labels = []
        for position, best in enumerate(self._tagger.tag()):
            if marginal(best, position) <= 0.5:  # Otherwise no other label can be likelier.
                best = max(self._labels, key=lambda label: marginal(label, position))
            labels.append(best)
        return labels
