"""The status tagger, which says whether each word of a passage is present, absent or uncertain.

It is independent of the negation parser. A run stores it in the `statuses` subfolder of a copy of a
parser, so that one model folder gives both negations and statuses.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.statuses import CUE_SCORES, STATUS_SCORES, STATUSES, UNLABELLED, Passage
from negjax.config import HardwareSettings
from negjax.datasets import Dataset, labelled_terms
from negjax.errors import NegjaxError, SettingsError
from negjax.neural.base import Decision, Model, Trunk, word_mask
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.layers.dropout import Dropout
from negjax.neural.predict import NeuralResolver, rows_of
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.run import NeuralTraining
from negjax.neural.training.stages import Stage
from negjax.runs import adaptation, results
from negjax.runs.calibration import write_calibration
from negjax.runs.manifest import (
    BUNDLED,
    STATUS_FOLDER,
    copy_model,
    find_model,
    read_manifest,
    set_content,
)
from negjax.runs.settings import Settings
from negjax.scoring.calibration import fit_temperature
from negjax.scoring.statuses import STATUS_MEASURES, score_passages, term_scores

_CUE_LOSS_WEIGHT = 0.5
_LABEL_SMOOTHING = 0.03  # The labels are model-made, and some are wrong.


class StatusNetwork(Trunk):
    """Gives each word the log-probabilities of each status, and of each kind of cue, [B, N, 6]."""

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scores."""
        dropout = Dropout(dropout_key)
        states = self.contextualise(batch, dropout)
        rate = self.settings.label_layer_dropout
        states = dropout.features(states, batch.sentence_ids[:, None], rate)
        logits = nn.Dense(2 * len(STATUSES), name="output")(states)
        parts = [jax.nn.log_softmax(logits[..., part]) for part in (STATUS_SCORES, CUE_SCORES)]
        return jnp.concatenate(parts, axis=-1)

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the cross-entropy of the labelled words. A term counts once, however long."""
        scores = self(batch, dropout_key)
        mask = word_mask(batch)
        statuses = jax.nn.one_hot(batch.targets, len(STATUSES))
        statuses = (1 - _LABEL_SMOOTHING) * statuses + _LABEL_SMOOTHING / len(STATUSES)
        weights = (
            mask * (batch.targets != UNLABELLED) / jnp.maximum(batch.token_features["sizes"], 1)
        )
        cues = jax.nn.one_hot(batch.token_features["cues"], len(STATUSES))  # Zeros if unlabelled.
        status_loss = -jnp.sum(statuses * scores[..., STATUS_SCORES] * weights[..., None])
        cue_loss = -jnp.sum(cues * scores[..., CUE_SCORES] * mask[..., None])
        return status_loss + _CUE_LOSS_WEIGHT * cue_loss


class StatusTagger(Model):
    """The status tagger without its weights. A row is a `Passage`."""

    system = "status_tagger"
    main_measure = "accuracy"
    dev_measures = STATUS_MEASURES
    network_class = StatusNetwork

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Encodes passages as arrays, with their labels if they have any."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labelled = [row for row in rows if isinstance(row, Passage) and row.terms]
        if len(labelled) == len(rows):
            labels = [word_labels for passage in labelled for word_labels in passage.labels()]
            statuses, cues, sizes = np.array(labels, int).reshape(-1, 3).T.tolist()
            corpus.set_token_targets(statuses, cues=cues, sizes=sizes)
        else:  # The arrays must have the same structure, for the same compiled programs.
            blank = np.zeros(corpus.lengths.sum() - len(rows), int)
            corpus.set_token_targets(blank, cues=blank, sizes=blank)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Returns each word's likeliest status, and all its scores as the confidence."""
        return Decision(outputs[..., STATUS_SCORES].argmax(axis=-1).astype(jnp.int8), outputs)

    def negations(self, decision: Decision, row: Sentence) -> Iterable[Negation]:
        """This model finds no negations."""
        return ()

    def decode(self, decision: Decision, row: Sentence) -> Any:
        """Returns the scores of a passage's words, [words, 6]."""
        return decision.confidence[1 : len(row.tokens) + 1]

    def annotate(self, sentence: Sentence, decoded: Sequence[Any]) -> Sentence:
        """Returns the passage with its words' scores."""
        if not isinstance(sentence, Passage):
            raise NegjaxError("This is only a model's status tagger. Load the folder above it.")
        return replace(sentence, scores=decoded[0])


class _StatusDevScorer(DevScorer):
    def score(self, decisions: list[Decision]) -> list[dict[str, float]]:
        fetched = self.predictor.devices.fetch_sharded(decisions)
        scores = []
        for seed in range(len(fetched[0].labels)):
            passages: list[Any] = []
            for step, decision in zip(self.encoded.steps, fetched, strict=True):
                for position, index in rows_of(step):
                    row = self.encoded.rows[index]
                    decoded = self.model.decode(decision.at(seed, position), row)
                    passages.append(self.model.annotate(row, [decoded]))
            scores.append(score_passages(passages))
        return scores


class Training(NeuralTraining):
    """Trains a status tagger on labelled terms, and calibrates it on the development set."""

    dev_scorer_class = _StatusDevScorer

    @staticmethod
    def stages_of(settings: Settings) -> list[Stage]:
        """Returns the only stage. Raw text has no lemmas or tags for it to read."""
        network = replace(settings.network, lemmas=False, tags=False)
        return [Stage(STATUS_FOLDER, StatusTagger, network, settings.training)]

    @classmethod
    def check_settings(cls, settings: Settings, hardware: HardwareSettings) -> None:
        """Refuses a run without labelled terms, or on several hosts."""
        if not settings.data.train_file:
            raise SettingsError("--system=status needs labelled terms. Give --train_file.")
        if hardware.num_hosts > 1:
            raise SettingsError("--system=status trains in one process. Leave out --num_hosts.")

    @classmethod
    def load_data(cls, settings: Settings) -> Dataset:
        """Loads the labelled terms as passages, and mixes in any that are to be replayed."""
        data = labelled_terms.load(settings.data)
        return adaptation.with_replay(data, settings, labelled_terms.read, STATUS_FOLDER)

    def prepare(self) -> dict[str, Any]:
        """Checks the parser too, before any earlier run is replaced."""
        read_manifest(self._parser())
        return super().prepare()

    def begin(self) -> None:
        """Copies the parser, and saves the tagger without weights inside that copy."""
        model_path = self.folder.model_path
        copy_model(self._parser(), model_path, without=STATUS_FOLDER)
        super().begin()
        set_content(model_path, STATUS_FOLDER)
        adaptation.inherit_replay(self.settings, model_path, STATUS_FOLDER)

    def evaluate(self) -> dict[str, Any]:
        """Scores each seed's best weights, and calibrates the seed that is best on dev."""
        folder = self._folders[0].model
        best = folder.load_best(self._models[0], fall_back=False)
        predictor = self._group.predictors[0]
        params = predictor.place(best.params)
        splits = {name: data for name, data in self.data.splits.items() if name != "train"}
        by_split: dict[str, Any] = {
            name: predictor.predict(params, predictor.prepare(data))
            for name, data in splits.items()
        }
        temperature = fit_temperature(*term_scores(by_split["dev"][best.chosen]))
        write_calibration(folder.path, temperature=temperature)
        seeds = [
            {"seed": choice.seed, "epoch": choice.epoch}
            | {name: {"measures": score_passages(x[index])} for name, x in by_split.items()}
            for index, choice in enumerate(best.choices)
        ]
        return {
            **self.finish(None),
            "chosen_seed": best.choices[best.chosen].seed,
            "summary": results.summary_of(seeds, splits),
            "seeds": seeds,
            "ensemble": None,
            **adaptation.compare(self.settings, self.data, self.folder, _accuracy, STATUS_FOLDER),
        }

    def _parser(self) -> Path:
        source = self.settings.options.parser or self.settings.training.init_from or BUNDLED
        return find_model(source)

    def _write_passes(self, chosen_seed: int | None) -> None:
        """The folder's manifest stays the parser's."""


def _accuracy(folder: Path, splits: dict[str, Any]) -> dict[str, Any]:
    tagger = load(folder, ensemble=False, precision="auto")
    passages: dict[str, Any] = {
        name: tagger.resolve(labelled_terms.read(x) if isinstance(x, Path) else x)
        for name, x in splits.items()
    }
    return {name: score_passages(scored)["accuracy"] for name, scored in passages.items()}


def load(folder: Path, ensemble: bool, precision: str) -> NeuralResolver:
    """Loads the tagger in the `statuses` subfolder of a model."""
    return NeuralResolver(folder, [StatusTagger], ensemble, precision)
