"""Draws a section's results. Bars and whiskers are the median and the range."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from negjax import files

CONTENDERS = {
    "negjax": "negjax",
    "tuned_pytorch": "tuned PyTorch",
    "autocast_pytorch": "tuned PyTorch, autocast",
    "paper_pytorch": "paper PyTorch",
}


def _whiskers(spreads: Sequence[dict[str, float]], scale: float = 1) -> tuple[Any, Any]:
    medians = [scale * s["median"] for s in spreads]
    return medians, [[scale * abs(s[end] - s["median"]) for s in spreads] for end in ("min", "max")]


def _bars(axes: Any, spreads: dict[str, dict[str, float]], label: str, scale: float = 1) -> None:
    medians, ranges = _whiskers(list(spreads.values()), scale)
    axes.barh(list(spreads), medians, xerr=ranges, capsize=3)
    axes.invert_yaxis()
    axes.set_xlabel(label)


def _log2_x_axis(axes: Any, ticks: Sequence[int], label: str) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_xlabel(label)
    axes.set_ylim(bottom=0)


def _epoch(axes: Any, section: Any) -> None:
    times = {
        title: section["seconds"][n] for n, title in CONTENDERS.items() if n in section["seconds"]
    }
    _bars(axes, times, "seconds an epoch (a baseline trains one seed)")


def _parts(axes: Any, section: Any) -> None:
    _bars(axes, {row["part"]: row["seconds"] for row in section["rows"]}, "milliseconds", 1e3)


def _kernel(axes: Any, section: Any) -> None:
    by_variant: dict[str, dict[int, Any]] = {}
    for row in section["rows"]:  # Only the first row of each length is plotted.
        by_variant.setdefault(row["variant"], {}).setdefault(row["length"], row["seconds"])
    for name, series in by_variant.items():
        axes.errorbar(list(series), *_whiskers(list(series.values()), 1e3), marker=".", label=name)
    _log2_x_axis(axes, list(series), "sentence length, at about 1,600 nodes a batch")
    axes.set_ylabel("milliseconds")
    axes.legend(frameon=False, loc="upper left", fontsize="small")


def _scaling(axes: Any, section: Any) -> None:
    seeds = [row["seeds"] for row in section["seeds"]]
    per_seed = [
        {k: v / row["seeds"] for k, v in row["seconds"].items()} for row in section["seeds"]
    ]
    axes.errorbar(seeds, *_whiskers(per_seed, 1e3), marker="o", capsize=3)
    _log2_x_axis(axes, seeds, "seeds")
    axes.set_ylabel("milliseconds a step and seed")


def _accuracy(axes: Any, section: Any) -> None:
    for cues, run in section.items():
        (line,) = axes.plot(run["times"], run["fn"], marker=".", label=f"{cues} cues")
        axes.axhline(run["target"], color=line.get_color(), linestyle=":")
    axes.set(xlabel="seconds since the command began", ylabel="development FN", xlim=0)
    axes.legend(frameon=False, loc="lower right")


PLOTS: dict[str, Callable[[Any, Any], None]] = {
    "epoch": _epoch,
    "parts": _parts,
    "kernel": _kernel,
    "scaling": _scaling,
    "accuracy": _accuracy,
}


def draw(name: str, section: Any, path: Path) -> None:
    """Writes a section's plot as a PNG."""
    from matplotlib.figure import Figure  # A borrowed GPU machine may lack it.

    figure = Figure(figsize=(6.4, 1.8 if name == "epoch" else 3.4), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    PLOTS[name](axes, section)
    with files.atomic_write(path) as stream:
        figure.savefig(stream, format="png", dpi=100)
