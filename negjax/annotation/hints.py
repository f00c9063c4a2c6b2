"""Sparse features, called hints, for the words that may be cues.

The features assume no particular language, since the cues and affixes come from training data.
Their strings are stored in a model's vocabulary, so rewording one would break trained models.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.forms import normalise
from negjax.annotation.sentence import Sentence

GAP = ""  # In a discontinuous cue, this stands for the words in between, as in *neither ... nor*.
MAX_HINTS = 12  # The maximum number of hints for one word.
_MAX_GAP_WORDS = 12


def known_cues(sentences: Iterable[Sentence]) -> tuple[tuple[str, ...], ...]:
    """Collects the whole-word and multi-word cues of some sentences, with normalised spelling."""
    cues = set()
    for sentence in sentences:
        for cue in (negation.cue for negation in sentence.negations or ()):
            words = [sentence.forms[cue[0].token]]
            for previous, piece in itertools.pairwise(cue):
                if piece.token > previous.token + 1:
                    words.append(GAP)
                words.append(sentence.forms[piece.token])
            if len(cue) > 1 or not stem_of(cue[0], words[0]):
                cues.add(tuple(map(normalise, words)))
    return tuple(sorted(cues))


class Hints:
    """Extracts features for the words that have an affix or match a known cue, and for no others.

    `is_word` says whether a stem is a word by itself, as in *un-lit* but not in *un-til*.
    """

    def __init__(
        self, cues: Iterable[Sequence[str]], affixes: Affixes, is_word: Callable[[str], bool]
    ) -> None:
        self._affixes = affixes
        self._is_word = is_word
        self._cues_by_first_word = defaultdict(list)
        for cue in cues:
            self._cues_by_first_word[cue[0]].append(cue)
        self._cached_affix_hints = functools.cache(self._affix_hints)
        self._may_have_hints = functools.cache(self._is_candidate)

    def of(self, forms: Sequence[str]) -> dict[int, list[str]]:
        """The hints of the words that have any, by their index. Each has at most `MAX_HINTS`."""
        candidates = list(itertools.compress(itertools.count(), map(self._may_have_hints, forms)))
        words = list(map(normalise, forms)) if candidates else []
        hints = {token: list(self._cached_affix_hints(words[token])) for token in candidates}
        for token in candidates:
            for cue in self._cues_by_first_word.get(words[token], ()):
                if len(cue) == 1:
                    hints[token] += _context_hints(words, token)
                elif matched := _match_multiword_cue(cue, words, token):
                    for member in matched:
                        position = "first" if member == token else "later"
                        own = f"{position} gapped {GAP in cue}", f"{position} {' '.join(cue)}"
                        hints.setdefault(member, []).extend(own)
        return {token: own[:MAX_HINTS] for token, own in hints.items() if own}

    def _is_candidate(self, form: str) -> bool:
        word = normalise(form)
        return word in self._cues_by_first_word or bool(self._cached_affix_hints(word))

    def _affix_hints(self, word: str) -> list[str]:
        if not (affix := self._affixes.find(0, word)):
            return []
        stem = word[: affix.start] or word[affix.end :]
        affix_hint = f"affix {'-' * bool(affix.start)}{affix.text}"
        stem_is_word = self._is_word(stem)
        return [
            f"affixed {word}",
            affix_hint,
            f"affix stands {stem_is_word}",
            f"{affix_hint} stands {stem_is_word}",
            f"{affix_hint} length {min(len(stem), 6)}",
            f"{affix_hint} starts {stem[:1]}",
            f"{affix_hint} starts {stem[:3]}",
            f"{affix_hint} ends {stem[-2:]}",
            f"affix ends {stem[-3:]}",
        ]


def _context_hints(words: Sequence[str], token: int) -> list[str]:
    """The hints for a one-word cue: the word, its neighbours, and the next punctuation mark."""
    previous, word, following = [GAP, *words, GAP][token : token + 3]
    punctuation = (later for later in words[token + 1 :] if not any(map(str.isalnum, later)))
    return [
        "cue",
        f"cue {word}",
        f"cue {word} after {previous}",
        f"cue {word} before {following}",
        f"cue until {next(punctuation, GAP)}",
    ]


def _match_multiword_cue(cue: Sequence[str], words: Sequence[str], start: int) -> list[int]:
    """The indexes of a cue's words if the cue begins at `start`, and otherwise an empty list."""
    matched = [start]
    for previous, word in itertools.pairwise(cue):
        if word != GAP:
            first = matched[-1] + 1
            candidates = words[first : first + (_MAX_GAP_WORDS + 1 if previous == GAP else 1)]
            if word not in candidates:
                return []
            matched.append(first + candidates.index(word))
    return matched
