"""The functions that need JAX, which they import only when called."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any, Protocol

from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings, Settings
from negjax.files import PathLike


class Resolver(Protocol):
    """Finds negations. `needs` names what its input must have besides the words."""

    needs: tuple[str, ...]

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """The sentences with predicted negations in place of any that they had."""


def load(checkpoint: PathLike, *, ensemble: bool = False) -> Resolver:
    """The model in a training folder: the seed chosen on dev, or the ensemble of all seeds."""
    from negjax.neural.resolver import GraphResolver

    return GraphResolver(checkpoint, ensemble)


def fit(output_dir: PathLike, *, overwrite: bool = False, **flags: Any) -> dict[str, Any]:
    """Does what `negjax train` does with these flags, and returns what `results.json` holds."""
    names = [setting.name for setting in fields(HardwareSettings) if setting.name in flags]
    hardware = HardwareSettings(**{name: flags.pop(name) for name in names})
    settings = Settings.of(**flags)
    from negjax.neural.training.run import train

    return train(settings, hardware, output_dir, overwrite)
