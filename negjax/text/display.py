"""How a document shows itself, in a terminal or in HTML. Whatever its text holds stays text."""

import html
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from negjax.annotation.sentence import ROLES

if TYPE_CHECKING:
    from negjax.text.document import Document, Span, TextNegation

# Control characters, those that reorder text, and halves of characters.
_OBEYED = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_ANSI = {"cue": "1;38;5;16;48;5;222", "scope": "38;5;16;48;5;153", "event": "4;38;5;16;48;5;151"}
CSS = {
    "cue": "background: #ffd9a8; color: #000; font-weight: 600",
    "scope": "background: #d6e6f5; color: #000",
    "event": "background: #bfe5c8; color: #000; text-decoration: underline 2px",
}


def visible(text: str) -> str:
    """Text with its lines and emoji, but with whatever a screen would obey spelt out."""
    return _OBEYED.sub(lambda match: ascii(match[0])[1:-1], re.sub(r"\r\n?", "\n", text))


def wording(spans: Iterable["Span"]) -> str:
    """The words of a cue, scope or event on one line, with dots for its gaps."""
    return " ... ".join(" ".join(span.text.split()) for span in spans)


def for_terminal(document: "Document", colour: bool) -> str:
    """The text, and below it a line for each negation."""

    def paint(role: str, text: str) -> str:
        text = visible(text)
        if not (colour and role):
            return text
        return "\n".join(f"\x1b[{_ANSI[role]}m{line}\x1b[0m" for line in text.split("\n"))

    lines = ["".join(paint(role, text) for role, text in _runs(document)).strip("\n")]
    for negation in document.negations:
        cells = [f"{role}: {paint(role, wording(x))}" for role, x in negation.parts().items() if x]
        cells += [f"confidence: {x}" for x in [_confidence(negation)] if x]
        lines.append("  " + " | ".join(cells))
    return "\n".join(lines if document.negations else [*lines, "  no negation"]) + "\n"


def as_html(document: "Document") -> str:
    """The text with highlights, and a table of its negations. It needs no style sheet."""

    def paint(role: str, text: str) -> str:
        text = html.escape(visible(text))
        return f'<span class="{role}" style="{CSS[role]}">{text}</span>' if role else text

    def row(tag: str, cells: Iterable[str]) -> str:
        opening = f'<{tag} style="text-align: left; padding: 2px 16px 2px 0">'
        return f"<tr>{''.join(f'{opening}{cell}</{tag}>' for cell in cells)}</tr>"

    text = "".join(paint(role, text) for role, text in _runs(document))
    rows = "".join(
        row("td", [*(paint(role, wording(x)) for role, x in n.parts().items()), _confidence(n)])
        for n in document.negations
    )
    table = rows and f"<table>{row('th', map(str.title, (*ROLES, 'confidence')))}{rows}</table>"
    # The classes keep a notebook from reading dollar signs as mathematics.
    return (
        '<div class="negjax tex2jax_ignore mathjax_ignore">'
        f'<p dir="auto" style="white-space: pre-wrap; line-height: 1.7">{text}</p>{table}</div>'
    )


def _confidence(negation: "TextNegation") -> str:
    return "" if negation.confidence is None else f"{negation.confidence:.2f}"


def _runs(document: "Document") -> Iterator[tuple[str, str]]:
    """Stretches of the text, each with its role. A cue shows over an event, and that over scope."""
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
