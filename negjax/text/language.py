"""Recognises text that is clearly not English.

A language identifier alone takes terse English, and medical English, for many other languages. So
its verdict counts only if the text has that language's function words, or another script.
"""

import functools
import re
import unicodedata
from typing import Any

_WORD = re.compile(r"[^\W\d_]+")
# Frequent English words that the other languages of the Latin script lack.
_ENGLISH_LIST = """
    the and with without not that this it you are but she they any from there were denies his been
    what how would negative positive allergy history
"""
_ENGLISH_WORDS = frozenset(_ENGLISH_LIST.split())
# Function words that English has in borrowed phrases and in names.
_BORROWED = re.compile(
    r"\b(?:(?i:au lait|d[eé]j[aà] vu|de novo|en bloc|per se|et al|[aà] la)\b"
    r"|(?:v[ao]n(?: de[rn])?|d[eiu]) (?=[A-Z][a-z]))"
)
_SAMPLE_SIZE = 2000  # The characters of a text that are looked at.
_MAX_ENGLISH_SHARE = 0.05
_MIN_FUNCTION_SHARE = 0.12
_CERTAINLY_NOT = 1e-4
_MIN_WORDS_FOR_CERTAINTY = 4
_MAX_ENGLISH_PROBABILITY = 0.1
_CANDIDATES = 3  # The identifier confuses related languages, so several of its guesses are tried.
# Words of denial, one of which is enough: taking it for English would reverse the text's meaning.
_NEGATORS = frozenset(
    {"sin", "ni", "sem", "nem", "senza", "nessun", "nessuna", "pas", "aucun", "aucune", "kein"}
    | {"keine", "keinen", "nicht", "ohne", "geen", "niet", "zonder", "ikke", "ingen", "inte", "nie"}
    | {"não", "nega", "niega", "né"}
)
_DENIALS = {"es": ["niega"], "pt": ["nega"], "it": ["nega", "né"]}  # spaCy's lists lack these.
_SPACY_CODES = {"no": "nb"}
_LIKE_ENGLISH = ("en", "la")  # Medical English is often taken for Latin.


def why_not_english(text: str) -> str | None:
    """Returns a sentence that names a text's language, if that is clearly not English."""
    lowered = text[:_SAMPLE_SIZE].lower()
    words = _WORD.findall(lowered)
    english = sum(map(_ENGLISH_WORDS.__contains__, words)) + lowered.count("n't")
    if not words or english > _MAX_ENGLISH_SHARE * len(words):
        return None
    sample = _BORROWED.sub("", text[:_SAMPLE_SIZE])
    language = _other_language(sample, _WORD.findall(sample))
    return language and f"The text is not in English, but seems to be in the language {language}."


def _other_language(sample: str, words: list[str]) -> str | None:
    letters = "".join(words)
    foreign = [] if letters.isascii() else [x for x in letters if not _is_latin(x)]
    if len(foreign) > max(len(letters) / 2, 2):
        return str(_identifier().classify(sample)[0])
    # Capitals are mostly acronyms, unless the whole text is in them.
    plain = [x.lower() for x in words if len(x) > 1 and (sample.isupper() or not x.isupper())]
    if len(plain) < 2:
        return None
    ranking = _identifier().rank(sample.lower())
    if dict(ranking)["en"] > _MAX_ENGLISH_PROBABILITY:
        return None
    is_certain = dict(ranking)["en"] < _CERTAINLY_NOT and len(plain) >= _MIN_WORDS_FOR_CERTAINTY
    is_certain &= ranking[0][0] not in _LIKE_ENGLISH
    english = [word for word in plain if word in _function_words("en")]
    for language, _ in ranking[:_CANDIDATES]:
        known = set() if language in _LIKE_ENGLISH else _function_words(language)
        own = {word for word in plain if word in known and word not in english}
        # One or two may be abbreviations or borrowed words in English, as *ad* and *de* can.
        is_telling = len(own) >= 3 - 2 * is_certain or bool(own & _NEGATORS)
        count = sum(word in own for word in plain)
        only_english = sum(word not in known for word in english)
        if is_telling and count >= max(_MIN_FUNCTION_SHARE * len(plain), 2 * only_english):
            return str(language)
    return None


def _is_latin(letter: str) -> bool:
    return unicodedata.name(letter, "").startswith("LATIN")


@functools.cache
def _function_words(language: str) -> set[str]:
    from spacy.util import get_lang_class

    try:
        words = get_lang_class(_SPACY_CODES.get(language, language)).Defaults.stop_words
    except ImportError:  # spaCy lacks this language.
        return set()
    return {*words, *_DENIALS.get(language, ())}


@functools.cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
