"""What all plots share: their style, and how they become files."""

import io

from matplotlib.figure import Figure

FORMATS = ("png", "pdf")
STYLE = {"text.parse_math": False, "font.size": 9, "axes.axisbelow": True}


def as_files(figure: Figure) -> dict[str, bytes]:
    """Returns a file in each of `FORMATS`, which is the same whenever it is made."""
    files = {}
    for file_format in FORMATS:
        stream = io.BytesIO()
        metadata = {"CreationDate": None} if file_format == "pdf" else {}
        figure.savefig(stream, format=file_format, metadata=metadata)
        files[file_format] = stream.getvalue()
        figure.set_layout_engine("none")  # Laying out takes longer than drawing, and once will do.
    return files
