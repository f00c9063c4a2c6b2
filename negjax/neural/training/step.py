"""One optimiser step for one seed, and the optimiser that the training settings describe."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from negjax.config import NetworkSettings, TrainingSettings
from negjax.neural.base import ENCODER, Trunk, split_frozen
from negjax.neural.data.corpus import Batch
from negjax.neural.layers.products import precision_scope
from negjax.neural.parallel import Tree

# Under vmap, the other generators that JAX may default to would make a seed depend on the first.
_GENERATOR = "threefry2x32"
_WARM_UP = 0.05  # The fraction of the steps that the linear schedule spends on warm-up.


class Average(NamedTuple):
    """The state of weight averaging: the running average, and the number of steps taken."""

    weights: Tree
    steps: Array


class State(NamedTuple):
    """The training state: the parameters that are not frozen, the optimiser's state and a key."""

    params: Tree
    optimiser: Tree
    key: Array  # As raw data, which can be saved.

    @property
    def weights(self) -> Tree:
        """The weights that are scored and saved: the running average if any, or else `params`."""
        last = self.optimiser[-1]
        return last.weights if isinstance(last, Average) else self.params


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner:
    """Initialises one seed's state, computes its gradient, and applies the update.

    The summed loss is divided by `items_per_step`, the mean number of items (pairs of nodes, or
    rows) in a step. Dividing by each batch's actual number would give a pair in a batch of short
    sentences far more weight than a pair in a batch of long ones.
    """

    network: Trunk
    settings: TrainingSettings
    steps: int  # In the whole run.
    items_per_step: float

    @functools.cached_property
    def optimiser(self) -> optax.GradientTransformation:
        """The optimiser that the settings describe."""
        return make_optimiser(self.settings, self.steps, self.network.settings)

    def with_traced(self, values: Mapping[str, Array]) -> Self:
        """Returns the learner for one member, given its values of the traced settings."""
        if not values:
            return self
        network = self.network.clone(settings=self.network.settings.with_unchecked(values))
        return replace(self, network=network, settings=self.settings.with_unchecked(values))

    def initial_state(self, example: Batch, seed: Array) -> State:
        """Returns the state that a seed starts from."""
        weights_key, dropout_key = jax.random.split(jax.random.key(seed, impl=_GENERATOR))
        params = self.network.init(weights_key, example)["params"]
        params, _ = split_frozen(self.network.settings, params)
        return State(params, self.optimiser.init(params), jax.random.key_data(dropout_key))

    def gradient(self, params: Tree, batch: Batch, key: Array | None) -> tuple[Array, Tree]:
        """Returns the loss on one device's shard of a batch, and the trained weights' gradient."""
        trained, frozen = split_frozen(self.network.settings, params)
        # Built-in layers take the key itself. Only a registered graph layer uses this stream.
        rngs = {} if key is None else {"dropout": jax.random.wrap_key_data(key, impl=_GENERATOR)}

        def loss_of(trained: Tree) -> Tree:
            total: Tree = self.network.apply(
                {"params": trained | frozen}, batch, key, method="loss", rngs=rngs
            )
            return total / self.items_per_step

        with precision_scope(self.settings.precision):
            return jax.value_and_grad(loss_of)(trained)

    @staticmethod
    def dropout_key(state_key: Array) -> Array:
        """Returns the key for the next step's dropout masks."""
        return _split(state_key)[0]

    def update(self, state: State, loss: Array, gradients: Tree) -> tuple[State, Array]:
        """Returns the updated state and the loss, which is NaN if the gradient is not finite."""
        with jax.named_scope("optimiser"):
            updates, optimiser = self.optimiser.update(gradients, state.optimiser, state.params)
            params = optax.apply_updates(state.params, updates)
        loss = jnp.where(jnp.isfinite(optax.tree.norm(gradients)), loss, jnp.nan)
        return State(params, optimiser, _split(state.key)[1]), loss


def _split(key: Array) -> Array:
    return jax.random.key_data(jax.random.split(jax.random.wrap_key_data(key, impl=_GENERATOR)))


def make_optimiser(
    settings: TrainingSettings, steps: int, network: NetworkSettings | None = None
) -> optax.GradientTransformation:
    """Builds the optimiser: gradient clipping, L2 added to the gradient as in PyTorch, and Adam.

    The order of the chain numbers the optimiser's state in checkpoints, so it must not change.
    """
    if settings.adam_beta1:
        adam = optax.scale_by_adam(settings.adam_beta1, settings.adam_beta2)
    else:  # With beta1 = 0 this gives Adam's updates, without storing the first moment.
        adam = optax.scale_by_rms(settings.adam_beta2, eps_in_sqrt=False, bias_correction=True)
    warm_up_steps = max(round(_WARM_UP * steps), 1)

    def linear(step: Array) -> Array:
        decay = (steps - step) / (steps - warm_up_steps + 1)
        return settings.learning_rate * jnp.minimum((step + 1) / warm_up_steps, decay)

    rate = linear if settings.schedule == "linear" else settings.learning_rate
    transforms = [
        optax.clip_by_global_norm(settings.gradient_clip),
        optax.add_decayed_weights(settings.l2),
        adam,
        optax.scale_by_learning_rate(rate),
    ]
    if network and network.encoder and network.finetune:
        transforms += [optax.stateless(lambda updates, _: _with_encoder_rates(updates, settings))]
    if settings.averaging:
        transforms += [keep_average(settings.averaging)]
    return optax.chain(*transforms)


def _with_encoder_rates(updates: Tree, settings: TrainingSettings) -> Tree:
    """Rescales the encoder's updates for layer-wise learning-rate decay.

    The top layer gets the encoder's learning rate. Each layer below it, and finally the embeddings,
    gets `layer_decay` times the rate of the one above.
    """
    layers = updates[ENCODER]["layers"]
    depths = np.arange(len(jax.tree.leaves(layers)[0]), -1, -1, dtype=np.float32)
    scales = settings.encoder_learning_rate / settings.learning_rate * settings.layer_decay**depths
    encoder = jax.tree.map(lambda x: x * scales[0], updates[ENCODER])
    encoder["layers"] = jax.tree.map(
        lambda x: x * scales[1:].reshape(-1, *[1] * (x.ndim - 1)), layers
    )
    return updates | {ENCODER: encoder}


def keep_average(fraction: float) -> optax.GradientTransformation:
    """Keeps a running average of the weights (Shamir and Zhang 2013). The updates are unchanged.

    The average covers roughly the latest `fraction` of the steps so far. A fixed decay, as in
    `optax.ema`, would need a different value for each length of run.
    """

    def init(params: Tree) -> Average:
        return Average(jax.tree.map(jnp.zeros_like, params), jnp.zeros((), jnp.int32))

    def update(updates: Tree, state: Tree, params: Tree = None) -> tuple[Tree, Average]:
        latest = optax.apply_updates(params, updates)
        step_size = 1 / (1 + fraction * state.steps)
        average = optax.incremental_update(latest, state.weights, step_size)
        return updates, Average(average, state.steps + 1)

    return optax.GradientTransformation(init, update)
