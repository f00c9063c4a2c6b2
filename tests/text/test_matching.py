"""A term is found wherever a reader would find it, and nowhere else."""

import csv
import re
from pathlib import Path

import pytest

import negjax
from negjax.text.language import why_not_english
from negjax.text.sentences import Segmented
from negjax.text.terms import TermMatcher, matcher_for

# Invented and model-labelled: the kind of case, a text, a term, and the number of its mentions.
with (Path(__file__).parent / "cases/matching.tsv").open(encoding="utf-8", newline="") as file:
    _, *CASES = csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE)


def found(terms, text):
    return [text[match.start : match.end] for match in TermMatcher(terms).find(text)]


@pytest.mark.parametrize(("kind", "text", "term", "count"), CASES)
def test_each_case_has_its_number_of_mentions(kind, text, term, count):
    text = text.replace("\\n", "\n").replace("\\r", "\r").replace("\\t", "\t")
    assert len(found([term], text)) == int(count)


@pytest.mark.parametrize(
    "pair",
    re.findall(
        r"\w+ \w+",
        "abscess abscesses, rash rashes, sinus sinuses, ache aches, calf calves, biopsy biopsies, "
        "nevus nevi, bulla bullae, diverticulum diverticula, ganglion ganglia, varix varices, "
        "apex apices, pneumothorax pneumothoraces, phalanx phalanges, fibroma fibromata, "
        "foramen foramina, viscus viscera, stenosis stenoses, tooth teeth, foot feet, "
        "louse lice, child children, woman women, DVT DVTs, MI MIs, CPU CPUs, tomato tomatoes",
    ),
)
def test_a_singular_and_its_plural_find_each_other(pair):
    singular, plural = pair.split()
    assert (found([singular], plural), found([plural], singular)) == ([plural], [singular])


@pytest.mark.parametrize(
    ("term", "text"),
    [
        *[("toes", "to"), ("colon", "cola"), ("rat", "rates"), ("fax", "faces"), ("new", "news")],
        *[("ROS", "roses"), ("aid", "AIDS"), ("AIDS", "aid"), ("atrial", "a trial"), ("12", "1-2")],
        *[("hyper", "hyper-\ntension"), ("chest pain", "<td>chest</td><td>pain</td>")],
        *[("chest pain", "chest\u2029pain"), ("pneum*", "bronchopneumonia"), ("HER", "HER2")],
        ("HER2", "her 2 sons"),
    ],
)
def test_another_word_is_no_mention(term, text):
    assert found([term], text) == []


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        (["CHEST PAIN", "RASH", "FLU", "ALL"], "all: chest pain, rash", ["chest pain", "rash"]),
        (["COPD", "DVT"], "copd, dvt", ["copd", "dvt"]),
        (["pneum*", "*itis"], "Pneumonia or otitis", ["Pneumonia", "otitis"]),
        (["pleural eff*", "hyper*emia"], "pleural effusions", ["pleural effusions"]),
        (["effusion", "effusions", "eff*"], "effusions", ["effusions"]),
        (["attack of gout"], "attacks of gout", ["attacks of gout"]),
        (["cardiomegaly", "oedema"], "cardio\xad\nmegaly, œdema", ["cardio\xad\nmegaly", "œdema"]),
        (["E. coli", "C diff", "HER2"], "E coli, C. diff, her2", ["E coli", "C. diff", "her2"]),
        (["Graves disease"], "Graves' disease", ["Graves' disease"]),
        (["B12", "x ray"], "B 12, B-12, xray", ["B 12", "B-12", "xray"]),
        (["ground glass", "pain"], "ground-\nglass, pain-\nfree", ["ground-\nglass", "pain"]),
        (["fever"], r"Seen.\nFever in C:\new\fever", ["Fever", "fever"]),
    ],
)
def test_forms_and_wildcards(terms, text, expected):
    assert found(terms, text) == expected


def test_of_terms_that_match_the_same_words_the_one_spelt_like_them_is_reported():
    assert [x.term for x in TermMatcher(["nodule", "nodules"]).find("Nodules")] == ["nodules"]


def test_many_wildcards_in_a_term_do_not_hang_the_search():
    assert found(["*a" * 40 + "b", " ".join(["a*"] * 40) + " b"], "a" * 5000 + " a" * 200) == []


def test_a_concept_has_one_mention_for_the_same_words_and_takes_patterns():
    concepts = {
        "pain": ["pain", "chest pain"],
        "heart": "chest pain",
        "fever": [re.compile(r"3[89]C")],
    }
    matches = matcher_for(concepts).find("Chest pain at 39C")
    assert [(x.concept, x.term) for x in matches] == [
        ("pain", "chest pain"),
        ("heart", "chest pain"),
        ("fever", "3[89]C"),
    ]


@pytest.mark.parametrize("terms", [[["fever"]], [b"fever"], {"fever": []}, {1: "fever"}, ["*"]])
def test_what_is_no_term_is_refused(terms):
    with pytest.raises(negjax.NegjaxError, match=r"The (term|concept)"):
        matcher_for(terms)


@pytest.mark.parametrize(
    "text",
    [
        "No signif. stenosis or assoc. edema.",
        "NO PERIPH. EDEMA",
        "No hx. of gout.",
        "No fever. |cough persists.",
        "Hard abd. |No rash.",
        "Not immune to hep B. |Asthma, eczema.",
        "Strep test neg. |Cough for days.",
        "No fam. Hx of cancer.",
        "no hep c. |cirrhosis.",
        "Nothing in drawer C. |Rust on the rail.",
        "Seen by J. Smith for E. Coli.",
        "No sign of pneumo-\nthorax",
        "seen for a sprain, denies numbness, tingling, weakness\n|fever and cough for days",
        "Seen for a sprain, denies numbness, tingling, weakness\n|Fever and cough for days.",
        "She was seen for a sprain and denies numbness, tingling, back\npain and weakness.",
        "she was seen for a sprain and denies numbness, tingling, back\npain and weakness.",
        r"Seen today\n\n|No fever",
    ],
)
def test_sentences_begin_where_marked(text):
    segmented = Segmented(text.replace("|", ""))
    starts = [segmented.words.starts[sentence.start] for sentence in segmented.sentences]
    assert starts[1:] == [match.start() for match in re.finditer(r"\|", text)]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("No tiene fiebre ni tos.", "es"),
        ("Kein Fieber, kein Husten.", "de"),
        ("Pas de fièvre ni de toux.", "fr"),
        ("Geen koorts of hoest.", "nl"),
        ("Нет температуры", "ru"),
        ("患者无发热", "zh"),
        ("Pt c/o SOB, hx CHF, s/p CABG", None),
        ("Carcinoma in situ, de novo, ad lib, per os", None),
        ("Tinea pedis et unguium, spina bifida occulta", None),
        ("Café au lait macules, Ménière, Sjögren, déjà vu", None),
        ("No edema. No cardiomegalia. Normal aorta, vena cava, patella", None),
        ("de Quervain tenosynovitis, von Willebrand, van der Woude", None),
        ("Paciente niega dolor torácico, disnea, fiebre.", "es"),
        ("Ni allergy, no eczema", None),
        ("5 μg, β-hCG, Δ", None),
    ],
)
def test_only_what_is_clearly_another_language_is_taken_for_one(text, language):
    cause = why_not_english(text)
    assert (cause and cause.split()[-1].rstrip(".")) == language
