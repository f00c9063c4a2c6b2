"""A trained parser, ready to resolve sentences."""

import copy
import functools
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from negjax import files
from negjax.annotation.needs import check_needs
from negjax.annotation.sentence import Negation, Sentence
from negjax.neural.forked import Deputy, jax_would_hang
from negjax.neural.hardware import explaining_out_of_memory
from negjax.neural.model_folder import ParserFolder
from negjax.neural.parallel import Devices, Tree
from negjax.neural.predict import Predictor
from negjax.neural.process import allocate_gpu_memory_on_demand

_OUT_OF_MEMORY = (
    "Free some of it, leave out --ensemble, or set JAX_PLATFORMS=cpu to predict on the CPU."
)


class NeuralResolver:
    """Uses the seed chosen on development data or, as an ensemble, all seeds."""

    _deputy: Deputy | None = None

    def __init__(self, checkpoint: files.PathLike, ensemble: bool = False) -> None:
        if jax_would_hang():
            self._deputy = Deputy(NeuralResolver, checkpoint, ensemble)
            vars(self).update(self._deputy.call("__getstate__"))
            return
        allocate_gpu_memory_on_demand()
        folder = ParserFolder.find(checkpoint)
        self.needs, self._ensemble = folder.needs, ensemble
        self._models = [own.load_model() for own in folder.passes]
        best = [own.load_best(m) for own, m in zip(folder.passes, self._models, strict=True)]
        self._weights = [b.params if ensemble else b.only(folder.chosen(best[-1])) for b in best]

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_passes", "_deputy")}

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """The sentences with predicted negations in place of any that they had."""
        sentences = list(sentences)
        check_needs(sentences, self.needs)
        if jax_would_hang():
            if not self._deputy or self._deputy.owner != os.getpid():
                self._deputy = Deputy(copy.copy, self)
            return self._deputy.call("resolve", sentences)
        with explaining_out_of_memory(_OUT_OF_MEMORY):
            (first, params), *later = self._passes
            return refine(first.answer(params, first.prepare(sentences))[0], later)

    @functools.cached_property
    def _passes(self) -> list[tuple[Predictor, Tree]]:
        allocate_gpu_memory_on_demand()  # An unpickled resolver has not done so yet.
        devices = Devices()
        return [
            (Predictor(model, devices, self._ensemble), devices.place(weights))
            for model, weights in zip(self._models, self._weights, strict=True)
        ]


def refine(sentences: list[Sentence], passes: Sequence[tuple[Predictor, Tree]]) -> list[Sentence]:
    """Hands the first pass's cues to any later pass, which is one seed or an ensemble."""
    for predictor, params in passes:
        (answers,) = predictor.answer(params, predictor.prepare(sentences))
        sentences = [
            after.with_negations(map(_with_both, before.negations, after.negations or ()))
            if before.negations
            else before
            for before, after in zip(sentences, answers, strict=True)
        ]
    return sentences


def _with_both(cue: Negation, whole: Negation) -> Negation:
    """The chance that a negation is right is that of its cue, times that of the rest given it."""
    return replace(whole, confidence=(cue.confidence or 0.0) * (whole.confidence or 0.0))
