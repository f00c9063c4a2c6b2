"""Reads CoNLL-U, CoNLL-U Plus, and the 11-column `.conllup` of Kurtz et al. (2020).

HEAD and DEPREL are a sentence's `syntax`, and DEPS is its `semantics`. Comments, multi-word tokens,
empty nodes, FEATS, MISC and any further columns are stored in `extras`, from which
`conllu_writing.py` writes them back in their original places.
"""

import functools
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from negjax.annotation.sentence import ROOT, Arc, Extras, Sentence, Token, sorted_arcs
from negjax.errors import FormatError, attempt
from negjax.formats import conllu_negation
from negjax.formats.columns import (
    EMPTY,
    check_filled,
    check_length,
    is_number,
    optional,
    split_cells,
)
from negjax.formats.conllu_columns import (
    DECLARED,
    STANDARD,
    STAR,
    Columns,
    extra_name,
    lines_with_columns,
    non_word_name,
)

_NUM_COLUMNS = len(STANDARD)
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # A multi-word token, or an empty node.
_COMMENT = re.compile(r"#\s*(sid(?=\s)|[\w.]+(?=\s*=))\s*=?\s*(.*)")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:[\s_]+id\s*=?\s*(.*))?")
# MISC looks the same whether nothing is negated or the sentence is not annotated. This comment,
# which only an annotated sentence has, distinguishes the two.
_NEGATION_COUNT = re.compile(r"#\s*negations\s*=\s*(\d{1,9})")


@dataclass
class _Block:
    """The lines of one sentence.

    Attributes:
        columns: The declared columns, if the file is CoNLL-U Plus.
        comments: The comment lines.
        words: The cells of each word's row, in the standard order.
        other_cells: Each word's cells in further columns, as `Token.extras`.
        locations: The file and line of each word, for error messages.
        non_words: The rows of multi-word tokens and empty nodes, as `Sentence.extras`.
        error: The first error that was found in these lines.
    """

    columns: Columns | None = None
    comments: list[str] = field(default_factory=list)
    words: list[list[str]] = field(default_factory=list)
    other_cells: list[Extras] = field(default_factory=list)
    locations: list[str] = field(default_factory=list)
    non_words: list[tuple[str, str]] = field(default_factory=list)
    error: FormatError | None = None

    def add(self, cells: list[str], where: str) -> None:
        other_cells: Extras = ()
        if self.columns:
            cells, other_cells = self.columns.standardise(cells, len(self.words) + 1, where)
        if len(cells) not in (_NUM_COLUMNS, _NUM_COLUMNS + 1):
            raise FormatError(
                f"{where}: found {len(cells)} columns, but CoNLL-U needs 10, or 11 with a negation "
                "graph. Mend the line, or declare the columns in a first line such as "
                "'# global.columns = ID FORM UPOS'."
            )
        check_filled(cells, where)
        if _NOT_A_WORD.fullmatch(cells[0]):
            self.non_words.append((f"row after {len(self.words)}", "\t".join(cells[:_NUM_COLUMNS])))
            self.non_words += [(non_word_name(name, cells[0]), cell) for name, cell in other_cells]
        else:
            _check_word(cells, self, where)
            self.words.append(cells)
            self.other_cells.append(other_cells)
            self.locations.append(where)


def recognises(line: str) -> bool:
    """Whether a line looks like a token in this format."""
    cells = split_cells(line)
    if len(cells) not in (_NUM_COLUMNS, _NUM_COLUMNS + 1):
        return False
    has_id = is_number(cells[0]) or bool(_NOT_A_WORD.fullmatch(cells[0]))
    # A *SEM line with one negation has ten columns too, and may begin with three numbers.
    has_starsem_numbers = is_number(cells[1]) and is_number(cells[2])
    has_feats = cells[5] == EMPTY or "=" in cells[5]
    is_numeral = has_feats and (is_number(cells[6]) or cells[1] == cells[2])
    return has_id and (is_numeral or not has_starsem_numbers)


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence | FormatError]:
    """Yields each sentence, or the error in it. A sentence without an id gets its number from 1."""
    document = None
    for count, block in enumerate(_blocks(lines, source), start=1):
        for name in filter(lambda x: x is not None, map(new_document, block.comments)):
            # A name from its content keeps an unnamed document apart from those of other files.
            words = " ".join(cells[1] for cells in block.words)
            document = name or f"document-{count}-{zlib.crc32(ascii(words).encode()):08x}"
        yield block.error or attempt(_sentence, block, str(count), document)


def new_document(comment: str) -> str | None:
    """The id in a `# newdoc` comment, which may be empty, or None for any other comment."""
    match = _NEW_DOCUMENT.fullmatch(comment)
    return (match[1] or "") if match else None


def _blocks(lines: Iterable[str], source: str) -> Iterator[_Block]:
    """Groups lines into sentences by word ID, so that a missing or stray blank line is harmless.

    In a file without IDs, a blank line ends a sentence.
    """
    block = _Block()
    has_words = False
    after_blank = False
    comments: list[str] = []
    for where, line, columns in lines_with_columns(lines, source):
        cells = columns.split(line) if columns else split_cells(line)
        if not cells:
            after_blank = True
        elif _is_comment(line, cells, columns, in_sentence=has_words and not after_blank):
            comments.append(line.strip("\t "))
        else:
            row_id = (columns.id_in(cells) or "") if columns else cells[0]
            is_word = not _NOT_A_WORD.fullmatch(row_id)
            breaks_numbering = after_blank and is_word and row_id != str(len(block.words) + 1)
            restarts = re.match(r"1$|1-|0\.", row_id) if row_id else _begin_sentence(comments)
            if has_words and (breaks_numbering or restarts or columns is not block.columns):
                yield block
                block = _Block()
                has_words = False
            check_length(len(block.words) + len(block.non_words), where)
            block.columns = columns
            block.comments += comments
            block.error = block.error or attempt(block.add, cells, where)
            comments = []
            has_words = has_words or is_word
            after_blank = False
    # Comments after the last row belong to the last sentence, unless they begin another one.
    begins_sentence = _begin_sentence(comments)
    if has_words:
        block.comments += [] if begins_sentence else comments
        yield block
    if begins_sentence or (not has_words and (block.non_words or block.error)):
        raise FormatError(f"{where}: the last sentence has no words. Is the file cut off?")


def _begin_sentence(comments: list[str]) -> bool:
    return any(key_and_value(comment)[0] in ("sent_id", "sid", "text") for comment in comments)


def _is_comment(line: str, cells: list[str], columns: Columns | None, in_sentence: bool) -> bool:
    """Whether a line is a comment. If ID is not the first column, a word may begin with # too."""
    if not cells[0].startswith("#"):
        return False
    if not columns or columns.names[0] == "ID" or len(cells) != len(columns.names):
        return True
    if "\t" in line.strip():
        return " " in cells[0]
    return bool(_COMMENT.fullmatch(line.strip())) or (not in_sentence and "# " in line.strip())


def _check_word(cells: list[str], block: _Block, where: str) -> None:
    if cells[0] != str(len(block.words) + 1):
        raise FormatError(
            f"{where}: expected the ID {len(block.words) + 1}, but found {cells[0]!r}. Number "
            "each sentence's words from 1, without gaps."
        )
    if block.words and len(cells) != len(block.words[0]):
        raise FormatError(
            f"{where}: found {len(cells)} columns, but this sentence began with "
            f"{len(block.words[0])}. Give all its lines the same columns."
        )


def key_and_value(comment: str) -> tuple[str, str]:
    """The two parts of a comment such as `# sent_id = 1`, or two empty strings."""
    match = _COMMENT.fullmatch(comment)
    return (match[1], match[2]) if match else ("", "")


def _sentence(block: _Block, default_id: str, document: str | None) -> Sentence:
    words = block.words
    locations = block.locations
    metadata = dict(map(key_and_value, block.comments))
    tree = [EMPTY if cells[6] == EMPTY else f"{cells[6]}:{cells[7]}" for cells in words]
    semantics = _arcs(_without_empty_nodes(block), locations, "DEPS")
    deps = arc_cells(semantics, len(words))
    comments = [("comment", c) for c in block.comments if not _NEGATION_COUNT.fullmatch(c)]
    declared = [(DECLARED, " ".join(block.columns.names))] if block.columns else []
    sentence = Sentence(
        id=metadata.get("sent_id") or metadata.get("sid") or default_id,
        text=metadata.get("text"),
        tokens=tuple(map(_token, words, deps, block.other_cells)),
        syntax=_arcs(tree, locations, "HEAD") or _no_arcs(block, "HEAD"),
        semantics=semantics or _no_arcs(block, "DEPS"),
        document=metadata.get("document", document) or None,
        extras=(*declared, *comments, *block.non_words),
        source=locations[0],
    )
    return _with_negations(sentence, block)


def _without_empty_nodes(block: _Block) -> list[str]:
    """Returns each word's DEPS, in which a path through empty nodes is collapsed into one arc.

    As in the evaluation of enhanced UD, that arc's label joins those of the path with `>`. An
    empty node is not a token, and the cell as it was written is kept in the extras.
    """
    cells = [cells[8] for cells in block.words]
    rows = (row.split("\t") for name, row in block.non_words if name.startswith("row after"))
    deps_of_node = {row[0]: row[8] for row in rows if row[8] != EMPTY}

    def collapsed(cell: str) -> Iterator[str]:
        pending = cell.split("|")
        visited = set()
        for item in pending:
            head, _, label = item.partition(":")
            if not _NOT_A_WORD.fullmatch(head):
                yield item
            elif head in deps_of_node and head not in visited:
                visited.add(head)
                pending += (f"{above}>{label}" for above in deps_of_node[head].split("|"))

    return [("|".join(collapsed(cell)) or EMPTY) if "." in cell else cell for cell in cells]


def _no_arcs(block: _Block, column: str) -> tuple[()] | None:
    """An empty graph if every word has * in this column, and otherwise None for not annotated."""
    known_empty = (extra_name(column), STAR)
    return () if all(known_empty in cells for cells in block.other_cells) else None


def _with_negations(sentence: Sentence, block: _Block) -> Sentence:
    words = block.words
    locations = block.locations
    misc_negations = conllu_negation.from_misc(
        [cells[9] for cells in words], sentence.forms, locations
    )
    column = [cells[_NUM_COLUMNS] for cells in words if len(cells) > _NUM_COLUMNS]
    if column and set(column) != {conllu_negation.UNANNOTATED}:
        name = "the negation column" if block.columns else "column 11"
        if misc_negations:
            raise FormatError(
                f"{sentence.where}: both MISC and {name} annotate this sentence. Remove one."
            )
        if block.columns and conllu_negation.UNANNOTATED in column:
            raise FormatError(
                f"{locations[column.index(conllu_negation.UNANNOTATED)]}: {name} leaves this word "
                "unannotated, but not the whole sentence. Write "
                f"{block.columns.no_arcs} for a word that has no part in a negation."
            )
        arcs = _arcs(column, locations, name)
        if orders := conllu_negation.arc_orders(column):
            sentence = replace(sentence, extras=sentence.extras + orders)
        return conllu_negation.from_graph(arcs, sentence, locations, name)
    counts = [int(match[1]) for match in map(_NEGATION_COUNT.fullmatch, block.comments) if match]
    if counts and counts[-1] != len(misc_negations):
        raise FormatError(
            f"{sentence.where}: a comment gives this sentence {counts[-1]} negations, but MISC "
            f"has {len(misc_negations)}. Correct one of them."
        )
    return sentence.with_negations(misc_negations) if misc_negations or counts else sentence


def _token(cells: list[str], deps_from_arcs: str, other_cells: Extras) -> Token:
    deprel = cells[7] if cells[6] == EMPTY else EMPTY
    deps = cells[8] if cells[8] != deps_from_arcs else EMPTY
    return _shared_token(other_cells, *cells[1:6], deprel, deps, cells[9])


@functools.lru_cache(2**15)
def _shared_token(other_cells: Extras, *cells: str) -> Token:
    """Most of a corpus's tokens are repeats, and a frozen one can serve for all its repeats."""
    form, lemma, upos, tag, feats, deprel, deps, misc = cells
    extras = {
        "feats": feats,
        "deprel": deprel,
        "deps": deps,
        "misc": conllu_negation.other_misc(misc),
    }
    kept = tuple(item for item in extras.items() if item[1] != EMPTY)
    return Token(form, optional(lemma), optional(tag), optional(upos), extras=kept + other_cells)


def _arcs(column: Sequence[str], locations: Sequence[str], name: str) -> tuple[Arc, ...]:
    """Reads a column of `head:label` items joined by `|`."""
    arcs = []
    for node, (cell, where) in enumerate(zip(column, locations, strict=True), start=1):
        for item in [] if cell == EMPTY else [cell] if name == "HEAD" else cell.split("|"):
            head, _, label = item.partition(":")
            if not (is_number(head) and int(head) <= len(column) and label):
                raise FormatError(
                    f"{where}: {name} has {item!r}, but needs a label and a head from 0 to "
                    f"{len(column)}, the length of this sentence. Mend the line."
                )
            # The DM files of Kurtz et al. (2020) give the last word as the head of the root's arcs.
            is_top = name == "DEPS" and item == f"{len(column)}:ROOT"
            arcs.append(Arc(ROOT if is_top else int(head), node, label))
    return sorted_arcs(arcs)


def arc_cells(arcs: Iterable[Arc], length: int) -> list[str]:
    """Each word's incoming arcs, as `head:label` items joined by `|`."""
    items: list[list[str]] = [[] for _ in range(length)]
    for arc in arcs:
        items[arc.dependent - 1].append(f"{arc.head}:{arc.label}")
    return ["|".join(cell) or EMPTY for cell in items]
