"""The status tagger, which says whether each word of a passage is present, absent or uncertain.

It also learns any attributes that its training data has, such as whether a term is historical. It
is independent of the negation parser. A run stores it in the `statuses` subfolder of a copy of a
parser, so that one model folder gives both negations and statuses.
"""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, cast

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from negjax.annotation.sentence import Sentence, changed
from negjax.annotation.statuses import (
    ATTRIBUTES,
    STATUSES,
    Passage,
    cue_scores,
    split_labels,
    status_scores,
)
from negjax.errors import NegjaxError
from negjax.neural.base import Decision, Model, Trunk, word_mask
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.data.vocabulary import UNKNOWN_ID
from negjax.neural.layers.dropout import Dropout
from negjax.neural.predict import NeuralResolver
from negjax.text.passages import HEADING_END

_CUE_LOSS_WEIGHT = 0.5
_LABEL_SMOOTHING = 0.03  # The labels are model-made, and some are wrong.


class StatusNetwork(Trunk):
    """Gives each word its scores, [B, N, 2 L + A].

    They are the log-probabilities of each status and each kind of cue, and then the log-odds of
    each attribute.
    """

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scores."""
        dropout = Dropout(dropout_key)
        states = self.contextualise(batch, dropout)
        rate = self.settings.label_layer_dropout
        states = dropout.features(states, batch.sentence_ids[:, None], rate)
        statuses, attributes = split_labels(self.labels)
        logits = nn.Dense(2 * len(statuses) + len(attributes), name="output")(states)
        logits, log_odds = jnp.split(logits, [2 * len(statuses)], axis=-1)
        parts = [jax.nn.log_softmax(part(logits)) for part in (status_scores, cue_scores)]
        return jnp.concatenate([*parts, log_odds], axis=-1)

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the cross-entropy of the labelled words. A term counts once, however long."""
        count = len(split_labels(self.labels)[0])
        scores, log_odds = jnp.split(self(batch, dropout_key), [2 * count], axis=-1)
        mask = word_mask(batch)
        statuses, attributes = jnp.split(batch.targets / 100, [count], axis=-1)
        statuses = (1 - _LABEL_SMOOTHING) * statuses + _LABEL_SMOOTHING / count
        sizes = batch.token_features["sizes"]
        weights = mask * (sizes > 0) / jnp.maximum(sizes, 1)
        cues = jax.nn.one_hot(batch.token_features["cues"], count)  # 0 if unlabelled.
        status_loss = -jnp.sum(statuses * status_scores(scores) * weights[..., None])
        cue_loss = -jnp.sum(cues * cue_scores(scores) * mask[..., None])
        losses = jax.nn.softplus(log_odds) - attributes * log_odds
        attribute_loss = jnp.sum(losses * (attributes >= 0) * weights[..., None])
        return status_loss + _CUE_LOSS_WEIGHT * cue_loss + attribute_loss


class StatusTagger(Model):
    """The status tagger without its weights. A row is a `Passage`."""

    system = "status_tagger"
    network_class = StatusNetwork
    heeds_roots = True

    def extended(
        self, sentences: Sequence[Sentence], min_count: int, word_min_count: int = 1
    ) -> Self:
        """Returns this model with the words of some training passages, and with its labels.

        A new model learns the attributes that the passages have. An initial one keeps its own.
        """
        terms = (term for x in sentences if isinstance(x, Passage) for term in x.terms)
        labelled = {name for term in terms for name, _ in term.attributes + term.soft_labels}
        labels = self.labels or (*STATUSES, *(name for name in ATTRIBUTES if name in labelled))
        if unknown := labelled.union(STATUSES).difference(labels):
            raise NegjaxError(
                f"The data has the label {min(unknown)}, but the initial model knows only "
                f"{', '.join(labels)}. Give --init_from=bundled, or leave that column out."
            )
        return replace(super().extended(sentences, min_count, word_min_count), labels=labels)

    def model_input(self, sentence: Sentence) -> Sentence:
        """Returns a passage, without its repeated heading if the model has never seen one."""
        if not isinstance(sentence, Passage):
            raise NegjaxError("This is only a model's status tagger. Load the folder above it.")
        if sentence.heading and self.vocabulary.indexes["forms"][HEADING_END] == UNKNOWN_ID:
            return replace(sentence, tokens=sentence.tokens[sentence.heading :], heading=0)
        return sentence

    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Encodes passages as arrays, with their labels if they have any."""
        corpus = Corpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)
        labelled = [row for row in rows if isinstance(row, Passage) and row.terms]
        # Without labels too, the arrays must have the same structure, for the same programs.
        labels = np.zeros((corpus.lengths.sum() - len(rows), 2 + len(self.labels)), np.int32)
        if rows and len(labelled) == len(rows):
            labels[:] = [word for passage in labelled for word in passage.labels(self.labels)]
        corpus.set_token_targets(labels[:, 2:], cues=labels[:, 0], sizes=labels[:, 1])
        return corpus

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Returns each word's likeliest status, and all its scores."""
        statuses = outputs[..., : len(self._labels[0])].argmax(axis=-1)
        return Decision(statuses.astype(jnp.int8), outputs)

    def decode(self, decision: Decision, row: Sentence) -> Any:
        """Returns the scores of a passage's own words, [words, 2 L + A]."""
        return decision.scores[1 + cast(Passage, row).heading : len(row.forms) + 1]

    def annotate(self, sentence: Sentence, decoded: Sequence[Any]) -> Sentence:
        """Returns the passage with its words' scores."""
        statuses, attributes = self._labels
        width = 2 * len(statuses)
        log_odds = dict(zip(attributes, decoded[0][:, width:].T, strict=True))
        return changed(sentence, scores=decoded[0][:, :width], attribute_scores=log_odds)

    @functools.cached_property
    def _labels(self) -> tuple[list[str], list[str]]:
        return split_labels(self.labels)


def load(folder: Path, ensemble: bool, precision: str) -> NeuralResolver:
    """Loads the tagger in the `statuses` subfolder of a model."""
    return NeuralResolver(folder, [StatusTagger], ensemble, precision)
