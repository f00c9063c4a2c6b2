"""Graph layers, which draw features from an external graph (Kurtz et al. 2020, section 4.3).

Each is a Flax module that is called as `(arcs, states, mask)`. The adjacency matrix `arcs` is
[B, N, N], indexed `[head, dependent]`. `states` is [B, N, D], and `mask` is [B, N] and is false
at padding.
"""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from negjax.config import NetworkSettings
from negjax.errors import SettingsError
from negjax.neural.layers.products import dense, product


def sum_of_heads(arcs: Array, states: Array) -> Array:
    """Gives each node the sum of its heads' states: [B, N, N], [B, N, D] -> [B, N, D]."""
    return product(arcs.mT, states)


def scaled_attention(arcs: Array, states: Array, mask: Array, sharp: bool) -> Array:
    """Gives each node a weighted mean of the real nodes' states, in which its heads weigh most."""
    size = states.shape[-1]
    # The paper prints a division by sqrt(D), which leaves a 0/1 matrix nearly uniform. Its authors'
    # code multiplies by the root of one LSTM direction's size instead.
    scale = math.sqrt(size / 2) if sharp else 1 / math.sqrt(size)
    logits = jnp.where(mask[:, :, None], arcs * scale, jnp.finfo(jnp.float32).min)
    return sum_of_heads(jax.nn.softmax(logits, axis=1), states)


class SumOfHeads(nn.Module):
    """The paper's `sumoh`: each node gets the sum of its heads' states. It has no parameters.

    Example:
        >>> import jax.numpy as jnp
        >>> from negjax import nn
        >>> arcs = jnp.array([[[0, 1], [0, 0]]])  # Node 0 is the head of node 1.
        >>> nn.SumOfHeads().apply({}, arcs, jnp.array([[[5.0], [7.0]]])).tolist()
        [[[0.0], [5.0]]]
    """

    def __call__(self, arcs: Array, states: Array, mask: Array | None = None) -> Array:
        """Sums each node's heads.

        Args:
            arcs: The adjacency matrix, [B, N, N], indexed `[head, dependent]`.
            states: Each node's state, [B, N, D].
            mask: It is ignored, since padding has no arcs.

        Returns:
            The features of each node, [B, N, D].
        """
        return sum_of_heads(arcs, states)


class ScaledAttention(nn.Module):
    """The paper's `scatt`: each node attends to all nodes, and most to its heads.

    It has no parameters.

    Attributes:
        sharp: Multiply the adjacency matrix by `sqrt(D / 2)` before the softmax, as the authors'
            code does. Otherwise divide it by `sqrt(D)`, as the paper prints.

    Example:
        >>> import jax.numpy as jnp
        >>> from negjax import nn
        >>> arcs, mask = jnp.zeros((1, 2, 2)), jnp.ones((1, 2), bool)
        >>> nn.ScaledAttention().apply({}, arcs, jnp.array([[[5.0], [7.0]]]), mask).tolist()
        [[[6.0], [6.0]]]
    """

    sharp: bool = True

    def __call__(self, arcs: Array, states: Array, mask: Array) -> Array:
        """Averages the states for each node.

        Args:
            arcs: The adjacency matrix, [B, N, N], indexed `[head, dependent]`.
            states: Each node's state, [B, N, D].
            mask: A boolean array, [B, N], that is false at padding.

        Returns:
            The features of each node, [B, N, D].
        """
        return scaled_attention(arcs, states, mask, self.sharp)


class GraphConvolution(nn.Module):
    """The paper's `gcn`: each level combines a node's heads, its dependents and the node itself.

    Attributes:
        levels: The number of levels, and so how many arcs away a node can see.
        size: The size of each level's output.

    Example:
        >>> import jax, jax.numpy as jnp
        >>> from negjax import nn
        >>> layer = nn.GraphConvolution(levels=2, size=4)
        >>> arcs, states = jnp.zeros((1, 3, 3)), jnp.ones((1, 3, 8))
        >>> variables = jax.jit(layer.init)(jax.random.key(0), arcs, states)
        >>> jax.jit(layer.apply)(variables, arcs, states).shape
        (1, 3, 8)
    """

    levels: int = NetworkSettings.gcn_levels
    size: int = NetworkSettings.gcn_size

    @nn.compact
    def __call__(self, arcs: Array, states: Array, mask: Array | None = None) -> Array:
        """Applies all levels, and then a linear map back to the size of the states.

        Args:
            arcs: The adjacency matrix, [B, N, N], indexed `[head, dependent]`.
            states: Each node's state, [B, N, D].
            mask: It is ignored, since padding has no arcs.

        Returns:
            The features of each node, [B, N, D].
        """
        hidden = states
        for level in range(self.levels):
            projected = dense(3 * self.size, f"level_{level}", use_bias=False)(hidden)
            as_head, as_dependent, as_self = jnp.split(projected, 3, axis=-1)
            from_dependents = product(arcs, as_dependent)
            hidden = nn.relu(sum_of_heads(arcs, as_head) + from_dependents + as_self)
        return dense(states.shape[-1], "output")(hidden)


# Each function builds a layer from the network's settings and the layer's name in the parameters.
_BUILT_IN: dict[str, Callable[[NetworkSettings, str], nn.Module]] = {
    "gcn": lambda s, name: GraphConvolution(s.gcn_levels, s.gcn_size, name=name),
    "sumoh": lambda s, name: SumOfHeads(name=name),
    "scatt": lambda s, name: ScaledAttention(s.attention_scale == "sharp", name=name),
}
registered_layers: dict[str, type[nn.Module]] = {}


def register_graph_layer(name: str, layer: type[nn.Module]) -> None:
    """Makes your own graph layer available as `graph_layer=name`.

    The layer then trains for any number of seeds, and is saved and loaded like a built-in one. A
    model stores only the name, so register the layer in every program that loads the model.
    Registering a name again replaces the layer.

    Args:
        name: The value of the `graph_layer` setting that selects the layer.
        layer: A Flax module class that can be built with no arguments. It is called as
            `(arcs, states, mask)`, with a float adjacency matrix [B, N, N] indexed
            `[head, dependent]`, the BiLSTM's states [B, N, D], and a boolean mask [B, N] that is
            false at padding. It returns [B, N, any width]. Its only variables may be `params`. It
            has a `dropout` RNG stream in training alone, so `self.has_rng("dropout")` tells
            training from prediction.

    Raises:
        NegjaxError: If the name is that of a built-in layer, or `layer` is not a module class.

    Example:
        >>> import flax.linen
        >>> from negjax import nn
        >>> class SumOfDependents(flax.linen.Module):
        ...     def __call__(self, arcs, states, mask):
        ...         return arcs @ states
        >>> nn.register_graph_layer("sumod", SumOfDependents)
    """
    if name in _BUILT_IN:
        raise SettingsError(f"The graph layer {name!r} is built in. Choose another name.")
    if not (isinstance(layer, type) and issubclass(layer, nn.Module)):
        raise SettingsError(
            f"The graph layer {name!r} must be a subclass of flax.linen.Module. Give the class "
            "itself, and not an instance of it."
        )
    registered_layers[name] = layer


def check_graph_layer(name: str) -> None:
    """Raises an error that names a graph layer, unless it is built in or registered."""
    if name not in _BUILT_IN and name not in registered_layers:
        raise SettingsError(
            f"--graph_layer is {name!r}, but must be one of "
            f"{', '.join([*_BUILT_IN, *registered_layers])}. If it is your own layer, first call "
            f"negjax.nn.register_graph_layer({name!r}, YourLayer)."
        )


def build_graph_layer(settings: NetworkSettings, name: str) -> nn.Module:
    """Builds the layer that `--graph_layer` selects. Its parameters are stored under `name`."""
    check_graph_layer(settings.graph_layer)
    if settings.graph_layer in _BUILT_IN:
        return _BUILT_IN[settings.graph_layer](settings, name)
    return registered_layers[settings.graph_layer](name=name)
