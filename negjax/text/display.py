"""Renders a document for a terminal or as HTML.

The document's text is always escaped, so it cannot inject markup or terminal commands. `Document`
calls this module to display itself, so the protocol below states what is read from a document.
"""

import html
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from negjax.annotation.sentence import ROLES
from negjax.text.spans import Mention, Span, TextNegation

# Control characters, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ANSI = {"cue": "1;38;5;16;48;5;222", "scope": "38;5;16;48;5;153", "event": "4;38;5;16;48;5;151"}
CSS = {
    "cue": "background: #ffd9a8; color: #000; font-weight: 600",
    "scope": "background: #d6e6f5; color: #000",
    "event": "background: #bfe5c8; color: #000; text-decoration: underline 2px",
}


class _Document(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def negations(self) -> Sequence[TextNegation]: ...
    @property
    def no_answer(self) -> str | None: ...


def span_text(spans: Iterable[Span]) -> str:
    """The words of a cue, scope or event on one line, with dots for its gaps."""
    return " ... ".join(" ".join(span.text.split()) for span in spans)


def for_terminal(
    document: _Document, colour: bool, mentions: Sequence[Mention] | None = None
) -> str:
    """Renders the text, and below it a line for each negation, or else for each of `mentions`."""

    def highlight(role: str, text: str) -> str:
        text = _escape_controls(text)
        if not (colour and role):
            return text
        return "\n".join(f"\x1b[{_ANSI[role]}m{line}\x1b[0m" for line in text.split("\n"))

    lines = ["".join(highlight(role, text) for role, text in _segments(document)).strip("\n")]
    if document.no_answer:
        return f"{lines[0]}\n  no answer: {document.no_answer}\n"
    if mentions is not None:
        rows = (_escape_controls(_mention_line(mention)) for mention in mentions)
        return "\n  ".join([*lines, *(rows if mentions else ["no mention"])]) + "\n"
    for negation in document.negations:
        cells = [
            f"{role}: {highlight(role, span_text(spans))}"
            for role, spans in negation.parts().items()
            if spans
        ]
        if negation.probability is not None:
            cells.append(f"probability: {_two_places(negation.probability)}")
        lines.append("  " + " | ".join(cells))
    return "\n".join(lines if document.negations else [*lines, "  no negation"]) + "\n"


def _attributes(mention: Mention) -> str:
    """Names the attributes that hold, each with its probability."""
    return ", ".join(
        f"{name.replace('_', ' ')} ({_two_places(probability)})"
        for name, probability in mention.attribute_probabilities.items()
        if getattr(mention, name)
    )


def _mention_line(mention: Mention) -> str:
    cells = [f"{' '.join(mention.text.split())}: {mention.status}"]
    cells += [f"cue: {span_text(mention.cue)}"] if mention.cue else []
    cells += [f"probability: {_two_places(mention.probability)}", _attributes(mention)]
    cells += [f"section: {mention.section}"] if mention.section else []
    return " | ".join(filter(None, cells))


def mentions_as_html(mentions: Sequence[Mention]) -> str:
    """Renders a table with a row for each mention."""
    names = ["Term", "Status", "Probability", "Cue", "Attributes", "Section", "Sentence"]
    rows = [_html_row("th", names)]
    for mention in mentions:
        cells = [mention.term, mention.status or "", _two_places(mention.probability)]
        cells += [span_text(mention.cue), _attributes(mention), mention.section or ""]
        texts = map(_escape_controls, (*cells, mention.sentence.text))
        rows.append(_html_row("td", map(html.escape, texts)))
    return f"<table>{''.join(rows)}</table>" if mentions else "<p>No term is mentioned.</p>"


def _html_row(tag: str, cells: Iterable[str]) -> str:
    opening = f'<{tag} style="text-align: left; padding: 2px 16px 2px 0">'
    return f"<tr>{''.join(f'{opening}{cell}</{tag}>' for cell in cells)}</tr>"


def as_html(document: _Document) -> str:
    """Renders the text with highlights, and a table of its negations. All styles are inline."""

    def highlight(role: str, text: str) -> str:
        text = html.escape(_escape_controls(text))
        return f'<span class="{role}" style="{CSS[role]}">{text}</span>' if role else text

    def negation_row(negation: TextNegation) -> str:
        cells = [highlight(role, span_text(spans)) for role, spans in negation.parts().items()]
        return _html_row("td", [*cells, _two_places(negation.probability)])

    text = "".join(highlight(role, text) for role, text in _segments(document))
    rows = "".join(map(negation_row, document.negations))
    heading = _html_row("th", map(str.title, (*ROLES, "probability")))
    table = rows and f"<table>{heading}{rows}</table>"
    if document.no_answer:
        table = f"<p>No answer. {html.escape(document.no_answer)}</p>"
    # The classes keep a notebook from reading dollar signs as mathematics.
    return (
        '<div class="negjax tex2jax_ignore mathjax_ignore">'
        f'<p dir="auto" style="white-space: pre-wrap; line-height: 1.7">{text}</p>{table}</div>'
    )


def _escape_controls(text: str) -> str:
    """Replaces the characters that a screen would act on with their Python escape sequences.

    Line breaks, tabs and emoji are kept.
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], re.sub(r"\r\n?", "\n", text))


def _two_places(probability: float | None) -> str:
    return "" if probability is None else f"{probability:.2f}"


def _segments(document: _Document) -> Iterator[tuple[str, str]]:
    """Splits the text into `(role, text)` segments. The role is empty outside all negations.

    Where roles overlap, a cue takes precedence over an event, and an event over a scope.
    """
    roles = [""] * len(document.text)
    for role in ("scope", "event", "cue"):
        for negation in document.negations:
            for start, end in negation.parts()[role]:
                roles[start:end] = [role] * (end - start)
    start = 0
    for role, run in itertools.groupby(roles):
        end = start + len(list(run))
        yield role, document.text[start:end]
        start = end
