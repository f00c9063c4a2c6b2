import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import negjax
from negjax import Arc, Negation
from negjax.datasets import SAMPLE
from negjax.sherlock.features import features, observations
from negjax.sherlock.labels import flat_labels, labels_by_model
from negjax.sherlock.rebuilding import rebuild
from tests.helpers import annotated, as_flags, sample

FLAGS = {"system": "sherlock", "dataset": "sample", "syntax": True, "gold_cues": True}
FLAGS |= {"regularisation": "0.02:0.02,30:30", "crf_iterations": 20}


def there_and_back(sentence, stem_is_event=True):
    return rebuild(sentence.cues_only(), *labels_by_model(sentence).values(), stem_is_event)


def test_labels_mark_cues_events_and_the_token_after_a_scope():
    sentence = annotated(
        "So {it was} <not> {[lit]} , and unfit", "So it was not lit , and <un>{fit}"
    )
    assert flat_labels(sentence) == ["O", "N", "N", "CUE", "EVENT", "NSTOP", "O", "MCUE"]


@pytest.mark.parametrize(
    "lines",
    [
        ["If {it was} <not> {[lit]} , go ."],
        ["{a} <un>{[lit] lamp} fell"],
        ["{He is} <not> {unkind} .", "He is not <un>{[kind]} ."],
        ["<No> {oil} ; no wick .", "No oil ; <no> {wick} ."],
        # The second multi-word cue is the one that the original merged wrongly.
        ["<neither> {a} <nor> {b} ; by no means c", "neither a nor b ; <by> <no> <means> {c}"],
        ["nothing here"],
    ],
)
def test_negations_come_back_from_their_flat_labels(lines):
    assert there_and_back(annotated(*lines)) == annotated(*lines)


def test_a_stem_is_no_event_in_a_corpus_without_events():
    assert there_and_back(annotated("<u>{klar}"), stem_is_event=False) == annotated("<u>{klar}")


def test_the_heuristics_fill_a_gap_drop_an_opening_if_and_trust_only_given_cues():
    question = annotated("If it ever was <not> lit here").cues_only()
    scope, event = "N N O N O N CUE", "O O O O O EVENT EVENT"
    answer = rebuild(question, scope.split(), event.split(), True)
    assert answer == annotated("If {it ever was} <not> {[lit]} here")


@pytest.mark.parametrize(
    ("file", "least"),
    [
        ("stanford_paris/cdd", [95.65, 97.98, 97.91, 94.51]),
        ("stanford_paris/cde", [93.62, 97.11, 97.31, 92.46]),
        ("turku/cdd", [94.01, 97.66, 97.91, 92.88]),
        ("turku/cde", [92.44, 96.87, 96.70, 91.32]),
    ],
)
def test_gold_labels_lose_no_more_than_in_the_original(corpora, file, least):
    gold = negjax.read(corpora / f"conan_doyle/{file}.starsem.new")
    _, *found = negjax.score(gold, list(map(there_and_back, gold))).measures.values()
    assert [max(pair) for pair in zip(found, least, strict=True)] == found


def test_paths_run_through_any_graph():
    """*He* has two heads, *so* has none, and *x* and *y* are a cycle on their own."""
    sentence = annotated("He tried <not> leaving so x y")
    arcs = [(0, 2, "root"), (2, 1, "subj"), (4, 1, "agent"), (2, 4, "comp"), (4, 3, "neg")]
    columns = observations(sentence, [Arc(*arc) for arc in [*arcs, (6, 7, "a"), (7, 6, "b")]])
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    assert [(row["nodes"], row["path"]) for row in rows] == [
        ("3", "UPagentDOWNneg"),
        ("3", "DOWNcompDOWNneg"),
        ("CUE", "CUE"),
        ("2", "DOWNneg"),
        ("5", "UProotDOWNrootDOWNcompDOWNneg"),
        ("-1", "-1"),
        ("-1", "-1"),
    ]
    assert [rows[0][name] for name in ("relation", "head", "grandhead")] == [
        "subj,agent",
        "NN",
        "root",
    ]
    assert [row["right"] + row["left"] for row in rows[:5]] == ["2_", "1_", "00", "_1", "_2"]
    assert {len(set(token)) for token in features(sentence, [])} == {24}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A run made in a process of its own, which must not import JAX."""
    folder = tmp_path_factory.mktemp("sherlock")
    code = f"""
import sys, negjax
negjax.fit({str(folder)!r}, **{FLAGS!r})
negjax.load({str(folder)!r}).resolve(negjax.read({str(SAMPLE / "dev.conllup")!r}))
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run é")


def test_dev_chooses_the_regularisation_and_the_saved_model_gives_its_scores(cli, run):
    results = json.loads((run / "results.json").read_text())
    tried = [json.loads(line)["dev"] for line in (run / "metrics.jsonl").read_text().splitlines()]
    measures = results["seeds"][0]["dev"]["measures"]
    assert results["regularisation"] == {"scope": [0.02, 0.02], "event": [0.02, 0.02]}
    assert (len(tried), measures) == (4, max(tried, key=lambda scores: scores["FN"]))
    assert measures["ST"] > 70
    gold = sample("dev", longest=99)
    assert negjax.score(gold, negjax.load(run / "model").resolve(gold)).measures == measures
    again = cli("train", f"--flagfile={run}/train.flags", f"--output_dir={run}")
    assert "finished" in again.err
    assert "test: sherlock" in again.out


def test_it_can_do_without_lemmas_and_tags(tmp_path):
    negjax.fit(tmp_path, **FLAGS | {"lemmas": False, "tags": False, "regularisation": "0:0.1"})
    resolve, gold = negjax.load(tmp_path).resolve, sample("dev")
    bare = [replace(s, tokens=tuple(map(negjax.Token, s.forms))) for s in gold]
    assert [s.negations for s in resolve(bare)] == [s.negations for s in resolve(gold)]
    assert negjax.score(gold, resolve(gold)).measures["ST"] > 60


def test_gold_scopes_in_the_input_change_no_prediction(run):
    def swallowing(sentence):
        everything = tuple(negjax.Piece.of(i, form) for i, form in enumerate(sentence.forms))
        return sentence.with_negations(
            Negation(n.cue, everything, everything) for n in sentence.negations
        )

    gold, resolve = sample("dev", longest=99), negjax.load(run).resolve
    assert any(len(sentence.negations) > 1 for sentence in gold)
    assert resolve(gold) == resolve(map(swallowing, gold)) == resolve(s.cues_only() for s in gold)


def test_input_without_cues_or_syntax_is_refused(run):
    (sentence,) = sample("dev", 1)
    with pytest.raises(negjax.NegjaxError, match=r"needs syntax .* and cues"):
        negjax.load(run).resolve([replace(sentence, syntax=None, negations=None)])


def test_damaged_weights_are_refused_before_crfsuite_sees_them(run):
    path = run / "model/event.crfsuite"
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(negjax.NegjaxError, match=r"damaged \(event"):
        negjax.load(run)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"epochs": 3}, "--epochs=3 means nothing to --system=sherlock"),
        ({"system": "graph_parser"}, "means nothing to --system=graph_parser"),
        ({"gold_cues": False}, "takes its cues from one place"),
        ({"regularisation": "0.1"}, "pairs of numbers"),
        ({"regularisation": "0.1:nan"}, "pairs of numbers"),
    ],
)
def test_flags_that_do_not_fit_are_refused(cli, tmp_path, flags, message):
    result = cli("train", *as_flags(FLAGS | flags), f"--output_dir={tmp_path}")
    assert (result.status, message in result.err) == (2, True)


def test_a_model_that_needs_cues_cannot_supply_them(run, tmp_path):
    with pytest.raises(negjax.NegjaxError, match="this model finds no cues"):
        negjax.fit(tmp_path / "other", **FLAGS | {"gold_cues": False, "cue_checkpoint": run})
