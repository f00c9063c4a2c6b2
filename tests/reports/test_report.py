import csv
import re
import shutil
import statistics
from pathlib import Path

import pytest

import negjax
from negjax import datasets, machine
from negjax.reports.errors import page_of
from negjax.reports.matrix import find_evaluations, matrix_tables
from negjax.reports.names import names_of
from negjax.reports.systems import pool, read_run
from negjax.runs import results
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings
from negjax.tasks.negation import NegationTask
from tests.helpers import sample

ROOT = Path(__file__).parents[2]


def make_run(folder, wrong_by_seed, **flags):
    """A finished run. Each seed drops the scopes of so many dev and test sentences."""
    settings = Settings.of(**{"dataset": "sample"} | flags)
    data = datasets.load(settings.data)
    gold = {split: sentences for split, sentences in data.splits.items() if split != "train"}
    by_seed = [
        {
            split: [s.cues_only() if i < count else s for i, s in enumerate(gold[split])]
            for split, count in zip(gold, wrong, strict=False)
        }
        for wrong in wrong_by_seed.values()
    ]
    task, run = NegationTask(), RunFolder(folder)
    description = {"id": None, "task": task.name, "main_measure": "FN", "settings": settings.flat()}
    description |= {"given": [], "fingerprints": data.fingerprints(), "inputs": {}}
    sources = {"sentences": data.source, "is_altered": False, "vectors": "none"}
    run.describe(description | {"sources": sources, "predictions": {}})
    run.write_predictions({split: task.render(x) for split, x in by_seed[0].items()})
    seeds = [
        {"seed": seed, "epoch": 1} | {x: task.score(gold[x], predicted[x]) for x in predicted}
        for seed, predicted in zip(wrong_by_seed, by_seed, strict=True)
    ]
    rest = {"environment": machine.environment(), "training_seconds": 1, "model": None}
    return run.finish(results.assemble(run.description(), seeds, None, **rest))


def scores_in(folder, measure="FN"):
    with (folder / "scores.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["measure"] == measure]
    return {(row["system"], row["recipe"], row["split"]): row for row in rows}


@pytest.fixture
def report(cli, tmp_path):
    def run(*flags):
        flags = f"--runs={tmp_path / 'runs'}", f"--output_dir={tmp_path / 'out'}", *flags
        return cli("report", "--samples=300", *flags)

    return run


def test_seeds_are_pooled_across_runs_and_chosen_on_dev_alone(report, tmp_path):
    first = make_run(tmp_path / "runs/a", {1: (30, 0), 2: (20, 10)})
    second = make_run(tmp_path / "runs/deep/b", {2: (20, 10), 3: (5, 40)}, seed=2)
    make_run(tmp_path / "runs/other", {1: (0, 0)}, epochs=7)
    make_run(tmp_path / "runs/unfinished", {9: (0, 0)})
    (tmp_path / "runs/unfinished/results.json").unlink()
    result = report()
    assert "unfinished has not finished" in result.err
    assert "repeats a seed" in result.err

    fns = [seed["test"]["measures"]["FN"] for seed in (*first["seeds"], second["seeds"][1])]
    rows = scores_in(tmp_path / "out")
    row = rows["no syntax", "", "test"]
    assert (row["seeds"], float(row["chosen"])) == ("3", min(fns))
    assert rows["no syntax", "'--epochs=7", "test"]["sd"] == ""
    spread = f"{statistics.fmean(fns):.2f} ± {statistics.stdev(fns):.2f}"
    assert spread in (tmp_path / "out/tables.md").read_text(encoding="utf-8")
    assert spread.replace("±", r"$\pm$") in (tmp_path / "out/tables.tex").read_text("utf-8")
    assert (tmp_path / "out/predicted_cues.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out/predicted_cues.pdf").read_bytes().startswith(b"%PDF")
    assert sorted(result.out.split()) == sorted(map(str, (tmp_path / "out").glob("[!.]*")))


def test_the_papers_two_tests_mark_wins_and_losses(report, tmp_path):
    gold = {"gold_cues": True, "syntax": True}
    make_run(tmp_path / "runs/sherlock", {None: (40, 0)}, system="sherlock", **gold)
    make_run(tmp_path / "runs/best_on_dev", {1: (0, 40)}, graph_layer="scatt", **gold)
    make_run(tmp_path / "runs/best_on_test", {1: (20, 0)}, graph_layer="sumoh", **gold)
    make_run(tmp_path / "runs/gcn", {1: (10, 0)}, syntax=True)
    make_run(tmp_path / "runs/plain", {1: (10, 40)})
    make_run(tmp_path / "runs/other_recipe", {1: (0, 70)}, epochs=7)
    report()
    marks = {key: row["mark"] for key, row in scores_in(tmp_path / "out").items() if row["mark"]}
    assert marks == {
        ("scatt, syntax", "", "dev"): "*",
        ("sherlock", "", "dev"): "°",
        ("scatt, syntax", "", "test"): "°",
        ("sherlock", "", "test"): "*",
        ("gcn, syntax", "", "test"): "*",
        ("no syntax", "", "test"): "°",
    }


def test_every_test_that_is_left_out_has_its_reason(report, tmp_path):
    make_run(tmp_path / "runs/gcn", {1: (10, 0)}, syntax=True, epochs=7)
    make_run(tmp_path / "runs/plain", {1: (10, 40)}, epochs=7, dropped_vector=True)
    make_run(tmp_path / "runs/gold", {1: (0, 0)}, gold_cues=True)
    untested = {"epochs": 9, "score_test": False, "lstm_size": 3}
    make_run(tmp_path / "runs/tuned_gcn", {1: (10,)}, syntax=True, **untested)
    make_run(tmp_path / "runs/tuned_plain", {1: (10,)}, **untested)
    for text in (report().err, (tmp_path / "out/tables.md").read_text("utf-8")):
        text = text.replace("\\", "")
        assert "only one of the two has each of these: --dropped_vector" in text
        assert "There is no run of SHERLOCK" in text
        assert "tuned_plain have no test set in common" in text


def test_seeds_of_different_precisions_are_not_pooled(report, tmp_path):
    make_run(tmp_path / "runs/a", {1: (10, 0)}, precision="bfloat16")
    report()
    assert {key[1] for key in scores_in(tmp_path / "out")} == {""}
    make_run(tmp_path / "runs/b", {2: (10, 0)}, precision="native")
    report()
    recipes = {key[1] for key in scores_in(tmp_path / "out")}
    assert recipes == {"'--precision=bfloat16", "'--precision=native"}


def test_a_two_pass_parser_has_its_own_rows_and_test_and_leaves_the_papers_alone(report, tmp_path):
    gold = {"gold_cues": True, "syntax": True}
    make_run(tmp_path / "runs/sherlock", {None: (40, 40)}, system="sherlock", **gold)
    make_run(tmp_path / "runs/gcn", {1: (20, 20)}, **gold)
    run = make_run(tmp_path / "runs/two", {1: (0, 0), 2: (0, 9)}, system="two_pass", **gold)
    report()
    marks = {key[0] for key, row in scores_in(tmp_path / "out").items() if row["mark"]}
    assert marks == {"gcn, syntax", "sherlock"}
    text = (tmp_path / "out/tables.md").read_text("utf-8")
    assert "two-pass, BiLSTM, gcn, syntax less gcn, syntax" in text
    mean = re.search(r"\| mean \|(.*)", text)[1].split("|")
    assert float(mean[5]) == pytest.approx(run["summary"]["test"]["FN"]["mean"], abs=0.01)


def test_data_or_vectors_of_one_name_are_told_apart_and_other_files_passed_over(report, tmp_path):
    paths = {f"{split}_file": str(tmp_path / f"{split}.conllup") for split in ("train", "dev")}
    for count in (30, 40):
        for split in ("train", "dev"):
            negjax.write(sample(split, count), paths[f"{split}_file"])
        make_run(tmp_path / f"runs/{count}/gcn", {1: (0,)}, syntax=True, **paths)
        make_run(tmp_path / f"runs/{count}/plain", {1: (count,)}, **paths)
    copy = shutil.copytree(tmp_path / "runs/30/plain", tmp_path / "runs/glove") / "results.json"
    copy.write_text(copy.read_text("utf-8").replace('"vectors": "none"', '"vectors": "GloVe"'))
    (tmp_path / "runs/results.json").write_text("[]")
    assert "results.json is not from a run of negjax" in report().err
    with (tmp_path / "out/scores.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["measure"] == "FN"]
    assert len({(row["data"], row["system"], row["recipe"]) for row in rows}) == len(rows) == 5
    assert "*" in {row["mark"] for row in rows}


def test_a_tuning_run_has_no_test_scores_and_no_plot(report, tmp_path):
    make_run(tmp_path / "runs/a", {1: (9,), 2: (5,)}, score_test=False)
    assert "cues.png" not in report().out
    assert list(scores_in(tmp_path / "out")) == [("no syntax", "", "dev")]


def test_the_errors_are_those_of_the_best_run_on_dev_while_its_data_is_there(report, tmp_path):
    paths = {f"{split}_file": str(tmp_path / f"{split}.conllup") for split in ("train", "dev")}
    for split in ("train", "dev"):
        negjax.write(sample(split, 30), paths[f"{split}_file"])
    make_run(tmp_path / "runs/better", {1: (5,)}, **paths)
    make_run(tmp_path / "runs/worse", {1: (20,)}, epochs=7, **paths)
    for flags, name in (([], "better"), ([f"--errors_of={tmp_path}/runs/worse"], "worse")):
        report(*flags)
        assert f"runs/{name}, dev</h1>" in (tmp_path / "out/errors.html").read_text("utf-8")

    negjax.write([s.cues_only() for s in sample("dev", 30)], paths["dev_file"])
    result = report()
    assert result.status == 0
    assert "has changed" in result.err
    assert not (tmp_path / "out/errors.html").exists()  # It was about the earlier data.
    assert report(f"--errors_of={tmp_path}/runs/worse").status == 1


def test_bad_input_gets_one_line_and_no_report(report, tmp_path):
    assert "there is no finished run here" in report().err
    make_run(tmp_path / "runs/a", {1: (0, 0)})
    assert "Choose dev or test" in report("--errors_split=train").err
    (tmp_path / "runs/a/results.json").write_text("{")
    assert "results.json: this file is damaged" in report().err
    assert not (tmp_path / "out").exists()


def test_the_published_tables_are_those_of_the_published_runs(tmp_path, monkeypatch):
    def without_bootstrap(path):
        text = re.sub(r"## Significance.*?## ", "", path.read_text("utf-8"), flags=re.DOTALL)
        return re.sub("[*°]", "", text)

    shutil.copytree(ROOT / "experiments/results", tmp_path / "experiments/results")
    for metrics in tmp_path.rglob("metrics.jsonl"):  # Their learning curves are slow to draw.
        metrics.unlink()
    monkeypatch.chdir(tmp_path)
    negjax.write_report("experiments/results", "out", samples=1)
    ours, published = Path("out/tables.md"), ROOT / "docs/report/tables.md"
    assert without_bootstrap(ours) == without_bootstrap(published), "Run make results."


def test_the_published_matrix_is_that_of_the_kept_scores():
    (table,) = matrix_tables(find_evaluations([ROOT / "experiments/across_corpora"]))
    page = (ROOT / "docs/results.md").read_text("utf-8")
    assert len(table.rows) == 4
    for _, _, bioscope, conan_doyle, sfu in table.rows:
        assert f"| {conan_doyle} | {bioscope} | {sfu} |" in page


def test_a_row_is_named_by_what_sets_it_apart_or_by_the_user(report, tmp_path):
    shared = {"batch_size": 9, "lstm_size": 3}
    make_run(tmp_path / "runs/long", {1: (0, 0)}, **shared)
    make_run(tmp_path / "runs/short", {1: (0, 0)}, epochs=7, **shared)
    make_run(tmp_path / "runs/a=1,b=2", {1: (0, 0)}, epochs=7, cue_lexicon=True, **shared)
    make_run(tmp_path / "runs/gcn", {1: (0, 0)}, syntax=True, **shared)
    assert report(f"--names={tmp_path}/runs/a=1,b=2=Ours, k=2").status == 0
    names = {row["name"] for row in scores_in(tmp_path / "out").values()}
    assert names == {
        "no syntax (epochs=200, no cue_lexicon)",
        "no syntax (epochs=7, no cue_lexicon)",
        "Ours, k=2",
        "gcn, syntax",
    }
    assert "| Ours, k=2 |" in (tmp_path / "out/tables.md").read_text("utf-8")
    assert "none of the runs" in report(f"--names={tmp_path}=A").err
    assert "two rows" in report(f"--names={tmp_path}/runs/long=A,{tmp_path}/runs/short=A").err
    assert "Write it as" in report("--names=nowhere=A").err
    for name in ("en", "de"):
        make_run(tmp_path / name, {1: (0, 0)}, vectors=f"{name}/v.txt")
    names = names_of(pool(read_run(tmp_path / name) for name in ("en", "de")), {})
    assert list(names.values()) == ["no syntax (vectors=en/v.txt)", "no syntax (vectors=de/v.txt)"]


def test_the_errors_of_two_runs_are_compared_only_on_the_same_sentences(tmp_path):
    for name, wrong in (("a", 0), ("b", 20)):
        make_run(tmp_path / name, {1: (wrong, 0)})
    runs = [read_run(tmp_path / name) for name in "ab"]
    page = page_of(runs, "dev")
    assert "Only the first is right: word" in page
    assert "Only the second is right:" not in page
    negjax.write(sample("train", 100), tmp_path / "own.conllup")
    make_run(tmp_path / "c", {1: (0,)}, train_file=str(tmp_path / "own.conllup"))
    with pytest.raises(negjax.NegjaxError, match="Compare two runs on the same data"):
        page_of([runs[0], read_run(tmp_path / "c")], "dev")
