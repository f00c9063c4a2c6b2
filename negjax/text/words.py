"""Cuts text into words by spaCy's English rules, adjusted to the training corpus and to haste."""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from negjax.annotation.sentence import Token

# spaCy's rules take quadratic time in a run without spaces, so a very long one is cut up.
_CHUNK = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\u200b\ufeff]{1,100}")
_ADDRESS = re.compile(r"://|www\.|\w@\w")
# These part two words even where the writer left the space out.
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
# spaCy knows these in only some cases, and with only some apostrophes.
_CONTRACTION = re.compile(
    r"""(
        [a-z]+(?=n['`\u2018\u2019\u02bc\u00b4]t$) | can(?=not$)
        | (?:do|does|did|is|are|was|were|has|have|had|could|would|should|must|need|ca|wo|ai)(?=nt$)
    )(.+)""",
    re.VERBOSE | re.IGNORECASE,
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_CONTRACTIONS = ("id", "Id", "wed", "Wed")
_WHOLE = ("w/o", "neg.", "pt.", "pts.", "approx.", "fig.", "incl.")


class Words(NamedTuple):
    """A text's tokens, as it spells them, and where each starts."""

    tokens: list[Token]
    starts: list[int]

    def end(self, index: int) -> int:
        """Where a token ends."""
        return self.starts[index] + len(self.tokens[index].form)


def words_of(text: str) -> Words:
    """Every character that is not blank or a control character is in one token."""
    tokens, starts = [], []
    for chunk in _CHUNK.finditer(text):
        start = chunk.start()
        for token in _split(chunk[0]):
            tokens.append(token)
            starts.append(start)
            start += len(token.form)
    return Words(tokens, starts)


def forget() -> None:
    """Empties the memory of how words were cut, which only saves time."""
    _split.cache_clear()


@functools.lru_cache(2**16)
def _split(chunk: str) -> tuple[Token, ...]:
    parts = [chunk] if _ADDRESS.search(chunk) else filter(None, _SEPARATOR.split(chunk))
    return tuple(Token(form) for part in parts for form in _forms(part))


def _forms(part: str) -> Iterator[str]:
    is_plain = part.isascii() and part.isalpha() and not part.lower().endswith(("nt", "not"))
    if len(part) == 1 or (is_plain and part not in _rules()):  # No rule would cut it.
        yield part
        return
    if part[-1] == "." and part[:-1].isalpha() and len(part) > 4 and part not in _rules():
        yield from (*_forms(part[:-1]), ".")
        return
    for token in _tokenizer()(_SURROGATE.sub("?", part)):
        form = part[token.idx : token.idx + len(token)]
        contraction = _CONTRACTION.fullmatch(form)
        yield from contraction.groups() if contraction else (form,)
    if len(_tokenizer().vocab) > 2**17:  # It remembers every word, without bound.
        _tokenizer.cache_clear()


@functools.cache
def _rules() -> dict[str, Any]:
    from spacy.attrs import ORTH
    from spacy.lang.en import English

    known = English.Defaults.tokenizer_exceptions
    cased = (case(word) for word in _WHOLE for case in (str, str.upper, str.capitalize))
    kept = {word: rule for word, rule in known.items() if word not in _NOT_CONTRACTIONS}
    return kept | {word: [{ORTH: word}] for word in cased}


@functools.cache
def _tokenizer() -> Any:
    from spacy.lang.en import English
    from spacy.tokenizer import Tokenizer
    from spacy.util import compile_infix_regex, compile_prefix_regex, compile_suffix_regex
    from spacy.vocab import Vocab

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
