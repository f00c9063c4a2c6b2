"""The models that read raw text, and the windows and batches in which they are given it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from negjax.annotation.sentence import Sentence, from_forms
from negjax.annotation.system import System
from negjax.streams import groups
from negjax.text.sentences import Segmented, windows_of

_T = TypeVar("_T")
_CHARACTERS_PER_BATCH = 200_000
_MIN_ITEM_SIZE = 50  # An item counts as at least this many characters, as even "" takes memory.


class StatusModel(NamedTuple):
    """A trained system that scores passages.

    Attributes:
        system: The system.
        statuses: The statuses that it chooses among.
        temperature: What calibrates the scores of the statuses.
        attributes: The attributes that it has learned, each with its own temperature.
    """

    system: System
    statuses: list[str]
    temperature: float
    attributes: dict[str, float]


class Models(NamedTuple):
    """What a resolver runs on raw text.

    Attributes:
        parser: The system that finds negations.
        calibrate: Turns a negation's `confidence` into its `probability`.
        load_status_model: Returns the model for statuses, if there is one.
        is_bundled: Whether `load_status_model` can be pickled by name, for any process to call.
        reads_english: Whether the models give no answer for text in another language.
    """

    parser: System
    calibrate: Callable[[float], float] | None = None
    load_status_model: Callable[[], StatusModel] | None = None
    is_bundled: bool = False
    reads_english: bool = False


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
                from_forms(Sentence, words.forms[first:end]),
                words.starts[first:end],
                range(core.start - first, core.stop - first),
            )


def batches(items: Iterable[_T], characters: Callable[[_T], int]) -> Iterator[list[_T]]:
    """Groups items into batches that resolve efficiently. `characters` gives an item's length."""
    return groups(items, lambda item: max(characters(item), _MIN_ITEM_SIZE), _CHARACTERS_PER_BATCH)
