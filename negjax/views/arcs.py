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
# Sizes in pixels.
_CHARACTER_WIDTH = 8
_WORD_GAP = 10
_LABEL_MARGIN = 76  # Room on the left for the labels "gold" and "predicted".
_ARC_OFFSET = 11  # From the middle of the line of words to the ends of the arcs.


def highlighted(forms: Sequence[str], negation: Negation | None) -> str:
    """Returns the words as HTML, with each part in a span of class `cue`, `scope` or `event`."""
    roles = [[""] * len(form) for form in forms]
    for role in ("scope", "event", "cue") if negation else ():
        for piece in getattr(negation, role):
            roles[piece.token][piece.start : piece.end] = [role] * (piece.end - piece.start)
    characters: list[tuple[str, str]] = []
    for form, character_roles in zip(forms, roles, strict=True):
        if characters:
            space_in_scope = {characters[-1][1], character_roles[0]} <= {"scope", "event"}
            characters.append((" ", "scope" if space_in_scope else ""))
        characters += zip(form, character_roles, strict=True)
    parts = []
    for role, run in itertools.groupby(characters, key=lambda pair: pair[1]):
        text = escape_html("".join(character for character, _ in run))
        parts.append(f'<span class="{role}">{text}</span>' if role else text)
    return "".join(parts)


def escape_html(text: str) -> str:
    """Escapes untrusted text for use within an HTML element or a quoted attribute."""
    return escape(printable(text))


def diagram(forms: Sequence[str], gold: Negation | None, predicted: Negation | None) -> str:
    """Draws gold arcs above the words and predicted arcs below, dashing those that differ."""
    return _draw_svg(forms, {"gold": set(_arcs(gold)), "predicted": set(_arcs(predicted))})


def single_diagram(forms: Sequence[str], negation: Negation) -> str:
    """Draws one negation's arcs above the words."""
    return _draw_svg(forms, {"": set(_arcs(negation))})


def _draw_svg(forms: Sequence[str], sides: dict[str, set[tuple[int, int, str]]]) -> str:
    """`sides` maps a label to its arcs. The first side goes above the words, the second below."""
    widths = [_CHARACTER_WIDTH * _display_width(printable(form)) for form in forms]
    margin = _LABEL_MARGIN if any(sides) else 0
    starts = list(itertools.accumulate((width + _WORD_GAP for width in widths), initial=margin))
    middles = [start + width // 2 for start, width in zip(starts, widths, strict=False)]
    common_arcs = set.intersection(*sides.values())
    all_arcs = set.union(*sides.values())
    side_height = max(_height(middles[head] - middles[word]) for head, word, _ in all_arcs) + 6
    parts = []
    for (name, arcs), sign in zip(sides.items(), (-1, 1), strict=False):
        parts += [f'<text class="side" y="{sign * 20 + 4}">{name}</text>'] if name else []
        for arc in sorted(arcs):
            head, word, role = arc
            classes = f"to-{role}" + ("" if arc in common_arcs else " differs")
            path = _path(middles[head], middles[word], role, sign)
            parts.append(f'<path class="{classes}" d="{path}"><title>{role}</title></path>')
    for form, start, width in zip(forms, starts, widths, strict=False):
        parts.append(f'<text x="{start}" y="4" textLength="{width}">{escape_html(form)}</text>')
    width = starts[-1]
    height = side_height * len(sides) + 2 * _ARC_OFFSET
    top = -side_height - _ARC_OFFSET
    size = f'width="{width}" height="{height}" viewBox="0 {top} {width} {height}"'
    return f'<svg class="arcs" role="img" aria-label="Arcs" {size}>{"".join(parts)}</svg>'


def _arcs(negation: Negation | None) -> Iterator[tuple[int, int, str]]:
    """Yields arcs (head, dependent, role) from the cue's first token to each token with a role."""
    if negation:
        head = negation.cue[0].token
        events = {piece.token for piece in negation.event}
        yield from ((head, piece.token, "cue") for piece in negation.cue)
        yield from ((head, token, "event") for token in events)
        yield from ((head, p.token, "scope") for p in negation.scope if p.token not in events)


def _display_width(text: str) -> int:
    """Counts monospace columns: two for a wide character, and none for a combining one."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return max(len(text) + wide - sum(map(bool, map(unicodedata.combining, text))), 1)


def _height(distance: int) -> int:
    return round(14 + 2.2 * math.sqrt(abs(distance)))


def _path(start: int, end: int, role: str, sign: int) -> str:
    """Returns an arc's SVG path data. `sign` is -1 above the words, and 1 below them."""
    base = sign * _ARC_OFFSET
    top = sign * (_ARC_OFFSET + _height(end - start) * 4 // 3)
    if start != end:
        return f"M{start} {base}C{start} {top} {end} {top} {end} {base}"
    if role == "cue":  # The arc from the root.
        return f"M{start} {base}v{sign * 18}"
    return f"M{start} {base}C{start + 26} {top} {start + 26} {base} {start} {base}"
