"""Finds negations with given weights: each seed's own answers, or those of their ensemble."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from negjax.annotation.sentence import Sentence
from negjax.neural import parallel
from negjax.neural.inputs.buckets import Step, prediction_steps
from negjax.neural.inputs.corpus import NO_SENTENCE, Batch, Corpus
from negjax.neural.model import Model, has_work_in
from negjax.neural.networks.decoding import choose_labels, to_sentence


class Questions(NamedTuple):
    """Sentences made ready once, to be answered with any weights."""

    sentences: list[Sentence]
    indexes: list[int]  # Of the sentences that go through the network.
    corpus: Corpus
    steps: list[Step]


class Predictor:
    """The compiled network. With `ensemble`, the seeds' probabilities are averaged."""

    def __init__(self, model: Model, devices: parallel.Devices, ensemble: bool = False) -> None:
        self.model, self.devices, self._ensemble = model, devices, ensemble
        network = model.network

        def probabilities(params: parallel.Tree, batch: Batch) -> parallel.Tree:
            return network.apply({"params": params}, batch, method="probabilities")

        def labels(by_seed: Array, batch: Batch) -> Array:
            if ensemble:
                by_seed = jnp.mean(by_seed, axis=0, keepdims=True)
            return choose_labels(by_seed, network.candidates(batch), model.settings.gold_cues)

        self._labels = devices.compile_prediction(probabilities, labels)

    def prepare(self, sentences: Sequence[Sentence]) -> Questions:
        """Strips, encodes and batches sentences."""
        questions = [self.model.question(sentence) for sentence in sentences]
        indexes = [i for i, q in enumerate(questions) if has_work_in(q, self.model.settings)]
        corpus = self.model.encode([questions[i] for i in indexes])
        steps = list(prediction_steps(corpus, self.devices.count))
        return Questions(questions, indexes, corpus, steps)

    def answer(self, params: parallel.Tree, questions: Questions) -> list[list[Sentence]]:
        """The answers of each seed of the placed weights, or a single list from the ensemble."""
        count = 1 if self._ensemble else parallel.count_seeds(params)
        answers = [list(questions.sentences) for _ in range(count)]
        affixes = self.model.vocabulary.affixes
        for step in questions.steps:
            batch = parallel.load_batches(questions.corpus, step)
            labels = np.asarray(self._labels(params, batch))  # [devices, S, B, N, N]
            for device, row in np.argwhere(step.ids != NO_SENTENCE):
                index = questions.indexes[step.ids[device, row]]
                for answer, matrix in zip(answers, labels[device, :, row], strict=True):
                    answer[index] = to_sentence(matrix, questions.sentences[index], affixes)
        return answers
