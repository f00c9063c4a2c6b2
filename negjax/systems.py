"""The table of systems that negjax can train and load.

A row names a system's modules, which are imported only when they are used. Flags, training folders,
scoring, sweeps, reports and `negjax.load` follow from the row. WORKSPACE.md says how to add one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pkgutil import resolve_name
from typing import Any

from negjax import config
from negjax.checked import Checked
from negjax.errors import SettingsError


@dataclass(frozen=True, kw_only=True)
class SystemSpec:
    """A row of the table.

    Attributes:
        name: The value of `--system`, and the `system` in its models' manifests.
        load: The `module:name` of a function `load(folder, ensemble, precision)`, which returns the
            trained `negjax.annotation.system.System` in a model folder.
        training: The `module:name` of its subclass of `negjax.runs.training.Training`.
        components: The classes of the settings that it shares with other systems.
        options: The class of the settings that only it has. A run has them as `settings.options`.
        defaults: Those of its defaults that differ from the components' own.
        submodels: The `system` in the manifests of its parts, which can be loaded alone.
        subfolder: Where its model lies, if that is stored within a copy of a parser.
    """

    name: str
    load: str
    training: str
    components: tuple[type[Checked], ...]
    options: type[Checked] = Checked
    defaults: Mapping[str, Any] = field(default_factory=dict)
    submodels: tuple[str, ...] = ()
    subfolder: str = ""

    @property
    def is_neural(self) -> bool:
        """Whether it is a neural network, which has seeds and epochs."""
        return config.TrunkSettings in self.components

    def training_class(self) -> Any:
        """Imports the class that trains it."""
        return resolve_name(self.training)

    def settings(self) -> dict[str, Any]:
        """Returns the default of each of its settings."""
        specs = (spec for group in (*self.components, self.options) for spec in fields(group))
        return {spec.name: self.defaults.get(spec.name, spec.default) for spec in specs}


ANNOTATED = (config.CorpusSettings, config.FileSettings, config.InputSettings)
NEURAL = (
    config.VectorSettings,
    config.TrunkSettings,
    config.EncoderSettings,
    config.OptimiserSettings,
)
_PARSER = (
    *ANNOTATED,
    *NEURAL,
    config.GraphLayerSettings,
    config.CueSettings,
    config.SamplingSettings,
)
# The paper's optimiser takes 200 epochs. The other networks do better with this one, in far fewer.
_BRIEF_TRAINING = {"schedule": "linear", "adam_beta1": 0.9, "adam_beta2": 0.98, "num_buckets": 5}

SYSTEMS = [
    SystemSpec(
        name="graph_parser",
        load="negjax.neural.graph_parser:load",
        training="negjax.neural.training.systems:GraphParserTraining",
        components=(*_PARSER, config.ScorerSettings),
    ),
    SystemSpec(
        name="two_pass",
        load="negjax.neural.two_pass:load",
        training="negjax.neural.training.systems:TwoPassTraining",
        components=(*_PARSER, config.ScopeSettings),
        options=config.TwoPassSettings,
        defaults=_BRIEF_TRAINING
        | {"lemmas": False, "characters": False, "embedding_size": 64, "lstm_layers": 2}
        | {"lstm_size": 128, "lstm_input_dropout": 0.3, "epochs": 32, "batch_size": 56}
        | {"unnegated_share": 0.5, "learning_rate": 0.003, "averaging": 0.15, "score_every": 2}
        | {"select_by": "fn"},
        submodels=("cue_finder", "scope_finder"),
    ),
    SystemSpec(
        name="sherlock",
        load="negjax.sherlock.model:Sherlock.load",
        training="negjax.sherlock.training:SherlockTraining",
        components=ANNOTATED,
        options=config.SherlockSettings,
    ),
    SystemSpec(
        name="status",
        load="negjax.neural.status_tagger:load",
        training="negjax.neural.training.systems:StatusTraining",
        # It reads no graph, but the flagfiles of its stored runs have those settings.
        components=(
            config.LanguageSettings,
            config.FileSettings,
            *NEURAL,
            config.GraphLayerSettings,
        ),
        options=config.StatusSettings,
        defaults=_BRIEF_TRAINING
        | {"characters": False, "embedding_size": 32, "embedding_dropout": 0.1, "lstm_layers": 2}
        | {"lstm_size": 96, "lstm_input_dropout": 0.2, "lstm_recurrent_dropout": 0.1}
        | {"label_layer_dropout": 0.1, "epochs": 20, "batch_size": 64, "learning_rate": 0.005}
        | {"averaging": 0.1},
        submodels=("status_tagger",),
        subfolder="statuses",
    ),
]


def find_system(name: object) -> SystemSpec:
    """Returns the row for a value of `--system`."""
    for spec in SYSTEMS:
        if spec.name == name:
            return spec
    names = ", ".join(spec.name for spec in SYSTEMS)
    raise SettingsError(f"--system is {name!r}, but must be one of {names}.")
