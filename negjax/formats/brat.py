"""Reads BRAT standoff: a `.txt` file of text, and an `.ann` file of spans and their relations.

A span of a cue's type is a cue. Relations, or the arguments of an event, link it to the spans of
its scope and event, and to any further parts of the cue. `ReadingSettings` gives their names.
"""

import bisect
import itertools
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from negjax import files
from negjax.annotation.sentence import ROLES, Sentence
from negjax.annotation.spans import linked_groups, subtract_spans, tokens_in
from negjax.config import ReadingSettings
from negjax.errors import FormatError
from negjax.limits import MAX_TITLE_LINES
from negjax.text.conversion import sentences_in, to_token_negation
from negjax.text.document import Document, in_language
from negjax.text.spans import Span, TextNegation

EXTENSION = "ann"
TOOLS_FILE = "tools.conf"
# With these options in that file, BRAT itself splits words at blanks, and sentences at line ends.
TOKENISED_OPTIONS = ("tokenizer:whitespace", "splitter:newline")
_SPAN = re.compile(r"(T\S*)\s+(\S+) +(\d{1,9} +\d{1,9}(?: *; *\d{1,9} +\d{1,9})*)(?:\s(.*))?")
_LINKS = re.compile(r"([RE]\S*)\s+(\S+)((?:\s+[^\s:]+:\S+)*)\s*")
_UNUSED = re.compile(r"[AMN]\S*\s|[#*]")  # Attributes, normalisations, notes and equivalences.
_WORD = re.compile(r"[^ \t\r\n]+")  # A lone form feed is a word in the Turku data.
_LINE = re.compile(r"[^\r\n]+")

_log = logging.getLogger(__name__)


class _TextBound(NamedTuple):
    """An annotated span, which may have several fragments."""

    type: str
    fragments: list[tuple[int, int]]
    text: str
    where: str


class _Link(NamedTuple):
    """A relation between two spans, or an event's argument."""

    name: str
    first: str
    second: str
    where: str


class DocumentFiles(NamedTuple):
    """A document's name, its `.ann` and `.txt` files, and whether its text is tokenised."""

    name: str
    annotations: Path
    text: Path
    is_tokenised: bool


def declares_tokenised(folder: Path) -> bool:
    """Whether a folder's `tools.conf` says that blanks split words, and lines are sentences."""
    path = folder / TOOLS_FILE
    lines = files.read_lines(path) if path.is_file() else ()
    words = {word for line in lines if not line.startswith("#") for word in line.split()}
    return words.issuperset(TOKENISED_OPTIONS)


def read(
    documents: Sequence[DocumentFiles], source: str, settings: ReadingSettings, encoding: str = ""
) -> list[Sentence]:
    """Reads the sentences of some documents, and refuses annotation that would be lost."""
    sentences = []
    types: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for name, annotations, text_path, is_tokenised in documents:
        lines = files.read_lines(annotations, encoding=encoding)
        spans, links = _parse(lines, str(annotations))
        if not text_path.is_file():
            raise FormatError(f"{annotations}: its text, {text_path}, is missing. Put it there.")
        text = _as_annotated(files.read_text(text_path, encoding), spans.values())
        types.update(span.type for span in spans.values())
        negations = _negations(text, spans, links, settings, left_out)
        document = in_language(settings.language, text, negations)
        for sentence in (_by_line if is_tokenised else _as_raw_text)(document, name):
            if not all(negation.cue for negation in sentence.negations or ()):
                raise FormatError(f"{annotations}: a cue covers no word. Correct its offsets.")
            sentences.append(replace(sentence, source=f"{text_path}, sentence {sentence.id}"))
    cue_types = settings.brat_names("cue_types") | _other_cue_types(settings)
    if types and not types.keys() & cue_types:
        raise FormatError(
            f"{source}: no span has the type of a cue, so nothing would be negated. Name the types "
            f"with --brat_cue_types. The spans have these types: {_commonest(types)}. To "
            "predict for the texts alone, add --input_format=text."
        )
    if left_out and not any(x.scope for one in sentences for x in one.negations or ()):
        raise FormatError(
            f"{source}: no cue is linked to a scope, but cues have these relations: "
            f"{_commonest(left_out)}. Name those that link scopes with --brat_scope_relations."
        )
    if left_out:
        _log.warning(
            "%s: these relations of cues are not read: %s. If they link scopes or events, name "
            "them with --brat_scope_relations or --brat_event_relations.",
            source,
            _commonest(left_out),
        )
    return sentences


def _other_cue_types(settings: ReadingSettings) -> set[str]:
    """The types of speculation's cues if negation is read, or the reverse."""
    other = ReadingSettings(speculation=not settings.speculation).brat_names("cue_types")
    return other - settings.brat_names("cue_types")


def _commonest(counts: Counter[str]) -> str:
    return ", ".join(f"{name[:60]} ({count:,})" for name, count in counts.most_common(12))


def _parse(lines: Iterable[str], source: str) -> tuple[dict[str, _TextBound], list[_Link]]:
    """Returns the spans by id, and the links between them. An event stands for its trigger."""
    spans: dict[str, _TextBound] = {}
    links: list[_Link] = []
    triggers: dict[str, str] = {}
    for number, line in enumerate(map(str.lstrip, lines), start=1):
        where = f"{source}:{number}"
        if match := _SPAN.fullmatch(line):
            if match[1] in spans:
                raise FormatError(f"{where}: the id {match[1]} is used twice. Change one of them.")
            offsets = list(map(int, re.findall(r"\d+", match[3])))
            fragments = list(zip(offsets[::2], offsets[1::2], strict=True))
            spans[match[1]] = _TextBound(match[2], fragments, match[4] or "", where)
        elif (match := _LINKS.fullmatch(line)) and (match[3] or ":" in match[2]):
            arguments = [argument.split(":", 1) for argument in match[3].split()]
            if line.startswith("E"):
                triggers[match[1]] = trigger = match[2].rpartition(":")[2]
                # A role that is used again gets a number, as in Scope2.
                links += [_Link(x.rstrip("0123456789"), trigger, y, where) for x, y in arguments]
            elif len(arguments) == 2:
                links.append(_Link(match[2], arguments[0][1], arguments[1][1], where))
            else:
                raise FormatError(f"{where}: a relation needs two arguments. Mend the line.")
        elif line and not _UNUSED.match(line):
            if spans or links or number > MAX_TITLE_LINES or re.match(r"[TRE]\d", line):
                raise FormatError(
                    f"{where}: {line[:40]!r} is not a line of BRAT standoff. Mend the line."
                )
            files.note_title(where, line)
    links = [
        x._replace(first=triggers.get(x.first, x.first), second=triggers.get(x.second, x.second))
        for x in links
    ]
    return spans, links


def _as_annotated(text: str, spans: Collection[_TextBound]) -> str:
    """Returns the version of a text that the offsets were counted in.

    Since it was annotated, a file may have gained or lost its carriage returns. Some tools also
    count a byte-order mark.
    """
    unix = re.sub(r"\r\n?", "\n", text)
    versions = [text, unix, unix.replace("\n", "\r\n")]
    first_mismatches = []
    for version in [*versions, *(f" {version}" for version in versions)]:
        if not (span := next((x for x in spans if not _matches(x, version)), None)):
            return version
        first_mismatches.append(span)
    span = first_mismatches[0]
    found = " ".join(text[start:end] for start, end in span.fragments)
    raise FormatError(
        f"{span.where}: at these offsets the text has {found[:40]!r}, not {span.text[:40]!r}. "
        "Restore the text that was annotated, or correct the offsets."
    )


def _matches(span: _TextBound, text: str) -> bool:
    if not all(start < end <= len(text) for start, end in span.fragments):
        return False
    words = [word for start, end in span.fragments for word in text[start:end].split()]
    return words == span.text.split() or not span.text.strip()


def _negations(
    text: str,
    spans: dict[str, _TextBound],
    links: list[_Link],
    settings: ReadingSettings,
    left_out: Counter[str],
) -> list[TextNegation]:
    """Builds a negation for each cue, and counts in `left_out` the relations of other names."""
    cue_types = settings.brat_names("cue_types")
    parts: dict[str, dict[str, list[tuple[int, int]]]] = {
        key: {"cue": span.fragments, "scope": [], "event": []}
        for key, span in spans.items()
        if span.type in cue_types
    }
    role_of = {name: role for role in ROLES for name in settings.brat_names(f"{role}_relations")}
    other_types = _other_cue_types(settings)
    other_cues = {key for key, span in spans.items() if span.type in other_types}
    joins = []
    for link in links:
        cue, other = (link.first, link.second) if link.first in parts else (link.second, link.first)
        role = role_of.get(link.name)
        if role and (missing := {cue, other} - spans.keys()):
            raise FormatError(f"{link.where}: there is no span {min(missing)[:40]}. Mend the line.")
        # A cue of the other kind may have this cue in its scope.
        if cue not in parts or (cue != link.first and other in other_cues):
            continue
        if role == "cue" and other in parts:
            joins.append((cue, other))
        elif role:
            parts[cue][role] = parts[cue][role] + spans[other].fragments
        else:
            left_out[link.name] += 1
    linked = {key for link in links for key in (link.first, link.second)}
    for key, span in spans.items():
        is_part = "scope" in span.type.lower() or (parts and span.type == "Event")
        if is_part and key not in linked:
            raise FormatError(
                f"{span.where}: this {span.type[:40]} has no relation, so its cue is unknown. Link "
                "it to its cue, or remove it."
            )

    def as_spans(fragments: Iterable[tuple[int, int]]) -> tuple[Span, ...]:
        return tuple(Span(a, b, text[a:b]) for a, b in sorted(set(fragments)) if a < b)

    negations = []
    for group in linked_groups(parts, joins):
        cues, scope, event = ([x for key in group for x in parts[key][role]] for role in ROLES)
        # As in *SEM, a cue lies outside its own scope.
        outside_cue = subtract_spans(scope, cues)
        negations.append(TextNegation(as_spans(cues), as_spans(outside_cue), as_spans(event)))
    return sorted(negations, key=lambda negation: negation.cue)


def _as_raw_text(document: Document, name: str) -> list[Sentence]:
    """Splits the text into words and sentences, as for prediction."""
    sentences = sentences_in(document, name)
    if sum(len(sentence.negations or ()) for sentence in sentences) < len(document.negations):
        raise FormatError(f"{name}: a cue covers no word. Correct its offsets.")
    return sentences


def _by_line(document: Document, name: str) -> Iterator[Sentence]:
    """Yields a sentence for each line. Lines are joined if a negation runs over their end."""
    text, negations = document.text, document.negations
    starts = [line.start() for line in _LINE.finditer(text) if _WORD.search(line[0])]
    inside = set()
    for start, end in (negation.extent() for negation in negations):
        inside.update(starts[bisect.bisect_right(starts, start) : bisect.bisect_left(starts, end)])
    boundaries = [0, *(start for start in starts[1:] if start not in inside), len(text)]
    cue_starts = [negation.cue[0].start for negation in negations]
    for number, (start, end) in enumerate(itertools.pairwise(boundaries), start=1):
        tokens = tokens_in(text, _WORD, start, end)
        own = negations[bisect.bisect_left(cue_starts, start) : bisect.bisect_left(cue_starts, end)]
        if tokens or own:
            converted = tuple(to_token_negation(negation, tokens) for negation in own)
            words = text[start:end].strip(" \t\r\n")
            yield Sentence(str(number), words, tokens, negations=converted, document=name)
