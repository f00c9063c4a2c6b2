"""A neural task that is defined outside the package: tagging parts of speech."""

import json
from collections import Counter
from dataclasses import replace

import flax.linen
import jax.numpy as jnp
import optax
import pytest

import negjax
from negjax import config, systems
from negjax.neural.base import Decision, Model, Trunk, word_mask
from negjax.neural.data.corpus import Corpus
from negjax.neural.layers.dropout import Dropout
from negjax.neural.predict import NeuralResolver
from negjax.neural.training.run import NeuralTraining
from negjax.tasks import Task
from tests.helpers import as_flags

pytestmark = pytest.mark.usefixtures("shared_programs")


class Tagging(Task):
    name = "tagging"
    main_measure = "accuracy"

    def score(self, gold, predicted):
        pairs = zip(tags_of(gold), tags_of(predicted), strict=True)
        return self.pool([{"counts": Counter("right" if a == b else "wrong" for a, b in pairs)}])

    def pool(self, parts):
        counts = sum((Counter(part["counts"]) for part in parts), Counter())
        return {"measures": {"accuracy": 100 * counts["right"] / counts.total()}, "counts": counts}


class Network(Trunk):
    @flax.linen.compact
    def __call__(self, batch, dropout_key=None):
        return flax.linen.Dense(len(self.labels))(self.contextualise(batch, Dropout(dropout_key)))

    def loss(self, batch, dropout_key=None):
        scores = self(batch, dropout_key)
        losses = optax.softmax_cross_entropy_with_integer_labels(scores, batch.targets)
        return jnp.sum(losses * word_mask(batch))


class Tagger(Model):
    system = "tagger"
    network_class = Network

    def extended(self, sentences, *counts):
        labels = tuple(sorted(set(tags_of(sentences))))
        return replace(super().extended(sentences, *counts), labels=labels)

    def encode(self, rows):
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        numbers = {tag: number for number, tag in enumerate(self.labels)}
        corpus.set_token_targets([numbers.get(tag, 0) for tag in tags_of(rows)])
        return corpus

    def decide(self, outputs, batch):
        return Decision(outputs.argmax(axis=-1))

    def decode(self, decision, row):
        return [self.labels[number] for number in decision.labels[1 : len(row.tokens) + 1]]

    def annotate(self, sentence, decoded):
        pairs = zip(sentence.tokens, decoded[0], strict=True)
        return replace(sentence, tokens=tuple(replace(token, tag=tag) for token, tag in pairs))


class Training(NeuralTraining):
    task = Tagging()
    model_class = Tagger


def load(folder, ensemble, precision):
    return NeuralResolver(folder, [Tagger], ensemble, precision)


def tags_of(sentences):
    return [token.tag for sentence in sentences for token in sentence.tokens]


@pytest.fixture
def flags():
    row = systems.SystemSpec(
        name="tagger",
        load=f"{__name__}:load",
        training=f"{__name__}:Training",
        components=(config.CorpusSettings, config.FileSettings, *systems.NEURAL),
        defaults={"characters": False, "embedding_size": 8, "lstm_layers": 1, "lstm_size": 8},
    )
    systems.SYSTEMS.append(row)
    yield {"system": "tagger", "dataset": "sample", "epochs": 3, "num_buckets": 1, "num_devices": 1}
    systems.SYSTEMS.remove(row)


def test_a_new_task_is_trained_swept_saved_loaded_and_reported(cli, flags, tmp_path):
    swept = cli(
        "sweep", *as_flags(flags), "--grid=learning_rate=1e-6,0.05", f"--output_dir={tmp_path}"
    )
    assert swept.out.splitlines()[-2].endswith("learning_rate=0.05")

    run = tmp_path / "sample/tagger/learning_rate=0.05"
    results = json.loads((run / "results.json").read_text())
    accuracy = results["summary"]["dev"]["accuracy"]["mean"]
    assert accuracy > 40
    assert (results["task"], results["negjax_version"]) == ("tagging", negjax.__version__)
    assert negjax.fit(run, **flags, learning_rate=0.05) == results

    gold = negjax.read(negjax.datasets.SAMPLE / "dev.conllup")
    untagged = [replace(x, tokens=tuple(map(negjax.Token, x.forms))) for x in gold]
    tagged = negjax.load(negjax.export_model(run, tmp_path / "model")).resolve(untagged)
    assert Tagging().score(gold, tagged)["measures"]["accuracy"] == pytest.approx(
        accuracy, abs=0.01
    )

    written = negjax.write_report(tmp_path / "sample", tmp_path / "report", samples=10)
    assert {"learning_curves.png", "grid.png"} < {path.name for path in written}
    table = (tmp_path / "report/tables.md").read_text().partition("The tagging task")[2]
    assert f"{accuracy:.2f}" in table
