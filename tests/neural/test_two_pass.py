"""The two-pass parser, from its networks to whole runs."""

import json
import shutil

import jax
import numpy as np
import pytest

import negjax
from negjax import NegjaxError
from negjax.annotation.word_labels import AFFIXED, WORD
from negjax.models.manifest import load_system
from negjax.neural import parallel
from negjax.neural.base import Decision
from negjax.neural.checkpoints import Checkpoints
from negjax.neural.data.corpus import Shape
from negjax.neural.pretrained import Pretrained
from negjax.neural.storage import ParserFolder
from negjax.neural.training.folder import StageFolder, find_reusable
from negjax.neural.training.stages import new_models, stages_of
from negjax.neural.training.trainer import Trainer
from negjax.neural.two_pass import offsets_from_cue
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings
from negjax.runs.warm_start import settings_from
from tests.helpers import ENCODERS, annotated, export_step, random_like, sample, with_chain

pytestmark = pytest.mark.usefixtures("shared_programs")
TINY = {"system": "two_pass", "vectors": "none", "lemmas": False, "tags": False}
TINY |= {"characters": False, "embedding_size": 8, "lstm_layers": 1, "lstm_size": 12}
TINY |= {"gcn_size": 5, "cue_lstm_size": 6, "batch_size": 16, "num_buckets": 1}
TINY |= {"precision": "float32"}


@pytest.fixture(scope="module")
def flags(tiny_flags, tmp_path_factory):
    """The development sentences have so few subwords that they all fit one shape."""
    changes = {"train_file": tiny_flags["train_file"], "encoder": str(ENCODERS / "bert")}
    changes["dev_file"] = str(tmp_path_factory.mktemp("data") / "dev.conllup")
    split = Pretrained(changes["encoder"]).encoder().split
    widths = ((s, 2 + sum(map(len, split(s.forms)))) for s in sample("dev") + sample("test"))
    negjax.write([s for s, width in widths if 16 < width <= 24], changes["dev_file"])
    changes |= {"epochs": 6, "cue_epochs": 4, "num_seeds": 2, "score_every": 2, "save_seconds": 0}
    changes |= {"learning_rate": 0.02, "cue_learning_rate": 0.02, "adam_beta1": 0.9, "syntax": True}
    return TINY | changes | {"lstm_input_dropout": 0.1, "finetune": False, "num_devices": 1}


@pytest.fixture(scope="module")
def run(tmp_path_factory, flags):
    """A finished run. Beside it, `halfway` is a copy from after the second epoch of pass two."""
    folder = tmp_path_factory.mktemp("two_pass") / "finished"
    save = Checkpoints.save

    def save_and_copy(self, tree, record):
        save(self, tree, record)
        if len(record.get("history", ())) == 2 * 2 and (folder / "latest/scopes").exists():
            shutil.copytree(folder, folder.with_name("halfway"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoints, "save", save_and_copy)
        negjax.fit(folder, **flags)
    return folder


@pytest.fixture(scope="module")
def resolver(run, tmp_path_factory):
    return negjax.load(shutil.copytree(run / "model", tmp_path_factory.mktemp("moved") / "é"))


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def weights_in(folder):
    return load_system(folder, ensemble=True).weights


def test_both_passes_learn_and_each_is_in_the_metrics(run):
    results = results_in(run)
    for scores in (*results["seeds"], results["ensemble"]):
        assert scores["dev"]["measures"]["CUE"] > 80
        assert scores["dev"]["measures"]["ST"] > 60
        assert scores["dev"]["confidence"]["auc"] > 50
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert [line["pass"] for line in lines] == ["cues"] * 2 * 4 + ["scopes"] * 2 * 6
    assert results["training_seconds"] == round(sum(line["seconds"] for line in lines) / 2)


def test_a_moved_model_answers_as_its_run_did_with_a_confidence(run, resolver, flags, tmp_path):
    answers = resolver.resolve(s.unannotated() for s in negjax.read(flags["dev_file"]))
    assert [s.negations for s in answers] == [s.negations for s in negjax.read(run / "dev.starsem")]
    negjax.write(answers, tmp_path / "answers.jsonl")
    ours, read = (
        [n.confidence for s in sentences for n in s.negations]
        for sentences in (answers, negjax.read(tmp_path / "answers.jsonl"))
    )
    assert ours == read
    assert 0 < min(ours) < max(ours) <= 1
    assert (resolver.needs, resolver.resolve([])) == (("syntax",), [])


def test_pass_two_sees_a_sentence_once_for_each_cue(resolver, flags, monkeypatch):
    load, rows = parallel.load_batches, {"hints": 0, "marks": 0}

    def counted(*arguments):
        batch = load(*arguments)
        (name,) = rows.keys() & batch.token_features.keys()
        first = np.arange(batch.mask.shape[-1]) == 0
        rows[name] += (batch.mask & batch.token_features.get("roots", first)).sum()
        return batch

    sentences = negjax.read(flags["dev_file"])
    resolver.resolve(sentences)  # Compiling gathers batches too.
    monkeypatch.setattr(parallel, "load_batches", counted)
    answers = resolver.resolve(sentences)
    assert rows == {"hints": len(answers), "marks": sum(len(s.negations) for s in answers)}
    assert not all(sentence.negations for sentence in answers)


def test_a_run_stopped_in_pass_two_resumes_to_the_same_end(run, flags, tmp_path, monkeypatch):
    shutil.copytree(run.with_name("halfway"), tmp_path, dirs_exist_ok=True)
    save = Checkpoints.save

    def cut_short(self, tree, record):
        if len(record.get("history", ())) == 2 * 5:
            raise KeyboardInterrupt
        save(self, tree, record)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "save", cut_short)
        negjax.fit(tmp_path, **flags)
    assert negjax.load(tmp_path).needs == ("syntax",)
    assert negjax.fit(tmp_path, **flags)["seeds"] == results_in(run)["seeds"]
    jax.tree.map(np.testing.assert_array_equal, weights_in(tmp_path), weights_in(run))


def test_a_frozen_encoder_keeps_its_pretrained_weights(run, flags):
    seed = jax.tree.map(lambda x: x[1], weights_in(run)[1]["encoder"])
    jax.tree.map(np.testing.assert_array_equal, seed, Pretrained(flags["encoder"]).weights())


def test_passes_are_reused_through_a_gold_run_and_outlive_their_source(run, flags, tmp_path):
    gold, again = tmp_path / "gold", tmp_path / "again"
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Trainer, "run_steps")
        results = negjax.fit(gold, **flags, gold_cues=True, reuse=run, score_test=False)
    assert results["summary"]["dev"]["CUE"]["mean"] == 100
    assert results["sources"]["reused"]["scopes"]["train"] == results["fingerprints"]["train"]

    negjax.fit(again, **flags, reuse=gold, score_test=False)
    shutil.rmtree(gold)
    assert negjax.fit(again, **flags, reuse=gold)["seeds"] == results_in(run)["seeds"]
    jax.tree.map(np.testing.assert_array_equal, weights_in(again), weights_in(run))


def test_the_bundled_cue_pass_serves_every_seed_and_survives_a_warm_start(run, flags, tmp_path):
    def cues_of(sentences):
        return [[negation.cue for negation in sentence.negations] for sentence in sentences]

    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Trainer, "run_steps")
        results = negjax.fit(tmp_path / "run", **flags, reuse=run, cue_checkpoint="bundled")
    first, second = (seed["dev"]["measures"]["CUE"] for seed in results["seeds"])
    assert first == second
    dev = negjax.read(flags["dev_file"])
    expected = cues_of(negjax.load().resolve(dev))
    assert cues_of(negjax.read(tmp_path / "run/dev.starsem")) == expected
    jax.tree.map(np.testing.assert_array_equal, weights_in(tmp_path / "run")[1], weights_in(run)[1])

    data = {name: flags[name] for name in ("train_file", "dev_file")}
    warm = settings_from(data | {"init_from": str(tmp_path / "run")})
    assert warm.options.cue_checkpoint == str(tmp_path / "run")
    # Nor is that pass offered to a run whose record would say that it had trained it.
    offered = find_reusable(RunFolder(tmp_path / "run"), Settings.of(**results_in(run)["settings"]))
    assert [*offered] == ["scopes"]


def test_a_copied_cue_pass_gives_each_seed_its_own_weights_or_the_chosen_seeds(run, tmp_path):
    folder = StageFolder(RunFolder(tmp_path), "cues")
    folder.copy_for_seeds(ParserFolder.find(run), range(4))
    chosen = results_in(run)["chosen_seed"] - 1
    expected = jax.tree.map(lambda x: x[[chosen, 0, 1, chosen]], weights_in(run)[0])
    jax.tree.map(np.testing.assert_array_equal, weights_in(folder.model.path), [expected])
    assert load_system(folder.model.path, ensemble=True).seeds == [0, 1, 2, 3]


def test_pass_two_has_the_same_settings_with_and_without_gold_cues():
    predicted = Settings.of(**TINY, cue_threshold=0.9, cue_lexicon=True)
    assert stages_of(predicted)[1:] == stages_of(Settings.of(**TINY, gold_cues=True))


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ({}, ["Not", "noble", "un"]),
        ({"cue_threshold": 0.7}, ["Not", "noble"]),
        ({"cue_lexicon": True}, ["Not", "un"]),
    ],
)
def test_pass_one_can_drop_unlikely_cues_and_unknown_ones(flags, expected):
    training = [annotated("<not> {here}"), annotated("<un>{lit}")]
    (model, _), _ = new_models(Settings.of(**TINY, **flags), training)
    decision = Decision(np.array([0, WORD, WORD, AFFIXED]), np.array([1, 0.9, 0.8, 0.4]))
    found = model.decode(decision, annotated("Not noble unseen").unannotated())
    assert [negation.cue[0].text for negation in found] == expected


def test_confidence_is_that_of_the_cue_times_that_of_the_rest(resolver, flags):
    def confidences(sentences):
        return np.array([n.confidence for s in sentences for n in s.negations])

    dev, (first, second) = negjax.read(flags["dev_file"]), resolver._models.parser._passes
    (cues,) = first[0].predict(first[1], first[0].prepare(dev))
    (rest,) = second[0].predict(second[1], second[0].prepare(cues))
    expected = confidences(cues) * confidences(rest)
    np.testing.assert_allclose(confidences(resolver.resolve(dev)), expected)


def test_passes_that_cannot_be_copied_or_built_are_refused_before_the_run_begins(
    run, flags, tmp_path
):
    for changes, folder, message in [
        ({"reuse": run, "epochs": 7}, tmp_path, r"scopes has other settings \(--epochs=6\)"),
        ({"reuse": tmp_path / "absent"}, tmp_path, "absent: there is no model here"),
        ({"reuse": run, "overwrite": True}, run, "would replace its own input"),
        ({"cue_checkpoint": run, "overwrite": True}, run, "would replace its own input"),
        ({"cue_checkpoint": run / "model/scopes"}, tmp_path, "has no pass for cues"),
        ({"cue_checkpoint": run, "gold_cues": True}, tmp_path, "both give the cues"),
        ({"frozen_layers": 2}, tmp_path, "has 2 layers, so 2 of them cannot be frozen"),
    ]:
        with pytest.raises(NegjaxError, match=message):
            negjax.fit(folder, **flags | changes)
    assert not (tmp_path / "run.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"system": "two_pass", "scorer_size": 5}, "--scorer_size=5 means nothing"),
        ({"cue_epochs": 5}, "--cue_epochs=5 means nothing"),
        ({"distance_to_cue": True}, "--distance_to_cue means nothing"),
        ({"system": "two_pass", "learn_syntax": True}, "--learn_syntax means nothing"),
        ({"syntax": True, "learn_syntax": True}, "Add --nosyntax"),
        ({"lstm_layers": 0}, "needs an --encoder"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(flags, message):
    with pytest.raises(NegjaxError, match=message):
        Settings.of(**flags)


@pytest.mark.parametrize("layer", ["sumoh", "scatt", "gcn"])
def test_the_marked_cue_and_the_syntax_both_change_the_scores(layer):
    sentence = with_chain(annotated("{I} <never> say no", "I never say <no>"))
    settings = Settings.of(**TINY, gold_cues=True, syntax=True, graph_layer=layer)
    (model,), _ = new_models(settings, [sentence])
    first, second = model.rows(sentence, model.settings)
    corpus = model.encode([first, second, first])
    batch = corpus.batch(np.arange(3), Shape(3, 5, 0))
    batch.graphs["syntax"][2] = batch.graphs["syntax"][2].T.copy()
    params = jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)))
    scores = np.array(jax.jit(model.network.apply)({"params": params}, batch))
    assert np.abs(scores[1:] - scores[0]).max(axis=(1, 2, 3)).min() > 1e-3


def test_a_words_offset_is_from_the_nearest_word_of_the_cue():
    marks = np.array([[0, 0, 1, 0, 0, 0, 0, 1, 0], [0, 2, 0, 0, 0, 0, 0, 0, 0]])
    expected = [[-2, -1, 0, 1, 2, -2, -1, 0, 1], [-1, 0, 1, 2, 3, 4, 5, 6, 7]]
    assert offsets_from_cue(marks).tolist() == expected


@pytest.mark.parametrize("table", ["marks_offsets", "encoder_marks_offsets"])
def test_the_distance_to_the_cue_reaches_the_lstm_and_the_encoder(table, flags):
    sentence = annotated("{I} <never> say no")
    settings = Settings.of(**TINY, gold_cues=True, encoder=flags["encoder"], distance_to_cue=True)
    (model,), _ = new_models(settings, [sentence])
    batch = model.encode([sentence]).batch(np.arange(1), Shape(1, 16, 0))
    params = jax.tree.map(lambda x: x[0], random_like(model.weight_shapes(1)))
    score = jax.jit(lambda params, batch: model.network.apply({"params": params}, batch))

    def change_with_row(row):
        changed = np.array(params[table])
        changed[row, 0] += 1
        return np.abs(score(params | {table: changed}, batch) - score(params, batch)).max()

    # The rows are those of two words after the cue, where "no" is, and of over 16 words after it.
    assert change_with_row(8) > 1e-4
    assert change_with_row(12) == 0


def test_the_step_lowers_for_accelerators(flags):
    settings = Settings.of(**TINY, encoder=flags["encoder"], gold_cues=True)
    sentences = sample("train", 30)
    (model,), _ = new_models(settings, sentences)
    trainer = Trainer(model, settings.training, sentences, parallel.Devices())
    exported = export_step(trainer, ["cuda", "tpu"])
    assert (exported.platforms, exported.nr_devices) == (("cuda", "tpu"), 2)
