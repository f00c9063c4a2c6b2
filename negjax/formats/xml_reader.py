"""What the readers of XML corpora share: a parser that knows its line, and expands no entities."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from xml.parsers import expat

from negjax.annotation.sentence import Sentence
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
    """Calls a subclass's `start`, `text` and `end` for the parts of a file, in order.

    Attributes:
        sentence_element: The name of the element that holds a sentence.
        inner_elements: The names of the elements that are allowed only within a sentence.
        sentence_start: The location of the open sentence. Between sentences, it is empty.
        sentences: The sentences that the subclass has completed.
    """

    sentence_element: str
    inner_elements: tuple[str, ...]

    def __init__(self, source: str) -> None:
        self.source = source
        self.sentence_start = ""
        self.sentences: list[Sentence] = []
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

    def read(self, lines: Iterable[str]) -> list[Sentence]:
        """Parses a whole file, and returns its sentences."""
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
        return self.sentences

    def _enter(self, name: str, attributes: dict[str, str]) -> None:
        if self._depth >= MAX_DEPTH:
            raise FormatError(f"{self.where}: this XML has over {MAX_DEPTH} levels. Flatten it.")
        self._depth += 1
        if name == self.sentence_element:
            if self.sentence_start:
                raise FormatError(f"{self.where}: <{name}> is inside a sentence. Move it.")
            self.sentence_start = self.where
        elif not self.sentence_start and name in self.inner_elements:
            raise FormatError(f"{self.where}: <{name}> is outside a sentence. Move it.")
        self.start(name, attributes)

    def _leave(self, name: str) -> None:
        self._depth -= 1
        self.end(name)
        if name == self.sentence_element:
            self.sentence_start = ""

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FormatError(
            f"{self.where}: the entity {name!r} is not expanded. Replace it with the text that it "
            "stands for."
        )
