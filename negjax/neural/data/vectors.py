"""Frozen word vectors, read from the text format of GloVe, word2vec and fastText."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np

from negjax import files
from negjax.annotation.forms import normalise
from negjax.datasets.glove import ZIP_MEMBER
from negjax.errors import FormatError
from negjax.limits import MAX_TITLE_LINES

_MAX_MISSING_ROWS = 2  # The headers of some published files count a row or two too many.
ENDING = "##"  # Marks a suffix: the vector of ##ing is used for unknown words that end in -ing.
LONGEST_ENDING = 4  # In characters.
# A table whose values are all small multiples of this is stored as int8.
QUANTISATION_STEP = 1 / 32


class Vectors:
    """A table of word vectors. Row 0 is all zeros, and is used for out-of-vocabulary words."""

    def __init__(self, words: Sequence[str], table: np.ndarray) -> None:
        if len(table) != 1 + len(words):
            raise ValueError(f"{len(table) - 1} vectors for {len(words)} words")
        self.words = list(words)
        self.table = table
        self._rows = {word: row for row, word in enumerate(self.words, start=1)}

    @classmethod
    def none(cls) -> "Vectors":
        """Returns vectors of size zero, which add nothing to a network's input."""
        return cls([], np.zeros((1, 0), np.float32))

    @classmethod
    def load(cls, words: Sequence[str], path: Path) -> "Vectors":
        """Reads a table that `save` wrote. `words` names its rows from row 1 on."""
        table = np.load(path, allow_pickle=False)
        is_quantised = table.dtype == np.int8
        return cls(words, table * np.float32(QUANTISATION_STEP) if is_quantised else table)

    def save(self, path: Path) -> None:
        """Writes the table, without loss."""
        quantised = np.clip(self.table / QUANTISATION_STEP, -128, 127).astype(np.int8)
        is_exact = np.array_equal(quantised * np.float32(QUANTISATION_STEP), self.table)
        with files.atomic_write(path) as stream:
            np.save(stream, quantised if is_exact else self.table, allow_pickle=False)

    def find_row(self, form: str) -> int:
        """Returns the row of a word as written, or else lower-cased, or else normalised, or 0."""
        rows = self._rows
        return rows.get(form) or rows.get(form.lower()) or rows.get(normalise(form), 0)

    def row(self, form: str) -> int:
        """Returns a word's row, or else the row of its longest known suffix, or else 0."""
        endings = (ENDING + normalise(form)[-length:] for length in range(LONGEST_ENDING, 0, -1))
        return self.find_row(form) or next(filter(None, map(self._rows.get, endings)), 0)


def read_vectors(path: files.PathLike, first: int, wanted: Container[str]) -> Vectors:
    """Reads the first `first` vectors of a file, and any later ones whose words are `wanted`."""
    vectors: dict[str, np.ndarray] = {}
    for number, word, numbers in _rows(path):
        if word and word not in vectors and (len(vectors) < first or word in wanted):
            vectors[word] = _vector(numbers, f"{path}:{number}")
    if not vectors:
        raise FormatError(f"{path}: holds no vectors to use. Check the file, and --max_vectors.")
    table = np.stack(list(vectors.values()))
    return Vectors(list(vectors), np.pad(table, ((1, 0), (0, 0))))


def _rows(path: files.PathLike) -> Iterator[tuple[int, str, list[str]]]:
    """Yields the line number, word and numbers of each row. A word of blanks is given as empty.

    The size of a vector is that in word2vec's header, or else that of the first row.
    """
    promised = size = count = 0
    is_quoted = False
    for number, line in enumerate(files.read_lines(path, zip_member=ZIP_MEMBER), start=1):
        cells = list(filter(None, line.replace("\t", " ").split(" ")))
        if not cells:
            continue
        if not count:
            if not size and len(cells) == 2 and all(map(str.isdecimal, cells)):
                promised, size = map(int, cells)
                continue
            if cells[0].startswith("#") and not all(map(_is_number, cells[1:] or [""])):
                continue
            if not size and number <= MAX_TITLE_LINES and _is_title(cells):
                files.note_title(f"{path}:{number}", line)
                continue
            size = size or len(cells) - 1
            is_quoted = len(cells[0]) > 2 and cells[0][0] == cells[0][-1] == '"'  # As R writes it.
        # A word may have spaces in it. Only a header can tell its last part from a further number.
        word = " ".join(cells[:-size])
        is_short = len(cells) < size + (line[0] not in " \t")
        is_long = " " in word and not promised and _is_number(cells[-size - 1])
        if not size or is_short or is_long:
            raise FormatError(
                f"{path}:{number}: expected a word and {size or 'its'} numbers, but found "
                f"{len(cells)} items. Give vectors as text, all of one size."
            )
        count += 1
        if is_quoted and len(word) > 1 and word[0] == word[-1] == '"':
            word = word[1:-1].replace('\\"', '"')
        yield number, word, cells[-size:]
    if promised - count > _MAX_MISSING_ROWS:
        raise FormatError(
            f"{path}: its first line promises {promised:,} vectors, but it has {count:,}. If it is "
            "cut off, copy it again. If you shortened it, correct that line."
        )


def _is_title(cells: list[str]) -> bool:
    return 2 * sum(map(_is_number, cells[1:])) < len(cells)


def _is_number(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return True


def _vector(numbers: list[str], where: str) -> np.ndarray:
    try:
        vector = np.array(numbers, np.float32)
        if np.isfinite(vector).all():
            return vector
    except ValueError:
        pass
    raise FormatError(
        f"{where}: this vector holds something other than finite numbers. Give vectors as text, a "
        "word and its numbers on each line."
    )
