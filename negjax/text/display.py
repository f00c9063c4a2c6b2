"""Renders a document for a terminal or as HTML.

The document's text is always escaped, so it cannot inject markup or terminal commands. `Document`
calls this module to display itself, so the protocols below state what is read from a document.
"""

import html
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

from negjax.annotation.sentence import ROLES

# Control characters, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ANSI = {"cue": "1;38;5;16;48;5;222", "scope": "38;5;16;48;5;153", "event": "4;38;5;16;48;5;151"}
CSS = {
    "cue": "background: #ffd9a8; color: #000; font-weight: 600",
    "scope": "background: #d6e6f5; color: #000",
    "event": "background: #bfe5c8; color: #000; text-decoration: underline 2px",
}


class _Span(Protocol):
    @property
    def text(self) -> str: ...
    def __iter__(self) -> Iterator[int]: ...  # The start and the end.


class _Negation(Protocol):
    @property
    def confidence(self) -> float | None: ...
    def parts(self) -> Mapping[str, Sequence[_Span]]: ...


class _Document(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def negations(self) -> Sequence[_Negation]: ...


def span_text(spans: Iterable[_Span]) -> str:
    """The words of a cue, scope or event on one line, with dots for its gaps."""
    return " ... ".join(" ".join(span.text.split()) for span in spans)


def for_terminal(document: _Document, colour: bool) -> str:
    """Renders the text, and below it a line for each negation."""

    def highlight(role: str, text: str) -> str:
        text = _escape_controls(text)
        if not (colour and role):
            return text
        return "\n".join(f"\x1b[{_ANSI[role]}m{line}\x1b[0m" for line in text.split("\n"))

    lines = ["".join(highlight(role, text) for role, text in _segments(document)).strip("\n")]
    for negation in document.negations:
        cells = [
            f"{role}: {highlight(role, span_text(spans))}"
            for role, spans in negation.parts().items()
            if spans
        ]
        if confidence := _format_confidence(negation):
            cells.append(f"confidence: {confidence}")
        lines.append("  " + " | ".join(cells))
    return "\n".join(lines if document.negations else [*lines, "  no negation"]) + "\n"


def as_html(document: _Document) -> str:
    """Renders the text with highlights, and a table of its negations. All styles are inline."""

    def highlight(role: str, text: str) -> str:
        text = html.escape(_escape_controls(text))
        return f'<span class="{role}" style="{CSS[role]}">{text}</span>' if role else text

    def row(tag: str, cells: Iterable[str]) -> str:
        opening = f'<{tag} style="text-align: left; padding: 2px 16px 2px 0">'
        return f"<tr>{''.join(f'{opening}{cell}</{tag}>' for cell in cells)}</tr>"

    def negation_row(negation: _Negation) -> str:
        cells = [highlight(role, span_text(spans)) for role, spans in negation.parts().items()]
        return row("td", [*cells, _format_confidence(negation)])

    text = "".join(highlight(role, text) for role, text in _segments(document))
    rows = "".join(map(negation_row, document.negations))
    table = rows and f"<table>{row('th', map(str.title, (*ROLES, 'confidence')))}{rows}</table>"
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


def _format_confidence(negation: _Negation) -> str:
    return "" if negation.confidence is None else f"{negation.confidence:.2f}"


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
