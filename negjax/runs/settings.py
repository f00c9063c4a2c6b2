"""The settings of one run: its system, and the values of that system's components."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from negjax import files, flags
from negjax.checked import Checked, marked
from negjax.config import (
    DataSettings,
    HardwareSettings,
    NetworkSettings,
    TrainingSettings,
    as_flag,
    describe,
)
from negjax.errors import SettingsError
from negjax.flags import Flag, flags_of
from negjax.systems import SYSTEMS, SystemSpec, find_system

_GROUPS = {"data": DataSettings, "network": NetworkSettings, "training": TrainingSettings}
EXTEND_FLAG = Flag(
    "extend",
    False,
    "Go on training a run that is there, up to a higher --epochs, --cue_epochs, --patience or "
    "--num_seeds.",
)
SEED_SETTINGS = ("seed", "num_seeds", "seed_list")


@dataclass(frozen=True)
class Settings:
    """Everything that decides the result of a training run. Build it with `Settings.of`.

    `given` names those that the user chose, as opposed to leaving them at a default.
    """

    system: str
    data: DataSettings
    network: NetworkSettings
    training: TrainingSettings
    options: Any  # An instance of the system's `options` class.
    given: frozenset[str] = field(compare=False)

    @classmethod
    def of(cls, **values: Any) -> "Settings":
        """Builds settings from flag names, as in `Settings.of(dataset="sample", epochs=5)`.

        A setting that the system does not use is accepted only at its default.
        """
        known = defaults()
        if unknown := values.keys() - known.keys():
            raise SettingsError(
                f"There is no setting {min(unknown)!r}. See negjax train --helpfull."
            )
        spec = find_system(values.get("system", known["system"]))
        own = spec.settings()
        for name, value in values.items():
            if name not in (*own, "system") and value != known[name]:
                raise SettingsError(
                    f"{describe({name: value})} means nothing to --system={spec.name}. "
                    "Leave it out."
                )
        # A system that cannot be given lemmas or tags reads none.
        own = {"lemmas": False, "tags": False} | own | {n: x for n, x in values.items() if n in own}
        groups: dict[str, Any] = {
            name: group(**{x.name: own[x.name] for x in fields(group) if x.name in own})
            for name, group in (_GROUPS | {"options": spec.options}).items()
        }
        given = [*values, *(SEED_SETTINGS if values.get("seed_list") else ())]
        return cls(spec.name, **groups, given=frozenset(given))

    @property
    def spec(self) -> SystemSpec:
        """The system's row in the table of systems."""
        return find_system(self.system)

    def changed(self, **values: Any) -> "Settings":
        """Returns a copy with some other values, which count as given only if they did before."""
        return replace(Settings.of(**self.flat() | values), given=self.given)

    def with_seeds(self, seeds: Iterable[int]) -> "Settings":
        """Returns the settings of the same run with other seeds."""
        changed = self.changed(seed_list=",".join(map(str, seeds)))
        return replace(changed, given=self.given.union(SEED_SETTINGS))

    def flat(self) -> dict[str, Any]:
        """Returns every setting that the system uses, by its flag's name."""
        values = vars(self.data) | vars(self.network) | vars(self.training) | vars(self.options)
        return {"system": self.system} | {name: values[name] for name in self.spec.settings()}

    def for_manifest(self) -> dict[str, str]:
        """Returns how the model is to read raw text. A pipeline's folder is named in full."""
        folder = files.expanded(name := self.data.spacy)
        pipeline = str(folder.resolve()) if name and folder.is_dir() else name
        return {"language": self.data.language, "spacy": pipeline}

    def untraced(self) -> tuple[tuple[str, Any], ...]:
        """Returns the settings that runs must share if they are to train as one program."""
        traced = marked("traced", self.network, self.training, self.options)
        return tuple(item for item in self.flat().items() if item[0] not in traced)

    def to_flagfile(self) -> str:
        """Returns the text of a flagfile that gives these settings."""
        arguments = (as_flag(name, value) for name, value in self.flat().items())
        return "".join(flags.as_line(argument) + "\n" for argument in arguments)


def _components() -> list[type[Checked]]:
    return [*dict.fromkeys(x for spec in SYSTEMS for x in (*spec.components, spec.options))]


def defaults() -> dict[str, Any]:
    """Returns every setting of every system, with the default that its component gives it."""
    by_name = {setting.name: setting.default for x in _components() for setting in fields(x)}
    return {"system": SYSTEMS[0].name} | by_name


def non_default(values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns those of a run's settings that are not at its system's defaults, in a fixed order."""
    own = [spec.settings() for spec in SYSTEMS if spec.name == values.get("system")]
    default_values = defaults() | (own[0] if own else {})
    return {name: values[name] for name, x in default_values.items() if values.get(name, x) != x}


def settings_flags() -> dict[str, list[Flag]]:
    """Returns the flags of all systems, under a heading for each component."""
    names = ", ".join(spec.name for spec in SYSTEMS)
    groups = {"System": [Flag("system", SYSTEMS[0].name, f"The system to train ({names}).")]}
    for component in filter(fields, _components()):
        if any(issubclass(x, component) and x is not component for x in _components()):
            continue  # Its flags are among those of another.
        users = [x.name for x in SYSTEMS if component in (*x.components, x.options)]
        heading = (component.__doc__ or component.__name__).rstrip(".")
        groups[f"{heading} ({', '.join(users)})"] = flags_of(component)
    return groups


def training_flags() -> dict[str, list[Flag]]:
    """Returns the flags of `negjax train`, under their headings."""
    run = [
        Flag("output_dir", "runs/parser", "Where the run is kept and resumed.", required=True),
        Flag("overwrite", False, "Start afresh. A finished run is replaced when this one ends."),
        EXTEND_FLAG,
    ]
    return {"Run": run, **settings_flags(), "Hardware": flags_of(HardwareSettings)}
