import random
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import negjax
from negjax import Token, project_negations
from negjax.annotation.alignment import needleman_wunsch
from tests.helpers import annotated, sample

ORIGINAL_DEV = "conan_doyle/original/SEM-2012-SharedTask-CD-SCO-dev-09032012.txt"


def project(source, target, text=None, uncovered=None):
    """Projects onto the bare words of `target`, and checks that its own markup comes back."""
    wanted = [annotated(x).unannotated() if x == uncovered else annotated(x) for x in target]
    result = project_negations([*map(annotated, source)], [s.unannotated() for s in wanted], text)
    assert [s.negations for s in result.sentences] == [s.negations for s in wanted]
    return result


def spans(sentence, text):
    return [None if t.start is None else text[t.start : t.end] for t in sentence.tokens]


PAIRS = {
    "sub-token": ("{I ca} <n't> {[go]} .", "{I ca}<n\u2019t> {[go]} ."),
    "multi-token": ("{I} <cannot> {[go]} .", "{I} <can> <not> {[go]} ."),
    "affix": ("{a} <un>{[lit] well-kept lamp}", "{a} <un> {[lit] well - kept lamp}"),
    "suffix": ("{He sat} {help}<less>ly .", "{He sat help}<less>ly."),
    "quotes": ("`` <No> {one} -- ever ... ''", "\u201c <No> {one} \u2014 ever \u2026 \u201d"),
    "brackets": ("<not> {this -LRB- or that -RRB-}", "<not> {this ( or that )}"),
    "case and accents": ("<No> {caf\u00e9 \ufb01ts} .", "<NO> {CAFE\u0301 FITS} ."),
    "spelling": ("{It has} <no> {colour} at all .", "{It has} <no> {color} at all ."),
    "no spaces": ("<\u4e0d> {[\u53bb]} \u3002", "<\u4e0d>{[\u53bb]}\u3002"),
}


@pytest.mark.parametrize("pair", PAIRS.values(), ids=PAIRS)
@pytest.mark.parametrize("step", [1, -1], ids=["there", "back"])
def test_a_negation_survives_other_tokens(pair, step):
    source, target = pair[::step]
    result = project([source], [target])
    assert (result.before, result.after, result.problems) == (1, 1, [])


def test_joined_sentences_keep_both_negations():
    joined = annotated("{It is} <not> {lit} . No oil .", "It is not lit . <No> {oil} .")
    source = [annotated("{It is} <not> {lit} ."), annotated("<No> {oil} .")]
    assert project_negations(source, [joined.unannotated()]).sentences == [joined]


def test_a_cut_is_reported_and_the_negation_stays_with_its_cue():
    result = project(["{Mr. Ash did} <not> {[come]} ."], ["Mr.", "{Ash did} <not> {[come]} ."])
    assert result.problems == [
        "sentence 1: the negation 'not' is cut by a sentence boundary, and loses 'Mr.'."
    ]


def test_a_gap_that_one_token_cannot_hold_is_reported():
    result = project_negations([annotated("{I} <not> {go}")], [annotated("Inotgo")])
    assert result.sentences == [annotated("{I<not>go}")]
    assert "has a gap inside a token, which is filled to give 'Inotgo'" in result.problems[0]


def test_another_word_in_the_place_of_a_cue_is_reported():
    source = annotated("{I do} <not> {know the way to the station} .")
    result = project_negations([source], [annotated("I do now know the way to the station .")])
    assert result.problems == [
        "sentence 1: the negation 'not' has a different cue in the other text: 'now'."
    ]


def test_offsets_that_go_stale_near_the_end_are_not_believed_there():
    gold = sample("dev", 60)
    lines = [" ".join(sentence.forms) for sentence in gold]
    placed = project_negations(gold, gold, "\n".join(lines)).sentences
    edited = "\n".join([*lines[:-3], "", "", *lines[-3:]])
    result = project_negations(gold, placed, edited)
    assert any(sentence.negations for sentence in gold[-3:])
    assert [s.negations for s in result.sentences] == [s.negations for s in placed]
    assert all(spans(s, edited) == list(s.forms) for s in result.sentences)


def test_a_missing_word_is_reported():
    source = "{The old brass lamp was} <never> {lit} again ."
    result = project([source], ["{The brass lamp was} <never> {lit} again ."])
    assert "loses words that the other text lacks: 'old'" in result.problems[0]


def test_a_negation_in_a_missing_sentence_is_lost_not_put_on_a_stranger():
    before, after = "The evening train was very late .", "We walked home through the fields ."
    stranger = "A knot in the rope had come undone somehow , said the guard ."
    result = project(
        [before, "{She did} <not> {mind} .", after], [before, stranger, after], None, stranger
    )
    assert (result.before, result.after) == (1, 0)
    assert "'not' is lost" in result.problems[0]
    assert "does not cover this sentence (1 in all)" in result.problems[1]


def test_a_heading_does_not_steal_a_word_that_it_shares():
    first, second = "We went in to dinner at eight .", "{The lamp was} <not> {lit} that night ."
    project([first, second], [first, "The Second Chapter", second], uncovered="The Second Chapter")


def test_tokens_get_offsets_into_the_raw_text():
    text = "LICENCE: do not copy.\n\n  \u201cI can\u2019t\ngo\u201d\u2014so (he) said.\n\nTHE END"
    line = "`` {I ca} <n't> {go} '' -- so -LRB- he -RRB- said ."
    (sentence,) = project([line], [line], text).sentences
    assert (
        " ".join(spans(sentence, text)) == "\u201c I ca n\u2019t go \u201d \u2014 so ( he ) said ."
    )


@pytest.mark.parametrize("shift", [0, 3], ids=["right", "into another text"])
def test_a_parsers_offsets_are_used_if_they_fit(shift):
    text = "I do know that he and she and we all paid GBP today, not before."
    forms = text.replace(",", " ,").replace(".", " .").split()
    source = annotated(" ".join(forms).replace("GBP", "{GBP}").replace("not", "<not>"))
    placed = project_negations([source], [source], text).sentences[0]
    tokens = [
        Token(t.form.replace("GBP", "\u00a3"), start=t.start + shift, end=t.end)
        for t in placed.tokens
    ]
    (result,) = project_negations([source], [replace(placed, tokens=tuple(tokens))], text).sentences
    assert [piece.text for piece in result.negations[0].scope] == ["\u00a3"]
    assert (spans(result, text)[11] == "GBP") == (shift == 0)  # Alignment finds only one letter.
    assert spans(result, text)[14] == "not"


def test_a_long_text_that_repeats_itself_and_has_other_matter_aligns_exactly():
    sentences = sample("train", 150, longest=99) * 4
    other = [sentence.unannotated() for sentence in sample("dev", longest=99)]
    onto = [*other[:30], *sentences[:200], *other[30:], *sentences[200:]]
    result = project_negations(sentences, [sentence.unannotated() for sentence in onto])
    assert [s.negations for s in result.sentences] == [s.negations for s in onto]


def test_memory_is_a_few_arrays_and_not_an_object_for_each_character():
    sentences = sample("train", 150)
    text = "HEADING\n" + "\n".join(" ".join(sentence.forms) for sentence in sentences)
    project_negations(sentences, sentences, text)  # This fills the caches.
    tracemalloc.start()
    try:
        project_negations(sentences, sentences, text)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak / len(text) < 200


@pytest.mark.parametrize("end", [10**12, 2000], ids=["past the text", "far too long"])
def test_an_impossible_offset_is_not_believed(end):
    text = "I do not know that he and she and we all paid." + " " * 2000
    source = annotated("{I do} <not> {know} that he and she and we all paid .")
    (placed,) = project_negations([source], [source], text).sentences
    onto = replace(placed, tokens=(replace(placed.tokens[0], end=end), *placed.tokens[1:]))
    assert project_negations([source], [onto], text).sentences == [placed]


def test_needleman_wunsch_finds_the_best_of_all_alignments():
    def value(pairs, ours, theirs, gaps):
        total, last = 0, (-1, -1)
        for i, j in [*pairs, (len(ours), len(theirs))]:
            total -= 4 * (i > last[0] + 1) + min(gaps[last[0] + 1], gaps[i]) * (j > last[1] + 1)
            total += 0 if i == len(ours) else 2 if ours[i] == theirs[j] else -1
            last = i, j
        return total

    def alignments(i, j, rows, columns):
        yield []
        for pair in ((a, b) for a in range(i, rows) for b in range(j, columns)):
            yield from (
                [pair, *rest] for rest in alignments(pair[0] + 1, pair[1] + 1, rows, columns)
            )

    rng = random.Random(0)
    for _ in range(40):
        ours, theirs = ("".join(rng.choices("abc", k=rng.randint(1, 6))) for _ in range(2))
        problem = ours, theirs, np.array(rng.choices([1, 3, 4], k=len(ours) + 1))
        best = max(value(pairs, *problem) for pairs in alignments(0, 0, len(ours), len(theirs)))
        assert value(needleman_wunsch(*problem), *problem) == best


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--annotations=gold.jsonl"], "--onto or --raw_text is needed"),
        (["--annotations=bare.jsonl", "--onto=gold.jsonl"], "no negation annotation to project"),
        (["--annotations=gold.jsonl", "--onto=other.jsonl"], "none of these sentences occurs"),
        (["--annotations=gold.jsonl", "--onto=bare.jsonl", "--output=gold.jsonl"], "input too"),
    ],
)
def test_the_command_refuses_what_it_cannot_project(cli, tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    gold = annotated("{It was} <not> {lit} .")
    for name, sentence in {
        "gold": gold,
        "bare": gold.unannotated(),
        "other": annotated("Rain fell"),
    }.items():
        negjax.write([sentence], f"{name}.jsonl")
    result = cli("project", *flags)
    assert (result.status > 0, result.out) == (True, "")
    assert message in result.err


@pytest.mark.parametrize("parser", ["stanford_paris", "turku"])
def test_the_original_annotation_projects_to_the_published_one(cli, corpora, tmp_path, parser):
    folder, output = corpora / "conan_doyle" / parser, tmp_path / "projected.starsem"
    flags = f"--annotations={corpora / ORIGINAL_DEV}", f"--onto={folder}/cdd.epe+"
    assert "173 before, 173 after" in cli("project", *flags, f"--output={output}").err
    covered = [sentence for sentence in negjax.read(output) if sentence.negations is not None]
    published = negjax.read(folder / "cdd.starsem.new")
    assert 0 < len(published) - len(covered) <= 2  # The original lacks the story's last lines.
    report = negjax.score(published[: len(covered)], covered)
    assert report.measures["FN"] == 100


def test_the_original_annotation_aligns_to_the_raw_story(cli, corpora, tmp_path):
    raw, output = corpora / "conan_doyle/raw/wisteria_2343.txt", tmp_path / "aligned.jsonl"
    cli(
        "project",
        f"--annotations={corpora / ORIGINAL_DEV}",
        f"--raw_text={raw}",
        f"--output={output}",
    )
    text, sentences = raw.read_text(encoding="utf-8"), negjax.read(output)
    assert negjax.score(negjax.read(corpora / ORIGINAL_DEV), sentences).measures["FN"] == 100
    for sentence in sentences:
        words = [
            pair
            for pair in zip(sentence.forms, spans(sentence, text), strict=True)
            if pair[0].isalpha()
        ]
        assert [form for form, _ in words] == [span for _, span in words]
