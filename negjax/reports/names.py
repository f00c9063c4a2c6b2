"""Names a report's rows: as the user asks, or else by what sets each apart from similar rows."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from negjax import files, stored
from negjax.config import as_flag
from negjax.errors import SettingsError
from negjax.reports.systems import System, grouped

_MAX_DIFFERENCES = 2  # Of more than these, a name has only enough to be told from the others.
# Where several settings would tell rows apart, these say the most about them, and these the least.
_TELLING = ("spacy", "init_from", "encoder", "cue_checkpoint", "vectors", "epochs")
_TECHNICAL = ("score_every", "save_seconds", "num_buckets", "precision")


def names_of(systems: Sequence[System], given: Mapping[files.PathLike, str]) -> dict[System, str]:
    """Returns each row's name. `given` has names by the folder of any of a row's runs."""
    names: dict[System, str] = {}
    for peers in grouped(systems, lambda system: system.place).values():
        own = {system: _name(system, peers, _without_folders) for system in peers}
        if len(set(own.values())) < len(peers):
            own = {system: _name(system, peers, str) for system in peers}
        names |= own
    by_folder = {run.folder.resolve(): system for system in systems for run in system.runs}
    for path, name in given.items():
        folder = files.expanded(path).resolve()
        system = by_folder.get(folder.parent if folder.name == stored.RESULTS else folder)
        if not system:
            raise SettingsError(f"--names has {path}, which is none of the runs under --runs.")
        names[system] = name
    counts = Counter((x.place.cues, x.place.data, name) for x, name in names.items())
    if twice := [name for (*_, name), n in counts.items() if n > 1 and name in given.values()]:
        raise SettingsError(f"--names gives two rows the name {twice[0]!r}. Give each its own.")
    return names


def _name(system: System, peers: Sequence[System], shorten: Callable[[str], str]) -> str:
    own, others = _parts(system), list(map(_parts, peers))
    differences = [{x for x in own | other if own.get(x) != other.get(x)} for other in others]
    keys = sorted(set[str]().union(*differences), key=_rank)
    if len(keys) > _MAX_DIFFERENCES or set(keys).intersection(_TECHNICAL):
        # Both of two rows name the same setting, which is the first in which they differ.
        firsts = {min(own_keys, key=_rank) for own_keys in differences if own_keys}
        keys = [key for key in keys if key in firsts]
    settings = system.runs[0].settings
    parts = (own.get(x) or (as_flag(x, settings[x]) if x in settings else "") for x in keys)
    label = ", ".join(_in_short(part, shorten) for part in parts if part)
    return f"{system.place.system} ({label})" if label else system.place.system


def _parts(system: System) -> dict[str, str]:
    """The flags of a recipe by their settings' names, and its remarks by their own text."""
    settings = system.runs[0].settings
    by_flag = {as_flag(name, value): name for name, value in settings.items()}
    return {by_flag.get(part, part): part for part in system.recipe_parts}


def _rank(key: str) -> tuple[bool, int, bool, str]:
    place = _TELLING.index(key) if key in _TELLING else len(_TELLING)
    return key in _TECHNICAL, place, key.startswith("("), key


def _in_short(part: str, shorten: Callable[[str], str]) -> str:
    """A flag without its dashes, or a remark without its brackets."""
    if not part.startswith("--"):
        return part.removeprefix("(").removesuffix(")")
    name, equals, value = part[2:].partition("=")
    if equals:
        return f"{name}={shorten(value)}" if value else f"no {name}"
    return re.sub("^no", "no ", name)


def _without_folders(value: str) -> str:
    return Path(value).name or value
