"""What earlier releases stored opens whole, and what is damaged or unsafe does not open."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin

import negjax
from negjax.files import sha256
from negjax.formats.terms import read_labelled
from negjax.neural.storage import ModelFolder
from negjax.neural.two_pass import ScopeModel
from negjax.text.conversion import document_of
from tests.helpers import as_flags
from tests.stored import make

pytestmark = pytest.mark.usefixtures("shared_programs")
STORED = Path(__file__).parent / "version_1"
SYSTEMS = ["graph_parser", "two_pass", "sherlock"]
TABLES = ["vectors.npy", "encoder/subwords.npy"]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))


@pytest.fixture(params=["version_1", "version_2"])
def each_version(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED.with_name(request.param), tmp_path / "stored"))
    return request.param


def losses(metrics):
    return [json.loads(line)["loss"] for line in Path(metrics).read_text().splitlines()]


@pytest.mark.parametrize("name", [*SYSTEMS, "exported", "extended", "adapted", "grid", "folds"])
def test_a_model_predicts_what_it_did(each_version, name):
    then = negjax.read(f"{name}.jsonl")
    model = {"grid": make.POINT, "folds": "folds/fold-1"}.get(name, name)
    now = negjax.load(model, ensemble=name in SYSTEMS).resolve(negjax.read("dev.jsonl"))
    assert now == then
    assert any(negation.scope for sentence in now for negation in sentence.negations)
    new, old = ([n.confidence for s in run for n in s.negations] for run in (now, then))
    assert new == pytest.approx(old, abs=1e-3)


def test_a_status_model_gives_the_probabilities_that_it_did(each_version):
    mentions = negjax.load("status")(make.NOTE).find(make.TERMS)
    for mention, then in zip(mentions, json.loads(Path("status.json").read_text()), strict=True):
        assert mention.probabilities == pytest.approx(then, abs=1e-3)


@pytest.mark.parametrize("name", ["mentions.csv", "mentions.jsonl"])
def test_a_table_of_mentions_is_read_as_training_data(each_version, name):
    labelled = [(x.text[slice(*x.terms[0][:2])], x.terms[0].status) for _, x in read_labelled(name)]
    assert labelled == [("Cough", "present"), ("rash", "absent"), ("gout", "uncertain")]


def test_a_docbin_keeps_its_negations_and_statuses(each_version):
    nlp = spacy.blank("en")
    nlp.add_pipe("negjax")
    (doc,) = DocBin().from_disk("statuses.spacy").get_docs(nlp.vocab)
    assert [doc[i : i + 1]._.status for i in (0, 5, 8)] == ["present", "absent", "uncertain"]
    mention = doc[5:6]._.mention
    expected = {"version_1": (0.9894, None), "version_2": (0.994, False)}[each_version]
    assert (round(mention.probability, 4), mention.historical) == expected
    assert [negation.cue[0].text for negation in doc._.negations] == ["No"]


def test_finished_runs_are_shown_and_reported(cli, each_version):
    for name in (*SYSTEMS, "status", "extended", "adapted", make.POINT):
        shown = cli("train", f"--flagfile={name}/train.flags", f"--output_dir={name}")
        assert (shown.status, "finished" in shown.err) == (0, True), shown.err
    assert (
        cli("sweep", *as_flags(make.SINGLE), make.GRID, "--output_dir=grid").err.count("finished")
        == 2
    )
    pooled = json.loads(Path("folds/results.json").read_text())["seeds"]
    assert (
        negjax.fit("folds", **make.SYSTEMS["sherlock"], folds=2, crf_iterations=5)["seeds"]
        == pooled
    )
    for path in Path().rglob("metrics.jsonl"):  # Learning curves are slow to draw.
        path.unlink()
    assert cli("report", "--runs=.", "--output_dir=report", "--samples=10").status == 0
    tables = Path("report/tables.md").read_text(encoding="utf-8")
    assert all(part in tables for part in ("(2 folds)", "| extended |", "Across corpora"))


@pytest.mark.parametrize(
    ("run", "epochs"), [("extended", 16), (make.POINT, 14), ("adapted", 1), ("status", 4)]
)
def test_a_finished_run_goes_on_from_its_last_epoch(cli, stored, run, epochs):
    before = losses(f"{run}/metrics.jsonl")
    flags = f"--flagfile={run}/train.flags", f"--output_dir={run}", "--num_devices=1"
    result = cli("train", *flags, f"--epochs={epochs + 1}", "--extend")
    assert (result.status, f"Resuming after epoch {epochs}." in result.err) == (0, True), result.err
    *earlier, last = losses(f"{run}/metrics.jsonl")
    assert (earlier, last) == (before, pytest.approx(before[-1], rel=0.5))
    assert negjax.load(run).gives_statuses == (run == "status")


def test_a_cross_validation_trains_the_fold_that_it_lacks(stored):
    pooled = json.loads(Path("folds/results.json").read_text())
    shutil.rmtree("folds/fold-2")
    again = negjax.fit("folds", **make.SYSTEMS["sherlock"], folds=2, crf_iterations=5)
    assert (again["fingerprints"], again["seeds"]) == (pooled["fingerprints"], pooled["seeds"])


def test_a_report_of_version_1_is_replaced(cli, stored):
    command = "report", "--runs=sherlock", "--output_dir=report", "--samples=10"
    cli(*command)
    Path("report/.negjax-report.json").unlink()
    scores = Path("report/scores.csv")
    scores.write_bytes(scores.read_bytes().replace(b",mark,fingerprint,name", b",mark"))
    assert cli(*command).status == 0


@pytest.mark.parametrize(
    ("run", "finished"),
    [("unfinished", "graph_parser/metrics.jsonl"), ("frozen", "frozen_metrics.jsonl")],
)
def test_an_unfinished_run_resumes_in_its_own_precision(cli, each_version, run, finished):
    precision = json.loads(Path(run, "run.json").read_text())["settings"]["precision"]
    flags = f"--flagfile={run}/train.flags", f"--output_dir={run}", "--num_devices=1"
    assert "Resuming after epoch 1." in cli("train", *flags, "--precision=auto").err
    assert json.loads(Path(run, "results.json").read_text())["settings"]["precision"] == precision
    # Rounding differs between machines, and grows with each epoch.
    assert losses(f"{run}/metrics.jsonl")[:4] == pytest.approx(losses(finished)[:4], rel=0.01)


def test_a_text_keeps_its_spans():
    (sentence,) = negjax.read(STORED / "text.jsonl")
    assert document_of(sentence).negations[0].cue == ((7, 10),)


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_changed_byte_in_any_weights_is_noticed(stored, name):
    files = [path for path in Path(name, "model").rglob("*") if path.is_file()]
    tables = [path for path in files if path.suffix in (".npy", ".crfsuite")]
    arrays = [path for path in files if path.parent.name == "d"]
    for path in [*tables, *sorted(arrays, key=lambda path: path.stat().st_size)[-1:]]:
        whole = path.read_bytes()
        place = -1 if path in tables else len(whole) // 2
        damaged = bytearray(whole)
        damaged[place] ^= 1
        path.write_bytes(damaged)
        with pytest.raises(negjax.NegjaxError, match="damaged"):
            negjax.load(name)
        path.write_bytes(whole)


@pytest.mark.parametrize("table", TABLES)
def test_a_changed_byte_in_a_table_header_is_noticed(stored, table):
    path = Path("two_pass/model/scopes", table)
    whole = path.read_bytes()
    for place in range(whole.index(b"\n") + 1):
        damaged = bytearray(whole)
        damaged[place] ^= 1
        path.write_bytes(damaged)
        with pytest.raises(negjax.NegjaxError, match=r"damaged .*have changed"):
            ModelFolder(Path("two_pass/model/scopes")).load_model(ScopeModel)


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize("table", TABLES)
def test_loading_a_model_runs_no_code_from_it(stored, table):
    folder = Path("two_pass/model/scopes")
    before = sha256(folder / table)
    np.save(folder / table, np.array([Trap()]), allow_pickle=True)
    manifest = folder / "manifest.json"
    manifest.write_text(manifest.read_text().replace(before, sha256(folder / table)))
    with pytest.raises(negjax.NegjaxError, match="allow_pickle"):
        negjax.load("two_pass")
    assert not Path("sprung").exists()
    pickle.loads(pickle.dumps(Trap()))
    assert Path("sprung").exists()


@pytest.mark.parametrize("passes", [["cues"], ["scopes", "cues"], [], ["../cues"], "scopes", None])
def test_a_manifest_with_the_wrong_passes_is_refused(stored, passes):
    manifest = Path("two_pass/model/manifest.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"passes": passes}))
    with pytest.raises(negjax.NegjaxError, match="damaged"):
        negjax.load("two_pass")
