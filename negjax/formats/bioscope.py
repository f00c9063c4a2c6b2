"""Reads BioScope (Szarvas et al. 2008): XML with cues and scopes marked in untokenised text.

Negations are brought to the *SEM conventions, in which a cue lies outside its own scope.
Speculation, which the corpus marks too, is no negation and is passed over.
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
from negjax.limits import DEEPEST

_START = re.compile(r"\s*<(\?xml|!DOCTYPE|!--|Annotation)")
_LETTERS = r"[\w\u0300-\u036f]+"  # With accents that are characters of their own.
_WORD = re.compile(rf"{_LETTERS}(?:(?:[-'\u2019]|(?<=\d)[.,](?=\d)){_LETTERS})*|\S")


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a file in this format."""
    return bool(_START.match(line))


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence]:
    """The sentences of a file. The corpus marks no events and no affixes."""
    return iter(_Reader(source).read(lines))


@dataclass
class _Marked:
    """A sentence as it is read. Cues and scopes are listed by the scope's id."""

    id: str
    where: str
    text: str = ""
    cues: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))
    scopes: dict[str, list[Span]] = field(default_factory=lambda: defaultdict(list))

    def sentence(self, document: str | None) -> Sentence:
        tokens, negations = tokens_in(self.text, _WORD), []
        for name, cues in self.cues.items():
            if name not in self.scopes:
                raise FormatError(
                    f"{self.where}: a cue refers to {name!r}, and the sentence has no such xcope. "
                    "Mend its ref."
                )
            if not (cue := pieces_in(tokens, cues)):
                raise FormatError(f"{self.where}: the cue of {name!r} is empty. Put a word in it.")
            negations.append(Negation(cue, pieces_in(tokens, _without(self.scopes[name], cues))))
        negations.sort(key=lambda negation: negation.cue[0])
        return Sentence(
            self.id, self.text, tokens, None, tuple(negations), None, document, source=self.where
        )


def _without(spans: Iterable[Span], holes: Iterable[Span]) -> Iterator[Span]:
    for start, end in spans:
        for first, last in sorted(holes):
            yield start, min(first, end)  # Empty, if the hole comes first.
            start = max(start, last)
        yield start, end


class _Reader:
    def __init__(self, source: str) -> None:
        self._source, self._skipped = source, 0
        self._sentences: list[Sentence] = []
        self._open: list[tuple[str, dict[str, str], int]] = []  # Name, attributes, first offset.
        self._document, self._marked = "", _Marked("", "")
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
                if index > self._skipped:
                    self._parser.Parse(f"\n{line}")
                elif is_data(line):
                    self._parser.Parse(line.lstrip())  # Nothing may come before a declaration.
                else:
                    self._skipped += 1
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
        return f"{self._source}:{self._skipped + self._parser.CurrentLineNumber}"

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise FormatError(f"{self._where}: the entity {name!r} is not expanded. Write its text.")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= DEEPEST:
            raise FormatError(f"{self._where}: this XML has over {DEEPEST} levels. Flatten it.")
        if name in ("sentence", "cue", "xcope") and self._in_sentence == (name == "sentence"):
            place = "inside" if self._in_sentence else "outside"
            raise FormatError(f"{self._where}: <{name}> is {place} a sentence. Move it.")
        if name == "sentence":
            self._marked = _Marked(attributes.get("id", str(len(self._sentences) + 1)), self._where)
            self._in_sentence = True
        elif name in ("Document", "DocID"):
            self._document = ""
        self._open.append((name, attributes, len(self._marked.text)))

    def _text(self, text: str) -> None:
        if self._in_sentence:
            self._marked.text += text
        elif self._open[-1][0] == "DocID":
            self._document += text

    def _end(self, _: str) -> None:
        (name, attributes, start), marked = self._open.pop(), self._marked
        span, kind = (start, len(marked.text)), attributes.get("type")
        if name == "xcope":
            marked.scopes[attributes.get("id", "")].append(span)
        elif name == "cue" and kind == "negation":
            marked.cues[attributes.get("ref", "")].append(span)
        elif name == "cue" and kind != "speculation":
            raise FormatError(
                f"{self._where}: this cue's type is {kind!r}. Write negation or speculation."
            )
        elif name == "sentence":
            self._in_sentence = False
            if marked.text.strip():
                self._sentences.append(marked.sentence(self._document.strip() or None))
