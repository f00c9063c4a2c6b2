"""Scores the development set during training, from the weights where they lie."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from negjax.annotation.sentence import Negation, Sentence
from negjax.neural.base import Decision
from negjax.neural.data.buckets import Step
from negjax.neural.data.corpus import NO_SENTENCE, Batch
from negjax.neural.parallel import Compilation, Tree
from negjax.neural.predict import Predictor, rows_of
from negjax.scoring import official
from negjax.scoring.arcs import arc_f1, count_arcs
from negjax.scoring.report import measures_of

_CELLS = [(row, column) for row in official.ROWS for column in official.COLUMNS]
_CACHE_SIZE = 50_000  # In sentences' answers.


class DevScorer:
    """The official scores of every seed, in two halves: one for the devices, one for the host.

    Most answers repeat between seeds and between epochs, so each distinct answer to a sentence is
    decoded and counted only once. The commonest, which is blank, is recognised in bulk.
    """

    def __init__(
        self, predictor: Predictor, gold: Sequence[Sentence], stream_corpus: bool = False
    ) -> None:
        """The batches stay on the devices, or with `stream_corpus` are sent afresh each time."""
        self.model = predictor.model
        self._predictor, self._gold, self._stream_corpus = predictor, gold, stream_corpus
        self.encoded = predictor.prepare(gold)
        self._placed_batches: dict[int, Batch] = {}
        self._cache: dict[tuple[int, tuple[bytes, ...]], np.ndarray] = {}
        self._blank_counts = np.zeros((len(gold), 2 + len(_CELLS)), int)
        self._has_blank_counts = np.zeros(len(gold), bool)
        row_counts = [len(rows) for rows in self.encoded.rows_by_sentence]
        self._sentence_of_row = np.repeat(np.arange(len(gold)), row_counts)
        # For each row: its step, its place in that step, and the part of its labels that is real.
        self._places = {
            row: (index, place, slice(len(self.encoded.rows[row].tokens) + 1))
            for index, step in enumerate(self.encoded.steps)
            for place, row in rows_of(step)
        }

    def compilations(self, weights: Tree) -> Iterator[Compilation]:
        """The programs that `predict` runs."""
        return self._predictor.compilations(weights, self.encoded)

    def predict(self, weights: Tree) -> list[Decision]:
        """Dispatches the network on every batch, and returns without waiting for it."""
        decisions = [
            self._predictor.program(weights, step.shape)(weights, self._batch(index, step))
            for index, step in enumerate(self.encoded.steps)
        ]
        return self._predictor.devices.all_gather(decisions, sharded=True)

    def score(self, decisions: list[Decision]) -> list[dict[str, float]]:
        """Fetches what `predict` gave, and returns each seed's measures."""
        fetched = self._predictor.devices.fetch_sharded(decisions)
        if len(self._cache) > _CACHE_SIZE:
            self._cache.clear()
        scores = []
        for seed, is_blank in enumerate(self._find_blank_answers(fetched)):
            for sentence in np.flatnonzero(is_blank & ~self._has_blank_counts).tolist():
                self._blank_counts[sentence] = self._counts(fetched, seed, sentence)
            self._has_blank_counts |= is_blank
            others = [self._counts(fetched, seed, i) for i in np.flatnonzero(~is_blank).tolist()]
            total = self._blank_counts.sum(axis=0, where=is_blank[:, None]) + np.sum(others, 0, int)
            matched_arcs, all_arcs, *cells = total.tolist()
            measures = measures_of(Counter(dict(zip(_CELLS, cells, strict=True))))
            measures["arcs"] = round(arc_f1(matched_arcs, all_arcs), 4)
            scores.append({name: measures[name] for name in self.model.dev_measures})
        return scores

    def _batch(self, index: int, step: Step) -> Batch:
        batch = self._placed_batches.get(index)
        if batch is None:
            batch = self._predictor.devices.send(self._predictor.batch(self.encoded, step))
            if not self._stream_corpus:
                self._placed_batches[index] = batch
        return batch

    def _find_blank_answers(self, decisions: list[Decision]) -> np.ndarray:
        """Whether all of a seed's labels for a sentence are zero: [S, sentences]."""
        is_blank = np.ones((len(decisions[0].labels), len(self._gold)), bool)
        for step, (labels, _) in zip(self.encoded.steps, decisions, strict=True):
            rows = step.ids.ravel()
            has_labels = labels.reshape(*labels.shape[:2], -1).any(axis=-1)
            seeds, places = np.nonzero(has_labels & (rows != NO_SENTENCE))
            is_blank[seeds, self._sentence_of_row[rows[places]]] = False
        return is_blank

    def _counts(self, decisions: list[Decision], seed: int, sentence: int) -> np.ndarray:
        """The arc counts and then the official counts of one seed's answer to one sentence."""
        rows = self.encoded.rows_by_sentence[sentence]
        key = sentence, tuple([self._labels(decisions, seed, row) for row in rows])
        if key not in self._cache:
            negations: list[Negation] = []
            for row in rows:
                step, place, _ = self._places[row]
                decision = decisions[step].at(seed, place)
                negations += self.model.negations(decision, self.encoded.rows[row])
            answer = self.encoded.sentences[sentence].with_negations(negations)
            arcs = count_arcs(self._gold[sentence], answer, self.model.settings.gold_cues)
            counts = official.count(self._gold[sentence], answer)
            self._cache[key] = np.array([*arcs, *(counts[cell] for cell in _CELLS)])
        return self._cache[key]

    def _labels(self, decisions: list[Decision], seed: int, row: int) -> bytes:
        step, place, real = self._places[row]
        labels = decisions[step].labels[seed, place]
        return labels[(real,) * labels.ndim].tobytes()
