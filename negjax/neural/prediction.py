"""Finds negations with given weights: each seed's own answers, or those of their ensemble."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from negjax.annotation.sentence import Negation, Sentence
from negjax.neural import parallel
from negjax.neural.inputs.buckets import Step, prediction_steps
from negjax.neural.inputs.corpus import NO_SENTENCE, Batch, Corpus
from negjax.neural.models.base import Model

_STEPS_AHEAD = 2


class Questions(NamedTuple):
    """Sentences made ready once, to be answered with any weights."""

    sentences: list[Sentence]
    rows: list[Sentence]
    owners: list[int]  # The sentence that each row is of.
    corpus: Corpus
    steps: list[Step]


class Predictor:
    """The compiled network. With `ensemble`, the seeds' outputs are averaged."""

    def __init__(self, model: Model, devices: parallel.Devices, ensemble: bool = False) -> None:
        self.model, self.devices, self._ensemble = model, devices, ensemble

        def decide(by_seed: Array, batch: Batch) -> parallel.Tree:
            if ensemble:
                by_seed = jnp.mean(by_seed, axis=0, keepdims=True)
            return parallel.over_seeds(model.decide)(by_seed, batch)

        self._decide = devices.compile_prediction(model.outputs, decide)

    def prepare(self, sentences: Sequence[Sentence]) -> Questions:
        """Strips, encodes and batches sentences."""
        model = self.model
        questions = [model.question(sentence) for sentence in sentences]
        by_sentence = [model.rows(question, model.settings) for question in questions]
        rows = [row for own in by_sentence for row in own]
        owners = [index for index, own in enumerate(by_sentence) for _ in own]
        corpus = model.encode(rows)
        steps = prediction_steps(corpus, self.devices.count, is_costly=bool(model.encoder))
        return Questions(questions, rows, owners, corpus, list(steps))

    def answer(self, params: parallel.Tree, questions: Questions) -> list[list[Sentence]]:
        """The answers of each seed of the placed weights, or a single list from the ensemble."""
        count = 1 if self._ensemble else parallel.count_seeds(params)
        found: list[dict[int, list[Negation]]] = [{} for _ in range(count)]
        for step, decisions in self._decisions(params, questions):
            leaves, structure = jax.tree.flatten(decisions)  # [devices, S, B, ...]
            leaves = list(map(np.asarray, leaves))
            for device, place in np.argwhere(step.ids != NO_SENTENCE).tolist():
                row = int(step.ids[device, place])
                for seed, by_row in enumerate(found):
                    decision = jax.tree.unflatten(
                        structure, [x[device, seed, place] for x in leaves]
                    )
                    by_row[row] = list(self.model.negations(decision, questions.rows[row]))
        return [_joined(questions, by_row) for by_row in found]

    def _decisions(
        self, params: parallel.Tree, questions: Questions
    ) -> Iterator[tuple[Step, parallel.Tree]]:
        """Keeps a few steps under way, so that the devices work while the host reads answers."""
        begun: deque[tuple[Step, parallel.Tree]] = deque()
        for step in questions.steps:
            begun.append(
                (step, self._decide(params, parallel.load_batches(questions.corpus, step)))
            )
            if len(begun) > _STEPS_AHEAD:
                yield begun.popleft()
        yield from begun


def _joined(questions: Questions, by_row: dict[int, list[Negation]]) -> list[Sentence]:
    negations: list[list[Negation]] = [[] for _ in questions.sentences]
    for row, owner in enumerate(questions.owners):
        negations[owner] += by_row[row]
    return [s.with_negations(own) for s, own in zip(questions.sentences, negations, strict=True)]
