"""An error analysis of one run or of two, as a self-contained page of HTML without scripts."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from negjax.annotation.sentence import Negation, Sentence
from negjax.scoring.mistakes import (
    CUE_KINDS,
    OUTCOMES,
    RIGHT,
    SCOPE_LENGTHS,
    Verdict,
    paired_verdicts,
    verdicts,
)
from negjax.scoring.report import score
from negjax.views import arcs
from negjax.views.arcs import escape_html

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1b1b1b; background: #fff;
       max-width: 72rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
table { border-collapse: collapse; overflow-wrap: normal; margin: 1rem 0; }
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
    "the official scorer, punctuation in a scope is ignored.</p>"
)
_DIAGRAMS = "<p>In a diagram, a dashed red arc is one that the other side lacks.</p>"
_WHO_IS_RIGHT = {
    (True, False): "Only the first is right",
    (False, True): "Only the second is right",
    (True, True): "Both are right",
    (False, False): "Both are wrong",
}
_FALSE_CUE = "No negation"
_Cases = defaultdict[tuple[str, str], list[str]]  # The HTML of each case, by its row and column.


def error_page(title: str, gold: Sequence[Sentence], system: Sequence[Sentence]) -> str:
    """Returns a page that counts negations by kind of error and kind of cue.

    Each count links to its cases, which show the gold negation beside the predicted one.
    """
    cases: _Cases = defaultdict(list)
    for sentence, predicted in zip(gold, system, strict=True):
        for x in verdicts(sentence, predicted):
            diagram = (
                f"<details{' open' * (x.outcome != RIGHT)}><summary>Arcs</summary><div "
                f'class="diagram">{arcs.diagram(sentence.forms, x.gold, x.system)}</div></details>'
            )
            case = _case(sentence, x.gold, {"Predicted": x.system}, diagram)
            cases[x.outcome, x.cue_kind].append(case)
    body = [f"<p>{_measures(gold, system)}</p>", _counts("Kind of cue", OUTCOMES, CUE_KINDS, cases)]
    body += [_LEGEND, _DIAGRAMS, *_sections(OUTCOMES, CUE_KINDS, cases)]
    return _page(f"Errors of {title}", body)


def comparison_page(
    titles: Sequence[str], gold: Sequence[Sentence], systems: Sequence[Sequence[Sentence]]
) -> str:
    """Returns a page that shows what each of two systems gets right and the other does not."""
    cases: _Cases = defaultdict(list)
    for sentence, first, second in zip(gold, *systems, strict=True):
        for one, other in paired_verdicts(sentence, first, second):
            row = _WHO_IS_RIGHT[_is_right(one), _is_right(other)]
            sides = {
                f"{name}: {x.outcome.lower() if x else 'right'}": x.system if x else None
                for name, x in (("First", one), ("Second", other))
            }
            verdict = cast(Verdict, one or other)
            case = _case(sentence, verdict.gold, sides)
            for column in (
                (verdict.cue_kind, verdict.scope_length) if verdict.gold else (_FALSE_CUE,)
            ):
                cases[row, column].append(case)
    body = [
        f"<p>{name}: {escape_html(title)}<br>{_measures(gold, system)}</p>"
        for name, title, system in zip(("First", "Second"), titles, systems, strict=True)
    ]
    rows = list(_WHO_IS_RIGHT.values())
    body += [
        _counts("Kind of cue", rows, (*CUE_KINDS, _FALSE_CUE), cases),
        _counts("Length of the gold scope", rows, (*SCOPE_LENGTHS, _FALSE_CUE), cases),
        f"<p>{_FALSE_CUE} stands for a cue that a system has found where there is none.</p>",
        _LEGEND,
        *_sections(rows, (*CUE_KINDS, _FALSE_CUE, *SCOPE_LENGTHS), cases),
    ]
    return _page("Errors of two runs", body)


def _is_right(verdict: Verdict | None) -> bool:
    return verdict is None or verdict.outcome == RIGHT


def _page(title: str, body: Sequence[str]) -> str:
    head = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape_html(title)}</title><style>{_STYLE}{arcs.STYLE}</style>",
        f"<h1>{escape_html(title)}</h1>",
    ]
    return "\n".join([*head, *body, "</html>\n"])


def _measures(gold: Sequence[Sentence], system: Sequence[Sentence]) -> str:
    return " · ".join(f"{name} {f1:.2f}" for name, f1 in score(gold, system).measures.items())


def _anchor(row: str, column: str) -> str:
    return f"{row} {column}".lower().replace(" ", "-")


def _counts(title: str, rows: Sequence[str], columns: Sequence[str], cases: _Cases) -> str:
    def cell(row: str, column: str) -> str:
        count = len(cases[row, column])
        return f'<a href="#{_anchor(row, column)}">{count}</a>' if count else "0"

    lines = ["".join(f"<th>{text}" for text in (title, *columns, "All"))]
    for row in rows:
        cells = [*(cell(row, x) for x in columns), sum(len(cases[row, x]) for x in columns)]
        lines.append(f"<th>{row}" + "".join(f"<td>{text}" for text in cells))
    return "<table>" + "".join(f"<tr>{line}" for line in lines) + "</table>"


def _sections(rows: Sequence[str], columns: Sequence[str], cases: _Cases) -> Iterator[str]:
    for row, column in itertools.product(rows, columns):
        if cases[row, column]:
            yield f'<h2 id="{_anchor(row, column)}">{row}: {column.lower()}</h2>'
            yield from cases[row, column]


def _case(
    sentence: Sentence,
    gold: Negation | None,
    predictions: Mapping[str, Negation | None],
    details: str = "",
) -> str:
    name = escape_html(" ".join(filter(None, [sentence.document, sentence.id])))
    sides = "".join(
        f"<p><small>{side}</small><br>{arcs.highlighted(sentence.forms, negation)}</p>"
        for side, negation in {f"Gold, sentence {name}": gold, **predictions}.items()
    )
    return f'<article><div class="pair">{sides}</div>{details}</article>'
