"""Reads BIO tags: a word on each line, followed by tags such as `B-cue`, `I-scope` and `O`.

The tags do not say which cue a scope belongs to. It is given to the nearest cue in its own column,
or in the whole sentence if that column has none.
"""

import bisect
import itertools
import logging
import operator
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from negjax.annotation.sentence import ROLES, Negation, Piece, Sentence, Token
from negjax.config import ReadingSettings
from negjax.errors import FormatError, attempt
from negjax.formats.columns import EMPTY, is_number, split_cells
from negjax.formats.conllu import new_document
from negjax.limits import MAX_ROWS

_TAG = re.compile(r"O|([BIESLU])[-_](\w[\w-]*)")
_BEGINNINGS = "BSU"  # The other prefixes, of BIO, BIOES and BILOU, continue a span.
_ENDINGS = "ELSU"
# The role of a speculation's cue where negation is read, or the reverse. It claims its own scope.
_OTHER_CUE = "other cue"
_DOCUMENT_START = "-DOCSTART-"
_OF_NEGATION = {"neg": "cue", "negation": "cue", "nsco": "scope"}
_OF_SPECULATION = {"spec": "cue", "speculation": "cue", "unc": "cue", "usco": "scope"}
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # As in CoNLL-U, a multi-word token or an empty node.
_IDENTIFIER = re.compile(r"\d|^_$")
_MIN_SHARE = 0.1  # Of the rows, for a number of cells to be one of the file's own.
_SAMPLE_LINES = 100_000  # The lines that are read ahead to find a file's layout.
_Row = tuple[str, list[str]]  # A line's location, and its cells.

_log = logging.getLogger(__name__)


def _labels(short_names: dict[str, str]) -> dict[str, str]:
    """Adds labels such as `negcue` and `negationscope`, and gives each label's role."""
    prefixes = [name for name, role in short_names.items() if role == "cue"]
    return short_names | {prefix + role: role for prefix in prefixes for role in ROLES}


_ROLES_BY_LABEL = {"negation": _labels(_OF_NEGATION), "speculation": _labels(_OF_SPECULATION)}
_PLAIN_LABELS = {role: role for role in ROLES}
_ALL_LABELS = _ROLES_BY_LABEL["negation"] | _ROLES_BY_LABEL["speculation"]


def recognises(line: str) -> bool:
    """Whether a line is a word and its tags. With tabs, other columns may come between them."""
    cells = split_cells(line)
    tags = cells[-1:] if "\t" in line or line.startswith(_DOCUMENT_START) else cells[1:]
    return len(cells) > 1 and all(map(_TAG.fullmatch, tags))


@dataclass(frozen=True)
class _Layout:
    """What a file's columns and tags mean. It is decided once, for all the file's sentences.

    Attributes:
        has_tabs: Whether tabs separate the cells.
        widths: The numbers of cells that rows have.
        word_column: The column of the words. Those before it have identifiers.
        word_numbers: Those of the earlier columns that count words.
        sentence_ids: Those of the earlier columns that name sentences or documents.
        without_beginnings: The labels whose spans begin with `I-`, as in IOB1, IOE and IO.
        document_column: The column that names documents, if there is one.
    """

    has_tabs: bool
    widths: Collection[int]
    word_column: int
    word_numbers: Sequence[int]
    sentence_ids: Sequence[int]
    without_beginnings: Collection[str]
    document_column: int | None = None

    @classmethod
    def of(cls, lines: Sequence[str]) -> Self:
        data = [line for line in lines if not line.lstrip().startswith(("#", _DOCUMENT_START))]
        groups = itertools.groupby(map(split_cells, data), bool)
        sentences = [
            [cells for cells in group if len(cells) > 1] for is_row, group in groups if is_row
        ]
        rows = [cells for sentence in sentences for cells in sentence]
        neighbours = [pair for sentence in sentences for pair in itertools.pairwise(sentence)]
        widths = Counter(map(len, rows))
        # A row that is narrower than most is a fault, and must not hide the identifiers.
        width = min((x for x, n in widths.items() if n >= _MIN_SHARE * len(rows)), default=0)
        rows = [cells for cells in rows if len(cells) >= width]
        neighbours = [pair for pair in neighbours if min(map(len, pair)) >= width]

        def is_mostly(test: Callable[[str, str], bool], column: int) -> bool:
            return 2 * sum(test(a[column], b[column]) for a, b in neighbours) >= len(neighbours) > 0

        def has_identifiers(column: int) -> bool:
            is_constant = bool(neighbours) and all(a[column] == b[column] for a, b in neighbours)
            return is_constant or all(_IDENTIFIER.search(cells[column]) for cells in rows)

        # The words come before any column of tags, and after any column that counts them.
        last = next(
            (x - 1 for x in range(1, width) if all(_TAG.fullmatch(cells[x]) for cells in rows)),
            width - 2,
        )
        counters = [x for x in range(last) if is_mostly(_is_next_number, x)]
        first = counters[0] + 1 if counters and has_identifiers(counters[0]) else 0
        column = next((x for x in range(first, last) if not has_identifiers(x)), max(last, 0))
        sentence_ids = [
            x
            for x in range(column)
            if is_mostly(operator.eq, x) and all(cells[x] != EMPTY for cells in rows)
        ]
        word_numbers = [
            x
            for x in range(column)
            if x not in sentence_ids and 2 * sum(is_number(cells[x]) for cells in rows) > len(rows)
        ]
        has_tabs = any("\t" in line.strip() for line in data)
        labels = _labels_without_beginnings(sentences, column)
        layout = cls(has_tabs, widths, column, word_numbers, sentence_ids, labels)
        # The first identifier names a document if it stays the same from one sentence to the next.
        breaks = [pair for pair in neighbours if layout.begins_sentence(*pair)]
        breaks += [(a[-1], b[0]) for a, b in itertools.pairwise(filter(None, sentences))]
        lasting = (
            x for x in sentence_ids[:1] if any(a[x : x + 1] == b[x : x + 1] for a, b in breaks)
        )
        return replace(layout, document_column=next(lasting, None))

    def is_comment(self, line: str, cells: list[str]) -> bool:
        """Whether a line is a comment. A word may begin with `#` too, and then has a tag."""
        if not cells[0].startswith("#"):
            return False
        if self.word_column or not _TAG.fullmatch(cells[-1]):
            return True
        if "\t" in line.strip():
            return " " in cells[0]
        is_known = _label(cells[-1]) in {"", *_PLAIN_LABELS, *_ALL_LABELS}
        return self.has_tabs or len(cells) not in self.widths or not is_known

    def is_word(self, cells: list[str]) -> bool:
        """Whether a row is a word, and not a multi-word token or an empty node."""
        return not any(_NOT_A_WORD.fullmatch(cells[x]) for x in self.word_numbers if x < len(cells))

    def begins_sentence(self, previous: list[str], cells: list[str]) -> bool:
        """Whether the identifiers of two words say that a sentence ends between them."""
        if min(len(previous), len(cells)) <= self.word_column:
            return False
        numbers = [(previous[x], cells[x]) for x in self.word_numbers]
        restarts = any(b in ("0", "1") and is_number(a) and int(a) >= int(b) for a, b in numbers)
        return restarts or any(previous[x] != cells[x] for x in self.sentence_ids)


def _is_next_number(first: str, second: str) -> bool:
    return is_number(first) and is_number(second) and int(second) == int(first) + 1


def _label(cell: str) -> str:
    """The label of a tag, in lower case and without hyphens. Any other cell has an empty one."""
    tag = _TAG.fullmatch(cell)
    return re.sub("[-_]", "", tag[2]).lower() if tag and tag[2] else ""


def _labels_without_beginnings(sentences: list[list[list[str]]], word_column: int) -> set[str]:
    """The labels whose first tag in a sentence is usually not one that begins a span."""
    votes: Counter[str] = Counter()
    for rows in sentences:
        first_tags: dict[tuple[int, str], str] = {}
        for cells in rows:
            for column, cell in enumerate(cells[word_column + 1 :]):
                if cell != "O" and (label := _label(cell)):
                    first_tags.setdefault((column, label), cell)
        for (_, label), tag in first_tags.items():
            votes[label] += -1 if tag[0] in _BEGINNINGS else 1
    return {label for label, count in votes.items() if count > 0}


def parse(
    lines: Iterable[str], source: str, settings: ReadingSettings
) -> Iterator[Sentence | FormatError]:
    """The sentences of a file, which blank lines or their identifiers separate."""
    rest = iter(lines)
    head = list(itertools.islice(rest, _SAMPLE_LINES))
    layout = _Layout.of(head)
    documents = sentences = 0
    has_cues = False
    first_tag = ""
    for rows in _blocks(itertools.chain(head, rest), source, layout):
        if rows[0][1][0] == _DOCUMENT_START:
            documents += 1
            rows = rows[1:]
        if rows:
            sentences += 1
            document = f"document-{documents}" if documents else None
            sentence = attempt(
                _sentence, rows, layout, str(sentences), document, settings.phenomenon
            )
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


def _blocks(lines: Iterable[str], source: str, layout: _Layout) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    for number, line in enumerate(lines, start=1):
        cells = split_cells(line) if new_document(line.strip()) is None else [_DOCUMENT_START]
        if cells and (layout.is_comment(line, cells) or not layout.is_word(cells)):
            continue
        is_break = not cells or cells[0] == _DOCUMENT_START
        if rows and (is_break or layout.begins_sentence(rows[-1][1], cells)):
            yield rows
            rows = []
        if cells:
            rows.append((f"{source}:{number}", cells))
        if len(rows) > MAX_ROWS:
            raise FormatError(
                f"{source}:{number}: this sentence has over {MAX_ROWS:,} words. Put a blank line "
                "between sentences."
            )
    if rows:
        yield rows


def _sentence(
    rows: list[_Row], layout: _Layout, sentence_id: str, document: str | None, wanted: str
) -> Sentence:
    where, first_cells = rows[0]
    word = layout.word_column
    for row_where, cells in rows:
        if len(cells) < word + 2 or not cells[word] or not _TAG.fullmatch(cells[-1]):
            raise FormatError(
                f"{row_where}: this line is not a word followed by a tag such as O or B-cue. Mend "
                "the line."
            )
        if len(cells) != len(first_cells):
            raise FormatError(
                f"{row_where}: this line has {len(cells)} columns, but the sentence's first has "
                f"{len(first_cells)}. Give every word the same columns."
            )
    forms = [cells[word] for _, cells in rows]
    if layout.document_column is not None:
        document = first_cells[layout.document_column]
    columns = [_spans(rows, x, wanted, layout) for x in range(word + 1, len(first_cells))]
    negations = []
    for parts in _attach_to_cues(columns, where):
        cue, scope, event = (tuple(Piece.of(i, forms[i]) for i in sorted(parts[x])) for x in ROLES)
        negations.append(Negation(cue, scope, event))
    tokens = tuple(map(Token, forms))
    return Sentence(sentence_id, None, tokens, None, tuple(negations), None, document, source=where)


def _spans(
    rows: Sequence[_Row], column: int, wanted: str, layout: _Layout
) -> dict[str, list[list[int]]]:
    """Returns the positions of the words of each span in a column, by role."""
    spans: dict[str, list[list[int]]] = {role: [] for role in (*ROLES, _OTHER_CUE)}
    roles = {label: _OTHER_CUE for label, role in _ALL_LABELS.items() if role == "cue"}
    roles |= _PLAIN_LABELS | _ROLES_BY_LABEL[wanted]
    is_last = column == len(rows[0][1]) - 1  # Earlier ones may have other tags, such as B-NP.
    previous = "O"
    for position, (where, cells) in enumerate(rows):
        tag = cells[column]
        label = _label(tag)
        if role := roles.get(label):
            # Where B- marks every beginning, an I- tag continues its span even after a gap.
            follows_gap = _label(previous) != label or previous[0] in _ENDINGS
            begins = tag[0] in _BEGINNINGS or (follows_gap and label in layout.without_beginnings)
            if begins or not spans[role]:
                spans[role].append([])
            spans[role][-1].append(position)
        elif label and is_last and label not in _ALL_LABELS:
            raise FormatError(
                f"{where}: the tag {tag[:40]!r} is unknown. After B- or I-, write cue, "
                "scope or event."
            )
        previous = tag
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
