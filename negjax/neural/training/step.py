"""One optimiser step for one seed, on one device's share of the batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from negjax.neural.inputs.corpus import Batch
from negjax.neural.networks.trunk import ENCODER, Trunk
from negjax.neural.parallel import Tree
from negjax.neural.training.optimiser import Average

PRECISIONS = {"native": "default", "float32": "highest", "bfloat16": "BF16_BF16_F32"}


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
    sum_shares: Callable[[Tree], Tree]

    def initial_state(self, example: Batch, seed: Array) -> State:
        """The state that a seed starts from."""
        weights_key, dropout_key = jax.random.split(jax.random.key(seed))
        params = self.network.init(weights_key, example)["params"]
        return State(params, self.optimiser.init(params), jax.random.key_data(dropout_key))

    def gradient(self, params: Tree, batch: Batch, key: Array | None) -> tuple[Array, Tree]:
        """The loss on one device's share of a batch, and its gradient."""

        def loss_of(params: Tree) -> Tree:
            if ENCODER in params and not self.network.settings.finetune:
                params = params | {ENCODER: jax.lax.stop_gradient(params[ENCODER])}
            total: Tree = self.network.apply({"params": params}, batch, key, method="loss")
            return total / self.items_per_step

        with jax.default_matmul_precision(PRECISIONS[self.precision]):
            return jax.value_and_grad(loss_of)(params)

    def update(self, state: State, gradients: Tree) -> State:
        """The state after the optimiser has followed a gradient."""
        with jax.named_scope("optimiser"):
            updates, optimiser = self.optimiser.update(gradients, state.optimiser, state.params)
            return State(optax.apply_updates(state.params, updates), optimiser, state.key)

    def step(self, state: State, batch: Batch) -> tuple[State, Array]:
        """The next state, and the loss, which is NaN if the gradient is not finite."""
        key, next_key = jax.random.key_data(jax.random.split(jax.random.wrap_key_data(state.key)))
        loss, gradients = self.sum_shares(self.gradient(state.params, batch, key))
        loss = jnp.where(jnp.isfinite(optax.tree.norm(gradients)), loss, jnp.nan)
        return self.update(state, gradients)._replace(key=next_key), loss
