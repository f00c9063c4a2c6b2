import jax
import jax.numpy as jnp
import numpy as np
import pytest

from negjax.neural.data.spellings import CharacterTable
from negjax.neural.data.vocabulary import ROOT_ID, UNKNOWN_ID, Index
from negjax.neural.hardware import CPU, GPU
from negjax.neural.layers import graphs
from negjax.neural.layers.biaffine import PairScorer
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.embeddings import CharacterEmbedding, TypeEmbedding
from negjax.neural.layers.lstm import BiLstm
from negjax.neural.layers.recurrence import Weights, run_lstms
from tests.helpers import random_like
from tests.neural import reference

STATES = np.random.default_rng(0).normal(size=(2, 5, 8)).astype(np.float32)
LENGTHS = [5, 3]
MASK = np.arange(5) < np.array(LENGTHS)[:, None]
IDS = np.arange(2)
# Asymmetric, with a node that has two heads and one that has none.
ARCS = [dict.fromkeys(x, 1) for x in ([(0, 2), (2, 1), (3, 1), (2, 4)], [(0, 1), (1, 2)])]
MATRIX = np.array([[[(h, d) in arcs for d in range(5)] for h in range(5)] for arcs in ARCS], "f")
KEY = np.array([1, 2], np.uint32)


def run(layer, *inputs):
    """A layer's output under random weights, and those weights."""
    params = random_like(jax.eval_shape(lambda: layer.init(jax.random.key(0), *inputs)))
    return jax.jit(lambda params: layer.apply(params, *inputs))(params), params["params"]


def assert_each_sentence(output, formula):
    for row, length in enumerate(LENGTHS):
        expected = formula(ARCS[row], STATES[row, :length].astype(float))
        np.testing.assert_allclose(output[row, :length], expected, atol=1e-5)


def test_bilstm():
    output, params = run(BiLstm(2, 3, 0.4, 0.2), STATES, MASK, IDS, Dropout())
    assert_each_sentence(output, lambda _, states: reference.bilstm(params, states))


def plain_lstms(weights, inputs, carries):
    state = cell = jnp.zeros((2, 3, 4))
    outputs = []
    for time in range(inputs.shape[1]):
        logits = inputs[:, time] @ weights.input + (state * carries[:, time]) @ weights.recurrent
        i, f, g, o = jnp.split(logits + weights.bias[:, None], 4, axis=-1)
        cell = jax.nn.sigmoid(f) * cell * carries[:, time] + jax.nn.sigmoid(i) * jnp.tanh(g)
        state = jax.nn.sigmoid(o) * jnp.tanh(cell)
        outputs.append(state)
    return jnp.stack(outputs, axis=1)


@pytest.mark.parametrize(
    ("tuning", "length"), [(CPU, 5), (GPU, 2 * GPU.lstm.unroll + 1), (GPU, GPU.lstm.unroll - 1)]
)
def test_each_platforms_lstm_has_the_states_and_gradient_of_the_plain_one(tuning, length):
    """Two seeds have their own weights and share their inputs, as when predicting."""
    shapes = Weights(np.empty((2, 2, 6, 16)), np.empty((2, 2, 4, 16)), np.empty((2, 2, 16)))
    by_step = np.empty((2, length, 3, 6)), np.empty((2, length, 3, 4))
    weights, (inputs, pull) = random_like((shapes, by_step))
    carries = np.ones((2, length, 3, 1), np.float32)
    carries[:, 0] = carries[0, 2, 1] = carries[1, -1, 0] = 0

    def states_and_gradient(function):
        def of_seed(weights):
            states, backward = jax.vjp(lambda w, x: function(w, x, carries), weights, inputs)
            return states, backward(pull)

        return jax.tree.leaves(jax.jit(jax.vmap(of_seed))(weights))

    ours = states_and_gradient(lambda *x: run_lstms(*x, tuning.lstm))
    for found, expected in zip(ours, states_and_gradient(plain_lstms), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(("slack", "convolution"), [(0, False), (7, True)])
def test_packed_words_are_each_read_alone(slack, convolution):
    forms = [f"{'abcde'[i % 5] * (i % 23)}{i}" for i in range(40)]
    characters = Index("abcd0123456789")
    spellings, ids = CharacterTable.of(forms, characters)
    words = np.array([[0, *(ids[form] for form in forms[i : i + 23])] for i in (0, 17)])
    spelling = spellings.pack(words, int(spellings.count_lanes(words)) + slack)
    layer = CharacterEmbedding(len(characters), 4, 5, 6, 0, 0, 0, convolution=convolution)
    output, params = run(layer, spelling, Dropout())
    for row, first in enumerate((0, 17)):
        spelt = [[ROOT_ID], *([characters[c] for c in form] for form in forms[first : first + 23])]
        expected = [reference.spelling(params, word) for word in spelt]
        np.testing.assert_allclose(output[row], expected, atol=1e-5)


def test_a_hidden_word_loses_its_character_vector_wherever_it_occurs():
    characters = Index("0123456789")
    spellings, _ = CharacterTable.of(map(str, range(500)), characters)
    words = np.tile(np.arange(500), (2, 1))
    spelling = spellings.pack(words, int(spellings.count_lanes(words)))
    layer = CharacterEmbedding(12, 2, 2, 3, 0, 0, 0, type_dropout=0.2, dropped_vector=True)
    output, params = run(layer, spelling, Dropout(KEY))
    hidden = np.all(np.array(output) == params["dropped"], axis=-1)
    assert (hidden[0] == hidden[1]).all()
    assert hidden.mean() == pytest.approx(0.2, abs=0.05)


def test_sum_of_heads():
    assert_each_sentence(graphs.sum_of_heads(MATRIX, STATES), reference.sum_of_heads)


@pytest.mark.parametrize(("sharp", "scale"), [(True, 2), (False, 8**-0.5)])
def test_scaled_attention(sharp, scale):
    output = graphs.scaled_attention(MATRIX, STATES, MASK, sharp)
    assert_each_sentence(output, lambda *inputs: reference.scaled_attention(*inputs, scale))


def test_graph_convolution():
    output, params = run(graphs.GraphConvolution(levels=2, size=4), MATRIX, STATES)
    assert_each_sentence(output, lambda *inputs: reference.gcn(params, *inputs))


@pytest.mark.parametrize("diagonal", [False, True])
def test_biaffine_scorer(diagonal):
    output, params = run(PairScorer(4, (0.0,) * 3, diagonal, 0, 0), STATES, IDS, Dropout())
    np.testing.assert_allclose(output[1], reference.pair_scores(params, STATES[1]), atol=1e-5)


@pytest.mark.parametrize("dropped_vector", [False, True])
def test_a_dropped_type_gets_one_vector_everywhere(dropped_vector):
    ids = np.tile(np.arange(2, 1002), (2, 1))
    layer = TypeEmbedding(1002, 3, type_dropout=0.2, dropped_vector=dropped_vector)
    plain, params = run(layer, ids, Dropout())
    np.testing.assert_array_equal(plain, params["table"][ids])
    dropped = layer.apply({"params": params}, ids, Dropout(KEY))
    vector = params["dropped"] if dropped_vector else params["table"][UNKNOWN_ID]
    hidden = np.all(dropped == vector, axis=-1)
    assert (hidden[0] == hidden[1]).all()
    assert hidden.mean() == pytest.approx(0.2, abs=0.04)
    np.testing.assert_array_equal(dropped[~hidden], plain[~hidden])


def test_a_sentence_keeps_one_mask_through_time_wherever_it_stands():
    masks = Dropout(KEY).features(np.ones((3, 4, 50)), np.array([[7], [8], [7]]), 0.5)
    assert set(np.unique(masks)) == {0, 2}
    assert (masks == masks[:, :1]).all()
    assert (masks[0] == masks[2]).all()
    assert (masks[0] != masks[1]).any()


def test_a_dropped_hidden_unit_reaches_no_gate():
    masks = np.array(Dropout(KEY).units(np.ones((2, 1000, 8)), 0.2))
    assert (masks == masks[..., :1]).all()
    assert (masks[0] != masks[1]).any()
    assert (np.mean(masks == 0), masks.mean()) == pytest.approx((0.2, 1), abs=0.03)


def test_masks_have_the_right_rate_and_are_independent():
    ones, dropout = np.ones((400, 500)), Dropout(KEY)
    first, second = (np.asarray(dropout.weights(ones, 0.3)) for _ in range(2))
    other_key = np.asarray(Dropout(KEY + np.uint32(2**20)).weights(ones, 0.3))
    assert np.mean(first == 0) == pytest.approx(0.3, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    for other in (second, other_key, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01
    # The spread over rows and columns is the binomial one.
    assert (first == 0).sum(axis=0).std() == pytest.approx((400 * 0.21) ** 0.5, rel=0.15)
    assert (first == 0).sum(axis=1).std() == pytest.approx((500 * 0.21) ** 0.5, rel=0.15)
