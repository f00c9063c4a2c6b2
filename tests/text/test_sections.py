"""Headings, and the passages that repeat them."""

import random

import pytest

from distillation import status_texts
from negjax.text.passages import split_passages
from negjax.text.sections import as_heading, find_headings
from negjax.text.sentences import Segmented
from tests.helpers import any_text


@pytest.mark.parametrize(
    ("text", "titles"),
    [
        ("FAMILY HISTORY:\nMother: gout.\nSocial history: smokes", "FAMILY HISTORY|Social history"),
        ("STENTS: None PROCEDURE: Biopsy BLOOD LOSS: Slight", "STENTS|PROCEDURE|BLOOD LOSS"),
        ("SMOKER: NO ALCOHOL: YES", "SMOKER|ALCOHOL"),
        ("PLAN:,  Rest.,DIET:, Soft.", "PLAN|DIET"),
        ("He has COPD MEDICATIONS: none", "MEDICATIONS"),
        ("Well. FAMILY HISTORY Mother had gout. PLAN Rest.", "FAMILY HISTORY|PLAN"),
        ("PHYSICAL EXAM:\nHEAD: normal\nNECK: stiff\nPLAN: rest", "PHYSICAL EXAM|PLAN"),
        ("Past Medical History\n\nGout", "Past Medical History"),
        ("## Old unit\nIt leaked.\n\n**Verdict:** poor", "Old unit|Verdict"),
        ("pmh: asthma\nfh: gout", "pmh|fh"),
        ("No sign of DVT: stop the heparin.", ""),
        ("DOCTOR: Any pain?\nPATIENT: No.", ""),
        ("Negative for:\nCOPD\nCHF", ""),
        ("Cough: yes\nFever: no\nAt 10:30 see http://a.b", ""),
    ],
)
def test_headings_are_found_in_any_layout(text, titles):
    assert "|".join(heading.title for heading in find_headings(text)) == titles


def test_a_columns_name_is_a_heading_only_if_it_reads_as_one():
    names = ["family_history", "note.FamilyHistory", "text", "no_show"]
    assert list(map(as_heading, names)) == ["family history", "Family History", None, None]


def test_every_passage_of_a_section_has_its_heading():
    text = Segmented("Well. <b>FH:</b> Gout. Asthma.\nPLAN: Rest.")
    assert [(x.section, " ".join(x.passage.forms)) for x in split_passages(text)] == [
        (None, "Well ."),
        ("FH", "FH : Gout ."),
        ("FH", "FH §: Asthma ."),
        ("PLAN", "PLAN : Rest ."),
    ]


def test_a_search_tokenises_less_and_finds_the_same_passages():
    rng = random.Random(0)
    written = [text.text for text in status_texts.texts(held_out=True)]
    for _ in range(150):
        pieces = [*rng.sample(written, 8), "It took approx. Ten days", any_text(rng)[:9]]
        text = "".join(x + rng.choice((" ", "\n", "\n\n")) for x in rng.sample(pieces, 9))
        offsets = sorted(rng.sample(range(len(text)), 4))
        whole = Segmented(text)
        assert whole.words
        assert list(split_passages(Segmented(text), offsets)) == list(
            split_passages(whole, offsets)
        )
    searched = Segmented("It was fine. There is rust. It works.")
    assert len(list(split_passages(searched, [22]))) == 1
    assert "words" not in vars(searched)
