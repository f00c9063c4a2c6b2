"""Box plots over seeds, as in Figures 3 and 4 of Kurtz et al. (2020)."""

from collections.abc import Sequence
from typing import NamedTuple

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from negjax.views.figures import STYLE, WIDTH, as_files, wrapped

_SEED_COLOUR = "#0b5394"
_PUBLISHED_COLOUR = "#c55a11"
_FILL_COLOUR = "#d6e6f5"


class Box(NamedTuple):
    """A system's score for each seed, and the published one if there is any."""

    panel: str
    name: str
    scores: Sequence[float]
    published: float | None


def box_plots(title: str, boxes: Sequence[Box]) -> dict[str, bytes]:
    """Returns the files of a figure with a panel for each corpus, all on the same scale."""
    panels = {box.panel: [b for b in boxes if b.panel == box.panel] for box in boxes}
    heights = [len(panel_boxes) for panel_boxes in panels.values()]
    with matplotlib.rc_context(STYLE):
        size = WIDTH, 0.9 + 0.38 * sum(heights) + 0.3 * len(heights)
        figure = Figure(figsize=size, dpi=130, layout=ConstrainedLayoutEngine(w_pad=0.15))
        grid = figure.subplots(len(panels), squeeze=False, sharex=True, height_ratios=heights)
        legend: dict[str, Artist] = {}
        for (axes,), (name, panel_boxes) in zip(grid, panels.items(), strict=True):
            _draw(axes, name, panel_boxes)
            handles, labels = axes.get_legend_handles_labels()
            legend |= dict(zip(labels, handles, strict=True))
        axes.set_xlabel(title)
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=2, frameon=False)
        return as_files(figure)


def _draw(axes: Axes, name: str, boxes: Sequence[Box]) -> None:
    for row, box in enumerate(boxes):
        if len(box.scores) > 1:
            axes.boxplot(
                box.scores,
                positions=[row],
                orientation="horizontal",
                widths=0.55,
                showfliers=False,  # Every seed is drawn below.
                patch_artist=True,
                boxprops={"facecolor": _FILL_COLOUR, "edgecolor": _SEED_COLOUR},
                medianprops={"color": _SEED_COLOUR, "marker": ""},
                whiskerprops={"marker": ""},
                capprops={"marker": ""},
            )
        axes.plot(
            box.scores, [row] * len(box.scores), "o", color=_SEED_COLOUR, ms=4, label="a seed"
        )
        if box.published is not None:
            axes.plot(
                box.published, row, "D", color=_PUBLISHED_COLOUR, mfc="none", label="published"
            )
    axes.set_yticks(range(len(boxes)), [wrapped(box.name, 42) for box in boxes])
    axes.set_ylim(len(boxes) - 0.5, -0.5)
    axes.set_title(wrapped(name, 50), loc="left")
    axes.grid(axis="x", color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
