"""Frozen word vectors, read from the text format of GloVe, word2vec and fastText."""

from collections.abc import Container, Sequence
from pathlib import Path

import numpy as np

from negjax import files
from negjax.annotation.forms import normalise
from negjax.errors import FormatError
from negjax.limits import MAX_TITLE_LINES

_GLOVE_MEMBER = "100d"  # The paper's size, of the four in glove.6B.zip.
ENDING = "##"  # Marks a suffix: the vector of ##ing is used for unknown words that end in -ing.
LONGEST_ENDING = 4  # In characters.
QUANTISATION_STEP = (
    1 / 32
)  # A table whose values are all small multiples of this is stored as int8.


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
        return cls(
            words, table * np.float32(QUANTISATION_STEP) if table.dtype == np.int8 else table
        )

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
    size = 0
    lines = files.read_lines(path, zip_member=_GLOVE_MEMBER)
    for number, line in enumerate(lines, start=1):
        cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
        if not cells or (not size and _is_heading(cells)):
            continue
        if not size and number <= MAX_TITLE_LINES and _is_title(cells):
            files.note_title(f"{path}:{number}", line)
            continue
        size = size or len(cells) - 1
        # A few words in the larger GloVe files contain spaces.
        word, numbers = " ".join(cells[:-size]), cells[-size:]
        if not size or not word or (" " in word and _is_number(cells[-size - 1])):
            raise FormatError(
                f"{path}:{number}: expected a word and {size or 'its'} numbers, but found "
                f"{len(cells)} items. Give vectors as text, all of one size."
            )
        if word not in vectors and (len(vectors) < first or word in wanted):
            vectors[word] = _vector(numbers, f"{path}:{number}")
    if not vectors:
        raise FormatError(f"{path}: holds no vectors to use. Check the file, and --max_vectors.")
    return Vectors(list(vectors), np.stack([np.zeros(size, np.float32), *vectors.values()]))


def _is_heading(cells: list[str]) -> bool:
    """Whether a leading line is word2vec's count and size, or a comment."""
    is_counts = len(cells) == 2 and all(cell.isdigit() for cell in cells)
    return is_counts or (cells[0].startswith("#") and not all(map(_is_number, cells[1:] or [""])))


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
