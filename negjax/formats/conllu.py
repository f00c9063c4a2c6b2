"""Reads CoNLL-U, CoNLL-U Plus, and the 11-column `.conllup` of Kurtz et al. (2020).

HEAD and DEPREL are a sentence's `syntax`, and DEPS is its `semantics`. Comments, multi-word tokens,
empty nodes, FEATS, MISC and any further columns are stored in `extras`, from which
`conllu_writing.py` writes them back in their original places.
"""

import functools
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter

from negjax.annotation.sentence import (
    Arc,
    Extras,
    Negation,
    Sentence,
    TokenColumns,
    arcs_of,
    from_columns,
    sorted_arcs,
)
from negjax.errors import FormatError, attempt
from negjax.formats import conllu_negation
from negjax.formats.columns import (
    EMPTY,
    Column,
    Row,
    Run,
    arc_cells,
    as_integers,
    check_filled,
    check_length,
    is_empty,
    is_number,
    optional,
    split_cells,
    to_columns,
)
from negjax.formats.conllu_columns import (
    DECLARED,
    STANDARD,
    STAR,
    Columns,
    extra_name,
    non_word_name,
    runs_with_columns,
)

_NUM_COLUMNS = len(STANDARD)
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # A multi-word token, or an empty node.
_COMMENT = re.compile(r"#\s*(sid(?=\s)|[\w.]+(?=\s*=))\s*=?\s*(.*)")
_NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:[\s_]+id\s*=?\s*(.*))?")
# MISC looks the same whether nothing is negated or the sentence is not annotated. This comment,
# which only an annotated sentence has, distinguishes the two.
_NEGATION_COUNT = re.compile(r"#\s*negations\s*=\s*(\d{1,9})")
_FIRST_ID = re.compile(r"1$|1-|0\.")
_NO_NODE = 10**9  # The head of an arc that cannot be read, which no sentence has.


class _Block:
    """The lines of one sentence.

    Attributes:
        columns: The declared columns, if the file is CoNLL-U Plus.
        comments: The comment lines.
        cells: The cells of the words' rows, end to end.
        width: The number of cells in each of those rows.
        line_numbers: The line of each word, for error messages.
        non_words: The rows of multi-word tokens and empty nodes, as `Sentence.extras`.
        error: The first error that was found in these lines.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        self.columns: Columns | None = None
        self.comments: list[str] = []
        self.cells: list[str] = []
        self.width = 0
        self.line_numbers: list[int] = []
        self.non_words: list[tuple[str, str]] = []
        self.error: FormatError | None = None

    def where(self, position: int) -> str:
        """The file and line of a word."""
        return f"{self.source}:{self.line_numbers[position]}"

    def add(self, run: Run, row_id: str, is_word: bool) -> None:
        """Adds a run, whose later rows are right if its first is."""
        number, lines, cells, all_cells, _ = run
        num_words = len(self.line_numbers)
        where = f"{self.source}:{number}"
        if self.columns:
            self.columns.check(cells, where)
        elif len(cells) in (_NUM_COLUMNS, _NUM_COLUMNS + 1):
            check_filled(cells, where)
        else:
            raise FormatError(
                f"{where}: found {len(cells)} columns, but CoNLL-U needs 10, or 11 with a negation "
                "graph. Mend the line, or declare the columns in a first line such as "
                "'# global.columns = ID FORM UPOS'."
            )
        if not is_word:
            standard, others = self.standardise(cells, len(cells))
            row = "\t".join(cell for (cell,) in standard[:_NUM_COLUMNS])
            self.non_words.append((f"row after {num_words}", row))
            self.non_words += [(non_word_name(name, row_id), x) for name, (x,) in others.items()]
            return
        if row_id and row_id != str(num_words + 1):
            raise FormatError(
                f"{where}: expected the ID {num_words + 1}, but found {row_id!r}. Number "
                "each sentence's words from 1, without gaps."
            )
        if num_words and len(cells) != self.width:
            raise FormatError(
                f"{where}: found {len(cells)} columns, but this sentence began with "
                f"{self.width}. Give all its lines the same columns."
            )
        self.cells += all_cells
        self.width = len(cells)
        self.line_numbers += range(number, number + len(lines))

    def standardise(self, cells: Row, width: int) -> tuple[list[Column], dict[str, Column]]:
        """The standard columns of some rows, and any further ones by their names in `extras`."""
        if self.columns:
            return self.columns.standardise(cells)
        return to_columns(cells, width), {}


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
        for name in map(new_document, block.comments):
            if name is not None:
                # A name from its content keeps an unnamed document apart from those of other files.
                forms = block.standardise(block.cells, block.width)[0][1] if block.cells else ()
                words = " ".join(forms)
                document = name or f"document-{count}-{zlib.crc32(ascii(words).encode()):08x}"
        yield block.error or attempt(_sentence, block, str(count), document)


def new_document(comment: str) -> str | None:
    """The id in a `# newdoc` comment, which may be empty, or None for any other comment."""
    match = _NEW_DOCUMENT.fullmatch(comment) if "newdoc" in comment else None
    return (match[1] or "") if match else None


def _blocks(lines: Iterable[str], source: str) -> Iterator[_Block]:
    """Groups lines into sentences by word ID, so that a missing or stray blank line is harmless.

    In a file without IDs, a blank line ends a sentence.
    """
    block = _Block(source)
    has_words = False
    after_blank = False
    comments: list[str] = []
    line_counter = itertools.count(1)
    for run, columns in runs_with_columns(itertools.compress(lines, line_counter), source):
        _, run_lines, cells, _, follows_blank = run
        line = run_lines[0]
        after_blank = after_blank or follows_blank
        if not cells or (
            columns and _is_comment(line, cells, columns, has_words and not after_blank)
        ):
            comments.append(line.strip("\t "))
            continue
        row_id = (columns.id_in(cells) or "") if columns else cells[0]
        is_word = not _NOT_A_WORD.fullmatch(row_id)
        if has_words and (
            (_FIRST_ID.match(row_id) if row_id else _begin_sentence(comments))
            or (after_blank and is_word and row_id != str(len(block.line_numbers) + 1))
            or columns is not block.columns
        ):
            yield block
            block = _Block(source)
            has_words = False
        check_length(len(block.line_numbers) + len(block.non_words), run, source)
        block.columns = columns
        block.comments += comments
        block.error = block.error or attempt(block.add, run, row_id, is_word)
        comments = []
        has_words = has_words or is_word
        after_blank = False
    # Comments after the last row belong to the last sentence, unless they begin another one.
    begins_sentence = _begin_sentence(comments)
    if has_words:
        block.comments += [] if begins_sentence else comments
        yield block
    if begins_sentence or (not has_words and (block.non_words or block.error)):
        where = f"{source}:{next(line_counter) - 1}"
        raise FormatError(f"{where}: the last sentence has no words. Is the file cut off?")


def _begin_sentence(comments: list[str]) -> bool:
    return any(key_and_value(comment)[0] in ("sent_id", "sid", "text") for comment in comments)


def _is_comment(line: str, cells: Row, columns: Columns, in_sentence: bool) -> bool:
    """Whether a line is a comment. If ID is not the first column, a word may begin with # too."""
    if not cells[0].startswith("#"):
        return False
    if len(cells) != len(columns.names):
        return True
    if "\t" in line.strip():
        return " " in cells[0]
    return bool(_COMMENT.fullmatch(line.strip())) or (not in_sentence and "# " in line.strip())


def key_and_value(comment: str) -> tuple[str, str]:
    """The two parts of a comment such as `# sent_id = 1`, or two empty strings."""
    match = _COMMENT.fullmatch(comment)
    return (match[1], match[2]) if match else ("", "")


def _sentence(block: _Block, default_id: str, document: str | None) -> Sentence:
    standard, others = block.standardise(block.cells, block.width)
    _, forms, lemmas, upos, tags, feats, heads, labels, deps, miscs, *graph = standard
    unknown = (None,) * len(forms)
    blank = (EMPTY,) * len(forms)
    semantics: tuple[Arc, ...] = ()
    if deps != blank:
        semantics = _graph(_in_usual_notation(deps, block), block, "DEPS")
        # A cell is kept as it was written only if the arcs would not give it back.
        from_arcs = arc_cells(semantics, len(forms))
        deps = tuple([EMPTY if x == usual else x for x, usual in zip(deps, from_arcs, strict=True)])
    syntax = () if heads == blank else _tree(heads, labels, block)
    idle_labels = blank
    if len(syntax) < len(forms):
        idle_labels = tuple(
            x if head == EMPTY else EMPTY for head, x in zip(heads, labels, strict=True)
        )
    extras: tuple[Extras, ...] = ((),) * len(forms)
    if not feats == idle_labels == deps == miscs == blank:
        extras = tuple(map(_extras, feats, idle_labels, deps, miscs))
    for name, column in others.items():
        pairs = zip(extras, column, strict=True)
        extras = tuple([own if cell == EMPTY else (*own, (name, cell)) for own, cell in pairs])

    metadata = {}
    kept = [(DECLARED, " ".join(block.columns.names))] if block.columns else []
    stated_count = None
    for comment in block.comments:
        key, value = key_and_value(comment)
        metadata[key] = value
        if key == "negations" and (match := _NEGATION_COUNT.fullmatch(comment)):
            stated_count = int(match[1])
        else:
            kept.append(("comment", comment))
    kept += block.non_words
    negations = conllu_negation.from_misc(miscs, forms, block.where)
    read_as = None if block.columns or (graph and negations) else "conllup" if graph else "conllu"
    if graph and graph[0].count(conllu_negation.UNANNOTATED) < len(forms):
        negations = _from_graph(graph[0], forms, block, bool(negations))
        is_annotated = True
        kept += conllu_negation.arc_orders(graph[0]) if negations else ()
    elif stated_count not in (None, len(negations)):
        raise FormatError(
            f"{block.where(0)}: a comment gives this sentence {stated_count} negations, but MISC "
            f"has {len(negations)}. Correct one of them."
        )
    else:
        is_annotated = bool(negations) or stated_count is not None
    return from_columns(
        metadata.get("sent_id") or metadata.get("sid") or default_id,
        metadata.get("text"),
        TokenColumns(
            forms, optional(lemmas), optional(tags), optional(upos), unknown, unknown, extras
        ),
        syntax=syntax or _no_arcs(others, "HEAD"),
        negations=negations if is_annotated else None,
        semantics=semantics or _no_arcs(others, "DEPS"),
        document=metadata.get("document", document) or None,
        extras=tuple(kept),
        source=block.where(0),
        read_as=read_as,
    )


def _in_usual_notation(cells: Sequence[str], block: _Block) -> Sequence[str]:
    """Returns each word's DEPS, with only words and the root as heads.

    An empty node is not a token, so a path through empty nodes is collapsed into one arc. As in the
    evaluation of enhanced UD, that arc's label joins those of the path with `>`.
    """
    # The DM files of Kurtz et al. (2020) give the last word as the head of the root's arcs.
    top = f"{len(cells)}:ROOT"
    if "." not in (joined := "".join(cells)) and top not in joined:
        return cells
    rows = (row.split("\t") for name, row in block.non_words if name.startswith("row after"))
    deps_of_node = {row[0]: row[8] for row in rows if row[8] != EMPTY}

    def items(cell: str) -> Iterator[str]:
        pending = cell.split("|")
        visited = set()
        for item in pending:
            head, _, label = item.partition(":")
            if "." not in cell or not _NOT_A_WORD.fullmatch(head):
                yield "0:ROOT" if item == top else item
            elif head in deps_of_node and head not in visited:
                visited.add(head)
                pending += (f"{above}>{label}" for above in deps_of_node[head].split("|"))

    return [("|".join(items(x)) or EMPTY) if "." in x or top in x else x for x in cells]


def _no_arcs(others: dict[str, Column], name: str) -> tuple[()] | None:
    """An empty graph if every word has * in this column, and otherwise None for not annotated."""
    return () if others and set(others.get(extra_name(name), ())) == {STAR} else None


def _from_graph(
    column: Column, forms: Column, block: _Block, has_misc: bool
) -> tuple[Negation, ...]:
    """Reads the column of the negation graph. `has_misc` says if MISC has negations too."""
    name = "the negation column" if block.columns else "column 11"
    if has_misc:
        raise FormatError(
            f"{block.where(0)}: both MISC and {name} annotate this sentence. Remove one."
        )
    if is_empty(column):
        return ()
    if block.columns and conllu_negation.UNANNOTATED in column:
        raise FormatError(
            f"{block.where(column.index(conllu_negation.UNANNOTATED))}: {name} leaves this word "
            "unannotated, but not the whole sentence. Write "
            f"{block.columns.no_arcs} for a word that has no part in a negation."
        )
    return conllu_negation.from_graph(_graph(column, block, name), forms, block.where, name)


@functools.lru_cache(2**14)
def _extras(feats: str, deprel: str, deps: str, misc: str) -> Extras:
    misc = conllu_negation.other_misc(misc)
    named = ("feats", feats), ("deprel", deprel), ("deps", deps), ("misc", misc)
    return tuple([item for item in named if item[1] != EMPTY])


def _tree(heads: Column, labels: Column, block: _Block) -> tuple[Arc, ...]:
    """Reads HEAD and DEPREL."""
    nodes = as_integers(heads, _NO_NODE)
    arcs = arcs_of(zip(nodes, itertools.count(1), labels))
    if max(nodes) <= len(heads):
        return arcs
    arcs = tuple(arc for arc, cell in zip(arcs, heads, strict=True) if cell != EMPTY)
    for head, node, label in arcs:
        if head > len(heads):
            raise _bad_arc(f"{heads[node - 1]}:{label}", node - 1, block, "HEAD")
    return arcs


def _graph(column: Sequence[str], block: _Block, name: str) -> tuple[Arc, ...]:
    """Reads a column of `head:label` items joined by `|`."""
    arcs = tuple(itertools.chain.from_iterable(map(_cell_arcs, itertools.count(1), column)))
    if arcs and max(map(itemgetter(0), arcs)) > len(column):
        node = next(arc.dependent for arc in arcs if arc.head > len(column))
        item = next(x for x in column[node - 1].split("|") if _arc(node, x).head > len(column))
        raise _bad_arc(item, node - 1, block, name)
    return arcs


@functools.lru_cache(2**14)
def _cell_arcs(node: int, cell: str) -> tuple[Arc, ...]:
    if "|" in cell:
        return sorted_arcs(_arc(node, item) for item in cell.split("|"))
    return () if cell == EMPTY else (_arc(node, cell),)


def _arc(node: int, item: str) -> Arc:
    head, _, label = item.partition(":")
    return Arc(int(head) if label and is_number(head) else _NO_NODE, node, label)


def _bad_arc(item: str, position: int, block: _Block, name: str) -> FormatError:
    return FormatError(
        f"{block.where(position)}: {name} has {item!r}, but needs a label and a head from 0 to "
        f"{len(block.line_numbers)}, the length of this sentence. Mend the line."
    )
