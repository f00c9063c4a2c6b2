from negjax import Document, Span, TextNegation
from negjax.text.conversion import sentences_in


def run_on(count):
    """A text of "no tea" again and again, in which each scope reaches over the next cue."""
    text = "no tea " * (count + 1)

    def span(start, length):
        return (Span(start, start + length, text[start : start + length]),)

    starts = range(0, 7 * count, 7)
    return Document(text, tuple(TextNegation(span(i, 2), span(i + 3, 10)) for i in starts))


def starsem_size(sentences):
    """The cells of a *SEM file, which has seven in a row, and three more for each negation."""
    return sum(len(s.tokens) * (7 + 3 * len(s.negations)) for s in sentences)


def test_starsem_of_run_on_text_is_linear_in_size_and_keeps_every_cue(caplog):
    small, large = (sentences_in(run_on(count)) for count in (520, 1040))
    assert starsem_size(large) < 2.3 * starsem_size(small)
    negations = [negation for sentence in small for negation in sentence.negations]
    assert [negation.cue[0].text for negation in negations] == ["no"] * 520
    num_cut = sum(len(negation.scope) < 3 for negation in negations)
    assert num_cut == len(small) - 1
    assert f"inside {num_cut} of them" in caplog.messages[0]


def test_overlapping_negations_stay_whole_while_a_model_can_read_their_sentence(caplog):
    (sentence,) = sentences_in(run_on(500))
    assert {len(negation.scope) for negation in sentence.negations} == {3}
    assert not caplog.messages


def test_one_long_negation_is_never_cut():
    text = "no" + " tea" * 1100
    negation = TextNegation((Span(0, 2, "no"),), (Span(3, len(text), text[3:]),))
    (sentence,) = sentences_in(Document(text, (negation,)))
    assert len(sentence.negations[0].scope) == 1100
