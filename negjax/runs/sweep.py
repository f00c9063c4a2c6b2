"""Lists the runs of a sweep, and groups those that can train as one compiled program."""

import hashlib
import itertools
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from negjax.checked import items
from negjax.config import DataSettings, SweepSettings
from negjax.datasets import check_name
from negjax.errors import SettingsError
from negjax.runs.settings import Settings, defaults
from negjax.runs.warm_start import settings_from
from negjax.systems import find_system

# Each flag that the paper's experiments vary, and the sweep's flag that lists its values.
_PAPER_AXES = {
    "dataset": "datasets",
    "gold_cues": "cues",
    "syntax": "trees",
    "graph_layer": "layers",
}
_FOR_SHERLOCK = {*vars(DataSettings()), "lemmas", "tags", "upos"} - {"vectors", "max_vectors"}
_MAX_NAME_LENGTH = 200  # File systems allow 255 bytes.
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def parse_grid(arguments: Sequence[str]) -> dict[str, list[Any]]:
    """Returns the values of each axis, from arguments such as `learning_rate=0.001,0.003`."""
    default_values = defaults()
    axes: dict[str, list[Any]] = {}
    for argument in arguments:
        name, _, listed = (part.strip() for part in argument.partition("="))
        if name in axes:
            raise _grid_error(argument, "repeats an axis")
        if name not in default_values:
            raise _grid_error(argument, "names no setting of the data, model or training")
        if not listed:
            raise _grid_error(argument, "lists no values")
        kind = type(default_values[name])
        try:
            values = [_BOOLEANS[x.lower()] if kind is bool else kind(x) for x in items(listed)]
        except (KeyError, ValueError):
            wanted = "true or false" if kind is bool else f"of type {kind.__name__}"
            raise SettingsError(f"--grid={argument}: each value must be {wanted}.") from None
        axes[name] = list(dict.fromkeys(values))
    return axes


def _grid_error(argument: str, fault: str) -> SettingsError:
    return SettingsError(
        f"--grid={argument} {fault}. Give each axis once, as in --grid=learning_rate=0.001,0.003."
    )


def list_runs(
    flags: Mapping[str, Any],
    sweep_flags: Mapping[str, Any],
    axes: Mapping[str, Sequence[Any]],
    **for_sherlock: Any,
) -> dict[str, Settings]:
    """Returns each run's settings, by the name of its subfolder. Quick runs come first.

    Args:
        flags: The flags of `train` that the user gave, which all runs share.
        sweep_flags: Those of `SweepSettings` that the user gave. Any other takes all its values,
            unless there are `axes`, or `flags` gives it one.
        axes: The values of each setting that `--grid` varies.
        **for_sherlock: Flags that apply only to the SHERLOCK baseline.
    """
    sweep = SweepSettings(**sweep_flags)
    system = find_system(flags.get("system", defaults()["system"]))
    varied = {}
    for name, axis in _PAPER_AXES.items():
        is_open = not axes and name not in flags and name in system.settings()
        if axis in sweep_flags or is_open:
            varied[name] = axis
    for name, axis in varied.items():
        if name in axes or flags.get(name, defaults()[name]) != defaults()[name]:
            raise SettingsError(f"A sweep sets --{name} itself. Use --{axis}.")
    if flags.get("init_from") and varied.keys() - {"dataset"}:
        raise SettingsError("--init_from fixes the network, which this sweep varies. Use --grid.")
    has_own_data = flags.get("train_file") or "train_file" in axes
    if has_own_data and ("dataset" in axes or len(sweep.listed("datasets")) > 1):
        raise SettingsError("--train_file replaces the corpus, which this sweep varies. Give one.")
    points = [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
    combinations = list(itertools.product(_cells(sweep, varied, flags), points))

    runs = {}
    for cell, point in combinations if sweep.sherlock else ():
        shared = {name: value for name, value in (cell | point).items() if name in _FOR_SHERLOCK}
        own = {"system": "sherlock", "syntax": True, "gold_cues": True}
        settings = settings_from(shared | own | for_sherlock)
        # The corpus is in the name already.
        point = {name: x for name, x in point.items() if name in _FOR_SHERLOCK - {"dataset"}}
        runs[_run_name(settings, "sherlock", point)] = settings
    varies_layer = "graph_layer" in varied or "graph_layer" in axes
    parsers = [(_parser_settings(cell | point), point) for cell, point in combinations]
    has_graph = [settings.network.reads_graph(settings.system) for settings, _ in parsers]
    if not any(has_graph) and ("layers" in sweep_flags or "graph_layer" in axes):
        raise SettingsError(
            "No run of this sweep reads a graph, so its layers would all give the same run. Add "
            "syntax or gold cues, or leave the layers out."
        )
    for (settings, point), reads_graph in zip(parsers, has_graph, strict=True):
        if not reads_graph and (varies_layer or any(has_graph)):
            settings = settings.changed(graph_layer=defaults()["graph_layer"])
        name = _run_name(settings, _system_name(settings), point)
        if runs.setdefault(name, settings) != settings:
            raise SettingsError(f"Two different runs would share the folder {name}. Use --grid.")
    return runs


def group_runs(runs: Mapping[str, Settings], max_points: int) -> list[list[str]]:
    """Groups the names of runs that differ only in traced settings, up to any maximum."""
    groups: dict[object, list[str]] = {}
    for name, settings in runs.items():
        is_several_runs = settings.data.folds and not settings.data.fold
        groups.setdefault(name if is_several_runs else settings.untraced(), []).append(name)
    size = max_points or len(runs)
    return [names[i : i + size] for names in groups.values() for i in range(0, len(names), size)]


def _cells(
    sweep: SweepSettings, varied: Mapping[str, str], flags: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """Yields the flags for each combination of the paper's axes that are varied."""
    values: dict[str, Sequence[Any]] = {
        "gold_cues": [cues == "gold" for cues in sweep.listed("cues")],
        "dataset": sweep.listed("datasets"),
        "syntax": [trees == "syntax" for trees in sweep.listed("trees")],
        "graph_layer": sweep.listed("layers"),
    }
    values = {name: listed for name, listed in values.items() if name in varied}
    if flags.get("train_file"):  # It replaces all the listed datasets.
        values.pop("dataset", None)
    for combination in itertools.product(*values.values()):
        yield dict(flags) | dict(zip(values, combination, strict=True))


def _parser_settings(flags: dict[str, Any]) -> Settings:
    settings = settings_from(flags)
    if not settings.spec.is_neural:
        raise SettingsError("A sweep is over a neural --system. Add SHERLOCK with --sherlock.")
    return settings


def _run_name(settings: Settings, system: str, point: Mapping[str, Any]) -> str:
    name = f"{_data_name(settings)}/{system}"
    return f"{name}/{_point_name(point)}" if point else name


def _data_name(settings: Settings) -> str:
    for name in settings.data.datasets:
        check_name(name)
    names = (name.rpartition("/")[2] for name in settings.data.datasets)
    return "own" if settings.data.train_file else "+".join(names)


def _system_name(settings: Settings) -> str:
    network = settings.network
    if "gold_cues" not in settings.flat():
        return settings.system
    name = f"{'gold' if network.gold_cues else 'predicted'}_cues"
    name += "-syntax" if network.syntax else "-no_syntax"
    return f"{name}-{network.graph_layer}" if network.reads_graph(settings.system) else name


def _point_name(point: Mapping[str, Any]) -> str:
    """Names a point's folder, whatever the order of the axes. A long name ends in a hash."""
    name = ",".join(f"{x}={urllib.parse.quote(str(point[x]), safe='+')}" for x in sorted(point))
    if len(name) <= _MAX_NAME_LENGTH:
        return name
    return f"{name[:_MAX_NAME_LENGTH]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
