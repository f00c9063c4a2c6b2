"""Runs a system that reads tokenised sentences on raw texts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.text.conversion import to_text_negation
from negjax.text.document import Document
from negjax.text.sentences import Segmented, windows_of
from negjax.text.spans import TextNegation

_T = TypeVar("_T")
_WORDS_PER_CALL = 50_000  # This many words fill a model's batches at every sentence length.
_CHARACTERS_PER_BATCH = 200_000
_MIN_ITEM_SIZE = 50  # An item counts as at least this many characters, as even "" takes memory.


class Window(NamedTuple):
    """One input to a system: a whole sentence, or a window of a sentence that is too long.

    Attributes:
        sentence: The window's tokens, as a sentence.
        starts: The offset of each token in the raw text.
        core: The indexes of the tokens whose cues are taken from this window. The other tokens
            are only context, and their cues come from a neighbouring window.
    """

    sentence: Sentence
    starts: Sequence[int]
    core: range


def split_text(text: Segmented) -> Iterator[Window]:
    """Splits a raw text into windows, whose tokens have forms and no other annotation."""
    words = text.words
    for sentence in text.sentences:
        for window, core in windows_of(sentence):
            first, end = window.start, window.stop
            yield Window(
                Sentence("1", None, tuple(words.tokens[first:end])),
                words.starts[first:end],
                range(core.start - first, core.stop - first),
            )


def resolve_texts(
    system: System, texts: Sequence[str], windows_by_text: Iterable[Iterable[Window]]
) -> list[Document]:
    """Runs a system on the windows of each text, and returns a document for each text."""
    negations: list[list[TextNegation]] = [[] for _ in texts]
    indexed = ((i, window) for i, windows in enumerate(windows_by_text) for window in windows)
    for group in groups(indexed, lambda pair: len(pair[1].starts), _WORDS_PER_CALL):
        predictions = system.resolve(window.sentence for _, window in group)
        for (index, window), predicted in zip(group, predictions, strict=True):
            negations[index] += (
                to_text_negation(negation, predicted, texts[index], window.starts)
                for negation in predicted.negations or ()
                if negation.cue[0].token in window.core
            )
    return [Document(text, tuple(negations[index])) for index, text in enumerate(texts)]


def batches(items: Iterable[_T], characters: Callable[[_T], int]) -> Iterator[list[_T]]:
    """Groups items into batches that resolve efficiently. `characters` gives an item's length."""
    return groups(items, lambda item: max(characters(item), _MIN_ITEM_SIZE), _CHARACTERS_PER_BATCH)


def groups(items: Iterable[_T], size: Callable[[_T], int], min_total: int) -> Iterator[list[_T]]:
    """Groups consecutive items. A group ends once the sum of its sizes reaches `min_total`."""
    group = []
    total = 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= min_total:
            yield group
            group = []
            total = 0
    if group:
        yield group
