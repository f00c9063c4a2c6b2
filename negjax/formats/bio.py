"""Reads BIO tags: a word on each line, followed by tags such as `B-cue`, `I-scope` and `O`.

The tags do not say which cue a scope belongs to. It is given to the nearest cue in its own column,
or in the whole sentence if that column has none.
"""

import bisect
import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from negjax.annotation.sentence import ROLES, Negation, Piece, Sentence, Token
from negjax.config import ReadingSettings
from negjax.errors import FormatError, attempt
from negjax.formats.columns import split_cells
from negjax.limits import MAX_ROWS

_TAG = re.compile(r"O|([BIESLU])[-_](\w[\w-]*)")
_BEGINNINGS = "BSU"  # The other prefixes, of BIO, BIOES and BILOU, continue a span.
# The role of a speculation's cue where negation is read, or the reverse. It claims its own scope.
_OTHER_CUE = "other cue"
_DOCUMENT_START = "-DOCSTART-"
_OF_NEGATION = {"neg": "cue", "negation": "cue", "nsco": "scope"}
_OF_SPECULATION = {"spec": "cue", "speculation": "cue", "unc": "cue", "usco": "scope"}
_Row = tuple[str, list[str]]  # A line's location, and its cells.

_log = logging.getLogger(__name__)


def _labels(short_names: dict[str, str]) -> dict[str, str]:
    """Adds labels such as `negcue` and `negationscope`, and gives each label's role."""
    prefixes = [name for name, role in short_names.items() if role == "cue"]
    return short_names | {prefix + role: role for prefix in prefixes for role in ROLES}


_ROLES_BY_LABEL = {"negation": _labels(_OF_NEGATION), "speculation": _labels(_OF_SPECULATION)}
_PLAIN_LABELS = {role: role for role in ROLES}


def recognises(line: str) -> bool:
    """Whether a line is a word and its tags. With tabs, other columns may come between them."""
    cells = split_cells(line)
    tags = cells[-1:] if "\t" in line or line.startswith(_DOCUMENT_START) else cells[1:]
    return len(cells) > 1 and all(map(_TAG.fullmatch, tags))


def parse(
    lines: Iterable[str], source: str, settings: ReadingSettings
) -> Iterator[Sentence | FormatError]:
    """The sentences of a file, which are separated by blank lines."""
    documents = sentences = 0
    has_cues = False
    first_tag = ""
    for rows in _blocks(lines, source):
        if rows[0][1][0] == _DOCUMENT_START:
            documents += 1
            rows = rows[1:]
        if rows:
            sentences += 1
            document = f"document-{documents}" if documents else None
            sentence = attempt(_sentence, rows, str(sentences), document, settings.phenomenon)
            has_cues |= isinstance(sentence, FormatError) or bool(sentence.negations)
            tags = (cell for _, cells in rows for cell in cells[1:] if cell[:2] in ("B-", "B_"))
            first_tag = first_tag or next(tags, "")
            yield sentence
    if first_tag and not has_cues:
        _log.warning(
            "%s: has tags such as %r, but no cue of %s. Tag a cue with B-cue.",
            source,
            first_tag[:40],
            settings.phenomenon,
        )


def _blocks(lines: Iterable[str], source: str) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    for number, line in enumerate(lines, start=1):
        cells = split_cells(line)
        if rows and (not cells or cells[0] == _DOCUMENT_START):
            yield rows
            rows = []
        is_comment = bool(cells) and cells[0].startswith("#") and not _TAG.fullmatch(cells[-1])
        if cells and not is_comment:
            rows.append((f"{source}:{number}", cells))
        if len(rows) > MAX_ROWS:
            raise FormatError(
                f"{source}:{number}: this sentence has over {MAX_ROWS:,} words. Put a blank line "
                "between sentences."
            )
    if rows:
        yield rows


def _sentence(rows: list[_Row], sentence_id: str, document: str | None, wanted: str) -> Sentence:
    where, first_cells = rows[0]
    for row_where, cells in rows:
        if len(cells) < 2 or not cells[0] or not _TAG.fullmatch(cells[-1]):
            raise FormatError(
                f"{row_where}: this line is not a word followed by a tag such as O or B-cue. Mend "
                "the line."
            )
        if len(cells) != len(first_cells):
            raise FormatError(
                f"{row_where}: this line has {len(cells)} columns, but the sentence's first has "
                f"{len(first_cells)}. Give every word the same columns."
            )
    if _is_numbered(rows):
        rows = [(row_where, cells[1:]) for row_where, cells in rows]
    forms = [cells[0] for _, cells in rows]
    columns = [_spans(rows, column, wanted) for column in range(1, len(rows[0][1]))]
    negations = []
    for parts in _attach_to_cues(columns, where):
        cue, scope, event = (tuple(Piece.of(i, forms[i]) for i in sorted(parts[x])) for x in ROLES)
        negations.append(Negation(cue, scope, event))
    tokens = tuple(map(Token, forms))
    return Sentence(sentence_id, None, tokens, None, tuple(negations), None, document, source=where)


def _is_numbered(rows: Sequence[_Row]) -> bool:
    """Whether the first column counts the words, from 0 or from 1, and the second has them."""
    numbers = [cells[0] for _, cells in rows]
    counts = (list(map(str, range(first, first + len(rows)))) for first in (0, 1))
    return numbers in counts and not all(_TAG.fullmatch(cells[1]) for _, cells in rows)


def _spans(rows: Sequence[_Row], column: int, wanted: str) -> dict[str, list[list[int]]]:
    """Returns the positions of the words of each span in a column, by role."""
    spans: dict[str, list[list[int]]] = {role: [] for role in (*ROLES, _OTHER_CUE)}
    roles = _PLAIN_LABELS | _ROLES_BY_LABEL[wanted]
    others = {
        x: role for own in _ROLES_BY_LABEL.values() for x, role in own.items() if x not in roles
    }
    roles |= {label: _OTHER_CUE for label, role in others.items() if role == "cue"}
    is_last = column == len(rows[0][1]) - 1  # Earlier ones may have other tags, such as B-NP.
    for position, (where, cells) in enumerate(rows):
        tag = _TAG.fullmatch(cells[column])
        label = re.sub("[-_]", "", tag[2]).lower() if tag and tag[2] else ""
        if tag and (role := roles.get(label)):
            if tag[1] in _BEGINNINGS or not spans[role]:
                spans[role].append([])
            spans[role][-1].append(position)  # After a gap, an I- tag still continues its span.
        elif label and is_last and label not in others:
            raise FormatError(
                f"{where}: the tag {cells[column][:40]!r} is unknown. After B- or I-, write cue, "
                "scope or event."
            )
    return spans


def _attach_to_cues(
    columns: list[dict[str, list[list[int]]]], where: str
) -> list[dict[str, set[int]]]:
    """Returns the positions of each negation's words, by role, in the order of the cues."""
    by_column: list[list[dict[str, set[int]]]] = [
        [{"cue": set(x), "scope": set(), "event": set()} for x in spans["cue"] + spans[_OTHER_CUE]]
        for spans in columns
    ]
    negations = sorted((x for own in by_column for x in own), key=lambda x: min(x["cue"]))
    for spans, own in zip(columns, by_column, strict=True):
        candidates = own or negations
        cue_words = sorted((word, i) for i, x in enumerate(candidates) for word in x["cue"])
        for role in ("scope", "event"):
            for span in spans[role]:
                if not candidates:
                    raise FormatError(f"{where}: this sentence has a {role}, but no cue. Tag one.")
                nearest = candidates[_nearest(cue_words, span)]
                # A word has one tag in a column, so an event's words are in the scope as well.
                nearest["scope"] |= set(span) - nearest["cue"]
                nearest[role] |= set(span) - nearest["cue"]
    other_cues = {word for spans in columns for cue in spans[_OTHER_CUE] for word in cue}
    own_cues = {word for spans in columns for cue in spans["cue"] for word in cue}
    return [parts for parts in negations if not parts["cue"] <= other_cues - own_cues]


def _nearest(cue_words: list[tuple[int, int]], span: list[int]) -> int:
    """Returns the index of the cue that is nearest to a span. The earlier one wins a tie."""
    after = bisect.bisect_left(cue_words, (span[0], 0))
    neighbours = cue_words[max(after - 1, 0) : after + 1]
    return min(neighbours, key=lambda cue: max(span[0] - cue[0], cue[0] - span[-1], 0))[1]
