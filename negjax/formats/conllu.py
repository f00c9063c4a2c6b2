"""CoNLL-U, and the 11-column `.conllup` of Kurtz et al. (2020).

HEAD and DEPREL are a sentence's `syntax`, and DEPS is its `semantics`. Comments, multi-word tokens,
empty nodes, FEATS and MISC are stored in `extras`, and are written back in their original places.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from negjax.annotation.sentence import ROOT, Arc, Sentence, Token, sorted_arcs
from negjax.errors import FormatError, attempt
from negjax.formats import conllu_negation
from negjax.formats.columns import (
    EMPTY,
    check_filled,
    check_length,
    is_number,
    join_cells,
    optional,
    split_cells,
)

_COLUMN_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_NUM_COLUMNS = len(_COLUMN_NAMES)
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # A multi-word token, or an empty node.
_COMMENT = re.compile(r"#\s*(sid(?=\s)|[\w.]+(?=\s*=))\s*=?\s*(.*)")
_COLUMNS_KEY = "global.columns"
# MISC looks the same whether nothing is negated or the sentence is not annotated. This comment,
# which only an annotated sentence has, distinguishes the two.
_NEGATION_COUNT = re.compile(r"#\s*negations\s*=\s*(\d{1,9})")


@dataclass
class _Block:
    """The lines of one sentence.

    Attributes:
        comments: The comment lines.
        words: The cells of each word's row.
        locations: The file and line of each word, for error messages.
        non_words: The rows of multi-word tokens and empty nodes, as `Sentence.extras`.
        error: The first error that was found in these lines.
    """

    comments: list[str] = field(default_factory=list)
    words: list[list[str]] = field(default_factory=list)
    locations: list[str] = field(default_factory=list)
    non_words: list[tuple[str, str]] = field(default_factory=list)
    error: FormatError | None = None

    def add(self, cells: list[str], where: str) -> None:
        if len(cells) not in (_NUM_COLUMNS, _NUM_COLUMNS + 1):
            raise FormatError(
                f"{where}: found {len(cells)} columns, but CoNLL-U needs 10, or 11 with a negation "
                "graph. Mend the line, or name the file's real format."
            )
        check_filled(cells, where)
        if _NOT_A_WORD.fullmatch(cells[0]):
            self.non_words.append((f"row after {len(self.words)}", "\t".join(cells[:_NUM_COLUMNS])))
        else:
            _check_word(cells, self, where)
            self.words.append(cells)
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
    for count, block in enumerate(_blocks(lines, source), start=1):
        yield block.error or attempt(_sentence, block, default_id=str(count))


def _blocks(lines: Iterable[str], source: str) -> Iterator[_Block]:
    """Groups lines into sentences by word ID, so that a missing or stray blank line is harmless."""
    block = _Block()
    has_words = False
    after_blank = False
    comments: list[str] = []
    for number, line in enumerate(lines, start=1):
        where = f"{source}:{number}"
        cells = split_cells(line)
        if not cells:
            after_blank = True
        elif cells[0].startswith("#"):
            comments.append(line.strip("\t "))
            _check_declared_columns(comments[-1], where)
        else:
            is_word = not _NOT_A_WORD.fullmatch(cells[0])
            breaks_numbering = after_blank and is_word and cells[0] != str(len(block.words) + 1)
            if has_words and (breaks_numbering or re.match(r"1$|1-|0\.", cells[0])):
                yield block
                block = _Block()
                has_words = False
            check_length(len(block.words) + len(block.non_words), where)
            block.comments += comments
            block.error = block.error or attempt(block.add, cells, where)
            comments = []
            has_words = has_words or is_word
            after_blank = False
    # Comments after the last row belong to the last sentence, unless they begin another one.
    begins_sentence = any(_key_and_value(c)[0] in ("sent_id", "sid", "text") for c in comments)
    if has_words:
        block.comments += [] if begins_sentence else comments
        yield block
    if begins_sentence or (not has_words and (block.non_words or block.error)):
        raise FormatError(f"{where}: the last sentence has no words. Is the file cut off?")


def _check_declared_columns(comment: str, where: str) -> None:
    key, value = _key_and_value(comment)
    names = value.upper().split()
    extra_names = names[_NUM_COLUMNS:]
    is_supported = names[:_NUM_COLUMNS] == _COLUMN_NAMES and all("NEG" in n for n in extra_names)
    if key == _COLUMNS_KEY and not is_supported:
        raise FormatError(
            f"{where}: these columns are not CoNLL-U's. They must be {' '.join(_COLUMN_NAMES)}, "
            "optionally followed by NEGATION."
        )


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


def _key_and_value(comment: str) -> tuple[str, str]:
    match = _COMMENT.fullmatch(comment)
    return (match[1], match[2]) if match else ("", "")


def _sentence(block: _Block, default_id: str) -> Sentence:
    words = block.words
    locations = block.locations
    metadata = dict(map(_key_and_value, block.comments))
    tree = [EMPTY if cells[6] == EMPTY else f"{cells[6]}:{cells[7]}" for cells in words]
    semantics = _arcs([cells[8] for cells in words], locations, "DEPS")
    deps = _arc_cells(semantics, len(words))
    comments = [("comment", c) for c in block.comments if not _NEGATION_COUNT.fullmatch(c)]
    sentence = Sentence(
        id=metadata.get("sent_id") or metadata.get("sid") or default_id,
        text=metadata.get("text"),
        tokens=tuple(map(_token, words, deps)),
        syntax=_arcs(tree, locations, "HEAD") or None,
        semantics=semantics or None,
        document=metadata.get("document"),
        extras=(*comments, *block.non_words),
        source=locations[0],
    )
    return _with_negations(sentence, block)


def _with_negations(sentence: Sentence, block: _Block) -> Sentence:
    words = block.words
    locations = block.locations
    misc_negations = conllu_negation.from_misc(
        [cells[9] for cells in words], sentence.forms, locations
    )
    column = [cells[_NUM_COLUMNS] for cells in words if len(cells) > _NUM_COLUMNS]
    if column and set(column) != {conllu_negation.UNANNOTATED}:
        if misc_negations:
            raise FormatError(
                f"{sentence.where}: both MISC and column 11 annotate this sentence. Remove one."
            )
        return conllu_negation.from_graph(
            _arcs(column, locations, "column 11"), sentence, locations
        )
    counts = [int(match[1]) for match in map(_NEGATION_COUNT.fullmatch, block.comments) if match]
    if counts and counts[-1] != len(misc_negations):
        raise FormatError(
            f"{sentence.where}: a comment gives this sentence {counts[-1]} negations, but MISC "
            f"has {len(misc_negations)}. Correct one of them."
        )
    return sentence.with_negations(misc_negations) if misc_negations or counts else sentence


def _token(cells: list[str], deps_from_arcs: str) -> Token:
    extras = {
        "feats": cells[5],
        "deprel": cells[7] if cells[6] == EMPTY else EMPTY,
        "deps": cells[8] if cells[8] != deps_from_arcs else EMPTY,
        "misc": conllu_negation.other_misc(cells[9]),
    }
    return Token(
        form=cells[1],
        lemma=optional(cells[2]),
        upos=optional(cells[3]),
        tag=optional(cells[4]),
        extras=tuple(item for item in extras.items() if item[1] != EMPTY),
    )


def _arcs(column: Sequence[str], locations: Sequence[str], name: str) -> tuple[Arc, ...]:
    """Reads a column of `head:label` items joined by `|`."""
    arcs = []
    for node, (cell, where) in enumerate(zip(column, locations, strict=True), start=1):
        for item in [] if cell == EMPTY else [cell] if name == "HEAD" else cell.split("|"):
            head, _, label = item.partition(":")
            if name == "DEPS" and _NOT_A_WORD.fullmatch(head):
                continue  # An empty node is not a token. The whole cell is stored in the extras.
            if not (is_number(head) and int(head) <= len(column) and label):
                raise FormatError(
                    f"{where}: {name} has {item!r}, but needs a label and a head from 0 to "
                    f"{len(column)}, the length of this sentence. Mend the line."
                )
            # The DM files of Kurtz et al. (2020) give the last word as the head of the root's arcs.
            is_top = name == "DEPS" and item == f"{len(column)}:ROOT"
            arcs.append(Arc(ROOT if is_top else int(head), node, label))
    return sorted_arcs(arcs)


def _arc_cells(arcs: Iterable[Arc], length: int) -> list[str]:
    items: list[list[str]] = [[] for _ in range(length)]
    for arc in arcs:
        items[arc.dependent - 1].append(f"{arc.head}:{arc.label}")
    return ["|".join(cell) or EMPTY for cell in items]


def render(sentence: Sentence) -> str:
    """Renders a sentence in ten columns, with its negations in MISC."""
    comments = _comments(sentence, _COLUMN_NAMES)
    if sentence.negations is not None:
        comments.append(f"# negations = {len(sentence.negations)}")
    rows = _rows(sentence)
    for row, items in zip(rows, conllu_negation.misc_items(sentence), strict=True):
        row[9] = "|".join(filter(None, [row[9], *items]))
    return _lines(sentence, comments, rows)


def render_plus(sentence: Sentence) -> str:
    """Renders a sentence in eleven columns, with its negation graph in the last one."""
    column = conllu_negation.graph_column(sentence)
    rows = [[*row, cell] for row, cell in zip(_rows(sentence), column, strict=True)]
    return _lines(sentence, _comments(sentence, [*_COLUMN_NAMES, "NEGATION"]), rows)


def _comments(sentence: Sentence, columns: list[str]) -> list[str]:
    """The comments that were read, plus one each for the document, id and text if they lack it."""
    comments = [value for name, value in sentence.extras if name == "comment"]
    for index, (key, value) in enumerate(map(_key_and_value, comments)):
        if key == _COLUMNS_KEY and len(value.split()) != len(columns):
            comments[index] = f"# {key} = {' '.join(columns)}"
    stated = {"sent_id" if key == "sid" else key for key, _ in map(_key_and_value, comments)}
    fields = {"document": sentence.document, "sent_id": sentence.id, "text": sentence.text}
    comments += [f"# {k} = {v}" for k, v in fields.items() if v is not None and k not in stated]
    return [re.sub(r"[\r\n]+", " ", comment) for comment in comments]


def _rows(sentence: Sentence) -> list[list[str | None]]:
    syntax = sentence.syntax or ()
    first_heads = {arc.dependent: arc for arc in reversed(syntax)}
    # HEAD has room for one arc per word. If a word has several heads, all the syntax arcs also go
    # into DEPS, as in enhanced UD, unless the semantic graph needs that column.
    overflow = syntax if len(first_heads) < len(syntax) else ()
    deps = _arc_cells(sentence.semantics or overflow, len(sentence.tokens))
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


def _lines(sentence: Sentence, comments: list[str], rows: list[list[str | None]]) -> str:
    lines = [f"{comment}\n" for comment in comments]
    padding = [EMPTY] * (len(rows[0]) - _NUM_COLUMNS)
    extras: dict[str, list[str]] = {}
    for name, value in sentence.extras:
        extras.setdefault(name, []).append(value)
    for position in range(len(rows) + 1):
        non_words = [row.split("\t") + padding for row in extras.get(f"row after {position}", ())]
        lines += [join_cells(row, sentence) for row in non_words]
        lines += [join_cells(row, sentence) for row in rows[position : position + 1]]
    return "".join(lines) + "\n"
