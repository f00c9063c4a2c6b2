"""Reads and writes sentences. A format is told from the content, or from the name to write."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from negjax import files
from negjax.annotation.sentence import Sentence
from negjax.errors import FormatError, SettingsError
from negjax.formats import bioscope, conllu, epe, jsonl, norec, starsem
from negjax.formats.columns import split_cells
from negjax.limits import MOST_TITLE_LINES

_T = TypeVar("_T")


class _Reader(NamedTuple):
    recognises: Callable[[str], bool]
    parse: Callable[[Iterable[str], str], Iterator[Sentence | FormatError]]


def _is_conllup(line: str) -> bool:
    return conllu.recognises(line) and len(split_cells(line)) == 11


# A file is read by the first of these that recognises its first line of data.
READERS = {
    "bioscope": _Reader(bioscope.recognises, bioscope.parse),
    "norec": _Reader(norec.recognises, norec.parse),
    "epe": _Reader(epe.recognises, epe.parse),
    "jsonl": _Reader(jsonl.recognises, jsonl.parse),
    "conllup": _Reader(_is_conllup, conllu.parse),
    "conllu": _Reader(conllu.recognises, conllu.parse),
    "starsem": _Reader(starsem.recognises, starsem.parse),
}
WRITERS: dict[str, Callable[[Iterable[Sentence]], Iterator[str]]] = {
    "conllu": partial(map, conllu.render),
    "conllup": partial(map, conllu.render_plus),
    "epe": epe.render_all,
    "jsonl": partial(map, jsonl.render),
    "starsem": partial(map, starsem.render),
}


def read(path: files.PathLike, format: str | None = None) -> list[Sentence]:
    """The sentences of a file, in any format that negjax knows."""
    return read_with_format(path, format)[0]


def read_with_format(path: files.PathLike, format: str | None = None) -> tuple[list[Sentence], str]:
    """The sentences of a file, and the name of its format."""
    sentences, name = stream(files.read_lines(path), path, format)
    return list(map(_or_raise, sentences)), name


def _or_raise(sentence: Sentence | FormatError) -> Sentence:
    if isinstance(sentence, FormatError):
        raise sentence
    return sentence


def stream(
    lines: Iterator[str], path: files.PathLike, format: str | None = None
) -> tuple[Iterator[Sentence | FormatError], str]:
    """Each sentence or what is wrong with it, read when asked for, and the name of the format."""
    head: list[str] = []
    titles: list[int] = []
    for line in lines:
        head.append(line)
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        names = [name for name, candidate in READERS.items() if candidate.recognises(line)]
        could_be_title = not names and len(titles) < MOST_TITLE_LINES and _is_prose(line)
        if could_be_title:
            titles.append(len(head) - 1)
        elif names or format:
            for index in titles:
                files.note_title(f"{path}:{index + 1}", head[index])
                head[index] = ""
            name = format or names[0]
            parse = _named(READERS, name, "read").parse
            return parse(itertools.chain(head, lines), str(path)), name
        else:
            raise _unrecognised(path, head, titles[0] if titles else len(head) - 1)
    if titles:
        raise _unrecognised(path, head, titles[0])
    raise FormatError(f"{path}: holds no sentences. Check that it is the right file.")


def _is_prose(line: str) -> bool:
    """Whether a line has none of the marks of a damaged row: columns, underscores or JSON."""
    return not re.search(r'\t| _ | _$|\*\*\*|"\s*:|^[\[{<]', line.strip())


def _unrecognised(path: files.PathLike, lines: list[str], index: int) -> FormatError:
    return FormatError(
        f"{path}:{index + 1}: {lines[index][:40]!r} is not a line of *SEM (7 or more columns), "
        "CoNLL-U (10 or 11), EPE, JSON Lines, BioScope or NoReC_neg. Give one of these."
    )


def _named(known: Mapping[str, _T], name: str, use: str) -> _T:
    if name not in known:
        names = ", ".join(sorted(known))
        raise SettingsError(f"There is no format {name!r} to {use}. Choose one of {names}.")
    return known[name]


def extension(path: files.PathLike) -> str:
    """A file's extension, in lower case, and without `.gz`."""
    return Path(path).name.lower().removesuffix(".gz").rpartition(".")[2].rstrip("+")


def format_to_write(path: files.PathLike, known: Collection[str] = WRITERS) -> str:
    """The format that a file's extension stands for."""
    if (name := extension(path)) not in known:
        raise FormatError(
            f"{path}: the extension names no format. End the name in one of {', '.join(known)}, "
            "or name the format to write."
        )
    return name


def render(sentences: Iterable[Sentence], format: str) -> str:
    """The text of a file of these sentences."""
    return "".join(_named(WRITERS, format, "write")(sentences))


def write(sentences: Iterable[Sentence], path: files.PathLike, format: str | None = None) -> None:
    """Writes a file, whole or not at all. Its extension gives the format, unless one is named."""
    files.write_text(path, render(sentences, format or format_to_write(path)))


def losses(sentences: Sequence[Sentence], text: str, format: str) -> Counter[str]:
    """What rendering lost, found by reading the text back: field -> sentences affected."""
    copies = map(_or_raise, READERS[format].parse(text.split("\n"), f"as {format}"))
    lost: Counter[str] = Counter()
    for sentence, copy in zip(sentences, copies, strict=False):
        kept = _facts(copy)
        lost.update(name for name, facts in _facts(sentence).items() if facts - kept[name])
    return lost


def _facts(sentence: Sentence) -> dict[str, set[object]]:
    def column(field: str) -> set[object]:
        values = enumerate(getattr(token, field) for token in sentence.tokens)
        return {(position, value) for position, value in values if value not in (None, ())}

    return {
        "negations": set(sentence.negations or ()),
        "syntax arcs": {*(sentence.syntax or ())},
        "semantic arcs": {*(sentence.semantics or ())},
        "text": {sentence.text} if sentence.text else set(),
        "forms": column("form"),
        "lemmas": column("lemma"),
        "tags": column("tag"),
        "universal tags": column("upos"),
        "offsets": column("start"),
        "other columns": column("extras"),
        "comments and other lines": set(sentence.extras),
    }
