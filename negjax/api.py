"""The functions that need JAX or NumPy, which they import only when called."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Protocol

from negjax.annotation.sentence import Sentence
from negjax.config import HardwareSettings, Settings
from negjax.files import PathLike

if TYPE_CHECKING:
    from negjax.annotation.projection import Projection
    from negjax.scoring.bootstrap import Difference

SPLIT, SAMPLES = "test", 1_000_000  # What `compare` takes by default.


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


def project_negations(
    annotated: Sequence[Sentence], onto: Sequence[Sentence], text: str | None = None
) -> "Projection":
    """Does what `negjax project` does. `text` is the raw text, if there is one."""
    from negjax.annotation.projection import project

    return project(annotated, onto, text)


def compare_systems(
    first: PathLike,
    second: PathLike,
    *,
    gold: PathLike | None = None,
    split: str = SPLIT,
    samples: int = SAMPLES,
    seed: int = 0,
) -> "dict[str, Difference]":
    """Does what `negjax compare` does, and returns the result by measure."""
    from negjax.scoring.bootstrap import paired_bootstrap
    from negjax.scoring.systems import scores_of

    scores = scores_of(first, gold, split), scores_of(second, gold, split)
    return paired_bootstrap(*scores, samples, seed)
