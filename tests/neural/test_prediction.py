"""The arrangements that make prediction quick must change no answer."""

from dataclasses import replace

import jax
import numpy as np
import pytest

from negjax.config import HardwareSettings
from negjax.neural.data.buckets import pack_sentences
from negjax.neural.graph_parser import choose_labels, to_sentence
from negjax.neural.hardware import CPU
from negjax.neural.parallel import Devices
from negjax.neural.predict import Predictor
from negjax.neural.training.stages import new_models
from negjax.runs.settings import Settings
from tests.helpers import TINY, annotated, random_like, sample, with_chain

SENTENCES = sample("dev", 14)


def predictor_and_weights(scores_by_cue=True, seeds=1, **flags):
    (model,), _ = new_models(Settings.of(**TINY | {"characters": False} | flags), SENTENCES)
    tuning = replace(CPU, scores_by_cue=scores_by_cue)
    predictor = Predictor(model, Devices(HardwareSettings(num_devices=1), tuning=tuning), seeds > 1)
    return predictor, predictor.place(random_like(model.weight_shapes(seeds)))


@pytest.mark.parametrize(
    "flags",
    [{"syntax": True, "seeds": 2}, {"gold_cues": True, "scorer": "factorised"}],
    ids=["an ensemble with a GCN", "given cues"],
)
def test_packed_rows_and_scoring_by_cue_give_the_answers_of_scoring_all_pairs(flags):
    plain, weights = predictor_and_weights(scores_by_cue=False, **flags)
    (expected,) = plain.predict(weights, plain.prepare(SENTENCES))
    assert sum(len(x.scope) for sentence in expected for x in sentence.negations) > 10
    for predictor in (plain, predictor_and_weights(**flags)[0]):
        packed = predictor.prepare(SENTENCES, pack=True)
        assert len(packed.packs) < len(packed.rows) / 2
        assert predictor.predict(weights, packed) == [expected]


def test_the_crf_predicts_the_arcs_that_the_marginals_of_all_heads_give():
    predictor, weights = predictor_and_weights(scorer="crf")
    model, sentences = predictor.model, [x.unannotated() for x in SENTENCES[:6]]
    corpus, ids = model.encode(sentences), np.arange(len(sentences))
    batch = corpus.batch(ids, corpus.smallest_shape(ids))
    params = jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)))
    marginals = np.exp(jax.jit(model.network.apply)({"params": params}, batch))
    labels = np.asarray(choose_labels(marginals, model.network.candidates(batch), False))
    expected = [
        to_sentence(labels[i], x, model.vocabulary.affixes) for i, x in enumerate(sentences)
    ]
    assert sum(len(x.scope) for sentence in expected for x in sentence.negations) > 10
    assert predictor.predict(weights, predictor.prepare(sentences)) == [expected]


@pytest.mark.parametrize(
    "flags", [{"learn_syntax": True}, {"syntax": True, "graph_layer": "scatt"}, {"scorer": "crf"}]
)
def test_a_network_that_attends_to_every_node_gets_one_sentence_in_a_row(flags):
    (model,), _ = new_models(Settings.of(**TINY | flags), SENTENCES)
    assert len(Predictor(model, Devices()).prepare(SENTENCES, pack=True).packs) == len(SENTENCES)


def test_packed_and_plain_batches_of_one_shape_each_get_their_own_program():
    predictor, weights = predictor_and_weights()
    longer = annotated("It is <not>" + " so" * 20)
    plain, packed = (predictor.prepare([with_chain(longer)], pack) for pack in (False, True))
    assert plain.steps[0].shape == packed.steps[0].shape
    assert predictor.predict(weights, plain) == predictor.predict(weights, packed)


def test_packing_takes_each_sentence_once_and_fills_the_rows():
    lengths = [100, 40, 30, 28, 24, 20, 14, 2]
    assert [[lengths[i] for i in row] for row in pack_sentences(lengths)] == [
        [100, 28],
        [40, 24],
        [30, 20, 14],
        [2],
    ]


def test_a_stream_is_read_one_batch_ahead_and_no_further():
    predictor, weights = predictor_and_weights()
    unread = iter([SENTENCES[:6]] * 5)
    first = next(predictor.stream(weights, unread))
    assert [x.forms for x in first] == [x.forms for x in SENTENCES[:6]]
    assert len(list(unread)) == 3


@pytest.mark.parametrize("stage", [0, 1], ids=["cues", "scopes"])
def test_a_crf_starts_again_at_each_sentence_of_a_packed_row(stage):
    models, _ = new_models(
        Settings.of(
            system="two_pass", lstm_size=4, cue_lstm_size=4, vectors="none", precision="float32"
        ),
        SENTENCES,
    )
    predictor = Predictor(models[stage], Devices(HardwareSettings(num_devices=1)))
    weights = predictor.place(random_like(models[stage].weight_shapes(1)))
    alone, packed = (
        predictor.predict(weights, predictor.prepare(SENTENCES, pack))[0] for pack in (False, True)
    )
    assert packed == alone
    confidences = [[x.confidence for y in own for x in y.negations] for own in (alone, packed)]
    assert len(confidences[0]) > 5
    assert confidences[1] == pytest.approx(confidences[0], rel=1e-3)
