"""Spark in local mode, with two workers on loopback, against `negjax predict`."""

import os
import sys
from pathlib import Path

import pytest

import negjax

pyspark = pytest.importorskip("pyspark", reason="needs Spark: run make test-distributed")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    os.environ["PYSPARK_PYTHON"] = sys.executable
    settings = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype": "true",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "4",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module")
def table(spark, texts):
    """Two partitions of texts, between empty ones, and a last one that has only a null."""
    schema = "id long, body string, stars long"
    rows = [(index, text, 2**53 + 1 if index % 3 else None) for index, text in enumerate(texts)]
    partitions = [[], rows[:20], [], rows[20:], [(len(rows), None, None)]]
    rdd = spark.sparkContext.parallelize(partitions, len(partitions)).flatMap(lambda rows: rows)
    return spark.createDataFrame(rdd, schema)


def test_two_workers_give_the_answers_of_predict_row_for_row(table, predicted):
    found = table.mapInPandas(negjax.spark_mapper("body"), negjax.spark_schema(table.schema))
    rows = [row.asDict(recursive=True) for row in found.collect()]
    assert [row.pop("negations") for row in rows] == [*predicted, []]
    assert rows == [row.asDict() for row in table.collect()]
    assert table.columns == ["id", "body", "stars"]


def test_offsets_count_characters_as_spark_does(table):
    found = table.where("id = 4").mapInPandas(
        negjax.spark_mapper("body", output_column="found"),
        negjax.spark_schema(table.schema, output_column="found"),
    )
    cue = "found[0].cue[0]"
    text = f"substring(body, {cue}.start + 1, {cue}.end - {cue}.start)"
    assert found.selectExpr(text).collect() == [("not",)]


def test_each_worker_loads_the_model_once_for_all_its_tasks(spark, model, tmp_path):
    mapper = negjax.spark_mapper(checkpoint=model)
    log = tmp_path / "loads"

    def counting(frames):
        from unittest import mock

        from negjax import api

        def load(*arguments, load=api.load, **keywords):
            with Path(log).open("a") as stream:
                print(os.getpid(), file=stream)
            return load(*arguments, **keywords)

        with mock.patch.object(api, "load", load):
            yield from (frame.assign(id=os.getpid()) for frame in mapper(frames))

    table = spark.range(40, numPartitions=8).selectExpr("id", "'It is not lit.' as text")
    rows = table.mapInPandas(counting, negjax.spark_schema(table.schema)).collect()
    assert [row.negations[0].cue[0].text for row in rows] == ["not"] * 40
    workers = {row.id for row in rows}
    assert 2 <= len(workers) < 8
    assert sorted(map(int, log.read_text().split())) == sorted(workers)


def test_an_empty_table_or_batch_gives_no_rows(table):
    import pandas as pd

    mapper = negjax.spark_mapper("body")
    assert table.where("id < 0").mapInPandas(mapper, negjax.spark_schema(table.schema)).count() == 0
    (frame,) = mapper([pd.DataFrame({"body": []})])
    assert (list(frame.columns), len(frame)) == (["body", "negations"], 0)


def test_a_column_is_never_replaced_and_numbers_are_not_text(table):
    with pytest.raises(negjax.NegjaxError, match="column 'stars' already"):
        negjax.spark_schema(table.schema, output_column="Stars")
    found = table.mapInPandas(negjax.spark_mapper("id"), negjax.spark_schema(table.schema))
    with pytest.raises(pyspark.errors.PythonException, match="'id' contains a value of type int"):
        found.collect()


def test_the_documented_examples_run(spark, run_docstring, run_section):
    run_docstring(negjax.spark_mapper, spark=spark)
    run_docstring(negjax.spark_schema, spark=spark)
    run_section("Spark")


def test_spark_and_pandas_answer_about_terms_as_predict_does(spark, answers):
    import pandas as pd

    options, rows, expected = answers
    table = spark.createDataFrame(rows, "id string, findings string, impression string")
    schema = negjax.spark_schema(table.schema, **options)
    found = table.mapInPandas(negjax.spark_mapper(**options), schema)
    assert [row.asDict() for row in found.collect()] == expected

    frame = pd.DataFrame(rows, index=[7] * len(rows))
    found = negjax.predict_table(frame, **options)
    assert found.astype(object).where(found.notna(), None).to_dict("records") == expected
    assert found.index.equals(frame.index) == (options["per"] == "record")
