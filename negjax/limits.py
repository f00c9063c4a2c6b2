"""Limits on the size of input. Each is far above real use, and keeps memory bounded."""

LONGEST_LINE = 50_000_000  # Characters in one line of a file.
MOST_ROWS = 100_000  # Rows of one sentence, in a file with a row for each word.
DEEPEST = 100  # Levels of nesting in JSON or XML.
MOST_TITLE_LINES = 5  # Title lines that may be skipped above a file's data.

# Limits on a sentence that a model reads. Raw text is split so that it stays well within both.
MOST_TOKENS = 1023  # The memory for scores is quadratic in the length of a sentence.
LONGEST_WORD = 10_000  # Characters in one token.
