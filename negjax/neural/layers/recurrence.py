"""The LSTM as a function, arranged so that as little as possible runs step by step.

The input projections, and in the gradient everything to do with weights, are single products
outside the loop. Axis `R` holds independent LSTMs, such as two directions, which share that loop.
Gates lie along the last axis in PyTorch's order: input, forget, candidate, output.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax


class Weights(NamedTuple):
    """The weights of R LSTMs with states of size H."""

    input: Array  # [R, D, 4H]
    recurrent: Array  # [R, H, 4H]
    bias: Array  # [R, 4H]


class _Trace(NamedTuple):
    """What each step computed: [R, T, B, 4H], then [R, T, B, H] twice."""

    gates: Array
    memories: Array
    states: Array


_Saved = tuple[Weights, Array, Array, _Trace]


def _at(sequence: Array, time: Array) -> Array:
    return lax.dynamic_index_in_dim(sequence, time, axis=1, keepdims=False)


def _put(sequence: Array, time: Array, value: Array) -> Array:
    return lax.dynamic_update_index_in_dim(sequence, value, time, axis=1)


def _activate(logits: Array) -> Array:
    """All four gates with one tanh, since sigmoid(x) = tanh(x / 2) / 2 + 1 / 2."""
    scale = np.repeat(np.array([0.5, 0.5, 1, 0.5], logits.dtype), logits.shape[-1] // 4)
    return jnp.tanh(logits * scale) * scale + (1 - scale)


def _outer_sum(inputs: Array, d_logits: Array) -> Array:
    """[R, T, B, D], [R, T, B, 4H] -> [R, D, 4H]. XLA transposes the left one, here the smaller."""
    return lax.dot_general(inputs, d_logits, (((1, 2), (1, 2)), ((0,), (0,))))


def _forward(weights: Weights, inputs: Array, carries: Array) -> tuple[Array, _Saved]:
    # Indexing in place, where `lax.scan` would move time to the front, saves copying each array.
    def step(time: Array, loop: tuple[Array, Array, _Trace]) -> tuple[Array, Array, _Trace]:
        state, memory, trace = loop
        carry = _at(carries, time)
        recurrent = (state * carry) @ weights.recurrent
        gates = _activate(_at(trace.gates, time) + recurrent + weights.bias[:, None])
        write, keep, candidate, read = jnp.split(gates, 4, axis=-1)
        memory = keep * memory * carry + write * candidate
        state = read * jnp.tanh(memory)
        written = (
            _put(old, time, new) for old, new in zip(trace, (gates, memory, state), strict=True)
        )
        return state, memory, _Trace(*written)

    projected = jnp.einsum("rtbf,rfg->rtbg", inputs, weights.input)
    zeros = jnp.zeros((*inputs.shape[:-1], weights.recurrent.shape[1]), inputs.dtype)
    # Each step's gates take the place of its projected inputs.
    start = zeros[:, 0], zeros[:, 0], _Trace(projected, zeros, zeros)
    trace = lax.fori_loop(0, inputs.shape[1], step, start)[2]
    return trace.states, (weights, inputs, carries, trace)


def _backward(saved: _Saved, d_states: Array) -> tuple[Weights, Array, None]:
    weights, inputs, carries, trace = saved
    transposed = weights.recurrent.swapaxes(1, 2)
    last = inputs.shape[1] - 1

    def step(done: Array, loop: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        d_state, d_memory, d_logits = loop
        time = last - done
        carry = _at(carries, time)
        write, keep, candidate, read = jnp.split(_at(trace.gates, time), 4, axis=-1)
        before = _at(trace.memories, jnp.maximum(time - 1, 0)) * carry
        squashed = jnp.tanh(_at(trace.memories, time))
        d_state += _at(d_states, time)
        d_memory += d_state * read * (1 - squashed**2)
        by_gate = [
            d_memory * candidate * write * (1 - write),
            d_memory * before * keep * (1 - keep),
            d_memory * write * (1 - candidate**2),
            d_state * squashed * read * (1 - read),
        ]
        d_now = jnp.concatenate(by_gate, axis=-1)
        return (d_now @ transposed) * carry, d_memory * keep * carry, _put(d_logits, time, d_now)

    zeros = jnp.zeros_like(d_states[:, 0])
    d_logits = lax.fori_loop(0, last + 1, step, (zeros, zeros, jnp.zeros_like(trace.gates)))[2]
    previous = jnp.roll(trace.states, 1, axis=1) * carries
    d_weights = Weights(
        input=_outer_sum(inputs, d_logits),
        recurrent=_outer_sum(previous, d_logits),
        bias=d_logits.sum(axis=(1, 2)),
    )
    return d_weights, jnp.einsum("rtbg,rfg->rtbf", d_logits, weights.input), None


@jax.custom_vjp
def run_lstms(weights: Weights, inputs: Array, carries: Array) -> Array:
    """Runs R LSTMs from left to right: [R, T, B, D] -> [R, T, B, H].

    `carries` is [R, T, B, 1]. A step starts from the state before it where this is 1, and from
    zero where it is 0, as it must be at the first step.
    """
    return _forward(weights, inputs, carries)[0]


run_lstms.defvjp(_forward, _backward)
