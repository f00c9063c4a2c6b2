"""The functions whose systems and libraries are imported only when they are called."""

import sys
from collections.abc import Sequence
from dataclasses import fields
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.config import HardwareSettings, Settings
from negjax.errors import SettingsError
from negjax.files import PathLike
from negjax.neural import forked  # noqa: F401 - it must be there before any fork.
from negjax.neural.process import cache_compilations
from negjax.resolver import Resolver
from negjax.runs.initial import with_initial_model
from negjax.runs.manifest import BUNDLED, find_model, read_manifest

if TYPE_CHECKING:
    from negjax.annotation.projection import Projection
    from negjax.scoring.bootstrap import Difference

SPLIT, SAMPLES = "test", 1_000_000  # What `compare` takes by default.
ERRORS_SPLIT = "dev"  # Whoever studies the errors on a test set has tuned on it.


def load(checkpoint: PathLike | None = None, *, ensemble: bool = False) -> Resolver:
    """The bundled model, or a training folder's: the seed chosen on dev, or all as an ensemble."""
    if checkpoint is None or checkpoint == BUNDLED:
        return _bundled()
    return Resolver(_system(checkpoint, ensemble))


@cache
def _bundled() -> Resolver:
    return Resolver(_system(BUNDLED, ensemble=False), reload=_bundled)


def _system(checkpoint: PathLike, ensemble: bool) -> System:
    folder = find_model(checkpoint)
    if read_manifest(folder)["system"] == "sherlock":
        from negjax.sherlock.model import Sherlock

        return Sherlock.load(folder, partial(_system, ensemble=ensemble))
    if "jax" not in sys.modules:  # A program that uses JAX itself keeps its own settings.
        cache_compilations()
    from negjax.neural.resolver import NeuralResolver

    return NeuralResolver(folder, ensemble)


def fit(output_dir: PathLike, *, overwrite: bool = False, **flags: Any) -> dict[str, Any]:
    """Does what `negjax train` does with these flags, and returns what `results.json` holds."""
    names = [setting.name for setting in fields(HardwareSettings) if setting.name in flags]
    hardware = HardwareSettings(**{name: flags.pop(name) for name in names})
    settings = Settings.of(**with_initial_model(flags))
    if settings.is_sherlock:
        if hardware.num_hosts > 1:
            raise SettingsError("SHERLOCK trains in one process. Leave out --num_hosts.")
        from negjax.sherlock import training

        return training.train(settings, output_dir, overwrite, load)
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


def write_report(
    runs: PathLike | Sequence[PathLike],
    output_dir: PathLike,
    *,
    errors_of: PathLike | None = None,
    errors_split: str = ERRORS_SPLIT,
    samples: int = SAMPLES,
    seed: int = 0,
) -> list[Path]:
    """Does what `negjax report` does, and returns the files that it wrote."""
    from negjax.reports import writing

    paths = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else [runs]
    return writing.write_report(paths, output_dir, errors_of, errors_split, samples, seed)
