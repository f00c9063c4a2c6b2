"""Writes CoNLL-U, CoNLL-U Plus, and the 11-column `.conllup` of Kurtz et al. (2020)."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from negjax.annotation.sentence import Sentence
from negjax.errors import FormatError
from negjax.formats import conllu_negation
from negjax.formats.columns import EMPTY, is_number, join_cells
from negjax.formats.conllu import arc_cells, key_and_value, new_document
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

_Row = list[str | None]
# A file's columns are declared before its first sentence, so a stream is read this far ahead.
_SENTENCES_AHEAD = 1000


def render_conllu(sentences: Iterable[Sentence]) -> Iterator[str]:
    """Renders sentences in ten columns, with their negations in MISC."""
    for sentence, comments in _with_comments(sentences, STANDARD):
        if sentence.negations is not None:
            comments.append(f"# negations = {len(sentence.negations)}")
        rows = _rows(sentence)
        for row, items in zip(rows, conllu_negation.misc_items(sentence), strict=True):
            row[9] = "|".join(filter(None, [row[9], *items]))
        yield _lines(sentence, comments, _with_non_words(sentence, rows))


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
    yield f"{declaration(names)}\n"
    for sentence, comments in _with_comments(itertools.chain(ahead, rest), names, as_read):
        rows = _rows_by_name(sentence)
        if missing := [name for name in _filled_columns(rows) if name not in names]:
            raise FormatError(
                f"{sentence.where}: this sentence has {missing[0]}, but the earlier ones, which "
                "set the file's columns, do not. Write it to another file, or write JSON Lines."
            )
        comments = [comment for comment in comments if declared_names(comment) is None]
        yield _lines(sentence, comments, ([row.get(name) for name in names] for row in rows))


def _in_eleven_columns(sentences: Iterable[Sentence]) -> Iterator[str]:
    for sentence, comments in _with_comments(sentences, [*STANDARD, "NEGATION"], as_read=True):
        column = conllu_negation.graph_column(sentence)
        rows = [[*row, cell] for row, cell in zip(_rows(sentence), column, strict=True)]
        yield _lines(sentence, comments, _with_non_words(sentence, rows))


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
        names |= dict.fromkeys([*declared, *_filled_columns(_rows_by_name(sentence))])
    return list(names) or [*STANDARD, NEGATION]


def _filled_columns(rows: list[dict[str, str]]) -> list[str]:
    """The columns in which these rows have a value. The IDs of words follow from their order."""
    names = dict.fromkeys(name for row in rows for name in row)
    has_only_words = all(is_number(row.get("ID", "")) for row in rows)
    return [name for name in names if name != "ID" or not has_only_words]


def _rows_by_name(sentence: Sentence) -> list[dict[str, str]]:
    """Each row's cells other than `_`, by the name of their column."""
    sentence_extras = dict(sentence.extras)
    declared = sentence_extras.get(DECLARED, "").split()
    graph = conllu_negation.graph_column(sentence)
    rows = []
    position = 0
    for row in _with_non_words(sentence, _rows(sentence)):
        if position < len(graph) and row[0] == str(position + 1):
            token_extras = dict(sentence.tokens[position].extras)
            cells = {name: token_extras.get(extra_name(name)) for name in declared}
            cells[NEGATION] = swap_notation(graph[position])
            position += 1
        else:
            keys = {name: non_word_name(extra_name(name), row[0] or "") for name in declared}
            cells = {name: sentence_extras.get(key) for name, key in keys.items()}
            cells[NEGATION] = None if sentence.negations is None else STAR
        standard = zip(STANDARD, row, strict=False)
        cells |= {name: cell for name, cell in standard if cell not in (None, EMPTY)}
        rows.append({name: cell for name, cell in cells.items() if cell and cell != EMPTY})
    return rows


def _with_comments(
    sentences: Iterable[Sentence], columns: Sequence[str], as_read: bool = False
) -> Iterator[tuple[Sentence, list[str]]]:
    """Yields each sentence with the comments that were read, and any others that it needs.

    Universal Dependencies asks for `newdoc`, `sent_id` and `text`. With `as_read`, the paper's
    `sid` will do for the second, and a text that is unknown is not spelled out.
    """
    previous_document = None
    for sentence in sentences:
        comments = [value for name, value in sentence.extras if name == "comment"]
        for index, names in enumerate(map(declared_names, comments)):
            if names is not None and len(names) != len(columns):
                comments[index] = declaration(columns)
        keys = (key for key, _ in map(key_and_value, comments))
        stated = {"sent_id" if as_read and key == "sid" else key for key in keys}
        is_marked = any(new_document(comment) is not None for comment in comments)
        if sentence.document != previous_document and sentence.document and not is_marked:
            comments.insert(0, f"# newdoc id = {sentence.document}")
        fields = {"sent_id": sentence.id, "text": sentence.text}
        if sentence.text is None and not as_read:
            fields["text"] = _surface_text(sentence)
        if previous_document and not sentence.document:  # Otherwise that document would go on.
            fields["document"] = ""
        comments += [f"# {k} = {v}" for k, v in fields.items() if v is not None and k not in stated]
        previous_document = sentence.document or previous_document
        yield sentence, [re.sub(r"[\r\n]+", " ", comment) for comment in comments]


def _surface_text(sentence: Sentence) -> str:
    """The text that the rows spell out, in which a multi-word token stands for its words."""
    parts = []
    last_word = 0
    for row_id, form, *_, misc in _with_non_words(sentence, _rows(sentence)):
        first, last = (row_id or "").partition("-")[::2]
        if is_number(first) and int(first) > last_word:
            last_word = int(last if is_number(last) else first)
            has_space = "SpaceAfter=No" not in (misc or "").split("|")
            parts += [form or EMPTY, " " * has_space]
    return "".join(parts[:-1])


def _rows(sentence: Sentence) -> list[_Row]:
    """Each word's row in the ten standard columns."""
    syntax = sentence.syntax or ()
    first_heads = {arc.dependent: arc for arc in reversed(syntax)}
    # HEAD has room for one arc per word. If a word has several heads, all the syntax arcs also go
    # into DEPS, as in enhanced UD, unless the semantic graph needs that column.
    overflow = syntax if len(first_heads) < len(syntax) else ()
    deps = arc_cells(sentence.semantics or overflow, len(sentence.tokens))
    for _, _, label in sentence.semantics or overflow:
        if "|" in label:
            raise FormatError(f"{sentence.where}: DEPS cannot hold the label {label!r}. Rename it.")
    rows = []
    for node, token in enumerate(sentence.tokens, start=1):
        extras = dict(token.extras)
        arc = first_heads.get(node)
        row = [str(node), token.form, token.lemma, token.upos, token.tag, extras.get("feats")]
        row += [str(arc.head), arc.label] if arc else [None, extras.get("deprel")]
        rows.append([*row, extras.get("deps", deps[node - 1]), extras.get("misc")])
    return rows


def _with_non_words(sentence: Sentence, word_rows: list[_Row]) -> Iterator[_Row]:
    """Yields the words' rows, and those of multi-word tokens and empty nodes in their places."""
    padding = [EMPTY] * (len(word_rows[0]) - len(STANDARD)) if word_rows else []
    extras: dict[str, list[str]] = {}
    for name, value in sentence.extras:
        extras.setdefault(name, []).append(value)
    for position in range(len(word_rows) + 1):
        for line in extras.get(f"row after {position}", ()):
            yield [*line.split("\t"), *padding]
        yield from word_rows[position : position + 1]


def _lines(sentence: Sentence, comments: list[str], rows: Iterable[_Row]) -> str:
    lines = [f"{comment}\n" for comment in comments]
    lines += [join_cells(row, sentence) for row in rows]
    return "".join(lines) + "\n"
