"""Models on other corpora, with given cues, and exported."""

import json
import shutil
from pathlib import Path

import pytest

import negjax
from negjax.datasets import SAMPLE
from tests.helpers import annotated, sample

pytestmark = pytest.mark.usefixtures("shared_programs")

STORED = Path(__file__).parent / "stored/version_1"


def test_evaluating_a_model_equals_predicting_and_then_scoring(cli, tmp_path):
    run = shutil.copytree(STORED / "sherlock", tmp_path / "run")
    gold, predicted = SAMPLE / "test.conllup", tmp_path / "predicted.jsonl"
    cli("predict", f"--checkpoint={run}", f"--input={gold}", f"--output={predicted}")
    by_files = cli("evaluate", f"--gold={gold}", f"--system={predicted}", "--json").out
    at_once = cli("evaluate", f"--checkpoint={run}", "--dataset=sample", "--split=test", "--json")
    assert at_once.out == by_files

    cli("evaluate", f"--checkpoint={run}", "--dataset=sample", "--split=dev")
    negjax.write_report(tmp_path, tmp_path / "report", samples=10)
    matrix = (tmp_path / "report/tables.md").read_text().partition("Across corpora")[2]
    assert "| sample, dev | sample, test |" in matrix
    assert matrix.endswith(f" / {json.loads(by_files)['rows']['full_negation']['f1']:.1f} |\n")
    negjax.write_report(run / "evaluations", tmp_path / "only", samples=10)
    assert (tmp_path / "only/tables.md").read_text().endswith(matrix)


def test_given_cues_are_resolved_whatever_the_cue_pass_would_find(cli, tmp_path):
    negjax.write(
        [annotated("He <hardly> ate the cake , but did not leave .")], tmp_path / "in.jsonl"
    )
    command = "predict", f"--input={tmp_path / 'in.jsonl'}", "--output_format=markup", "--gold_cues"
    (line,) = cli(*command).out.splitlines()
    assert "{He} <hardly> {" in line
    refused = cli(*command, f"--checkpoint={STORED / 'graph_parser'}")
    assert (refused.status, "cannot be given its cues" in refused.err) == (2, True)


def test_input_without_cues_is_refused_with_the_advice_to_leave_out_gold_cues(cli, tmp_path):
    negjax.write([annotated("He did not leave .").unannotated()], tmp_path / "in.jsonl")
    command = "predict", f"--input={tmp_path / 'in.jsonl'}", "--output_format=markup"
    refused = cli(*command, "--gold_cues")
    assert (refused.status, "run it without --gold_cues" in refused.err) == (1, True)
    assert "<not>" in cli(*command).out


def test_raw_text_goes_to_brat_for_correction_and_comes_back(cli, tmp_path):
    text = "The letter\r\nnever arrived. It's  fine."
    assert (
        cli("predict", f"--text={text}", f"--output={tmp_path}", "--output_format=brat").status == 0
    )
    assert (tmp_path / "text.txt").read_bytes() == text.encode()
    first, second = negjax.read(tmp_path)
    assert [piece.text for piece in first.negations[0].scope] == ["The", "letter", "arrived"]
    assert second.negations == ()


@pytest.mark.parametrize("system", ["graph_parser", "two_pass"])
def test_an_exported_seed_or_ensemble_predicts_as_it_does_in_its_run(tmp_path, system):
    run, sentences = STORED / system, sample("test", 12)
    results = json.loads((run / "results.json").read_text())
    for ensemble in (False, True):
        folder = negjax.export_model(run, tmp_path / str(ensemble), ensemble=ensemble)
        expected = negjax.load(run, ensemble=ensemble).resolve(sentences)
        assert negjax.load(folder).resolve(sentences) == expected
    card = (tmp_path / "False/README.md").read_text(encoding="utf-8")
    (chosen,) = (seed for seed in results["seeds"] if seed["seed"] == results["chosen_seed"])
    assert f"seed {chosen['seed']}." in card
    assert f"{chosen['dev']['measures']['FN']:.2f} |" in card
    manifests = (tmp_path / "False").rglob("manifest.json")
    seeds = [x["seeds"] for x in map(json.loads, map(Path.read_text, manifests)) if "seeds" in x]
    assert seeds == [[chosen["seed"]]] * len(seeds) != []

    with pytest.raises(negjax.NegjaxError, match="this model has the seeds 1"):
        negjax.export_model(run, tmp_path / "other", seed=7)
    assert not (tmp_path / "other").exists()
