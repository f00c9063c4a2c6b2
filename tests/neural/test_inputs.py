import gzip
import itertools
import zipfile
from dataclasses import replace

import jax
import numpy as np
import pytest

from negjax import Arc, NegjaxError, Token
from negjax.annotation.needs import check_needs
from negjax.config import HardwareSettings, NetworkSettings, TrainingSettings
from negjax.neural.data.buckets import BatchPlan, fit_buckets, prediction_steps
from negjax.neural.data.corpus import NO_SENTENCE, Corpus, CorpusArrays
from negjax.neural.data.sampling import SentenceSampler
from negjax.neural.data.vectors import Vectors, read_vectors
from negjax.neural.data.vocabulary import Vocabulary
from negjax.neural.graph_parser import ArcCorpus, GraphModel
from negjax.neural.parallel import Devices
from negjax.neural.pretrained import Pretrained
from tests.helpers import ENCODERS, annotated, sample

SENTENCES = sample("train", longest=99)
CORPUS = Corpus(
    SENTENCES, NetworkSettings(), Vocabulary.empty().extended(SENTENCES), Vectors.none()
)
NEGATED = np.array([bool(sentence.negations) for sentence in SENTENCES])
ONE_DEVICE = HardwareSettings(num_devices=1)
VECTORS = "the 1 2\n# 3 4\nParis 5 6\nthe 0 0\n. . . 7 8\nrare 9 1e1\n"


def schedule(seeds, devices=1, share=1.0, split="batch", **options):
    settings = TrainingSettings(
        batch_size=11, num_buckets=3, seed=seeds[0], num_seeds=len(seeds), epochs=40
    )
    hardware = HardwareSettings(num_devices=devices, split=split)
    sampler = SentenceSampler(CORPUS.lengths, NEGATED, share)
    return BatchPlan(CORPUS, sampler, settings, Devices(hardware, len(seeds)).shard, **options)


def real(ids):
    return sorted(ids[ids != NO_SENTENCE].tolist())


def test_each_seed_sees_every_sentence_once_in_its_own_draw():
    steps = schedule([1, 2], devices=2).epoch(1)
    ids = np.array([step.ids for step in steps])
    assert real(ids[:, :, 0]) == real(ids[:, :, 1]) == list(range(len(SENTENCES)))
    assert real(ids[0, :, 0]) != real(ids[0, :, 1])
    assert len({step.shape for step in steps}) == 3
    assert all(CORPUS.lengths[real(step.ids)].max() <= step.shape.nodes for step in steps)


@pytest.mark.parametrize("share", [1.0, 0.3])
def test_a_draw_depends_only_on_the_seed_and_the_epoch(share):
    def draws(plan, index, epoch):
        return [real(step.ids[:, index]) for step in plan.epoch(epoch)]

    alone = draws(schedule([2], share=share), 0, 2)
    assert alone == draws(schedule([1, 2], 2, share), 1, 2)
    assert alone == [real(step.ids[1]) for step in schedule([1, 2], 2, share, "seeds").epoch(2)]
    assert alone != draws(schedule([2], share=share), 0, 1)


def test_an_epoch_has_every_negation_and_a_fresh_share_of_the_other_sentences():
    plan, seen = schedule([1], share=0.3), set()
    for epoch in range(1, 41):
        steps = plan.epoch(epoch)
        ids = real(np.array([step.ids for step in steps]))
        assert len(set(ids)) == len(ids)
        assert NEGATED[ids].sum() == NEGATED.sum()
        assert (~NEGATED[ids]).sum() == np.ceil(0.3 * (~NEGATED).sum())
        assert all(CORPUS.lengths[real(step.ids)].max() <= step.shape.nodes for step in steps)
        seen |= set(ids)
    assert len(seen) == len(SENTENCES)


@pytest.mark.parametrize("others", [0, 40])
def test_a_very_long_sentence_has_a_batch_to_itself(others):
    sentences = [*SENTENCES[:others], annotated(" ".join(["word"] * 900))]
    corpus = Corpus(sentences, NetworkSettings(), Vocabulary.empty(), Vectors.none())
    sampler = SentenceSampler(corpus.widths, np.ones(len(sentences), bool), 1.0)
    training = BatchPlan(corpus, sampler, TrainingSettings(), Devices(ONE_DEVICE).shard).epoch(1)
    for steps in (
        training,
        list(
            prediction_steps(
                corpus, devices=1, nodes=1024, widths=(16, 32, 64, 128, 256, 512, 1024)
            )
        ),
    ):
        assert sorted(x for step in steps for x in real(step.ids)) == list(range(len(sentences)))
        assert [step.shape.rows for step in steps if step.shape.nodes > 32] == [1]


def test_costly_compiling_merges_shapes_and_changes_no_batch():
    apart, merged = (schedule([1], nodes_per_compilation=cost).epoch(3) for cost in (1, 1e9))
    assert [len({step.shape for step in steps}) for steps in (apart, merged)] == [3, 1]
    assert [step.ids.tolist() for step in apart] == [step.ids.tolist() for step in merged]


def test_a_batch_with_more_characters_than_estimated_gets_a_larger_shape():
    plan = schedule([1])
    plan.shapes = [shape._replace(lanes=4) for shape in plan.shapes]
    for ids, shape in plan.epoch(1):
        assert shape.lanes >= CORPUS.count_lanes(ids, shape.width).max() > 4


def test_the_device_gathers_the_batch_that_the_host_does():
    settings = NetworkSettings(syntax=True, gold_cues=True, encoder=str(ENCODERS / "bert"))
    vectors = Vectors(["the", "not"], np.array([[0], [1], [2]], np.float32))
    inputs = Vocabulary.empty().extended(SENTENCES), vectors, Pretrained(settings.encoder).encoder()
    corpus, ids = ArcCorpus(SENTENCES, settings, *inputs), np.array([5, NO_SENTENCE, 0, 77, 5])
    shape = corpus.smallest_shape(ids)
    on_device = jax.jit(CorpusArrays.batch, static_argnums=2)(corpus.arrays, ids, shape)
    jax.tree.map(np.testing.assert_array_equal, on_device, corpus.batch(ids, shape))
    arcs = {arc[:2] for arc in SENTENCES[77].syntax}
    assert set(map(tuple, np.argwhere(on_device.graphs["syntax"][3]).tolist())) == arcs
    assert not on_device.mask[1].any()


def test_a_minimum_count_for_words_spares_characters_and_numbers_can_share_an_entry():
    sentences = [annotated("no No 221 1,895.5 quiz")]
    indexes = Vocabulary.empty().extended(sentences, word_min_count=2, merge_numbers=True).indexes
    assert indexes["forms"].strings == indexes["lemmas"].strings == ["0", "no"]
    assert "q" in indexes["characters"].strings
    assert "q" not in Vocabulary.empty().extended(sentences, 2).indexes["characters"].strings


def test_words_are_counted_in_the_sentences_that_gold_cues_skip_too():
    sentences = [annotated("<no> tea here"), annotated("tea or milk or water")]
    model = GraphModel(NetworkSettings(gold_cues=True), Vocabulary.empty(), Vectors.none())
    assert model.extended(sentences, 1, 2).vocabulary.indexes["forms"].strings == ["tea"]


def test_bucket_edges_are_the_best_of_all():
    widths = [3, 3, 4, 6, 6, 7, 11, 12, 12, 30]

    def cost(runs):
        return sum(len(run) * widths[run[-1]] for run in runs)

    options = [
        [range(a), range(a, b), range(b, 10)] for a, b in itertools.combinations(range(1, 10), 2)
    ]
    assert cost(fit_buckets(widths, 3)) == min(map(cost, options))
    assert fit_buckets([5, 5], 3) == [range(2)]


def test_prediction_covers_every_sentence_once():
    steps = list(
        prediction_steps(CORPUS, devices=2, nodes=1024, widths=(16, 32, 64, 128, 256, 512, 1024))
    )
    assert real(np.concatenate([step.ids.ravel() for step in steps])) == list(range(len(SENTENCES)))
    assert {step.shape.nodes for step in steps} == {16, 32}


@pytest.mark.parametrize("kind", ["text", "word2vec", "gzip", "zip", "windows", "titled"])
def test_vectors_read_the_same_however_they_are_stored(tmp_path, kind):
    path = tmp_path / "vectors"
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("glove.6B.50d.txt", "the 1\n")
            archive.writestr("glove.6B.100d.txt", VECTORS)
    else:
        contents = {
            "text": VECTORS.encode(),
            "word2vec": ("6 2\n" + VECTORS.replace("\n", " \n")).encode(),
            "gzip": gzip.compress(VECTORS.encode()),
            "titled": ("GloVe 6B, size 2\n\n" + VECTORS.replace("\n", "\t\t\n\n")).encode("utf-16"),
            "windows": ("# My vectors\n" + VECTORS).replace("\n", "\r\n").encode("utf-8-sig"),
        }
        path.write_bytes(contents[kind])
    vectors = read_vectors(path, first=3, wanted={"rare"})
    assert vectors.words == ["the", "#", "Paris", "rare"]
    rows = [vectors.row(form) for form in ("The", "Paris", "rare", "absent")]
    assert vectors.table[rows].tolist() == [[1, 2], [5, 6], [9, 10], [0, 0]]


@pytest.mark.parametrize("line", ["b 1", "b 1 2 3", "b 1 x", "b 1 nan"])
def test_a_bad_vector_is_named_by_line(tmp_path, line):
    (tmp_path / "vectors").write_text(f"a 1 2\n{line}\n")
    with pytest.raises(NegjaxError, match="vectors:2: "):
        read_vectors(tmp_path / "vectors", 9, ())


@pytest.mark.parametrize("need", ["lemmas", "tags", "syntax", "semantics", "cues"])
def test_what_is_missing_is_named(need):
    bare = replace(annotated("a b").unannotated(), tokens=(Token("a"), Token("b")), source="f:7")
    check_needs([bare], [])
    with pytest.raises(NegjaxError, match=f"f:7: the model needs {need} "):
        check_needs([bare], [need])


def test_some_semantic_graphs_may_be_empty_but_none_stands_in_for_syntax():
    sentences = [replace(annotated("a b"), semantics=(Arc(1, 2, "ARG1"),)), annotated("c d")]
    check_needs(sentences, ["semantics"])
    with pytest.raises(NegjaxError, match="--nosyntax --semantics"):
        check_needs(sentences, ["syntax"])


def test_an_unsplit_text_is_refused_before_it_fills_the_memory():
    with pytest.raises(NegjaxError, match="2000 tokens"):
        check_needs([annotated(" ".join(["word"] * 2000))], [])
    with pytest.raises(NegjaxError, match="a word of 10,001 characters"):
        check_needs([annotated("a" * 10_001)], [])
