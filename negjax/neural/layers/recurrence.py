"""The LSTM recurrence and its gradient, arranged so that little has to run step by step.

The input projections and the gradients of the weights are single matrix products outside the loop
over time. Axis `R` holds independent LSTMs, such as the two directions, which share that loop.
Gates lie along the last axis in PyTorch's order: input, forget, candidate, output. A name that
starts with `d_` is the gradient of the loss with respect to that value.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap


class Weights(NamedTuple):
    """The weights of R LSTMs with states of size H."""

    input: Array  # [R, D, 4H]
    recurrent: Array  # [R, H, 4H]
    bias: Array  # [R, 4H]


class _Residuals(NamedTuple):
    """The values that the forward pass saves at each time step for the backward pass.

    The activations are the four gates and the previous cell, each [R, T, B, H]. An unrolled loop
    concatenates them into one array, which an accelerator writes with one kernel. On a CPU they
    stay separate, because it reads slices of a concatenated array several times more slowly.
    """

    activations: tuple[Array, ...]
    states: Array  # [R, T, B, H]


_Saved = tuple[Weights, Array, Array, _Residuals]


def _scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    carry: Any,
    inputs: Any,
    outputs: Any,
    unroll: int,
    reverse: bool = False,
) -> Any:
    """Like `lax.scan`, but scans axis 1, and writes its results over the arrays in `outputs`.

    `lax.scan` would move time to the front, which copies every array. Each iteration of this loop
    takes `unroll` steps, and writes their results as one slice.
    """
    length = jax.tree.leaves(inputs)[0].shape[1]
    along_time: dict[str, Any] = {"axis": 1, "allow_negative_indices": False}

    def take_steps(start: Array | int, count: int, carry: Any, outputs: Any) -> tuple[Any, Any]:
        results: list[Any] = [None] * count
        for offset in reversed(range(count)) if reverse else range(count):
            read = partial(
                lax.dynamic_index_in_dim, index=start + offset, keepdims=False, **along_time
            )
            carry, results[offset] = step(carry, jax.tree.map(read, inputs))
        stacked = jax.tree.map(lambda *steps: jnp.stack(steps, axis=1), *results)
        write = partial(lax.dynamic_update_slice_in_dim, start_index=start, **along_time)
        return carry, jax.tree.map(write, outputs, stacked)

    def iteration(done: Array, loop: tuple[Any, Any]) -> tuple[Any, Any]:
        start = length - (done + 1) * unroll if reverse else done * unroll
        return take_steps(start, unroll, *loop)

    iterations, rest = divmod(length, unroll)
    if iterations:
        carry, outputs = lax.fori_loop(0, iterations, iteration, (carry, outputs))
    if rest:
        carry, outputs = take_steps(0 if reverse else length - rest, rest, carry, outputs)
    return outputs


def _gates(*terms: Array) -> tuple[Array, Array, Array, Array]:
    """Returns the four gates, whose logits are the sum of `terms`.

    The terms are split by gate before they are summed, so that a GPU needs only one kernel for
    everything after a step's matrix product.
    """

    def sigmoid(x: Array) -> Array:  # XLA's tanh is quicker than its exponential and a division.
        return jnp.tanh(x * 0.5) * 0.5 + 0.5

    by_gate = zip(*(jnp.split(term, 4, axis=-1) for term in terms), strict=True)
    input_gate, forget_gate, candidate, output_gate = (sum(x[1:], x[0]) for x in by_gate)
    return sigmoid(input_gate), sigmoid(forget_gate), jnp.tanh(candidate), sigmoid(output_gate)


def _outer_sum(inputs: Array, d_logits: Array) -> Array:
    """Sums outer products over time and batch: [R, T, B, D], [R, T, B, 4H] -> [R, D, 4H].

    XLA transposes the left operand, so the smaller array is on the left.
    """
    return lax.dot_general(inputs, d_logits, (((1, 2), (1, 2)), ((0,), (0,))))


def _vmap_as_more_lstms(function: Callable[..., Any]) -> Callable[..., Any]:
    """Makes `vmap` fold its axis into `R`, since the LSTMs of other seeds are just more LSTMs.

    JAX's default batching rule would turn every slice in the loop into a gather or a scatter, which
    takes longer to compile and doubles the number of kernels.
    """
    wrapped = custom_vmap(function)

    @wrapped.def_vmap
    def rule(size: int, is_batched: Any, *arguments: Any) -> tuple[Any, Any]:
        def fold(array: Array, has_axis: bool) -> Array:
            batched = array if has_axis else jnp.broadcast_to(array, (size, *array.shape))
            return batched.reshape(-1, *batched.shape[2:])

        results = wrapped(*jax.tree.map(fold, list(arguments), is_batched))
        unfolded = jax.tree.map(lambda array: array.reshape(size, -1, *array.shape[1:]), results)
        return unfolded, jax.tree.map(lambda _: True, results)

    return wrapped


@partial(jax.jit, static_argnums=0)  # This lets the layers of a stack be traced only once.
def _forward_loop(
    unroll: int, recurrent: Array, bias: Array, projected: Array, carries: Array
) -> _Residuals:
    def step(
        previous: tuple[Array, Array], step_inputs: tuple[Array, Array]
    ) -> tuple[Any, _Residuals]:
        projection, carry = step_inputs
        previous_state, previous_cell = (x * carry for x in previous)
        gates = _gates(projection, bias[:, None], previous_state @ recurrent)
        input_gate, forget_gate, candidate, output_gate = gates
        cell = forget_gate * previous_cell + input_gate * candidate
        state = output_gate * jnp.tanh(cell)
        activations = (*gates, previous_cell)
        saved = (jnp.concatenate(activations, axis=-1),) if is_joined else activations
        return (state, cell), _Residuals(saved, state)

    def empty(width: int) -> Array:
        return lax.empty((*projected.shape[:-1], width), projected.dtype)

    size = recurrent.shape[1]
    is_joined = unroll > 1
    widths = [5 * size] if is_joined else [size] * 5
    buffers = _Residuals(tuple(map(empty, widths)), empty(size))
    zeros = jnp.zeros_like(buffers.states[:, 0])
    return _scan(step, (zeros, zeros), (projected, carries), buffers, unroll)


@partial(jax.jit, static_argnums=0)
def _backward_loop(
    unroll: int, recurrent: Array, carries: Array, residuals: _Residuals, d_states: Array
) -> Array:
    """Returns the gradient with respect to the gates' logits, [R, T, B, 4H]."""
    transposed = recurrent.swapaxes(1, 2)

    def step(d_next: tuple[Array, Array], step_inputs: Any) -> tuple[Any, Array]:
        activations, carry, d_output = step_inputs
        if len(activations) == 1:
            activations = jnp.split(activations[0], 5, axis=-1)
        input_gate, forget_gate, candidate, output_gate, previous_cell = activations
        tanh_cell = jnp.tanh(forget_gate * previous_cell + input_gate * candidate)
        d_state = d_next[0] + d_output
        d_cell = d_next[1] + d_state * output_gate * (1 - tanh_cell**2)
        by_gate = [
            d_cell * candidate * input_gate * (1 - input_gate),
            d_cell * previous_cell * forget_gate * (1 - forget_gate),
            d_cell * input_gate * (1 - candidate**2),
            d_state * tanh_cell * output_gate * (1 - output_gate),
        ]
        d_logits = jnp.concatenate(by_gate, axis=-1)
        return ((d_logits @ transposed) * carry, d_cell * forget_gate * carry), d_logits

    zeros = jnp.zeros_like(d_states[:, 0])
    by_step = residuals.activations, carries, d_states
    buffer = lax.empty((*d_states.shape[:-1], recurrent.shape[2]), d_states.dtype)
    return _scan(step, (zeros, zeros), by_step, buffer, unroll, reverse=True)


def _forward(weights: Weights, inputs: Array, carries: Array, unroll: int) -> tuple[Array, _Saved]:
    projected = jnp.einsum("rtbf,rfg->rtbg", inputs, weights.input)
    loop = _vmap_as_more_lstms(partial(_forward_loop, unroll))
    residuals = loop(weights.recurrent, weights.bias, projected, carries)
    return residuals.states, (weights, inputs, carries, residuals)


def _backward(unroll: int, saved: _Saved, d_states: Array) -> tuple[Weights, Array, None]:
    weights, inputs, carries, residuals = saved
    loop = _vmap_as_more_lstms(partial(_backward_loop, unroll))
    d_logits = loop(weights.recurrent, carries, residuals, d_states)
    previous_states = jnp.roll(residuals.states, 1, axis=1) * carries
    d_weights = Weights(
        input=_outer_sum(inputs, d_logits),
        recurrent=_outer_sum(previous_states, d_logits),
        bias=d_logits.sum(axis=(1, 2)),
    )
    return d_weights, jnp.einsum("rtbg,rfg->rtbf", d_logits, weights.input), None


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def run_lstms(weights: Weights, inputs: Array, carries: Array, unroll: int = 1) -> Array:
    """Runs R LSTMs from left to right: [R, T, B, D] -> [R, T, B, H].

    `carries` is [R, T, B, 1]. A step starts from the state before it where this is 1, and from
    zero where it is 0, as it must be at the first step. `unroll` is the number of time steps in
    one iteration of the compiled loop.
    """
    return _forward(weights, inputs, carries, unroll)[0]


run_lstms.defvjp(_forward, _backward)
