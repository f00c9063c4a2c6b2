"""Pretrained encoders: what they compute, how words reach them, and what is refused."""

import json
import shutil
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tokenizers
from safetensors.numpy import load_file, save_file

from negjax import NegjaxError, Token
from negjax.config import HardwareSettings
from negjax.neural.data.corpus import NO_SENTENCE, Shape
from negjax.neural.data.subwords import Subwords
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.products import precision_scope
from negjax.neural.layers.transformer import Transformer
from negjax.neural.parallel import Devices
from negjax.neural.predict import Predictor
from negjax.neural.pretrained import Encoder, Pretrained
from negjax.neural.training.stages import new_models, stages_of
from negjax.neural.training.step import Learner, make_optimiser
from negjax.neural.training.trainer import Trainer
from negjax.runs.settings import Settings
from tests.helpers import ENCODERS, annotated, random_like, sample

ONLY_ENCODER = {"forms": False, "lemmas": False, "tags": False, "characters": False}
ONLY_ENCODER |= {"vectors": "none", "lstm_layers": 0, "encoder": ENCODERS / "roberta"}
LONG = annotated("{It is} <not> " + " ".join(f"{{word{n}}}" for n in range(20)))
TEXT = "He said \"no\" to it, and didn't (ever) see Anna's door."
FORMS = "He said `` no '' to it , and did n't -LRB- ever -RRB- see Anna 's door ."


def encoder(family):
    return Pretrained(str(ENCODERS / family)).encoder()


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ENCODERS / "bert", tmp_path / "my encoder")


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_hidden_states_are_those_of_transformers(family):
    loaded, weights = encoder(family), Pretrained(str(ENCODERS / family)).weights()
    cases = json.loads((ENCODERS / family / "expected.json").read_text())
    ids = np.array([case["ids"] + [-1] * (20 - len(case["ids"])) for case in cases])
    transformer = Transformer(loaded.architecture, rate=0.1)
    states = jax.jit(
        lambda x: transformer.apply({"params": weights}, x, ids >= 0, np.arange(2), Dropout())
    )(loaded.table[ids])
    for ours, case in zip(np.array(states), cases, strict=True):
        assert (case["ids"][0], case["ids"][-1]) == (loaded.cls_id, loaded.sep_id)
        np.testing.assert_allclose(ours[: len(case["ids"])], case["states"], atol=2e-5)


def test_the_gradient_is_that_of_finite_differences():
    loaded, weights = encoder("bert"), Pretrained(str(ENCODERS / "bert")).weights()
    inputs = loaded.table[None, 20:26], np.ones((1, 6), bool), np.zeros(1, int)
    probe, direction = random_like((inputs[0], weights))

    @jax.jit
    @jax.value_and_grad
    def along(step):
        params = jax.tree.map(lambda w, d: w + step * d, weights, direction)
        dropout = Dropout(np.array([1, 2], np.uint32))
        states = Transformer(loaded.architecture, 0.2).apply({"params": params}, *inputs, dropout)
        return jnp.sum(states * probe)

    slope = float(along(1e-3)[0] - along(-1e-3)[0]) / 2e-3
    assert float(along(0.0)[1]) == pytest.approx(slope, rel=0.01)


def test_treebank_tokens_reach_the_encoder_as_running_text():
    loaded = encoder("roberta")
    words = loaded.split(["``", "I", "ca", "n\u2019t", "-LRB-", "<s>", "-RRB-", ".", "''"])
    assert loaded._tokenizer.decode([i for word in words for i in word]) == ' "I can\'t (<s>)."'


def sentencepiece_folder(path, family):
    """The tiny RoBERTa, with a SentencePiece tokeniser in either of the layouts that exist."""
    folder = shutil.copytree(ENCODERS / "roberta", path / family)
    config = json.loads((folder / "config.json").read_text()) | {"model_type": family}
    (folder / "config.json").write_text(json.dumps(config))
    tokenizer, splitters = tokenizers.SentencePieceBPETokenizer(), tokenizers.pre_tokenizers
    if family == "xlm-roberta":
        steps = [splitters.WhitespaceSplit(), splitters.Metaspace()]
        tokenizer.pre_tokenizer = splitters.Sequence(steps)
    corpus = [" ".join(sentence.forms) for sentence in sample("train")] + [" ".join(TEXT)]
    special = ["<s>", "</s>", "<unk>"]
    tokenizer.train_from_iterator(corpus, 300, special_tokens=special, show_progress=False)
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "camembert"])
def test_words_get_the_subwords_of_their_whole_sentence_after_saving_too(family, tmp_path):
    is_stored = (ENCODERS / family).exists()
    folder = ENCODERS / family if is_stored else sentencepiece_folder(tmp_path, family)
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    expected = tokenizer.encode(f" {TEXT}", add_special_tokens=False).ids
    Pretrained(str(folder)).encoder().save(tmp_path / "saved")
    words = Encoder.load(tmp_path / "saved").split(FORMS.split())
    assert [subword for word in words for subword in word] == expected


def test_a_model_stored_with_an_unchanged_tokeniser_keeps_its_subwords(tmp_path):
    folder = sentencepiece_folder(tmp_path, "xlm-roberta")
    Pretrained(str(folder)).encoder().save(tmp_path / "saved")
    shutil.copy(folder / "tokenizer.json", tmp_path / "saved")
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    expected = [tokenizer.encode(word, add_special_tokens=False).ids for word in ("it", ",")]
    assert Encoder.load(tmp_path / "saved").split(["it", ","]) == expected
    assert Pretrained(str(folder)).encoder().split(["it", ","]) != expected


@pytest.mark.parametrize("width", [0, 200])
def test_a_long_sentence_is_windowed_and_every_subword_counts_once(width):
    loaded = encoder("roberta")
    subwords, widths = Subwords.of([LONG], loaded)
    assert widths[0] > 2 * loaded.architecture.positions
    vectors, mask, nodes, shares = (x[0] for x in subwords.pack(np.array([0]), width or widths[0]))
    assert mask.shape[1] == loaded.architecture.positions
    for node, word in enumerate([[loaded.cls_id], *loaded.split(LONG.forms)]):
        mean = np.einsum("wp,wpf->f", shares * (nodes == node), vectors)
        np.testing.assert_allclose(mean, loaded.table[word].mean(axis=0), atol=1e-6)
    for window in np.flatnonzero(mask.any(axis=1)):
        np.testing.assert_array_equal(vectors[window, -1], loaded.table[loaded.sep_id])
    assert not shares[1 : mask.any(axis=1).sum() - 1, :4].any()  # Too near a window's edge.


@pytest.mark.parametrize("flags", [{"scorer_size": 5}, {"system": "two_pass"}], ids=["one", "two"])
def test_either_parser_scores_a_sentence_alike_beside_a_windowed_one(flags):
    short = annotated("{It is} <un>{[lit]} \f")
    short = replace(short, tokens=(*short.tokens[:-1], Token("\u200b")))
    settings = Settings.of(
        **ONLY_ENCODER | flags | {"gold_cues": True, "encoder": ENCODERS / "bert"}
    )
    (model,), _ = new_models(settings, [short, LONG])
    params = jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)))
    corpus, key = model.encode([short, LONG]), np.array([3, 4], np.uint32)

    def scores(*ids):
        batch = corpus.batch(np.array(ids), Shape(len(ids), int(corpus.widths[list(ids)].max()), 0))
        return np.array(jax.jit(model.network.apply)({"params": params}, batch, key))

    alone, together = scores(0), scores(1, NO_SENTENCE, 0)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together[2, :5, :5], alone[0, :5, :5], rtol=1e-4, atol=1e-4)


def test_each_layer_has_its_rate():
    rates = {"learning_rate": 1, "encoder_learning_rate": 0.1, "layer_decay": 0.5, "l2": 0.1}
    settings = Settings.of(**rates, encoder="any")
    optimiser = make_optimiser(settings.training, 9, settings.network)
    params = {"chain": np.ones(1), "encoder": {"layers": {"a": np.ones((2, 1))}, "b": np.ones(1)}}
    updates, _ = jax.jit(optimiser.update)(params, optimiser.init(params), params)
    moved = -np.concatenate([leaf.ravel() for leaf in jax.tree.leaves(updates)])
    np.testing.assert_allclose(moved, [1, 0.025, 0.05, 0.1], 1e-4)


def test_frozen_layers_leave_the_states_as_they_were_and_get_no_gradient():
    sentence = annotated("{It is} <un>{[lit]} .")
    losses = []
    for frozen in (0, 1):
        settings = Settings.of(
            **ONLY_ENCODER, scorer_size=5, frozen_layers=frozen, precision="float32"
        )
        (stage,), ((model,), _) = stages_of(settings), new_models(settings, [sentence])
        params = jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)["labels"]))
        params = {"labels": params} | stage.initial_weights(model)
        corpus, ids = model.encode([sentence]), np.array([0])
        learner = Learner(network=model.network, settings=stage.training, steps=1, items_per_step=1)
        batch = corpus.batch(ids, corpus.smallest_shape(ids))
        loss, gradients = jax.jit(learner.gradient)(params, batch, None)
        losses.append(loss)
    np.testing.assert_allclose(*losses, rtol=1e-5)
    assert sorted(gradients) == ["encoder", "labels"]
    assert gradients["encoder"]["layers"]["widen"]["kernel"].all()


def test_the_devices_hold_frozen_weights_once_for_all_seeds():
    flags = {"scorer_size": 5, "finetune": False, "num_seeds": 4, "averaging": 0.1}
    settings, sentences = Settings.of(**ONLY_ENCODER | flags), sample("train", 4)
    (model,), _ = new_models(settings, sentences)
    devices = Devices(HardwareSettings(num_devices=2), 4)
    trainer = Trainer(model, settings.training, sentences, devices)
    weights = random_like(trainer.weight_shapes)
    for placed in (
        trainer.with_frozen(trainer.place_weights(weights)),
        Predictor(model, devices).place(weights),
    ):
        copies = {name: {x.shape[:2] for x in jax.tree.leaves(placed[name])} for name in placed}
        assert copies == {"encoder": {(2, 1)}, "labels": {(2, 2)}}
    assert "encoder" not in str(trainer.state_shapes)


def test_bfloat16_rounds_the_encoders_products_on_a_cpu_too():
    pretrained = Pretrained(str(ENCODERS / "bert"))
    network = Transformer(encoder("bert").architecture, rate=0)
    inputs = encoder("bert").table[None, 5:11], np.ones((1, 6), bool), np.zeros(1, int), Dropout()

    def gradient(precision):
        def loss(params):
            return jnp.sin(network.apply({"params": params}, *inputs)).sum()

        with precision_scope(precision):
            return jax.jit(jax.grad(loss))(pretrained.weights())["layers"]["widen"]["kernel"]

    exact = gradient("float32")
    assert 1e-4 < np.linalg.norm(gradient("bfloat16") - exact) / np.linalg.norm(exact) < 0.05


@pytest.mark.parametrize("kind", [np.float16, jnp.bfloat16])
def test_short_floats_and_the_first_berts_names_are_read(folder, kind):
    def old(name):
        return "bert." + name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")

    path, expected = folder / "model.safetensors", Pretrained(str(folder)).weights()
    save_file({old(name): x.astype(kind) for name, x in load_file(path).items()}, path)
    for ours, theirs in zip(
        *map(jax.tree.leaves, (Pretrained(str(folder)).weights(), expected)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=0.01)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "config.json",
            b'"bert"',
            b'"distilbert"',
            "model_type is 'distilbert', and negjax supports bert",
        ),
        ("config.json", b'"gelu"', b'"swish"', "hidden_act is 'swish'"),
        (
            "config.json",
            b'"num_hidden_layers": 2',
            b'"num_hidden_layers": 3',
            "has no encoder.layer.2",
        ),
        (
            "config.json",
            b'"num_attention_heads": 3',
            b'"num_attention_heads": 5',
            "not an encoder's",
        ),
        ("config.json", b"{", b"", "not an encoder's configuration"),
        ("tokenizer.json", b"{", b"", "tokenizer.json: cannot be used"),
        ("model.safetensors", b"F32", b"", "cannot be read"),
        ("model.safetensors", None, None, "has no model.safetensors"),
    ],
)
def test_an_encoder_that_cannot_be_used_says_why(folder, name, old, new, message):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if old:
        (folder / name).write_bytes(content.replace(old, new))
    with pytest.raises(NegjaxError, match=message):
        Pretrained(str(folder)).encoder(), Pretrained(str(folder)).weights()


@pytest.mark.parametrize(
    ("name", "message"), [("./absent", "not a folder"), ("no/such", "cannot be downloaded")]
)
def test_an_encoder_that_is_nowhere_says_where_it_was_sought(name, message):
    with pytest.raises(NegjaxError, match=message):
        Pretrained(name)
