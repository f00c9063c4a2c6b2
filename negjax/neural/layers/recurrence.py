"""The LSTM recurrence and its gradient, arranged so that little has to run step by step.

The input projections and the gradients of the weights are single matrix products outside the loop
over time. Axis `R` holds independent LSTMs, such as the two directions, which share that loop.
Gates lie along the last axis in PyTorch's order: input, forget, candidate, output. A name that
starts with `d_` is the gradient of the loss with respect to that value.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap

from negjax.neural.layers.products import contract, operand, outer_sum


class LstmTuning(NamedTuple):
    """How the loop over time is compiled.

    Attributes:
        unroll: The number of time steps in one iteration of the compiled loop.
        compact: In mixed precision, store the results of the steps in bfloat16. That halves an
            accelerator's memory traffic, but a CPU would convert a whole array to write one slice.
    """

    unroll: int = 1
    compact: bool = False


class Weights(NamedTuple):
    """The weights of R LSTMs with states of size H."""

    input: Array  # [R, D, 4H]
    recurrent: Array  # [R, H, 4H]
    bias: Array  # [R, 4H]


class _Residuals(NamedTuple):
    """What the forward pass saves at each time step.

    The backward pass computes the gates again from their logits. A gate that was itself rounded to
    bfloat16 would lose its gradient wherever it is close to 1.
    """

    logits: Array  # [R, T, B, 4H]
    previous_cells: Array  # [R, T, B, H]
    states: Array  # [R, T, B, H]


_Saved = tuple[Weights, Array, Array, _Residuals]


def _scan(
    step: Callable[[Any, Any], tuple[Any, Any]],
    carry: Any,
    arrays: dict[str, Array],
    unroll: int,
    reverse: bool = False,
) -> dict[str, Array]:
    """Like `lax.scan`, but scans axis 1 of some arrays, and writes its results into them.

    `step` gets a slice of each array, and returns new slices for some of them, by name. `lax.scan`
    would move time to the front, which copies every array, and cannot overwrite its input. Each
    iteration of this loop takes `unroll` steps, and writes their results as one slice.
    """
    length = next(iter(arrays.values())).shape[1]
    along_time: dict[str, Any] = {"axis": 1, "allow_negative_indices": False}

    def take_steps(start: Array | int, count: int, carry: Any, arrays: Any) -> tuple[Any, Any]:
        results: list[Any] = [None] * count
        for offset in reversed(range(count)) if reverse else range(count):
            read = partial(
                lax.dynamic_index_in_dim, index=start + offset, keepdims=False, **along_time
            )
            carry, results[offset] = step(carry, jax.tree.map(read, arrays))
        stacked = jax.tree.map(lambda *steps: jnp.stack(steps, axis=1), *results)
        write: Any = partial(lax.dynamic_update_slice_in_dim, start_index=start, **along_time)
        return carry, arrays | {name: write(arrays[name], x) for name, x in stacked.items()}

    def iteration(done: Array, loop: tuple[Any, Any]) -> tuple[Any, Any]:
        start = length - (done + 1) * unroll if reverse else done * unroll
        return take_steps(start, unroll, *loop)

    iterations, rest = divmod(length, unroll)
    if iterations:
        carry, arrays = lax.fori_loop(0, iterations, iteration, (carry, arrays))
    if rest:
        carry, arrays = take_steps(0 if reverse else length - rest, rest, carry, arrays)
    return arrays


def _by_gate(*terms: Array) -> list[Array]:
    """Returns the logits of each gate, which are the sum of `terms`.

    The terms are split before they are summed, so that a GPU needs only one kernel for everything
    after a step's matrix product.
    """
    by_gate = zip(*(jnp.split(term, 4, axis=-1) for term in terms), strict=True)
    return [sum(x[1:], x[0]) for x in by_gate]


def _gates(logits: Sequence[Array]) -> tuple[Array, Array, Array, Array]:
    def sigmoid(x: Array) -> Array:  # XLA's tanh is quicker than its exponential and a division.
        return jnp.tanh(x * 0.5) * 0.5 + 0.5

    input_gate, forget_gate, candidate, output_gate = logits
    return sigmoid(input_gate), sigmoid(forget_gate), jnp.tanh(candidate), sigmoid(output_gate)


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
    tuning: LstmTuning, recurrent: Array, bias: Array, projected: Array, carries: Array
) -> _Residuals:
    stored = recurrent.dtype if tuning.compact else projected.dtype
    source = "projected" if tuning.compact else "logits"  # A CPU overwrites the projections.

    def step(previous: tuple[Array, Array], now: dict[str, Array]) -> tuple[Any, dict[str, Array]]:
        previous_state, previous_cell = previous[0], previous[1] * now["carries"]
        from_state = contract(previous_state, recurrent) * now["carries"]
        logits = _by_gate(now[source], bias[:, None], from_state)
        input_gate, forget_gate, candidate, output_gate = _gates(logits)
        cell = forget_gate * previous_cell + input_gate * candidate
        state = (output_gate * jnp.tanh(cell)).astype(stored)
        logits = [x.astype(stored) for x in logits]
        if tuning.compact:  # Otherwise the kernel that stores the logits would sum them again.
            state, cell, logits = lax.optimization_barrier((state, cell, logits))
        residuals = _Residuals(jnp.concatenate(logits, axis=-1), previous_cell, state)
        return (operand(state), cell), residuals._asdict()

    shape = *projected.shape[:-1], recurrent.shape[1]
    empty = (
        lax.empty(projected.shape, stored),
        lax.empty(shape, projected.dtype),
        lax.empty(shape, stored),
    )
    arrays = _Residuals(*empty)._asdict() | {source: projected, "carries": carries}
    zeros = jnp.zeros_like(arrays["previous_cells"][:, 0])
    arrays = _scan(step, (operand(zeros), zeros), arrays, tuning.unroll)
    return _Residuals(*(arrays[name] for name in _Residuals._fields))


@partial(jax.jit, static_argnums=0)
def _backward_loop(
    tuning: LstmTuning, recurrent: Array, carries: Array, residuals: _Residuals, d_states: Array
) -> Array:
    """Returns the gradient with respect to the gates' logits, [R, T, B, 4H], in their place."""

    def step(d_next: tuple[Array, Array], now: dict[str, Array]) -> tuple[Any, dict[str, Array]]:
        logits = _by_gate(now["logits"].astype(d_states.dtype))
        input_gate, forget_gate, candidate, output_gate = _gates(logits)
        previous_cell = now["previous_cells"]
        tanh_cell = jnp.tanh(forget_gate * previous_cell + input_gate * candidate)
        d_state = d_next[0] + now["d_states"]
        d_cell = d_next[1] + d_state * output_gate * (1 - tanh_cell**2)
        by_gate = [
            d_cell * candidate * input_gate * (1 - input_gate),
            d_cell * previous_cell * forget_gate * (1 - forget_gate),
            d_cell * input_gate * (1 - candidate**2),
            d_state * tanh_cell * output_gate * (1 - output_gate),
        ]
        by_gate = [x.astype(residuals.logits.dtype) for x in by_gate]
        d_previous_cell = d_cell * forget_gate * now["carries"]
        if tuning.compact:  # One kernel then computes all of these, and stores nothing else.
            by_gate, d_previous_cell = lax.optimization_barrier((by_gate, d_previous_cell))
        d_logits = jnp.concatenate(by_gate, axis=-1)
        d_previous_state = contract(d_logits, recurrent, transpose_right=True) * now["carries"]
        return (d_previous_state, d_previous_cell), {"logits": d_logits}

    zeros = jnp.zeros_like(d_states[:, 0])
    arrays = residuals._asdict() | {"carries": carries, "d_states": d_states}
    return _scan(step, (zeros, zeros), arrays, tuning.unroll, reverse=True)["logits"]


def _forward(
    weights: Weights, inputs: Array, carries: Array, tuning: LstmTuning
) -> tuple[Array, _Saved]:
    weights = Weights(operand(weights.input), operand(weights.recurrent), weights.bias)
    inputs = operand(inputs)
    projected = contract(inputs, weights.input)
    loop = _vmap_as_more_lstms(partial(_forward_loop, tuning))
    residuals = loop(weights.recurrent, weights.bias, projected, carries)
    return residuals.states.astype(projected.dtype), (weights, inputs, carries, residuals)


def _backward(tuning: LstmTuning, saved: _Saved, d_states: Array) -> tuple[Weights, Array, None]:
    weights, inputs, carries, residuals = saved
    loop = _vmap_as_more_lstms(partial(_backward_loop, tuning))
    d_logits = loop(weights.recurrent, carries, residuals, d_states)
    previous_steps = jnp.maximum(jnp.arange(carries.shape[1]) - 1, 0)
    previous_states = residuals.states[:, previous_steps] * carries
    d_weights = Weights(
        input=outer_sum(inputs, d_logits, stack_axes=1),
        recurrent=outer_sum(previous_states, d_logits, stack_axes=1),
        bias=d_logits.sum(axis=(1, 2), dtype=weights.bias.dtype),
    )
    return d_weights, contract(d_logits, weights.input, transpose_right=True), None


@partial(jax.custom_vjp, nondiff_argnums=(3,))
def run_lstms(weights: Weights, inputs: Array, carries: Array, tuning: LstmTuning) -> Array:
    """Runs R LSTMs from left to right: [R, T, B, D] -> [R, T, B, H].

    `carries` is [R, T, B, 1]. A step starts from the state before it where this is 1, and from
    zero where it is 0, as it must be at the first step.
    """
    return _forward(weights, inputs, carries, tuning)[0]


run_lstms.defvjp(_forward, _backward)
