"""A model's vocabulary: the strings that it knows, and their ids."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.forms import normalise
from negjax.annotation.hints import known_cues
from negjax.annotation.needs import tag_of
from negjax.annotation.sentence import Piece, Sentence

# Padding is masked wherever it matters, so it shares the id of unknown strings.
UNKNOWN_ID, ROOT_ID = 0, 1
_RESERVED = 2
COLUMNS = ("forms", "lemmas", "tags")
HINTS = "hints"
_NUMBER = re.compile(r"\d+([.,]\d+)*")


def column_values(
    form: str, lemma: str | None, tag: str | None, merge_numbers: bool = False
) -> tuple[str, str, str]:
    """Returns the strings that the model looks up for a token, one for each of `COLUMNS`."""
    if merge_numbers and _NUMBER.fullmatch(form):
        return "0", "0", tag or ""
    return normalise(form), (lemma or "").lower(), tag or ""


def _occurrences(
    sentences: Sequence[Sentence], merge_numbers: bool, upos: bool
) -> dict[str, Sequence[str]]:
    """Returns every occurrence of a string, for each of `COLUMNS` and for characters."""
    tokens = [token for sentence in sentences for token in sentence.tokens]
    values = (column_values(t.form, t.lemma, tag_of(t, upos), merge_numbers) for t in tokens)
    columns = zip(COLUMNS, zip(*values, strict=True), strict=True)
    return {**dict(columns), "characters": [c for token in tokens for c in token.form]}


class Index:
    """Maps strings to ids. The first two ids are reserved for unknown strings and the root."""

    def __init__(self, strings: Iterable[str]) -> None:
        self.strings = list(strings)
        self._ids = {string: id_ for id_, string in enumerate(self.strings, start=_RESERVED)}

    def __len__(self) -> int:
        return _RESERVED + len(self.strings)

    def __getitem__(self, string: str) -> int:
        return self._ids.get(string, UNKNOWN_ID)

    def extended(self, strings: Iterable[str], min_count: int = 1) -> "Index":
        """Returns a copy that also has the new strings that occur at least `min_count` times.

        The existing strings keep their ids.
        """
        counts = Counter(string for string in strings if string not in self._ids)
        return Index([*self.strings, *sorted(s for s, n in counts.items() if n >= min_count)])


@dataclass(frozen=True)
class Vocabulary:
    """An index for each of `COLUMNS` and for characters, and the affixes seen as cues.

    With `--cue_lexicon`, and in the first pass of the two-pass parser, the vocabulary also lists
    the `cues` that are not affixes. That pass has an index of hints too.
    """

    indexes: dict[str, Index]
    affixes: Affixes
    cues: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def empty(cls) -> "Vocabulary":
        """Returns the vocabulary of a model that has seen no training data."""
        return cls({name: Index(()) for name in (*COLUMNS, "characters")}, Affixes())

    def extended(
        self,
        sentences: Sequence[Sentence],
        min_count: int = 1,
        word_min_count: int = 1,
        merge_numbers: bool = False,
        corpus: Sequence[Sentence] = (),
        upos: bool = False,
    ) -> "Vocabulary":
        """Returns a copy with the words, characters and affixes of some training sentences added.

        A new string must occur at least `min_count` times. A new form or lemma must also occur at
        least `word_min_count` times in `corpus`, which by default is these sentences.
        """
        occurrences = _occurrences(sentences, merge_numbers, upos)
        if word_min_count > 1:
            in_corpus = _occurrences(corpus, merge_numbers, upos) if corpus else occurrences
            for name in ("forms", "lemmas"):
                counts = Counter(in_corpus[name])
                occurrences[name] = [x for x in occurrences[name] if counts[x] >= word_min_count]
        indexes = {
            name: index.extended(occurrences.get(name, ()), min_count)
            for name, index in self.indexes.items()
        }
        return Vocabulary(indexes, Affixes.of(sentences, self.affixes), self.cues)

    def with_cues_of(self, sentences: Sequence[Sentence]) -> "Vocabulary":
        """Returns a copy that also lists the whole-word and multi-word cues of some sentences."""
        return replace(self, cues=tuple(sorted({*self.cues, *known_cues(sentences)})))

    def may_begin_cue(self, piece: Piece, forms: Sequence[str]) -> bool:
        """Whether a piece of a sentence is an affix, or the first word of one of the `cues`."""
        form = forms[piece.token]
        return bool(stem_of(piece, form)) or any(cue[0] == normalise(form) for cue in self.cues)

    def to_json(self) -> dict[str, Any]:
        """Returns the vocabulary in the form in which a model folder stores it."""
        strings = {name: index.strings for name, index in self.indexes.items()}
        return {**strings, "affixes": asdict(self.affixes), "cues": self.cues}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Vocabulary":
        """Rebuilds a vocabulary from the result of `to_json`."""
        names = [*COLUMNS, "characters", *([HINTS] if HINTS in stored else [])]
        affixes = {kind: tuple(strings) for kind, strings in dict(stored["affixes"]).items()}
        cues = tuple(map(tuple, stored["cues"]))
        return cls({name: Index(stored[name]) for name in names}, Affixes(**affixes), cues)
