"""What can be said at a glance about a word that may be a cue. It assumes no one language."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.forms import standard
from negjax.annotation.sentence import Sentence

GAP = ""  # In a known cue, stands for some other words, as between *neither* and *nor*.
MOST_HINTS = 12
_LONGEST_GAP = 12


def known_cues(sentences: Iterable[Sentence]) -> tuple[tuple[str, ...], ...]:
    """The cues of some sentences that are whole words or phrases, in standard form."""
    found = set()
    for sentence in sentences:
        for cue in (negation.cue for negation in sentence.negations or ()):
            words = [sentence.tokens[cue[0].token].form]
            for before, piece in pairwise(cue):
                words += [GAP] * (piece.token > before.token + 1)
                words.append(sentence.tokens[piece.token].form)
            if len(cue) > 1 or not stem_of(cue[0], words[0]):
                found.add(tuple(map(standard, words)))
    return tuple(sorted(found))


class Hints:
    """Describes the words that have an affix, or that match a known cue. Others get no hint.

    `is_word` tells a stem that stands by itself (*un-lit*) from one that does not (*un-til*).
    """

    def __init__(
        self, cues: Iterable[Sequence[str]], affixes: Affixes, is_word: Callable[[str], bool]
    ) -> None:
        self._affixes, self._is_word = affixes, is_word
        self._of_word = functools.cache(self._of_affix)
        self._cues = defaultdict(list)
        for cue in cues:
            self._cues[cue[0]].append(cue)

    def of(self, forms: Sequence[str]) -> list[list[str]]:
        """Up to `MOST_HINTS` for each word."""
        words = list(map(standard, forms))
        hints = [list(self._of_word(word)) for word in words]
        for token, word in enumerate(words):
            for cue in self._cues.get(word, ()):
                if len(cue) == 1:
                    hints[token] += _of_context(words, token)
                elif matched := _match(cue, words, token):
                    for member in matched:
                        place = "first" if member == token else "later"
                        hints[member] += [
                            f"{place} gapped {GAP in cue}",
                            f"{place} {' '.join(cue)}",
                        ]
        return [own[:MOST_HINTS] for own in hints]

    def _of_affix(self, word: str) -> list[str]:
        if not (affix := self._affixes.find(0, word)):
            return []
        stem = word[: affix.start] or word[affix.end :]
        kind = f"affix {'-' * bool(affix.start)}{affix.text}"
        stands = self._is_word(stem)
        return [
            f"affixed {word}",
            kind,
            f"affix stands {stands}",
            f"{kind} stands {stands}",
            f"{kind} length {min(len(stem), 6)}",
            f"{kind} starts {stem[:1]}",
            f"{kind} starts {stem[:3]}",
            f"{kind} ends {stem[-2:]}",
            f"affix ends {stem[-3:]}",
        ]


def _of_context(words: Sequence[str], token: int) -> list[str]:
    before, word, after = [GAP, *words, GAP][token : token + 3]
    marks = (other for other in words[token + 1 :] if not any(map(str.isalnum, other)))
    return [
        "cue",
        f"cue {word}",
        f"cue {word} after {before}",
        f"cue {word} before {after}",
        f"cue until {next(marks, GAP)}",
    ]


def _match(cue: Sequence[str], words: Sequence[str], start: int) -> list[int]:
    """Where the words of a phrase lie, if it begins here."""
    matched = [start]
    for before, word in pairwise(cue):
        if word != GAP:
            first = matched[-1] + 1
            reach = words[first : first + (_LONGEST_GAP + 1 if before == GAP else 1)]
            if word not in reach:
                return []
            matched.append(first + reach.index(word))
    return matched
