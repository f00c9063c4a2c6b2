"""Reads a list of terms as people save it: as lines of text, or as a column of a table."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from negjax import files
from negjax.errors import FormatError, or_raise
from negjax.formats import delimited, json_values, parquet, tables, xlsx
from negjax.formats.texts import find_column
from negjax.limits import MAX_LINES_ABOVE_HEADER, MAX_TITLE_LINES
from negjax.text.mending import mend

_TERM_HEADING = re.compile(r"((search|preferred)[ _]?)?(term|key[ _]?word|phrase|pattern)s?", re.I)
# These head the terms if no column has a heading of the first kind. R's are "x" and "V1".
_OTHER_HEADING = re.compile(
    r"(finding|symptom|sign|condition|diagnos[ei]|disease|disorder|problem|drug|medication|concept"
    r"|complaint|adverse[ _](event|effect|reaction)|side[ _]effect|allergen|defect"
    r"|entit(y|ie)|label|description|item|value|word|text|(\w+[ _])?name)s?|x|V1",
    re.IGNORECASE,
)
_SYNONYMS_HEADING = re.compile(r"synonym|alias|variant|abbreviation|acronym", re.IGNORECASE)
_TITLE = re.compile(
    r"^(list of|exported)\b|\b((\w+s|term|word|finding|symptom) list|terms|keywords|lexicon)\b|:$",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"(#+|//)(\s|$)|```|[-=]{3,}$")
_BULLET = re.compile(r"^([-*\u2022]|\d{1,4}[.)])\s+")
_CODE = re.compile(r"[A-Za-z]{0,8}[-:_]?\d[\d.:_-]*([A-Z]{1,3}\d?)?")  # An index, R07.9 or HP:0012.
_CODE_HEADING = re.compile(r"ICD[-_]?\d+(CM)?|V\d", re.IGNORECASE)
_QUOTED = re.compile(r'["\u201c]([^"]*)["\u201d]|\'([^\']*)\'')
_SEPARATOR = re.compile(r"[;|\r\n]")
_SEPARATOR_IN_LINE = re.compile(r'[;|]|(?<!\d),|,(?!\d)|"\s+"')


class _Row(NamedTuple):
    """A row that is not blank. `is_set_apart` says whether a blank row comes before it."""

    where: str
    cells: list[str]
    is_set_apart: bool

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""


def read_term_list(path: files.PathLike, column: str = "") -> list[str] | dict[str, list[str]]:
    """Reads the terms of a text file, CSV, TSV, XLSX, Parquet or JSON.

    Titles, a header, comments, bullets, and columns of numbers or codes are left out.

    Args:
        path: The file to read.
        column: The name of the column of terms, or its number from 1, if that is unclear.

    Returns:
        The terms as they are written. If the table also has a column `concept`, the terms of each
        concept.

    Raises:
        NegjaxError: If there are no terms, or it is unclear which cells or words are the terms.
    """
    sheets = (table for content in files.contents(path) for table in _tables(content, column))
    parts = [_split_header(_filled_rows(table), column) for table in sheets]
    parts = [(header, rows) for header, rows in parts if rows]
    has_header = any(header for header, _ in parts)
    if has_header and (unheaded := [rows for header, rows in parts if not header]):
        raise FormatError(
            f"{unheaded[0][0].where}: this list has no heading, though another in the file has. "
            'If it holds terms, head their column "term". Otherwise remove it, or hide its sheet.'
        )
    terms = [pair for header, rows in parts for pair in _terms(header, rows, column)]
    if not terms:
        raise FormatError(f"{path}: holds no terms. Write one term on each line.")
    if all(concept is None for concept, _ in terms):
        return [term for _, term in terms]
    by_concept: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}  # A concept is named as it is first written.
    for concept, term in terms:
        name = concept or term
        name = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        by_concept.setdefault(name, []).append(term)
    return by_concept


def _tables(content: files.Content, column: str) -> Iterator[list[tuple[str, list[str]]]]:
    """Yields each sheet or other table of a file, as the location and cells of each row."""
    name = content.name
    if content.kind == "xlsx":
        workbook = xlsx.Workbook(content)
        for sheet in workbook.sheets:
            values = enumerate(workbook.rows(sheet), start=1)
            yield [(f"{name}[{sheet}]:{number}", tables.as_cells(row)) for number, row in values]
        return
    if content.kind == "parquet":
        values = enumerate(parquet.read_rows(content))
        yield [(f"{name}:{number}", tables.as_cells(row)) for number, row in values]
        return
    lines = list(files.whole_lines(files.read_chunks(content), name))
    if any("\0" in line for line in lines):
        raise files.nul_error(name)
    if content.extension in ("json", "jsonl", "ndjson"):
        yield _json_rows(lines, name)
        return
    # A comment may have delimiters and quotes in it, which are not those of the table.
    lines = ["\n" if _COMMENT.match(line.strip()) else line for line in lines]
    has_tabs = any("\t" in _BULLET.sub("", line.strip()) for line in lines)
    if content.extension in ("csv", "tsv") or has_tabs or column or _names_terms(lines):
        delimiter = "\t" if has_tabs or content.extension == "tsv" else ","
        rows = delimited.read_rows(iter(lines), name, delimiter)
        yield [(where, list(map(tables.unescape_formula, cells))) for where, cells in rows]
    else:
        yield [_line_as_row(line, f"{name}:{i + 1}", i == 0) for i, line in enumerate(lines)]


def _json_rows(lines: list[str], source: str) -> list[tuple[str, list[str]]]:
    """Makes a table of objects, or of an array of strings."""
    records = list(map(or_raise, json_values.parse(iter(lines), source, "term")))
    names = tables.unique_names(list({name: None for x in records for name in x.fields}), source)
    rows = [(source, names)]
    for record in records:
        if any(isinstance(value, list | dict) for value in record.fields.values()):
            raise record.error('this is nested. Give each term an object with the key "term"')
        rows.append((record.where, tables.as_cells([record.fields.get(x) for x in names])))
    return rows


def _names_terms(lines: list[str]) -> bool:
    """Whether a text file begins with a header of several columns, such as `id,term`."""
    rows = (re.split("[,;|]", line.strip(",; \r\n")) for line in lines[:MAX_LINES_ABOVE_HEADER])
    return any(_TERM_HEADING.fullmatch(x.strip(' "')) for row in rows if row[1:] for x in row)


def _line_as_row(line: str, where: str, is_first: bool) -> tuple[str, list[str]]:
    term = _BULLET.sub("", line.strip()).strip(",; \t")
    if quoted := _QUOTED.fullmatch(term):
        return where, [quoted[1] or quoted[2] or ""]
    if _SEPARATOR_IN_LINE.search(mend(term).text) and not (is_first and _TITLE.search(term)):
        raise FormatError(
            f"{where}: {term[:60]!r} may be one term or several. Put each term on a line of its "
            "own, and put double quotes around a term that has a comma."
        )
    return where, [term]


def _filled_rows(table: list[tuple[str, list[str]]]) -> list[_Row]:
    rows = []
    is_set_apart = False
    for where, raw_cells in table:
        # The full stop keeps a term such as ">38" from being taken for a line of quoted mail.
        cells = [mend(f". {cell}").text[2:].replace("\xa0", " ").strip() for cell in raw_cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(_Row(where, cells, is_set_apart))
        is_set_apart = not cells
    return rows


def _terms(header: list[str], rows: list[_Row], column: str) -> Iterator[tuple[str | None, str]]:
    """Yields each term of a table, after its concept if the table has concepts."""
    index = _term_column(header, rows, column)
    if not column and rows[1:] and all(row.cell(index).isdigit() for row in rows[1:]):
        raise FormatError(
            f"{rows[1].where}: these are numbers, and not terms. Check that it is the right file. "
            f"To search for the numbers, add --terms_column={index + 1}."
        )
    starts = (row.cell(index).partition(" ") for row in rows)
    if not column and rows[1:] and all(_CODE.fullmatch(x) and rest for x, _, rest in starts):
        raise FormatError(
            f"{rows[0].where}: each term begins with a number or a code. Put those in a column of "
            f"their own, or add --terms_column={index + 1} if they are part of the terms."
        )
    concept_name = find_column(header, "concept") or find_column(header, "concepts")
    has_concepts = concept_name is not None and header.index(concept_name) != index
    for row in rows:
        term = _BULLET.sub("", row.cell(index))
        if header and len(row.cells) > len(header):
            raise FormatError(
                f"{row.where}: this row has more cells than the header. Give each term a row of "
                "its own, and put double quotes around a term that has a comma."
            )
        if not column and _SEPARATOR.search(term):
            raise FormatError(
                f"{row.where}: {term[:60]!r} may be one term or several. Give each term a row of "
                f"its own, or add --terms_column={index + 1} to take each cell as one term."
            )
        concept = row.cell(header.index(concept_name or "")) if has_concepts else None
        if concept is not None and bool(concept) != bool(term):
            raise FormatError(f"{row.where}: this row needs both a concept and a term. Fill it in.")
        if term:
            yield concept, term


def _split_header(rows: list[_Row], column: str) -> tuple[list[str], list[_Row]]:
    """Returns the header, which is empty if there is none, and the rows below it and any titles."""
    start = 0
    header: list[str] = []
    for index, row in enumerate(rows[:MAX_LINES_ABOVE_HEADER]):
        below = rows[index + 1 : index + MAX_LINES_ABOVE_HEADER]
        is_alone = len(list(filter(None, row.cells))) == 1 and bool(row.cells[0])
        is_above_header = bool(below) and below[0].is_set_apart and _has_heading(below[0], column)
        if is_above_header or (is_alone and _is_above_header(row, below, column)):
            start = index + 1
        elif _is_header(row, below, column):
            header = row.cells
            start = index + 1
            break
        elif is_alone and _TITLE.search(row.cells[0]):
            start = index + 1
        else:
            break
    is_sure = len(header) > 1 or any(map(_TERM_HEADING.fullmatch, header))
    for title in rows[: start - is_sure]:
        files.note_title(title.where, next(filter(None, title.cells)))
    return header, rows[start:]


def _is_above_header(title: _Row, below: list[_Row], column: str) -> bool:
    """Whether a header that names the terms is among the next rows, with only titles before it."""
    for index, row in enumerate(below[:MAX_TITLE_LINES]):
        if len(row.cells) > 1:
            return _is_header(row, below[index + 1 :], column)
        if _has_heading(row, column):
            return row.is_set_apart or (index == 0 and " " in title.cells[0])
    return False


def _has_heading(row: _Row, column: str) -> bool:
    """Whether a row has a cell that is surely the heading of the terms."""
    is_named = column and not column.isdigit() and find_column(row.cells, column) is not None
    return bool(is_named) or any(map(_TERM_HEADING.fullmatch, row.cells))


def _is_header(row: _Row, below: list[_Row], column: str) -> bool:
    if _has_heading(row, column):
        return True
    if len(row.cells) == 1:  # pandas names a column 0 by default.
        return row.cells == ["0"] or bool(_OTHER_HEADING.fullmatch(row.cells[0]))
    codes = [x for x in row.cells if _CODE.fullmatch(x) and not _CODE_HEADING.fullmatch(x)]
    if codes and row.cells != ["", "0"]:
        return False
    for index, cell in enumerate(row.cells):
        others = [x.cell(index) for x in below if x.cell(index)]
        # A column of categories has such words as "symptom" in its other rows too.
        is_heading = _OTHER_HEADING.fullmatch(cell) and not any(
            map(_OTHER_HEADING.fullmatch, others)
        )
        is_above_codes = others and all(map(_CODE.fullmatch, others)) and (cell or index == 0)
        if is_heading or is_above_codes:
            return True
    return False


def _term_column(header: list[str], rows: list[_Row], column: str) -> int:
    """The index of the column of terms."""
    names = header or max((row.cells for row in rows), key=len)
    indices = range(len(names))
    if column:
        name = find_column(header, column)
        chosen = [i for i in indices if (names[i] == name if name else str(i + 1) == column)]
    else:
        cells = ([row.cell(i) for row in rows if row.cell(i)] for i in indices)
        worded = [i for i, x in enumerate(cells) if not all(map(_CODE.fullmatch, x))]
        chosen = worded if len(names) > 1 else [0]
        if (named := [i for i, x in enumerate(header) if _TERM_HEADING.fullmatch(x)]) or (
            named := [i for i in worded if header and _OTHER_HEADING.fullmatch(header[i])]
        ):
            chosen = named
        chosen += [i for i in worded if header and _SYNONYMS_HEADING.search(header[i])]
    if len(set(chosen)) != 1:
        listed = ", ".join(f"{i + 1} ({names[i][:30]!r})" for i in indices[:20])
        problem = f"there is no column {column!r}" if column else "the column of terms is unclear"
        raise FormatError(
            f"{rows[0].where}: {problem}. The columns are {listed}. Give one's name or number as "
            "--terms_column. If a row has several terms, give each a row of its own, and if a "
            "comma is part of a term, put double quotes around the term."
        )
    return chosen[0]
