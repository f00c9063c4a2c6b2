"""The train-by-test matrix: each model's scores on each corpus, from `evaluate --checkpoint`."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from negjax import files, stored
from negjax.runs import evaluation
from negjax.runs.folder import EVALUATIONS, RunFolder, evaluation_files
from negjax.views.table_formats import Table

_NOTE = (
    "Each cell has the token-level F1 for cues, that for scopes, and the official FN. The first "
    "two leave out affixal cues, punctuation and events in every corpus. FN leaves out events and "
    "affixes where the corpus marks none. Corpora also differ in what a scope includes."
)


def find_evaluations(paths: Sequence[files.PathLike]) -> list[dict[str, Any]]:
    """Reads every file of scores in or under the given folders.

    A model whose scores lie in its run is named by where that run is now.
    """
    found = {x.resolve(): x for path in paths for x in evaluation_files(files.expanded(path))}
    records = []
    for _, file in sorted(found.items()):
        record = stored.read_json(file, evaluation.VERSION, *evaluation.KEYS)
        run = RunFolder(file.parent.parent)
        if file.parent.name == EVALUATIONS and run.is_finished():
            results = run.stored_results()
            is_known = results.get("model") and (results["id"] or record["digest"])
            if is_known and results["model"] != record["digest"]:
                record["model"] += f" (other weights than in {run.path.as_posix()})"
            else:
                record["model"] = run.path.as_posix()
        records.append(record)
    return records


def matrix_tables(evaluations: Sequence[dict[str, Any]]) -> list[Table]:
    """Returns a table for predicted cues and one for gold cues, if there are scores for them."""
    evaluations = _told_apart(_told_apart(evaluations, "model", "digest"), "data", "fingerprint")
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


def _told_apart(records: Sequence[dict[str, Any]], name: str, key: str) -> list[dict[str, Any]]:
    """Gives a model or a file one name, and adds the start of its hash if another has that name."""
    names = [name, "split"] if name == "data" else [name]
    first = {x[key]: x for x in reversed(records) if x[key]}
    records = [x | {field: first.get(x[key], x)[field] for field in names} for x in records]

    def label(record: dict[str, Any]) -> object:
        return tuple(record[field] for field in names)

    hashes: dict[object, set[str]] = defaultdict(set)
    for record in records:
        hashes[label(record)] |= {record[key]} - {None}
    return [
        x | {name: f"{x[name]} ({x[key][:6]})"} if x[key] and len(hashes[label(x)]) > 1 else x
        for x in records
    ]


def _row(record: dict[str, Any]) -> tuple[str, str]:
    remark = f" (seed {record['seed']})" if "seed" in record else " (ensemble)" * record["ensemble"]
    return record["trained_on"] or "", record["model"] + remark


def _column(record: dict[str, Any]) -> str:
    return ", ".join(filter(None, [record["data"], record["split"]]))


def _cell(record: dict[str, Any]) -> str:
    tokens = record["scores"]["tokens"]
    cues, scopes = tokens["cues_without_affixes"], tokens["scopes_without_affixes"]
    full_negation = record["scores"]["rows"]["full_negation"]
    return f"{cues['f1']:.1f} / {scopes['f1']:.1f} / {full_negation['f1']:.1f}"
