import random
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

import negjax
from negjax import Token
from negjax.scoring import mistakes
from negjax.views import arcs
from negjax.views.error_page import comparison_page, error_page
from tests.helpers import annotated, sample


@pytest.mark.parametrize(
    ("gold", "system", "kind", "outcome"),
    [
        ("{I} <never> {[ran]}", "I never ran", mistakes.WORD, mistakes.MISSED),
        ("invaluable", "<in>{valuable}", mistakes.AFFIX, mistakes.SPURIOUS),
        ("<by> <no> <means>", "by <no> means", mistakes.MULTIWORD, mistakes.WRONG_CUE),
        ("{I} <never> {[ran]}", "I <never> {ran}", mistakes.WORD, mistakes.SHORT),
        ("I <never> {ran}", "{I} <never> {ran}", mistakes.WORD, mistakes.LONG),
        ("I <never> {ran}", "{I} <never> ran", mistakes.WORD, mistakes.SHIFTED),
        ("{a} <un>{[lit]}", "{a} <un>{lit}", mistakes.AFFIX, mistakes.WRONG_EVENT),
        ("<never> {ran} .", "<never> {ran .}", mistakes.WORD, mistakes.RIGHT),
    ],
)
def test_each_kind_of_mistake(gold, system, kind, outcome):
    (verdict,) = mistakes.verdicts(annotated(gold), annotated(system))
    assert (verdict.cue_kind, verdict.outcome) == (kind, outcome)


def test_the_pages_counts_agree_with_the_official_scorer():
    gold, rng = sample("dev", longest=99), random.Random(0)
    system = [rng.choice([s, s.cues_only(), s.with_negations(())]) for s in gold]
    page, row = error_page("t", gold, system), negjax.score(gold, system).rows["full_negation"]
    assert re.search(f"<th>Right<.*<td>{row['tp']}</table>", page)
    assert 0 < row["tp"] < row["gold"] == page.count("<article>")
    assert set(re.findall('href="#(.*?)"', page)) == set(re.findall('id="(.*?)"', page))


def test_affixes_and_neighbours_are_highlighted():
    sentence = annotated("{It was} <un>{[lit]} then")
    assert arcs.highlighted(sentence.forms, sentence.negations[0]) == (
        '<span class="scope">It was</span> <span class="cue">un</span>'
        '<span class="event">lit</span> then'
    )


def test_only_arcs_that_one_side_lacks_are_dashed():
    gold, system = annotated("{I} <never> {[ran]} far"), annotated("{I} <never> {[ran] far}")
    diagram = arcs.diagram(gold.forms, gold.negations[0], system.negations[0])
    assert (diagram.count("<path"), diagram.count("differs")) == (7, 1)


def test_markup_in_the_input_stays_text():
    evil, tags = '"><script>alert(1)</script>', set()
    plain = annotated("<no> x")
    sentence = replace(plain, id=evil, document=evil, tokens=(plain.tokens[0], Token(evil)))
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(error_page(evil, [sentence], [sentence]))
    assert "svg" in tags
    assert "script" not in tags


def test_two_systems_are_compared_by_kind_of_cue_and_length_of_scope():
    lines = [  # The gold standard, the first system and the second.
        ("{it is} <not> {so}", "{it is} <not> {so}", "it is <not> {so}"),
        ("{a b c d e} <un>{lit}", "a b c d e unlit", "{a b c d e} <un>{lit}"),
        ("<No> !", "<No> !", "<No> !"),
        ("not only", "<not> only", "not only"),
        ("no doubt", "<no> doubt", "<no> {doubt}"),
    ]
    gold, *systems = ([annotated(x) for x in side] for side in zip(*lines, strict=True))
    page = comparison_page(["<a>", "b"], gold, systems)
    by_cue, by_length = (
        [re.findall(r"<td>(?:<a [^>]+>)?(\d+)", row) for row in table.split("<tr>")[2:]]
        for table in re.findall("<table>.*</table>", page)
    )
    assert list(map("".join, by_cue)) == ["10001", "01012", "10001", "00011"]
    assert list(map("".join, by_length)) == ["0100001", "0010012", "1000001", "0000011"]
    assert set(re.findall('href="#([^"]+)', page)) == set(re.findall('id="([^"]+)', page))
    assert "First: &lt;a&gt;" in page
