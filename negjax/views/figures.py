"""What all plots share: their style, and how they become files."""

import io

from matplotlib.figure import Figure

STYLE = {"text.parse_math": False, "font.size": 9, "axes.axisbelow": True}


def as_file(figure: Figure, file_format: str) -> bytes:
    """Returns a `png` or `pdf` file, which is the same whenever it is made."""
    stream = io.BytesIO()
    metadata = {"CreationDate": None} if file_format == "pdf" else {}
    figure.savefig(stream, format=file_format, metadata=metadata)
    return stream.getvalue()
