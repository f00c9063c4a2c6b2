"""Limits on the size of input. Each is far above real use, and keeps memory bounded."""

MAX_LINE_LENGTH = 50_000_000  # Characters in one line of a file.
MAX_ROWS = 100_000  # Rows of one sentence, in a file with a row for each word.
MAX_DEPTH = 100  # Levels of nesting in JSON or XML.
MAX_TITLE_LINES = 5  # Title lines that may be skipped above a file's data.

# Limits on a sentence that a model reads. Raw text is split so that it stays well within both.
MAX_TOKENS = 1023  # The memory for scores is quadratic in the length of a sentence.
MAX_WORD_LENGTH = 10_000  # Characters in one token.
