"""Takes raw texts through a system that reads tokenised sentences."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.text.conversion import in_text
from negjax.text.document import Document, TextNegation
from negjax.text.sentences import sentences_of, windows_of
from negjax.text.words import words_of

_T = TypeVar("_T")
_WORDS_AT_ONCE = 50_000  # Enough to fill batches of every length.
_CHARACTERS_AT_ONCE = 200_000
_LEAST_SIZE = 50  # An empty text takes memory too.


class Question(NamedTuple):
    """A sentence, or a window of one, and where its tokens start in a text."""

    sentence: Sentence
    starts: Sequence[int]
    answers_for: range  # The tokens whose cues count.


def questions_in(text: str) -> Iterator[Question]:
    """The sentences of a text, from its words alone."""
    words = words_of(text)
    for sentence in sentences_of(text, words):
        for window, own in windows_of(sentence):
            first, end = window.start, window.stop
            yield Question(
                Sentence("1", None, tuple(words.tokens[first:end])),
                words.starts[first:end],
                range(own.start - first, own.stop - first),
            )


def resolve_texts(
    system: System, texts: Sequence[str], questions: Iterable[Iterable[Question]]
) -> list[Document]:
    """A document for each text, given each one's questions."""
    found: list[list[TextNegation]] = [[] for _ in texts]
    numbered = ((index, question) for index, own in enumerate(questions) for question in own)
    for group in groups(numbered, lambda pair: len(pair[1].starts), _WORDS_AT_ONCE):
        answers = system.resolve(question.sentence for _, question in group)
        for (index, question), answer in zip(group, answers, strict=True):
            found[index] += (
                in_text(negation, answer, texts[index], question.starts)
                for negation in answer.negations or ()
                if negation.cue[0].token in question.answers_for
            )
    return [Document(text, tuple(own)) for text, own in zip(texts, found, strict=True)]


def batches(items: Iterable[_T], characters: Callable[[_T], int]) -> Iterator[list[_T]]:
    """As many items at a time as are resolved well together."""
    return groups(items, lambda item: max(characters(item), _LEAST_SIZE), _CHARACTERS_AT_ONCE)


def groups(items: Iterable[_T], size: Callable[[_T], int], enough: int) -> Iterator[list[_T]]:
    """Runs of items, each ended by the item that makes it large enough."""
    group, total = [], 0
    for item in items:
        group.append(item)
        total += size(item)
        if total >= enough:
            yield group
            group, total = [], 0
    if group:
        yield group
