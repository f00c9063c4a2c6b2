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
from negjax.formats.records import is_data, read_record
from negjax.formats.texts import Text

Item = Sentence | Text
RAW = ("text", "lines", "csv")
_HEAD = 200  # Lines in which to look for the first row of data.
_ROW = re.compile(r"\t| _ |\*\*\*$")  # Prose may have ten words and begin with a number.
_OBJECT = re.compile(r'\s*\{\s*"')
_BY_EXTENSION = {"csv": "csv", "tsv": "csv", "ndjson": "jsonl", "json": "jsonl"}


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
                yield FormatError(f"{error} Nothing after this in the file was read.")
            except NegjaxError as error:
                if paths == [self.path]:
                    raise
                yield error

    def _read(self, path: str) -> Iterator[Item | NegjaxError]:
        pieces = files.read_pieces(path)
        head = list(itertools.islice(pieces, _HEAD))
        self.found, pieces = (
            self.format or self._format_of(path, head),
            itertools.chain(head, pieces),
        )
        if self.column and self.found not in ("csv", "jsonl"):
            raise SettingsError(f"--column is for CSV and JSON Lines, but {path} is {self.found}.")
        if self.found in RAW:
            pieces = files.or_windows_1252(pieces, path)
        if self.found == "text":
            yield from plain.whole(pieces, path)
        elif self.found == "lines":
            yield from plain.by_line(files.as_lines(pieces, path), path)
        elif self.found == "csv":
            self.delimiter, rows = spreadsheet.parse(
                files.whole_lines(pieces, path), path, self.column
            )
            yield from rows
        elif self.found == "jsonl":
            yield from self._records(files.as_lines(pieces, path), path)
        else:
            sentences, self.found = formats.stream(
                files.as_lines(pieces, path), path, self.format or None
            )
            yield from sentences

    def _format_of(self, path: str, head: list[str]) -> str:
        """The content tells, and then the extension. What is nothing else is plain text."""
        extension = formats.extension(path)
        lines = [line.rstrip("\r\n") for line in head if is_data(line)][
            : formats.MOST_TITLE_LINES + 1
        ]
        for line in lines:
            for name, reader in formats.READERS.items():
                if not reader.recognises(line):
                    continue
                if name in ("conllup", "conllu", "starsem"):
                    if _ROW.search(line) and not self.column and extension not in ("csv", "tsv"):
                        return name
                elif line is lines[0] and (name != "jsonl" or _OBJECT.match(line)):
                    return name
        if extension in formats.READERS:
            return extension
        return _BY_EXTENSION.get(extension, "csv" if self.column else "text")

    def _records(self, lines: Iterable[str], path: str) -> Iterator[Item | NegjaxError]:
        numbered = ((number, line) for number, line in enumerate(lines, start=1) if is_data(line))
        for count, (number, line) in enumerate(numbered, start=1):
            try:
                record = read_record(line, f"{path}:{number}")
                if jsonl.is_tokenised(record) and not self.column:
                    yield jsonl.sentence_of(record, default_id=count)
                else:
                    yield texts.read_text(record, self.column)
            except FormatError as error:
                yield error
