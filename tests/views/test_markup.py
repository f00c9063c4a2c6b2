import pytest

from negjax.views.markup import marked_up
from tests.helpers import annotated


@pytest.mark.parametrize(
    "line",
    ["It rained .", "{The lamp was} <un>{[lit]} .", "{Ann} came and {sat [help]}<less>ly"],
)
def test_markup_shows_cue_scope_and_event(line):
    assert marked_up(annotated(line)) == f"1: {line}\n"


def test_control_characters_do_not_reach_the_terminal():
    assert marked_up(annotated("a\x1bc\x07")) == "1: a\\x1bc\\x07\n"


def test_a_page_shows_a_sentence_whose_cue_is_only_a_control_character(cli, tmp_path):
    (tmp_path / "tags").write_text("\x07 B-cue\nleft B-scope\n")
    result = cli("convert", f"--input={tmp_path / 'tags'}", "--output_format=html")
    assert (result.status, "left" in result.out) == (0, True)
