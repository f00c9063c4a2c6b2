"""Reads the SFU Review Corpus (Konstantinova et al. 2012): XML with an element for each word.

A `<cue>` holds the words of a cue, and an `<xcope>` those of a scope, or of one part of a scope. A
`<ref>` names the cue that its scope belongs to, or the rest of a cue that has gaps.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from negjax.annotation.sentence import Negation, Piece, Sentence, Token
from negjax.annotation.spans import linked_groups
from negjax.config import ReadingSettings
from negjax.errors import FormatError
from negjax.formats.xml_reader import XmlReader

ROOT_ELEMENT = "DOCUMENT"
_START = re.compile(rf"\s*<{ROOT_ELEMENT}\b")
_CUE_TYPES = ("negation", "speculation")

_log = logging.getLogger(__name__)


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a file in this format, without an XML declaration."""
    return bool(_START.match(line))


def parse(lines: Iterable[str], source: str, settings: ReadingSettings) -> Iterator[Sentence]:
    """The sentences of a review. The corpus marks no events and no affixes."""
    if not (sentences := _Reader(source, settings.phenomenon).read(lines)):
        raise FormatError(
            f"{source}: this XML has no <SENTENCE> with words, so it is not of the SFU Review "
            "Corpus. Check that it is the right file."
        )
    return iter(sentences)


@dataclass
class _Element:
    """A cue or a scope, with the positions of its words and the ids that it refers to."""

    name: str
    id: str
    type: str
    words: list[int] = field(default_factory=list)
    references: list[str] = field(default_factory=list)


class _Reader(XmlReader):
    sentence_element = "SENTENCE"
    inner_elements = ("W", "cue", "xcope")

    def __init__(self, source: str, cue_type: str) -> None:
        super().__init__(source)
        self._cue_type = cue_type
        self._forms: list[str] = []
        self._elements: list[_Element] = []
        self._open: list[_Element] = []
        self._word: list[str] | None = None

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "W":
            self._end_word()
            self._word = []
        elif name in ("cue", "xcope"):
            self._open.append(_Element(name, attributes.get("ID", ""), attributes.get("type", "")))
            self._elements.append(self._open[-1])
        elif name == "ref" and self._open:
            self._open[-1].references += attributes.get("SRC", "").split()

    def text(self, text: str) -> None:
        if self.sentence_start:
            if self._word is None:  # A word that lacks its element is still a word.
                self._add_words(text)
            else:
                self._word.append(text)

    def end(self, name: str) -> None:
        if name == "W":
            self._end_word()
        elif name in ("cue", "xcope"):
            self._end_word()
            self._open.pop()
        elif name == "SENTENCE":
            self._end_sentence()

    def _end_word(self) -> None:
        self._add_words("".join(self._word or ()))
        self._word = None

    def _add_words(self, text: str) -> None:
        if not text.isascii():
            from ftfy.fixes import fix_c1_controls

            text = fix_c1_controls(text)  # The corpus has Windows-1252's quotes as control codes.
        for form in text.split():
            for element in self._open:
                element.words.append(len(self._forms))
            self._forms.append(form)

    def _end_sentence(self) -> None:
        if self._forms:
            sentence = Sentence(
                id=str(len(self.sentences) + 1),
                text=" ".join(self._forms),
                tokens=tuple(map(Token, self._forms)),
                negations=tuple(sorted(self._negations(), key=lambda negation: negation.cue)),
                document=PurePath(self.source).name.partition(".xml")[0],
                source=self.sentence_start,
            )
            self.sentences.append(sentence)
        self._forms = []
        self._elements = []

    def _negations(self) -> Iterator[Negation]:
        cues = [element for element in self._elements if element.name == "cue"]
        for cue in cues:
            if cue.type.lower() not in _CUE_TYPES or not cue.words:
                _log.warning(
                    "%s: cue %s has no words, or is of neither type, and is left out.",
                    self.sentence_start,
                    cue.id,
                )
        wanted = [cue for cue in cues if cue.type.lower() == self._cue_type and cue.words]
        indexes = {cue.id: index for index, cue in enumerate(wanted)}
        links = [
            (index, indexes[other])
            for index, cue in enumerate(wanted)
            for other in cue.references
            if other in indexes
        ]
        # A scope that names no cue of its own sentence belongs to no negation.
        scopes: dict[str, set[int]] = {}
        for element in self._elements:
            for cue_id in element.references if element.name == "xcope" else ():
                scopes.setdefault(cue_id, set()).update(element.words)
        for group in linked_groups(range(len(wanted)), links):
            cue_words = {word for index in group for word in wanted[index].words}
            scope_words = {word for index in group for word in scopes.get(wanted[index].id, ())}
            yield Negation(self._pieces(cue_words), self._pieces(scope_words - cue_words))

    def _pieces(self, words: set[int]) -> tuple[Piece, ...]:
        return tuple(Piece.of(word, self._forms[word]) for word in sorted(words))
