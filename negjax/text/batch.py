"""Runs the models on a batch of raw texts, once a result for any of the texts is wanted.

So a program pays only for the models that it uses, and those get full batches. A search for terms
runs the status model only on the passages that mention one.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import cast

import numpy as np

from negjax.annotation.statuses import Passage, status_scores
from negjax.annotation.system import System
from negjax.errors import NegjaxError
from negjax.streams import groups
from negjax.text.conversion import to_text_negation
from negjax.text.document import NO_STATUSES, Analysis, Document, analysed
from negjax.text.language import why_not_english
from negjax.text.passages import PassageWindow, split_passages
from negjax.text.resolving import Models, StatusModel, Window, split_text
from negjax.text.sentences import Segmented
from negjax.text.spans import TextNegation
from negjax.text.terms import Match, TermMatcher
from negjax.text.word_scores import WordScores

_WORDS_PER_CALL = 50_000  # This many words fill a parser's batches at every sentence length.
_PASSAGES_PER_CALL = 4096  # This bounds the memory that one very long text takes.


class TextBatch:
    """Some texts, with the results that have been computed for them so far."""

    def __init__(
        self,
        models: Models,
        texts: Sequence[Segmented],
        windows: Iterable[Iterable[Window]] | None = None,
    ) -> None:
        """`windows` has each text's input to the parser, if another tool has split the texts."""
        self.models = models
        self.texts = texts
        self.causes = [why_not_english(x.text) if models.reads_english else None for x in texts]
        # The models are given nothing of a text that gets no answer.
        self._inputs = [Segmented("") if y else x for x, y in zip(texts, self.causes, strict=True)]
        self._windows = list(map(list, windows or ()))
        self._search: tuple[TermMatcher, list[list[Match]], list[WordScores]] | None = None
        self.all_scores: list[WordScores] = []

    def documents(self) -> list[Document]:
        """Returns a document for each text, without running any model."""
        return [analysed(_InBatch(self, index)) for index in range(len(self.texts))]

    @cached_property
    def negations(self) -> list[list[TextNegation]]:
        """The negations of each text."""
        found: list[list[TextNegation]] = [[] for _ in self.texts]
        by_text = self._windows or map(split_text, self._inputs)
        indexed = ((index, window) for index, own in enumerate(by_text) for window in own)
        for group in groups(indexed, lambda pair: len(pair[1].starts), _WORDS_PER_CALL):
            predictions = self.models.parser.resolve(window.sentence for _, window in group)
            for (index, window), predicted in zip(group, predictions, strict=True):
                found[index] += (
                    self._calibrated(
                        to_text_negation(x, predicted, self.texts[index].text, window.starts)
                    )
                    for x in predicted.negations or ()
                    if x.cue[0].token in window.core
                )
        return found

    def _calibrated(self, negation: TextNegation) -> TextNegation:
        if not (calibrate := self.models.calibrate):
            return negation
        return replace(negation, probability=round(calibrate(negation.confidence or 0), 4))

    def scores(self, index: int) -> WordScores:
        """Returns the status model's scores for all words of one of the texts."""
        if not self.all_scores:
            windows = map(split_passages, self._inputs)
            self.all_scores = _score(self.models.load_status_model, windows)
        return self.all_scores[index]

    def search(self, index: int, matcher: TermMatcher) -> tuple[list[Match], WordScores]:
        """Returns the matches in one of the texts, and the scores of at least their passages."""
        if not (self._search or self.all_scores):
            matches = [matcher.find(text.text) for text in self.texts]
            windows = map(_windows_with, self._inputs, matches)
            self._search = (matcher, matches, _score(self.models.load_status_model, windows))
        if self._search and self._search[0] is matcher:
            return self._search[1][index], self._search[2][index]
        # A program that searches for other terms too may well come to need every passage.
        return matcher.find(self.texts[index].text), self.scores(index)


class _InBatch(Analysis):
    def __init__(self, batch: TextBatch, index: int) -> None:
        super().__init__(batch.texts[index], partial(batch.scores, index), batch.causes[index])
        self.has_scores = batch.models.load_status_model is not None
        self._batch = batch
        self._index = index

    def negations(self) -> tuple[TextNegation, ...]:
        return tuple(self._batch.negations[self._index])

    def search(self, matcher: TermMatcher) -> tuple[list[Match], WordScores]:
        return self._batch.search(self._index, matcher)

    def for_pickle(self) -> Analysis:
        models, text = self._batch.models, replace(self.segmented)  # The copy has no tokens yet.
        if not models.load_status_model:
            return Analysis(text, no_answer=self.no_answer)
        if models.is_bundled and not (self._batch.all_scores or self.no_answer):
            # The scores may never be needed.
            return Analysis(text, partial(_score_alone, models.load_status_model, text))
        load_scores = partial(WordScores.from_data, self.word_scores.to_data())
        return Analysis(text, load_scores, self.no_answer)


def _score(
    load_model: Callable[[], StatusModel] | None,
    windows_by_text: Iterable[Iterable[PassageWindow]],
) -> list[WordScores]:
    if not load_model:
        raise NegjaxError(NO_STATUSES)
    model, windows = load_model(), list(map(list, windows_by_text))
    scored = _score_passages(model.system, (x.passage for own in windows for x in own))
    return [_join(zip(own, scored, strict=False), model) for own in windows]


def _score_alone(load_model: Callable[[], StatusModel], text: Segmented) -> WordScores:
    return _score(load_model, [split_passages(text)])[0]


def _windows_with(text: Segmented, matches: list[Match]) -> list[PassageWindow]:
    edges = sorted(edge for match in matches for edge in (match.start, match.end - 1))
    return list(split_passages(text, edges)) if matches and text.text else []


def _score_passages(system: System, passages: Iterator[Passage]) -> Iterator[Passage]:
    while group := list(itertools.islice(passages, _PASSAGES_PER_CALL)):
        yield from cast(list[Passage], system.resolve(group))


def _join(windows: Iterable[tuple[PassageWindow, Passage]], model: StatusModel) -> WordScores:
    starts: list[int] = []
    ends: list[int] = []
    sentence_starts: list[int] = []
    passage_starts, sections = [], []
    parts = [np.zeros((0, 2 * len(model.statuses)), np.float32)]
    attributes = {name: [np.zeros(0, np.float32)] for name in model.attributes}
    for window, scored in windows:
        if window.sentence_starts:
            passage_starts.append(len(starts))
            sentence_starts += window.sentence_starts
            sections.append(window.section)
        core = slice(window.core.start, window.core.stop)
        starts += window.starts[core]
        ends += window.ends[core]
        parts.append(scored.scores[core])
        for name, own in attributes.items():
            own.append(scored.attribute_scores[name][core])
    scores = np.concatenate(parts)
    status_scores(scores)[:] /= model.temperature
    log_odds = {name: np.concatenate(x) / model.attributes[name] for name, x in attributes.items()}
    return WordScores(
        starts, ends, scores, passage_starts, sentence_starts, model.statuses, log_odds, sections
    )
