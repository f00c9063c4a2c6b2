"""Gathers the data for a report's line plots: learning curves, and scores along a grid's axes."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from negjax.reports.systems import Run, System, grouped
from negjax.reports.tables import Tables
from negjax.runs.folder import RunFolder
from negjax.runs.settings import SEED_SETTINGS, defaults
from negjax.views.line_plots import Line, Panel

_NOT_AXES = (*SEED_SETTINGS, "score_test", "reuse", "fold")


def learning_curves(tables: Tables) -> list[Panel]:
    """Returns each system's panels of loss and of development score, with a line for each seed."""
    panels = []
    for system in tables.systems:
        place = system.place
        data = f"{place.data}, {place.cues} cues" if place.cues else place.data
        name = f"{data}\n{tables.names[system]}"
        for stage, histories in _histories(system).items():
            title = f"{name}: {stage}" if stage else name
            measure = "CUE" if stage == "cues" else system.main_measure
            losses = [[(x["epoch"], x["loss"]) for x in lines] for lines in histories]
            scores = [[(x["epoch"], x["dev"][measure]) for x in y if x["dev"]] for y in histories]
            panels += [
                Panel(title, "epoch", "training loss", list(map(Line, losses)), log_y=True),
                Panel(title, "epoch", f"development {measure}", list(map(Line, scores))),
            ]
    return panels


def _histories(system: System) -> dict[str, list[list[dict[str, Any]]]]:
    """Returns each seed's lines of `metrics.jsonl`, by stage. SHERLOCK's lines have no epochs."""
    by_stage: dict[str, dict[object, list[dict[str, Any]]]] = defaultdict(lambda: defaultdict(list))
    for run in system.runs:
        for folder in (run.folder, *run.fold_folders):
            for line in RunFolder(folder).read_metrics():
                if "epoch" in line:
                    by_stage[line.get("pass", "")][folder, line["seed"]].append(line)
    return {stage: list(by_seed.values()) for stage, by_seed in by_stage.items()}


def axis_panels(runs: Sequence[Run]) -> list[Panel]:
    """Returns a panel for each setting in which some runs differ, and in nothing else.

    A line joins the mean development score of such runs, and a bar shows the range of their seeds.
    """
    by_measure = grouped(runs, lambda run: run.results["main_measure"])
    return [panel for measure, own in by_measure.items() for panel in _axis_panels(own, measure)]


def _axis_panels(runs: Sequence[Run], measure: str) -> list[Panel]:
    scores: dict[tuple[tuple[str, Any], ...], list[float]] = defaultdict(list)
    for run in runs:
        settings = defaults() | run.settings
        key = tuple((name, value) for name, value in settings.items() if name not in _NOT_AXES)
        scores[key] += (seed["dev"]["measures"][measure] for seed in run.results["seeds"])
    points = [(dict(key), values) for key, values in scores.items()]
    axes = {name: lines for name in defaults() if (lines := list(_lines_along(name, points)))}
    panels = []
    for axis, lines in axes.items():
        labelled = []
        for settings, by_value in lines:
            # The label has the first setting that tells this line from each of the others.
            firsts = {next((x for x in settings if settings[x] != y.get(x)), "") for y, _ in lines}
            label = ", ".join(f"{name}={settings[name]}" for name in settings if name in firsts)
            means = [(value, statistics.fmean(seeds)) for value, seeds in by_value]
            ranges = [(min(seeds), max(seeds)) for _, seeds in by_value]
            labelled.append(Line(means, label, ranges))
        panels.append(Panel("", axis, f"development {measure}", labelled, marks_values=True))
    return panels


def _lines_along(
    axis: str, points: Sequence[tuple[dict[str, Any], list[float]]]
) -> Iterator[tuple[dict[str, Any], list[tuple[Any, list[float]]]]]:
    """Yields the other settings of each line along an axis, and its seeds' scores by value."""
    lines: dict[tuple[tuple[str, Any], ...], list[tuple[Any, list[float]]]] = defaultdict(list)
    for settings, scores in points:
        others = tuple(item for item in settings.items() if item[0] != axis)
        lines[others].append((settings.get(axis), scores))
    return ((dict(others), sorted(line)) for others, line in lines.items() if len(line) > 1)
