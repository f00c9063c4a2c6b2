"""A web page gives the text that its reader would take from it."""

import pytest

from negjax.formats.web_page import visible_text

BOX = "<input type=checkbox>"
TICKED = "<input type=checkbox checked>"
RADIO = "<input type=radio>"
CHOSEN = "<input type=radio checked>"


def table(*rows):
    return "<table>" + "".join("<tr><td>" + row.replace("|", "<td>") for row in rows) + "</table>"


def headed(*rows):
    return table(*rows).replace("<td>", "<th>", rows[0].count("|") + 1)


PAGES = [
    ("No fever<sup>1</sup> or rash.<sup>2,3</sup> <sup>a</sup>Tea", "No fever or rash. Tea"),
    ('A cough<a href="#n1">[1]</a>, fever<sup><a href="#n2">b</a></sup>', "A cough, fever"),
    ("10<sup>9</sup>, 1<sup>st</sup>, HbA<sub>1c</sub>, SpO<sub>2</sub>", "10^9, 1st, HbA1c, SpO2"),
    ("Has <del>no</del> fever <s>and a cough</s>", "Has fever"),
    ('<b style="text-decoration: line-through">No</b> fever', "fever"),
    ("<style>.x, p {text-decoration: line-through}</style><i class=x>No</i> fever", "fever"),
    ("<style>@media print {.x {display: none}}</style><i class=x>No</i> fever", "No fever"),
    (f"{BOX} Fever<br>{TICKED} Cough<br>{BOX} No rash", "Fever: no\nCough\n"),
    (f"Fever {BOX} Cough {TICKED}", "Fever: no\nCough"),
    ("Signs: ☐ Fever ☒ Cough", "Signs:\nFever: no\nCough"),
    ("Rash: <input value=denied><input type=hidden value=x>", "Rash: denied"),
    ("Rash: <input><br>Cough", "\nCough"),
    (f"Fever: {RADIO} Yes {CHOSEN} No Cough: {CHOSEN} Yes {RADIO} No", "Fever: No\nCough: Yes"),
    (f"Fever: Yes {BOX} No {TICKED}", "Fever: No"),
    (f"<p>Fever<p>{RADIO} Yes<br>{CHOSEN} No", "Fever: No"),
    (f"Fever: {RADIO} Yes {RADIO} No", ""),
    ("A<div><input type=checkbox id=a></div><label for=a>Fever</label>", "A\n\nFever: no"),
    ("<h3>Fever</h3><p>No</p><dl><dt>Cough<dd>Yes</dl>", "Fever: No\n\nCough: Yes"),
    (headed("Fever|Cough", "No|Yes"), "Fever: No\nCough: Yes"),
    (table("Fever|Cough", "N|Y"), "Fever: no\nCough: yes"),
    (headed("Name|Fever", "Ann|No", "Bo|Yes"), "Name: Ann\nFever: No\n\nName: Bo\nFever: Yes"),
    (headed("Fever|Cough", f"{BOX}|{TICKED}"), "Fever: no\nCough: yes"),
    (headed("Symptom|Today", "Fever|No"), "Symptom\tToday\n\nFever\tNo"),
    (table("Name|Ann", "Fever|No"), "Name\tAnn\n\nFever\tNo"),
    (table(f"Fever|{BOX}", f"Cough|{TICKED}"), "Fever: no\n\nCough"),
    (headed("|Yes|No", "Fever||X", f"Cough|{CHOSEN}|{RADIO}"), "Fever: No\nCough: Yes"),
    (headed("Present|Absent", "cough|fever, rash"), "cough: Present\nfever: Absent\nrash: Absent"),
]


@pytest.mark.parametrize(("page", "expected"), PAGES)
def test_a_page_gives_its_text(page, expected):
    assert visible_text([page], "a.html") == expected
