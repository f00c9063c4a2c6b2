"""Tokenises text with spaCy's rules for its language.

The English rules are adjusted to match the training corpus, and to cope with hastily typed text
in which spaces and apostrophes are missing.
"""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from negjax.errors import SettingsError
from negjax.text.abbreviations import full_stops_within_sentences
from negjax.text.mending import mend

ENGLISH = "en"
# spaCy's rules take quadratic time in a run without spaces, so a very long run is split.
_CHUNK = re.compile(r"([^\s\x00-\x1f\x7f-\x9f\u200b\ufeff]{1,100})")
_URL_OR_EMAIL = re.compile(r"://|www\.|\w@\w")
# Punctuation that separates two words even where the writer left out the space.
_SEPARATOR = re.compile(
    r"""(
        --+ | \.\.+ | [;!?=|<>"()\[\]{}\u2013\u2014\u201c\u201d\u2026]
        | (?<!\d)[,:] | [,:](?!\d)
        | (?<!\w)-(?=[^\W\d]) | (?<=\w)-(?!\w) | -(?=(?:no|none|nil)\W*$)
        | (?<=[a-z]{3})\.(?=[a-z]{2})(?!(?:com|org|net|gov|edu|io|co|txt|pdf|csv|html|py|js)\b)
        | (?<=\d)\.(?=[a-z]{2})
    )""",
    re.VERBOSE | re.IGNORECASE,
)
# Negative contractions. spaCy splits these only in some capitalisations and with some apostrophes.
_CONTRACTION = re.compile(
    r"""(
        [a-z]+(?=n['`\u2018\u2019\u02bc\u00b4]t$) | can(?=not$)
        | (?:do|does|did|is|are|was|were|has|have|had|could|would|should|must|need|ca|wo|ai)(?=nt$)
    )(.+)""",
    re.VERBOSE | re.IGNORECASE,
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# spaCy would split these as "I'd" and "we'd".
_NOT_CONTRACTIONS = ("id", "Id", "wed", "Wed")
_ABBREVIATIONS = ("w/o", "neg.", "pt.", "pts.", "approx.", "fig.", "incl.")


class Words(NamedTuple):
    """The tokens of a text, in their original spelling, and the start offset of each."""

    forms: list[str]
    starts: list[int]

    def end(self, index: int) -> int:
        """The offset after the last character of a token."""
        return self.starts[index] + len(self.forms[index])


def tokenise(text: str, language: str = ENGLISH) -> Words:
    """Tokenises a text. A token's form is an exact slice of it.

    Each character is in one token, except blanks, control characters, HTML tags and the marks of
    quoted mail. Entities and mojibake are split as the characters that they stand for would be.
    """
    mended = mend(text)
    words = _tokenise_mended(mended.text, language)
    if not mended.ends:
        return words
    starts = list(map(mended.original_start, words.starts))
    ends = (mended.original_end(words.end(index)) for index in range(len(starts)))
    return Words([text[start:end] for start, end in zip(starts, ends, strict=True)], starts)


def _tokenise_mended(text: str, language: str) -> Words:
    pieces = _CHUNK.split(text)  # Blanks and chunks take turns.
    offsets = list(itertools.accumulate(map(len, pieces)))
    chunks = list(map(_split, pieces[1::2], itertools.repeat(language)))
    for stop in full_stops_within_sentences(text) if language == ENGLISH else ():
        index = bisect.bisect_right(offsets, stop) // 2
        own, starts = chunks[index]
        if offsets[2 * index + 1] == stop + 1 and len(own) > 1 and own[-1] == ".":
            chunks[index] = (*own[:-2], f"{own[-2]}."), starts[:-1]
    return Words(
        [form for own, _ in chunks for form in own],
        [x + y for x, (_, starts) in zip(offsets[::2], chunks, strict=False) for y in starts],
    )


def check_language(language: str) -> None:
    """Raises an error unless raw text in this language can be tokenised."""
    if language != ENGLISH:
        _tokenizer(language)


def clear_cache() -> None:
    """Clears the tokenisation cache. This affects speed, and never the results."""
    _split.cache_clear()


@functools.lru_cache(2**16)
def _split(chunk: str, language: str) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """Returns a chunk's tokens, and their offsets in it."""
    if language != ENGLISH:
        forms = _spacy_forms(chunk, language)
    else:
        is_whole = chunk.isalpha() or _URL_OR_EMAIL.search(chunk)
        parts = [chunk] if is_whole else filter(None, _SEPARATOR.split(chunk))
        forms = [form for part in parts for form in _forms(part)]
    return tuple(forms), tuple(itertools.accumulate(map(len, forms[:-1]), initial=0))


def _forms(part: str) -> Iterator[str]:
    is_plain = part.isascii() and part.isalpha() and not part.lower().endswith(("nt", "not"))
    if len(part) == 1 or (is_plain and part not in _rules()):  # No rule would split it.
        yield part
        return
    if part[-1] == "." and part[:-1].isalpha() and len(part) > 4 and part not in _rules():
        yield from (*_forms(part[:-1]), ".")
        return
    for form in _spacy_forms(part, ENGLISH):
        contraction = _CONTRACTION.fullmatch(form)
        yield from contraction.groups() if contraction else (form,)


def _spacy_forms(part: str, language: str) -> list[str]:
    doc = _tokenizer(language)(_SURROGATE.sub("?", part))
    if len(doc.vocab) > 2**17:  # spaCy's vocabulary would grow without bound.
        _tokenizer.cache_clear()
    return [part[token.idx : token.idx + len(token)] for token in doc]


@functools.cache
def _rules() -> dict[str, Any]:
    """The tokeniser's special cases: those of spaCy, with our removals and additions."""
    from spacy.attrs import ORTH
    from spacy.lang.en import English

    defaults = English.Defaults.tokenizer_exceptions
    cased = (case(word) for word in _ABBREVIATIONS for case in (str, str.upper, str.capitalize))
    rules = {word: rule for word, rule in defaults.items() if word not in _NOT_CONTRACTIONS}
    return rules | {word: [{ORTH: word}] for word in cased}


@functools.cache
def _tokenizer(language: str) -> Any:
    import spacy
    from spacy.lang.en import English
    from spacy.tokenizer import Tokenizer
    from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex
    from spacy.vocab import Vocab

    if language != ENGLISH:
        try:
            return spacy.blank(language).tokenizer
        except ImportError as error:
            reason = " ".join(str(error).split())
            raise SettingsError(
                f"spaCy cannot tokenise the language {language!r}. Give one of its codes as "
                f"--language, or xx for rules that suit most languages. spaCy says: {reason}"
            ) from None
    english: Any = English.Defaults
    # The corpus keeps hyphenated words whole.
    infixes = [rule for rule in english.infixes if "-|\u2013|\u2014" not in rule]
    return Tokenizer(
        Vocab(),
        rules=_rules(),
        prefix_search=compile_prefix_regex(english.prefixes).search,
        suffix_search=compile_suffix_regex(english.suffixes).search,
        infix_finditer=compile_infix_regex(infixes).finditer,
        url_match=english.url_match,
    )
