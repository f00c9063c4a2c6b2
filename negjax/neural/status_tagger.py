"""The status tagger, which says whether each word of a passage is present, absent or uncertain.

It is independent of the negation parser. A run stores it in the `statuses` subfolder of a copy of a
parser, so that one model folder gives both negations and statuses.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from negjax.annotation.sentence import Sentence
from negjax.annotation.statuses import STATUSES, UNLABELLED, Passage, cue_scores, status_scores
from negjax.errors import NegjaxError
from negjax.neural.base import Decision, Model, Trunk, word_mask
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.layers.dropout import Dropout
from negjax.neural.predict import NeuralResolver

_CUE_LOSS_WEIGHT = 0.5
_LABEL_SMOOTHING = 0.03  # The labels are model-made, and some are wrong.


class StatusNetwork(Trunk):
    """Gives each word the log-probabilities of each status and each kind of cue, [B, N, 2 L]."""

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scores."""
        dropout = Dropout(dropout_key)
        states = self.contextualise(batch, dropout)
        rate = self.settings.label_layer_dropout
        states = dropout.features(states, batch.sentence_ids[:, None], rate)
        logits = nn.Dense(2 * len(self.labels), name="output")(states)
        parts = [jax.nn.log_softmax(part(logits)) for part in (status_scores, cue_scores)]
        return jnp.concatenate(parts, axis=-1)

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the cross-entropy of the labelled words. A term counts once, however long."""
        scores = self(batch, dropout_key)
        mask = word_mask(batch)
        statuses = jax.nn.one_hot(batch.targets, len(self.labels))
        statuses = (1 - _LABEL_SMOOTHING) * statuses + _LABEL_SMOOTHING / len(self.labels)
        weights = (
            mask * (batch.targets != UNLABELLED) / jnp.maximum(batch.token_features["sizes"], 1)
        )
        cues = jax.nn.one_hot(batch.token_features["cues"], len(self.labels))  # 0 if unlabelled.
        status_loss = -jnp.sum(statuses * status_scores(scores) * weights[..., None])
        cue_loss = -jnp.sum(cues * cue_scores(scores) * mask[..., None])
        return status_loss + _CUE_LOSS_WEIGHT * cue_loss


class StatusTagger(Model):
    """The status tagger without its weights. A row is a `Passage`."""

    system = "status_tagger"
    network_class = StatusNetwork
    heeds_roots = True

    def extended(
        self, sentences: Sequence[Sentence], min_count: int, word_min_count: int = 1
    ) -> Self:
        """Returns this model with the words of some training passages, and with its labels."""
        if self.labels not in ((), STATUSES):
            raise NegjaxError(f"The initial model knows only {', '.join(self.labels)}. Train anew.")
        return replace(super().extended(sentences, min_count, word_min_count), labels=STATUSES)

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Encodes passages as arrays, with their labels if they have any."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labelled = [row for row in rows if isinstance(row, Passage) and row.terms]
        if len(labelled) == len(rows):
            labels = [
                word_labels for passage in labelled for word_labels in passage.labels(self.labels)
            ]
            statuses, cues, sizes = np.array(labels, int).reshape(-1, 3).T.tolist()
            corpus.set_token_targets(statuses, cues=cues, sizes=sizes)
        else:  # The arrays must have the same structure, for the same compiled programs.
            blank = np.zeros(corpus.lengths.sum() - len(rows), int)
            corpus.set_token_targets(blank, cues=blank, sizes=blank)
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Returns each word's likeliest status, and all its scores."""
        return Decision(status_scores(outputs).argmax(axis=-1).astype(jnp.int8), outputs)

    def decode(self, decision: Decision, row: Sentence) -> Any:
        """Returns the scores of a passage's words, [words, 2 L]."""
        return decision.scores[1 : len(row.forms) + 1]

    def annotate(self, sentence: Sentence, decoded: Sequence[Any]) -> Sentence:
        """Returns the passage with its words' scores."""
        if not isinstance(sentence, Passage):
            raise NegjaxError("This is only a model's status tagger. Load the folder above it.")
        return replace(sentence, scores=decoded[0])


def load(folder: Path, ensemble: bool, precision: str) -> NeuralResolver:
    """Loads the tagger in the `statuses` subfolder of a model."""
    return NeuralResolver(folder, [StatusTagger], ensemble, precision)
