"""The CRF over a head's arcs, against an enumeration of all their labellings."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from negjax.annotation.word_labels import SCOPES
from negjax.neural.data.corpus import NO_SENTENCE
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import Vocabulary
from negjax.neural.graph_parser import GraphModel
from negjax.neural.layers.arc_crf import ArcChains
from negjax.runs.settings import Settings
from tests.helpers import TINY, annotated, random_like

NONE, CUE, SCOPE, EVENT, MULTIWORD = range(5)
WORDS = (1, 2, 3)  # Node 0 is the root, and node 4 is padding.
RANGES = {-2: 4, -1: 5, 0: 6, 1: 7, 2: 8}  # Each offset near the head has a range of its own.
_rng = np.random.default_rng(0)
ARCS = _rng.normal(size=(5, 5, 5)).astype(np.float32)
MOVES = _rng.normal(size=(5, 6, 5)).astype(np.float32)
BY_OFFSET = _rng.normal(size=(13, 6, 5)).astype(np.float32)


def chains():
    words = np.isin(np.arange(5), WORDS)[None]
    return ArcChains(lambda heads: jnp.array(ARCS)[heads], MOVES[None], jnp.array(BY_OFFSET), words)


def labellings(head):
    """The probability of each way to label a head's three arcs."""
    weights = {}
    allowed = (NONE, SCOPE, EVENT, MULTIWORD) if head else (NONE, CUE)
    for labels in itertools.product(allowed, repeat=3):
        state = score = 0
        for word, label in zip(WORDS, labels, strict=True):
            score += ARCS[head, word, label]
            if head:
                score += MOVES[word, state, label] + BY_OFFSET[RANGES[word - head], state, label]
            if label in (NONE, SCOPE, EVENT):
                state = SCOPES.moves[state][(NONE, SCOPE, EVENT).index(label)]
        weights[labels] = np.exp(score)
    return {labels: weight / sum(weights.values()) for labels, weight in weights.items()}


def test_an_arc_has_the_probability_of_all_the_labellings_that_have_it():
    expected = np.zeros((4, 3, 5))
    for head in range(4):
        for labels, probability in labellings(head).items():
            expected[head, range(3), labels] += probability
    found = np.exp(jax.jit(lambda: chains()(None))())
    np.testing.assert_allclose(found[0, :4, 1:4], expected, atol=1e-5)


def test_the_loss_is_that_of_the_gold_labelling_with_a_bare_cue_inside_its_scope():
    targets = np.zeros((1, 5, 5), np.int8)
    targets[0, 0, 2:4] = CUE
    targets[0, 2, [1, 3]] = SCOPE, EVENT  # Word 2 is a cue such as "not".
    targets[0, 3, 3] = EVENT  # Word 3 has an affix.
    gold = {0: (NONE, CUE, CUE), 2: (SCOPE, MULTIWORD, EVENT), 3: (NONE, NONE, EVENT)}
    found = jax.jit(lambda heads: chains().loss(heads, targets))(np.array([list(gold)]))
    expected = [-np.log(labellings(head)[labels]) for head, labels in gold.items()]
    np.testing.assert_allclose(found[0], expected, rtol=1e-4)


@pytest.mark.parametrize("gold_cues", [False, True])
def test_training_counts_every_cue_of_a_sentence_and_no_padding(gold_cues):
    sentences = [annotated("{It is} <not> {[unlit]}", "It is not <un>{[lit]}")]
    settings = Settings.of(**TINY, characters=False, scorer="crf", gold_cues=gold_cues).network
    model = GraphModel(settings, Vocabulary.empty().extended(sentences), Vectors.none())
    weights = {"params": jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)))}
    corpus, ids = model.encode(sentences), np.array([0, NO_SENTENCE])
    network, _ = model.for_training(corpus, ids[:1])
    padded = corpus.batch(ids, corpus.smallest_shape(ids, 12))
    loss = jax.jit(lambda weights: network.apply(weights, padded, method="loss"))(weights)

    def by_head(network):
        batch = corpus.batch(ids[:1], corpus.smallest_shape(ids[:1]))
        heads = np.array([[3, 4] if gold_cues else [0, 3, 4]])
        return network.scorer_and_syntax(batch)[0].loss(heads, batch.targets)

    expected = jax.jit(lambda weights: network.apply(weights, method=by_head))(weights)
    assert float(loss) == pytest.approx(float(expected.sum()), rel=1e-4)
