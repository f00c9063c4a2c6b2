"""Decides the format of a text file that `predict` is given, from its extension and first lines."""

import itertools
import re
from collections.abc import Sequence

from negjax import formats
from negjax.errors import FormatError
from negjax.formats import bio, bioscope, conllu_columns, delimited, sfu, web_page
from negjax.formats.records import is_data
from negjax.formats.texts import TEXT, find_column
from negjax.limits import MAX_TITLE_LINES

_PLAIN_EXTENSIONS = ("txt", "text", "md", "markdown", "rst", "log")
_FORMAT_BY_EXTENSION = {
    **dict.fromkeys(("csv", "tsv"), "csv"),
    **dict.fromkeys(("json", "ndjson"), "jsonl"),
    **dict.fromkeys(("html", "htm", "xhtml"), "html"),
    **{name: name for name in ("xlsx", "parquet")},
    **{name: name for name, row in formats.FORMATS.items() if row.is_extension},
}
# Prose, or a table inside a text, may also have ten cells and begin with a number. So a line counts
# as a token's row only if it has an empty cell (_), *SEM's ***, or CoNLL-U's UPOS and HEAD.
_TOKEN_ROW = re.compile(
    r"\s_(\s|$)|^\S+\s+\d+\s+\d+\s.*\s\*\*\*\s*$|^\d+(\t[^\t]+){2}\t[A-Z]+(\t[^\t]+){2}\t\d+\t"
)
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_ARRAY = re.compile(r'\s*\[\s*(\{\s*"|\]\s*$)')
_INDENTED_JSON_OBJECT = re.compile(r'\s*\{[ \t]*[\r\n]\s*"|\s*\{[^\r\n]*[,\[{][ \t]*[\r\n]\s*["{]')
_TEXT_KEY = re.compile(r'"\s*(text|text_column|tokens)\s*"\s*:', re.IGNORECASE)
_BIO_CUE = re.compile(r"\sB[-_](cue|neg)", re.IGNORECASE)
_BIO_LINES = 10  # So many lines that end in a tag are BIO, even if none of them has a cue.
_CORPUS_TAG = re.compile(r"<(Annotation|DocumentSet|sentence|SENTENCE)\b")
_XML_START = re.compile(r"\s*<\?xml\s")
_PAGE_START = re.compile(r"\s*(<\?xml[^<>]*>\s*)?<(!DOCTYPE\s+html|html)\b", re.IGNORECASE)
_MAIL_EXTENSIONS = ("eml", "emlx", "mbox", "mht", "mhtml")
_MAIL_HEADER = re.compile(r"From |[\w-]+:|[ \t]")
_MIME_HEADER = re.compile(r"(MIME-Version|Content-Transfer-Encoding):", re.IGNORECASE)
_ID = re.compile(r"[\w-]*\d[\w-]*")


def declared_format(extension: str) -> str:
    """The format that an extension names, or an empty string."""
    return "text" if extension in _PLAIN_EXTENSIONS else _FORMAT_BY_EXTENSION.get(extension, "")


def detect_format(name: str, extension: str, head: Sequence[str], column: str) -> str:
    """Returns the format of the file whose first lines, with their endings, are `head`.

    The content overrules the extension only if the lines as a whole show another format, since a
    note may quote a line of anything. The default is plain text.

    Raises:
        FormatError: If the file is mail, or is a table whose column of text is not known.
    """
    declared = declared_format(extension)
    headers = itertools.takewhile(_MAIL_HEADER.match, head)
    if extension in _MAIL_EXTENSIONS or any(map(_MIME_HEADER.match, headers)):
        raise FormatError(
            f"{name}: this is mail or a web archive in MIME format, which negjax cannot read. Save "
            "the message as plain text or HTML."
        )
    start = "".join(head)
    if extension in ("txt", "xml") and _PAGE_START.match(start):
        return "html"
    is_xml = extension == "xml" and start.lstrip().startswith("<")
    if is_xml or (extension == "txt" and _XML_START.match(start)):
        return formats.xml_format(head)
    lines = [line.rstrip("\r\n") for line in head if is_data(line)]
    if found := _whole_file_format(head, lines, declared, column):
        return found
    found = _line_format(lines, declared, column)
    # A note may have headings and fences around its JSON, which would all be skipped as comments.
    is_note = found == "jsonl" and declared == "text" and not _JSON_OBJECT.match(start)
    if found and not is_note:
        return found
    if declared not in ("", "text"):
        return declared
    return "csv" if column or _is_table(name, head, declared) else "text"


def _whole_file_format(head: Sequence[str], lines: list[str], declared: str, column: str) -> str:
    """Recognises the formats in which a record may take any number of lines."""
    if declared in ("csv", "html") or not lines:
        return ""
    if any(map(conllu_columns.declares_plus, head[: MAX_TITLE_LINES + 1])):
        return "conllup"
    start = "\n".join(lines)
    if _is_whole_json(lines, declared, column):
        return (
            "norec" if _JSON_ARRAY.match(start) and '"sent_id"' in start and not column else "json"
        )
    is_xml = any(bioscope.recognises(x) or sfu.recognises(x) for x in lines[: MAX_TITLE_LINES + 1])
    if is_xml and _CORPUS_TAG.search(start):
        return formats.xml_format(lines)
    is_tagged = not column and all(map(bio.recognises, lines))
    if is_tagged and (len(lines) >= _BIO_LINES or _BIO_CUE.search(start)):
        return "bio"
    if declared or not start.lstrip().startswith("<"):
        return ""
    if any(map(web_page.recognises, lines[:MAX_TITLE_LINES])):
        return "html"
    # The reader of a corpus refuses other XML, and names what it finds.
    return formats.xml_format(lines) if start.lstrip().startswith("<?xml") else ""


def _is_whole_json(lines: list[str], declared: str, column: str) -> bool:
    """Whether the lines are an array or indented objects, and not JSON Lines or prose."""
    start = "\n".join(lines)
    if declared != "jsonl":
        is_all_json = all(line.lstrip()[:1] in '[]{}",-0123456789' for line in lines)
        has_text = bool(column or _TEXT_KEY.search(start))
        return bool(_JSON_ARRAY.match(start)) and is_all_json and has_text
    # JSON Lines may begin with a damaged record, so the later lines have a say.
    if start.lstrip().startswith("["):
        return not (lines[0].rstrip().endswith("]") and _line_format(lines, declared, column))
    return bool(_INDENTED_JSON_OBJECT.match(start)) and not _line_format(lines[1:], "", column)


def _line_format(lines: list[str], declared: str, column: str) -> str:
    """Recognises a format with a record or a token on each line, below any title."""
    names = [_format_of_line(line, declared, column) for line in lines]
    start = next((i for i, name in enumerate(names[: MAX_TITLE_LINES + 1]) if name), None)
    if start is None:
        return ""
    agreeing = sum(map(bool, names))
    if declared in ("text", "csv", "html"):
        is_convincing = agreeing == len(lines) or (
            agreeing > 1 and agreeing > (len(lines) - start) / 2
        )
        return names[start] if is_convincing else ""
    return names[start] if declared or start == 0 or agreeing > 1 or len(lines) < 3 else ""


def _format_of_line(line: str, declared: str, column: str) -> str:
    name = next(iter(formats.formats_of_line(line)), "")
    if name and formats.FORMATS[name].has_token_rows:
        return name if not column and declared != "csv" and _TOKEN_ROW.search(line) else ""
    if name == "jsonl":
        has_text = declared not in ("text", "html") or column or _TEXT_KEY.search(line)
        is_whole = not line.rstrip().endswith(",")
        return name if _JSON_OBJECT.match(line) and has_text and is_whole else ""
    return name if name == "epe" else ""


def _is_table(name: str, head: Sequence[str], declared: str) -> bool:
    """Whether a file without a table's extension is a table with a text column."""
    if not (table := delimited.regular_rows(head)):
        return False
    delimiter, (names, *rows) = table
    has_short_names = all(len(x.split()) <= 3 and not x.startswith(" ") for x in names)
    if find_column(names, TEXT) is not None:
        return has_short_names or delimiter == "\t" or not declared
    # A form or a table of measurements is part of a note. Rows of ids and phrases are records.
    has_ids = not _ID.fullmatch(names[0]) and all(_ID.fullmatch(row[0]) for row in rows)
    if has_short_names and has_ids and any(" " in cell.strip() for row in rows for cell in row):
        raise FormatError(
            f"{name}: this looks like a table with the columns {str(names)[:200]}. Name the column "
            "of text with --column, or add --input_format=text to read the file as one text."
        )
    return False
