"""Answers about terms for a table in memory: one of pandas or Arrow, or a dictionary of lists."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from negjax import files
from negjax.bulk.answers import ID, Search, id_column, read_terms
from negjax.errors import NegjaxError
from negjax.formats.tables import text_record
from negjax.formats.texts import text_columns
from negjax.resolver import Resolver
from negjax.text.terms import Terms

_PANDAS_TYPES = {"string": object, "double": "float64", "int64": "Int64", "bool": "boolean"}


class Column(NamedTuple):
    """A column of the output: the input's that it copies, or else the name of its Arrow type."""

    source: str | None
    type: str = ""


@dataclass(frozen=True)
class Query:
    """What is asked of each table. It can be pickled, and sent to a worker."""

    terms: Terms
    column: str
    per: str

    @classmethod
    def of(cls, terms: files.PathLike | Terms, column: str | Sequence[str], per: str) -> "Query":
        """Reads and checks the terms."""
        query = cls(read_terms(terms), column if isinstance(column, str) else ",".join(column), per)
        Search(query.terms, per)
        return query

    def layout(self, names: Sequence[str]) -> dict[str, Column]:
        """Returns the output's columns, in order, for an input with these."""
        search = Search(self.terms, self.per)
        results = {name: Column(None, kind) for name, kind in search.columns.items()}
        texts = self._text_columns(names)
        if search.is_per_record:
            return {new: Column(old) for old, new in search.names_of(names).items()} | results
        ids = {ID: Column(name)} if (name := id_column(names)) else {}
        others = search.names_of(x for x in names if x not in (name, *texts))
        return ids | results | {new: Column(old) for old, new in others.items()}

    def of_lists(self, resolver: Resolver, table: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Answers for a dictionary that has each column's values."""
        rows, results = self._answer(resolver, list(table), table.__getitem__)
        return {
            name: results[name] if source is None else list(map(table[source].__getitem__, rows))
            for name, (source, _) in self.layout(list(table)).items()
        }

    def of_arrow(self, resolver: Resolver, table: Any) -> Any:
        """Answers for an Arrow table or record batch."""
        import pyarrow as pa

        names = table.schema.names
        rows, results = self._answer(resolver, names, lambda name: table[name].to_pylist())
        indexes = pa.array(rows, pa.int64())
        columns = {
            name: pa.array(results[name], kind) if source is None else table[source].take(indexes)
            for name, (source, kind) in self.layout(names).items()
        }
        return pa.table(columns)

    def of_pandas(self, resolver: Resolver, frame: Any) -> Any:
        """Answers for a data frame. A row for each record keeps the frame's index."""
        import pandas as pd

        frame = frame.rename(columns=str)
        names = list(frame.columns)
        rows, results = self._answer(resolver, names, lambda name: pandas_cells(frame[name]))
        columns = {
            name: pd.Series(results[name], dtype=_PANDAS_TYPES[kind])
            if source is None
            else frame[source].iloc[rows].reset_index(drop=True)
            for name, (source, kind) in self.layout(names).items()
        }
        answers = pd.DataFrame(columns)
        return answers.set_axis(frame.index) if self.per == "record" else answers

    def _text_columns(self, names: Sequence[str]) -> list[str]:
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise NegjaxError(f"There are several columns {repeated!r}. Give each its own name.")
        if not (found := text_columns(list(names), self.column)):
            raise no_column(self.column, names)
        return found

    def _answer(
        self, resolver: Resolver, names: Sequence[str], cells_of: Callable[[str], Iterable[object]]
    ) -> tuple[list[int], dict[str, list[Any]]]:
        """Returns the input row of each output row, and the values of each column of results."""
        search = Search(self.terms, self.per)
        keys = self._text_columns(names)
        texts = zip(*(as_texts(cells_of(key), key) for key in keys), strict=True)
        records = (text_record(dict(zip(keys, row, strict=True)), keys, "") for row in texts)
        rows = []
        columns: dict[str, list[Any]] = {name: [] for name in search.columns}
        for index, record in enumerate(search.run(resolver, records)):
            for results in search.results(record):
                rows.append(index)
                for name, values in columns.items():
                    values.append(results[name])
        return rows, columns


def pandas_cells(column: Any) -> list[object]:
    """A column's values. Depending on its type, pandas has a null as None, NaN or NA."""
    return list(column.astype(object).where(column.notna(), None))


def as_texts(cells: Iterable[object], column: str) -> list[str]:
    """Checks that a column has text. A null is an empty text."""
    texts = []
    for cell in cells:
        if not isinstance(cell, str | None):
            raise NegjaxError(
                f"The column {column!r} contains a value of type {type(cell).__name__}. Cast it to "
                "strings, or name the column that contains the text."
            )
        texts.append(str(cell or ""))
    return texts


def no_column(wanted: str, names: Sequence[object]) -> NegjaxError:
    """Builds the error for a table that lacks its column of text."""
    return NegjaxError(
        f"There is no column {wanted!r} among {', '.join(map(str, names[:10]))}. Name the column "
        "that contains the text."
    )
