"""The settings of a run that goes on from a trained model, with `--init_from`."""

from collections.abc import Mapping
from typing import Any

from negjax.config import DEFAULTS, NetworkSettings, describe
from negjax.errors import SettingsError
from negjax.runs.manifest import find_model, read_manifest

# Short and gentle, so that the model keeps what it knows. Any flag that is given comes first.
_RECIPE = {
    "epochs": 10,
    "batch_size": 8,
    "num_buckets": 2,
    "learning_rate": 5e-4,
    "encoder_learning_rate": 2e-5,
    "schedule": "linear",
    "adam_beta1": 0.9,
    "select_by": "fn",
}
_CHANGEABLE = ("finetune", "cue_threshold", "syntax_weight")  # Like dropout, they shape no weights.
_CUE_RECIPE = {"cue_learning_rate": 2e-3, "cue_encoder_learning_rate": 2e-5}


def with_initial_model(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The given flags, with the network of the model that they start from, if any."""
    if not (source := flags.get("init_from")):
        return dict(flags)
    # A setting that is newer than the model was at its default.
    network = vars(NetworkSettings()) | _network_of(source)
    fixed = {n: v for n, v in network.items() if "dropout" not in n and n not in _CHANGEABLE}
    fixed |= {name: DEFAULTS[name] for name in ("vectors", "max_vectors", "reuse")}
    if other := {
        name: flags[name] for name in fixed if flags.get(name, fixed[name]) != fixed[name]
    }:
        raise SettingsError(
            f"--init_from takes its network and vectors from {source}, which {describe(other)} "
            "would change. Leave that out."
        )
    return _RECIPE | (_CUE_RECIPE if "cue_encoder" in network else {}) | network | dict(flags)


def _network_of(source: str) -> dict[str, Any]:
    folder = find_model(source)
    manifest = read_manifest(folder)
    if (system := manifest["system"]) == "graph_parser":
        return read_manifest(folder, "settings")["settings"] | {"system": system}
    if system != "two_pass":
        raise SettingsError(f"{source}: --init_from needs a whole parser, and this is {system}.")
    network = read_manifest(folder / "scopes", "settings")["settings"] | {"system": system}
    if "cues" in manifest["needs"]:
        return network
    cues = read_manifest(folder / "cues", "settings")["settings"]
    own = {f"cue_{name}": cues[name] for name in ("encoder", "lstm_size")}
    return network | own | {"gold_cues": False}
