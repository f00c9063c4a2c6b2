"""Runs a status model on a batch of texts, once a status in any of them is asked for.

So a program that never asks for a status pays nothing, and one that does gets full batches. A
search for terms runs the model only on the passages that mention one.
"""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from negjax.annotation.statuses import STATUS_SCORES, Passage
from negjax.annotation.system import System
from negjax.text.passages import PassageWindow, split_passages
from negjax.text.sentences import Segmented
from negjax.text.terms import Match, TermMatcher
from negjax.text.word_scores import WordScores

_PASSAGES_PER_CALL = 4096  # This bounds the memory that one very long text takes.


class StatusModel(NamedTuple):
    """A trained system that scores passages, and the temperature that calibrates it."""

    system: System
    temperature: float


class StatusBatch:
    """A batch of texts, with the scores that have been computed for them so far.

    `is_bundled` says that `load_model` can be pickled by name, and that any process can call it.
    """

    def __init__(
        self, load_model: Callable[[], StatusModel], texts: Sequence[Segmented], is_bundled: bool
    ) -> None:
        self._load_model = load_model
        self._texts = texts
        self._is_bundled = is_bundled
        self._all_scores: list[WordScores] = []
        self._search: tuple[TermMatcher, list[list[Match]], list[WordScores]] | None = None

    def scores(self, index: int) -> WordScores:
        """The scores of all words of one of the texts."""
        if not self._all_scores:
            self._all_scores = self._score([list(split_passages(*text)) for text in self._texts])
        return self._all_scores[index]

    def for_pickle(self, index: int) -> "WordScores | Callable[[], WordScores]":
        """A text's scores, or a small function that computes them if they may never be needed."""
        if self._all_scores or not self._is_bundled:
            return self.scores(index)
        return partial(_score_alone, self._load_model, self._texts[index].text)

    def search(self, index: int, matcher: TermMatcher) -> tuple[list[Match], WordScores]:
        """The matches in one of the texts, and the scores of at least their passages."""
        if not (self._search or self._all_scores):
            matches = [list(matcher.find(text.text)) for text in self._texts]
            windows = list(map(_windows_with, self._texts, matches))
            self._search = matcher, matches, self._score(windows)
        if self._search and self._search[0] is matcher:
            return self._search[1][index], self._search[2][index]
        # A program that searches for other terms too may well come to need every passage.
        return list(matcher.find(self._texts[index].text)), self.scores(index)

    def _score(self, windows: list[list[PassageWindow]]) -> list[WordScores]:
        model = self._load_model()
        scored = _score_passages(model.system, (x.passage for own in windows for x in own))
        return [
            _join(text, zip(own, scored, strict=False), model.temperature)
            for text, own in zip(self._texts, windows, strict=True)
        ]


def _score_alone(load_model: Callable[[], StatusModel], text: str) -> WordScores:
    return StatusBatch(load_model, [Segmented.of(text)], is_bundled=True).scores(0)


def _windows_with(text: Segmented, matches: list[Match]) -> list[PassageWindow]:
    edges = sorted(edge for match in matches for edge in (match.start, match.end - 1))

    def has_match(start: int, end: int) -> bool:
        return bisect.bisect_left(edges, start) < bisect.bisect_left(edges, end)

    return list(split_passages(*text, is_wanted=has_match)) if matches else []


def _score_passages(system: System, passages: Iterator[Passage]) -> Iterator[np.ndarray]:
    while group := list(itertools.islice(passages, _PASSAGES_PER_CALL)):
        for passage in system.resolve(group):
            assert isinstance(passage, Passage)
            yield passage.scores


def _join(
    text: Segmented, windows: Iterable[tuple[PassageWindow, np.ndarray]], temperature: float
) -> WordScores:
    starts: list[int] = []
    ends: list[int] = []
    passage_starts = []
    parts = [np.zeros((0, 6), np.float32)]
    for window, window_scores in windows:
        if window.begins_passage:
            passage_starts.append(len(starts))
        core = slice(window.core.start, window.core.stop)
        starts += window.starts[core]
        ends += window.ends[core]
        parts.append(window_scores[core])
    scores = np.concatenate(parts)
    scores[:, STATUS_SCORES] /= temperature
    sentence_starts = [text.words.starts[sentence.start] for sentence in text.sentences]
    return WordScores(starts, ends, scores, passage_starts, sentence_starts)
