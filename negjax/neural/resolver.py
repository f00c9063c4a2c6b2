"""A trained parser, ready to resolve sentences."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from negjax import files
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Negation, Sentence
from negjax.neural.model_folder import ParserFolder
from negjax.neural.parallel import Devices, Tree
from negjax.neural.prediction import Predictor


class NeuralResolver:
    """Uses the seed chosen on development data or, as an ensemble, all seeds."""

    def __init__(self, checkpoint: files.PathLike, ensemble: bool = False) -> None:
        folder, devices = ParserFolder.find(checkpoint), Devices()
        models = [own.load_model() for own in folder.passes]
        weights = [own.load_best(model) for own, model in zip(folder.passes, models, strict=True)]
        seed = folder.chosen(weights[-1])
        self.needs = folder.needs
        self._passes = [
            (Predictor(m, devices, ensemble), devices.place(w.params if ensemble else w.only(seed)))
            for m, w in zip(models, weights, strict=True)
        ]

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """The sentences with predicted negations in place of any that they had."""
        sentences = list(sentences)
        check_needs(sentences, self.needs)
        (first, params), *later = self._passes
        return refine(first.answer(params, first.prepare(sentences))[0], later)


def refine(sentences: list[Sentence], passes: Sequence[tuple[Predictor, Tree]]) -> list[Sentence]:
    """Hands the first pass's cues to any later pass, which is one seed or an ensemble."""
    for predictor, params in passes:
        (answers,) = predictor.answer(params, predictor.prepare(sentences))
        sentences = [
            after.with_negations(map(_with_both, before.negations or (), after.negations or ()))
            for before, after in zip(sentences, answers, strict=True)
        ]
    return sentences


def _with_both(cue: Negation, whole: Negation) -> Negation:
    """The chance that a negation is right is that of its cue, times that of the rest given it."""
    return replace(whole, confidence=(cue.confidence or 0.0) * (whole.confidence or 0.0))
