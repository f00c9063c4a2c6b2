"""Writes CoNLL-U, CoNLL-U Plus, and the 11-column `.conllup` of Kurtz et al. (2020)."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from negjax.annotation.sentence import Extras, Sentence
from negjax.errors import FormatError
from negjax.formats import conllu_negation
from negjax.formats.columns import (
    EMPTY,
    Row,
    arc_cells,
    as_cells,
    is_empty,
    is_number,
    join_rows,
    numbers,
)
from negjax.formats.conllu import key_and_value, new_document
from negjax.formats.conllu_columns import (
    DECLARED,
    NEGATION,
    STANDARD,
    STAR,
    declaration,
    declared_names,
    extra_name,
    non_word_name,
    swap_notation,
)

_FORM, _MISC = STANDARD.index("FORM"), STANDARD.index("MISC")
_LINE_BREAKS = re.compile(r"[\r\n]+")
# A file's columns are declared before its first sentence, so a stream is read this far ahead.
_SENTENCES_AHEAD = 1000


def render_conllu(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Renders sentences in ten columns, with their negations in MISC."""
    for sentence, columns, comments in _with_comments(sentences, STANDARD):
        if sentence.negations is not None:
            comments.append(f"# negations = {len(sentence.negations)}")
        columns[_MISC] = conllu_negation.with_misc_items(columns[_MISC], sentence)
        yield _lines(sentence, comments, _rows(sentence, columns))


def render_conllup(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Renders CoNLL-U Plus if the first sentence was read from it, or else the paper's form."""
    rest = iter(sentences)
    first = list(itertools.islice(rest, 1))
    if not isinstance(sentences, Sequence):
        sentences = itertools.chain(first, rest)
    if first and DECLARED in dict(first[0].extras):
        yield from render_plus(sentences, as_read=True)
    else:
        yield from _in_eleven_columns(sentences)


def render_plus(sentences: Iterable[Sentence], as_read: bool = False) -> Iterator[str]:
    """Renders CoNLL-U Plus as it is specified, with the negation graph in a column of its own.

    With `as_read`, a sentence whose text is unknown gets no `text` comment.
    """
    ahead, rest = _read_ahead(sentences)
    names = _column_names(ahead)
    heading = [declaration(names)]
    sentences = itertools.chain(ahead, rest)
    for sentence, standard, comments in _with_comments(sentences, names, as_read):
        by_name = _columns_by_name(sentence, standard)
        if missing := [name for name in _filled_columns(by_name) if name not in names]:
            raise FormatError(
                f"{sentence.where}: this sentence has {missing[0]}, but the earlier ones, which "
                "set the file's columns, do not. Write it to another file, or write JSON Lines."
            )
        comments = heading + [comment for comment in comments if declared_names(comment) is None]
        heading = []
        blank = (EMPTY,) * len(by_name["ID"])
        rows = zip(*(by_name.get(name, blank) for name in names), strict=True)
        yield _lines(sentence, comments, list(rows))
    if heading:
        yield f"{heading[0]}\n"


def _in_eleven_columns(sentences: Iterable[Sentence]) -> Iterator[str]:
    names = [*STANDARD, "NEGATION"]
    for sentence, columns, comments in _with_comments(sentences, names, as_read=True):
        columns.append(conllu_negation.graph_column(sentence))
        yield _lines(sentence, comments, _rows(sentence, columns))


def _read_ahead(sentences: Iterable[Sentence]) -> tuple[Sequence[Sentence], Iterable[Sentence]]:
    """Splits off the sentences that decide the columns, with an annotated one if there is any."""
    if isinstance(sentences, Sequence):
        return sentences, ()
    rest = iter(sentences)
    ahead = []
    is_annotated = False
    for sentence in rest:
        ahead.append(sentence)
        is_annotated = is_annotated or sentence.negations is not None
        if is_annotated and len(ahead) >= _SENTENCES_AHEAD:
            break
    return ahead, rest


def _column_names(sentences: Iterable[Sentence]) -> list[str]:
    """The columns that the sentences were read with, and then any others that they need."""
    names: dict[str, None] = {}
    for sentence in sentences:
        declared = dict(sentence.extras).get(DECLARED, "").split() or [*STANDARD, NEGATION]
        filled = _filled_columns(_columns_by_name(sentence, _standard_columns(sentence)))
        names |= dict.fromkeys([*declared, *filled])
    return list(names) or [*STANDARD, NEGATION]


def _filled_columns(by_name: dict[str, Row]) -> list[str]:
    """The columns that have a value, in the order of their first ones.

    IDs do not count if they follow from the order of the words.
    """
    first_rows = {
        name: 0 if column[0] != EMPTY else [cell == EMPTY for cell in column].index(False)
        for name, column in by_name.items()
        if column and not is_empty(column)
    }
    if by_name["ID"] == numbers(1, len(by_name["ID"])):
        first_rows.pop("ID", None)
    return sorted(first_rows, key=first_rows.__getitem__)


def _columns_by_name(sentence: Sentence, standard: list[Row]) -> dict[str, Row]:
    """All the columns of a sentence in CoNLL-U Plus, with the rows that are not words."""
    sentence_extras = dict(sentence.extras)
    declared = sentence_extras.get(DECLARED, "").split()
    blank = (EMPTY,) * len(sentence.forms)
    further: dict[str, Row] = {}
    if any(sentence.columns.extras):
        keys = tuple(map(extra_name, declared))
        by_token = map(_cells_in, sentence.columns.extras, itertools.repeat(keys))
        further = dict(zip(declared, zip(*by_token, strict=True), strict=True))
    by_name = {name: further.get(name, blank) for name in declared}
    by_name[NEGATION] = swap_notation(conllu_negation.graph_column(sentence))
    for name, column in zip(STANDARD, standard, strict=True):
        if name in further and not is_empty(further[name]):  # It has * for what is known empty.
            column = [y if x == EMPTY else x for x, y in zip(column, further[name], strict=True)]
        by_name[name] = column
    for position, cells in _non_words(sentence):
        keys = tuple(non_word_name(extra_name(name), cells[0]) for name in declared)
        row = dict(zip(declared, as_cells(list(map(sentence_extras.get, keys))), strict=True))
        row[NEGATION] = EMPTY if sentence.negations is None else STAR
        row |= {name: x for name, x in zip(STANDARD, cells, strict=False) if x != EMPTY}
        for name, column in by_name.items():
            by_name[name] = (*column[:position], row.get(name, EMPTY), *column[position:])
    return by_name


def _with_comments(
    sentences: Iterable[Sentence], names: Sequence[str], as_read: bool = False
) -> Iterator[tuple[Sentence, list[Row], list[str]]]:
    """Yields each sentence with its standard columns and its comments.

    To the comments that were read it adds those that Universal Dependencies asks for: `newdoc`,
    `sent_id` and `text`. With `as_read`, the paper's `sid` will do for the second, and a text that
    is unknown is not spelled out.
    """
    previous_document = None
    for sentence in sentences:
        columns = _standard_columns(sentence)
        comments = []
        stated = set()
        is_marked = False
        for name, comment in sentence.extras:
            if name == "comment":
                declared = declared_names(comment)
                if declared is not None and len(declared) != len(names):
                    comment = declaration(names)
                comments.append(comment)
                stated.add(key_and_value(comment)[0])
                is_marked = is_marked or new_document(comment) is not None
        if sentence.document != previous_document and sentence.document and not is_marked:
            comments.insert(0, f"# newdoc id = {sentence.document}")
        if "sent_id" not in stated and not (as_read and "sid" in stated):
            comments.append(f"# sent_id = {sentence.id}")
        if "text" not in stated and not (as_read and sentence.text is None):
            text = _surface_text(sentence, columns) if sentence.text is None else sentence.text
            comments.append(f"# text = {text}")
        if previous_document and not sentence.document and "document" not in stated:
            comments.append("# document = ")  # Otherwise the previous document would go on.
        previous_document = sentence.document or previous_document
        yield sentence, columns, comments


def _surface_text(sentence: Sentence, columns: list[Row]) -> str:
    """The text that the rows spell out, in which a multi-word token stands for its words."""
    if not _non_words(sentence) and "SpaceAfter" not in "".join(columns[_MISC]):
        return " ".join(columns[_FORM])
    parts = []
    last_word = 0
    for row_id, form, *_, misc in _rows(sentence, columns):
        first, _, last = row_id.partition("-")
        if is_number(first) and int(first) > last_word:
            last_word = int(last if is_number(last) else first)
            parts += [form, "" if "SpaceAfter=No" in misc.split("|") else " "]
    return "".join(parts[:-1])


def _standard_columns(sentence: Sentence) -> list[Row]:
    """The words' cells in the ten standard columns."""
    tokens = sentence.columns
    length = len(tokens.forms)
    feats = heads = labels = deps = miscs = blank = (EMPTY,) * length
    if any(tokens.extras):
        keys = itertools.repeat(("feats", "deprel", "deps", "misc"))
        feats, labels, deps, miscs = zip(*map(_cells_in, tokens.extras, keys), strict=True)
    # HEAD has room for one arc per word. If a word has several heads, all the syntax arcs also go
    # into DEPS, as in enhanced UD, unless the semantic graph needs that column.
    graph = sentence.semantics
    if syntax := sentence.syntax:
        head_nodes, dependents, own_labels = zip(*syntax, strict=True)
        if dependents != tuple(range(1, length + 1)):
            first = {arc.dependent: (arc.head, arc.label) for arc in reversed(syntax)}
            by_word = (first.get(node, (EMPTY, x)) for node, x in enumerate(labels, start=1))
            head_nodes, own_labels = zip(*by_word, strict=True)
            graph = graph or (syntax if len(first) < len(syntax) else None)
        heads = tuple(map(str, head_nodes))
        labels = own_labels
    if graph:
        for _, _, label in graph:
            if "|" in label:
                raise FormatError(
                    f"{sentence.where}: DEPS cannot hold the label {label!r}. Rename it."
                )
        from_arcs = arc_cells(graph, length)
        if deps == blank:
            deps = tuple(from_arcs)
        else:
            deps = tuple(y if x == EMPTY else x for x, y in zip(deps, from_arcs, strict=True))
    own = map(as_cells, (tokens.forms, tokens.lemmas, tokens.upos, tokens.tags))
    return [numbers(1, length), *own, feats, heads, as_cells(labels), deps, miscs]


@functools.lru_cache(2**14)
def _cells_in(extras: Extras, names: tuple[str, ...]) -> Row:
    """The cells that a token's extras have under these names."""
    return as_cells(list(map(dict(extras).get, names)))


def _non_words(sentence: Sentence) -> list[tuple[int, Row]]:
    """The rows of multi-word tokens and empty nodes, each with its index among all the rows."""
    found = []
    for name, line in sentence.extras:
        if name.startswith("row after "):
            after = name.removeprefix("row after ")
            if is_number(after) and int(after) <= len(sentence.forms):
                found.append((int(after), as_cells(line.split("\t"))))
    found.sort(key=lambda row: row[0])
    return [(after + earlier, cells) for earlier, (after, cells) in enumerate(found)]


def _rows(sentence: Sentence, columns: list[Row]) -> list[Row]:
    """The words' rows, and those of multi-word tokens and empty nodes in their places."""
    rows: list[Row] = list(zip(*columns, strict=True))
    for position, cells in _non_words(sentence):
        rows.insert(position, [*cells, *[EMPTY] * (len(columns) - len(STANDARD))])
    return rows


def _lines(sentence: Sentence, comments: list[str], rows: list[Row]) -> str:
    heading = "\n".join([*comments, ""])
    if heading.count("\n") > len(comments) or "\r" in heading:
        heading = "".join(_LINE_BREAKS.sub(" ", comment) + "\n" for comment in comments)
    return heading + join_rows(rows, sentence)
