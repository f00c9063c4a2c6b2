"""Lazily reads the records of a file, a folder or standard input."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from negjax import files, formats
from negjax.annotation.sentence import Sentence
from negjax.errors import FormatError, NegjaxError, SettingsError
from negjax.formats import jsonl, plain, spreadsheet, texts
from negjax.formats.records import data_lines, is_data, read_record
from negjax.formats.texts import Text
from negjax.limits import MAX_TITLE_LINES

Item = Sentence | Text
RAW_TEXT_FORMATS = ("text", "lines", "csv")
_DETECTION_LINES = 200  # Lines in which to look for the first row of data.
# Prose, or a table inside a text, may also have ten cells and begin with a number. So a line counts
# as a token's row only if it has an empty cell (_), *SEM's ***, or CoNLL-U's numeric HEAD.
_TOKEN_ROW = re.compile(r"\s_(\s|$)|^\S+\s+\d+\s+\d+\s.*\s\*\*\*\s*$|^\d+(\t[^\t]+){5}\t\d+\t")
_JSON_OBJECT_START = re.compile(r'\s*\{\s*"')
_FORMAT_BY_EXTENSION = {"csv": "csv", "tsv": "csv", "ndjson": "jsonl", "json": "jsonl"}


def count_characters(item: Item) -> int:
    """The approximate number of characters in a record."""
    if isinstance(item, Text):
        return len(item.document.text) + sum(len(str(x)) for x in item.metadata().values())
    return sum(len(token.form) + 1 for token in item.tokens)


def _extension(path: str) -> str:
    return formats.extension(path.lower().removesuffix(".zip"))


@dataclass
class Source:
    """The input of a prediction.

    Attributes:
        path: A file, a folder, or `-` for standard input.
        format: The format to read, or an empty string to detect each file's format.
        column: The CSV column or JSON key that contains the text, if it is not the default one.
        detected_format: The format of the file that was read last. Reading updates it.
        delimiter: The delimiter of the CSV file that was read last. Reading updates it.
    """

    path: str
    format: str = ""
    column: str = ""
    detected_format: str = "text"
    delimiter: str = ","

    def __post_init__(self) -> None:
        if self.format not in ("", *RAW_TEXT_FORMATS, *formats.READERS):
            names = ", ".join((*RAW_TEXT_FORMATS, *sorted(formats.READERS)))
            raise SettingsError(f"--input_format is {self.format!r}. Choose one of {names}.")

    def paths(self) -> list[str]:
        """The files to read. A folder gives its files at any depth, sorted, without hidden ones."""
        folder = files.expanded(self.path)
        if self.path == files.STANDARD_STREAM or not folder.is_dir():
            return [self.path]
        relative = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        visible = sorted(
            path for path in relative if not any(p.startswith(".") for p in path.parts)
        )
        if not visible:
            raise NegjaxError(f"{self.path}: this folder holds no files. Check the path.")
        return [str(Path(self.path) / path) for path in visible]

    def items(self) -> Iterator[Item | NegjaxError]:
        """Yields each record, or the error in it. After some errors, the rest of a file is lost."""
        paths = self.paths()
        for path in paths:
            try:
                yield from self._read(path)
            except FormatError as error:
                yield FormatError(f"{error} The file was not read to its end.")
            except NegjaxError as error:
                if paths == [self.path]:
                    raise
                yield error

    def _read(self, path: str) -> Iterator[Item | NegjaxError]:
        pieces = files.read_chunks(path)
        head = list(itertools.islice(pieces, _DETECTION_LINES))
        extension = _extension(path)
        self.detected_format = self.format or self._detect_format(path, head)
        pieces = itertools.chain(head, pieces)
        if self.column and self.detected_format not in ("csv", "jsonl"):
            raise SettingsError(
                f"--column is for CSV and JSON Lines, but the format of {path} is "
                f"{self.detected_format}."
            )
        if self.detected_format in (*RAW_TEXT_FORMATS, "jsonl"):
            pieces = files.or_windows_1252(pieces, path)
        lines = files.as_lines(pieces, path)
        if self.detected_format == "text":
            yield from plain.whole_file(pieces, path)
        elif self.detected_format == "lines":
            yield from plain.by_line(lines, path)
        elif self.detected_format == "csv":
            lines_with_ends = files.whole_lines(pieces, path)
            preferred = "\t" if extension == "tsv" else ","
            self.delimiter, rows = spreadsheet.parse(lines_with_ends, path, self.column, preferred)
            yield from rows
        elif self.detected_format == "jsonl":
            yield from self._read_json_lines(lines, path)
        else:
            sentences, self.detected_format = formats.stream(lines, path, self.format or None)
            yield from sentences

    def _detect_format(self, path: str, head: list[str]) -> str:
        """Detects the format from the content, or else the extension. The default is plain text."""
        extension = _extension(path)
        lines = [line.rstrip("\r\n") for line in head if is_data(line)]
        may_be_columns = not self.column and extension not in ("csv", "tsv")
        for line in lines[: MAX_TITLE_LINES + 1]:
            name = next((n for n, reader in formats.READERS.items() if reader.recognises(line)), "")
            if name in ("conllup", "conllu", "starsem"):
                if may_be_columns and _TOKEN_ROW.search(line):
                    return name
            elif name == "norec" and not any('"sent_id"' in other_line for other_line in lines):
                if extension == "json":
                    raise FormatError(f"{path}: this is one JSON list. Put an object on each line.")
            elif name == "jsonl":
                if _JSON_OBJECT_START.match(line) and (line is lines[0] or extension != "txt"):
                    return name
            elif name:
                return name
        if extension in formats.READERS:
            return extension
        return _FORMAT_BY_EXTENSION.get(extension, "csv" if self.column else "text")

    def _read_json_lines(self, lines: Iterable[str], path: str) -> Iterator[Item | NegjaxError]:
        for count, (line, where) in enumerate(data_lines(lines, path), start=1):
            try:
                record = read_record(line, where)
                if jsonl.is_tokenised(record) and not self.column:
                    yield jsonl.sentence_of(record, default_id=count)
                else:
                    yield texts.read_text(record, self.column)
            except FormatError as error:
                yield error
