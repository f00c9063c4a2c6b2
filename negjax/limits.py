"""Limits on the size of input. Each is far above real use, and keeps memory bounded."""

from negjax.errors import FormatError

MAX_LINE_LENGTH = 50_000_000  # Characters in one line of a file, one record, or one web page.
MAX_ROWS = 100_000  # Rows of one sentence, in a file with a row for each word.
MAX_DEPTH = 100  # Levels of nesting in JSON or XML.
MAX_HTML_DEPTH = 2_000  # Levels of nesting in HTML, in which tags are often left open.
MAX_TITLE_LINES = 5  # Title lines that may be skipped above a file's data.
MAX_LINES_ABOVE_HEADER = 50  # Titles, comments and blank lines above the header of a table.
MAX_COLUMNS = 16_384  # Columns of a table. This is Excel's limit.
MAX_SHEET_ROWS = 1_048_576  # Rows of one sheet of a workbook. This is Excel's limit too.
MAX_SHARED_STRINGS_SIZE = 200_000_000  # Bytes in a workbook's table of strings, which is loaded.
MAX_WORKBOOK_PART_SIZE = 20_000_000  # Bytes in a workbook's styles, or another such part.

MAX_ARCHIVE_DEPTH = 3  # Zip archives within one another.
MAX_PIPED_SIZE = 1_000_000_000  # Bytes in a piped file that has to be copied to disk.
# A compressed file may expand to this many bytes, or to so many times its size if that is more.
# Ordinary text expands less than ten times.
EXPANSION_ALLOWANCE = 64_000_000
MAX_EXPANSION = 200

# Limits on a sentence that a model reads. Raw text is split so that it stays well within both.
MAX_TOKENS = 1023  # The memory for scores is quadratic in the length of a sentence.
MAX_WORD_LENGTH = 10_000  # Characters in one token.


def check_expansion(name: str, packed_size: float, unpacked_size: int) -> None:
    """Raises a `FormatError` if a file expands as only a compression bomb does."""
    if unpacked_size > max(EXPANSION_ALLOWANCE, MAX_EXPANSION * packed_size):
        raise FormatError(
            f"{name}: this file expands to over {MAX_EXPANSION} times its size, like a compression "
            "bomb. If you trust it, unpack it, or save it as CSV."
        )
