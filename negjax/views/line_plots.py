"""Panels of line plots, for learning curves and for scores against a setting."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from negjax.views.figures import STYLE, as_files
from negjax.views.markup import printable

_PANEL_INCHES = 3.6, 2.6
# The shares of a panel at its left, bottom, right and top. Fitting them to the text would take most
# of a report's time.
_MARGINS = 0.21, 0.18, 0.04, 0.15
_LEGEND_LINES = 10  # A longer legend would hide the plot, and the colours would repeat.
_LABEL_LENGTH = 70


class Line(NamedTuple):
    """The `(x, y)` points of a line, its label, and perhaps the range of each `y`."""

    points: Sequence[tuple[Any, float]]
    label: str = ""
    ranges: Sequence[tuple[float, float]] = ()


class Panel(NamedTuple):
    """A plot. With `marks_values`, the values of `x` are evenly spaced, and may be of any type."""

    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    log_y: bool = False
    marks_values: bool = False


def line_plots(panels: Sequence[Panel]) -> dict[str, bytes]:
    """Returns the files of a figure with the panels in rows."""
    columns = min(len(panels), 2 * math.ceil(math.sqrt(len(panels)) / 2))
    rows = math.ceil(len(panels) / columns)
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        width, height = _PANEL_INCHES
        figure = Figure(figsize=(width * columns, height * rows), dpi=110)
        left, bottom, right, top = _MARGINS
        for index, panel in enumerate(panels):
            row, column = divmod(index, columns)
            corner = (column + left) / columns, (rows - 1 - row + bottom) / rows
            size = (1 - left - right) / columns, (1 - bottom - top) / rows
            _draw(figure.add_axes((*corner, *size)), panel)
        return as_files(figure)


def _draw(axes: Axes, panel: Panel) -> None:
    values = sorted({x for line in panel.lines for x, _ in line.points})
    for line in panel.lines:
        xs = [values.index(x) if panel.marks_values else x for x, _ in line.points]
        marker = "o" if panel.marks_values or len(xs) == 1 else ""
        label = printable(line.label)[:_LABEL_LENGTH]
        (drawn,) = axes.plot(
            xs, [y for _, y in line.points], marker=marker, ms=4, lw=1, label=label
        )
        if line.ranges:
            axes.vlines(xs, *zip(*line.ranges, strict=True), color=drawn.get_color(), lw=1)
    if panel.marks_values:
        axes.set_xticks(range(len(values)), [printable(str(value))[-20:] for value in values])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if panel.log_y and all(y > 0 for line in panel.lines for _, y in line.points):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
    if 1 < len(panel.lines) <= _LEGEND_LINES and panel.lines[0].label:
        axes.legend(frameon=False, fontsize=6)
    axes.set_title("\n".join(map(printable, panel.title.split("\n"))), loc="left", fontsize=8, y=1)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.xaxis.set_label_coords(0.5, -0.14)
    axes.yaxis.set_label_coords(-0.21, 0.5)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
