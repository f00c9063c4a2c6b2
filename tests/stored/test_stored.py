"""What earlier releases stored opens whole, and what is damaged or unsafe does not open."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import negjax
from negjax.files import sha256
from negjax.neural.storage import ModelFolder
from negjax.neural.two_pass import ScopeModel
from negjax.text.conversion import document_of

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


def losses(metrics):
    return [json.loads(line)["loss"] for line in Path(metrics).read_text().splitlines()]


@pytest.mark.parametrize("name", SYSTEMS)
def test_a_model_predicts_what_it_did(each_version, name):
    then = negjax.read(f"{name}.jsonl")
    now = negjax.load(name, ensemble=True).resolve(negjax.read("dev.jsonl"))
    assert now == then
    assert any(negation.scope for sentence in now for negation in sentence.negations)
    new, old = ([n.confidence for s in run for n in s.negations] for run in (now, then))
    assert new == pytest.approx(old, abs=1e-3)


def test_runs_can_be_shown_and_reported(cli, stored):
    for name in ("graph_parser", "sherlock"):
        shown = cli("train", f"--flagfile={name}/train.flags", f"--output_dir={name}")
        assert (shown.status, "finished" in shown.err) == (0, True)
    assert cli("report", f"--runs={','.join(SYSTEMS)}", "--output_dir=report").status == 0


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
