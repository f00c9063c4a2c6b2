"""LSTM layers, with variational dropout and DropConnect."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array

from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.recurrence import LstmTuning, Weights, run_lstms


class Lstm(nn.Module):
    """R left-to-right LSTMs side by side, each with its own weights and input."""

    size: int
    recurrent_dropout: float
    tuning: LstmTuning = LstmTuning()
    drop_units: bool = False  # Recurrent dropout drops hidden units, and not single weights.

    @nn.compact
    def __call__(self, inputs: Array, carries: Array, dropout: Dropout) -> Array:
        """Runs the LSTMs: [R, T, B, D] -> [R, T, B, size].

        `carries`, [R, T, B], is false where a sequence starts, which resets the state.
        """
        num_lstms = inputs.shape[0]
        gates_size = 4 * self.size
        uniform = nn.initializers.lecun_uniform(batch_axis=0)
        recurrent = self.param("recurrent", uniform, (num_lstms, self.size, gates_size))
        drop = dropout.units if self.drop_units else dropout.weights
        weights = Weights(
            input=self.param("input", uniform, (num_lstms, inputs.shape[-1], gates_size)),
            recurrent=drop(recurrent, self.recurrent_dropout),
            bias=self.param("bias", nn.initializers.zeros, (num_lstms, gates_size)),
        )
        return run_lstms(weights, inputs, carries[..., None].astype(inputs.dtype), self.tuning)


class BiLstm(nn.Module):
    """A stack of bidirectional LSTMs."""

    layers: int
    size: int
    input_dropout: float
    recurrent_dropout: float
    tuning: LstmTuning = LstmTuning()
    drop_units: bool = False  # Recurrent dropout drops hidden units, and not single weights.

    @nn.compact
    def __call__(
        self,
        inputs: Array,
        mask: Array,
        sentence_ids: Array,
        dropout: Dropout,
        starts: Array | bool = False,
    ) -> Array:
        """[B, N, D], [B, N], [B] -> [B, N, 2 * size], zero at padding.

        No state passes between a node that `starts` a sentence, [B, N], and the one before it.
        """
        states = inputs.swapaxes(0, 1)
        is_real = mask.T
        # The backward LSTM reads the padding first, so a state is carried on only from a real node.
        is_joined = (is_real & ~jnp.broadcast_to(starts, mask.shape).T)[1:]
        carries = jnp.pad(jnp.stack([is_joined, is_joined[::-1]]), ((0, 0), (1, 0), (0, 0)))
        for layer in range(self.layers):
            states = dropout.features(states, sentence_ids, self.input_dropout)
            lstm = Lstm(
                self.size,
                self.recurrent_dropout,
                self.tuning,
                self.drop_units,
                name=f"layer_{layer}",
            )
            forward, backward = lstm(jnp.stack([states, states[::-1]]), carries, dropout)
            states = jnp.concatenate([forward, backward[::-1]], axis=-1)
        return states.swapaxes(0, 1) * mask[..., None]
