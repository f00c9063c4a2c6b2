"""Seeds come together, however they were trained: apart, later, or in turns."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import negjax
from benchmarks.mounts import mounted
from negjax.neural.training.progress import Progress
from negjax.neural.training.trainer import Trainer
from negjax.runs.folder import RunFolder
from tests.helpers import TINY, as_flags, sample

pytestmark = pytest.mark.usefixtures("shared_programs")


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    flags = TINY | {"characters": False, "epochs": 3, "learning_rate": 0.05, "adam_beta1": 0.9}
    for split, count in (("train", 160), ("dev", 20), ("test", 10)):
        flags[f"{split}_file"] = str(folder / f"{split}.conllup")
        negjax.write(sample(split, count), flags[f"{split}_file"])
    return flags | {"num_devices": 1, "save_seconds": 0}


@pytest.fixture(scope="module")
def runs(tmp_path_factory, flags, shared_programs):
    """Three seeds that were trained together, and each of them alone."""
    folder = tmp_path_factory.mktemp("runs")
    negjax.fit(folder / "together", **flags, num_seeds=3)
    for seed in (1, 2, 3):
        negjax.fit(folder / f"apart/{seed}", **flags, seed=seed)
    return folder


@pytest.fixture
def trained_seeds(monkeypatch):
    """Lists the seeds that train together, each time that some begin an epoch of their own."""
    seen = []
    run_steps = Trainer.run_steps

    def spy(self, *arguments):
        seen.extend([self.seeds] * (self.seeds not in seen))
        return run_steps(self, *arguments)

    monkeypatch.setattr(Trainer, "run_steps", spy)
    return seen


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def weights_of(folder):
    return negjax.load(folder, ensemble=True)._models.parser.weights


def assert_same_run(folder, expected):
    ours, theirs = (RunFolder(x).results() for x in (folder, expected))
    for key in ("settings", "fingerprints", "chosen_seed", "seeds", "ensemble", "predictions"):
        assert ours[key] == theirs[key], key
    # Adam turns the rounding of a gradient near zero into a whole step, so a few weights differ.
    gaps = jax.tree.map(lambda x, y: np.abs(x - y).mean(), *map(weights_of, (folder, expected)))
    assert max(jax.tree.leaves(gaps)) < 1e-3
    lines = [
        [(x["epoch"], x["seed"]) for x in RunFolder(y).read_metrics()] for y in (folder, expected)
    ]
    assert lines[0] == lines[1]
    assert not list(folder.glob("unfinished*"))


def test_seeds_that_were_trained_apart_merge_into_the_run_of_training_together(runs, tmp_path, cli):
    before = contents(runs / "apart")
    result = cli("merge", f"--runs={runs}/apart", f"--output_dir={tmp_path}/merged")
    assert "ensemble" in result.out
    assert contents(runs / "apart") == before
    assert_same_run(tmp_path / "merged", runs / "together")
    assert RunFolder(tmp_path / "merged").results()["ensemble"]["dev"]["measures"]["CUE"] > 0
    assert "merged." in cli("merge", f"--runs={runs}/apart", f"--output_dir={tmp_path}/merged").err
    assert negjax.export_model(tmp_path / "merged", tmp_path / "model", ensemble=True).exists()


def test_seeds_with_gaps_merge_and_take_the_missing_one_later(runs, flags, tmp_path, trained_seeds):
    results = negjax.merge_runs([runs / "apart/3", runs / "apart/1"], tmp_path)
    assert results["settings"]["seed_list"] == "1,3"
    assert negjax.fit(tmp_path, flagfile=tmp_path / "train.flags") == results
    with pytest.raises(negjax.NegjaxError, match="add the new seeds to it, add --extend"):
        negjax.fit(tmp_path, **flags, num_seeds=3)
    negjax.fit(tmp_path, **flags, num_seeds=3, extend=True)
    assert trained_seeds == [[2]]
    assert_same_run(tmp_path, runs / "together")


def test_a_merged_run_can_train_for_more_epochs(runs, flags, tmp_path):
    negjax.merge_runs(runs / "apart", tmp_path / "merged")
    shutil.copytree(runs / "together", tmp_path / "together")
    for name in ("merged", "together"):
        negjax.fit(tmp_path / name, **flags | {"epochs": 4}, num_seeds=3, extend=True)
    assert_same_run(tmp_path / "merged", tmp_path / "together")


def test_a_sweep_takes_more_seeds(flags, runs, tmp_path, cli, trained_seeds):
    command = "sweep", *as_flags(flags), "--grid=l2=0.000000003", f"--output_dir={tmp_path}"
    (name,) = cli(*command, "--dry_run").out.split()
    negjax.merge_runs([runs / "apart/1", runs / "apart/2"], tmp_path / name)
    assert cli(*command, "--num_seeds=3", "--extend").status == 0
    assert trained_seeds == [[3]]
    assert_same_run(tmp_path / name, runs / "together")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"settings": {"learning_rate": 0.5}}, "--learning_rate=0.5 against --learning_rate=0.05"),
        ({"fingerprints": {"train": "other"}}, "it has other train data"),
        ({"settings": {"seed": 1}}, "has seed 1, and so has"),
    ],
)
def test_runs_that_differ_in_more_or_less_than_seeds_are_refused(runs, tmp_path, change, message):
    other = shutil.copytree(runs / "apart/2", tmp_path / "other")
    results = json.loads((other / "results.json").read_text())
    results |= {key: results[key] | values for key, values in change.items()}
    (other / "results.json").write_text(json.dumps(results))
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.merge_runs([runs / "apart/1", other], tmp_path / "merged")
    assert not (tmp_path / "merged").exists()


def test_merging_replaces_no_run(runs, tmp_path):
    shutil.copytree(runs / "together", tmp_path / "run")
    with pytest.raises(negjax.NegjaxError, match="holds another run"):
        negjax.merge_runs(runs / "apart", tmp_path / "run")
    with pytest.raises(negjax.NegjaxError, match="within a run"):
        negjax.merge_runs(runs / "apart", runs / "apart/1/merged")


def test_seeds_that_do_not_fit_train_in_turns_that_resume(
    runs, flags, tmp_path, monkeypatch, trained_seeds
):
    initial_state = Trainer.initial_state
    interrupts = [KeyboardInterrupt]

    def with_room_for_one(self):
        if len(self.seeds) > 1:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        if self.seeds == [3] and interrupts:
            raise interrupts.pop()
        return initial_state(self)

    monkeypatch.setattr(Trainer, "initial_state", with_room_for_one)
    with pytest.raises(KeyboardInterrupt, match="same command"):
        negjax.fit(tmp_path, **flags, num_seeds=3)
    assert trained_seeds == [[1], [2]]
    trained_seeds.clear()
    negjax.fit(tmp_path, **flags, num_seeds=3)
    assert trained_seeds == [[3]]
    assert_same_run(tmp_path, runs / "together")


def diverge(monkeypatch, epochs):
    """Makes each of some seeds' weights NaN at the start of an epoch."""
    run_steps = Trainer.run_steps
    counts = {}

    def poisoned(self, state, steps):
        epoch = counts[id(self)] = counts.get(id(self), 0) + 1
        factors = np.array(
            [np.nan if epochs.get(x) == epoch else 1 for x in self.seeds], np.float32
        )
        params = jax.tree.map(lambda x: (x.T * factors).T, self.devices.fetch(state.params))
        return run_steps(self, state._replace(params=self.devices.place(params)), steps)

    monkeypatch.setattr(Trainer, "run_steps", poisoned)


def test_a_seed_that_diverges_does_not_cost_the_others_their_work(
    runs, flags, tmp_path, monkeypatch
):
    diverge(monkeypatch, {1: 1, 2: 3})
    results = negjax.fit(tmp_path, **flags, num_seeds=3)
    assert results["diverged"] == [{"seed": 1, "epoch": 1}, {"seed": 2, "epoch": 3}]
    late, sound = results["seeds"]
    assert (late["seed"], late["epoch"] < 3) == (2, True)
    assert sound == RunFolder(runs / "together").results()["seeds"][2]
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(weights_of(tmp_path)))
    assert "NaN" not in (tmp_path / "metrics.jsonl").read_text()


def test_a_turn_that_diverges_says_how_to_finish_without_it(flags, tmp_path, monkeypatch):
    diverge(monkeypatch, {2: 1})
    with pytest.raises(negjax.NegjaxError, match=r"seed 2 is not finite.*--seed_list=1,3"):
        negjax.fit(tmp_path, **flags, num_seeds=3, seeds_per_turn=1)
    monkeypatch.setattr(Trainer, "run_steps", None)
    results = negjax.fit(tmp_path, **flags, num_seeds=3, seeds_per_turn=1, seed_list="1,3")
    assert [seed["seed"] for seed in results["seeds"]] == [1, 3]


def test_any_seed_or_every_seed_predicts_and_is_scored(runs, flags, tmp_path, cli):
    run = shutil.copytree(runs / "together", tmp_path / "run")
    model = f"--checkpoint={run}", "--seed=all"
    scores = json.loads(cli("evaluate", *model, f"--gold={flags['dev_file']}", "--json").out)
    expected = [seed["dev"]["rows"] for seed in RunFolder(run).results()["seeds"]]
    assert [x["rows"] for x in scores.values()] == expected
    assert expected[0] != expected[1]
    cli("predict", *model, f"--input={flags['dev_file']}", f"--output={tmp_path}/dev.starsem")
    for seed in (1, 2, 3):
        alone = (runs / f"apart/{seed}/dev.starsem").read_text()
        assert (tmp_path / f"dev-seed-{seed}.starsem").read_text() == alone
    with pytest.raises(negjax.NegjaxError, match="has the seeds 1, 2, 3"):
        negjax.load(run, seed=4)


@pytest.mark.skipif(sys.platform != "linux", reason="the mocks need /proc")
@pytest.mark.parametrize("mount", ["no_folder_renames", "no_flock"])
def test_a_run_stops_and_resumes_on_a_clusters_mount(runs, flags, tmp_path, monkeypatch, mount):
    def interrupt(_, lines, *__):
        if lines[0]["epoch"] == 2:
            raise KeyboardInterrupt

    with mounted(mount, tmp_path):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Progress, "finish_epoch", interrupt)
            negjax.fit(tmp_path / "run", **flags)
        negjax.fit(tmp_path / "run", **flags)
        negjax.export_model(tmp_path / "run", tmp_path / "model")
    assert_same_run(tmp_path / "run", runs / "apart/1")


def test_the_cluster_guide_runs(runs, flags, tmp_path, cli, monkeypatch):
    """The shell runs the job script for each task, and lists the commands that it would give."""
    guide = (Path(__file__).parents[2] / "docs/cluster.md").read_text()
    (script,) = re.findall(r"```bash\n(.*?)```", guide, re.DOTALL)
    (afterwards,) = re.findall(r"```sh\n(.*?)```", guide, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("seed.sh").write_text(script)
    Path("negjax").write_text('#!/bin/sh\necho negjax "$@" "#$NEGJAX_DATA"\n')
    Path("negjax").chmod(0o755)
    Path("experiments").mkdir()
    Path("experiments/gcn.flags").write_text("\n".join(as_flags(flags)))
    shutil.copy(flags["test_file"], "story.conllup")
    loop = "for x in 1 2 3 2; do SLURM_ARRAY_TASK_ID=$x TMPDIR=node-$RANDOM bash seed.sh; done"
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "CORPORA": Path(flags["dev_file"]).parent}
    jobs = subprocess.check_output(["bash", "-ec", loop], env=environment, text=True).splitlines()
    preemptions = [2]

    def preempt(_, lines, *__):
        if [lines[0]["seed"]] == preemptions and lines[0]["epoch"] == 2:
            raise KeyboardInterrupt(preemptions.pop())

    monkeypatch.setattr(Progress, "finish_epoch", preempt)
    statuses = []
    for line in jobs:
        command, _, staged = line.partition("#")
        files = [f"--{split}_file={staged}/{split}.conllup" for split in ("train", "dev", "test")]
        statuses.append(cli(*command.split()[1:], *files).status)
    assert statuses == [0, 130, 0, 0]
    for line in afterwards.splitlines():
        result = cli(*shlex.split(line)[1:])
        assert result.status == 0, result.err
    together = RunFolder(runs / "together").results()["ensemble"]
    assert RunFolder("runs/merged").results()["ensemble"] == together
    table = Path("runs/report/tables.md").read_text().partition("## Ensembles")[2]
    assert f"| {together['dev']['measures']['ST']:.2f} |" in table
