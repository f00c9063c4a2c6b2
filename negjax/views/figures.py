"""What all plots share: their style, and how they become files."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.transforms import Bbox

from negjax.views.markup import printable

FORMATS = ("png", "pdf")
WIDTH = 6.3  # In inches, the width of the text on a two-column page.
# Lines differ in their dashes and markers too, so that they can be told apart in grey.
_LINES = (
    cycler(color=["#0b5394", "#c55a11", "#38761d", "#000000", "#8e44ad"] * 2)
    + cycler(linestyle=["-", "--", ":", "-."] * 2 + ["-", "--"])
    + cycler(marker=list("os^vDP<>X*"))
)
STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.axisbelow": True,
    "axes.prop_cycle": _LINES,
    "pdf.fonttype": 42,
}


def wrapped(text: str, width: int) -> str:
    """Returns a label whose lines have at most so many characters."""
    return "\n".join(textwrap.fill(printable(line), width) for line in text.split("\n"))


def as_files(figure: Figure, pages: Sequence[tuple[Bbox, Sequence[Axes]]] = ()) -> dict[str, bytes]:
    """Returns a file in each of `FORMATS`, which is the same whenever it is made.

    If `pages` has parts of the figure, in inches, each with its axes, the PDF has a page for each.
    """
    image, document = io.BytesIO(), io.BytesIO()
    figure.savefig(image, format="png")
    figure.set_layout_engine("none")  # Laying out takes longer than drawing, and once will do.
    with PdfPages(document, metadata={"CreationDate": None}) as pdf:
        for box, own in pages or [(figure.bbox_inches, figure.axes)]:
            for axes in figure.axes:
                axes.set_visible(axes in own)
            pdf.savefig(figure, bbox_inches=box)
    return {"png": image.getvalue(), "pdf": document.getvalue()}
