"""negjax finds negation in text: the cue, its scope, and the negated event.

These names, the commands, the spaCy component and `negjax.datasets.tfds` are the public interface.
The rest may change.
"""

from negjax.annotation.sentence import Arc, Negation, Piece, Sentence, Token
from negjax.api import compare_systems, fit, load, project_negations, write_report
from negjax.errors import NegjaxError
from negjax.formats import read, write
from negjax.resolver import Resolver
from negjax.scoring.report import score
from negjax.text.document import Document, Span, TextNegation

__version__ = "0.1.0"
__all__ = [
    "Arc",
    "Document",
    "Negation",
    "NegjaxError",
    "Piece",
    "Resolver",
    "Sentence",
    "Span",
    "TextNegation",
    "Token",
    "compare_systems",
    "fit",
    "load",
    "project_negations",
    "read",
    "score",
    "write",
    "write_report",
]
