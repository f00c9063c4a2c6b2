import pytest

import negjax
from negjax import Arc

ROWS = [
    "1 Ann Ann NNP - - named:x-c _ ARG1",
    "2 never never RB + + a:e-h _ _",
    "3 came come VBD - + v:e-i ARG1 _",
]
ARCS = (Arc(3, 1, "ARG1"), Arc(0, 2, "ROOT"), Arc(2, 3, "ARG1"))


def read(tmp_path, lines):
    (tmp_path / "graphs").write_text("\n".join(x.replace(" ", "\t") for x in lines))
    return negjax.read(tmp_path / "graphs")


def test_the_format_of_2015_is_read_with_its_ids_and_frames(tmp_path):
    first, second = read(tmp_path, ["#SDP 2015", "#20001001", *ROWS, "", *ROWS])
    assert (first.id, second.id) == ("20001001", "2")
    assert (first.semantics, first.syntax, first.negations) == (ARCS, None, None)
    assert first.tokens[2] == negjax.Token("came", "come", "VBD", extras=(("frame", "v:e-i"),))


def test_the_format_of_2014_has_no_frames(tmp_path):
    (sentence,) = read(tmp_path, [" ".join(x.split()[:6] + x.split()[7:]) for x in ROWS])
    assert sentence.semantics == ARCS


@pytest.mark.parametrize(
    ("row", "message"),
    [(ROWS[2][:-2], "graphs:3: found 8 columns"), ("4" + ROWS[2][1:], "graphs:3: expected word 3")],
)
def test_a_faulty_row_is_named(tmp_path, row, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        read(tmp_path, [*ROWS[:2], row])
