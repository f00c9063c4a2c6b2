"""One optimiser step for one seed, and the optimiser that the training settings describe."""

from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from negjax.config import NetworkSettings, TrainingSettings
from negjax.neural.base import ENCODER, Trunk
from negjax.neural.data.corpus import Batch
from negjax.neural.parallel import Tree

PRECISIONS = {"native": "default", "float32": "highest", "bfloat16": "BF16_BF16_F32"}
_WARM_UP = 0.05  # The share of a linear schedule's steps in which the rate rises.


class Average(NamedTuple):
    """A running average of the weights, over so many steps."""

    weights: Tree
    steps: Array


class State(NamedTuple):
    """All that changes during training."""

    params: Tree
    optimiser: Tree
    key: Array  # As raw data, which can be saved.

    @property
    def weights(self) -> Tree:
        """What is scored and kept: the average if there is one, or else the latest."""
        last = self.optimiser[-1]
        return last.weights if isinstance(last, Average) else self.params


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner:
    """The mathematics of training.

    The loss is divided by the mean number of items (pairs, or rows) in a step. Each batch's own
    number would make a pair among short sentences weigh far more than one among long ones.
    """

    network: Trunk
    optimiser: optax.GradientTransformation
    items_per_step: float
    precision: str

    def initial_state(self, example: Batch, seed: Array) -> State:
        """The state that a seed starts from."""
        weights_key, dropout_key = jax.random.split(jax.random.key(seed))
        params = self.network.init(weights_key, example)["params"]
        return State(params, self.optimiser.init(params), jax.random.key_data(dropout_key))

    def gradient(self, params: Tree, batch: Batch, key: Array | None) -> tuple[Array, Tree]:
        """The loss on one device's shard of a batch, and its gradient."""
        # Built-in layers take the key itself. Only a registered graph layer uses this stream.
        rngs = {} if key is None else {"dropout": jax.random.wrap_key_data(key)}

        def loss_of(params: Tree) -> Tree:
            if ENCODER in params and not self.network.settings.finetune:
                params = params | {ENCODER: jax.lax.stop_gradient(params[ENCODER])}
            total: Tree = self.network.apply(
                {"params": params}, batch, key, method="loss", rngs=rngs
            )
            return total / self.items_per_step

        with jax.default_matmul_precision(PRECISIONS[self.precision]):
            return jax.value_and_grad(loss_of)(params)

    @staticmethod
    def dropout_key(state_key: Array) -> Array:
        """The key of the next step's dropout masks."""
        return _split(state_key)[0]

    def update(self, state: State, loss: Array, gradients: Tree) -> tuple[State, Array]:
        """The state after following a gradient, and the loss, or NaN if that is not finite."""
        with jax.named_scope("optimiser"):
            updates, optimiser = self.optimiser.update(gradients, state.optimiser, state.params)
            params = optax.apply_updates(state.params, updates)
        loss = jnp.where(jnp.isfinite(optax.tree.norm(gradients)), loss, jnp.nan)
        return State(params, optimiser, _split(state.key)[1]), loss


def _split(key: Array) -> Array:
    return jax.random.key_data(jax.random.split(jax.random.wrap_key_data(key)))


def make_optimiser(
    settings: TrainingSettings, steps: int, network: NetworkSettings | None = None
) -> optax.GradientTransformation:
    """Adam after clipping, with L2 added to the gradient as PyTorch does."""
    if settings.adam_beta1:
        adam = optax.scale_by_adam(settings.adam_beta1, settings.adam_beta2)
    else:  # The same updates, without storing a mean gradient that is just the last one.
        adam = optax.scale_by_rms(settings.adam_beta2, eps_in_sqrt=False, bias_correction=True)
    rising = max(round(_WARM_UP * steps), 1)

    def linear(done: Array) -> Array:
        falling = (steps - done) / (steps - rising + 1)
        return settings.learning_rate * jnp.minimum((done + 1) / rising, falling)

    parts = [
        optax.clip_by_global_norm(settings.gradient_clip),
        optax.add_decayed_weights(settings.l2),
        adam,
        optax.scale_by_learning_rate(
            linear if settings.schedule == "linear" else settings.learning_rate
        ),
    ]
    if network and network.encoder and network.finetune:
        parts.append(optax.stateless(lambda updates, _: _with_encoder_rates(updates, settings)))
    elif network and network.encoder:  # Its gradient is zero, and costs Adam no time or memory.
        parts = [optax.masked(optax.chain(*parts), lambda tree: {x: x != ENCODER for x in tree})]
    return optax.chain(*parts, *([keep_average(settings.averaging)] if settings.averaging else []))


def _with_encoder_rates(updates: Tree, settings: TrainingSettings) -> Tree:
    """Slows an encoder to its own rate at the top layer, and further at each one below."""
    layers = updates[ENCODER]["layers"]
    depths = np.arange(len(jax.tree.leaves(layers)[0]), -1, -1, dtype=np.float32)
    shares = settings.encoder_learning_rate / settings.learning_rate * settings.layer_decay**depths
    encoder = jax.tree.map(lambda x: x * shares[0], updates[ENCODER])
    encoder["layers"] = jax.tree.map(
        lambda x: x * shares[1:].reshape(-1, *[1] * (x.ndim - 1)), layers
    )
    return updates | {ENCODER: encoder}


def keep_average(memory: float) -> optax.GradientTransformation:
    """Changes no update, but averages the weights that they lead to (Shamir and Zhang 2013).

    The average reaches back about `memory` of the steps so far. A fixed decay, as in `optax.ema`,
    would need another value for each length of run.
    """

    def init(params: Tree) -> Average:
        return Average(jax.tree.map(jnp.zeros_like, params), jnp.zeros((), jnp.int32))

    def update(updates: Tree, state: Tree, params: Tree = None) -> tuple[Tree, Average]:
        latest, share = optax.apply_updates(params, updates), 1 / (1 + memory * state.steps)
        average = optax.incremental_update(latest, state.weights, share)
        return updates, Average(average, state.steps + 1)

    return optax.GradientTransformation(init, update)
