"""Streams the records of a JSON array, or of indented JSON objects that follow one another."""

import json
import re
from collections.abc import Iterator

from negjax.errors import FormatError, attempt
from negjax.formats.records import Record, invalid_json, record_of
from negjax.formats.texts import TEXT
from negjax.limits import MAX_LINE_LENGTH
from negjax.streams import groups

_BLANKS = re.compile(r"\s*")
_LINE_END = re.compile(r"[\r\n]")
_MIN_READ = 2**16


def parse(chunks: Iterator[str], source: str, column: str = "") -> Iterator[Record | FormatError]:
    """Yields each item's record or error. An item that is a string is a record with just a text.

    Raises:
        FormatError: If the JSON itself is broken, since nothing then marks the next item's start.
    """
    scanner = _Scanner(chunks, source)
    while first := scanner.peek():
        if first in "#/`":  # A comment, or the fence of a Markdown code block.
            scanner.skip_line()
            continue
        for value, text, where in scanner.items() if first == "[" else [scanner.value()]:
            fields = {column or TEXT: value} if isinstance(value, str) else value
            yield attempt(record_of, fields, text, where)


class _Scanner:
    """Decodes one value at a time, and holds little more of the file than that value."""

    def __init__(self, chunks: Iterator[str], source: str) -> None:
        self._chunks = chunks
        self._source = source
        self._buffer = ""
        self._position = 0
        self._line = 1
        self._count = 0

    def peek(self) -> str:
        """Skips blanks, and returns the next character. At the end, that is an empty string."""
        while True:
            self._advance_to(next(_BLANKS.finditer(self._buffer, self._position)).end())
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def skip_line(self) -> None:
        """Moves to the end of the line."""
        while not (end := _LINE_END.search(self._buffer, self._position)) and self._read_more():
            pass
        self._advance_to(end.start() if end else len(self._buffer))

    def items(self) -> Iterator[tuple[object, str, str]]:
        """Yields the result of `value` for each item of the array that begins here."""
        self._position += 1
        while self.peek() != "]":
            yield self.value()
            if self.peek() == ",":
                self._position += 1
            elif self.peek() != "]":
                raise FormatError(
                    f"{self._source}:{self._line}: not valid JSON (a comma or ] must follow item "
                    f"{self._count}). Mend the line, or get a fresh copy if the file is cut off."
                )
        self._position += 1

    def value(self) -> tuple[object, str, str]:
        """Returns the next value, its text, and its location."""
        self._count += 1
        while True:
            try:
                value, end = json.JSONDecoder().raw_decode(self._buffer, self._position)
            except (ValueError, RecursionError) as error:
                # A value that the end of the buffer cuts off fails there, or where a string began.
                failure = getattr(error, "pos", self._position)
                is_cut_off = failure > len(self._buffer) - 16 or "Unterminated" in str(error)
                if is_cut_off and self._read_more():
                    continue
                line = self._line + self._buffer.count("\n", self._position, failure)
                raise invalid_json(f"{self._source}:{line}", error, "Mend the line") from None
            if end < len(self._buffer) - 2 or not self._read_more():  # A number may go on.
                text = self._buffer[self._position : end]
                where = f"{self._source}:{self._line} (item {self._count})"
                self._advance_to(end)
                return value, text, where

    def _advance_to(self, position: int) -> None:
        self._line += self._buffer.count("\n", self._position, position)
        self._position = position

    def _read_more(self) -> bool:
        """Doubles the unread part of the buffer, which keeps the time for a long value linear."""
        unread = len(self._buffer) - self._position
        if unread > MAX_LINE_LENGTH:
            raise FormatError(
                f"{self._source}:{self._line}: this JSON value has over {MAX_LINE_LENGTH:,} "
                "characters. Give an array of smaller records, or JSON Lines."
            )
        if parts := next(groups(self._chunks, len, max(unread, _MIN_READ)), []):
            self._buffer = self._buffer[self._position :] + "".join(parts)
            self._position = 0
        return bool(parts)
