import random
import textwrap

import pytest

from negjax.annotation.forms import normalise
from negjax.text.sentences import WINDOW, Segmented, windows_of
from negjax.text.words import tokenise
from tests.helpers import any_text


def cut(text):
    words = tokenise(text)
    sentences = Segmented(text).sentences
    return " / ".join(" ".join(words.forms[i] for i in sentence) for sentence in sentences)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I can't, cannot, DON'T, dont, ISNT.", "I ca n't , can not , DO N'T , do nt , IS NT ."),
        ("It won\u2019t, CANNOT", "It wo n\u2019t , CAN NOT"),
        ("A non-stick, well-made pan", "A non-stick , well-made pan"),
        ("He did not.--I did.", "He did not . / -- I did ."),
        ("No dust.Seats are clean.no smell", "No dust . / Seats are clean . / no smell"),
        ("pets:none;smoker-no", "pets : none ; smoker - no"),
        ("At 10:30, 1,200 mg w/o food", "At 10:30 , 1,200 mg w/o food"),
        ("See http://no.example.com/a?b=c now", "See http://no.example.com/a?b=c now"),
        ('He left. "Why?" she said.', 'He left . / " Why ? " she said .'),
        (
            "Dr. Ash is in No. 5 today. No. He left.",
            "Dr. Ash is in No . 5 today . / No . / He left .",
        ),
        ("Allergies? None. Pain? No pain.", "Allergies ? None . / Pain ? / No pain ."),
        ("No vitamin D. Fever by J. Ash", "No vitamin D. / Fever by J. Ash"),
        ("fine<br>not <b>hot</b><P class='a'>x<y", "fine / not hot / x < y"),
        ("It doesn&#39;t.&nbsp;A &amp;amp; B", "It does n&#39;t . / A &amp;amp; B"),
        ("&quot;No.&quot; He can&rsquo;t", "&quot; No . &quot; / He ca n&rsquo;t"),
        ("â€œIt wonâ€™t.â€\x9d CafÃ© CAFÉ”", "â€œ It wo nâ€™t . â€\x9d / CafÃ© CAFÉ ”"),
        ("\x1b[1;32mNo\x1b[0m tea", "No tea"),
        ("> It is\n> > not so. 5 > 4", "It is not so . / 5 > 4"),
        ("", ""),
        (" \t\r\n\u200b", ""),
    ],
)
def test_words_and_sentences(text, expected):
    assert cut(text) == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("There is no\nkey", "There is no key"),
        ("The train did\nnot stop.", "The train did not stop ."),
        (
            "No swelling of either ankle\nCough\nRash.",
            "No swelling of either ankle / Cough / Rash .",
        ),
        ("no swelling of either ankle\nmild cough", "no swelling of either ankle / mild cough"),
        ("no fever\nmild cough", "no fever / mild cough"),
        ("Smoker: no\nDrinks wine", "Smoker : no / Drinks wine"),
        ("pets:none\nage: 4", "pets : none / age : 4"),
        ("Smoker no\nDiabetes yes", "Smoker no / Diabetes yes"),
        ("Pets:\nnone", "Pets : none"),
        ("- no tea\n- coffee.", "- no tea / - coffee ."),
        ("Negative for:\n- rash\n- fever\nCough", "Negative for : - rash - fever / Cough"),
        ("It is not\n \nhere.", "It is not / here ."),
        ("word " * 12 + "saw\nHolmes go.", "word " * 12 + "saw Holmes go ."),
    ],
)
def test_a_line_break_ends_an_item_but_not_wrapped_prose(text, expected, line_end):
    assert cut(text.replace("\n", line_end)) == expected


@pytest.mark.parametrize("quote", ["", "> ", ">> "])
def test_wrapping_at_any_width_changes_no_sentence(quote):
    text = (
        "The scan of the abdomen shows no evidence of acute Crohn disease, and I do not think that "
        "Dr. Ash will repeat it before March. She has had no fever since the last visit to Leeds."
    )
    for width in range(30, 81):
        wrapped = textwrap.fill(text, width, initial_indent=quote, subsequent_indent=quote)
        assert cut(wrapped) == cut(text), width


def test_any_text_is_covered_by_words_that_slice_back():
    rng = random.Random(0)
    for text in [any_text(rng) for _ in range(500)] + ["!" * 3000, "a" * 3000]:
        words = tokenise(text)
        spans = [(start, words.end(i)) for i, start in enumerate(words.starts)]
        assert [text[a:b] for a, b in spans] == words.forms
        assert [edge for span in spans for edge in span] == sorted(sum(spans, ()))
        letters = sum(map(str.isalnum, text.replace("<b>", "")))
        assert letters == sum(c.isalnum() for a, b in spans for c in text[a:b])
        sentences = Segmented(text).sentences
        assert [i for sentence in sentences for i in sentence] == list(range(len(spans)))


@pytest.mark.parametrize("length", [1, WINDOW, WINDOW + 1, 1000])
def test_windows_answer_for_each_word_once_and_with_its_context(length):
    sentence = range(7, 7 + length)
    windows = list(windows_of(sentence))
    assert [i for _, core in windows for i in core] == list(sentence)
    for window, core in windows:
        assert len(window) <= WINDOW
        assert window.start <= max(core.start - 30, 7)
        assert window.stop >= min(core.stop + 30, sentence.stop)


def test_a_word_is_looked_up_alike_however_it_was_typed():
    assert set(map(normalise, ["n't", "N\u2019T", "nt", "n`t", "n\u00b4t"])) == {"n't"}
    assert set(map(normalise, ["NOT", "n\u00adot", "\uff4e\uff4f\uff54"])) == {"not"}
    damaged = ["n&#39;t", "n&amp;#x27;t", "n&rsquo;t", "nâ€™t", "nÃ¢â‚¬â„¢t", "n‚Äôt"]
    assert set(map(normalise, damaged)) == {"n't"}
    assert normalise("(") == normalise("-LRB-")


def test_a_dotted_abbreviation_ends_a_sentence_only_before_a_capital():
    text = Segmented("Take it q.4-6h. p.r.n. nausea. No h.o. gout, so give it t.i.d. She is well.")
    assert [text.words.forms[x.start] for x in text.sentences] == ["Take", "No", "She"]
