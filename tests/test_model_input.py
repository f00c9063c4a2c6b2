"""A model is not given input that it cannot use."""

from dataclasses import replace
from pathlib import Path

import pytest

import negjax
from negjax import Arc
from tests.helpers import TINY, annotated, sample

pytestmark = pytest.mark.usefixtures("shared_programs")
FAULTY = Path(__file__).parent / "formats/faulty_inputs"
STORED = Path(__file__).parent / "stored"
SHERLOCK = {"system": "sherlock", "gold_cues": True, "syntax": True, "regularisation": "0.1:0.1"}
SHERLOCK |= {"crf_iterations": 10}
GOLD = sample("dev", 12)


@pytest.fixture(scope="module")
def sherlock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sherlock")
    negjax.fit(folder, **SHERLOCK, dataset="sample")
    return folder


@pytest.fixture(scope="module", params=["parser", "sherlock"])
def resolver(request, sherlock, shared_programs):
    return negjax.load(sherlock if request.param == "sherlock" else STORED / "version_1/extended")


def with_arcs(sentence, change):
    return replace(sentence, syntax=tuple(filter(None, map(change, sentence.syntax))))


def with_tokens(sentence, change):
    return replace(sentence, tokens=tuple(map(change, sentence.tokens)))


def with_upos_as_xpos(sentences):
    return [with_tokens(x, lambda token: replace(token, tag=token.upos)) for x in sentences]


def test_a_root_that_heads_itself_gives_the_answer_of_head_0(resolver):
    looped = [with_arcs(x, lambda arc: arc._replace(head=arc.head or arc.dependent)) for x in GOLD]
    answers = resolver.resolve(looped)
    assert [x.negations for x in answers] == [x.negations for x in resolver.resolve(GOLD)]
    assert [x.syntax for x in answers] == [x.syntax for x in looped]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda arc: arc if arc.head else None, "no word is the root"),
        (lambda arc: arc._replace(head=arc.head or 1), "no word is the root"),
        (lambda arc: None if arc.head else arc, "only 1 of 9 words have a head"),
        (lambda arc: arc._replace(head=0), "every word is a root"),
        (lambda arc: arc._replace(head=1) if arc.dependent == 1 else arc, "its own head"),
    ],
)
def test_one_sentence_without_a_tree_is_refused_by_name(resolver, change, message):
    sentence = next(x for x in sample("dev") if len(x.tokens) == 9 and x.syntax[0].head)
    with pytest.raises(negjax.NegjaxError, match=f"{sentence.where}: .*{message}"):
        resolver.resolve([*GOLD, with_arcs(sentence, change)])


def test_a_graph_with_several_heads_need_not_have_a_root(resolver):
    graph = replace(annotated("x <not> z"), syntax=(Arc(1, 2, "ARG1"), Arc(3, 2, "ARG2")))
    assert len(resolver.resolve([*GOLD, graph])) == 13
    with pytest.raises(negjax.NegjaxError, match="no word is the root"):
        resolver.resolve([graph] * 3)


@pytest.mark.parametrize("count", [1, 12])
def test_another_tag_set_is_refused_with_examples_of_both(resolver, count):
    with pytest.raises(negjax.NegjaxError, match=r"such as .*NOUN.* tags such as .*VB.*--upos"):
        resolver.resolve(with_upos_as_xpos(GOLD[:count]))


def test_a_stored_sherlock_refuses_another_tag_set_too():
    with pytest.raises(negjax.NegjaxError, match="unknown to the model"):
        negjax.load(STORED / "version_1/sherlock").resolve(with_upos_as_xpos(GOLD))


@pytest.mark.parametrize("flags", [SHERLOCK, TINY])
def test_a_run_is_refused_if_its_test_set_has_another_tag_set(tmp_path, flags):
    negjax.write(with_upos_as_xpos(GOLD), tmp_path / "test.jsonl")
    files = {"train_file": STORED / "version_1/train.jsonl", "test_file": tmp_path / "test.jsonl"}
    with pytest.raises(negjax.NegjaxError, match=r"test\.jsonl:1: .*unknown to the model"):
        negjax.fit(tmp_path / "run", **flags, **files)


@pytest.mark.parametrize("flags", [SHERLOCK, TINY | {"epochs": 1, "characters": False}])
def test_training_on_upos_equals_training_on_those_tags_in_xpos(tmp_path, flags):
    def without_xpos(sentences):
        return [with_tokens(x, lambda token: replace(token, tag=None)) for x in sentences]

    answers = []
    for upos, change in ((True, without_xpos), (False, with_upos_as_xpos)):
        negjax.write(change(sample("train", 60)), tmp_path / "train.jsonl")
        negjax.fit(tmp_path / str(upos), **flags, upos=upos, train_file=tmp_path / "train.jsonl")
        predicted = negjax.load(tmp_path / str(upos)).resolve(change(GOLD))
        metrics = (tmp_path / str(upos) / "metrics.jsonl").read_text()
        answers.append(([x.negations for x in predicted], metrics.partition('"dev"')[0]))
    assert answers[0] == answers[1]
    assert "upos" in negjax.load(tmp_path / "True").needs
    with pytest.raises(negjax.NegjaxError, match=r"needs tags .*--upos"):
        negjax.load(tmp_path / "False").resolve(without_xpos(GOLD))


@pytest.mark.parametrize("name", ["one_untagged", "self_root"])
def test_an_ordinary_treebank_file_is_predicted(cli, name, monkeypatch):
    monkeypatch.setattr("negjax.text.resolving._CHARACTERS_PER_BATCH", 1)
    path = FAULTY / f"{name}.conllu"
    result = cli("predict", f"--checkpoint={STORED}/version_1/extended", f"--input={path}")
    assert (result.status, result.out.count("# negations")) == (0, len(negjax.read(path)))


@pytest.mark.parametrize("column", ["tag", "lemma"])
def test_a_column_that_is_mostly_empty_is_refused(resolver, column):
    def first_word_only(sentence):
        rest = (replace(token, **{column: None}) for token in sentence.tokens[1:])
        return replace(sentence, tokens=(sentence.tokens[0], *rest))

    with pytest.raises(negjax.NegjaxError, match=f"needs {column}s"):
        resolver.resolve(map(first_word_only, GOLD))


@pytest.mark.parametrize(
    "given",
    [
        ["It", "never", "came"],
        [["It", "never"]],
        "It never came",
        GOLD[0],
        None,
        [negjax.Sentence("1", None, ("It", "never"))],
    ],
)
def test_words_in_place_of_sentences_are_refused_with_an_example(resolver, given, tmp_path):
    calls = (
        resolver.resolve,
        lambda x: negjax.score(x, x),
        lambda x: negjax.write(x, tmp_path / "a.jsonl"),
    )
    for call in calls:
        with pytest.raises(negjax.NegjaxError, match=r"To pass words, write .*negjax\.Token"):
            call(given)
