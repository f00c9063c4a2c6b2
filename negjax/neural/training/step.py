"""One optimiser step for one seed, on one device's share of the batch."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from negjax.config import TrainingSettings
from negjax.neural.inputs.corpus import Batch
from negjax.neural.networks.graph_parser import GraphParser
from negjax.neural.parallel import DEVICE_AXIS, Tree


class State(NamedTuple):
    """All that changes during training."""

    params: Tree
    optimiser: Tree
    key: Array  # As raw data, which can be saved.


def make_optimiser(settings: TrainingSettings) -> optax.GradientTransformation:
    """Adam after clipping, with L2 added to the gradient as PyTorch does."""
    if settings.adam_beta1:
        adam = optax.scale_by_adam(settings.adam_beta1, settings.adam_beta2)
    else:  # The same updates, without storing a mean gradient that is just the last one.
        adam = optax.scale_by_rms(settings.adam_beta2, eps_in_sqrt=False, bias_correction=True)
    return optax.chain(
        optax.clip_by_global_norm(settings.gradient_clip),
        optax.add_decayed_weights(settings.l2),
        adam,
        optax.scale_by_learning_rate(settings.learning_rate),
    )


def initial_state(
    network: GraphParser, optimiser: optax.GradientTransformation, example: Batch, seed: Array
) -> State:
    """The state that a seed starts from."""
    weights_key, dropout_key = jax.random.split(jax.random.key(seed))
    params = network.init(weights_key, example)["params"]
    return State(params, optimiser.init(params), jax.random.key_data(dropout_key))


def train_step(
    network: GraphParser,
    optimiser: optax.GradientTransformation,
    pairs_per_step: float,
    state: State,
    batch: Batch,
) -> tuple[State, Array]:
    """The next state, and the loss, which is NaN if the gradient is not finite.

    The loss is divided by the mean number of pairs in a step, not by this batch's own number,
    which would make a pair in a bucket of short sentences weigh far more than one among long ones.
    """
    key, next_key = jax.random.key_data(jax.random.split(jax.random.wrap_key_data(state.key)))

    def loss_of(params: Tree) -> Tree:
        total: Tree = network.apply({"params": params}, batch, key, method="loss")
        return total / pairs_per_step

    loss, gradients = jax.lax.psum(jax.value_and_grad(loss_of)(state.params), DEVICE_AXIS)
    updates, optimiser_state = optimiser.update(gradients, state.optimiser, state.params)
    params = optax.apply_updates(state.params, updates)
    loss = jnp.where(jnp.isfinite(optax.tree.norm(gradients)), loss, jnp.nan)
    return State(params, optimiser_state, next_key), loss
