"""A status model's scores for the words of one text, and what they say about any span of it."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from negjax.annotation.statuses import cue_scores, status_scores

_STORED = "<f4"
_MIN_CUE_PROBABILITY = 0.1
_CONTEXT_WORDS = 127  # A model reads no further than this many words.
_RUN_ON_WORDS = 20  # Of a longer sentence than that, so many words are shown on either side.


def word_weights(scores: np.ndarray) -> np.ndarray:
    """How much each word counts for its span: [words, 2 L] -> [words]. The weights sum to 1.

    A word counts less the likelier it is to be a cue, so *no fever* has the status of *fever*.
    """
    weights = np.exp(cue_scores(scores)[:, 0], dtype=float) + 1e-6
    return weights / weights.sum()


@dataclass(frozen=True)
class WordScores:
    """The scores of a text's words. Every list of offsets is sorted.

    Attributes:
        starts: The offset of each word.
        ends: The offset after each word.
        scores: Each word's scores, [words, 2 L], with those of the statuses already calibrated.
        passage_starts: The index of each passage's first word.
        sentence_starts: The offset of each sentence.
        labels: The model's L statuses.
        attributes: The calibrated log-odds of each word, for each attribute that the model has.
        sections: The heading of each passage's section, or None.
    """

    starts: list[int]
    ends: list[int]
    scores: np.ndarray
    passage_starts: list[int]
    sentence_starts: list[int]
    labels: list[str]
    attributes: dict[str, np.ndarray]
    sections: list[str | None]

    def words_in(self, start: int, end: int) -> range:
        """The indexes of the words that overlap a span."""
        first = bisect.bisect_right(self.ends, start)
        return range(first, bisect.bisect_left(self.starts, end) if start < end else first)

    def probabilities(self, words: range) -> tuple[dict[str, float], dict[str, float]]:
        """The probability of each status for these words, and that of each attribute.

        Without any word, the status is `present`, and no attribute holds.
        """
        if not words:
            statuses = dict.fromkeys(self.labels, 0.0) | {self.labels[0]: 1.0}
            return statuses, dict.fromkeys(self.attributes, 0.0)
        part = slice(words.start, words.stop)
        weights = word_weights(self.scores[part])
        odds = np.exp(weights @ status_scores(self.scores[part]))
        return dict(zip(self.labels, (odds / odds.sum()).tolist(), strict=True)), {
            name: 0.5 + 0.5 * math.tanh(weights @ x[part] / 2)
            for name, x in self.attributes.items()
        }

    def section_of(self, word: int) -> str | None:
        """The heading that a word stands under."""
        return self.sections[bisect.bisect_right(self.passage_starts, word) - 1]

    def cue_of(self, words: range, label: str) -> tuple[int, int] | None:
        """The offsets of the cue that gives these words their status, if there is one.

        It is the nearest cue for that status in the passage. A later cue is passed over if it has a
        term of its own after it, as the second *no* has in *no pain or fever, no rash*.
        """
        status = self.labels.index(label)
        context = self._context(words)
        first = context.start
        scores = self.scores[first : context.stop]
        likelihoods = np.exp(cue_scores(scores)[:, status], dtype=float)
        threshold = max(min(0.5, likelihoods.max()), _MIN_CUE_PROBABILITY)
        edges = np.flatnonzero(np.diff(likelihoods >= threshold, prepend=False, append=False))

        def distance(cue: range) -> tuple[bool, int]:
            if cue.start < words.stop:
                return False, max(words.start - cue.stop, 0)
            following = status_scores(scores[cue.stop - first : cue.stop - first + 1])
            is_adjacent = cue.stop < len(self.starts) and self._is_before_word(cue.stop)
            has_own_term = is_adjacent and len(following) > 0 and following.argmax() == status
            return bool(has_own_term), cue.start - words.stop

        cues = (range(first + start, first + stop) for start, stop in edges.reshape(-1, 2).tolist())
        nearest = min(cues, key=distance, default=None)
        return (self.starts[nearest[0]], self.ends[nearest[-1]]) if nearest else None

    def passage_around(self, words: range) -> tuple[int, int]:
        """The offsets of the passage that some words lie in, or of as much as a model reads."""
        context = self._context(words)
        return self.starts[context[0]], self.ends[context[-1]]

    def _context(self, words: range) -> range:
        before = bisect.bisect_right(self.passage_starts, words.start) - 1
        after = bisect.bisect_left(self.passage_starts, words.stop)
        stop = self.passage_starts[after] if after < len(self.passage_starts) else len(self.starts)
        first = max(self.passage_starts[before], words.start - _CONTEXT_WORDS)
        return range(first, min(stop, words.stop + _CONTEXT_WORDS))

    def _is_before_word(self, index: int) -> bool:
        """Whether a space, and then more than one mark of punctuation, follows the word before."""
        has_space = self.starts[index] > self.ends[index - 1]
        return has_space and self.ends[index] - self.starts[index] > 1

    def sentence_around(self, start: int, end: int) -> tuple[int, int]:
        """The offsets of the sentence, or the sentences, that a span lies in."""
        first = bisect.bisect_right(self.sentence_starts, start) - 1
        stop = bisect.bisect_left(self.sentence_starts, end, lo=first + 1)
        if stop < len(self.sentence_starts):
            last_word = bisect.bisect_left(self.starts, self.sentence_starts[stop]) - 1
        else:
            last_word = len(self.starts) - 1
        while last_word >= 0 and self.starts[last_word] == self.ends[last_word]:  # A line break.
            last_word -= 1
        sentence_start = self.sentence_starts[first] if first >= 0 else start
        first_word = bisect.bisect_left(self.starts, sentence_start)
        if last_word - first_word > _CONTEXT_WORDS:
            words = self.words_in(start, end)
            sentence_start = min(self.starts[max(words.start - _RUN_ON_WORDS, first_word)], start)
            last_word = min(words.stop + _RUN_ON_WORDS - 1, last_word)
        return sentence_start, max(self.ends[last_word], end) if last_word >= 0 else end

    def moved(self, shift: int, is_kept: Sequence[bool]) -> "WordScores":
        """Returns the scores of some of the words, with a number added to every offset."""
        kept = np.flatnonzero(is_kept)
        starts, ends = ((np.array(x, int)[kept] + shift).tolist() for x in (self.starts, self.ends))
        passages = np.searchsorted(kept, self.passage_starts).tolist()
        firsts = sorted({x for x in (0, *passages) if x < len(kept)})
        sentences = (start + shift for start in self.sentence_starts)
        return WordScores(
            starts,
            ends,
            self.scores[kept],
            firsts,
            sorted({*starts[:1], *set(starts).intersection(sentences)}),
            self.labels,
            {name: x[kept] for name, x in self.attributes.items()},
            [self.section_of(kept[first]) for first in firsts],
        )

    @classmethod
    def join(cls, parts: Sequence["WordScores"]) -> "WordScores":
        """Joins the scores of consecutive parts of a text."""
        starts: list[int] = []
        passage_starts: list[int] = []
        for part in parts:
            passage_starts += (len(starts) + first for first in part.passage_starts)
            starts += part.starts
        return cls(
            starts,
            [end for part in parts for end in part.ends],
            np.concatenate([part.scores for part in parts]),
            passage_starts,
            [start for part in parts for start in part.sentence_starts],
            parts[0].labels,
            {
                name: np.concatenate([part.attributes[name] for part in parts])
                for name in parts[0].attributes
                if all(name in part.attributes for part in parts)
            },
            [section for part in parts for section in part.sections],
        )

    def to_data(self) -> dict[str, Any]:
        """Returns the scores as lists and bytes, which msgpack can store."""
        attributes = {name: x.astype(_STORED).tobytes() for name, x in self.attributes.items()}
        scores = self.scores.astype(_STORED).tobytes()
        return vars(self) | {"scores": scores, "attributes": attributes}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "WordScores":
        """Rebuilds the scores from the result of `to_data`."""
        lists = {name: list(x) for name, x in data.items() if name not in ("scores", "attributes")}
        scores = np.frombuffer(data["scores"], _STORED).reshape(-1, 2 * len(lists["labels"]))
        attributes = {name: np.frombuffer(x, _STORED) for name, x in data["attributes"].items()}
        return cls(scores=scores, attributes=attributes, **lists)
