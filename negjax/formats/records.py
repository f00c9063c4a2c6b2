"""What the JSON formats share: finding the objects in a file, and checking their fields."""

import base64
import datetime
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from negjax.errors import FormatError
from negjax.files import nul_error
from negjax.limits import MAX_DEPTH

_TYPE_NAMES = {
    str: "a string",
    int: "a whole number",
    float: "a fraction",
    list: "a list",
    dict: "an object",
}
_LIMIT_EXCEEDED = f"a number is too long, or it has over {MAX_DEPTH} levels"
_ITEM_START = re.compile(r"[^\s,]")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Record:
    """A JSON object, with the file and line that it came from (`where`) for error messages."""

    fields: dict[str, Any]
    where: str

    def error(self, problem: str) -> FormatError:
        """An error about this object."""
        return FormatError(f"{self.where}: {problem}.")

    def optional(self, name: str, *types: type) -> Any:
        """A field of one of these types, or None if it is absent or null."""
        value = self.fields.get(name)
        # pandas may write a whole number as a float, such as 3.0.
        if int in types and isinstance(value, float) and value.is_integer():
            value = int(value)
        if value is not None and type(value) not in types:
            expected = " or ".join(_TYPE_NAMES[type_] for type_ in types)
            raise self.error(
                f'"{name}" is {json.dumps(value, default=as_cell)[:40]}. It must be {expected}'
            )
        return value

    def required(self, name: str, *types: type) -> Any:
        """A field of one of these types, which must be there and not be empty."""
        value = self.optional(name, *types)
        if value in (None, "", []):
            raise self.error(f'"{name}" is missing or empty. Give it a value')
        return value

    def probability(self, name: str) -> float | None:
        """A number from 0 to 1, or None."""
        value = self.optional(name, float, int)
        if value is not None and not 0 <= value <= 1:
            raise self.error(f'"{name}" is {value}. It must be from 0 to 1')
        return None if value is None else float(value)

    def check_version(self, supported: int) -> None:
        """Raises a `FormatError` if the record has a `format_version` other than `supported`."""
        if (version := self.optional("format_version", int)) not in (None, supported):
            raise self.error(
                f"this is format version {version}, but this release of negjax reads version "
                f"{supported}. Upgrade negjax"
            )

    def objects(self, name: str) -> list[dict[str, Any]]:
        """The objects in a list field; none if it is absent."""
        items: list[Any] = self.optional(name, list) or []
        if not all(map(isinstance, items, repeat(dict))):
            raise self.error(f'"{name}" must be a list of objects. Mend the line')
        return items

    def children(self, name: str) -> list["Record"]:
        """The objects in a list field, as records."""
        return [Record(item, self.where) for item in self.objects(name)]

    def column(
        self, objects: list[dict[str, Any]], name: str, type_: type, is_required: bool = False
    ) -> tuple[Any, ...]:
        """The result of `optional` or `required` for the same field of several objects."""
        values = tuple(map(dict.get, objects, repeat(name)))
        if {*map(type, values)} <= {type_, type(None)} and (not is_required or all(values)):
            return values
        read = Record.required if is_required else Record.optional
        return tuple(read(Record(fields, self.where), name, type_) for fields in objects)

    def besides(self, *names: str) -> dict[str, Any]:
        """The fields other than these."""
        return {name: value for name, value in self.fields.items() if name not in names}


def read_records(lines: Iterable[str], source: str) -> Iterator[Record]:
    """The objects of a file that has one on each line."""
    return (read_record(line, where) for line, where in data_lines(lines, source))


def data_lines(lines: Iterable[str], source: str) -> Iterator[tuple[str, str]]:
    """The lines that are neither blank nor comments, each with its location as `file:line`."""
    numbered = enumerate(lines, start=1)
    return ((line, f"{source}:{number}") for number, line in numbered if is_data(line))


def is_data(line: str) -> bool:
    """Whether a line is not blank, a comment, or the fence of a Markdown code block."""
    return bool(line.strip()) and not line.lstrip().startswith(("#", "//", "```"))


def read_record(line: str, where: str) -> Record:
    """The object on one line."""
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise invalid_json(where, error, "Put one whole JSON object on each line") from None
    return record_of(fields, line, where)


def invalid_json(where: str, error: Exception, remedy: str) -> FormatError:
    """Builds the error for a text that the `json` module has refused."""
    if isinstance(error, json.JSONDecodeError) and error.doc.startswith("\0", error.pos):
        return nul_error(where)
    cause = getattr(error, "msg", _LIMIT_EXCEEDED)
    return FormatError(f"{where}: not valid JSON ({cause}). {remedy}.")


def read_list(lines: Iterable[str], source: str) -> Iterator[Record]:
    """The objects of a file that is one JSON list."""
    all_lines = list(lines)
    start = next((index for index, line in enumerate(all_lines) if is_data(line)), len(all_lines))
    # Comments above the list become blank lines, which keeps the line numbers right.
    text = "\n" * start + "\n".join(all_lines[start:])
    try:
        items = json.loads(text)
    except (ValueError, RecursionError) as error:
        where = f"{source}:{getattr(error, 'lineno', 1)}"
        raise invalid_json(where, error, "Mend the line") from None
    if not isinstance(items, list) or not items:
        raise FormatError(f"{source}: holds no list of sentences. Check that it is the right file.")
    # A second pass finds the line on which each item begins.
    decoder = json.JSONDecoder()
    line = 1
    previous_start = 0
    end = text.index("[") + 1
    for item in items:
        start = next(_ITEM_START.finditer(text, end)).start()
        line += text.count("\n", previous_start, start)
        previous_start = start
        end = decoder.raw_decode(text, start)[1]
        yield record_of(item, text[start:end], f"{source}:{line}")


def record_of(fields: object, text: str, where: str) -> Record:
    """Checks the value that was decoded from `text`, and makes a record of it."""
    if not isinstance(fields, dict):
        raise FormatError(f"{where}: not a JSON object. Write each record as one.")
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(fields):
        raise FormatError(f"{where}: this JSON has over {MAX_DEPTH} levels. Flatten it.")
    if "\\u" in text and _SURROGATE.search(to_json(fields)):
        raise FormatError(f"{where}: holds half of a \\u surrogate pair. Mend the escape.")
    return Record(fields, where)


def _is_too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(MAX_DEPTH):
        children = (
            child
            for container in level
            for child in (container.values() if isinstance(container, dict) else container)
        )
        level = [child for child in children if isinstance(child, (dict, list))]
        if not level:
            return False
    return True


def to_json(value: object) -> str:
    """Serialises a value as one line of JSON, without escaping non-ASCII characters."""
    return json.dumps(value, ensure_ascii=False, default=as_cell)


def as_cell(value: object) -> str:
    """A value as text: JSON for a list or an object, ISO 8601 for a time, and Base64 for bytes."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return to_json(value) if isinstance(value, list | dict) else str(value)


def without_nulls(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that have a value."""
    return {name: value for name, value in fields.items() if value is not None}


def as_extra(name: str, fields: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    """Packs fields that negjax does not know into one entry of `extras`, as a JSON string."""
    return ((name, to_json(fields)),) if fields else ()


def from_extra(name: str, extras: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Unpacks the fields that `as_extra` stored under this name."""
    return json.loads(dict(extras).get(name, "{}"))
