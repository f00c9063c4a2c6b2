"""The strings that a model knows, and their numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from negjax.annotation.affixes import find_affix
from negjax.annotation.sentence import Sentence, Token

# Padding is masked wherever it matters, so it shares the number of unknown strings.
UNKNOWN_ID, ROOT_ID = 0, 1
_RESERVED = 2
COLUMNS = ("forms", "lemmas", "tags")


def column_values(token: Token) -> tuple[str, str, str]:
    """What the model sees of a token in each of `COLUMNS`."""
    return token.form.lower(), (token.lemma or "").lower(), token.tag or ""


class Index:
    """Numbers some strings, leaving room for the unknown string and the root."""

    def __init__(self, strings: Iterable[str]) -> None:
        self.strings = list(strings)
        self._ids = {string: id_ for id_, string in enumerate(self.strings, start=_RESERVED)}

    def __len__(self) -> int:
        return _RESERVED + len(self.strings)

    def __getitem__(self, string: str) -> int:
        return self._ids.get(string, UNKNOWN_ID)


@dataclass(frozen=True)
class Vocabulary:
    """An index for each of `COLUMNS` and for characters.

    `whole_word_cues` look as if they had an affix but were whole cues in training, like *unless*.
    """

    indexes: dict[str, Index]
    whole_word_cues: frozenset[str]

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> "Vocabulary":
        """The vocabulary of some training sentences."""
        tokens = [token for sentence in sentences for token in sentence.tokens]
        columns = zip(COLUMNS, zip(*map(column_values, tokens), strict=True), strict=True)
        indexes = {name: Index(sorted(set(values))) for name, values in columns}
        indexes["characters"] = Index(sorted({c for token in tokens for c in token.form}))
        cues = [
            (negation.cue[0], sentence.tokens[negation.cue[0].token].form)
            for sentence in sentences
            for negation in sentence.negations or ()
            if len(negation.cue) == 1
        ]
        whole = {form.lower() for cue, form in cues if cue.end - cue.start == len(form)}
        return cls(indexes, frozenset(form for form in whole if find_affix(0, form)))

    def to_json(self) -> dict[str, list[str]]:
        """What a model folder stores."""
        strings = {name: index.strings for name, index in self.indexes.items()}
        return strings | {"whole_word_cues": sorted(self.whole_word_cues)}

    @classmethod
    def from_json(cls, stored: dict[str, list[str]]) -> "Vocabulary":
        """The vocabulary that `to_json` described."""
        indexes = {name: Index(stored[name]) for name in (*COLUMNS, "characters")}
        return cls(indexes, frozenset(stored["whole_word_cues"]))
