"""Takes passes from a finished two-pass run, so that they need not be trained again."""

from typing import Any

from negjax.config import Settings, describe
from negjax.errors import NegjaxError, SettingsError
from negjax.neural.training.folder import NeuralFolder, PassFolder
from negjax.neural.training.passes import passes_of
from negjax.runs.folder import RunFolder
from negjax.stored import RESULTS


def reusable(settings: Settings) -> tuple[dict[str, PassFolder], dict[str, Any]]:
    """The passes that `--reuse` offers, and what the run's `sources` must say of them.

    They must have been trained with this run's settings, or its record would be untrue.
    """
    if not settings.two_pass.reuse:
        return {}, {}
    source = RunFolder(settings.two_pass.reuse)
    if not (source.path / RESULTS).is_file():
        raise NegjaxError(f"{source.path}: there is no finished run here to --reuse.")
    run = source.description()
    other = Settings.of(**run["settings"])
    theirs = {own.name: own for own in passes_of(other)}
    shared = [own for own in passes_of(settings) if own.name in theirs]
    if not shared:
        raise SettingsError(f"{source.path}: --reuse needs a run of --system=two_pass.")
    for own in shared:
        ours, old = (
            vars(x.network) | vars(x.training) | {"vectors": s.data.vectors}
            for x, s in ((own, settings), (theirs[own.name], other))
        )
        if differences := {name: value for name, value in old.items() if ours[name] != value}:
            raise SettingsError(
                f"{source.path}: its pass for {own.name} has other settings "
                f"({describe(differences)}). Give the flags that it was trained with."
            )
    folder = NeuralFolder(source.path, [own.name for own in shared])
    origin = {"sentences": run["sources"]["sentences"], "train": run["fingerprints"]["train"]}
    return folder.passes, {"reused": {n: folder.reused().get(n, origin) for n in folder.passes}}
