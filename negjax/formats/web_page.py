"""Extracts the text that a browser would show of an HTML page."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from negjax.errors import FormatError
from negjax.files import nul_error
from negjax.formats import web_forms
from negjax.limits import MAX_HTML_DEPTH, MAX_LINE_LENGTH
from negjax.streams import groups

_START = re.compile(
    r"\s*<(!DOCTYPE\s+html|html|head|body|meta|link|title|style|div|table)\b", re.IGNORECASE
)
_INVISIBLE = {"title", "script", "style", "template", "noscript", "iframe", "svg", "datalist"}
_STRUCK_OUT = {"del", "s", "strike"}
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.I)
_RAISING_STYLE = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_STYLE_RULE = re.compile(r"([^{}]*)([{}])")
_STYLE_COMMENT = re.compile(r"/\*.*?(\*/|\Z)|<!--|-->", re.DOTALL)
_FOOTNOTE_MARK = re.compile(r"[\[(]?([\d*\u2020\u2021\u00a7][\d*,\u2013 -]*|[a-z](,[a-z])*)[\])]?")
_ENDS_IN_WORD = re.compile(r"([^\W\d_]{3}|[^\w\s])\Z")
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
    | {"select": " ", "input": " "}
)
_BY_STRENGTH = ("", " ", "\t", "\n", "\n\n")
_BLANKS = re.compile(r"[ \t\r\n\f]+")


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a page."""
    return bool(_START.match(line))


def visible_text(chunks: Iterable[str], source: str) -> str:
    """Returns a page's text, with blank lines between its paragraphs and `-` before list items.

    Struck-out words and the marks of footnotes are left out. Each answer in a form or a table is
    put after its question.
    """
    from lxml import etree

    collector = _TextCollector(source)
    parser = etree.HTMLParser(target=collector, huge_tree=True, no_network=True, encoding="utf-8")
    page = "".join(next(groups(chunks, len, MAX_LINE_LENGTH + 1), []))
    if "\0" in page:
        raise nul_error(source)
    if len(page) > MAX_LINE_LENGTH:
        raise FormatError(f"{source}: this page has over {MAX_LINE_LENGTH:,} characters. Split it.")
    try:
        parser.feed(page.encode(errors="replace") or b" ")
        return web_forms.with_answers(parser.close())
    except etree.LxmlError as error:
        raise FormatError(f"{source}: this is not HTML ({error}). Check the file.") from None


@dataclass
class _Element:
    """An open element. Its text is in the collector's parts from the index `start` on."""

    tag: str = ""
    start: int = 0
    is_hidden: bool = False
    is_preformatted: bool = False
    may_be_footnote: bool = False
    columns: int = 1


@dataclass
class _Table:
    """The rows of a table, and the index of the part with which the first row begins."""

    rows: list[list[web_forms.Cell]] = field(default_factory=list)
    start: int = 0


class _TextCollector:
    """A parser target for lxml, which closes any tags that a page leaves open."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._parts: list[str] = []
        self._open = [_Element()]
        self._separator = ""  # What goes before the next text.
        self._bullet = ""
        self._is_at_cell_start = False
        self._table: _Table | None = None  # A table with another in it only lays the page out.
        self._last_input = "", 0  # Its id, and the number of parts up to its end.
        self._style_sheet: list[str] = []
        self._styles: dict[str, str] = {}  # The declarations for each selector, such as `p.note`.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._open) > MAX_HTML_DEPTH:
            raise FormatError(
                f"{self._source}: this HTML has over {MAX_HTML_DEPTH:,} levels. Save it as text."
            )
        parent = self._open[-1]
        style = self._style_of(tag, attributes)
        element = _Element(tag, len(self._parts))
        element.is_hidden = (
            parent.is_hidden
            or tag in _INVISIBLE | _STRUCK_OUT
            or "hidden" in attributes
            or (tag == "option" and "selected" not in attributes)
            or bool(_HIDING_STYLE.search(style))
        )
        element.is_preformatted = parent.is_preformatted or tag in ("pre", "textarea")
        is_raised = bool(_RAISING_STYLE.search(style))
        is_anchor = tag == "a" and attributes.get("href", "").startswith("#")
        element.may_be_footnote = tag in ("sup", "sub") or is_anchor or is_raised
        if re.fullmatch("[1-9][0-9]?", columns := attributes.get("colspan", "")):
            element.columns = int(columns)
        self._open.append(element)
        if not element.is_hidden and not (self._is_at_cell_start and tag in ("p", "div")):
            self._is_at_cell_start = tag in _CELLS or self._is_at_cell_start
            is_second_break = tag == "br" and self._separator == "\n"
            self._separate("\n\n" if is_second_break else _SEPARATORS.get(tag, ""))
            self._bullet = "- " if tag == "li" else self._bullet
            if tag == "input":
                self._add(web_forms.shown_input(attributes))
                self._last_input = attributes.get("id", ""), len(self._parts)
            elif tag == "label" and self._last_input == (attributes.get("for"), element.start):
                self._separator = " "  # A label stays on the line of its box.
            elif tag == "table":
                self._table = _Table()
            elif tag == "tr" and self._table:
                self._table.start = self._table.start if self._table.rows else element.start
                self._table.rows.append([])

    def end(self, tag: str) -> None:
        element = self._open.pop() if len(self._open) > 1 else self._open[0]
        if tag == "style":
            self._read_style_sheet()
        if element.is_hidden:
            return
        if element.may_be_footnote:
            self._set_apart(element)
        if tag in ("select", "textarea") and not self._has_text(element):
            self._add(web_forms.BLANK)
        if tag in _CELLS:
            if not self._is_at_cell_start:  # Its last paragraph does not end the row.
                self._separator = ""
            self._end_cell(element)
        if tag == "table" and self._table:
            if answers := web_forms.answers_in_table(self._table.rows):
                self._parts[self._table.start :] = ["\n\n" * bool(self._table.start) + answers]
            self._table = None
        self._separate(_SEPARATORS.get(tag, ""))
        self._bullet = "" if tag == "li" else self._bullet

    def data(self, text: str) -> None:
        element = self._open[-1]
        if element.tag == "style":
            self._style_sheet.append(text)
        if element.is_hidden:
            return
        if element.is_preformatted:
            self._add(text)
            return
        text = _BLANKS.sub(" ", text)
        self._separate(" " * text.startswith(" "))
        self._add(text.strip(" "))
        self._separate(" " * text.endswith(" "))

    def close(self) -> str:
        return "".join(self._parts)

    def _read_style_sheet(self) -> None:
        """Keeps the rules that hide, strike out or raise text, but not those within `@media`."""
        sheet = _STYLE_COMMENT.sub("", "".join(self._style_sheet))
        self._style_sheet = []
        selectors = []
        for text, brace in _STYLE_RULE.findall(sheet + "}"):
            if brace == "{":
                selectors.append(text.rpartition(";")[2])
            elif selectors:
                rule = selectors.pop()
                found = _HIDING_STYLE.search(text) or _RAISING_STYLE.search(text)
                if found and not selectors:
                    self._styles |= {selector.strip(): found[0] for selector in rule.split(",")}

    def _style_of(self, tag: str, attributes: Mapping[str, str]) -> str:
        """An element's own style, or else that of the rules for its classes and its id."""
        names = [f".{name}" for name in attributes.get("class", "").split()]
        names.append(f"#{attributes.get('id')}")
        rules = [self._styles.get(prefix + name, "") for name in names for prefix in ("", tag)]
        style = attributes.get("style") or ""
        return style if "display" in style else ";".join([style, *rules])

    def _has_text(self, element: _Element) -> bool:
        return any(self._parts[i].strip() for i in range(element.start, len(self._parts)))

    def _set_apart(self, element: _Element) -> None:
        """Leaves out the mark of a footnote, and keeps other raised text from joining a word."""
        if not 0 < len(self._parts) - element.start < 10:
            return
        text = "".join(self._parts[element.start :])
        mark = text.lstrip()
        separator = text.removesuffix(mark)
        before = (
            "" if separator else "".join(self._parts[max(element.start - 3, 0) : element.start])
        )
        follows_word = bool(_ENDS_IN_WORD.search(before[-3:]))
        if element.tag == "sub":  # As in HbA1c, it is usually a part of its word.
            follows_word = follows_word and before[-3:].islower()
        is_mark = _FOOTNOTE_MARK.fullmatch(mark) and (follows_word or element.tag == "sup")
        if is_mark and (follows_word or not before):
            del self._parts[element.start :]
            self._separate(max(x for x in _BY_STRENGTH if separator.startswith(x)))
        elif element.tag == "sup" and before and mark not in ("st", "nd", "rd", "th"):
            self._parts[element.start :] = [f"^{mark}"]

    def _end_cell(self, element: _Element) -> None:
        if self._table and self._table.rows:
            text = "".join(self._parts[element.start :]).strip()
            cell = web_forms.Cell(text, is_heading=element.tag == "th")
            self._table.rows[-1] += [cell] + [cell._replace(text="")] * (element.columns - 1)

    def _separate(self, separator: str) -> None:
        self._separator = max(self._separator, separator, key=_BY_STRENGTH.index)

    def _add(self, text: str) -> None:
        if text:
            self._parts.append((self._separator if self._parts else "") + self._bullet + text)
            self._separator = self._bullet = ""
            self._is_at_cell_start = False
