from dataclasses import replace

import jax
import numpy as np
import pytest

from negjax import Arc
from negjax.annotation import graph
from negjax.annotation.affixes import ENGLISH
from negjax.neural.base import Decision
from negjax.neural.data.corpus import NO_SENTENCE, Shape
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import COLUMNS, ROOT_ID, Vocabulary, column_values
from negjax.neural.graph_parser import GraphModel, choose_labels, to_sentence
from negjax.runs.settings import Settings
from tests.helpers import TINY, annotated, random_like, sample, with_chain
from tests.neural import reference

SENTENCE = replace(
    with_chain(annotated("{It was} <neither> {[lit]} <nor> {[warm]} .")),
    semantics=(Arc(4, 1, "ARG1"), Arc(6, 1, "ARG1")),
)
SENTENCES = [SENTENCE, *sample("dev", 3)]
NODES = len(SENTENCE.tokens) + 1
ALL_GRAPHS = {"syntax": True, "semantics": True, "gold_cues": True}
VARIANTS = {
    "no graph": {},
    "gcn": ALL_GRAPHS,
    "sumoh, factorised": {"syntax": True, "graph_layer": "sumoh", "scorer": "factorised"},
    "scatt, diagonal": ALL_GRAPHS | {"graph_layer": "scatt", "diagonal": True},
    "the authors' code": {
        **dict.fromkeys(("char_convolution", "dropped_vector", "diagonal"), True),
        **{"char_type_dropout": 0.5, "recurrent_dropout_mask": "units", "scorer_bias": False},
    },
    **{
        f"{layer}, learned syntax": {"learn_syntax": True, "syntax_weight": 3, "graph_layer": layer}
        | {"characters": False}
        for layer in ("sumoh", "scatt", "gcn")
    },
    "words alone": {"lemmas": False, "tags": False, "characters": False, "semantics": True},
}


def build(flags):
    vectors = Vectors(["it", "warm"], np.array([[0, 0], [1, 2], [3, -1]], np.float32))
    model = GraphModel(
        Settings.of(**TINY | flags).network, Vocabulary.empty().extended(SENTENCES), vectors
    )
    return model, jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)))


def outputs(model, params, ids, nodes, key=None):
    corpus, ids = model.encode(SENTENCES), np.array(ids)
    batch = corpus.batch(ids, corpus.smallest_shape(ids, nodes))

    def methods(network):
        return network(batch, key), network.probabilities(network(batch)), network.loss(batch, key)

    compiled = jax.jit(lambda p: model.network.apply({"params": p}, method=methods))
    return jax.device_get(compiled(params))


def plain_scores(model, params):
    """The scores, and the loss of any learned syntax."""
    s, indexes, tokens = model.settings, model.vocabulary.indexes, SENTENCE.tokens
    inputs = [
        params[name]["table"][
            [ROOT_ID, *(indexes[name][column_values(t.form, t.lemma, t.tag)[i]] for t in tokens)]
        ]
        for i, name in enumerate(COLUMNS)
        if getattr(s, name)
    ]
    if s.characters:
        words = [[ROOT_ID], *([indexes["characters"][c] for c in t.form] for t in tokens)]
        inputs.append([reference.spelling(params["characters"], word) for word in words])
    inputs.append([[0, 0], [1, 2], [0, 0], [0, 0], [0, 0], [0, 0], [3, -1], [0, 0]])
    states = reference.bilstm(params["lstm"], np.hstack(inputs))

    def layer(name, arcs):
        arcs = arcs if isinstance(arcs, dict) else {arc[:2]: 1 for arc in arcs}
        if s.graph_layer == "gcn":
            return reference.gcn(params[name], arcs, states)
        if s.graph_layer == "scatt":
            return reference.scaled_attention(arcs, states, s.lstm_size**0.5)
        return reference.sum_of_heads(arcs, states)

    graphs = [getattr(SENTENCE, name) for name in ("syntax", "semantics") if getattr(s, name)]
    syntax_loss = 0
    if s.learn_syntax:
        by_dependent = reference.pair_scores(params["syntax"], states)[..., 0].T
        heads = {d: reference.softmax(by_dependent[d]) for d in range(1, NODES)}
        graphs.append({(h, d): heads[d][h] for d in heads for h in range(NODES)})
        syntax_loss = -sum(np.log(heads[arc.dependent][arc.head]) for arc in SENTENCE.syntax)
    features = [states] + ([sum(layer("graphs", arcs) for arcs in graphs)] if graphs else [])
    features += [layer("cues", [(0, 3), (3, 3), (3, 5)])] if s.gold_cues else []
    scorers = ["arcs", "labels"] if s.scorer == "factorised" else ["labels"]
    scores = [reference.pair_scores(params[name], np.hstack(features)) for name in scorers]
    return np.dstack(scores), s.syntax_weight * syntax_loss


@pytest.mark.parametrize("flags", VARIANTS.values(), ids=VARIANTS)
def test_scores_probabilities_and_loss_are_the_formulas(flags):
    model, params = build(flags)
    scores, probabilities, loss = outputs(model, params, [0], NODES)
    expected, total = plain_scores(model, params)
    np.testing.assert_allclose(scores[0], expected, rtol=1e-3, atol=1e-3)

    gold = {arc[:2]: 1 + graph.LABELS.index(arc.label) for arc in graph.encode(SENTENCE)}
    heads = range(NODES)
    if model.settings.gold_cues:
        heads, gold = [3], {(3, 1): 2, (3, 2): 2, (3, 4): 3, (3, 6): 3}
    for head, dependent in ((h, d) for h in heads for d in range(1, NODES)):
        pair, label = expected[head, dependent], gold.get((head, dependent), 0)
        if model.settings.scorer == "joint":
            wanted = reference.softmax(pair)
            total -= np.log(wanted[label])
        else:
            none, labels = reference.sigmoid(pair[0]), reference.softmax(pair[1:])
            wanted = [none, *((1 - none) * labels)]
            total -= 0.975 * np.log(1 - none if label else none)
            total -= 0.025 * np.log(labels[label - 1]) if label else 0
        np.testing.assert_allclose(probabilities[0, head, dependent], wanted, atol=1e-3)
    assert loss == pytest.approx(total, rel=1e-3)


@pytest.mark.parametrize(
    "name", ["gcn", "sumoh, factorised", "the authors' code", "scatt, learned syntax"]
)
def test_a_sentence_scores_the_same_alone_and_in_a_wider_bucket_dropout_included(name):
    model, params = build(VARIANTS[name])
    key = np.array([3, 4], np.uint32)
    alone = outputs(model, params, [0], NODES, key)
    among = outputs(model, params, [0, NO_SENTENCE, 0], 24, key)
    for one, other in zip(alone[:2], among[:2], strict=True):
        np.testing.assert_allclose(one[0], other[2, :NODES, :NODES], rtol=1e-3, atol=1e-3)
    assert among[2] == pytest.approx(2 * alone[2], rel=1e-4)


def decoded(question, arcs):
    labels = np.zeros((8, 8), np.int8)
    for head, dependent, label in arcs:
        labels[head, dependent] = 1 + graph.LABELS.index(label)
    return to_sentence(labels, question, replace(ENGLISH, whole_words=("unless",)))


@pytest.mark.parametrize(
    ("line", "arcs"),
    [
        ("{so} <un>{kind}", [(0, 2, "cue"), (2, 1, "scope")]),
        ("so <un>{[kind]}", [(0, 2, "cue"), (2, 2, "event")]),
        ("so <un>{kind}", [(0, 2, "cue"), (2, 2, "mwc")]),
        ("so <not>", [(0, 2, "cue"), (2, 2, "scope")]),
        ("so <unless>", [(0, 2, "cue"), (2, 2, "event")]),
        ("<instead> <of>", [(0, 1, "cue"), (1, 1, "scope"), (1, 2, "mwc")]),
        ("no cue", [(1, 2, "scope")]),
    ],
)
def test_predicted_arcs_become_well_formed_negations(line, arcs):
    assert decoded(annotated(line).unannotated(), arcs) == annotated(line)


def test_given_cues_come_back_as_they_were():
    gold = annotated("<neither> {x} <nor> unlit", "neither x nor <un>{lit}")
    arcs = [(1, 1, "event"), (1, 2, "scope"), (1, 3, "scope")]
    assert decoded(gold.cues_only(), arcs) == gold


def test_an_arc_needs_even_odds_and_a_label_that_its_head_allows():
    probabilities = np.empty((1, 1, 2, 3, 5))
    probabilities[...] = [0.4, 0.25, 0.05, 0.1, 0.2]
    probabilities[0, 0, :, 2, 0] = 0.6
    candidates = np.array([[[False, True, True]] * 2])
    assert choose_labels(probabilities, candidates, False).tolist() == [[[[0, 1, 0], [0, 4, 0]]]]
    assert choose_labels(probabilities, candidates, True)[0, 0, 1].tolist() == [0, 3, 0]


@pytest.mark.parametrize(
    ("cue_lexicon", "expected"), [(False, ["Not", "noble", "un"]), (True, ["Not", "un"])]
)
def test_the_cue_lexicon_keeps_known_cues_and_affixes(cue_lexicon, expected):
    settings = Settings.of(cue_lexicon=cue_lexicon).network
    training = [annotated("<not> {noble}"), annotated("<un>{lit}")]
    model = GraphModel(settings, Vocabulary.empty(), Vectors.none()).extended(training, 1)
    labels = np.zeros((4, 4), np.int8)
    labels[0, 1:] = 1  # The root has a cue arc to every word.
    found = model.decode(Decision(labels), annotated("Not noble unseen").unannotated())
    assert [negation.cue[0].text for negation in found] == expected


def test_the_cue_threshold_governs_only_the_arcs_from_the_root():
    probabilities = np.empty((1, 2, 2, 5))
    probabilities[...] = [0.3, 0.3, 0.4, 0, 0]
    candidates = np.array([[[False, True]] * 2])
    assert choose_labels(probabilities, candidates, False, 0.6).tolist() == [[[0, 1], [0, 2]]]
    assert choose_labels(probabilities, candidates, False, 0.8).tolist() == [[[0, 0], [0, 2]]]


def test_learned_syntax_never_reads_the_trees_of_what_it_predicts():
    model, params = build(VARIANTS["gcn, learned syntax"])
    corpus, ids = model.encode([SENTENCE, replace(SENTENCE, syntax=None)]), np.arange(2)
    with_tree, without = jax.jit(model.network.apply)(
        {"params": params}, corpus.batch(ids, Shape(2, NODES, 0))
    )
    np.testing.assert_allclose(with_tree, without, atol=1e-6)
    assert "syntax" not in model.settings.needs
