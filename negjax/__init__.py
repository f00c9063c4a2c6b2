"""negjax finds negation in text: the cue, its scope, and the negated event.

The public interface is the names in `__all__`, `negjax.nn`, `negjax.datasets.tfds`, the commands
and the spaCy component. The rest may change.
"""

import importlib
from types import ModuleType

from negjax.annotation.sentence import Arc, Negation, Piece, Sentence, Token
from negjax.api import (
    compare_systems,
    evaluate_model,
    export_model,
    fit,
    load,
    merge_runs,
    project_negations,
    write_report,
)
from negjax.distributed import huggingface_features, huggingface_mapper, spark_mapper, spark_schema
from negjax.errors import NegjaxError
from negjax.formats import read, write
from negjax.prediction import evaluate_table, predict_file, predict_table
from negjax.resolver import Resolver
from negjax.scoring.report import score
from negjax.text.document import Document
from negjax.text.spans import Mention, Span, TextNegation
from negjax.version import VERSION

__version__ = VERSION
__all__ = [
    "Arc",
    "Document",
    "Mention",
    "Negation",
    "NegjaxError",
    "Piece",
    "Resolver",
    "Sentence",
    "Span",
    "TextNegation",
    "Token",
    "compare_systems",
    "evaluate_model",
    "evaluate_table",
    "export_model",
    "fit",
    "huggingface_features",
    "huggingface_mapper",
    "load",
    "merge_runs",
    "predict_file",
    "predict_table",
    "project_negations",
    "read",
    "score",
    "spark_mapper",
    "spark_schema",
    "write",
    "write_report",
]


def __getattr__(name: str) -> ModuleType:
    """Imports `negjax.nn` on first use, so that `import negjax` does not import JAX."""
    if name == "nn":
        return importlib.import_module("negjax.nn")
    raise AttributeError(f"module 'negjax' has no attribute {name!r}")
