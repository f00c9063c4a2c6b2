"""The settings of one run: the system, the groups that systems share, and the system's options."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from negjax import flagfiles
from negjax.checked import Checked
from negjax.config import DataSettings, NetworkSettings, TrainingSettings, as_flag, describe
from negjax.errors import SettingsError
from negjax.systems import SYSTEMS, SystemSpec, find_system

SHARED_GROUPS = {"data": DataSettings, "network": NetworkSettings, "training": TrainingSettings}


@dataclass(frozen=True)
class Settings:
    """Everything that decides the result of a training run. Build it with `Settings.of`."""

    system: str = SYSTEMS[0].name
    data: DataSettings = field(default_factory=DataSettings)
    network: NetworkSettings = field(default_factory=NetworkSettings)
    training: TrainingSettings = field(default_factory=TrainingSettings)
    options: Any = field(default_factory=Checked)  # An instance of the system's `settings` class.

    @classmethod
    def of(cls, **values: Any) -> "Settings":
        """Builds settings from flag names, as in `Settings.of(dataset="sample", epochs=5)`.

        A setting that the system does not use is accepted only at its default.
        """
        default_values = defaults()
        if unknown := values.keys() - default_values.keys():
            raise SettingsError(f"There is no setting {min(unknown)!r}. See negjax train --help.")
        spec = find_system(values.get("system", cls.system))
        groups: dict[str, Any] = {}
        for name, group in (SHARED_GROUPS | {"options": spec.settings}).items():
            given = [setting.name for setting in fields(group) if setting.name in values]
            groups[name] = group(**{flag: values[flag] for flag in given})
        settings = cls(spec.name, **groups)
        used = settings.flat()
        for name, value in values.items():
            if name not in used and value != default_values[name]:
                raise SettingsError(
                    f"{describe({name: value})} means nothing to --system={spec.name}. "
                    "Leave it out."
                )
        return settings

    @property
    def spec(self) -> SystemSpec:
        """The system's row in the table of systems."""
        return find_system(self.system)

    def with_precision(self, precision: str) -> "Settings":
        """Returns these settings with a precision in place of `auto`. A given precision stays."""
        if self.training.precision != "auto":
            return self
        return replace(self, training=replace(self.training, precision=precision))

    def flat(self) -> dict[str, Any]:
        """Returns every setting that the system uses, by its flag's name."""
        values = {"system": self.system}
        for group in (self.data, self.network, self.training, self.options):
            values |= vars(group)
        unused = self.spec.unused_settings
        return {name: value for name, value in values.items() if name not in unused}

    def to_flagfile(self) -> str:
        """Returns the text of a flagfile that gives these settings."""
        flags = (as_flag(name, value) for name, value in self.flat().items())
        return "".join(flagfiles.as_line(flag) + "\n" for flag in flags)


def defaults() -> dict[str, Any]:
    """Returns the default of every setting of every system."""
    groups = [*SHARED_GROUPS.values(), *(spec.settings for spec in SYSTEMS)]
    by_name = {setting.name: setting.default for group in groups for setting in fields(group)}
    return {"system": Settings.system} | by_name


def non_default(values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns those of some settings that are not at their defaults."""
    default_values = defaults()
    return {name: value for name, value in values.items() if value != default_values.get(name)}
