"""What every network does first: from a batch to a state for each node."""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from negjax.config import NetworkSettings
from negjax.neural.data.corpus import Batch
from negjax.neural.data.vocabulary import Index
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.embeddings import CharacterEmbedding, TypeEmbedding
from negjax.neural.layers.graphs import GraphConvolution, scaled_attention, sum_of_heads
from negjax.neural.layers.lstm import BiLstm
from negjax.neural.layers.transformer import Architecture, Transformer

ENCODER = "encoder"  # The name of the pretrained weights.


class Trunk(nn.Module):
    """Embeddings and the encoder side by side, then the BiLSTM, then the graph layers."""

    settings: NetworkSettings
    indexes: Mapping[str, Index]
    architecture: Architecture | None = None
    lstm_unroll: int = 1

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """The loss, summed over the batch."""
        raise NotImplementedError

    @nn.nowrap
    def states(
        self, batch: Batch, dropout: Dropout, more: Sequence[Array] = (), marks: Array | None = None
    ) -> Array:
        """[B, N, D]. `more` inputs join the embeddings, and `marks` are added to the encoder's."""
        states = self.contextualise(batch, dropout, more, marks)
        return self.with_graph_features(states, batch.graphs, batch.mask)

    @nn.nowrap
    def contextualise(
        self, batch: Batch, dropout: Dropout, more: Sequence[Array] = (), marks: Array | None = None
    ) -> Array:
        """The states before any graph layer, [B, N, D]."""
        s, parts = self.settings, [*self._embed(batch, dropout), *more]
        if self.architecture:
            parts.append(self._encode(self.architecture, batch, dropout, marks))
        states = jnp.concatenate(parts, axis=-1)
        if s.lstm_layers:
            rates = s.lstm_input_dropout, s.lstm_recurrent_dropout
            drop_units = s.recurrent_dropout_mask == "units"
            lstm = BiLstm(
                s.lstm_layers, s.lstm_size, *rates, self.lstm_unroll, drop_units, name="lstm"
            )
            states = lstm(states, batch.mask, batch.sentence_ids, dropout)
        return states

    @nn.nowrap
    def with_graph_features(self, states: Array, graphs: Mapping[str, Array], mask: Array) -> Array:
        """The states, and beside them what the graph layers draw from some graphs, [B, N, N]."""
        features = [states]
        # Syntax and semantics share a layer, and add up. Cues get their own, to stay distinct.
        for name, kinds in (("graphs", ("syntax", "semantics")), ("cues", ("cues",))):
            if present := [graphs[kind] for kind in kinds if kind in graphs]:
                features.append(self._graph_features(name, present, states, mask))
        return jnp.concatenate(features, axis=-1)

    @nn.nowrap
    def _encode(
        self, architecture: Architecture, batch: Batch, dropout: Dropout, marks: Array | None
    ) -> Array:
        """Gives each node the mean of its subwords' states."""
        vectors, mask, nodes, shares = batch.subwords
        rows, windows, length = mask.shape
        belongs = jax.nn.one_hot(nodes, batch.mask.shape[1], dtype=vectors.dtype)
        if marks is not None:
            vectors += jnp.einsum("bwpn,bnf->bwpf", belongs, marks)
        # A first window has its sentence's id, so that its dropout is the same in any bucket.
        ids = batch.sentence_ids[:, None] + jnp.arange(windows) * 1_000_003
        encoder = Transformer(architecture, self.settings.encoder_dropout, name=ENCODER)
        flat = vectors.reshape(rows * windows, length, -1), mask.reshape(-1, length), ids.ravel()
        states = encoder(*flat, dropout).reshape(vectors.shape)
        return jnp.einsum("bwpn,bwpf->bnf", belongs * shares[..., None], states)

    @nn.nowrap
    def _embed(self, batch: Batch, dropout: Dropout) -> list[Array]:
        s = self.settings
        parts = []
        for name, ids in sorted(batch.columns.items()):
            types = len(self.indexes[name])
            embedding = TypeEmbedding(
                types, s.embedding_size, s.embedding_dropout, s.dropped_vector, name=name
            )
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
                type_dropout=s.char_type_dropout,
                dropped_vector=s.dropped_vector,
                drop_units=s.recurrent_dropout_mask == "units",
                convolution=s.char_convolution,
                unroll=self.lstm_unroll,
                name="characters",
            )
            parts.append(characters(batch.spelling, dropout))
        return [*parts, batch.vectors]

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
