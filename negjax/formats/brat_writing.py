"""Writes a folder of BRAT standoff, which BRAT opens for correction and `brat.py` reads back."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.errors import FormatError
from negjax.formats.brat import EXTENSION, TOKENISED_OPTIONS, TOOLS_FILE
from negjax.text.conversion import to_text_negation
from negjax.text.document import Document
from negjax.text.spans import Span, TextNegation

_ANNOTATION_CONF = """\
[entities]
Cue
Scope
Event

[relations]
HasScope\tArg1:Cue, Arg2:Scope
HasEvent\tArg1:Cue, Arg2:Event
<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>

[events]

[attributes]
"""
_TOOLS_CONF = "[options]\nTokens\t{}\nSentences\t{}\n".format(*TOKENISED_OPTIONS)
_UNSAFE_IN_NAME = re.compile(r"[^\w.-]+")
_MAX_NAME_LENGTH = 50  # Even in four-byte characters, this fits the 255 bytes of a file's name.


class NamedDocument(NamedTuple):
    """A text with its negations, and whether it has a sentence on each line, in spaced words."""

    name: str
    document: Document
    is_tokenised: bool


def documents_of(sentences: Iterable[Sentence]) -> Iterator[NamedDocument]:
    """Joins each run of sentences from one document into a text with a sentence on each line."""
    first_by_kind: dict[bool, Sentence] = {}  # By whether the sentence is annotated.
    for name, group in itertools.groupby(sentences, lambda sentence: sentence.document):
        lines = []
        negations: list[TextNegation] = []
        offset = 0
        for sentence in group:
            first_by_kind.setdefault(sentence.negations is not None, sentence)
            if len(first_by_kind) > 1:
                raise FormatError(
                    f"{first_by_kind[False].where}: this sentence is not annotated, but others "
                    "are, and in BRAT it would look like one without a negation. Leave it out, or "
                    "write JSON Lines."
                )
            # A blank within a word would split it, so it becomes a no-break space.
            forms = [re.sub(r"[ \t\r\n]", "\u00a0", form) for form in sentence.forms]
            line = " ".join(forms) + "\n"
            starts = list(itertools.accumulate((len(x) + 1 for x in forms), initial=offset))
            # Only the spans' offsets are written, so their text is left empty.
            negations += (
                to_text_negation(n, sentence, "", starts) for n in sentence.negations or ()
            )
            lines.append(line)
            offset += len(line)
        yield NamedDocument(name or "sentences", Document("".join(lines), tuple(negations)), True)


def write(documents: Iterable[NamedDocument], path: files.PathLike) -> None:
    """Writes a new folder. One with files in it is refused, since it may hold corrections."""
    with files.new_folder(path) as folder:
        documents = list(documents)
        files.write_text(folder / "annotation.conf", _ANNOTATION_CONF)
        if all(document.is_tokenised for document in documents):
            files.write_text(folder / TOOLS_FILE, _TOOLS_CONF)
        for name, (_, document, _) in zip(_file_names(documents), documents, strict=True):
            files.write_text(folder / f"{name}.txt", document.text)
            if not document.no_answer:  # An empty file would say that nothing is negated.
                files.write_text(folder / f"{name}.{EXTENSION}", _annotations(document))


def _file_names(documents: Sequence[NamedDocument]) -> list[str]:
    """Names each document's files. The names are numbered unless they are distinct and in order."""
    names = [
        _UNSAFE_IN_NAME.sub("_", document.name)[-_MAX_NAME_LENGTH:].lstrip("._") or "text"
        for document in documents
    ]
    if names == sorted(names) and len({name.casefold() for name in names}) == len(names):
        return names
    width = len(str(len(names)))
    return [f"{number:0{width}}-{name}" for number, name in enumerate(names, start=1)]


def _annotations(document: Document) -> Iterator[str]:
    span_ids = (f"T{number}" for number in itertools.count(1))
    relation_ids = (f"R{number}" for number in itertools.count(1))
    for negation in document.negations:
        cue_id = ""
        for role, spans in negation.parts().items():
            # An annotation is one line, so a span that runs over a line end is cut there.
            fragments = [x for span in spans for x in _lines_of(document.text, span)]
            if fragments:
                span_id = next(span_ids)
                offsets = ";".join(f"{x.start()} {x.end()}" for x in fragments)
                yield f"{span_id}\t{role.title()} {offsets}\t{' '.join(x[0] for x in fragments)}\n"
                if role == "cue":
                    cue_id = span_id
                else:
                    yield f"{next(relation_ids)}\tHas{role.title()} Arg1:{cue_id} Arg2:{span_id}\n"


def _lines_of(text: str, span: Span) -> Iterator[re.Match[str]]:
    return re.compile(r"[^\r\n]+").finditer(text, span.start, span.end)
