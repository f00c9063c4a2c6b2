"""Scores the development set during training, while the weights stay on the devices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from negjax.annotation.sentence import Negation, Sentence
from negjax.neural.base import Decision, NegationModel
from negjax.neural.data.buckets import Step
from negjax.neural.data.corpus import NO_SENTENCE, Batch
from negjax.neural.parallel import Compilation, Tree
from negjax.neural.predict import Predictor, rows_of
from negjax.scoring import official
from negjax.scoring.arcs import arc_f1, count_arcs
from negjax.scoring.report import measures_of
from negjax.tasks import Task

_CACHE_SIZE = 50_000  # The counts of about this many distinct predictions are cached.


@dataclass(eq=False)
class DevScorer:
    """Computes each seed's measures for a task. `predict` runs on the devices, `score` on the host.

    Attributes:
        predictor: It runs the model that is being trained.
        gold: The development sentences.
        task: The task whose measures are computed.
        stream_corpus: Whether to send the batches afresh each time, and not keep them on devices.
        inputs: The sentences that the model reads, if their annotation is not that of `gold`.
        main_measure: The measure that chooses the best epoch, unless `--select_by` names another.
    """

    predictor: Predictor
    gold: Sequence[Sentence]
    task: Task
    stream_corpus: bool = False
    inputs: Sequence[Sentence] = ()

    def __post_init__(self) -> None:
        self.model = self.predictor.model
        self.encoded = self.predictor.prepare(self.inputs or self.gold)
        self.main_measure = self.task.main_measure
        self._placed_batches: dict[int, Batch] = {}

    def compilations(self, weights: Tree) -> Iterator[Compilation]:
        """Returns the programs that `predict` runs, for `compile_all`."""
        return self.predictor.compilations(weights, self.encoded)

    def predict(self, weights: Tree) -> list[Decision]:
        """Dispatches the network on every batch, and returns without waiting for it."""
        decisions = [
            self.predictor.decide(weights, step.shape, self._batch(index, step))
            for index, step in enumerate(self.encoded.steps)
        ]
        return self.predictor.devices.all_gather(decisions, sharded=True)

    def score(self, decisions: list[Decision]) -> list[dict[str, float]]:
        """Fetches the result of `predict`, and returns each seed's measures."""
        fetched = self.predictor.devices.fetch_sharded(decisions)
        by_seed = self.predictor.decode(self.encoded, fetched, len(fetched[0].labels))
        return [self.task.score(self.gold, predicted)["measures"] for predicted in by_seed]

    def _batch(self, index: int, step: Step) -> Batch:
        batch = self._placed_batches.get(index)
        if batch is None:
            batch = self.predictor.devices.send(self.predictor.batch(self.encoded, step))
            if not self.stream_corpus:
                self._placed_batches[index] = batch
        return batch


class NegationDevScorer(DevScorer):
    """Computes the official scores quickly enough for an accelerator's epochs.

    Most predictions repeat between seeds and between epochs, so each distinct prediction for a
    sentence is decoded and counted only once. The commonest are *empty*, with only zeros as their
    labels, and those are found for a whole batch at once.
    """

    model: NegationModel

    def __post_init__(self) -> None:
        super().__post_init__()
        self.main_measure = self.model.dev_measures[-1]
        self._cache: dict[tuple[int, tuple[bytes, ...]], np.ndarray] = {}
        self._empty_counts = np.zeros((len(self.gold), 2 + len(official.CELLS)), int)
        self._has_empty_counts = np.zeros(len(self.gold), bool)
        row_counts = [len(rows) for rows in self.encoded.rows_by_sentence]
        self._sentence_of_row = np.repeat(np.arange(len(self.gold)), row_counts)
        # For each row: its step, its position in that step, and the slice that excludes padding.
        self._row_locations = {
            row: (index, position, slice(len(self.encoded.rows[row].forms) + 1))
            for index, step in enumerate(self.encoded.steps)
            for position, row in rows_of(step)
        }

    def score(self, decisions: list[Decision]) -> list[dict[str, float]]:
        """Fetches the result of `predict`, and returns each seed's measures."""
        fetched = self.predictor.devices.fetch_sharded(decisions)
        if len(self._cache) > _CACHE_SIZE:
            self._cache.clear()
        scores = []
        for seed, is_empty in enumerate(self._find_empty_predictions(fetched)):
            for sentence in np.flatnonzero(is_empty & ~self._has_empty_counts).tolist():
                self._empty_counts[sentence] = self._counts(fetched, seed, sentence)
            self._has_empty_counts |= is_empty
            non_empty = [self._counts(fetched, seed, i) for i in np.flatnonzero(~is_empty).tolist()]
            total = self._empty_counts.sum(axis=0, where=is_empty[:, None])
            total += np.sum(non_empty, 0, int)
            matched_arcs, all_arcs, *cells = total.tolist()
            measures = measures_of(dict(zip(official.CELLS, cells, strict=True)))
            measures["arcs"] = round(arc_f1(matched_arcs, all_arcs), 4)
            scores.append({name: measures[name] for name in self.model.dev_measures})
        return scores

    def _find_empty_predictions(self, decisions: list[Decision]) -> np.ndarray:
        """Returns whether each seed's prediction for each sentence is empty, [S, sentences]."""
        is_empty = np.ones((len(decisions[0].labels), len(self.gold)), bool)
        for step, (labels, _) in zip(self.encoded.steps, decisions, strict=True):
            rows = step.ids.ravel()
            has_labels = labels.reshape(*labels.shape[:2], -1).any(axis=-1)
            seeds, positions = np.nonzero(has_labels & (rows != NO_SENTENCE))
            is_empty[seeds, self._sentence_of_row[rows[positions]]] = False
        return is_empty

    def _counts(self, decisions: list[Decision], seed: int, sentence: int) -> np.ndarray:
        """Returns the arc counts and the official counts of one seed's prediction of a sentence."""
        rows = self.encoded.rows_by_sentence[sentence]
        key = sentence, tuple([self._labels(decisions, seed, row) for row in rows])
        if key not in self._cache:
            negations: list[Negation] = []
            for row in rows:
                step, position, _ = self._row_locations[row]
                decision = decisions[step].at(seed, position)
                negations += self.model.decode(decision, self.encoded.rows[row])
            predicted = self.encoded.sentences[sentence].with_negations(negations)
            arcs = count_arcs(self.gold[sentence], predicted, self.model.settings.gold_cues)
            counts = official.count(self.gold[sentence], predicted)
            self._cache[key] = np.array([*arcs, *counts.values()])
        return self._cache[key]

    def _labels(self, decisions: list[Decision], seed: int, row: int) -> bytes:
        step, position, unpadded = self._row_locations[row]
        labels = decisions[step].labels[seed, position]
        return labels[(unpadded,) * labels.ndim].tobytes()
