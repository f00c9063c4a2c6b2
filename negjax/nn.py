"""Flax (Linen) layers for use in other models, and the parameters and arc scores of trained ones.

The layers take plain arrays. `B` counts sentences, `N` nodes, `D` features and `L` labels, and
every arc matrix is indexed `[head, dependent]`. Dropout draws from the usual `dropout` RNG stream.
The layers compute what negjax's parsers do, and have the same parameter names.
"""

import jax
import jax.numpy as jnp
from flax import linen
from flax.core import DenyList
from jax import Array

from negjax.config import NetworkSettings
from negjax.errors import SettingsError
from negjax.neural.analysis import ARC_LABELS, TrainedParser
from negjax.neural.layers import biaffine, lstm
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.graphs import (
    GraphConvolution,
    ScaledAttention,
    SumOfHeads,
    build_graph_layer,
    register_graph_layer,
)
from negjax.neural.layers.recurrence import LstmTuning

__all__ = [
    "ARC_LABELS",
    "BiLstm",
    "Biaffine",
    "GraphConvolution",
    "GraphParser",
    "ScaledAttention",
    "SumOfHeads",
    "TrainedParser",
    "register_graph_layer",
]


class BiLstm(linen.Module):
    """A stack of bidirectional LSTMs, with variational dropout and DropConnect.

    Its gradient is written by hand for speed, so it supports `jax.grad` and `jax.vmap`, but not
    forward-mode differentiation such as `jax.jvp`.

    Attributes:
        size: The size of the state in each direction.
        layers: The number of layers.
        input_dropout: The dropout rate on each layer's input. A sentence has one mask, which all
            its time steps share.
        recurrent_dropout: The DropConnect rate on the hidden-to-hidden weights.
        unroll: The number of time steps in one iteration of the compiled loop. It changes only the
            speed. negjax uses 1 on a CPU and 4 on an accelerator.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from negjax import nn
        >>> layer = nn.BiLstm(size=4, input_dropout=0.3)
        >>> inputs, mask = jnp.ones((1, 3, 8)), jnp.array([[True, True, False]])
        >>> variables = jax.jit(layer.init)(jax.random.key(0), inputs, mask)
        >>> jax.jit(layer.apply)(variables, inputs, mask, rngs={"dropout": jax.random.key(1)}).shape
        (1, 3, 8)
    """

    size: int = NetworkSettings.lstm_size
    layers: int = 1
    input_dropout: float = 0.0
    recurrent_dropout: float = 0.0
    unroll: int = 1

    @linen.compact
    def __call__(
        self, inputs: Array, mask: Array | None = None, *, deterministic: bool | None = None
    ) -> Array:
        """Runs the LSTMs.

        Args:
            inputs: The sequences, [B, N, D].
            mask: A boolean array, [B, N], that is false at padding. By default nothing is padding.
            deterministic: Whether to turn dropout off. By default, dropout is on exactly when the
                module is given a `dropout` RNG stream.

        Returns:
            The forward and the backward states, concatenated: [B, N, 2 * size]. Padding gets zeros.

        Raises:
            NegjaxError: If a dropout rate is not at least 0 and below 1.
        """
        stack = lstm.BiLstm(
            self.layers,
            self.size,
            self.input_dropout,
            self.recurrent_dropout,
            LstmTuning(self.unroll),
        )
        linen.share_scope(self, stack)
        dropout = _dropout(self, deterministic, self.input_dropout, self.recurrent_dropout)
        return stack(inputs, _mask_of(inputs, mask), jnp.arange(len(inputs)), dropout)


class Biaffine(linen.Module):
    """The biaffine scorer of Dozat and Manning (2018): `h U d + h u + d v + b` for each label.

    All its parameters start at zero. The full `U` is the parameter `tensor`, [D, L, D], divided by
    `sqrt(D)`, which keeps Adam's first steps small.

    Attributes:
        num_labels: The number of scores for each pair of a head and a dependent.
        diagonal: Give each label a diagonal matrix `U`, and not a full one.
        use_bias: Include the linear terms and the bias. Without them the score is `h U d`.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from negjax import nn
        >>> scorer, states = nn.Biaffine(num_labels=5), jnp.ones((1, 3, 8))
        >>> variables = jax.jit(scorer.init)(jax.random.key(0), states, states)
        >>> jax.jit(scorer.apply)(variables, states, states).shape
        (1, 3, 3, 5)
    """

    num_labels: int = 1
    diagonal: bool = False
    use_bias: bool = True

    @linen.compact
    def __call__(self, heads: Array, dependents: Array) -> Array:
        """Scores every pair.

        Args:
            heads: Each node's vector as a head, [B, N, D].
            dependents: Each node's vector as a dependent, [B, N, D].

        Returns:
            The scores, [B, N, N, num_labels], indexed `[sentence, head, dependent, label]`.
        """
        scorer = biaffine.Biaffine((0.0,) * self.num_labels, self.diagonal, self.use_bias)
        linen.share_scope(self, scorer)
        return scorer(heads, dependents)


class GraphParser(linen.Module):
    """The network of Kurtz et al. (2020) above the embeddings: BiLSTM, graph layer and scorer.

    The defaults are the paper's Table 1. You supply the embeddings, with any root node among them,
    and the loss. The paper's loss is the softmax cross-entropy of each pair, in which label 0 means
    that there is no arc.

    Attributes:
        num_labels: The number of labels, counting the one for no arc.
        lstm_layers: The number of BiLSTM layers.
        lstm_size: The size of the BiLSTM's state in each direction.
        graph_layer: `"gcn"`, `"sumoh"`, `"scatt"`, or a name given to `register_graph_layer`.
        gcn_levels: The number of levels of the GCN.
        gcn_size: The size of each level of the GCN.
        scorer_size: The size of the head and dependent vectors.
        diagonal: Give each label a diagonal matrix in the scorer.
        lstm_input_dropout: The dropout rate on each BiLSTM layer's input.
        lstm_recurrent_dropout: The DropConnect rate in the BiLSTM.
        label_layer_dropout: The dropout rate before the head and dependent layers.
        label_scorer_dropout: The dropout rate before the biaffine scorer.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from negjax import nn
        >>> parser = nn.GraphParser(num_labels=3, lstm_layers=1, lstm_size=4, scorer_size=4)
        >>> inputs, arcs = jnp.ones((1, 6, 8)), jnp.zeros((1, 6, 6))
        >>> variables = jax.jit(parser.init)(jax.random.key(0), inputs, arcs=arcs)
        >>> sorted(variables["params"])
        ['graphs', 'labels', 'lstm']
        >>> jax.jit(parser.apply)(variables, inputs, arcs=arcs).shape
        (1, 6, 6, 3)
    """

    num_labels: int = len(ARC_LABELS)
    lstm_layers: int = NetworkSettings.lstm_layers
    lstm_size: int = NetworkSettings.lstm_size
    graph_layer: str = NetworkSettings.graph_layer
    gcn_levels: int = NetworkSettings.gcn_levels
    gcn_size: int = NetworkSettings.gcn_size
    scorer_size: int = NetworkSettings.scorer_size
    diagonal: bool = NetworkSettings.diagonal
    lstm_input_dropout: float = NetworkSettings.lstm_input_dropout
    lstm_recurrent_dropout: float = NetworkSettings.lstm_recurrent_dropout
    label_layer_dropout: float = NetworkSettings.label_layer_dropout
    label_scorer_dropout: float = NetworkSettings.label_scorer_dropout

    @linen.compact
    def __call__(
        self,
        inputs: Array,
        mask: Array | None = None,
        arcs: Array | None = None,
        *,
        deterministic: bool | None = None,
    ) -> Array:
        """Scores every label for every pair of nodes.

        Args:
            inputs: An embedding for each node, [B, N, D].
            mask: A boolean array, [B, N], that is false at padding. By default nothing is padding.
            arcs: The adjacency matrix of an external graph such as a dependency tree, [B, N, N].
                Without it, the network has no graph layer.
            deterministic: Whether to turn dropout off. By default, dropout is on exactly when the
                module is given a `dropout` RNG stream.

        Returns:
            The logits, [B, N, N, num_labels]. Those of pairs with padding mean nothing.

        Raises:
            NegjaxError: If `graph_layer` is neither built in nor registered, or a dropout rate is
                not at least 0 and below 1.
        """
        mask = _mask_of(inputs, mask)
        encoder = BiLstm(
            size=self.lstm_size,
            layers=self.lstm_layers,
            input_dropout=self.lstm_input_dropout,
            recurrent_dropout=self.lstm_recurrent_dropout,
            name="lstm",
        )
        states = encoder(inputs, mask, deterministic=deterministic)
        if arcs is not None:
            settings = NetworkSettings(
                graph_layer=self.graph_layer, gcn_levels=self.gcn_levels, gcn_size=self.gcn_size
            )
            adjacency = arcs.astype(states.dtype)

            def graph_features(_: linen.Module) -> Array:
                return build_graph_layer(settings, "graphs")(adjacency, states, mask)

            # A registered layer takes the presence of a `dropout` stream to mean training.
            streams = DenyList("dropout") if deterministic else True
            features = linen.map_variables(graph_features, (), rngs=streams)(self)
            states = jnp.concatenate([states, features], axis=-1)
        scorer = biaffine.PairScorer(
            size=self.scorer_size,
            prior=(0.0,) * self.num_labels,
            diagonal=self.diagonal,
            layer_dropout=self.label_layer_dropout,
            scorer_dropout=self.label_scorer_dropout,
            name="labels",
        )
        dropout = _dropout(self, deterministic, self.label_layer_dropout, self.label_scorer_dropout)
        return scorer(states, jnp.arange(len(inputs)), dropout)


def _mask_of(inputs: Array, mask: Array | None) -> Array:
    return jnp.ones(inputs.shape[:2], bool) if mask is None else jnp.asarray(mask, bool)


def _dropout(module: linen.Module, deterministic: bool | None, *rates: float) -> Dropout:
    """Seeds negjax's dropout masks from a module's `dropout` stream."""
    for rate in rates:
        if not 0 <= rate < 1:
            raise SettingsError(f"A dropout rate is {rate}, but must be at least 0 and below 1.")
    if deterministic is None:
        deterministic = not module.has_rng("dropout")
    if deterministic or not any(rates):
        return Dropout()
    return Dropout(jax.random.bits(module.make_rng("dropout"), (2,), jnp.uint32))
