"""Compares a sentence with what was read back from a file, to learn what the format lost."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence

from negjax.annotation.sentence import Sentence
from negjax.formats import conllu_columns, conllu_negation

# These extras only say how a file was laid out, so leaving them out loses nothing.
_LAYOUT_EXTRAS = (conllu_columns.DECLARED, conllu_negation.ARC_ORDER)
_COLUMNS = {
    "forms": "forms",
    "lemmas": "lemmas",
    "tags": "tags",
    "upos": "universal tags",
    "starts": "offsets",
    "extras": "other columns",
}

_log = logging.getLogger(__name__)


def warn_of_losses(lost: Counter[str], format: str) -> None:
    """Logs how many sentences have lost each field, if any have."""
    if lost:
        _log.warning(
            "The %s format cannot store these fields in full (sentences affected): %s. Write jsonl "
            "to keep everything.",
            format,
            ", ".join(f"{name} ({count:,})" for name, count in lost.items()),
        )


def lost_fields(original: Sentence, copy: Sentence) -> list[str]:
    """Names the fields of which `copy` lacks something that `original` has."""
    lost = []
    if _lacks(copy.negations, original.negations):
        lost.append("negations")
    if _lacks(copy.syntax, original.syntax):
        lost.append("syntax arcs")
    if _lacks(copy.semantics, original.semantics):
        lost.append("semantic arcs")
    if original.text and original.text != copy.text:
        lost.append("text")
    if original.columns != copy.columns:
        for field, name in _COLUMNS.items():
            if _lacks_values(getattr(copy.columns, field), getattr(original.columns, field)):
                lost.append(name)
    for name, value in set(original.extras).difference(copy.extras):
        if name not in _LAYOUT_EXTRAS and conllu_columns.declared_names(value) is None:
            return [*lost, "comments and other lines"]
    return lost


def _lacks(copy: Collection[object] | None, original: Collection[object] | None) -> bool:
    return bool(original and original != copy and set(original).difference(copy or ()))


def _lacks_values(copy: Sequence[object], original: Sequence[object]) -> bool:
    return original != copy and any(
        value not in (None, ()) and (position >= len(copy) or copy[position] != value)
        for position, value in enumerate(original)
    )
