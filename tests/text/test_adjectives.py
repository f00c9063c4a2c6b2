"""An adjective and its noun, as a clause states them."""

import pytest

from negjax.text.terms import TermMatcher

TERMS = ["enlarged heart", "weak battery", "back pain", "pleural effusion", "low lung volume"]


@pytest.mark.parametrize(
    "marked",
    [
        "The <heart is mildly enlarged>.",
        "the <battery is rather weak>",
        "<Heart size is not enlarged> today.",
        "<Heart mildly enlarged>, lungs clear.",
        "<HEART: Enlarged>.",
        "The <heart does not appear to be enlarged> in this view.",
        "The <heart is stable and XXXX enlarged>.",
        "The <heart is top normal to mildly enlarged>.",
        "The <heart and mediastinum are enlarged>.",
        "The size of the <heart remains enlarged>.",
        "The <battery in this phone isn't weak> at all.",
        "My <battery's a bit weak> but it works.",
        "Both <batteries were\nweak>.",
        "<Lung volumes are low> with crowding.",
        "An <enlarged globular heart> is seen.",
        "No <pleural or pericardial effusion>.",
        "None of the <batteries were weak>.",
        "The <battery went weak> last year.",
        "The heart enlarged my worries.",
        "The heart is normal and the liver is enlarged.",
        "Heart is normal, liver enlarged.",
        "The heart is normal and enlarged nodes are seen.",
        "The heart is normal with an enlarged liver.",
        "Normal heart, enlarged liver.",
        "Normal heart enlarged liver",
        "Normal heart. Enlarged.",
        "The nodes near the heart are enlarged.",
        "The heart valve is enlarged.",
        "The liver is enlarged and globular heart shadow is noted.",
        "I replaced the battery and the speakers are weak.",
        "I think the battery is fine but reception is weak.",
        "Weak signal drains battery.",
        "The pain is back.",
        "- heart\n- enlarged",
        "heart\tenlarged",
    ],
)
def test_a_statement_matches_only_if_it_is_about_the_noun(marked):
    text = marked.replace("<", "").replace(">", "")
    expected = [(marked.index("<"), marked.index(">") - 1)] if "<" in marked else []
    assert [(x.start, x.end) for x in TermMatcher(TERMS).find(text)] == expected
