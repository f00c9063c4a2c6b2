"""Reads BioScope (Szarvas et al. 2008): XML with cues and scopes marked in untokenised text.

Negations are converted to the *SEM conventions, in which a cue lies outside its scope. The corpus
marks speculation in the same way, and either of the two is read.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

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
    if not (sentences := _Reader(source, settings.phenomenon).read(lines)):
        raise FormatError(
            f"{source}: this is XML that negjax does not read. It reads the XML of BioScope, with "
            "words in <sentence> elements, and of the SFU Review Corpus. Export the texts as plain "
            "text, HTML, CSV, XLSX, Parquet or JSON."
        )
    return iter(sentences)


class _Reader(XmlReader):
    sentence_element = "sentence"
    inner_elements = ("cue", "xcope")

    def __init__(self, source: str, cue_type: str) -> None:
        super().__init__(source)
        self._cue_type = cue_type
        # Each unclosed element's name, attributes and start offset in the sentence's text.
        self._open_elements: list[tuple[str, dict[str, str], int]] = []
        self._document = ""
        # The open sentence's text, and the spans of its cues and scopes by the scope's id.
        self._text = ""
        self._cues: dict[str, list[Span]] = defaultdict(list)
        self._scopes: dict[str, list[Span]] = defaultdict(list)

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name in ("Document", "DocID"):
            self._document = ""
        self._open_elements.append((name, attributes, len(self._text)))

    def text(self, text: str) -> None:
        if self.sentence_start:
            self._text += text
        elif self._open_elements[-1][0] == "DocID":
            self._document += text

    def end(self, name: str) -> None:
        _, attributes, start = self._open_elements.pop()
        span = (start, len(self._text))
        cue_type = attributes.get("type")
        if name == "xcope":
            self._scopes[attributes.get("id", "")].append(span)
        elif name == "cue" and cue_type == self._cue_type:
            self._cues[attributes.get("ref", "")].append(span)
        elif name == "cue" and cue_type not in ("negation", "speculation"):
            raise FormatError(
                f"{self.where}: this cue's type is {cue_type!r}. Write negation or speculation."
            )
        elif name == "sentence":
            if self._text.strip():
                self._add_sentence(attributes.get("id", str(len(self.sentences) + 1)))
            self._text = ""
            self._cues.clear()
            self._scopes.clear()

    def _add_sentence(self, id: str) -> None:
        where = self.sentence_start
        tokens = tokens_in(self._text, _WORD)
        negations = []
        for scope_id, cue_spans in self._cues.items():
            if scope_id not in self._scopes:
                raise FormatError(
                    f"{where}: a cue refers to {scope_id!r}, but no <xcope> in this sentence has "
                    "that id. Correct the cue's ref attribute."
                )
            if not (cue := pieces_in(tokens, cue_spans)):
                raise FormatError(f"{where}: the cue of {scope_id!r} is empty. Put a word in it.")
            scope_spans = subtract_spans(self._scopes[scope_id], cue_spans)
            negations.append(Negation(cue, pieces_in(tokens, scope_spans)))
        negations.sort(key=lambda negation: negation.cue[0])
        document = self._document.strip() or None
        self.sentences.append(
            Sentence(id, self._text, tokens, None, tuple(negations), None, document, source=where)
        )
