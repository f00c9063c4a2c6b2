"""Documents as one HTML page that needs no other file: highlights, tables and arcs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from negjax.text.conversion import to_token_negation, tokens_between
from negjax.text.display import as_html, mentions_as_html
from negjax.text.document import Document
from negjax.text.spans import Mention, TextNegation
from negjax.views.arcs import STYLE, escape_html, single_diagram

_MAX_OPEN_DIAGRAMS = 20  # If a document has more diagrams than this, they start collapsed.
_HEADER = f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Negations</title>
<style>
body {{ font: 16px system-ui, sans-serif; max-width: 60em; margin: 2em auto; padding: 0 1em; }}
section {{ border-top: 1px solid #ccc; margin-top: 1em; overflow-wrap: anywhere; }}
h2, .fields, summary {{ font-size: 14px; color: #555; }}
details {{ overflow-x: auto; margin-top: 0.5em; }}
{STYLE}</style>
<h1>Negations</h1>
<p><span class="cue">cue</span> <span class="scope">scope</span>
<span class="event">event</span></p>
"""


def render(
    records: Iterable[tuple[str, Mapping[str, object], Document, Sequence[Mention] | None]],
) -> Iterator[str]:
    """Yields the page piece by piece.

    Each record is a name, its other fields, its document, and its mentions if terms were given.
    """
    yield _HEADER
    for name, fields, document, mentions in records:
        shown = (f"{key}: {value}" for key, value in fields.items() if key.lower() != "id")
        yield f"<section>\n<h2>{escape_html(name)}</h2>\n" if fields else "<section>\n"
        if line := " \u00b7 ".join(item for item in shown if item != "offset: 0"):
            yield f'<p class="fields">{escape_html(line)}</p>\n'
        if mentions is not None:
            yield mentions_as_html(mentions)
        yield as_html(document)
        if document.negations:
            opening = "details open" if len(document.negations) <= _MAX_OPEN_DIAGRAMS else "details"
            yield f"\n<{opening}><summary>Arcs</summary>\n"
            yield from (_diagram(document.text, negation) for negation in document.negations)
            yield "\n</details>"
        yield "\n</section>\n"
    yield "</html>\n"


def _diagram(text: str, negation: TextNegation) -> str:
    """Draws only the text that the negation spans, because its sentence may be of any length."""
    tokens = tokens_between(text, *negation.extent())
    in_tokens = to_token_negation(negation, tokens)
    if not in_tokens.cue:  # In tokenised input, a cue may be a control character, which is no word.
        return ""
    return single_diagram([token.form for token in tokens], in_tokens)
