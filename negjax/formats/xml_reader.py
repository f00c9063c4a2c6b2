"""What the readers of XML corpora share: a parser that knows its line, and expands no entities."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from xml.parsers import expat

from negjax.errors import FormatError
from negjax.formats.records import is_data
from negjax.limits import MAX_DEPTH

_ELEMENT = re.compile(r"<([A-Za-z_][\w.:-]*)")
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)


def root_element(start: str) -> str:
    """The name of the first element in the start of an XML file, or an empty string."""
    match = _ELEMENT.search(_COMMENT.sub("", start))
    return match[1] if match else ""


class XmlReader(ABC):
    """Calls a subclass's `start`, `text` and `end` for the parts of a file, in order."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._skipped_lines = 0  # Blank lines and comments above the XML, which expat never sees.
        self._depth = 0
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._enter
        self._parser.EndElementHandler = self._leave
        self._parser.CharacterDataHandler = self.text
        self._parser.EntityDeclHandler = self._parser.SkippedEntityHandler = self._refuse_entity

    @abstractmethod
    def start(self, name: str, attributes: dict[str, str]) -> None:
        """Handles the start of an element."""

    @abstractmethod
    def text(self, text: str) -> None:
        """Handles some of the text in an element."""

    @abstractmethod
    def end(self, name: str) -> None:
        """Handles the end of an element."""

    @property
    def where(self) -> str:
        """The file and the line that the parser has reached."""
        return f"{self.source}:{self._skipped_lines + self._parser.CurrentLineNumber}"

    def feed(self, lines: Iterable[str]) -> None:
        """Parses a whole file."""
        try:
            for index, line in enumerate(lines):
                if index > self._skipped_lines:
                    self._parser.Parse(f"\n{line}")
                elif is_data(line):
                    self._parser.Parse(line.lstrip())  # Nothing may come before a declaration.
                else:
                    self._skipped_lines += 1
            self._parser.Parse("", True)
        except expat.ExpatError as error:
            cause = expat.errors.messages[error.code]
            raise FormatError(f"{self.where}: not valid XML ({cause}). Mend the line.") from None

    def _enter(self, name: str, attributes: dict[str, str]) -> None:
        if self._depth >= MAX_DEPTH:
            raise FormatError(f"{self.where}: this XML has over {MAX_DEPTH} levels. Flatten it.")
        self._depth += 1
        self.start(name, attributes)

    def _leave(self, name: str) -> None:
        self._depth -= 1
        self.end(name)

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FormatError(
            f"{self.where}: the entity {name!r} is not expanded. Replace it with the text that it "
            "stands for."
        )
