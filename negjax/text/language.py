"""Warns when a model for English is given text in another language."""

import functools
import itertools
import logging
import re
from collections.abc import Iterable
from typing import Any

_WORD = re.compile(r"[^\W\d_]+")
# Frequent English words that other languages lack. A text with several needs no closer look.
_ENGLISH_WORD = re.compile(
    r"\b(the|and|with|without|not|that|this|it|you|are|have|has|or|but|is|of|to|be|she|they|any"
    r"|from|there|were|denies)\b|n't",
    re.IGNORECASE,
)
_SAMPLE_SIZE = 400  # The characters of a text that are looked at.
_MIN_LETTERS = 10
_MAX_CHECKS_PER_BATCH = 20
_MIN_PROBABILITY = 0.5
_MAX_ENGLISH_PROBABILITY = 0.01
_LIKE_ENGLISH = ("en", "la", "pcm", "sco", "zxx")  # Medical English is often taken for Latin.

_log = logging.getLogger(__name__)


class EnglishCheck:
    """Looks at batches of texts, and logs one warning at the first that is not in English."""

    def __init__(self) -> None:
        self._has_warned = False

    def __call__(self, texts: Iterable[str]) -> None:
        """Checks a batch. The identifier is slow to load, so plain English never gets to it."""
        if self._has_warned:
            return
        doubtful = filter(_may_be_foreign, (text[:_SAMPLE_SIZE] for text in texts))
        for sample in itertools.islice(doubtful, _MAX_CHECKS_PER_BATCH):
            if language := _foreign_language(sample):
                self._has_warned = True
                _log.warning(
                    "This model reads English, but the text %r seems to be in another language "
                    "(%s). Its results for such text mean little.",
                    sample[:40],
                    language,
                )
                return


def _may_be_foreign(sample: str) -> bool:
    num_words = sample.count(" ") + 1
    if len(_ENGLISH_WORD.findall(sample)) > num_words / 10:
        return False
    return sum(map(len, _WORD.findall(sample))) >= _MIN_LETTERS and (
        num_words > 4 or not sample.isascii()
    )


def _foreign_language(sample: str) -> str | None:
    """The code of the text's language, if it is fairly certain that this is not English."""
    ranking = _identifier().rank(sample.lower())
    language, probability = ranking[0]
    is_certain = probability > _MIN_PROBABILITY and dict(ranking)["en"] < _MAX_ENGLISH_PROBABILITY
    return language if is_certain and language not in _LIKE_ENGLISH else None


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
