"""The settings of a warm start: a run that begins from a trained model, with `--init_from`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from negjax import datasets
from negjax.checked import marked
from negjax.config import NetworkSettings, describe
from negjax.datasets.hub import without_commit
from negjax.errors import SettingsError
from negjax.models.manifest import COPIED, find_model, has, language_of, pipeline_of, read_manifest
from negjax.runs.settings import Settings, defaults
from negjax.systems import SYSTEMS, find_system

# Fine-tuning takes few epochs at a low learning rate, so that the model does not forget what it has
# learned. These replace the system's defaults, and any flag that the user gives overrides them.
_FINE_TUNING_DEFAULTS = {
    **{"epochs": 10, "batch_size": 8, "num_buckets": 2, "replay": 1000, "unnegated_share": 1.0},
    **{
        "learning_rate": 5e-4,
        "encoder_learning_rate": 2e-5,
        "schedule": "linear",
        "averaging": 0.0,
    },
    **{"adam_beta1": 0.9, "adam_beta2": 0.95, "select_by": "fn", "score_every": 1},
    **{"cue_epochs": 10, "cue_learning_rate": 2e-3, "cue_encoder_learning_rate": 2e-5},
}
_STATUS_DEFAULTS = {"epochs": 6, "batch_size": 16, "replay": 2000, "max_repeats": 10}


def settings_from(flags: Mapping[str, Any]) -> Settings:
    """Builds a run's settings from the user's flags, and from any model of `init_from`."""
    if not (source := flags.get("init_from")):
        settings = Settings.of(**flags)
        return settings.changed(language=flags.get("language") or _default_language(settings))
    network = _read_network_flags(source, flags.get("system"))
    adjustable = marked("adjustable", NetworkSettings)
    fixed = {name: value for name, value in network.items() if name not in adjustable}
    fixed |= {name: defaults()[name] for name in ("vectors", "max_vectors", "reuse")}
    changed = {n: flags[n] for n in fixed if n in flags and not _is_same(flags[n], fixed[n])}
    if changed:
        raise SettingsError(
            f"--init_from takes its network and vectors from {source}, which {describe(changed)} "
            "would change. Leave that out."
        )
    own = find_system(network["system"]).settings()
    tuning = _FINE_TUNING_DEFAULTS | (_STATUS_DEFAULTS if network["system"] == "status" else {})
    reading = {"spacy": pipeline_of(find_model(source))}
    inherited = {n: x for n, x in (tuning | network | reading).items() if n in own}
    chosen = {name: value for name, value in flags.items() if name not in fixed}
    settings = Settings.of(**inherited | chosen, system=network["system"])
    language = flags.get("language") or _default_language(settings)
    return replace(settings, given=frozenset(flags)).changed(language=language)


def _default_language(settings: Settings) -> str:
    if model := settings.flat().get("parser") or settings.training.init_from:
        return language_of(find_model(model))
    return datasets.language_of(settings.data)


def _is_same(given: object, stored_value: object) -> bool:
    """Whether a flag agrees with a model's setting, which may have gained an encoder's commit."""
    return given in (stored_value, without_commit(str(stored_value)))


def _read_network_flags(source: str, wanted_system: object) -> dict[str, Any]:
    folder = find_model(source)
    if part := find_system(wanted_system or SYSTEMS[0].name).subfolder:
        if not has(folder, part):
            raise SettingsError(
                f"{source}: this model has no {wanted_system} model to start from. Give "
                f"--init_from=bundled --parser={source}."
            )
        return read_manifest(folder / part, "settings")["settings"] | {"system": wanted_system}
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
