"""Reads and writes files of sentences.

By default, the format is detected from a file's content when reading, and from its extension when
writing.
"""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from negjax import files
from negjax.annotation.cells import stray_pieces
from negjax.annotation.needs import as_sentences
from negjax.annotation.sentence import Sentence, is_as_read
from negjax.config import ReadingSettings
from negjax.errors import FormatError, SettingsError, or_raise
from negjax.formats import (
    bio,
    bioscope,
    brat_writing,
    conllu,
    conllu_columns,
    conllu_writing,
    epe,
    folders,
    jsonl,
    norec,
    sdp,
    sfu,
    starsem,
)
from negjax.formats.columns import split_cells
from negjax.formats.comparison import lost_fields, warn_of_losses
from negjax.formats.xml_reader import root_element
from negjax.limits import MAX_TITLE_LINES

BRAT = "brat"  # It is a folder of files, so it is not in the table below.
_XML_HEAD_LINES = 50  # The lines in which to look for the root element of an XML file.

_LOSS_CHECK_BATCH_SIZE = 32

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class Format(NamedTuple):
    """A format of sentences.

    Attributes:
        recognises: Whether a line looks like the first line of data in this format.
        parse: Takes the lines and their source, and with `takes_settings` the reading settings.
        render: Yields a file's text, a sentence at a time. A format without it is only read.
        takes_settings: Whether it can hold raw text, or speculation besides negation.
        has_speculation: Whether it can mark speculation besides negation.
        has_cells: Whether a negation's part of a word is given as a string, with no offsets.
        has_token_rows: Whether each token has a row of numbered columns.
        is_extension: Whether a file whose name ends in the format's name is taken to be in it.
    """

    recognises: Callable[[str], bool]
    parse: Callable[..., Iterator[Sentence | FormatError]]
    render: Callable[[Iterable[Sentence]], Iterator[str]] | None = None
    takes_settings: bool = False
    has_speculation: bool = False
    has_cells: bool = False
    has_token_rows: bool = False
    is_extension: bool = True


def _is_conllup(line: str) -> bool:
    return conllu.recognises(line) and len(split_cells(line)) == 11


_corpus = partial(Format, takes_settings=True, has_speculation=True)
_columns = partial(Format, has_cells=True, has_token_rows=True)
# A file is read by the first of these that recognises its first line of data. The exception
# is "conlluplus", which recognises the `# global.columns` comment above the data.
FORMATS = {
    "bioscope": _corpus(bioscope.recognises, bioscope.parse),
    "sfu": _corpus(sfu.recognises, sfu.parse, is_extension=False),
    "norec": Format(norec.recognises, norec.parse),
    "epe": Format(epe.recognises, epe.parse, epe.render_all, has_cells=True),
    "jsonl": Format(jsonl.recognises, jsonl.parse, partial(map, jsonl.render), takes_settings=True),
    "sdp": Format(sdp.recognises, sdp.parse, has_token_rows=True),
    "conllup": _columns(_is_conllup, conllu.parse, conllu_writing.render_conllup),
    "conllu": _columns(conllu.recognises, conllu.parse, conllu_writing.render_conllu),
    "starsem": _columns(starsem.recognises, starsem.parse, partial(map, starsem.render)),
    "conlluplus": _columns(conllu_columns.declares_plus, conllu.parse, conllu_writing.render_plus),
    "bio": _corpus(bio.recognises, bio.parse, is_extension=False),  # Prose may be called .bio.
}
READABLE = tuple(sorted([*FORMATS, BRAT]))
WRITERS = {name: row.render for name, row in sorted(FORMATS.items()) if row.render}


def formats_of_line(line: str) -> list[str]:
    """Returns the formats that recognise a line, with the likeliest first."""
    return [name for name, row in FORMATS.items() if row.recognises(line)]


def xml_format(head: Iterable[str]) -> str:
    """Tells the two XML formats apart, since the same declaration begins both."""
    return "sfu" if root_element("\n".join(head)) == sfu.ROOT_ELEMENT else "bioscope"


def read(
    path: files.PathLike, format: str | None = None, *, encoding: str = "", **flags: Any
) -> list[Sentence]:
    r"""Reads all the sentences of a file or a corpus, with their annotation.

    The file may be compressed with gzip, bzip2, xz or Zstandard, or be the only file in a zip
    archive.

    Args:
        path: The file to read, a folder of BRAT or SFU files, or `"-"` for standard input.
        format: One of `"starsem"` (the `*SEM` 2012 columns), `"conllu"` (CoNLL-U), `"conllup"`
            or `"conlluplus"` (CoNLL-U Plus with any columns that include FORM, or CoNLL-U with the
            negation graph in an eleventh column), `"epe"` (the JSON of the Extrinsic Parser
            Evaluation), `"jsonl"` (negjax's JSON Lines), `"bioscope"` (BioScope's XML), `"sfu"`
            (the SFU Review Corpus's XML), `"norec"` (the JSON of NoReC_neg), `"sdp"` (semantic
            dependency graphs), `"bio"` (a word and its BIO tags on each line) or `"brat"` (BRAT
            standoff). By default, the format is detected from the file's content, and BRAT from
            the extension `.ann`.
        encoding: The file's text encoding, such as `"cp1251"`. UTF-8, UTF-16 and Windows-1252 are
            detected without it.
        **flags: `speculation=True` reads the cues and scopes of speculation in place of negation.
            `language="es"` splits any raw text as Spanish. The others name the annotation of a
            BRAT corpus, as in `brat_cue_types="NegCue"`. `negjax convert --help` lists them.

    Returns:
        The sentences, in the order of the file. A sentence's `negations` is `None` if it is not
        annotated for negation, and `()` if it is annotated and nothing in it is negated.

    Raises:
        NegjaxError: If the file is missing, unreadable, empty or malformed, or if `format` is
            unknown. For a malformed file, the message gives the line.

    Example:
        >>> import negjax
        >>> from pathlib import Path
        >>> rows = [
        ...     "story 1 0 It    it    PRP _ _     It   _",
        ...     "story 1 1 never never RB  _ never _    _",
        ...     "story 1 2 came  come  VBD _ _     came came",
        ... ]
        >>> _ = Path("story.starsem").write_text("\n".join(rows))
        >>> sentence = negjax.read("story.starsem")[0]
        >>> sentence.forms
        ('It', 'never', 'came')
        >>> [piece.text for piece in sentence.negations[0].scope]
        ['It', 'came']
    """
    return read_with_format(path, format, encoding, ReadingSettings.of(**flags))[0]


def read_with_format(
    path: files.PathLike,
    format: str | None = None,
    encoding: str = "",
    settings: ReadingSettings | None = None,
) -> tuple[list[Sentence], str]:
    """The sentences of a file or a folder, and the name of their format."""
    sentences, name = read_lazily(path, format, encoding, settings or ReadingSettings())
    return list(sentences), name


def read_lazily(
    path: files.PathLike, format: str | None, encoding: str, settings: ReadingSettings
) -> tuple[Iterable[Sentence], str]:
    """Like `read_with_format`, but a file is read only as far as its sentences are asked for."""
    if format == BRAT or (not format and folders.is_brat(path)):
        return folders.read_brat(path, settings, encoding), BRAT
    if str(path) != files.STANDARD_STREAM and files.expanded(path).is_dir():
        return _read_xml_folder(path, format, encoding, settings)
    sentences, name = stream(files.read_lines(path, encoding=encoding), path, format, settings)
    return map(or_raise, sentences), name


def _read_xml_folder(
    folder: files.PathLike, format: str | None, encoding: str, settings: ReadingSettings
) -> tuple[list[Sentence], str]:
    if not (paths := folders.documents_in(files.expanded(folder), "xml")):
        raise FormatError(
            f"{folder}: this is a folder, and holds no BRAT (.ann) or SFU (.xml) files. Name one "
            "of its files."
        )
    sentences = []
    for name, path in paths.items():
        own, found = read_with_format(path, format, encoding, settings)
        # The reviews of different domains have the same file names.
        sentences += [replace(x, document=name) for x in own] if found == "sfu" else own
    return sentences, found


def stream(
    lines: Iterator[str],
    path: files.PathLike,
    format: str | None = None,
    settings: ReadingSettings | None = None,
) -> tuple[Iterator[Sentence | FormatError], str]:
    """Returns a lazy iterator over the sentences in `lines`, and the name of their format.

    Where a reader can continue after a malformed sentence, the iterator yields a `FormatError` in
    that sentence's place. A few lines of prose above the data are skipped as a title.
    """
    head: list[str] = []
    title_indices: list[int] = []
    is_conllu_plus = False
    for line in lines:
        head.append(line)
        is_conllu_plus = is_conllu_plus or conllu_columns.declares_plus(line)
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        names = formats_of_line(line)
        if is_conllu_plus:  # Its rows may look like those of any format.
            names = ["conllup"]
        could_be_title = not names and len(title_indices) < MAX_TITLE_LINES and _is_prose(line)
        if could_be_title:
            title_indices.append(len(head) - 1)
        elif names or format:
            for index in title_indices:
                files.note_title(f"{path}:{index + 1}", head[index])
                head[index] = ""
            name = format or names[0]
            if name == "bioscope" and not format:
                head += itertools.islice(lines, _XML_HEAD_LINES)
                name = xml_format(head)
            return _parse(itertools.chain(head, lines), path, name, settings), name
        else:
            first_unrecognised = title_indices[0] if title_indices else len(head) - 1
            raise _unrecognised(path, head, first_unrecognised)
    if title_indices:
        raise _unrecognised(path, head, title_indices[0])
    raise FormatError(f"{path}: holds no sentences. Check that it is the right file.")


def _parse(
    lines: Iterator[str], path: files.PathLike, format: str, settings: ReadingSettings | None
) -> Iterator[Sentence | FormatError]:
    row = _look_up_format(FORMATS, format, "read")
    if settings and settings.speculation and not row.has_speculation:
        raise SettingsError(
            f"{path}: the {format} format has no separate annotation of speculation. Leave out "
            "--speculation, and its cues and scopes are read as they are."
        )
    if row.takes_settings:
        return row.parse(lines, str(path), settings or ReadingSettings())
    sentences = row.parse(lines, str(path))
    return _warn_of_stray_cells(sentences, path) if row.has_cells else sentences


def _warn_of_stray_cells(
    sentences: Iterable[Sentence | FormatError], path: files.PathLike
) -> Iterator[Sentence | FormatError]:
    """Yields the sentences, and warns of negation cells whose text is not part of their word.

    Such a cell is not an error, because the official scorer accepts it and compares its text.
    """
    count = 0
    for sentence in sentences:
        if isinstance(sentence, Sentence) and sentence.negations:
            for role, piece in stray_pieces(sentence):
                count += 1
                if count == 1:
                    _log.warning(
                        "%s: this sentence has the %s %r on word %d, but that word is %r. The "
                        "whole word is used. Check that the columns are aligned.",
                        sentence.where,
                        role,
                        piece.text[:40],
                        piece.token + 1,
                        sentence.forms[piece.token][:40],
                    )
        yield sentence
    if count > 1:
        _log.warning("%s: %d negation cells in all are not part of their word.", path, count)


def _is_prose(line: str) -> bool:
    """Whether a line is prose, and not damaged data with tabs, empty cells, JSON or XML in it."""
    return not re.search(r'\t| _ | _$|\*\*\*|"\s*:|^[\[{<]|global\.columns', line.strip())


def _unrecognised(path: files.PathLike, lines: list[str], index: int) -> FormatError:
    return FormatError(
        f"{path}:{index + 1}: {lines[index][:40]!r} is not a line of *SEM (7 or more columns), "
        "CoNLL-U (10 or 11), EPE, JSON Lines, BioScope, SFU, NoReC_neg or BIO. Give a file in one "
        "of these formats, or begin CoNLL-U Plus with its '# global.columns' line."
    )


def _look_up_format(formats: Mapping[str, _T], name: str, action: str) -> _T:
    if name not in formats:
        names = ", ".join(sorted([*formats, BRAT]))
        raise SettingsError(f"There is no format {name!r} to {action}. Choose one of {names}.")
    return formats[name]


def format_to_write(path: files.PathLike, known: Collection[str] = (*WRITERS, BRAT)) -> str:
    """The format that a file's extension stands for."""
    if (name := files.extension(path)) not in known:
        raise FormatError(
            f"{path}: the extension names no format. End the name in one of {', '.join(known)}, "
            "or name the format to write."
        )
    return name


def render(sentences: Iterable[Sentence], format: str) -> str:
    """Returns the text of a file that contains these sentences in the given format."""
    return "".join(_look_up_format(WRITERS, format, "write")(sentences))


def write(sentences: Iterable[Sentence], path: files.PathLike, format: str | None = None) -> None:
    """Writes sentences to a file, with their annotation.

    The file is written atomically: if writing fails, an existing file is left as it was. Only
    `"jsonl"` can store every field of a `Sentence`. The other formats leave out whatever they have
    no place for, and a warning that names those fields is logged.

    Args:
        sentences: The sentences to write.
        path: The file to create or replace. Missing parent folders are created. The text is UTF-8,
            and is compressed if the name ends in `.gz`, `.bz2`, `.xz` or `.zst`.
        format: One of `"starsem"` (the `*SEM` 2012 columns), `"conllu"` (CoNLL-U, with negations
            in the MISC column), `"conlluplus"` (CoNLL-U Plus as Universal Dependencies specifies
            it, with a column for the negation graph), `"conllup"` (CoNLL-U Plus for sentences that
            were read from it, and otherwise the eleven columns of Kurtz et al. 2020), `"epe"` (the
            JSON of the Extrinsic Parser Evaluation), `"jsonl"` (negjax's JSON Lines) or `"brat"`
            (BRAT standoff, for which `path` is a new folder). By default, the extension of `path`
            names the format, as in `dev.conllu` or `dev.jsonl.gz`.

    Returns:
        Nothing.

    Raises:
        NegjaxError: If the format is unknown, if a value is not allowed in the format (such as a
            word with a tab in it, in a column format), or if the file cannot be written.

    Example:
        >>> import negjax
        >>> tokens = (negjax.Token("Nobody"), negjax.Token("came"))
        >>> negation = negjax.Negation(
        ...     cue=(negjax.Piece.of(0, "Nobody"),), scope=(negjax.Piece.of(1, "came"),)
        ... )
        >>> sentence = negjax.Sentence("1", "Nobody came", tokens, negations=(negation,))
        >>> negjax.write([sentence], "story.jsonl")
        >>> negjax.read("story.jsonl") == [sentence]
        True
    """
    format = format or format_to_write(path)
    sentences = as_sentences(sentences)
    if format == BRAT:
        brat_writing.write(brat_writing.documents_of(sentences), path)
        return
    pieces = list(_look_up_format(WRITERS, format, "write")(sentences))
    files.write_text(path, pieces)
    try:
        warn_of_losses(losses(sentences, pieces, format), format)
    except FormatError as error:
        _log.warning("%s was written, but negjax cannot read it back: %s", path, error)


def render_with_warning(sentences: Iterable[Sentence], format: str) -> Iterator[str]:
    """Yields a file's text in pieces, and then logs which fields the format could not store."""
    to_render, originals = itertools.tee(sentences)
    pieces = WRITERS[format](to_render)
    lost: Counter[str] = Counter()
    first = ""
    while batch := list(itertools.islice(originals, _LOSS_CHECK_BATCH_SIZE)):
        texts = list(itertools.islice(pieces, len(batch)))
        first = first or texts[0]
        lost += losses(batch, texts, format, first)
        yield "".join(texts)
    yield from pieces
    warn_of_losses(lost, format)


def losses(
    sentences: Sequence[Sentence], texts: Sequence[str], format: str, start: str = ""
) -> Counter[str]:
    """Counts, for each field, the sentences that lost some of it when each was rendered as a text.

    The texts are parsed again and compared with the sentences. A format can store what was read
    from it, so a sentence that has gained nothing since is passed over. `start` is the text of the
    file's first sentence, if these are later ones.
    """
    if format == "jsonl" or not sentences:
        return Counter()
    first_line = (start or texts[0]).partition("\n")[0]
    is_plus = conllu_columns.declares_plus(first_line)
    heading = [first_line] if is_plus and not texts[0].startswith(first_line) else []
    pairs = [
        x for x in zip(sentences, texts, strict=True) if is_plus or not is_as_read(x[0], format)
    ]
    lines = heading + "".join(text for _, text in pairs).split("\n")
    copies = map(or_raise, FORMATS[format].parse(lines, f"as {format}"))
    originals = (sentence for sentence, _ in pairs)
    return Counter(itertools.chain.from_iterable(map(lost_fields, originals, copies)))
