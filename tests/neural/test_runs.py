"""Whole runs: what they leave, how they resume, and what they refuse."""

import itertools
import json
import re
import shutil
import signal
from pathlib import Path

import jax
import numpy as np
import pytest
from orbax.checkpoint import v1 as ocp

import negjax
from negjax.datasets import SAMPLE
from negjax.models.manifest import update_manifest
from negjax.neural.checkpoints import Checkpoints
from negjax.neural.graph_parser import GraphModel, choose_labels, to_sentence
from negjax.neural.storage import ModelFolder
from negjax.neural.training.progress import Progress
from negjax.neural.training.trainer import Trainer
from negjax.runs.folder import RunFolder
from negjax.text.conversion import document_of
from tests.helpers import annotated, as_flags
from tests.sharing import forget_programs
from tests.test_spacy_input import KNOWN, save_pipeline

pytestmark = pytest.mark.usefixtures("shared_programs")


@pytest.fixture(scope="module")
def finished(tmp_path_factory, tiny_flags, shared_programs):
    """An uninterrupted run, and how many compilations had happened by the end of each epoch."""
    folder, compilations, counts = tmp_path_factory.mktemp("run"), [], []

    def listen(event, *_, **__):
        compilations.extend([event] if event.endswith("backend_compile_duration") else [])

    forget_programs()
    jax.monitoring.register_event_duration_secs_listener(listen)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Progress, "finish_epoch", lambda *_: counts.append(len(compilations)))
        negjax.fit(folder, **tiny_flags, num_devices=2)
    jax.monitoring.unregister_event_duration_listener(listen)
    return folder, counts


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished[0], tmp_path / "run é")


@pytest.fixture
def train(cli, tiny_flags):
    return lambda folder, *flags: cli(
        "train", *as_flags(tiny_flags), f"--output_dir={folder}", *flags
    )


def results_in(folder):
    return json.loads((folder / "results.json").read_text())


def metrics_in(folder):
    lines = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [line | {"seconds": None} for line in lines]


def weights_in(folder):
    model = ModelFolder(folder / "model")
    return model.load_best(model.load_model(GraphModel)).params


def contents(folder):
    return {p: p.read_bytes() for p in folder.rglob("*") if p.is_file() and p.name != ".lock"}


def test_nothing_compiles_after_the_first_epoch(finished):
    _, counts = finished
    assert counts[0] > 0
    assert counts == [counts[0]] * 6


def test_each_seed_keeps_its_best_epoch_and_scores_the_same_after_loading(run):
    results, metrics = results_in(run), metrics_in(run)
    for seed in results["seeds"]:
        lines = [line for line in metrics if line["seed"] == seed["seed"] and line["dev"]]
        assert [line["epoch"] for line in lines] == [1, 2, 4, 6]
        best = max(lines, key=lambda line: line["dev"]["arcs"])
        assert seed["epoch"] == best["epoch"]
        # The metrics came from weights in memory, and the results from those on disk.
        assert seed["dev"]["measures"] | {"arcs": best["dev"]["arcs"]} == best["dev"]
        assert seed["dev"]["measures"]["ST"] > 20
    chosen = max(results["seeds"], key=lambda seed: seed["dev"]["measures"]["FN"])
    assert results["chosen_seed"] == chosen["seed"]
    assert "pepper" not in (run / "results.json").read_text()


def test_a_moved_model_predicts_what_its_run_did_without_a_look_at_gold(
    cli, run, tiny_flags, tmp_path
):
    model = (run / "model").rename(tmp_path / "moved")
    gold, output = tiny_flags["dev_file"], tmp_path / "out.conllup"
    assert (
        cli("predict", f"--checkpoint={model}", f"--input={gold}", f"--output={output}").status == 0
    )
    predicted = negjax.read(output)
    assert [s.negations for s in predicted] == [
        s.negations for s in negjax.read(run / "dev.starsem")
    ]
    blind = [sentence.unannotated() for sentence in negjax.read(gold)]
    assert [sentence.unannotated() for sentence in predicted] == blind
    resolver = negjax.load(model)
    assert resolver.resolve(iter(blind)) == predicted
    assert resolver.resolve([]) == []


def test_the_ensemble_averages_probabilities(run, tiny_flags):
    model, gold = (
        ModelFolder(run / "model").load_model(GraphModel),
        negjax.read(tiny_flags["dev_file"]),
    )
    corpus, ids = model.encode(gold), np.arange(len(gold))
    batch = corpus.batch(ids, corpus.smallest_shape(ids, 16))
    apply = jax.jit(lambda p: jax.nn.softmax(model.network.apply({"params": p}, batch)))
    first, second = (apply(jax.tree.map(lambda x, i=i: x[i], weights_in(run))) for i in (0, 1))
    labels = choose_labels((first + second) / 2, model.network.candidates(batch), False)
    expected = [
        to_sentence(np.asarray(x), s.unannotated(), model.vocabulary.affixes)
        for x, s in zip(labels, gold, strict=True)
    ]
    assert negjax.load(run, ensemble=True).resolve(gold) == expected
    assert results_in(run)["ensemble"]["dev"]["rows"] == negjax.score(gold, expected).rows


def test_a_run_interrupted_between_its_two_saves_resumes_to_the_same_end(run, train, tmp_path):
    save, folder = Checkpoints.save, tmp_path / "resumed"

    def cut_short(self, tree, record):
        if len(record.get("history", ())) == 2 * 3:
            (folder / "latest/3.orbax-checkpoint-tmp").mkdir()
            raise KeyboardInterrupt
        save(self, tree, record)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Checkpoints, "save", cut_short)
        stopped = train(folder)
    assert (stopped.status, stopped.out) == (130, "")
    assert "Run the same command" in stopped.err
    assert weights_in(folder).keys() == weights_in(run).keys()  # It can predict already.

    resumed = train(folder)
    assert "Resuming after epoch 2." in resumed.err
    assert re.search(r"epoch 4/6, means of 2 seeds: dev arcs [\d.]+ .* left", resumed.err)
    assert metrics_in(folder) == metrics_in(run)
    assert results_in(folder)["seeds"] == results_in(run)["seeds"]
    jax.tree.map(np.testing.assert_array_equal, weights_in(folder), weights_in(run))


def test_a_finished_run_keeps_one_checkpoint_of_each_kind(finished):
    assert [len(list((finished[0] / name).iterdir())) for name in ("latest", "model/best")] == [
        1,
        1,
    ]


def test_sigterm_saves_the_epoch_under_way_and_a_damaged_checkpoint_is_passed_over(
    train, tmp_path, default_handlers, monkeypatch
):
    run_steps, epochs = Trainer.run_steps, itertools.count(1)

    def preempt(self, *arguments):
        if next(epochs) >= 4:
            signal.raise_signal(signal.SIGTERM)
        return run_steps(self, *arguments)

    monkeypatch.setattr(Trainer, "run_steps", preempt)
    stopped = train(tmp_path, "--save_seconds=9999")
    assert (stopped.status, "Run the same command to go on" in stopped.err) == (143, True)
    assert ocp.metadata(tmp_path / "latest/2").custom_metadata["history"][-1]["epoch"] == 4

    # The state after epoch 4 is of no use without the best weights of that time.
    (tmp_path / "model/best/2/_CHECKPOINT_METADATA").unlink()
    resumed = train(tmp_path, "--save_seconds=9999")
    assert "best/2: this checkpoint is damaged" in resumed.err
    assert "Resuming after epoch 1." in resumed.err
    # It had nothing to save when the signal came, so it stopped at once.
    assert (resumed.status, (tmp_path / "latest/3").exists()) == (143, False)


def test_a_run_that_saves_seldom_keeps_its_best_when_it_diverges_and_resumes(run, train, tmp_path):
    run_steps, folder, epochs = Trainer.run_steps, tmp_path / "seldom", itertools.count(1)

    def diverge(self, *arguments):
        factor = np.nan if next(epochs) == 5 else 1
        return ((state, losses * factor) for state, losses in run_steps(self, *arguments))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trainer, "run_steps", diverge)
        assert "not finite at step 1 of epoch 5" in train(folder, "--save_seconds=9999").err
    model = ModelFolder(folder / "model")
    assert all(choice.epoch > 1 for choice in model.load_best(model.load_model(GraphModel)).choices)
    assert "Resuming after epoch 1." in train(folder, "--save_seconds=9999").err
    assert metrics_in(folder) == metrics_in(run)
    assert results_in(folder)["seeds"] == results_in(run)["seeds"]


def test_sherlock_can_take_its_cues_from_a_parser_which_it_keeps(run, tiny_flags, tmp_path):
    data = {name: path for name, path in tiny_flags.items() if name.endswith("_file")}
    flags = data | {"system": "sherlock", "cue_checkpoint": run, "regularisation": "0:1"}
    with pytest.raises(negjax.NegjaxError, match="would replace its own input"):
        negjax.fit(run, **flags, overwrite=True)
    negjax.fit(tmp_path / "sherlock", **flags, crf_iterations=10)
    gold = negjax.read(tiny_flags["dev_file"])
    cues = [sentence.cues_only() for sentence in negjax.load(run).resolve(gold)]
    shutil.rmtree(run)
    resolver = negjax.load(tmp_path / "sherlock")
    answers = resolver.resolve(sentence.unannotated() for sentence in gold)
    assert [sentence.cues_only() for sentence in answers] == cues != answers
    assert resolver.needs == ("lemmas", "tags", "syntax")


def test_a_finished_run_is_shown_again_and_left_alone(cli, run):
    before = contents(run)
    result = cli("train", f"--flagfile={run / 'train.flags'}", f"--output_dir={run}")
    assert result.status == 0
    assert "finished" in result.err
    assert all(part in result.out for part in ("Full negation:", "seed 2, epoch", "ensemble"))
    assert contents(run) == before


def test_a_tuning_run_gets_its_test_scores_without_training_again(run, train, tmp_path):
    tuned = tmp_path / "tuned"
    train(tuned, "--noscore_test")
    before = contents(tuned)
    assert "test" not in results_in(tuned)["summary"]
    assert "other settings (--epochs=6)" in train(tuned, "--epochs=7").err
    (tuned / "latest").rename(tmp_path / "aside")
    assert "Use predict and evaluate" in train(tuned).err
    (tmp_path / "aside").rename(tuned / "latest")
    assert contents(tuned) == before
    assert "Resuming after epoch 6." in train(tuned).err
    for key in ("seeds", "settings", "fingerprints"):
        assert results_in(tuned)[key] == results_in(run)[key]
    assert "other settings (--score_test)" in train(tuned, "--noscore_test").err


def test_other_settings_data_or_files_are_never_overwritten(cli, run, train, tmp_path):
    before = contents(run)
    assert "other settings (--epochs=6 --seed=1)" in train(run, "--epochs=7", "--seed=3").err
    with RunFolder(run).locked():
        assert "another run is training here" in train(run, "--overwrite").err
    own_output = f"--test_file={run}/dev.starsem", "--nosyntax", "--overwrite"
    assert "would replace its own input" in train(run, *own_output).err
    assert "no such file" in train(run, "--overwrite", "--vectors=absent.txt").err
    assert contents(run) == before

    description = results_in(run)
    del description["settings"]["layer_decay"]  # As if the run were older than this setting.
    (run / "results.json").write_text(json.dumps(description))
    assert "other settings (--layer_decay=1.0)" in train(run, "--layer_decay=0.5").err
    description["fingerprints"]["dev"] = "as it was"
    (run / "results.json").write_text(json.dumps(description))
    assert "other dev data" in train(run).err
    (run / "run.json").unlink()
    assert "results.json: a run would replace this" in train(run, "--overwrite").err


def test_a_run_whose_model_was_moved_is_not_trained_again(run, train, tmp_path):
    (run / "model").rename(tmp_path / "deployed")
    result = train(run)
    assert (result.status, "model/manifest.json is missing" in result.err) == (1, True)
    (run / "results.json").unlink()
    assert "manifest.json: no such file" in train(run).err
    assert (run / "latest").exists()


def test_what_could_not_be_written_at_the_end_is_refused_at_the_start(train, tmp_path):
    negjax.write([annotated("<no> \t")], tmp_path / "test.jsonl")
    result = train(tmp_path / "run", f"--test_file={tmp_path}/test.jsonl", "--nosyntax")
    assert "test.jsonl:1: '\\t' is blank" in result.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("url", ["gs://bucket/run", Path("s3://bucket/run")])
def test_a_url_never_becomes_a_local_folder(cli, train, url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for result in (
        train(url),
        cli("sweep", f"--output_dir={url}", "--datasets=sample"),
        cli("convert", f"--input={SAMPLE}/dev.conllup", f"--output={url}.jsonl"),
    ):
        assert result.status == 1
        assert "this is a URL" in result.err.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


def test_a_full_device_gives_one_line_with_the_flags_to_lower(train, tmp_path, monkeypatch):
    def run_out(*_):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 9 bytes.")

    monkeypatch.setattr("negjax.neural.training.loop.compile_all", run_out)
    result = train(tmp_path / "run")
    assert result.status == 1
    assert "Devices: 2 x cpu, each with 1 of the 2 seed(s)" in result.err
    assert "out of memory. Lower --seeds_per_turn or --batch_size" in result.err.splitlines()[-1]
    assert "Traceback" not in result.err


def test_learned_syntax_needs_trees_to_train_on(run, train, tmp_path):
    flags = f"--train_file={run}/dev.starsem", "--nosyntax", "--learn_syntax"
    assert "train with --nolearn_syntax" in train(tmp_path / "other", *flags).err


def test_a_diverging_run_stops_and_keeps_the_run_that_it_was_to_overwrite(run, train):
    (run / "notes.txt").write_text("mine")
    before = contents(run)
    result = train(
        run, "--overwrite", "--learning_rate=1e30", "--nocharacters", "--nosyntax", "--num_seeds=1"
    )
    assert (result.status, result.out) == (1, "")
    assert "the loss of seed 1 is not finite" in result.err.splitlines()[-1]
    assert contents(run).items() > before.items()
    with pytest.raises(negjax.NegjaxError, match="no weights yet"):
        negjax.load(run / "unfinished-replacement")


def test_predict_refuses_input_without_syntax_by_name(cli, run, tmp_path):
    flags = f"--input={run}/dev.starsem", f"--output={tmp_path}/out.jsonl"
    result = cli("predict", f"--checkpoint={run}", *flags)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "dev.starsem:1: the model needs syntax" in result.err
    assert not (tmp_path / "out.jsonl").exists()


@pytest.mark.parametrize(
    ("pattern", "old", "new", "message"),
    [
        ("manifest.json", b'"format_version": 2', b'"format_version": 3', "Upgrade negjax"),
        ("manifest.json", b'"lstm_size": 12', b'"lstm_size": 13', "do not fit"),
        ("vocabulary.json", b"{", b"", "damaged"),
        ("vectors.npy", b"NUMPY", b"", "damaged"),
        ("best/*/state/manifest.ocdbt", b"", b"x", "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(run, pattern, old, new, message):
    (path,) = (run / "model").glob(pattern)
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.load(run)


def test_a_model_that_needs_syntax_reads_raw_text_only_through_spacy(run, tiny_flags, tmp_path):
    import spacy
    from spacy.tokens import Doc

    resolver, nlp = negjax.load(run), spacy.blank("en")
    command = f"train --flagfile='{run}/train.flags' --spacy=en_core_web_sm"
    with pytest.raises(negjax.NegjaxError, match=f"needs lemmas and tags and syntax.*{command}"):
        resolver("It is not.")
    nlp.add_pipe("negjax", config={"checkpoint": str(run)})
    with pytest.raises(negjax.NegjaxError, match=f"trees follow other conventions.*{command}"):
        nlp("It is not.")

    update_manifest(run / "model", spacy=save_pipeline(tmp_path / "by_heart"))
    known = [
        x for x in KNOWN.values() if x.forms[-1] == "." and all(map(str.isalpha, x.forms[:-1]))
    ]
    known = [x for x in known if x.negations and x.forms[0].istitle()][-8:]
    found = negjax.load(run).pipe(" ".join(x.forms) for x in known)
    assert [x.negations for x in found] == [
        document_of(x).negations for x in resolver.resolve(known)
    ]
    nlp.replace_pipe("negjax", "negjax", config={"checkpoint": str(run)})
    with pytest.raises(negjax.NegjaxError, match="the pipeline has not supplied"):
        nlp("It is not.")

    def parsed(sentence):
        columns = {f"{x}s": [getattr(t, x) for t in sentence.tokens] for x in ("lemma", "tag")}
        heads = [(arc.head or arc.dependent) - 1 for arc in sentence.syntax]
        deps = [arc.label for arc in sentence.syntax]
        return Doc(nlp.vocab, list(sentence.forms), heads=heads, deps=deps, **columns)

    gold = [s for s in negjax.read(tiny_flags["dev_file"]) if len(list(parsed(s).sents)) == 1]
    expected = [document_of(answer).negations for answer in resolver.resolve(gold)]
    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(run)
    docs = spacy.load(tmp_path / "pipeline").pipe(map(parsed, gold))
    assert [doc._.negations for doc in docs] == expected
    assert any(expected)
