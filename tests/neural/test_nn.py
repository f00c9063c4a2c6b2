"""The public layers, and the public route to a trained model's parameters and scores."""

from pathlib import Path

import flax.linen
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import negjax
from negjax import nn
from negjax.annotation.affixes import ENGLISH
from negjax.config import NetworkSettings
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import Vocabulary
from negjax.neural.graph_parser import GraphModel, choose_labels, to_sentence
from tests.helpers import random_like, sample

pytestmark = pytest.mark.usefixtures("shared_programs")
STORED = Path(__file__).parents[1] / "stored/version_1"
SIZES = {"lstm_layers": 1, "lstm_size": 4, "gcn_size": 3, "scorer_size": 5}
KEY = jax.random.key(0)


def test_the_public_network_gives_the_parsers_scores_from_the_parsers_weights():
    inputs = dict.fromkeys(("forms", "lemmas", "tags"), False)
    settings = NetworkSettings(**inputs, **SIZES, syntax=True, embedding_size=2, char_lstm_size=2)
    sentences = sample("dev", 3)
    model = GraphModel(settings, Vocabulary.empty().extended(sentences), Vectors.none())
    corpus, ids = model.encode(sentences), np.arange(3)
    batch = corpus.batch(ids, corpus.smallest_shape(ids))
    params = random_like(jax.eval_shape(model.network.init, KEY, batch)["params"])

    @jax.jit
    def both(params):
        ours, seen = model.network.apply({"params": params}, batch, capture_intermediates=True)
        (embeddings,) = seen["intermediates"]["characters"]["__call__"]
        arguments = embeddings, batch.mask, batch.graphs["syntax"]
        return ours, nn.GraphParser(**SIZES).apply({"params": params}, *arguments)

    ours, public = both(params)
    assert np.std(ours) > 0.01
    np.testing.assert_allclose(public, ours, atol=1e-6)


def test_dropout_follows_the_rng_stream_and_the_deterministic_argument():
    layer, inputs = nn.BiLstm(size=4, input_dropout=0.5), jnp.ones((2, 3, 8))
    variables = random_like(jax.eval_shape(layer.init, KEY, inputs))
    apply = jax.jit(layer.apply, static_argnames="deterministic")
    plain = apply(variables, inputs)
    first, again, other = (
        apply(variables, inputs, rngs={"dropout": jax.random.key(seed)}) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, plain) and not np.allclose(first, other)
    assert not np.allclose(first[0], first[1])  # Each sentence has its own mask.
    switched_off = apply(variables, inputs, rngs={"dropout": KEY}, deterministic=True)
    np.testing.assert_array_equal(switched_off, plain)


def test_the_layers_train_inside_another_model():
    class NextWord(flax.linen.Module):
        @flax.linen.compact
        def __call__(self, ids):
            states = nn.BiLstm(size=8, input_dropout=0.1)(flax.linen.Embed(5, 8)(ids))
            return nn.Biaffine()(states, states)[..., 0]

    model, optimiser = NextWord(), optax.adam(0.05)
    ids, targets = np.arange(5)[None], np.array([[1, 2, 3, 4, 0]])

    def loss_of(variables, key):
        scores = model.apply(variables, ids, rngs={"dropout": key})
        return optax.softmax_cross_entropy_with_integer_labels(scores, targets).mean()

    @jax.jit
    def step(variables, state, key):
        loss, gradient = jax.value_and_grad(loss_of)(variables, key)
        updates, state = optimiser.update(gradient, state)
        return optax.apply_updates(variables, updates), state, loss

    variables = jax.jit(model.init)(KEY, ids)
    state = jax.jit(optimiser.init)(variables)
    losses = []
    for number in range(40):
        variables, state, loss = step(variables, state, jax.random.key(number))
        losses.append(loss)
    assert losses[0] == pytest.approx(np.log(5)) and losses[-1] < 0.1


def test_arc_scores_decode_to_what_the_model_predicts():
    sentences = negjax.read(STORED / "dev.jsonl")
    parser, resolver = (
        nn.TrainedParser(STORED / "graph_parser"),
        negjax.load(STORED / "graph_parser"),
    )
    expected = resolver.resolve(sentences)
    assert any(sentence.negations for sentence in expected)
    for sentence, scores in zip(expected, parser.arc_scores(sentences), strict=True):
        nodes = len(sentence.tokens) + 1
        assert scores.shape == (nodes, nodes, len(nn.ARC_LABELS))
        probabilities = np.exp(scores) / np.exp(scores).sum(axis=-1, keepdims=True)
        # Padding every sentence to one size saves compiling for each length.
        padded = np.pad(probabilities, ((0, 32 - nodes), (0, 32 - nodes), (0, 0)))
        labels = np.asarray(choose_labels(padded, np.arange(32) > 0, gold_cues=False))
        decoded = to_sentence(labels[:nodes, :nodes], sentence.unannotated(), ENGLISH)
        assert decoded.negations == sentence.negations
    assert parser.arc_scores([]) == []

    parser.params["labels"]["biaffine"]["bias"] += 1
    np.testing.assert_allclose(parser.arc_scores(sentences)[-1], scores + 1, atol=1e-5)


def test_the_vocabulary_names_the_rows_of_each_table():
    parser = nn.TrainedParser(STORED / "graph_parser")
    assert "forms" in parser.vocabulary
    for name, rows in parser.vocabulary.items():
        assert sorted(rows.values()) == list(range(2, len(parser.params[name]["table"])))


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("sherlock", {}, "not a neural parser"),
        ("graph_parser", {"seed": 9}, r"no seed 9. Its seeds are \[1, 2\]"),
        ("graph_parser", {"part": "cues"}, "Leave out the part"),
        ("two_pass", {}, r"Give one of \['cues', 'scopes'\]"),
        ("two_pass", {"part": "scopes"}, "Only the graph parser scores arcs"),
        ("two_pass/model/cues", {}, "Only the graph parser scores arcs"),
    ],
)
def test_what_cannot_be_inspected_is_named(folder, options, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        nn.TrainedParser(STORED / folder, **options).arc_scores([])


def test_an_impossible_dropout_rate_is_named():
    with pytest.raises(negjax.NegjaxError, match=r"dropout rate is 1\.0"):
        nn.BiLstm(input_dropout=1.0).init(KEY, np.ones((1, 2, 3)))
