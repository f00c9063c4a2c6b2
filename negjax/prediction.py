"""The public functions that predict for a whole file or table, and that score such answers."""

import os
from collections.abc import Sequence
from typing import Any

from negjax import api
from negjax.bulk.answers import ID, id_column
from negjax.bulk.frames import Query
from negjax.errors import NegjaxError
from negjax.files import PathLike
from negjax.text.terms import Terms


def predict_file(
    input: PathLike, output: PathLike, *, terms: PathLike | Terms = "", **flags: Any
) -> dict[str, Any]:
    r"""Finds the negations, or the statuses of terms, in a whole file, as `negjax predict` does.

    Records are read and written as a stream, so the input may be larger than memory.

    Args:
        input: A file of text, a table, a corpus, or a folder of such files.
        output: The file to write. Its extension names the format.
        terms: Some terms or concepts, as for `Document.find`, or the path of a file of them.
            The output then has a row for each mention, or with `per="record"` for each record.
        **flags: Any other flag of `negjax predict`, without its dashes, such as `column="body"`,
            `checkpoint="runs/parser"` or `skip_bad=True`.

    Returns:
        How many records were `"read"`, `"written"`, `"skipped"` and `"unanswered"`, and how many
        `"mentions"` were found, which is `None` without `terms`. With `per="record"`, `"answers"`
        counts each answer for each concept, and `"terms_not_found"` lists those terms.

    Raises:
        NegjaxError: If a flag, a record or the model is invalid, or the output cannot be written.
            An existing output is then left as it was.

    Example:
        >>> import negjax
        >>> from pathlib import Path
        >>> _ = Path("notes.csv").write_text("id,text\n1,No fever.\n2,A rash and a fever.\n")
        >>> negjax.predict_file("notes.csv", "mentions.csv", terms=["fever", "rash"])
        {'read': 2, 'written': 2, 'skipped': 0, 'unanswered': 0, 'mentions': 3}
    """
    from negjax.bulk.prediction import predict

    counts = predict(os.fspath(input), os.fspath(output), terms=terms, **flags)
    names = ("read", "written", "skipped", "unanswered", "mentions")
    summary = {name: getattr(counts, name) for name in names}
    if tally := counts.tally:
        summary |= {"answers": tally.counts(), "terms_not_found": tally.terms_not_found()}
    return summary


def predict_table(
    table: Any,
    terms: PathLike | Terms,
    *,
    column: str | Sequence[str] = "text",
    per: str = "mention",
    checkpoint: PathLike | None = None,
    ensemble: bool = False,
) -> Any:
    """Finds terms in a pandas or Arrow table, and gives the rows that `negjax predict` would write.

    Args:
        table: A pandas `DataFrame` or an Arrow `Table`. It is left unchanged.
        terms: A list of terms or a dictionary of concepts, as for `Document.find`, or the path of a
            file of them.
        column: The column of text, or several. A null is an empty text.
        per: `"mention"` for a row for each mention, whose `id` is that of the table, or else the
            row's index. `"record"` keeps every row, and adds a column for each concept.
        checkpoint: The model, as for `load`.
        ensemble: Average the outputs of all the model's seeds.

    Returns:
        A new table of the same kind. The columns that it keeps have the types that they had.

    Raises:
        NegjaxError: If a column is missing or has other values than text, if a term is invalid, or
            if the model gives no statuses.

    Example:
        >>> import negjax, pyarrow
        >>> notes = pyarrow.table({"text": ["No fever.", "Fever and a rash.", "Well."]})
        >>> negjax.predict_table(notes, ["fever", "rash"], per="record")["fever"].to_pylist()
        ['absent', 'present', None]
    """
    import pyarrow as pa

    is_arrow = isinstance(table, pa.Table | pa.RecordBatch)
    if not (is_arrow or (hasattr(table, "iloc") and hasattr(table, "columns"))):
        raise NegjaxError(
            f"The table is a {type(table).__name__}. Give a pandas DataFrame or an Arrow Table."
        )
    query = Query.of(terms, column, per)
    resolver = api.load(checkpoint, ensemble=ensemble)
    names = table.schema.names if is_arrow else map(str, table.columns)
    needs_ids = per == "mention" and not id_column(names)
    if is_arrow:
        ids = pa.array(range(len(table)), pa.int64())
        return query.of_arrow(resolver, table.append_column(ID, ids) if needs_ids else table)
    frame = table.assign(**{ID: list(table.index)}) if needs_ids else table
    return query.of_pandas(resolver, frame)


def evaluate_table(gold: Any, system: Any) -> dict[str, Any]:
    r"""Scores a table of mentions or of records against your labels, as `negjax evaluate` does.

    Args:
        gold: Your labels for some of the table's rows, in columns of the same names. Give a path,
            or a pandas or Arrow table.
        system: The table that `predict_table` returned, or that `predict_file` wrote with `terms`.

    Returns:
        A dictionary. `"concepts"` and `"labels"` give each concept, and each status or attribute,
        its counts and its `"precision"`, `"recall"` and `"f1"`. Each of those three is a percentage
        with the two ends of its 95% interval, or `None`. `"overall"` pools the concepts, `"rows"`
        counts the rows that were scored, and `"disagreements"` lists the wrong cells.

    Raises:
        NegjaxError: If a label is invalid, or the rows of the two tables cannot be paired.

    Example:
        >>> import negjax
        >>> from pathlib import Path
        >>> _ = Path("notes.csv").write_text("id,text\n1,No fever.\n2,A rash and a fever.\n")
        >>> _ = negjax.predict_file("notes.csv", "answers.csv", terms=["fever"], per="record")
        >>> _ = Path("labels.csv").write_text("id,fever\n1,no\n2,yes\n")
        >>> negjax.evaluate_table("labels.csv", "answers.csv")["overall"]["recall"]
        (100.0, 20.7, 100.0)
    """
    from negjax.scoring.answers import score_tables

    return score_tables(gold, system)
