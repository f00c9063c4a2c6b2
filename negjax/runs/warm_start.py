"""The settings of a warm start: a run that begins from a trained model, with `--init_from`."""

from collections.abc import Mapping
from typing import Any

from negjax import files, stored
from negjax.config import NetworkSettings, describe
from negjax.datasets.hub import without_commit
from negjax.errors import SettingsError
from negjax.runs.folder import RUN, RunFolder
from negjax.runs.manifest import COPIED, STATUS_FOLDER, find_model, has, read_manifest
from negjax.runs.settings import defaults
from negjax.systems import SYSTEMS

# Fine-tuning takes few epochs at a low learning rate, so that the model does not forget what it has
# learned. Any flag that the user gives overrides these defaults.
_FINE_TUNING_DEFAULTS = {
    "epochs": 10,
    "batch_size": 8,
    "num_buckets": 2,
    "learning_rate": 5e-4,
    "encoder_learning_rate": 2e-5,
    "schedule": "linear",
    "adam_beta1": 0.9,
    "select_by": "fn",
    "replay": 1000,
}
_CUE_FINE_TUNING_DEFAULTS = {"cue_learning_rate": 2e-3, "cue_encoder_learning_rate": 2e-5}
# Like the dropout rates, these decide the shape of no weight, so a warm start may change them.
_CHANGEABLE = ("finetune", "cue_threshold", "syntax_weight")


def with_initial_model(
    flags: Mapping[str, Any], output_dir: files.PathLike | None = None
) -> dict[str, Any]:
    """Completes the flags with the network settings of the `init_from` model, if any.

    If `output_dir` holds a run from before `--replay` existed, the run goes on without replay.
    """
    if not (source := flags.get("init_from")):
        return dict(flags)
    # A setting that did not exist when the model was trained was in effect at its default.
    network = vars(NetworkSettings()) | _read_network_flags(source, flags.get("system"))
    fixed = {n: v for n, v in network.items() if "dropout" not in n and n not in _CHANGEABLE}
    fixed |= {name: defaults()[name] for name in ("vectors", "max_vectors", "reuse")}
    changed = {n: flags[n] for n in fixed if n in flags and not _is_same(flags[n], fixed[n])}
    if changed:
        raise SettingsError(
            f"--init_from takes its network and vectors from {source}, which {describe(changed)} "
            "would change. Leave that out."
        )
    return (
        _FINE_TUNING_DEFAULTS
        | (_CUE_FINE_TUNING_DEFAULTS if "cue_encoder" in network else {})
        | ({"replay": 0} if output_dir and _predates_replay(RunFolder(output_dir)) else {})
        | network
        | {name: value for name, value in flags.items() if name not in fixed}
    )


def _is_same(given: object, stored_value: object) -> bool:
    """Whether a flag agrees with a model's setting, which may have gained an encoder's commit."""
    return given in (stored_value, without_commit(str(stored_value)))


def _predates_replay(run: RunFolder) -> bool:
    return stored.exists(run.path / RUN) and "replay" not in run.description()["settings"]


def _read_network_flags(source: str, wanted_system: object) -> dict[str, Any]:
    folder = find_model(source)
    if wanted_system == "status":
        if not has(folder, STATUS_FOLDER):
            raise SettingsError(
                f"{source}: this model has no status tagger to start from. Give "
                f"--init_from=bundled --parser={source}."
            )
        settings = read_manifest(folder / STATUS_FOLDER, "settings")["settings"]
        return settings | {"system": "status"} | {x: defaults()[x] for x in ("lemmas", "tags")}
    manifest = read_manifest(folder)
    system = manifest["system"]
    if not any(spec.name == system and spec.is_neural for spec in SYSTEMS):
        raise SettingsError(f"{source}: --init_from needs a whole parser, and this is {system}.")
    if system != "two_pass":
        return read_manifest(folder, "settings")["settings"] | {"system": system}
    network = read_manifest(folder / "scopes", "settings")["settings"] | {"system": system}
    if "cues" in manifest["needs"]:
        return network
    cues = read_manifest(folder / "cues", "settings")
    cue_flags = {f"cue_{name}": cues["settings"][name] for name in ("encoder", "lstm_size")}
    cue_flags |= {name: x for name, x in cues["settings"].items() if name.startswith("cue_")}
    if cues.get(COPIED):  # One set of flags cannot describe both passes, so this one is kept as is.
        cue_flags["cue_checkpoint"] = source
    return network | cue_flags | {"gold_cues": False}
