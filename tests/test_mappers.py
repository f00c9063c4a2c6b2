"""What the functions for Spark and Datasets refuse. tests/distributed runs the engines."""

import pickle
import shutil
from pathlib import Path

import pytest

import negjax
from negjax.models.manifest import BUNDLED, find_model


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ({"body": ["No."]}, "no column 'text' among body"),
        ({"text": ["No."], "negations": [1]}, "column 'negations' already"),
        ({"text": [0]}, "value of type int"),
        ({"text": "No."}, "batched=True"),
        ({"text": None}, "batched=True"),
    ],
)
def test_a_batch_that_would_be_misread_is_refused(batch, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.huggingface_mapper()(batch)


def test_a_model_that_cannot_read_raw_text_is_refused_before_any_worker_starts():
    with pytest.raises(negjax.NegjaxError, match="which a column of raw text lacks"):
        negjax.spark_mapper(checkpoint=Path(__file__).parent / "stored/version_1/sherlock")


def test_a_worker_is_sent_no_weights_and_refuses_another_model(tmp_path):
    model = shutil.copytree(find_model(BUNDLED), tmp_path / "model")
    sent = pickle.dumps(negjax.huggingface_mapper(checkpoint=model))
    assert len(sent) < 1000
    with (model / "manifest.json").open("a") as stream:
        stream.write("\n")
    with pytest.raises(negjax.NegjaxError, match="this worker has another model"):
        pickle.loads(sent)({"text": ["No."]})
