"""Whatever is done to a training folder, no file is lost, and its scores are those of its model."""

import contextlib
import itertools
import json
import random
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest

import negjax
from negjax.neural.training.progress import Progress
from negjax.sherlock.model import Sherlock
from tests.helpers import TINY, as_flags, sample

pytestmark = pytest.mark.usefixtures("shared_programs")
STORED = Path(__file__).parents[1] / "stored"
PARSER = TINY | {"characters": False, "gold_cues": True, "learning_rate": 0.03, "num_devices": 1}
PARSER |= {"epochs": 2, "save_seconds": 0, "train_file": "train.jsonl", "dev_file": "dev.jsonl"}
PARSER |= {"vectors": "vectors.txt", "select_by": "fn", "adam_beta1": 0.9, "batch_size": 16}
DEV = sample("dev", 30)
OWN_FILES = [
    *("notes.txt", "test.starsem", "model/notes.txt", "model/weights.pt", "model/README.md"),
    *("model/best/notes.txt", "model/best/1/notes.txt", "model/best/1.bak/commit_success.txt"),
    *("latest/99/notes.txt", "latest/backup/1.crf", "tensorboard/seed-1/notes.txt"),
    *("evaluations/evaluation-mine.json", "unfinished-replacement/notes.txt"),
]


@pytest.fixture
def parser(cli, tmp_path, monkeypatch):
    """Trains a tiny parser, which `stop=True` interrupts after its next epoch."""
    monkeypatch.chdir(tmp_path)
    negjax.write(sample("train", 100), "train.jsonl")
    negjax.write(DEV, "dev.jsonl")
    Path("vectors.txt").write_text("not 1 0.3\nthe -0.7 0.1\n")

    def train(folder, stop=False, **flags):
        stopping = mock.patch.object(Progress, "finish_epoch", side_effect=KeyboardInterrupt)
        with stopping if stop else contextlib.nullcontext():
            return cli("train", *as_flags(PARSER | flags), f"--output_dir={folder}")

    return train


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def contents(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path: path.read_bytes() for path in paths}


def results_in(folder):
    return json.loads(Path(folder, "results.json").read_text())


def assert_scores_are_the_models(folder, gold=DEV):
    predicted = negjax.load(folder).resolve(gold)
    assert negjax.score(gold, predicted).rows == results_in(folder)["seeds"][0]["dev"]["rows"]


@pytest.mark.parametrize(
    "files",
    [
        {"run.json": '{"lr": 0.1}', "model/weights.pt": "weights"},
        {"run.json": '{"format_version": 1, "settings": {}}', "metrics.jsonl": "{}"},
        {"model/weights.pt": "weights"},
        {"results.json": '{"fold_scores": [], "chosen_seed": 1}'},
    ],
)
@pytest.mark.parametrize("flags", [[], ["--folds=2", "--test_file="]])
def test_another_programs_files_are_never_replaced(train, files, flags):
    for name, text in files.items():
        write(f"run/{name}", text)
    before = contents("run")
    result = train("run", "--overwrite", *flags)
    assert contents("run").items() >= before.items()
    assert result.status == 1 or (flags and list(files) == ["model/weights.pt"])


@pytest.mark.parametrize("name", ["dev.starsem", "results.json", "model/manifest.json"])
def test_a_runs_file_that_the_user_has_replaced_is_not_overwritten(train, name):
    train("run")
    write(f"run/{name}", "{}")
    before = contents("run")
    result = train("run", "--overwrite")
    assert (result.status, name in result.err, contents("run")) == (1, True, before)


def test_a_users_test_file_is_not_replaced_by_test_predictions(train):
    train("run", "--noscore_test")
    write("run/test.starsem", "mine")
    assert "test.starsem: a run would replace this" in train("run").err


def test_overwriting_a_link_to_a_model_leaves_that_model(train):
    train("run")
    Path("run/model").symlink_to(Path("run/model").rename("deployed").absolute())
    before = contents("deployed")
    assert train("run", "--overwrite", "--crf_iterations=4").status == 0
    assert contents("deployed") == before
    assert_scores_are_the_models("run", negjax.read("dev.conllup"))


def test_pooled_results_are_replaced_only_with_overwrite(train):
    flags = "--folds=2", "--test_file="
    train("run", *flags)
    before = results_in("run")
    shutil.rmtree("run/fold-2")
    assert "other settings" in train("run", *flags, "--nolemmas").err
    shutil.rmtree("run/fold-1")
    assert "give --overwrite" in train("run", *flags, "--nolemmas").err
    assert results_in("run") == before
    assert train("run", *flags, "--nolemmas", "--overwrite").status == 0
    assert not results_in("run")["settings"]["lemmas"]


def test_a_cross_validation_is_replaced_only_when_all_its_new_folds_have_finished(train):
    flags = "--folds=3", "--test_file=", "--nolemmas"
    train("run", *flags[:2])
    before = contents("run")
    outcomes = iter([Sherlock.save, mock.Mock(side_effect=KeyboardInterrupt)])
    with mock.patch.object(Sherlock, "save", lambda *arguments: next(outcomes)(*arguments)):
        assert "without --overwrite, to go on" in train("run", *flags, "--overwrite").err
    assert contents("run").items() > before.items()
    assert "fold-1 holds this run, finished" in train("run", *flags).err
    assert not any(
        results_in(Path("run", x))["settings"]["lemmas"] for x in ("", "fold-1", "fold-3")
    )
    assert not Path("run/unfinished-replacement").exists()


def test_another_models_scores_stay_in_a_runs_folder(cli, train):
    train("other", "--nolemmas")
    cli("evaluate", "--checkpoint=other", "--gold=test.conllup", "--output_dir=run/evaluations")
    before = contents("run")
    train("run")
    cli("evaluate", "--checkpoint=run", "--gold=test.conllup")
    train("run", "--overwrite", "--crf_iterations=4")
    assert contents("run/evaluations") == before != {}


def test_going_on_keeps_the_record_of_overlap_and_checks_a_new_test_set(parser):
    parser("run", dev_file="train.jsonl", allow_overlap=True)
    parser("run", dev_file="train.jsonl", epochs=3, extend=True)
    assert [results_in("run")["settings"][x] for x in ("epochs", "allow_overlap")] == [3, True]
    other = [replace(x, tokens=tuple(replace(t, tag=t.upos) for t in x.tokens)) for x in DEV]
    negjax.write(other, "test.jsonl")
    result = parser("run", dev_file="train.jsonl", epochs=3, test_file="test.jsonl")
    assert "unknown to the model" in result.err


def test_a_report_replaces_only_the_files_of_a_report(cli, train):
    train("run")
    command = "report", "--runs=run", "--output_dir=out", "--samples=10"
    write("out/grid.png", "mine, and not one that this report has")
    assert (cli(*command).status, cli(*command).status) == (0, 0)
    write("out/tables.tex", "edited")
    before = contents("out")
    assert "tables.tex: the report would replace this" in cli(*command).err
    assert (contents("out"), Path("out/grid.png").exists()) == (before, True)
    Path("out/.negjax-report.json").unlink()  # As in a copy of the visible files.
    assert "the report would replace this" in cli(*command).err


@pytest.mark.parametrize("old", ["version_1/extended", "version_2/extended", "version_2/status"])
@pytest.mark.parametrize("new", ["version_2/graph_parser", "version_1/sherlock"])
def test_a_run_that_is_copied_over_another_gives_its_own_model(tmp_path, old, new):
    shutil.copytree(STORED / old, tmp_path / "run")
    if new == "version_1/sherlock":  # Version 1 cannot disown these.
        shutil.rmtree(tmp_path / "run/model/statuses", ignore_errors=True)
    shutil.copytree(STORED / new, tmp_path / "run", dirs_exist_ok=True)
    expected = negjax.load(STORED / new).resolve(DEV[:12])
    for checkpoint in (tmp_path / "run", negjax.export_model(tmp_path / "run", tmp_path / "out")):
        resolver = negjax.load(checkpoint)
        assert (resolver.resolve(DEV[:12]), resolver.gives_statuses) == (expected, False)


def test_so_does_a_run_of_version_1_with_a_lower_checkpoint_number(tmp_path):
    shutil.copytree(STORED / "version_1/extended", tmp_path / "run")
    shutil.copytree(STORED / "version_1/adapted", tmp_path / "run", dirs_exist_ok=True)
    assert len(list((tmp_path / "run/model/best").iterdir())) == 2
    expected = negjax.read(STORED / "version_1/adapted.jsonl")
    assert negjax.load(tmp_path / "run").resolve(expected) == expected


@pytest.mark.parametrize("part", ["model", "model/best", "results.json"])
def test_a_part_of_another_run_is_refused(cli, parser, part):
    parser("run")
    parser("other", seed=2)
    (shutil.rmtree if Path("run", part).is_dir() else Path.unlink)(Path("run", part))
    Path("other", part).rename(Path("run", part))
    assert cli("predict", "--checkpoint=run", "--input=dev.jsonl").status == 1
    assert cli("export", "--checkpoint=run/model", "--output_dir=out").status == 1


def test_another_runs_training_state_is_not_resumed(parser):
    parser("run")
    parser("other", seed=2)
    shutil.rmtree("run/latest")
    Path("other/latest").rename("run/latest")
    assert "is from another run" in parser("run", epochs=3, extend=True).err


@pytest.mark.parametrize("lost", ["model", "model/best", "model/vocabulary.json"])
def test_a_finished_run_says_what_its_model_lacks(parser, lost):
    parser("run")
    Path("run", lost).rename("aside")
    result = parser("run")
    assert (result.status, f"run/{lost}" in result.err, "missing" in result.err) == (1, True, True)


def test_a_finished_run_stays_usable_until_its_extension_ends(cli, parser):
    parser("run")
    before = contents("run")
    assert "keeps the finished run" in parser("run", epochs=3000, extend=True, stop=True).err
    assert contents("run").items() > before.items()
    assert cli("export", "--checkpoint=run", "--output_dir=exported").status == 0
    assert "finished" in parser("run").err

    assert "Resuming after epoch 2." in parser("run", epochs=4, extend=True, stop=True).err
    assert "Resuming after epoch 3." in parser("run", epochs=4).err
    parser("whole", epochs=4)
    assert results_in("run")["seeds"] == results_in("whole")["seeds"]
    assert not Path("run/unfinished-replacement").exists()


def test_an_extension_does_not_discard_the_work_of_an_overwrite(parser):
    parser("run")
    parser("run", seed=2, overwrite=True, stop=True)
    assert "was begun with --overwrite" in parser("run", epochs=3, extend=True).err
    assert "Resuming after epoch 1." in parser("run", seed=2).err
    assert results_in("run")["chosen_seed"] == 2


def test_a_replacement_that_is_cut_short_at_any_file_is_completed_by_the_next_command(train):
    train("old")
    move = Path.replace
    for count in itertools.count():
        shutil.copytree("old", f"run{count}")
        moves = itertools.count()

        def cut_short(path, target, count=count, moves=moves):
            if path.suffix != ".partial" and next(moves) == count:
                raise KeyboardInterrupt
            return move(path, target)

        with mock.patch.object(Path, "replace", cut_short):
            if train(f"run{count}", "--nolemmas", "--overwrite").status == 0:
                break
        assert "finished" in train(f"run{count}", "--nolemmas").err
        assert_scores_are_the_models(f"run{count}", negjax.read("dev.conllup"))
    assert count >= 8


def test_vectors_and_initial_models_are_known_by_their_content(cli, parser):
    parser("first", stop=True)
    Path("vectors.txt").rename("moved.txt")
    Path("train.jsonl").rename("moved.jsonl")
    moved = {"vectors": "moved.txt", "train_file": "./moved.jsonl"}
    assert "Resuming after epoch 1." in parser("first", **moved).err
    write("moved.txt", "not 0.5 0.3\nthe -0.7 0.1\n")
    assert "holds another run, which began with --vectors=moved.txt" in parser("first", **moved).err
    parser("second", seed=2, **moved)
    cli("report", "--runs=first,second", "--samples=10", "--output_dir=out")
    assert Path("out/tables.md").read_text(encoding="utf-8").count("--vectors=moved.txt (") == 2

    def adapt(source):
        flags = {"train_file": "moved.jsonl", "dev_file": "dev.jsonl", "init_from": source}
        flags |= {"epochs": 1, "num_buckets": 1, "num_devices": 1, "output_dir": "adapted"}
        return cli("train", *as_flags(flags)).err

    adapt("first")
    shutil.copytree("first/model", "copy")
    assert "finished" in adapt("copy")
    shutil.rmtree("first")
    Path("second").rename("first")
    assert "holds another run, which began with --init_from=first" in adapt("first")


@pytest.mark.parametrize("seed", range(2))
def test_any_series_of_actions_keeps_the_users_files_and_the_scores_true(cli, parser, seed):
    rng = random.Random(seed)
    flags = {"seed": 1, "epochs": 2}
    mine = {}
    parser("other", seed=2, epochs=3)

    def overwrite(stop):
        flags.update(seed=rng.choice([1, 2]), epochs=2)
        return parser("run", stop, **flags, overwrite=True)

    def extend(stop):
        flags["epochs"] = min(flags["epochs"] + 1, 4)
        return parser("run", stop, **flags, extend=True)

    def copy_over(_):
        shutil.copytree("other", "run", dirs_exist_ok=True)
        flags.update(seed=2, epochs=3)

    def copy_away(_):
        if Path("run").exists():
            shutil.copytree(Path("run").rename(f"before {rng.random()}"), "run")

    def move_data(_):
        for name in ("train_file", "vectors"):
            old = Path(flags.get(name, PARSER[name]))
            flags[name] = old.rename(f"{rng.randrange(10**6)}{old.suffix}")

    def add_files(_):
        for name in rng.sample(OWN_FILES, 4) if Path("run/run.json").exists() else ():
            mine[Path("run", name)] = text = str(rng.random())
            write(Path("run", name), text)

    actions = [lambda stop: parser("run", stop, **flags)] * 2
    actions += [overwrite, extend, extend, copy_over, copy_away, move_data, add_files, add_files]
    has_finished = False
    for action in [actions[0], *rng.choices(actions, k=14)]:
        result = action(rng.random() < 0.4)
        assert result is None or result.status in (0, 1, 130)
        assert {path: path.read_text() for path in mine} == mine
        has_finished |= Path("run/results.json").exists()
        if has_finished:
            assert_scores_are_the_models("run")
    assert overwrite(False).status == 0
    assert_scores_are_the_models("run")
    assert {path: path.read_text() for path in mine} == mine


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_failed_save_gives_its_message_alone(parser):
    flags = as_flags(PARSER | {"lstm_size": 200, "epochs": 1, "output_dir": "run"})
    command = [
        "sh",
        "-c",
        'ulimit -f 600; exec "$@"',
        "sh",
        sys.executable,
        "-m",
        "negjax",
        "train",
    ]
    done = subprocess.run([*command, *flags], capture_output=True, text=True)
    *progress, last = done.stderr.splitlines()
    assert (done.returncode, "cannot be saved (File too large)" in last) == (1, True), last
    assert not [line for line in progress if "Traceback" in line or "ERROR" in line]
