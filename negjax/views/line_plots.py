"""Panels of line plots, for learning curves and for scores against a setting."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from negjax.views.figures import STYLE, WIDTH, as_files, wrapped

_COLUMNS, _ROWS_PER_PAGE = 2, 3
_PANEL_INCHES = WIDTH / _COLUMNS, 2.6
# The shares of a panel at its left, bottom, right and top. Fitting them to the text would take most
# of a report's time.
_MARGINS = 0.21, 0.17, 0.04, 0.2
_LEGEND_LINES = 10  # A longer legend would not fit, and the styles would repeat.
_LABEL_LENGTH = 100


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
    """Returns the files of a figure with the panels in rows. Its PDF may have several pages."""
    step = _COLUMNS if any(map(_has_legend, panels)) else 1  # A legend takes the place of a panel.
    columns = min(step * len(panels), _COLUMNS)
    rows = math.ceil(step * len(panels) / columns)
    with matplotlib.rc_context(STYLE):
        width, height = _PANEL_INCHES
        figure = Figure(figsize=(width * columns, height * rows), dpi=110)
        left, bottom, right, top = _MARGINS
        for index, panel in enumerate(panels):
            row, column = divmod(step * index, columns)
            corner = (column + left) / columns, (rows - 1 - row + bottom) / rows
            size = (1 - left - right) / columns, (1 - bottom - top) / rows
            _draw(figure.add_axes((*corner, *size)), panel)
        pages = []
        for row in range(0, rows, _ROWS_PER_PAGE):
            stop = min(row + _ROWS_PER_PAGE, rows)
            box = Bbox([[0, (rows - stop) * height], [width * columns, (rows - row) * height]])
            pages.append((box, figure.axes[row * columns // step : stop * columns // step]))
        return as_files(figure, pages)


def _has_legend(panel: Panel) -> bool:
    return 1 < len(panel.lines) <= _LEGEND_LINES and bool(panel.lines[0].label)


def _draw(axes: Axes, panel: Panel) -> None:
    values = sorted({x for line in panel.lines for x, _ in line.points})
    for line in panel.lines:
        xs = [values.index(x) if panel.marks_values else x for x, _ in line.points]
        label = wrapped(line.label[:_LABEL_LENGTH], 50)
        every = 1 if panel.marks_values else max(len(xs) // 5, 1)
        ys = [y for _, y in line.points]
        (drawn,) = axes.plot(xs, ys, markevery=every, ms=3, lw=1, label=label)
        if line.ranges:
            axes.vlines(xs, *zip(*line.ranges, strict=True), color=drawn.get_color(), lw=1)
    if panel.marks_values:
        folders = {str(value).rpartition("/")[0] for value in values}
        shared = len(folders.pop()) if len(folders) == 1 else 0
        names = (str(value)[shared:].lstrip("/")[-30:] or "none" for value in values)
        axes.set_xticks(range(len(values)), [wrapped(x, max(42 // len(values), 6)) for x in names])
        axes.margins(x=0.12)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    if panel.log_y and all(y > 0 for line in panel.lines for _, y in line.points):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        low, high = axes.get_ylim()
        axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
    if _has_legend(panel):
        axes.legend(frameon=False, fontsize=7, loc="center left", bbox_to_anchor=(1.02, 0.5))
    axes.set_title(wrapped(panel.title, 42), loc="left", fontsize=8, y=1)
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label)
    axes.xaxis.set_label_coords(0.5, -0.14)
    axes.yaxis.set_label_coords(-0.21, 0.5)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
