"""An error analysis as one self-contained page of HTML, without scripts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from negjax.annotation.sentence import Sentence
from negjax.scoring.mistakes import CUE_KINDS, OUTCOMES, RIGHT, Verdict, verdicts
from negjax.scoring.report import score
from negjax.views import arcs
from negjax.views.arcs import escape_html

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
table { border-collapse: collapse; overflow-wrap: normal; }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #ddd; text-align: right; }
th:first-child { text-align: left; padding-left: 0; }
article { border-top: 1px solid #ddd; padding: .6rem 0; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(18rem, 1fr)); gap: 0 2rem; }
.pair p { margin: 0; }
small, summary { color: #595959; font-size: 13px; }
summary { cursor: pointer; }
.diagram { overflow-x: auto; }
"""
_LEGEND = (
    '<p>A <span class="cue">cue</span>, its <span class="scope">scope</span> and its <span '
    'class="event">event</span>. Each negation is listed under the first fault that it has. As in '
    "the official scorer, punctuation in a scope is ignored. In a diagram, a dashed red arc is one "
    "that the other side lacks.</p>"
)
_Cases = Mapping[tuple[str, str], list[tuple[Sentence, Verdict]]]


def error_page(title: str, gold: Sequence[Sentence], system: Sequence[Sentence]) -> str:
    """Returns a page that counts negations by kind of error and kind of cue.

    Each count links to its cases, which show the gold negation beside the predicted one.
    """
    measures = " · ".join(f"{name} {f1:.2f}" for name, f1 in score(gold, system).measures.items())
    cases: _Cases = defaultdict(list)
    for gold_sentence, system_sentence in zip(gold, system, strict=True):
        for verdict in verdicts(gold_sentence, system_sentence):
            cases[verdict.outcome, verdict.cue_kind].append((gold_sentence, verdict))
    lines = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Errors of {escape_html(title)}</title><style>{_STYLE}{arcs.STYLE}</style>",
        f"<h1>Errors of {escape_html(title)}</h1><p>{measures}</p>{_counts(cases)}{_LEGEND}",
    ]
    for outcome, kind in ((outcome, kind) for outcome in OUTCOMES for kind in CUE_KINDS):
        if section_cases := cases[outcome, kind]:
            lines.append(f'<h2 id="{_anchor(outcome, kind)}">{outcome}: {kind.lower()}</h2>')
            lines += [_case(*case) for case in section_cases]
    return "\n".join([*lines, "</html>\n"])


def _anchor(outcome: str, kind: str) -> str:
    return f"{outcome} {kind}".lower().replace(" ", "-")


def _counts(cases: _Cases) -> str:
    def cell(outcome: str, kind: str) -> str:
        count = len(cases[outcome, kind])
        return f'<a href="#{_anchor(outcome, kind)}">{count}</a>' if count else "0"

    rows = ["<th>Kind of cue" + "".join(f"<th>{kind}" for kind in (*CUE_KINDS, "All"))]
    for outcome in OUTCOMES:
        total = sum(len(cases[outcome, kind]) for kind in CUE_KINDS)
        cells = [*(cell(outcome, kind) for kind in CUE_KINDS), total]
        rows.append(f"<th>{outcome}" + "".join(f"<td>{text}" for text in cells))
    return "<table>" + "".join(f"<tr>{row}" for row in rows) + "</table>"


def _case(sentence: Sentence, verdict: Verdict) -> str:
    forms = sentence.forms
    name = " ".join(filter(None, [sentence.document, sentence.id]))
    sides = "".join(
        f"<p><small>{side}</small><br>{arcs.highlighted(forms, negation)}</p>"
        for side, negation in (
            (f"Gold, sentence {escape_html(name)}", verdict.gold),
            ("Predicted", verdict.system),
        )
    )
    diagram = arcs.diagram(forms, verdict.gold, verdict.system)
    state = "" if verdict.outcome == RIGHT else " open"
    return (
        f'<article><div class="pair">{sides}</div><details{state}><summary>Arcs</summary>'
        f'<div class="diagram">{diagram}</div></details></article>'
    )
