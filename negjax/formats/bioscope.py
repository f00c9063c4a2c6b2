"""Reads BioScope (Szarvas et al. 2008): XML with cues and scopes marked in untokenised text.

Negations are converted to the *SEM conventions, in which a cue lies outside its scope. The corpus
marks speculation in the same way, and either of the two is read.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.spans import Span, pieces_in, subtract_spans, tokens_in
from negjax.config import ReadingSettings
from negjax.errors import FormatError
from negjax.formats.xml_reader import XmlReader

_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|Annotation)")
_LETTERS = r"[\w\u0300-\u036f]+"  # The range adds the combining accents.
_WORD = re.compile(rf"{_LETTERS}(?:(?:[-'\u2019]|(?<=\d)[.,](?=\d)){_LETTERS})*|\S")


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a file in this format."""
    return bool(_START.match(line))


def parse(lines: Iterable[str], source: str, settings: ReadingSettings) -> Iterator[Sentence]:
    """The sentences of a file. The corpus marks no events and no affixes."""
    return iter(_Reader(source, settings.phenomenon).read(lines))


@dataclass
class _PartialSentence:
    """A sentence whose XML is still being parsed. Cues and scopes are keyed by the scope's id."""

    id: str
    where: str
    text: str = ""
    cues: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    scopes: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))

    def to_sentence(self, document: str | None) -> Sentence:
        tokens = tokens_in(self.text, _WORD)
        negations = []
        for scope_id, cue_spans in self.cues.items():
            if scope_id not in self.scopes:
                raise FormatError(
                    f"{self.where}: a cue refers to {scope_id!r}, but no <xcope> in this sentence "
                    "has that id. Correct the cue's ref attribute."
                )
            if not (cue := pieces_in(tokens, cue_spans)):
                raise FormatError(
                    f"{self.where}: the cue of {scope_id!r} is empty. Put a word in it."
                )
            scope_spans = subtract_spans(self.scopes[scope_id], cue_spans)
            negations.append(Negation(cue, pieces_in(tokens, scope_spans)))
        negations.sort(key=lambda negation: negation.cue[0])
        return Sentence(
            self.id, self.text, tokens, None, tuple(negations), None, document, source=self.where
        )


class _Reader(XmlReader):
    def __init__(self, source: str, cue_type: str) -> None:
        super().__init__(source)
        self._cue_type = cue_type
        self._sentences: list[Sentence] = []
        # Each unclosed element's name, attributes and start offset in the sentence's text.
        self._open_elements: list[tuple[str, dict[str, str], int]] = []
        self._document = ""
        self._current = _PartialSentence("", "")
        self._in_sentence = False

    def read(self, lines: Iterable[str]) -> list[Sentence]:
        self.feed(lines)
        if not self._sentences:
            raise FormatError(
                f"{self.source}: this is XML that negjax does not read. It reads the XML of "
                "BioScope, with words in <sentence> elements, and of the SFU Review Corpus. Export "
                "the texts as plain text, HTML, CSV, XLSX, Parquet or JSON."
            )
        return self._sentences

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name in ("sentence", "cue", "xcope") and self._in_sentence == (name == "sentence"):
            place = "inside" if self._in_sentence else "outside"
            raise FormatError(f"{self.where}: <{name}> is {place} a sentence. Move it.")
        if name == "sentence":
            sentence_id = attributes.get("id", str(len(self._sentences) + 1))
            self._current = _PartialSentence(sentence_id, self.where)
            self._in_sentence = True
        elif name in ("Document", "DocID"):
            self._document = ""
        self._open_elements.append((name, attributes, len(self._current.text)))

    def text(self, text: str) -> None:
        if self._in_sentence:
            self._current.text += text
        elif self._open_elements[-1][0] == "DocID":
            self._document += text

    def end(self, name: str) -> None:
        _, attributes, start = self._open_elements.pop()
        current = self._current
        span = (start, len(current.text))
        cue_type = attributes.get("type")
        if name == "xcope":
            current.scopes[attributes.get("id", "")].append(span)
        elif name == "cue" and cue_type == self._cue_type:
            current.cues[attributes.get("ref", "")].append(span)
        elif name == "cue" and cue_type not in ("negation", "speculation"):
            raise FormatError(
                f"{self.where}: this cue's type is {cue_type!r}. Write negation or speculation."
            )
        elif name == "sentence":
            self._in_sentence = False
            if current.text.strip():
                self._sentences.append(current.to_sentence(self._document.strip() or None))
