"""The runs of a sweep: data by cues by syntax by graph layer, and the baseline."""

import itertools
from typing import Any

from negjax.config import SweepSettings
from negjax.datasets import check_name
from negjax.errors import SettingsError
from negjax.runs.settings import Settings

_AXES = {"dataset": "datasets", "gold_cues": "cues", "syntax": "trees", "graph_layer": "layers"}
_FOR_SHERLOCK = ("train_file", "dev_file", "test_file", "score_test", "lemmas", "tags")


def grid(sweep: SweepSettings, common: Settings, **for_sherlock: Any) -> dict[str, Settings]:
    """Each run's settings, by its folder within the sweep's. Quick runs come first."""
    flags, defaults = common.flat(), Settings().flat()
    if not common.spec.is_neural:
        raise SettingsError("A sweep is over a neural --system. Add SHERLOCK with --sherlock.")
    for name, axis in _AXES.items():
        if flags.get(name, defaults[name]) != defaults[name]:
            raise SettingsError(f"A sweep sets --{name} itself. Use --{axis}.")
    # One's own files take the place of every dataset.
    datasets = (
        {"own": flags["dataset"]}
        if common.data.train_file
        else {name.rpartition("/")[2]: name for name in sweep.listed("datasets")}
    )

    for dataset in datasets.values():
        check_name(dataset)

    runs: dict[str, dict[str, Any]] = {}
    for short, dataset in datasets.items() if sweep.sherlock else ():
        point = {"system": "sherlock", "dataset": dataset, "syntax": True, "gold_cues": True}
        runs[f"{short}/sherlock"] = point | {n: flags[n] for n in _FOR_SHERLOCK} | for_sherlock
    axes = sweep.listed("cues"), datasets, sweep.listed("trees"), sweep.listed("layers")
    for cues, short, tree, layer in itertools.product(*axes):
        point = {
            "dataset": datasets[short],
            "gold_cues": cues == "gold",
            "syntax": tree == "syntax",
        }
        # With no graph at all, the layers are one system.
        has_cue_graph = point["gold_cues"] and common.system == "graph_parser"
        has_graph = has_cue_graph or point["syntax"] or common.network.semantics
        name = f"{short}/{cues}_cues-{tree}" + (f"-{layer}" if has_graph else "")
        runs[name] = flags | point | ({"graph_layer": layer} if has_graph else {})
    return {name: Settings.of(**values) for name, values in runs.items()}
