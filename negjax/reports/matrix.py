"""The train-by-test matrix: each model's scores on each corpus, from `evaluate --checkpoint`."""

from collections.abc import Sequence
from typing import Any

from negjax import files, stored
from negjax.runs import evaluation
from negjax.runs.folder import EVALUATION_PATTERN
from negjax.views.table_formats import Table

_NOTE = (
    "Each cell has the token-level F1 for cues, that for scopes, and the official FN. The first "
    "two leave out affixal cues, punctuation and events in every corpus. FN leaves out events and "
    "affixes where the corpus marks none. Corpora also differ in what a scope includes."
)


def find_evaluations(paths: Sequence[files.PathLike]) -> list[dict[str, Any]]:
    """Reads every file of scores in or under the given folders."""
    found = {
        file.resolve()
        for path in map(files.expanded, paths)
        for file in ([path] if path.match(EVALUATION_PATTERN) else path.rglob(EVALUATION_PATTERN))
        if b'"trained_on"' in file.read_bytes()  # Otherwise it is a file of the user's.
    }
    return [stored.read_json(file, evaluation.VERSION, *evaluation.KEYS) for file in sorted(found)]


def matrix_tables(evaluations: Sequence[dict[str, Any]]) -> list[Table]:
    """Returns a table for predicted cues and one for gold cues, if there are scores for them."""
    tables = []
    for gold_cues in (False, True):
        cells = {
            (_row(x), _column(x)): _cell(x) for x in evaluations if x["gold_cues"] == gold_cues
        }
        columns = sorted({column for _, column in cells})
        rows = [
            [*row, *(cells.get((row, column), "") for column in columns)]
            for row in sorted({row for row, _ in cells})
        ]
        if rows:
            title = f"Across corpora, with {'gold' if gold_cues else 'predicted'} cues"
            tables.append(Table(title, _NOTE, ["Trained on", "Model", *columns], rows, labels=2))
    return tables


def _row(record: dict[str, Any]) -> tuple[str, str]:
    return record["trained_on"] or "", record["model"] + " (ensemble)" * record["ensemble"]


def _column(record: dict[str, Any]) -> str:
    return ", ".join(filter(None, [record["data"], record["split"]]))


def _cell(record: dict[str, Any]) -> str:
    tokens, official = record["scores"]["tokens"], record["scores"]["rows"]
    rows = (
        tokens["cues_without_affixes"],
        tokens["scopes_without_affixes"],
        official["full_negation"],
    )
    return " / ".join(f"{row['f1']:.1f}" for row in rows)
