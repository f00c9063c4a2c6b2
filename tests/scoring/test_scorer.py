import json
from pathlib import Path

import pytest

import negjax
from negjax.scoring.arcs import arc_f1, count_arcs
from tests.helpers import annotated

CASES = Path(__file__).with_name("cases")
LARGE = ["perturbed-cues", "perturbed-mixed", "perturbed-scopes-events", "sherlock-sp06-dev"]


def numbered(first, last):
    return [path.stem for path in sorted(CASES.glob("*.gold"))][first - 1 : last]


def evaluate(cli, folder, name, *flags):
    expected = json.loads((folder / f"{name}.expected.json").read_text())
    files = (f"--{side}={folder / expected[f'{side}_file']}" for side in ("gold", "system"))
    return cli("evaluate", *files, *flags), expected


def check_against_official(cli, folder, name):
    result, expected = evaluate(cli, folder, name, "--json")
    ours = json.loads(result.out)
    assert ours["rows"] == expected["rows"]
    assert ours["sentences"] == expected["sentences"]
    assert (ours["nis"] is None) == (expected["nis"] is None)
    for key, value in (expected["nis"] or {}).items():
        assert ours["nis"][key] == pytest.approx(value, abs=1e-5)
    assert evaluate(cli, folder, name)[0].out == (folder / f"{name}.expected.txt").read_text()


@pytest.mark.parametrize("name", numbered(1, 15))
def test_matches_the_official_scorer(cli, name):
    check_against_official(cli, CASES, name)


@pytest.mark.parametrize("name", LARGE)
def test_matches_the_official_scorer_on_the_development_set(cli, corpora, name):
    folder = corpora.parent / "scorer-cases"
    if not folder.is_dir():
        pytest.skip("needs the official scorer's recorded results beside NEGJAX_DATA")
    check_against_official(cli, folder, name)


@pytest.mark.parametrize("name", numbered(16, 17))
def test_a_missing_closing_blank_line_changes_nothing(cli, tmp_path, name):
    for path in CASES.glob(f"{name}.*"):
        (tmp_path / path.name).write_text(path.read_text().rstrip("\n") + "\n\n")
    result, official = evaluate(cli, CASES, name, "--json")
    assert result.out == evaluate(cli, tmp_path, name, "--json")[0].out
    # Officially, case 16 loses its one error, and case 17 gains a sentence.
    key, change = ("negation_sentences_with_errors", 1) if "16" in name else ("sentences", -1)
    assert json.loads(result.out)["sentences"][key] == official["sentences"][key] + change


@pytest.mark.parametrize(
    ("name", "message"),
    list(zip(numbered(18, 20), [":1: the negation", ":1: word 2", ":5: found 9"], strict=True)),
)
def test_rejects_what_the_official_scorer_rejects(cli, name, message):
    result, _ = evaluate(cli, CASES, name)
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert f"{name}.system{message}" in result.err


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ([], "gold has 1 sentences and the system 0"),
        ([annotated("It rained")] * 2, "gold has 1 sentences and the system 2"),
        ([annotated("It")], "word 2 of this sentence is missing"),
        ([annotated("It rained").unannotated()], "no negation annotation"),
    ],
)
def test_files_must_line_up(system, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        negjax.score([annotated("It rained")], system)


def test_sentence_counts_add_up_to_the_table():
    name = CASES / "12-spurious-cue"
    report = negjax.score(negjax.read(f"{name}.gold"), negjax.read(f"{name}.system"))
    counts = report.sentence_counts()
    columns = zip(*counts["sentences"].values(), strict=True)
    totals = dict(zip(counts["columns"], map(sum, columns), strict=True))
    for column in ("gold", "system", "tp", "fp", "fn"):
        assert totals[f"scope_tokens.{column}"] == report.rows["scope_tokens"][column]
    assert totals["nis.matched"] == report.nis["matched_instances"]


def test_arc_f1_gives_no_credit_for_given_cues():
    gold, system = annotated("{It} <never> {[rains]}"), annotated("{It} <never> {rains}")
    assert arc_f1(*count_arcs(gold, system, gold_cues=False)) == pytest.approx(200 / 3)
    assert arc_f1(*count_arcs(gold, system, gold_cues=True)) == 50
