"""A SHERLOCK run: train under each regularisation, keep the best pair of CRFs on dev, score."""

import hashlib
import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from negjax import files, machine, stored
from negjax.annotation.affixes import stem_of
from negjax.annotation.needs import check_needs, check_tag_set, tag_of
from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.models import own_files
from negjax.models.manifest import copy_model, find_model, load_system
from negjax.runs.settings import Settings
from negjax.runs.training import Training
from negjax.scoring.report import score
from negjax.sherlock.crf import Crf
from negjax.sherlock.labels import labels_by_model
from negjax.sherlock.model import CUE_MODEL, MODELS, Sherlock, features_of, with_only_cues
from negjax.sherlock.rebuilding import rebuild

_DIGEST_BYTES = hashlib.sha256().digest_size

_log = logging.getLogger(__name__)


class SherlockTraining(Training):
    """Trains a scope CRF and an event CRF for each penalty, and keeps the best pair on dev."""

    _cue_finder: System | None = None

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses settings that give no source of cues, or two."""
        super().check_settings(settings, hardware)
        if settings.network.gold_cues == bool(settings.options.cue_checkpoint):
            raise SettingsError(
                "SHERLOCK takes its cues from one place. Give --gold_cues, or else --nogold_cues "
                "and a --cue_checkpoint."
            )

    def can_resume(self) -> bool:
        """Whether a CRF of the search has been saved."""
        return stored.exists(self._checkpoint_path(1))

    def resume(self) -> None:
        """Loads the run's copy of the model that finds the cues. `train` reads the saved CRFs."""
        if self.settings.options.cue_checkpoint:
            self._cue_finder = load_system(self.folder.model_path / CUE_MODEL)

    def prepare(self) -> dict[str, Any]:
        """Checks the tags, and loads the model that finds the cues, unless they are given."""
        tags = self._tags()
        for sentences in self.data.splits.values():
            check_tag_set(sentences, tags, self.settings.network.upos)
        if checkpoint := self.settings.options.cue_checkpoint:
            self._cue_finder = load_system(checkpoint)
            if "cues" in self._cue_finder.needs:
                raise NegjaxError(
                    f"{checkpoint}: this model finds no cues. Give a --cue_checkpoint that was "
                    "trained without --gold_cues."
                )
            for split in ("dev", "test"):
                check_needs(self.data.splits.get(split, []), self._cue_finder.needs)
        return super().prepare()

    def begin(self) -> None:
        """Copies the model that finds the cues, so that the trained model is self-contained."""
        if checkpoint := self.settings.options.cue_checkpoint:
            copy_model(find_model(checkpoint), self.folder.model_path / CUE_MODEL)

    def train(self) -> None:
        """Scores each pair of a scope CRF and an event CRF, and saves the best and all scores."""
        needs, penalties = self.settings.network.needs, self.settings.options.penalties
        # A sentence without a cue is never labelled, so the CRFs do not train on one.
        negated = [sentence for sentence in self.data.splits["train"] if sentence.negations]
        stem_is_event = _stem_is_event(negated)
        dev_inputs = with_only_cues(self.inputs["dev"], self._cue_finder)
        dev_features = [features_of(s, needs) if s.negations else [] for s in dev_inputs]
        crfs = self._train_crfs(negated)
        dev_labels = {
            key: [crf.label(each) if each else [] for each in dev_features]
            for key, crf in crfs.items()
        }

        metrics: list[dict[str, Any]] = []
        for scope, event in itertools.product(penalties, repeat=2):
            scope_labels, event_labels = dev_labels["scope", scope], dev_labels["event", event]
            labellings = zip(dev_inputs, scope_labels, event_labels, strict=True)
            predicted = [rebuild(*labelling, stem_is_event) for labelling in labellings]
            measures = score(self.gold["dev"], predicted).measures
            metrics.append({"regularisation": {"scope": scope, "event": event}, "dev": measures})
        self._best_penalties = max(metrics, key=_rank)["regularisation"]
        best = {name: crfs[name, pair] for name, pair in self._best_penalties.items()}
        model = Sherlock(best, needs, stem_is_event, self._tags(), self._cue_finder)
        model.save(self.folder.model_path)
        self.folder.write_metrics(metrics)

    def finish(self) -> dict[str, Any]:
        """Removes the search's CRFs, and returns the environment and the chosen penalties."""
        saved = own_files.own_files(self.folder.latest_path, own_files.OF_CHECKPOINTS)
        own_files.remove(saved, self.folder.path)
        environment = machine.environment("python-crfsuite")
        return {"environment": environment, "regularisation": self._best_penalties}

    def _train_crfs(self, negated: Sequence[Sentence]) -> dict[tuple[str, Any], Crf]:
        """Returns a CRF for each of `MODELS` and each pair of penalties, by those two.

        Each is saved as a checkpoint, and one that is already there is not trained again.
        """
        needs, options = self.settings.network.needs, self.settings.options
        features = [features_of(sentence.cues_only(), needs) for sentence in negated]
        labels = [labels_by_model(sentence) for sentence in negated]
        crfs = {}
        for number, (name, (l1, l2)) in enumerate(itertools.product(MODELS, options.penalties), 1):
            path = self._checkpoint_path(number)
            if crf := _load_checkpoint(path):
                _log.info("Resuming with the saved %s model for L1 %g and L2 %g.", name, l1, l2)
            else:
                _log.info("Training the %s model with L1 %g and L2 %g.", name, l1, l2)
                own = [by_model[name] for by_model in labels]
                crf = Crf.train(features, own, l1=l1, l2=l2, iterations=options.crf_iterations)
                with files.atomic_write(path) as stream:
                    stream.write(hashlib.sha256(crf.weights).digest() + crf.weights)
            crfs[name, (l1, l2)] = crf
        return crfs

    def _tags(self) -> tuple[str, ...]:
        """Returns the part-of-speech tags that the CRFs learn from."""
        network, train = self.settings.network, self.data.splits["train"]
        tags = {tag_of(token, network.upos) for sentence in train for token in sentence.tokens}
        return tuple(sorted(filter(None, tags))) if network.tags else ()

    def _checkpoint_path(self, number: int) -> Path:
        """The file of the search's nth CRF, which holds a SHA-256 digest and then the weights."""
        return self.folder.latest_path / f"{number}.crf"


def _load_checkpoint(path: Path) -> Crf | None:
    """Reads a saved CRF if possible. Training is deterministic, so any other can be made again."""
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        _log.warning("%s: cannot be read (%s), so it is trained again.", path, error.strerror)
        return None
    weights = content[_DIGEST_BYTES:]
    if hashlib.sha256(weights).digest() != content[:_DIGEST_BYTES]:
        _log.warning("%s: its checksum does not match, so it is trained again.", path)
        return None
    return Crf(weights)


def _rank(line: dict[str, Any]) -> tuple[float, float]:
    return line["dev"]["FN"], line["dev"]["SM"] + line["dev"]["ET"]


def _stem_is_event(sentences: Sequence[Sentence]) -> bool:
    """Whether most affixed cues have their stem as an event. Some corpora mark no events."""
    votes = [
        any(piece.token == cue.token for piece in negation.event)
        for sentence in sentences
        for negation in sentence.negations or ()
        for cue in negation.cue
        if stem_of(cue, sentence.forms[cue.token])
    ]
    return 2 * sum(votes) > len(votes)
