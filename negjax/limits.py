"""How large input may be. Each limit is far above real use, and keeps memory in bounds."""

LONGEST_LINE = 50_000_000  # In characters.
MOST_ROWS = 100_000  # Of one sentence, in a file with a row for each word.
DEEPEST = 100  # Levels of JSON or XML.
MOST_TITLE_LINES = 5  # Above the data.

# What a model reads. Raw text is cut well within both.
MOST_TOKENS = 1023  # Scores take memory in the square of a sentence's length.
LONGEST_WORD = 10_000  # In characters.
