"""The records of a file, a folder or standard input, read as they are needed."""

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
from negjax.limits import MOST_TITLE_LINES

Item = Sentence | Text
RAW = ("text", "lines", "csv")
_HEAD = 200  # Lines in which to look for the first row of data.
# Prose, or a table in a note, may have ten cells and begin with a number too.
_TOKEN = re.compile(r"\s_(\s|$)|^\S+\s+\d+\s+\d+\s.*\s\*\*\*\s*$|^\d+(\t[^\t]+){5}\t\d+\t")
_OBJECT = re.compile(r'\s*\{\s*"')
_BY_EXTENSION = {"csv": "csv", "tsv": "csv", "ndjson": "jsonl", "json": "jsonl"}


def characters(item: Item) -> int:
    """About how much text a record holds."""
    if isinstance(item, Text):
        return len(item.document.text) + sum(len(str(x)) for x in item.other_fields().values())
    return sum(len(token.form) + 1 for token in item.tokens)


def _extension(path: str) -> str:
    return formats.extension(path.lower().removesuffix(".zip"))


@dataclass
class Source:
    """An input. `found` is the latest file's format, and `delimiter` the latest CSV's."""

    path: str
    format: str = ""
    column: str = ""
    found: str = "text"
    delimiter: str = ","

    def __post_init__(self) -> None:
        if self.format not in ("", *RAW, *formats.READERS):
            names = ", ".join((*RAW, *sorted(formats.READERS)))
            raise SettingsError(f"--input_format is {self.format!r}. Choose one of {names}.")

    def paths(self) -> list[str]:
        """The input itself, or a folder's files at any depth, by name, without hidden ones."""
        folder = files.expanded(self.path)
        if self.path == files.STANDARD_STREAM or not folder.is_dir():
            return [self.path]
        within = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
        shown = sorted(path for path in within if not any(p.startswith(".") for p in path.parts))
        if not shown:
            raise NegjaxError(f"{self.path}: this folder holds no files. Check the path.")
        return [str(Path(self.path) / path) for path in shown]

    def items(self) -> Iterator[Item | NegjaxError]:
        """Each record, or what is wrong with it. Some faults cost the rest of their file."""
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
        pieces = files.read_pieces(path)
        head, extension = list(itertools.islice(pieces, _HEAD)), _extension(path)
        self.found = self.format or self._format_of(path, head)
        pieces = itertools.chain(head, pieces)
        if self.column and self.found not in ("csv", "jsonl"):
            raise SettingsError(f"--column is for CSV and JSON Lines, but {path} is {self.found}.")
        if self.found in (*RAW, "jsonl"):
            pieces = files.or_windows_1252(pieces, path)
        lines = files.as_lines(pieces, path)
        if self.found == "text":
            yield from plain.whole(pieces, path)
        elif self.found == "lines":
            yield from plain.by_line(lines, path)
        elif self.found == "csv":
            exact, likeliest = files.whole_lines(pieces, path), "\t" if extension == "tsv" else ","
            self.delimiter, rows = spreadsheet.parse(exact, path, self.column, likeliest)
            yield from rows
        elif self.found == "jsonl":
            yield from self._records(lines, path)
        else:
            sentences, self.found = formats.stream(lines, path, self.format or None)
            yield from sentences

    def _format_of(self, path: str, head: list[str]) -> str:
        """The content tells, and then the extension. What is nothing else is plain text."""
        extension, lines = _extension(path), [x.rstrip("\r\n") for x in head if is_data(x)]
        may_be_columns = not self.column and extension not in ("csv", "tsv")
        for line in lines[: MOST_TITLE_LINES + 1]:
            name = next((n for n, reader in formats.READERS.items() if reader.recognises(line)), "")
            if name in ("conllup", "conllu", "starsem"):
                if may_be_columns and _TOKEN.search(line):
                    return name
            elif name == "norec" and not any('"sent_id"' in own for own in lines):
                if extension == "json":
                    raise FormatError(f"{path}: this is one JSON list. Put an object on each line.")
            elif name == "jsonl":
                if _OBJECT.match(line) and (line is lines[0] or extension != "txt"):
                    return name
            elif name:
                return name
        if extension in formats.READERS:
            return extension
        return _BY_EXTENSION.get(extension, "csv" if self.column else "text")

    def _records(self, lines: Iterable[str], path: str) -> Iterator[Item | NegjaxError]:
        for count, (line, where) in enumerate(data_lines(lines, path), start=1):
            try:
                record = read_record(line, where)
                if jsonl.is_tokenised(record) and not self.column:
                    yield jsonl.sentence_of(record, default_id=count)
                else:
                    yield texts.read_text(record, self.column)
            except FormatError as error:
                yield error
