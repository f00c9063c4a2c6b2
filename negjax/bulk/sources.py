"""Lazily reads the records of a file, a folder, an archive or standard input."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from negjax import files, formats
from negjax.annotation.sentence import Sentence
from negjax.bulk.detection import declared_format, detect_format
from negjax.config import ReadingSettings
from negjax.errors import FormatError, NegjaxError, SettingsError, attempt
from negjax.formats import (
    delimited,
    folders,
    json_values,
    jsonl,
    parquet,
    plain,
    texts,
    web_page,
    xlsx,
)
from negjax.formats.records import Record, data_lines, read_record
from negjax.formats.texts import SOURCE_FILE, Text
from negjax.progress import progress_bar

Item = Sentence | Text
RAW_TEXT_FORMATS = ("text", "lines", "csv", "json", "html", "xlsx", "parquet")
_BINARY_FORMATS = ("xlsx", "parquet")
_TABLE_FORMATS = ("csv", "jsonl", "json", *_BINARY_FORMATS)
_DETECTION_LINES = 200  # Lines in which to look for the first row of data.
_DETECTION_SIZE = 1_000_000  # The most characters of those lines.


def count_characters(item: Item) -> int:
    """The approximate number of characters in a record."""
    if isinstance(item, Text):
        return sum(map(len, map(str, item.fields.values()))) or len(item.document.text)
    return len(" ".join(item.forms)) + 1


@dataclass
class Source:
    """The input of a prediction.

    Attributes:
        path: A file, a folder, or `-` for standard input.
        format: The format to read, or an empty string to detect each file's format.
        column: The column or JSON key that contains the text, if it is not the default one.
        encoding: The encoding of text files, or an empty string to detect it.
        reading: Which annotation is read from a corpus.
        with_cues: Whether the model takes its cues from the input. Raw text that is annotated in
            JSON Lines is then split into sentences, which keep the cues.
        header: Whether the first row of a CSV file or a sheet names its columns.
        detected_format: The format of the file that was read last. Reading updates it.
        delimiter: The delimiter of the CSV file that was read last. Reading updates it.
    """

    path: str
    format: str = ""
    column: str = ""
    encoding: str = ""
    reading: ReadingSettings = field(default_factory=ReadingSettings)
    with_cues: bool = False
    header: bool = True
    detected_format: str = "text"
    delimiter: str = ","

    def __post_init__(self) -> None:
        if self.format not in ("", *RAW_TEXT_FORMATS, *formats.READABLE):
            names = ", ".join((*RAW_TEXT_FORMATS, *formats.READABLE))
            raise SettingsError(f"--input_format is {self.format!r}. Choose one of {names}.")
        files.check_encoding(self.encoding)

    def paths(self) -> list[str]:
        """The files to read. A folder gives its files at any depth, sorted, without hidden ones."""
        folder = files.expanded(self.path)
        if self.path == files.STANDARD_STREAM or not folder.is_dir():
            return [self.path]
        if not (visible := files.visible_files(folder)):
            raise NegjaxError(f"{self.path}: this folder holds no files. Check the path.")
        return [str(Path(self.path) / path) for path in visible]

    def items(self) -> Iterator[Item | NegjaxError]:
        """Yields each record, or the error in it.

        Among several files, one that is not a table or a corpus counts as a single record, so an
        error in it is yielded too.

        Raises:
            NegjaxError: If a file cannot be read on, so that an unknown number of records is lost.
        """
        is_brat = self.format == formats.BRAT or (not self.format and folders.is_brat(self.path))
        paths = self.paths()
        if is_brat or self._is_sfu_folder():
            # Unless a corpus was asked for, the other files of a BRAT folder are input too.
            reads_others = is_brat and not (self.format or self.with_cues)
            if reads_others:
                sentences = folders.read_brat(self.path, self.reading, self.encoding, warn=False)
                format = formats.BRAT
            else:
                sentences, format = formats.read_with_format(
                    self.path, self.format or None, self.encoding, self.reading
                )
            self._set_format(self.path, format)
            yield from sentences
            paths = [x for x in paths if reads_others and not folders.is_brat_document(x)]
        for path in progress_bar("files", paths) if len(paths) > 1 else paths:
            for content in files.contents(path):
                if path == self.path and not content.has_siblings:
                    yield from self._read(content)
                elif not folders.is_brat_annotation(content.name):
                    yield from self._read_one_of_many(content)

    def _is_sfu_folder(self) -> bool:
        """Whether a folder is wanted as a corpus of XML files, without any notes beside them."""
        is_wanted = self.format == "sfu" or (self.with_cues and not self.format)
        return is_wanted and bool(folders.documents_in(files.expanded(self.path), "xml"))

    def _read_one_of_many(self, content: files.Content) -> Iterator[Item | NegjaxError]:
        is_empty = not content.kind and not content.stream.peek()
        has_records = False
        try:
            for item in self._read(content):
                has_records = True
                if isinstance(item, Text) and self.detected_format in _TABLE_FORMATS:
                    item = item.with_field(SOURCE_FILE, content.name)
                yield item
        except NegjaxError as error:
            is_document = declared_format(content.extension) in ("", "text", "html")
            is_document = is_document and not content.kind and not self.format
            if has_records or not (is_document or is_empty or content.refusal()):
                raise
            yield error

    def _read(self, content: files.Content) -> Iterator[Item | NegjaxError]:
        if content.kind in _BINARY_FORMATS:
            self._set_format(content.name, self.format or content.kind)
            if self.detected_format == content.kind == "xlsx":
                return xlsx.parse(content, self.column, self.header)
            if self.detected_format == content.kind:
                return parquet.parse(content, self.column)
        chunks = files.read_chunks(content, self.encoding)
        head = _head(chunks)
        name = content.name
        first_lines = list(itertools.islice(files.whole_lines(head, name), _DETECTION_LINES))
        is_table = not self.header and declared_format(content.extension) in ("", "text", "csv")
        known = self.format or ("csv" if is_table else "")
        self._set_format(
            name, known or detect_format(name, content.extension, first_lines, self.column)
        )
        return self._parse(itertools.chain(head, chunks), content)

    def _set_format(self, name: str, format: str) -> None:
        self.detected_format = format
        if self.column and format not in _TABLE_FORMATS:
            raise SettingsError(
                f"--column is for tables and JSON, but the format of {name} is {format}."
            )
        if not self.header and format not in ("csv", "xlsx"):
            raise SettingsError(
                f"--noheader is for CSV, TSV and XLSX, but the format of {name} is {format}."
            )

    def _parse(self, chunks: Iterator[str], content: files.Content) -> Iterator[Item | NegjaxError]:
        name = content.name
        lines = files.as_lines(chunks, name)
        match self.detected_format:
            case "text":
                return plain.whole_file(chunks, name)
            case "html":
                text = web_page.visible_text(chunks, name)
                return plain.whole_file(text.splitlines(keepends=True), name)
            case "lines":
                return plain.by_line(lines, name)
            case "csv":
                preferred = "\t" if content.extension == "tsv" else ","
                whole_lines = files.whole_lines(chunks, name)
                parse = delimited.parse if self.header else delimited.parse_without_header
                self.delimiter, rows = parse(whole_lines, name, self.column, preferred)
                return rows
            case "json":
                return self._from_json(json_values.parse(chunks, name, self.column))
            case "jsonl":
                return self._from_json(attempt(read_record, *x) for x in data_lines(lines, name))
            case format if format in _BINARY_FORMATS:
                raise FormatError(
                    f"{name}: this is not a file in {format} format, or it is damaged. Get a fresh "
                    "copy, or name its format with --input_format."
                )
        is_settled = self.detected_format in ("bio", "bioscope", "sfu")
        known = self.format or (self.detected_format if is_settled else None)
        sentences, self.detected_format = formats.stream(lines, name, known, self.reading)
        return map(_without_nul, sentences)

    def _from_json(self, records: Iterable[Record | FormatError]) -> Iterator[Item | NegjaxError]:
        for count, record in enumerate(records, start=1):
            if isinstance(record, FormatError):
                yield record
            elif jsonl.is_tokenised(record) and not self.column:
                yield attempt(jsonl.sentence_of, record, default_id=count)
            elif self.with_cues and not self.column:
                sentences = attempt(list, texts.sentences_of(record, self.reading.language))
                yield from [sentences] if isinstance(sentences, FormatError) else sentences
            else:
                yield attempt(texts.read_text, record, self.column)


def _head(chunks: Iterator[str]) -> list[str]:
    head = []
    size = num_lines = 0
    for chunk in chunks:
        head.append(chunk)
        size += len(chunk)
        num_lines += max(chunk.count("\n"), chunk.count("\r"))
        if size > _DETECTION_SIZE or num_lines >= _DETECTION_LINES:
            break
    return head


def _without_nul(sentence: Sentence | FormatError) -> Sentence | FormatError:
    if isinstance(sentence, Sentence) and "\0" in "".join(sentence.forms):
        return files.nul_error(sentence.where)
    return sentence
