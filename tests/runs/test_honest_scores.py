"""No score is taken on training data, and every table says which data it is about."""

import csv
import json
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import negjax
from negjax import datasets
from negjax.config import DataSettings
from negjax.runs.folder import RunFolder
from negjax.runs.run import _settled
from negjax.runs.settings import Settings
from tests.helpers import annotated, sample, with_chain

STORED = Path(__file__).parents[1] / "stored/version_1"


def results_in(folder):
    return json.loads(Path(folder, "results.json").read_text())


def rows_of(cli, *runs):
    assert cli("report", f"--runs={','.join(runs)}", "--output_dir=out", "--samples=10").status == 0
    with Path("out/scores.csv").open(encoding="utf-8", newline="") as file:
        return [x for x in csv.DictReader(file) if (x["measure"], x["split"]) == ("FN", "test")]


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        (
            "--train_file=train.conllup,test.conllup",
            "70 test sentences, of 70, that are also in the training",
        ),
        ("--train_file=train.conllup,some.jsonl", "8 test sentences, of 70"),
        ("--dev_file=train.conllup", "425 dev sentences"),
        ("--test_file=dev.conllup", "also in the dev data"),
    ],
)
def test_a_leak_between_splits_is_refused_with_the_count(train, flag, message):
    def upper_case(sentence):
        return replace(
            sentence, tokens=tuple(replace(x, form=x.form.upper()) for x in sentence.tokens)
        )

    negjax.write(map(upper_case, negjax.read("test.conllup")[::9]), "some.jsonl")
    result = train("run", flag)
    assert (result.status, message in result.err) == (1, True), result.err


def test_a_leak_is_refused_when_test_scores_are_added_unless_it_is_allowed(train):
    flag = "--train_file=train.conllup,test.conllup"
    assert train("run", flag, "--noscore_test").status == 0
    assert "70 test sentences" in train("run", flag).err
    assert train("run", flag, "--allow_overlap").status == 0
    assert results_in("run")["settings"]["allow_overlap"]


def test_a_few_stock_sentences_are_no_leak(train):
    stock = ["<No> .", "Thank you .", "Yes , sir .", "{I do} <not> {know what you mean} ."]
    negjax.write([with_chain(annotated(line)) for line in stock], "stock.jsonl")
    flags = (f"--{split}_file={split}.conllup,stock.jsonl" for split in ("train", "dev", "test"))
    assert train("run", *flags).status == 0


def test_a_model_is_not_scored_on_what_it_or_its_initial_model_learned(cli, train):
    train("run")
    negjax.write(negjax.read("train.conllup")[100:120], "part.starsem")
    for flags in (["--dataset=sample", "--split=train"], ["--gold=part.starsem"]):
        assert "in the training data of run" in cli("evaluate", "--checkpoint=run", *flags).err
    Path("best").symlink_to("run/model")
    assert "in the training data of best" in cli("evaluate", "--checkpoint=best", *flags).err
    scored = cli("evaluate", "--checkpoint=run", "--gold=test.conllup")
    assert scored.out.startswith("test.conllup, with gold cues\n")

    flags = "--train_file=dev.conllup", f"--dev_file={STORED}/train.jsonl", "--output_dir=next"
    warm = cli("train", f"--init_from={STORED}/extended", *flags)
    assert "also in the training data of --init_from" in warm.err


def test_a_model_of_negation_is_not_scored_on_speculation(cli, tmp_path):
    (tmp_path / "hedges.bio").write_text("It O\nmay B-SPEC\nrain B-USCO\n")
    result = cli(
        "evaluate", "--checkpoint=bundled", f"--gold={tmp_path}/hedges.bio", "--speculation"
    )
    assert (result.status, result.out, "finds negation" in result.err) == (2, "", True)


@pytest.mark.parametrize("copies", ["the same file", "shuffled", "a renamed document"])
def test_copies_stay_in_one_fold(tmp_path, copies):
    first = sample("train", 200, longest=99)
    second = random.Random(0).sample(first, 200) if copies == "shuffled" else first
    if copies == "a renamed document":
        first = [replace(x, document=f"{index // 20}") for index, x in enumerate(first)]
        second = [replace(x, document=f"copy of {x.document}") for x in first]
    negjax.write(first + second, tmp_path / "both.jsonl")
    for fold in (1, 2, 3):
        settings = DataSettings(train_file=tmp_path / "both.jsonl", folds=3, fold=fold)
        splits = datasets.load(settings).splits.values()
        distinct = [{sentence.forms for sentence in split} for split in splits]
        assert (sum(map(len, splits)), sum(map(len, distinct))) == (400, 200)


def test_the_documents_of_a_treebank_stay_whole_in_folds(tmp_path):
    sentences = [replace(x, document=f"d{i // 7}") for i, x in enumerate(sample("train", 140))]
    negjax.write(sentences, tmp_path / "ud.conllu")
    assert "# document" not in (tmp_path / "ud.conllu").read_text()
    splits = datasets.load(DataSettings(train_file=tmp_path / "ud.conllu", folds=3, fold=2)).splits
    assert sum(len({x.document for x in split}) for split in splits.values()) == 20


def test_without_a_dev_file_a_tenth_is_set_aside(tmp_path):
    negjax.write(sample("train", 200), tmp_path / "all.jsonl")
    splits = datasets.load(DataSettings(train_file=tmp_path / "all.jsonl")).splits
    assert {name: len(split) for name, split in splits.items()} == {"train": 180, "dev": 20}


@pytest.mark.parametrize("gold", ["dev.conllup", "dev.starsem"])
def test_compare_scores_runs_on_the_gold_that_is_given(cli, train, gold):
    assert train("run").out.startswith(
        "Scores on dev.conllup (dev) and test.conllup (test), with gold"
    )
    negjax.write(negjax.read("dev.conllup"), "dev.starsem")
    command = "compare", "--first=run", "--second=run", "--samples=10"
    compared = json.loads(cli(*command, f"--gold={gold}", "--json").out)
    summary = results_in("run")["summary"]
    dev, test = (summary[split]["FN"]["mean"] for split in ("dev", "test"))
    assert compared["measures"]["FN"]["first"] == pytest.approx(dev, abs=0.01) != test
    assert compared["second"] == {"name": "run", "data": f"{gold} (dev)", "cues": "gold"}
    assert cli(*command).out.startswith("first:  run, on test.conllup (test), with gold cues\n")
    for flags in (["--gold=train.conllup"], [f"--gold={gold}", "--split=test"]):
        refused = cli(*command, *flags)
        assert (refused.status, refused.out, "are not this run's" in refused.err) == (1, "", True)


def test_the_same_data_is_one_run_and_one_row_at_any_path(cli, train):
    train("run")
    Path("train.conllup").rename("moved.conllup")
    negjax.write(negjax.read("dev.conllup"), "dev.jsonl.gz")
    assert "finished" in train("run", "--train_file=./moved.conllup", "--dev_file=dev.jsonl.gz").err
    sample_flags = "--train_file=", "--dev_file=", "--test_file=", "--dataset=sample"
    assert "finished" in train("run", *sample_flags).err
    train("again", "--train_file=moved.conllup")
    assert len(rows_of(cli, "run", "again")) == 1


def test_each_row_names_its_test_set(cli, train):
    negjax.write(negjax.read("test.conllup")[:30], "short.conllup")
    train("whole")
    train("short", "--test_file=short.conllup")
    names = sorted(row["data"].partition(" (")[0] for row in rows_of(cli, "whole", "short"))
    assert names == [f"train.conllup, tested on {x}.conllup" for x in ("short", "test")]


def test_runs_that_once_had_the_same_name_have_their_own_rows_across_corpora(cli, train):
    for name, iterations in (("a", 2), ("b", 5)):
        train("parser", f"--crf_iterations={iterations}")
        cli("evaluate", "--checkpoint=parser", "--dataset=sample")
        cli("evaluate", "--checkpoint=parser", "--dataset=sample", "--output_dir=kept")
        Path("parser").rename(name)

    def models(*runs):
        rows_of(cli, *runs)
        matrix = Path("out/tables.md").read_text(encoding="utf-8").partition("Across corpora")[2]
        return [line.split(" | ")[1] for line in matrix.splitlines() if "| train.conllup" in line]

    assert models("a", "b") == ["a", "b"]
    assert len(set(models("kept"))) == 2
    shutil.copytree("a", "b", dirs_exist_ok=True)  # Its own scores are then those of lost weights.
    assert models("b") == ["b", "parser (other weights than in b)"]


def test_the_same_gold_is_one_column_at_any_path(cli, train):
    train("run")
    for gold in ("test.conllup", "./test.conllup", Path("test.conllup").absolute()):
        cli("evaluate", "--checkpoint=run", f"--gold={gold}")
    rows_of(cli, "run")
    matrix = Path("out/tables.md").read_text(encoding="utf-8").partition("Across corpora")[2]
    assert matrix.count("test.conllup") == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (
            "--learn_syntax --cues=predicted --trees=no_syntax --layers=sumoh,scatt,gcn",
            [f"stanford_paris/predicted_cues-no_syntax-{x}" for x in ("sumoh", "scatt", "gcn")],
        ),
        (
            "--grid=dataset=sample,conan_doyle/turku --sherlock",
            [
                "sample/sherlock",
                "turku/sherlock",
                "sample/predicted_cues-no_syntax/dataset=sample",
                "turku/predicted_cues-no_syntax/dataset=conan_doyle%2Fturku",
            ],
        ),
        (
            "--grid=train_file=a,b --sherlock",
            [
                f"own/{x}/train_file={y}"
                for x in ("sherlock", "predicted_cues-no_syntax")
                for y in "ab"
            ],
        ),
        ("--cues=predicted --trees=no_syntax --layers=sumoh,scatt", []),
        ("--nosyntax --nogold_cues", ["stanford_paris/predicted_cues-no_syntax"]),
        ("--train_file=a --datasets=sample,sfu", []),
        ("--train_file=a --grid=dataset=sample,sfu", []),
    ],
)
def test_a_sweep_has_every_requested_run_or_is_refused(cli, flags, expected):
    result = cli("sweep", *flags.split(), "--dry_run")
    assert (result.out.split(), result.status) == (expected, 0 if expected else 2)


def test_reusing_a_run_that_allowed_overlap_does_not_allow_it_again(tmp_path):
    run = json.loads((Path(__file__).parents[1] / "stored/version_2/two_pass/run.json").read_text())
    run["settings"]["allow_overlap"] = True
    run["given"].append("allow_overlap")
    (tmp_path / "run.json").write_text(json.dumps(run))
    settings = Settings.of(system="two_pass", reuse=str(tmp_path), vectors="none")
    assert not _settled(settings, RunFolder(tmp_path / "new"), overwrite=False).data.allow_overlap
