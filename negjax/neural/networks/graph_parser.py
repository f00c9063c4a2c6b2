"""The network of Kurtz, Oepen and Kuhlmann (2020), sections 4.2 and 4.3, and its loss."""

import math
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import optax
from flax import linen as nn
from jax import Array

from negjax.annotation.sentence import ROOT
from negjax.config import NetworkSettings
from negjax.neural.inputs.corpus import NONE, NUM_LABELS, Batch
from negjax.neural.inputs.vocabulary import Index
from negjax.neural.layers.biaffine import PairScorer, cross_entropy
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.embeddings import CharacterEmbedding, TypeEmbedding
from negjax.neural.layers.graphs import GraphConvolution, scaled_attention, sum_of_heads
from negjax.neural.layers.lstm import BiLstm


class GraphParser(nn.Module):
    """Scores every label for every pair of nodes.

    `label_counts` only sets where the scores start. Over 99% of pairs have no arc, and a network
    that is not told so spends its first epochs finding out.
    """

    settings: NetworkSettings
    indexes: Mapping[str, Index]
    label_counts: tuple[int, ...] = (1,) * NUM_LABELS

    @nn.compact
    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Scores, [B, N, N, L]. When factorised, NONE's is the log-odds of there being no arc."""
        s, dropout = self.settings, Dropout(dropout_key)
        lstm = BiLstm(
            s.lstm_layers, s.lstm_size, s.lstm_input_dropout, s.lstm_recurrent_dropout, name="lstm"
        )
        states = lstm(self._embed(batch, dropout), batch.mask, batch.sentence_ids, dropout)
        features = [states]
        # Syntax and semantics share a layer, and add up. Cues get their own, to stay distinct.
        for name, kinds in (("graphs", ("syntax", "semantics")), ("cues", ("cues",))):
            if graphs := [batch.graphs[kind] for kind in kinds if kind in batch.graphs]:
                features.append(self._graph_features(name, graphs, states, batch.mask))
        return self._score(jnp.concatenate(features, axis=-1), batch.sentence_ids, dropout)

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """The cross-entropy summed over the batch's pairs."""
        scores = self(batch, dropout_key)
        if self.settings.scorer == "joint":
            losses = cross_entropy(scores, batch.targets)
        else:
            arc = optax.sigmoid_binary_cross_entropy(scores[..., NONE], batch.targets == NONE)
            label = cross_entropy(scores[..., 1:], batch.targets - 1)
            share = self.settings.interpolation
            losses = (1 - share) * arc + share * label
        return jnp.sum(losses, where=self.candidates(batch))

    def probabilities(self, batch: Batch) -> Array:
        """A distribution over labels for each pair, [B, N, N, L]."""
        scores = self(batch)
        if self.settings.scorer == "joint":
            return jax.nn.softmax(scores)
        none = jax.nn.sigmoid(scores[..., :1])
        return jnp.concatenate([none, (1 - none) * jax.nn.softmax(scores[..., 1:])], axis=-1)

    @nn.nowrap
    def candidates(self, batch: Batch) -> Array:
        """The pairs that may have an arc, [B, N, N]. With gold cues, only a cue is a head."""
        heads = batch.graphs["cues"][:, ROOT] if self.settings.gold_cues else batch.mask
        dependents = batch.mask & (jnp.arange(batch.mask.shape[1]) != ROOT)
        return jnp.logical_and(heads[:, :, None], dependents[:, None, :])

    @nn.nowrap
    def _embed(self, batch: Batch, dropout: Dropout) -> Array:
        s = self.settings
        parts = []
        for name, ids in sorted(batch.columns.items()):
            types = len(self.indexes[name])
            embedding = TypeEmbedding(types, s.embedding_size, s.embedding_dropout, name=name)
            parts.append(embedding(ids, dropout))
        if s.characters:
            characters = CharacterEmbedding(
                characters=len(self.indexes["characters"]),
                character_size=s.char_embedding_size,
                lstm_size=s.char_lstm_size,
                size=s.embedding_size,
                input_dropout=s.char_input_dropout,
                recurrent_dropout=s.char_recurrent_dropout,
                output_dropout=s.char_output_dropout,
                name="characters",
            )
            parts.append(characters(batch.spelling, dropout))
        return jnp.concatenate([*parts, batch.vectors], axis=-1)

    @nn.nowrap
    def _graph_features(self, name: str, graphs: list[Array], states: Array, mask: Array) -> Array:
        s = self.settings
        matrices = [arcs.astype(states.dtype) for arcs in graphs]
        if s.graph_layer == "gcn":
            convolution = GraphConvolution(s.gcn_levels, s.gcn_size, name=name)
            outputs = [convolution(arcs, states) for arcs in matrices]
        elif s.graph_layer == "scatt":
            sharp = s.attention_scale == "sharp"
            outputs = [scaled_attention(arcs, states, mask, sharp) for arcs in matrices]
        else:
            outputs = [sum_of_heads(arcs, states) for arcs in matrices]
        return sum(outputs[1:], outputs[0])

    @nn.nowrap
    def _score(self, features: Array, sentence_ids: Array, dropout: Dropout) -> Array:
        s = self.settings

        def scores(name: str, prior: list[float], *rates: float) -> Array:
            scorer = PairScorer(s.scorer_size, tuple(prior), s.diagonal, *rates, name=name)
            return scorer(features, sentence_ids, dropout)

        prior = [math.log(count + 1) for count in self.label_counts]
        label_dropout = s.label_layer_dropout, s.label_scorer_dropout
        if s.scorer == "joint":
            return scores("labels", [p - prior[NONE] for p in prior], *label_dropout)
        odds = prior[NONE] - math.log(sum(self.label_counts[1:]) + 1)
        none = scores("arcs", [odds], s.arc_layer_dropout, s.arc_scorer_dropout)
        labels = scores("labels", [p - max(prior[1:]) for p in prior[1:]], *label_dropout)
        return jnp.concatenate([none, labels], axis=-1)
