"""Extracts the text that a browser would show of an HTML page."""

import re
from collections.abc import Iterable, Mapping

from negjax.errors import FormatError
from negjax.files import nul_error
from negjax.limits import MAX_HTML_DEPTH, MAX_LINE_LENGTH

_START = re.compile(
    r"\s*<(!DOCTYPE\s+html|html|head|body|meta|link|title|style|div|table)\b", re.IGNORECASE
)
_INVISIBLE = {"title", "script", "style", "template", "noscript", "iframe", "svg"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_PARAGRAPHS = (
    "address article aside blockquote button caption details div dl fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hr main nav p pre section summary table textarea tr"
)
_CELLS = ("td", "th")
# What an element puts between its text and the text around it.
_SEPARATORS = (
    dict.fromkeys(_PARAGRAPHS.split(), "\n\n")
    | dict.fromkeys(("br", "dd", "dt", "li", "ol", "ul"), "\n")
    | dict.fromkeys(_CELLS, "\t")
    | {"select": " "}
)
_BY_STRENGTH = ("", " ", "\t", "\n", "\n\n")
_BLANKS = re.compile(r"[ \t\r\n\f]+")


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a page."""
    return bool(_START.match(line))


def visible_text(chunks: Iterable[str], source: str) -> str:
    """Returns a page's text, with blank lines between its paragraphs and `-` before list items."""
    from lxml import etree

    collector = _TextCollector(source)
    parser = etree.HTMLParser(target=collector, huge_tree=True, no_network=True, encoding="utf-8")
    page = []
    size = 0
    for chunk in chunks:
        page.append(chunk)
        if "\0" in chunk:
            raise nul_error(source)
        if (size := size + len(chunk)) > MAX_LINE_LENGTH:
            raise FormatError(
                f"{source}: this page has over {MAX_LINE_LENGTH:,} characters. Split it."
            )
    try:
        parser.feed("".join(page).encode(errors="replace") or b" ")
        return parser.close()
    except etree.LxmlError as error:
        raise FormatError(f"{source}: this is not HTML ({error}). Check the file.") from None


class _TextCollector:
    """A parser target for lxml, which closes any tags that a page leaves open."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._parts: list[str] = []
        self._open: list[tuple[bool, bool]] = [(False, False)]  # Is hidden, and is preformatted.
        self._separator = ""  # What goes before the next text.
        self._bullet = ""
        self._is_at_cell_start = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_HTML_DEPTH:
            raise FormatError(
                f"{self._source}: this HTML has over {MAX_HTML_DEPTH:,} levels. Save it as text."
            )
        is_hidden, is_preformatted = self._open[-1]
        is_hidden = is_hidden or tag in _INVISIBLE or "hidden" in attributes
        is_hidden = is_hidden or (tag == "option" and "selected" not in attributes)
        is_hidden = is_hidden or bool(_HIDING_STYLE.search(attributes.get("style") or ""))
        self._open.append((is_hidden, is_preformatted or tag in ("pre", "textarea")))
        if not is_hidden and not (self._is_at_cell_start and tag in ("p", "div")):
            self._is_at_cell_start = tag in _CELLS or self._is_at_cell_start
            is_second_break = tag == "br" and self._separator == "\n"
            self._separate("\n\n" if is_second_break else _SEPARATORS.get(tag, ""))
            self._bullet = "- " if tag == "li" else self._bullet

    def end(self, tag: str) -> None:
        is_hidden, _ = self._open.pop() if len(self._open) > 1 else self._open[0]
        if not is_hidden:
            if (
                tag in _CELLS and not self._is_at_cell_start
            ):  # Its last paragraph does not end the row.
                self._separator = ""
            self._separate(_SEPARATORS.get(tag, ""))
            self._bullet = "" if tag == "li" else self._bullet

    def data(self, text: str) -> None:
        is_hidden, is_preformatted = self._open[-1]
        if is_hidden:
            return
        if is_preformatted:
            self._add(text)
            return
        text = _BLANKS.sub(" ", text)
        self._separate(" " * text.startswith(" "))
        self._add(text.strip(" "))
        self._separate(" " * text.endswith(" "))

    def close(self) -> str:
        return "".join(self._parts)

    def _separate(self, separator: str) -> None:
        self._separator = max(self._separator, separator, key=_BY_STRENGTH.index)

    def _add(self, text: str) -> None:
        if text:
            self._parts.append((self._separator if self._parts else "") + self._bullet + text)
            self._separator = self._bullet = ""
            self._is_at_cell_start = False
