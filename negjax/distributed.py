"""Functions for Spark's `mapInPandas` and for `map` in Hugging Face Datasets.

Both engines pickle a function and send it to their workers, often once for each task. The pickle
holds only the model's path and digest, and each worker process loads the model on first use.
Neither library is imported unless a function here needs it.
"""

import functools
import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from negjax import api, files
from negjax.annotation.sentence import ROLES
from negjax.bulk.frames import Query, as_texts, no_column, pandas_cells
from negjax.errors import NegjaxError
from negjax.files import PathLike
from negjax.models.manifest import BUNDLED, STATUS_FOLDER, find_model, has, needs_of
from negjax.resolver import Resolver
from negjax.text.document import NO_STATUSES
from negjax.text.terms import Terms

if TYPE_CHECKING:
    from datasets import Features
    from pandas import DataFrame
    from pyspark.sql.types import StructType

_TEXT = "text"
_NEGATIONS = "negations"
_MODELS_PER_WORKER = 4  # A worker that outlives many jobs keeps only the models that it used last.


def spark_mapper(
    column: str | Sequence[str] = _TEXT,
    *,
    terms: PathLike | Terms | None = None,
    per: str = "mention",
    output_column: str = _NEGATIONS,
    checkpoint: PathLike | None = None,
    ensemble: bool = False,
) -> "Callable[[Iterable[DataFrame]], Iterator[DataFrame]]":
    """Makes a function for Spark's `DataFrame.mapInPandas`, which adds each row's negations.

    Each Python worker loads the model once. Use `spark_schema` for the schema of the result.

    Args:
        column: The column that contains the text. A null text has no negations, and a text that
            gets no answer, such as one in another language, gets a null.
        terms: Terms to answer about in place of the negations, as for `predict_table`. The rows are
            then those of that function, and `column` may name several.
        per: `"mention"` or `"record"`, as for `predict_table`.
        output_column: The name of the column of negations.
        checkpoint: A training folder or a model folder, which every worker must see at the same
            path as the driver. The default is the model that comes with negjax.
        ensemble: Average the outputs of all the run's seeds, as in `load`.

    Returns:
        A function that takes an iterator of pandas data frames, and yields each with the new
        column. A cell lists the text's negations, each as `TextNegation.to_dict` gives it.

    Raises:
        NegjaxError: If there is no model at `checkpoint`, or the model cannot read raw text. The
            function raises it on a worker if `column` is missing or does not contain strings, if
            `output_column` exists already, or if the worker finds another model at that path.

    Example:
        >>> import negjax
        >>> reviews = spark.createDataFrame([("It never works.",)], ["text"])  # doctest: +SKIP
        >>> schema = negjax.spark_schema(reviews.schema)  # doctest: +SKIP
        >>> found = reviews.mapInPandas(negjax.spark_mapper("text"), schema)  # doctest: +SKIP
        >>> found.first().negations[0].cue  # doctest: +SKIP
        [Row(start=3, end=8, text='never')]
    """
    return _mapper(column, terms, per, output_column, checkpoint, ensemble).map_frames


def spark_schema(
    schema: "StructType",
    *,
    column: str | Sequence[str] = _TEXT,
    terms: PathLike | Terms | None = None,
    per: str = "mention",
    output_column: str = _NEGATIONS,
) -> "StructType":
    """Gives the schema of the rows that the function from `spark_mapper` yields.

    Args:
        schema: The schema of the input, which is left unchanged.
        column: As it was given to `spark_mapper`. It matters only with `terms`.
        terms: Likewise. The result then describes the table of mentions or of records.
        per: Likewise.
        output_column: Likewise.

    Returns:
        The input's fields, followed by an array of negations. Each negation has the arrays `cue`,
        `scope` and `event` of spans (`start`, `end` and `text`), and a `confidence`.

    Raises:
        NegjaxError: If the input has a column of that name already.

    Example:
        >>> import negjax
        >>> reviews = spark.createDataFrame([("It never works.",)], ["text"])  # doctest: +SKIP
        >>> negjax.spark_schema(reviews.schema).names  # doctest: +SKIP
        ['text', 'negations']
    """
    from pyspark.sql.types import (
        ArrayType,
        BooleanType,
        DoubleType,
        LongType,
        StringType,
        StructType,
    )

    if terms is not None:
        types = {"string": StringType, "double": DoubleType, "int64": LongType, "bool": BooleanType}
        result = StructType()
        for name, (source, kind) in Query.of(terms, column, per).layout(schema.names).items():
            result.add(name, types[kind]() if source is None else schema[source].dataType)
        return result
    # Spark ignores case in the names of columns, so a query could not tell the two apart.
    _check_is_new(output_column.lower(), [name.lower() for name in schema.names])
    span = StructType().add("start", LongType()).add("end", LongType()).add("text", StringType())
    negation = StructType()
    for role in ROLES:
        negation.add(role, ArrayType(span))
    negation.add("confidence", DoubleType())
    return StructType(list(schema.fields)).add(output_column, ArrayType(negation))


def huggingface_mapper(
    column: str | Sequence[str] = _TEXT,
    *,
    terms: PathLike | Terms | None = None,
    per: str = "mention",
    output_column: str = _NEGATIONS,
    checkpoint: PathLike | None = None,
    ensemble: bool = False,
) -> Callable[[Mapping[str, Any]], dict[str, list[Any]]]:
    """Makes a function for `map` in Hugging Face Datasets, which adds each row's negations.

    Give `map` this function with `batched=True`, and `features` from `huggingface_features`. With
    `num_proc`, each process loads the model once. The function's fingerprint depends on the model's
    files and on the release of negjax, so `map` never reuses what another model has cached.
    With `terms`, the function returns every column, so give `map` the input's as `remove_columns`.

    Args:
        column: The column that contains the text. A null text has no negations, and a text that
            gets no answer, such as one in another language, gets a null.
        terms: Terms to answer about in place of the negations, as for `predict_table`. The rows are
            then those of that function, and `column` may name several.
        per: `"mention"` or `"record"`, as for `predict_table`.
        output_column: The name of the column of negations.
        checkpoint: A training folder or a model folder. The default is the model that comes with
            negjax.
        ensemble: Average the outputs of all the run's seeds, as in `load`.

    Returns:
        A function that takes a batch, which maps each column's name to its values, and returns the
        new column. A cell lists the text's negations, each as `TextNegation.to_dict` gives it.

    Raises:
        NegjaxError: If there is no model at `checkpoint`, or the model cannot read raw text. The
            function raises it if it is given a single row, if `column` is missing or does not
            contain strings, if `output_column` exists already, or if the model has changed.

    Example:
        >>> import negjax
        >>> add_negations = negjax.huggingface_mapper("text")
        >>> first, second = add_negations({"text": ["It never works.", None]})["negations"]
        >>> first[0]["cue"], second
        ([{'start': 3, 'end': 8, 'text': 'never'}], [])
    """
    return _mapper(column, terms, per, output_column, checkpoint, ensemble).map_batch


def huggingface_features(
    features: "Features",
    *,
    column: str | Sequence[str] = _TEXT,
    terms: PathLike | Terms | None = None,
    per: str = "mention",
    output_column: str = _NEGATIONS,
) -> "Features":
    """Gives the features of a dataset to which `huggingface_mapper` has added its column.

    Without them, `map` infers the column's type from the first batch, and fails later if that batch
    had no negation.

    Args:
        features: The features of the input, which are left unchanged.
        column: As it was given to `huggingface_mapper`. It matters only with `terms`.
        terms: Likewise. The result then describes the table of mentions or of records.
        per: Likewise.
        output_column: Likewise.

    Returns:
        The input's features, followed by a list of negations. Each negation has the lists `cue`,
        `scope` and `event` of spans (`start`, `end` and `text`), and a `confidence`.

    Raises:
        NegjaxError: If `features` is `None`, or has a column of that name already.

    Example:
        >>> import negjax
        >>> from datasets import Dataset  # doctest: +SKIP
        >>> reviews = Dataset.from_dict({"text": ["It never works."]})  # doctest: +SKIP
        >>> list(negjax.huggingface_features(reviews.features))  # doctest: +SKIP
        ['text', 'negations']
    """
    from datasets import Features, List, Value

    if features is None:
        raise NegjaxError(
            "This dataset's features are unknown, as a streamed dataset's can be. Pass a Features "
            "object that describes its columns."
        )
    if terms is not None:
        columns = Query.of(terms, column, per).layout(list(features)).items()
        return Features({k: Value(y) if x is None else features[x] for k, (x, y) in columns})
    _check_is_new(output_column, features)
    span = {"start": Value("int64"), "end": Value("int64"), "text": Value("string")}
    negation = {role: List(span) for role in ROLES} | {"confidence": Value("float64")}
    return Features({**features, output_column: List(negation)})


@dataclass(frozen=True)
class _Model:
    """Names a model, in a form that is small to pickle and changes whenever the model does."""

    checkpoint: str
    ensemble: bool
    digest: str

    @classmethod
    def find(cls, checkpoint: PathLike | None, ensemble: bool) -> "_Model":
        """Checks a model without loading it, so that the driver never has to start JAX."""
        is_bundled = checkpoint is None or checkpoint == BUNDLED
        folder = find_model(BUNDLED if checkpoint is None else checkpoint)
        if needs := needs_of(folder):
            raise NegjaxError(
                f"{checkpoint}: this model needs {' and '.join(needs)}, which a column of raw text "
                "lacks. Use a model that needs only words, such as the default."
            )
        # Each worker has the bundled model wherever it has installed negjax.
        return cls(BUNDLED if is_bundled else str(folder.absolute()), ensemble, _digest(folder))


def _digest(folder: Path) -> str:
    """Hashes a model's files and the release of negjax, which together decide the answers."""
    digests = sorted(files.sha256(path) for path in folder.rglob("*") if path.is_file())
    return hashlib.sha256(" ".join([version("negjax"), *digests]).encode()).hexdigest()


@functools.lru_cache(_MODELS_PER_WORKER)
def _load(model: _Model) -> Resolver:
    if _digest(find_model(model.checkpoint)) != model.digest:
        raise NegjaxError(
            f"{model.checkpoint}: this worker has another model or another release of negjax than "
            "the mapper was made for. Give every worker the same ones, and make the mapper again."
        )
    return api.load(model.checkpoint, ensemble=model.ensemble)


def _mapper(
    column: str | Sequence[str],
    terms: PathLike | Terms | None,
    per: str,
    output_column: str,
    checkpoint: PathLike | None,
    ensemble: bool,
) -> "_TermMapper | _NegationMapper":
    model = _Model.find(checkpoint, ensemble)
    if terms is not None:
        if not has(find_model(model.checkpoint), STATUS_FOLDER):
            raise NegjaxError(f"{checkpoint}: {NO_STATUSES}")
        return _TermMapper(Query.of(terms, column, per), model)
    if per != "mention" or not isinstance(column, str):
        raise NegjaxError("per and several columns are for answers about terms. Give terms too.")
    return _NegationMapper(column, output_column, model)


@dataclass(frozen=True)
class _TermMapper:
    """Turns batches of rows into rows of answers. The engines are given its methods."""

    query: Query
    model: _Model

    def map_frames(self, frames: "Iterable[DataFrame]") -> "Iterator[DataFrame]":
        for frame in frames:
            yield self.query.of_pandas(_load(self.model), frame)

    def map_batch(self, batch: Mapping[str, Any]) -> dict[str, list[Any]]:
        _check_is_batch(batch.values())
        return self.query.of_lists(_load(self.model), batch)


@dataclass(frozen=True)
class _NegationMapper:
    """Adds a column of negations to batches of rows. The engines are given its methods."""

    column: str
    output_column: str
    model: _Model

    def map_frames(self, frames: "Iterable[DataFrame]") -> "Iterator[DataFrame]":
        from pandas import Series

        for frame in frames:
            self._check_columns(list(frame.columns))
            negations = self._negations(pandas_cells(frame[self.column]))
            result = frame.copy(deep=False)
            result[self.output_column] = Series(negations, frame.index, dtype=object)
            yield result

    def map_batch(self, batch: Mapping[str, Any]) -> dict[str, list[Any]]:
        self._check_columns(list(batch))
        _check_is_batch([batch[self.column]])
        return {self.output_column: self._negations(batch[self.column])}

    def _check_columns(self, names: list[str]) -> None:
        if self.column not in names:
            raise no_column(self.column, names)
        _check_is_new(self.output_column, names)

    def _negations(self, cells: Iterable[object]) -> list[list[dict[str, Any]] | None]:
        texts = as_texts(cells, self.column)
        if not texts:
            return []
        return [
            # `to_dict` leaves out a missing confidence, but the schema has a field for it.
            None
            if document.no_answer
            else [x.to_dict() | {"confidence": x.confidence} for x in document.negations]
            for document in _load(self.model).pipe(texts)
        ]


def _check_is_batch(columns: Iterable[object]) -> None:
    if any(isinstance(x, str) or not isinstance(x, Iterable) for x in columns):
        raise NegjaxError("This function takes a batch of rows. Call map with batched=True.")


def _check_is_new(output_column: str, names: Iterable[str]) -> None:
    if output_column in names:
        raise NegjaxError(
            f"There is a column {output_column!r} already. Drop it, or give another output_column."
        )
