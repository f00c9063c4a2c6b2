"""A sentence's negations as HTML: highlighted words, and an arc diagram in SVG."""

import itertools
import math
import unicodedata
from collections.abc import Iterator, Sequence
from html import escape

from negjax.annotation.sentence import Negation
from negjax.text.display import CSS
from negjax.views.markup import printable

STYLE = "".join(f"\n.{role} {{ {rules}; }}" for role, rules in CSS.items())
STYLE += """
svg.arcs { font: 13px ui-monospace, Menlo, Consolas, monospace; display: block; }
svg.arcs path { fill: none; stroke: #7aa7d1; }
svg.arcs path.to-event { stroke: #23803a; stroke-width: 2; }
svg.arcs path.to-cue { stroke: #c55a11; stroke-width: 2; }
svg.arcs path.differs { stroke: #c00000; stroke-dasharray: 5 3; }
svg.arcs .side { fill: #666; font-size: 11px; }
"""
_COLUMN, _GAP, _MARGIN, _LINE = 8, 10, 76, 11  # Pixels.


def highlighted(forms: Sequence[str], negation: Negation | None) -> str:
    """The words, with a span of the class `cue`, `scope` or `event` around each part."""
    roles = [[""] * len(form) for form in forms]
    for role in ("scope", "event", "cue") if negation else ():
        for piece in getattr(negation, role):
            roles[piece.token][piece.start : piece.end] = [role] * (piece.end - piece.start)
    characters: list[tuple[str, str]] = []
    for form, own in zip(forms, roles, strict=True):
        if characters:
            joins = {characters[-1][1], own[0]} <= {"scope", "event"}
            characters.append((" ", "scope" if joins else ""))
        characters += zip(form, own, strict=True)
    parts = []
    for role, run in itertools.groupby(characters, key=lambda pair: pair[1]):
        text = as_text("".join(character for character, _ in run))
        parts.append(f'<span class="{role}">{text}</span>' if role else text)
    return "".join(parts)


def as_text(text: str) -> str:
    """Anyone's text, safe within an element or a quoted attribute."""
    return escape(printable(text))


def diagram(forms: Sequence[str], gold: Negation | None, predicted: Negation | None) -> str:
    """Gold arcs above the words and predicted ones below. Those on one side only are dashed."""
    return _drawn(forms, {"gold": set(_arcs(gold)), "predicted": set(_arcs(predicted))})


def single_diagram(forms: Sequence[str], negation: Negation) -> str:
    """One negation's arcs, above the words."""
    return _drawn(forms, {"": set(_arcs(negation))})


def _drawn(forms: Sequence[str], sides: dict[str, set[tuple[int, int, str]]]) -> str:
    widths = [_COLUMN * _columns(printable(form)) for form in forms]
    margin = _MARGIN if any(sides) else 0
    starts = list(itertools.accumulate((width + _GAP for width in widths), initial=margin))
    middles = [start + width // 2 for start, width in zip(starts, widths, strict=False)]
    everywhere, anywhere = set.intersection(*sides.values()), set.union(*sides.values())
    reach = max(_height(middles[head] - middles[word]) for head, word, _ in anywhere) + 6
    parts = []
    for (name, arcs), sign in zip(sides.items(), (-1, 1), strict=False):
        parts += [f'<text class="side" y="{sign * 20 + 4}">{name}</text>'] if name else []
        for arc in sorted(arcs):
            kind = f"to-{arc[2]}" + ("" if arc in everywhere else " differs")
            path = _path(middles[arc[0]], middles[arc[1]], arc[2], sign)
            parts.append(f'<path class="{kind}" d="{path}"><title>{arc[2]}</title></path>')
    for form, start, width in zip(forms, starts, widths, strict=False):
        parts.append(f'<text x="{start}" y="4" textLength="{width}">{as_text(form)}</text>')
    width, height = starts[-1], reach * len(sides) + 2 * _LINE
    size = f'width="{width}" height="{height}" viewBox="0 {-reach - _LINE} {width} {height}"'
    return f'<svg class="arcs" role="img" aria-label="Arcs" {size}>{"".join(parts)}</svg>'


def _arcs(negation: Negation | None) -> Iterator[tuple[int, int, str]]:
    """From the cue's first token to each token that has a role."""
    if negation:
        head, events = negation.cue[0].token, {piece.token for piece in negation.event}
        yield from ((head, piece.token, "cue") for piece in negation.cue)
        yield from ((head, token, "event") for token in events)
        yield from ((head, p.token, "scope") for p in negation.scope if p.token not in events)


def _columns(text: str) -> int:
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return max(len(text) + wide - sum(map(bool, map(unicodedata.combining, text))), 1)


def _height(distance: int) -> int:
    return round(14 + 2.2 * math.sqrt(abs(distance)))


def _path(start: int, end: int, role: str, sign: int) -> str:
    base, top = sign * _LINE, sign * (_LINE + _height(end - start) * 4 // 3)
    if start != end:
        return f"M{start} {base}C{start} {top} {end} {top} {end} {base}"
    if role == "cue":  # The arc from the root.
        return f"M{start} {base}v{sign * 18}"
    return f"M{start} {base}C{start + 26} {top} {start + 26} {base} {start} {base}"
