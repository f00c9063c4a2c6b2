"""Lists the runs of a sweep: a grid of datasets, cues, syntax and graph layers, plus SHERLOCK."""

import itertools
from typing import Any

from negjax.config import SweepSettings
from negjax.datasets import check_name
from negjax.errors import SettingsError
from negjax.runs.settings import Settings

# Each flag that a sweep varies, and the sweep's flag that lists its values.
_AXES = {"dataset": "datasets", "gold_cues": "cues", "syntax": "trees", "graph_layer": "layers"}
_FOR_SHERLOCK = ("train_file", "dev_file", "test_file", "score_test", "lemmas", "tags")


def grid(sweep: SweepSettings, common: Settings, **for_sherlock: Any) -> dict[str, Settings]:
    """Returns each run's settings, by the name of its subfolder. Quick runs come first.

    Args:
        sweep: The values to try on each axis of the grid.
        common: The settings that all runs share.
        **for_sherlock: Flags that apply only to the SHERLOCK baseline.
    """
    flags = common.flat()
    defaults = Settings().flat()
    if not common.spec.is_neural:
        raise SettingsError("A sweep is over a neural --system. Add SHERLOCK with --sherlock.")
    for name, axis in _AXES.items():
        if flags.get(name, defaults[name]) != defaults[name]:
            raise SettingsError(f"A sweep sets --{name} itself. Use --{axis}.")
    # If the user gives a --train_file, it replaces all the listed datasets.
    datasets = (
        {"own": flags["dataset"]}
        if common.data.train_file
        else {name.rpartition("/")[2]: name for name in sweep.listed("datasets")}
    )

    for dataset in datasets.values():
        check_name(dataset)

    runs: dict[str, dict[str, Any]] = {}
    for short_name, dataset in datasets.items() if sweep.sherlock else ():
        run_flags = {"system": "sherlock", "dataset": dataset, "syntax": True, "gold_cues": True}
        runs[f"{short_name}/sherlock"] = (
            run_flags | {n: flags[n] for n in _FOR_SHERLOCK} | for_sherlock
        )
    axes = sweep.listed("cues"), datasets, sweep.listed("trees"), sweep.listed("layers")
    for cues, short_name, tree, layer in itertools.product(*axes):
        run_flags = {
            "dataset": datasets[short_name],
            "gold_cues": cues == "gold",
            "syntax": tree == "syntax",
        }
        # A run without an input graph uses no graph layer, so all layers give the same run.
        has_cue_graph = run_flags["gold_cues"] and common.system == "graph_parser"
        has_graph = has_cue_graph or run_flags["syntax"] or common.network.semantics
        name = f"{short_name}/{cues}_cues-{tree}" + (f"-{layer}" if has_graph else "")
        runs[name] = flags | run_flags | ({"graph_layer": layer} if has_graph else {})
    return {name: Settings.of(**values) for name, values in runs.items()}
