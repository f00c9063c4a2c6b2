"""Finds negations with given weights: each seed's own answers, or those of their ensemble."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from negjax.annotation.sentence import Negation, Sentence
from negjax.neural import parallel
from negjax.neural.data.buckets import Step, prediction_steps
from negjax.neural.data.corpus import NO_SENTENCE, Batch, Corpus, Shape
from negjax.neural.models.base import Decision, Model
from negjax.neural.parallel import Compilation, Program, Tree

_STEPS_AHEAD = 2


class Questions(NamedTuple):
    """Sentences made ready once, to be answered with any weights."""

    sentences: list[Sentence]
    rows: list[Sentence]
    rows_by_sentence: list[range]
    corpus: Corpus
    steps: list[Step]


class Predictor:
    """The compiled network. With `ensemble`, the seeds' outputs are averaged."""

    def __init__(self, model: Model, devices: parallel.Devices, ensemble: bool = False) -> None:
        self.model = replace(model, lstm_unroll=devices.tuning.lstm_unroll)
        self.devices, self._ensemble = devices, ensemble
        self._programs: dict[tuple[Shape, int], Program] = {}

    def prepare(self, sentences: Sequence[Sentence]) -> Questions:
        """Strips, encodes and batches sentences."""
        model, devices = self.model, self.devices
        questions = [model.question(sentence) for sentence in sentences]
        rows: list[Sentence] = []
        rows_by_sentence = []
        for question in questions:
            first = len(rows)
            rows += model.rows(question, model.settings)
            rows_by_sentence.append(range(first, len(rows)))
        corpus = model.encode(rows)
        nodes = devices.tuning.prediction_nodes
        steps = prediction_steps(corpus, devices.shards, nodes, is_costly=bool(model.encoder))
        return Questions(questions, rows, rows_by_sentence, corpus, list(steps))

    def batch(self, questions: Questions, step: Step) -> Batch:
        """On the host, the batches that its devices take at a step."""
        ids = self.devices.local(np.tile(step.ids, (self.devices.groups, 1)))
        return parallel.load_batches(questions.corpus, ids, step.shape)

    def program(self, params: Tree, shape: Shape) -> Program:
        """What turns placed weights and a batch into a `Decision` for each seed."""
        key = shape, jax.tree.leaves(params)[0].shape[1]
        if key not in self._programs:
            self._programs[key] = self.devices.program(self._decide)
        return self._programs[key]

    def compilations(self, params: Tree, questions: Questions) -> Iterator[Compilation]:
        """The programs that some questions need, and that are not compiled yet."""
        for shape, step in {step.shape: step for step in questions.steps}.items():
            if not (program := self.program(params, shape)).compiled:
                yield program, (params, self.batch(questions, step))

    def answer(self, params: Tree, questions: Questions) -> list[list[Sentence]]:
        """The answers of each seed of the placed weights, or a single list from the ensemble."""
        parallel.compile_all(self.compilations(params, questions))
        count = 1 if self._ensemble else self.devices.count_seeds(params)
        found: list[dict[int, list[Negation]]] = [{} for _ in range(count)]
        for step, placed in self._decisions(params, questions):
            decisions = self.devices.fetch_sharded(placed)
            for place, row in rows_of(step):
                for seed, by_row in enumerate(found):
                    decision = decisions.at(seed, place)
                    by_row[row] = list(self.model.negations(decision, questions.rows[row]))
        return [_joined(questions, by_row) for by_row in found]

    def _decide(self, params: Tree, batch: Batch) -> Decision:
        outputs = parallel.over_seeds(self.model.outputs)(params, batch=batch)
        if self._ensemble:
            outputs = jnp.mean(outputs, axis=0, keepdims=True)
        return parallel.over_seeds(self.model.decide)(outputs, batch=batch)

    def _decisions(self, params: Tree, questions: Questions) -> Iterator[tuple[Step, Decision]]:
        """Keeps a few steps under way, so that the devices work while the host reads answers."""
        begun: deque[tuple[Step, Decision]] = deque()
        for step in questions.steps:
            batch = self.devices.send(self.batch(questions, step))
            begun.append((step, self.program(params, step.shape)(params, batch)))
            if len(begun) > _STEPS_AHEAD:
                yield begun.popleft()
        yield from begun


def rows_of(step: Step) -> list[tuple[int, int]]:
    """Each row of a prediction step, after its place in the step's fetched decisions."""
    rows = step.ids.ravel().tolist()
    return [(place, row) for place, row in enumerate(rows) if row != NO_SENTENCE]


def _joined(questions: Questions, by_row: dict[int, list[Negation]]) -> list[Sentence]:
    return [
        sentence.with_negations(negation for row in rows for negation in by_row[row])
        for sentence, rows in zip(questions.sentences, questions.rows_by_sentence, strict=True)
    ]
