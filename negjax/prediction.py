"""The public function that predicts for a whole file."""

import os
from collections.abc import Iterable
from typing import Any

from negjax.files import PathLike


def predict_file(
    input: PathLike, output: PathLike, *, terms: PathLike | Iterable[str] = "", **flags: Any
) -> dict[str, int | None]:
    r"""Finds the negations, or the statuses of terms, in a whole file, as `negjax predict` does.

    Records are read and written as a stream, so the input may be larger than memory.

    Args:
        input: A file of text, a table, a corpus, or a folder of such files.
        output: The file to write. Its extension names the format.
        terms: Some terms or concepts, as for `Document.find`, or the path of a file of them.
            The output then has a row for each
            mention of a term, with its status.
        **flags: Any other flag of `negjax predict`, without its dashes, such as `column="body"`,
            `checkpoint="runs/parser"` or `skip_bad=True`.

    Returns:
        How many records were `"read"`, `"written"`, `"skipped"` and `"unanswered"`, and how many
        `"mentions"` were found, which is `None` without `terms`.

    Raises:
        NegjaxError: If a flag, a record or the model is invalid, or the output cannot be written.
            An existing output is then left as it was.

    Example:
        >>> import negjax
        >>> from pathlib import Path
        >>> _ = Path("notes.csv").write_text("id,text\n1,No fever.\n2,A rash and a fever.\n")
        >>> negjax.predict_file("notes.csv", "mentions.csv", terms=["fever", "rash"])
        {'read': 2, 'written': 2, 'skipped': 0, 'unanswered': 0, 'mentions': 3}
    """
    from negjax.bulk.prediction import predict

    counts = predict(os.fspath(input), os.fspath(output), terms=terms, **flags)
    return {
        name: getattr(counts, name)
        for name in ("read", "written", "skipped", "unanswered", "mentions")
    }
