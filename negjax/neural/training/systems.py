"""How each of the neural systems is trained: its task, and the stages that train its models."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from negjax.annotation.needs import check_needs
from negjax.config import HardwareSettings, NetworkSettings, TwoPassSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.models.manifest import (
    BUNDLED,
    STATUS_FOLDER,
    copy_model,
    find_model,
    language_of,
    set_content,
)
from negjax.neural.graph_parser import GraphModel
from negjax.neural.status_tagger import StatusTagger
from negjax.neural.storage import ModelFolder, ParserFolder
from negjax.neural.training.folder import StageFolder, find_reusable
from negjax.neural.training.run import NeuralTraining
from negjax.neural.training.stages import Stage
from negjax.neural.two_pass import CueModel, ScopeModel
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings
from negjax.runs.training import Training
from negjax.tasks.status import StatusTask

_log = logging.getLogger(__name__)


class GraphParserTraining(NeuralTraining):
    """Trains the graph parser, which is a single model."""

    model_class = GraphModel


class TwoPassTraining(NeuralTraining):
    """Trains the cue model, unless cues are given, and then the scope model."""

    @classmethod
    def stages_of(cls, settings: Settings) -> list[Stage]:
        """Returns the passes. Pass two learns from gold cues, with or without `--gold_cues`."""
        network, training = settings.network, settings.training
        options: TwoPassSettings = settings.options
        scope_network = replace(
            network, gold_cues=True, cue_threshold=NetworkSettings.cue_threshold, cue_lexicon=False
        )
        scopes = Stage("scopes", ScopeModel, scope_network, replace(training, unnegated_share=1.0))
        if network.gold_cues:
            return [scopes]
        cue_network = replace(
            network,
            forms=True,
            encoder=options.cue_encoder,
            lstm_layers=1,
            lstm_size=options.cue_lstm_size,
            syntax=False,
            semantics=False,
            distance_to_cue=False,
        )
        cue_training = replace(
            training,
            epochs=options.cue_epochs,
            learning_rate=options.cue_learning_rate,
            encoder_learning_rate=options.cue_encoder_learning_rate,
        )
        return [Stage("cues", CueModel, cue_network, cue_training), scopes]

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses two sources of cues, and copying a pass on several hosts."""
        super().check_settings(settings, hardware)
        if settings.options.cue_checkpoint and settings.network.gold_cues:
            raise SettingsError("--gold_cues and --cue_checkpoint both give the cues. Give one.")
        for flag in ("reuse", "cue_checkpoint"):
            if getattr(settings.options, flag) and hardware.num_hosts > 1:
                raise SettingsError(f"--{flag} works in one process. Leave out --num_hosts.")

    def prepare(self) -> dict[str, Any]:
        """Checks the passes of `--reuse` and `--cue_checkpoint` too, and lists them as `reused`."""
        sources = super().prepare()
        options: TwoPassSettings = self.settings.options
        passes = find_reusable(RunFolder(options.reuse), self.settings) if options.reuse else {}
        if checkpoint := options.cue_checkpoint:
            folder = ModelFolder(find_model(checkpoint) / "cues")
            if not folder.has_weights():
                raise NegjaxError(
                    f"{checkpoint}: this model has no pass for cues. Give a --cue_checkpoint that "
                    "is a whole two-pass parser, trained without --gold_cues."
                )
            model = folder.load_model(CueModel)
            folder.load_best(model)
            for split in ("dev", "test"):
                check_needs(self.data.splits.get(split, []), model.settings.needs)
                model.check_tags(self.data.splits.get(split, []))
            passes["cues"] = {"sentences": f"the data of {checkpoint}", "train": ""}
        return sources | {"reused": passes} if passes else sources

    def copy_stage(self, name: str, folder: StageFolder) -> None:
        """Copies a pass from `--cue_checkpoint` or `--reuse`."""
        options: TwoPassSettings = self.settings.options
        if name == "cues" and (checkpoint := options.cue_checkpoint):
            _log.info("The pass for cues is that of %s, and is not trained.", checkpoint)
            folder.copy_for_seeds(ParserFolder.find(checkpoint), self.settings.training.seeds)
        else:
            folder.copy(StageFolder(RunFolder(options.reuse), name))


class StatusTraining(NeuralTraining):
    """Trains a status tagger, and stores it within a copy of a parser."""

    task = StatusTask()
    model_class = StatusTagger

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses several hosts."""
        Training.check_settings(settings, hardware)

    def prepare(self) -> dict[str, Any]:
        """Checks the parser too, since both models get the same words."""
        if (language := language_of(self._parser())) != self.settings.data.language:
            raise SettingsError(
                f"--language is {self.settings.data.language}, but the parser that a status model "
                f"is stored with reads {language}. Give a --parser for the same language."
            )
        return super().prepare()

    def begin(self) -> None:
        """Copies the parser, and saves the tagger without weights inside that copy."""
        copy_model(self._parser(), self.folder.model_path, without=STATUS_FOLDER)
        super().begin()
        set_content(self.folder.model_path, STATUS_FOLDER)

    def _parser(self) -> Path:
        given = self.settings.options.parser or self.settings.training.init_from
        return find_model(given or BUNDLED)
