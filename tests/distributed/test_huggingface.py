"""Hugging Face Datasets with two processes, offline, against `negjax predict`."""

import os

import pytest

import negjax
from negjax import api

datasets = pytest.importorskip("datasets", reason="needs Datasets: run make test-distributed")


def test_two_processes_load_once_each_and_give_the_answers_of_predict(
    texts, predicted, model, tmp_path
):
    mapper = negjax.huggingface_mapper("body", checkpoint=model)
    log = tmp_path / "loads"

    def counting(batch):
        from unittest import mock

        def load(*arguments, load=api.load, **keywords):
            with log.open("a") as stream:
                print(os.getpid(), file=stream)
            return load(*arguments, **keywords)

        with mock.patch.object(api, "load", load):
            return mapper(batch)

    table = datasets.Dataset.from_dict({"id": range(len(texts)), "body": texts})
    features = negjax.huggingface_features(table.features)
    found = table.map(counting, batched=True, batch_size=4, num_proc=2, features=features)
    assert list(found["negations"]) == predicted
    assert found.remove_columns("negations").to_list() == table.to_list()
    assert list(table.features) == ["id", "body"]
    loads = log.read_text().split()
    assert len(loads) == len(set(loads) - {str(os.getpid())}) == 2


def test_a_streamed_dataset_gives_the_same_answers(texts, predicted):
    table = datasets.Dataset.from_dict({"text": texts}).to_iterable_dataset()
    features = negjax.huggingface_features(table.features, output_column="found")
    mapper = negjax.huggingface_mapper(output_column="found")
    assert [row["found"] for row in table.map(mapper, batched=True, features=features)] == predicted
    with pytest.raises(negjax.NegjaxError, match="features are unknown"):
        negjax.huggingface_features(table.map(lambda row: row).features)


def test_cached_results_are_reused_only_while_the_model_is_unchanged(model, tmp_path):
    datasets.Dataset.from_dict({"text": ["It is not lit."]}).save_to_disk(tmp_path / "table")
    table = datasets.load_from_disk(tmp_path / "table")
    features = negjax.huggingface_features(table.features)

    def cache_files():
        mapper = negjax.huggingface_mapper(checkpoint=model)
        return table.map(mapper, batched=True, features=features).cache_files

    first = cache_files()
    assert cache_files() == first
    with (model / "manifest.json").open("a") as stream:
        stream.write("\n")
    assert cache_files() != first


def test_the_documented_examples_run(run_docstring, run_section):
    run_docstring(negjax.huggingface_features)
    run_section("Hugging Face Datasets")


def test_datasets_answers_about_terms_as_predict_does(answers, run_section):
    run_section("Answers about terms")
    options, rows, expected = answers
    table = datasets.Dataset.from_list(rows)
    found = table.map(
        negjax.huggingface_mapper(**options),
        batched=True,
        batch_size=16,
        features=negjax.huggingface_features(table.features, **options),
        remove_columns=table.column_names,
    )
    assert found.to_list() == expected
