"""Checks that input sentences have the annotation that a model needs."""

import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError
from negjax.limits import MAX_TOKENS, MAX_WORD_LENGTH

_log = logging.getLogger(__name__)


class _Need(NamedTuple):
    """A kind of annotation that a model may need in its input."""

    is_present: Callable[[Sentence], bool]
    location: str  # Where a file stores this annotation.
    flag: str  # The flag that trains a model without it.


_NEEDS = {
    "lemmas": _Need(
        lambda s: any(t.lemma or t.form == "_" for t in s.tokens),
        "the LEMMA column",
        "--nolemmas",
    ),
    "tags": _Need(lambda s: any(t.tag for t in s.tokens), "the XPOS column", "--notags"),
    "syntax": _Need(
        lambda s: s.syntax is not None or len(s.tokens) == 1,
        "CoNLL-U's HEAD column, or EPE edges",
        "--nosyntax",
    ),
    "semantics": _Need(lambda s: s.semantics is not None, "CoNLL-U's DEPS column", "--nosemantics"),
    "cues": _Need(lambda s: s.negations is not None, "the negation columns", "--nogold_cues"),
}
_NEEDS["trees to learn from"] = _NEEDS["syntax"]._replace(flag="--nolearn_syntax")


def check_needs(sentences: Sequence[Sentence], needs: Sequence[str]) -> None:
    """Checks that each sentence is within the size limits and has the annotation in `needs`.

    Raises:
        NegjaxError: For the first sentence that fails. The message names everything that it lacks.
    """
    if "semantics" in needs:
        # A semantic graph may be empty, and in a file that looks the same as having none.
        empty = sum(sentence.semantics is None for sentence in sentences)
        if empty < len(sentences):
            needs = [need for need in needs if need != "semantics"]
            if empty:
                _log.warning("%d of %d semantic graphs are empty.", empty, len(sentences))
    for sentence in sentences:
        if not 0 < len(sentence.tokens) <= MAX_TOKENS:
            raise NegjaxError(
                f"{sentence.where}: this sentence has {len(sentence.tokens)} tokens, and "
                f"negjax takes 1 to {MAX_TOKENS}. Check how the text was split into sentences."
            )
        if (longest := max(map(len, sentence.forms))) > MAX_WORD_LENGTH:
            raise NegjaxError(
                f"{sentence.where}: this sentence has a word of {longest:,} characters, and negjax "
                f"takes up to {MAX_WORD_LENGTH:,}. Check how the text was split into words."
            )
        if missing := [need for need in needs if not _NEEDS[need].is_present(sentence)]:
            names = " and ".join(f"{need} ({_NEEDS[need].location})" for need in missing)
            flags = [_NEEDS[need].flag for need in missing]
            if "syntax" in missing and sentence.semantics:
                flags.append("--semantics, to use its DEPS graph")
            remedy = f"Supply what is missing, or train with {' '.join(flags)}."
            if "cues" in missing:
                remedy += " If the model can find cues itself, run it without --gold_cues."
            raise NegjaxError(
                f"{sentence.where}: the model needs {names}, which this sentence lacks. {remedy}"
            )
