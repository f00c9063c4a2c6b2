"""Compares the run that a command asks for with one that a folder holds."""

import enum
import math
from pathlib import Path
from typing import Any, NamedTuple

from negjax.config import describe
from negjax.errors import NegjaxError, SettingsError
from negjax.runs import inputs
from negjax.runs.folder import RunFolder, fold_name
from negjax.runs.results import Description
from negjax.runs.settings import SEED_SETTINGS, Settings, defaults

_EXTENDABLE = ("epochs", "cue_epochs", "patience")
# These are compared by what they name, or else change nothing that is trained.
_NOT_COMPARED = (*inputs.DATA, *inputs.INPUTS, "score_test", "allow_overlap")
_REMEDY = (
    "To go on with that run, give what it began with. For a new run, choose another --output_dir, "
    "or replace the old one with --overwrite."
)


class Change(enum.Flag):
    """What a request adds to a run."""

    MORE_EPOCHS = enum.auto()
    TEST_SCORES = enum.auto()


def other_settings(run: Description, settings: Settings) -> dict[str, Any]:
    """Returns those of a run's settings that differ from the given ones, apart from its inputs."""
    recorded = defaults() | run["settings"]  # The run may be older than some setting.
    compared = {name: x for name, x in settings.flat().items() if name not in _NOT_COMPARED}
    return {name: x for name, x in recorded.items() if compared.get(name, x) != x}


def as_recorded(settings: Settings, run: Description) -> Settings:
    """Gives each setting that is left at its default the value that it had in a run.

    So a run keeps its precision on other hardware, and its settings if a default has changed. Its
    scores also stay marked if its splits were allowed to overlap.
    """
    recorded = run["settings"]
    if recorded["system"] != settings.system:
        return settings
    is_kept = recorded.keys() & settings.flat().keys() - settings.given - set(run["given"])
    kept = {name: recorded[name] for name in is_kept}
    if settings.flat().get("precision") == "auto":
        kept["precision"] = recorded["precision"]
    return settings.changed(**kept | ({"allow_overlap": True} if recorded["allow_overlap"] else {}))


def has_settings(run: Description, settings: Settings) -> bool:
    """Whether a run has these settings, once those left at their defaults have the run's values."""
    return not other_settings(run, as_recorded(settings, run))


def _is_extension(name: str, earlier: Any, settings: Settings) -> bool:
    """Whether the settings let a run train for longer than its earlier value of one did."""
    given = settings.flat().get(name)
    # A patience of 0 is unlimited.
    return name in _EXTENDABLE and (given or math.inf) > (earlier or math.inf)


def seeds_of(run: Description) -> list[int]:
    """Returns the seeds that a run was asked to train."""
    return list(Settings.of(**run["settings"]).training.seeds)


def adds_seeds(run: Description, settings: Settings) -> bool:
    """Whether the settings ask for all of a run's seeds, and for more."""
    return set(seeds_of(run)) < set(settings.training.seeds)


class Request(NamedTuple):
    """The run that a command asks for: its settings, and the hashes of its data and inputs."""

    settings: Settings
    fingerprints: dict[str, str]
    digests: inputs.Digests
    extend: bool

    def change_to(self, run: Description, path: Path) -> Change:
        """Returns what this request adds to the run with this description, which lies at `path`.

        Raises:
            NegjaxError: If that is another run.
        """
        earlier = other_settings(run, self.settings)
        conflicts = {n: x for n, x in earlier.items() if not _is_extension(n, x, self.settings)}
        refused = conflicts if self.extend else earlier
        if refused:
            remedy = _REMEDY if conflicts else "To train it for longer, add --extend."
            is_only_seeds = earlier.keys() <= {*SEED_SETTINGS}
            if not self.extend and is_only_seeds and adds_seeds(run, self.settings):
                remedy = "To add the new seeds to it, add --extend."
            raise NegjaxError(
                f"{path}: holds a run with other settings ({describe(refused)}). {remedy}"
            )
        if "test" in run["fingerprints"] and not self.settings.data.score_test:
            raise NegjaxError(f"{path}: holds a run with other settings (--score_test). {_REMEDY}")
        hashes = run["fingerprints"]
        if other := [split for split in hashes if self.fingerprints.get(split) != hashes[split]]:
            raise NegjaxError(
                f"{path}: holds a run on other {' and '.join(other)} data, which was read from "
                f"{run['sources']['sentences']}. {_REMEDY}"
            )
        if changed := inputs.changed_inputs(run, self.settings, self.digests):
            raise NegjaxError(
                f"{path}: holds another run, which began with {describe(changed)}. What is given "
                f"now has other content. {_REMEDY}"
            )
        change = Change.MORE_EPOCHS if earlier else Change(0)
        adds_test = self.fingerprints.keys() != hashes.keys()
        return change | Change.TEST_SCORES if adds_test else change

    def is_for(self, run: Description) -> bool:
        """Whether this request goes on with the run that has this description."""
        try:
            self.change_to(run, Path())
        except NegjaxError:
            return False
        return True

    def continuing(self, run: Description) -> Description:
        """Returns the description that a run has once this request has gone on with it."""
        sources = dict(run["sources"])
        if earlier := other_settings(run, self.settings):
            sources["extended_from"] = [*sources.get("extended_from", ()), earlier]
        return run | {
            "settings": self.settings.flat(),
            "given": sorted(self.settings.given.union(run["given"])),
            "sources": sources,
            "fingerprints": self.fingerprints,
        }


def check_extendable(settings: Settings, path: Path, overwrite: bool) -> None:
    """Refuses `--extend` where there is nothing that it could extend."""
    if overwrite:
        raise SettingsError("--extend keeps the run that --overwrite discards. Give one of them.")
    if "epochs" not in settings.flat():
        raise SettingsError(f"--system={settings.system} has no epochs. Leave out --extend.")
    if not any(RunFolder(x).has_run() for x in (path, path / fold_name(1))):
        raise NegjaxError(f"{path}: there is no run here to --extend. Check the path.")
