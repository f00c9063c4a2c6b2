"""Reads BioScope (Szarvas et al. 2008): XML with cues and scopes marked in untokenised text.

Negations are converted to the *SEM conventions, in which a cue lies outside its scope. The corpus
also marks speculation, which is not negation and is ignored.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.spans import Span, pieces_in, tokens_in
from negjax.errors import FormatError
from negjax.formats.records import is_data
from negjax.limits import MAX_DEPTH

_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|Annotation)")
_LETTERS = r"[\w\u0300-\u036f]+"  # The range adds the combining accents.
_WORD = re.compile(rf"{_LETTERS}(?:(?:[-'\u2019]|(?<=\d)[.,](?=\d)){_LETTERS})*|\S")


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a file in this format."""
    return bool(_START.match(line))


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence]:
    """The sentences of a file. The corpus marks no events and no affixes."""
    return iter(_Reader(source).read(lines))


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
            scope_spans = _subtract_spans(self.scopes[scope_id], cue_spans)
            negations.append(Negation(cue, pieces_in(tokens, scope_spans)))
        negations.sort(key=lambda negation: negation.cue[0])
        return Sentence(
            self.id, self.text, tokens, None, tuple(negations), None, document, source=self.where
        )


def _subtract_spans(spans: Iterable[Span], holes: Iterable[Span]) -> Iterator[Span]:
    """Yields the parts of `spans` that no span in `holes` covers."""
    for start, end in spans:
        for hole_start, hole_end in sorted(holes):
            yield start, min(hole_start, end)  # This span is empty if the hole comes first.
            start = max(start, hole_end)
        yield start, end


class _Reader:
    """Builds sentences from the callbacks of an expat parser."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._skipped_lines = 0  # Blank lines and comments above the XML, which expat never sees.
        self._sentences: list[Sentence] = []
        # Each unclosed element's name, attributes and start offset in the sentence's text.
        self._open_elements: list[tuple[str, dict[str, str], int]] = []
        self._document = ""
        self._current = _PartialSentence("", "")
        self._in_sentence = False
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.EntityDeclHandler = self._parser.SkippedEntityHandler = self._refuse_entity

    def read(self, lines: Iterable[str]) -> list[Sentence]:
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
            raise FormatError(f"{self._where}: not valid XML ({cause}). Mend the line.") from None
        if not self._sentences:
            raise FormatError(
                f"{self._source}: this XML has no <sentence> with words, so it is not BioScope's. "
                "Check that it is the right file."
            )
        return self._sentences

    @property
    def _where(self) -> str:
        return f"{self._source}:{self._skipped_lines + self._parser.CurrentLineNumber}"

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FormatError(
            f"{self._where}: the entity {name!r} is not expanded. Replace it with the text that it "
            "stands for."
        )

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open_elements) >= MAX_DEPTH:
            raise FormatError(f"{self._where}: this XML has over {MAX_DEPTH} levels. Flatten it.")
        if name in ("sentence", "cue", "xcope") and self._in_sentence == (name == "sentence"):
            place = "inside" if self._in_sentence else "outside"
            raise FormatError(f"{self._where}: <{name}> is {place} a sentence. Move it.")
        if name == "sentence":
            sentence_id = attributes.get("id", str(len(self._sentences) + 1))
            self._current = _PartialSentence(sentence_id, self._where)
            self._in_sentence = True
        elif name in ("Document", "DocID"):
            self._document = ""
        self._open_elements.append((name, attributes, len(self._current.text)))

    def _text(self, text: str) -> None:
        if self._in_sentence:
            self._current.text += text
        elif self._open_elements[-1][0] == "DocID":
            self._document += text

    def _end(self, _: str) -> None:
        name, attributes, start = self._open_elements.pop()
        current = self._current
        span = (start, len(current.text))
        cue_type = attributes.get("type")
        if name == "xcope":
            current.scopes[attributes.get("id", "")].append(span)
        elif name == "cue" and cue_type == "negation":
            current.cues[attributes.get("ref", "")].append(span)
        elif name == "cue" and cue_type != "speculation":
            raise FormatError(
                f"{self._where}: this cue's type is {cue_type!r}. Write negation or speculation."
            )
        elif name == "sentence":
            self._in_sentence = False
            if current.text.strip():
                self._sentences.append(current.to_sentence(self._document.strip() or None))
