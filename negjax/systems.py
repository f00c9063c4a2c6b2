"""The table of systems that negjax can train and load.

A system lives in one module, which is imported only when the system is used. That module defines:

- `Training`, a subclass of `negjax.runs.training.Training`; and
- `load(folder, ensemble)`, which returns the trained `negjax.annotation.system.System` in a model
  folder.

To add a system, write its module, give it a row in `SYSTEMS`, and put any settings that only it has
in a class in `config.py`. Flags, training folders, scoring and `negjax.load` follow from the row.
WORKSPACE.md has the steps.
"""

import importlib
from dataclasses import dataclass, fields
from types import ModuleType

from negjax.checked import Checked
from negjax.config import (
    NetworkSettings,
    ReadingSettings,
    SherlockSettings,
    StatusSettings,
    TrainingSettings,
    TwoPassSettings,
)
from negjax.errors import SettingsError


@dataclass(frozen=True, kw_only=True)
class SystemSpec:
    """A row of the table.

    Attributes:
        name: The value of `--system`, and the `system` in its models' manifests.
        module: The module that defines its `Training` and `load`.
        settings: The class of the settings that only this system has. A run has their values
            as `settings.options`.
        unused_settings: Data, network and training settings that must stay at their defaults.
        submodels: The `system` in the manifests of its passes' models, which can be loaded alone.
        is_neural: Whether it runs on JAX.
    """

    name: str
    module: str
    settings: type[Checked] = Checked
    unused_settings: frozenset[str] = frozenset()
    submodels: tuple[str, ...] = ()
    is_neural: bool = True

    def import_module(self) -> ModuleType:
        """Imports the system's module."""
        return importlib.import_module(self.module)


_BIAFFINE_SETTINGS = frozenset(
    {"scorer", "diagonal", "scorer_bias", "interpolation", "scorer_size"}
    | {"learn_syntax", "syntax_weight"}
    | {"arc_layer_dropout", "arc_scorer_dropout", "label_scorer_dropout"}
)
# Any kind of system can be told which of these inputs to read.
_INPUT_SETTINGS = {"lemmas", "tags", "upos", "syntax", "semantics", "gold_cues"}
_CUE_SETTINGS = {"cue_threshold", "cue_lexicon"}
_SCOPE_SETTINGS = frozenset({"distance_to_cue"})
_NEGATION_CORPUS_SETTINGS = {"dataset", "folds", "fold", "unnegated_share"} | {
    field.name for field in fields(ReadingSettings)
}
NEURAL_SETTINGS = frozenset(
    {field.name for field in fields(NetworkSettings) + fields(TrainingSettings)} - _INPUT_SETTINGS
    | {"vectors", "max_vectors"}
)

SYSTEMS = [
    SystemSpec(
        name="graph_parser", module="negjax.neural.graph_parser", unused_settings=_SCOPE_SETTINGS
    ),
    SystemSpec(
        name="two_pass",
        module="negjax.neural.two_pass",
        settings=TwoPassSettings,
        unused_settings=_BIAFFINE_SETTINGS,
        submodels=("cue_finder", "scope_finder"),
    ),
    SystemSpec(
        name="sherlock",
        module="negjax.sherlock.training",
        settings=SherlockSettings,
        unused_settings=NEURAL_SETTINGS,
        is_neural=False,
    ),
    SystemSpec(
        name="status",
        module="negjax.neural.status_tagger",
        settings=StatusSettings,
        unused_settings=_BIAFFINE_SETTINGS.union(
            _INPUT_SETTINGS, _CUE_SETTINGS, _SCOPE_SETTINGS, _NEGATION_CORPUS_SETTINGS
        ),
        submodels=("status_tagger",),
    ),
]


def find_system(name: object) -> SystemSpec:
    """Returns the row for a value of `--system`."""
    for spec in SYSTEMS:
        if spec.name == name:
            return spec
    names = ", ".join(spec.name for spec in SYSTEMS)
    raise SettingsError(f"--system is {name!r}, but must be one of {names}.")
