"""One seed's step on a typical batch, and each of its parts compiled alone with its gradient."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from benchmarks.ceilings import Ceilings
from benchmarks.timing import isolated, rounded, spread, time_interleaved
from benchmarks.workload import Workload
from negjax.neural.data.corpus import Batch, CorpusArrays
from negjax.neural.layers.biaffine import cross_entropy
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.graphs import scaled_attention, sum_of_heads
from negjax.neural.layers.products import precision_scope
from negjax.neural.parallel import Tree
from negjax.runs.settings import Settings

_KEY = np.array([1, 2], np.uint32)
_TITLES = {
    "forms": "form embedding",
    "lemmas": "lemma embedding",
    "tags": "tag embedding",
    "characters": "character LSTM",
    "lstm": "BiLSTM",
    "graphs": "GCN",
    "cues": "GCN over cues",
    "labels": "scorer and loss",
    "arcs": "arc scorer",
}


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Times each part, and gives its FLOP rate (padding aside) relative to a matrix product's."""
    return isolated(measure_parts, settings, 5 if quick else 21)


def measure_parts(settings: Settings, repeats: int) -> dict[str, Any]:
    """What `measure` does, in this process."""
    work = Workload(settings)
    weights = work.weights()
    training = work.training(work.typical(), num_buckets=1, num_seeds=1)
    trainer = training.trainer
    ceilings = Ceilings(trainer.settings.precision)
    step = trainer.batch_plan.epoch(1)[0]
    batch = trainer.corpus.batch(step.ids[0, 0], step.shape)
    state = jax.tree.map(lambda x: np.array(x)[0, 0], training.state)

    calls: dict[str, Callable[[], object]] = {"whole step": lambda: training.run([step])}
    for name, (module, arguments) in _modules(work.model.network, weights, batch).items():
        calls[_TITLES[name]] = _with_gradient(
            partial(_apply, module, batch), weights[name], arguments
        )
    update = jax.jit(trainer.learner.update, donate_argnums=0)
    states = [jax.device_put(state)]
    gradients = jax.device_put({name: weights[name] for name in state.params})

    def optimise() -> Tree:
        states.append(update(states.pop(), 0.0, gradients)[0])
        return states

    gather = jax.jit(CorpusArrays.batch, static_argnums=2)
    inputs = jax.device_put((trainer.corpus.arrays, step.ids[0, 0]))
    calls |= {"optimiser": optimise, "gathering the batch": partial(gather, *inputs, step.shape)}
    if arcs := [graph.astype(np.float32) for graph in batch.graphs.values()]:
        hidden = np.ones((*batch.mask.shape, 2 * settings.network.lstm_size), np.float32)
        for name, layer in {
            "sum of heads": lambda states, arcs, _: sum_of_heads(arcs, states),
            "scaled attention": lambda states, arcs, mask: scaled_attention(
                arcs, states, mask, True
            ),
        }.items():
            alone = jax.jit(jax.value_and_grad(lambda *x, f=layer: jnp.sum(f(*x) ** 2)))
            calls[f"{name}, if chosen"] = partial(
                alone, *jax.device_put((hidden, arcs[0], batch.mask))
            )

    with precision_scope(trainer.settings.precision):
        times = time_interleaved(calls | {"multiply": ceilings.multiply}, repeats)
    rate = ceilings.flops / float(np.median(times.pop("multiply")))
    flops = {_TITLES[name]: count for name, count in work.flops(training, step).items()}
    flops["whole step"] = sum(flops.values())
    return {
        "shape": {"rows": step.shape.rows, "nodes": step.shape.width, "lanes": step.shape.lanes},
        "padding_share": rounded(1 - batch.mask.mean()),
        "rows": [
            {
                "part": name,
                "seconds": spread(values),
                "share_of_matmul_rate": rounded(flops.get(name, 0) / np.median(values) / rate),
            }
            for name, values in times.items()
        ],
    }


def save_trace(settings: Settings, folder: str) -> None:
    """Profiles a few typical steps. Each operation is named for the module that it belongs to."""
    work = Workload(settings)
    training = work.training(work.typical(), num_buckets=1)
    steps = training.trainer.batch_plan.epoch(1)
    training.run(steps[:1])
    with jax.profiler.trace(folder, create_perfetto_trace=True):
        training.run(steps)


def _modules(network: nn.Module, weights: Tree, batch: Batch) -> dict[str, Any]:
    """The network's top-level modules, each with arguments like those that it is called with."""
    found = {}
    rng = np.random.default_rng(0)

    def make_concrete(leaf: Any) -> Any:
        traced = isinstance(leaf, jax.core.Tracer)
        return rng.standard_normal(leaf.shape, np.float32) if traced else leaf

    def record(call: Any, arguments: Any, keywords: Any, context: Any) -> Any:
        if context.method_name in ("__call__", "by_heads") and len(context.module.path) == 1:
            module = context.module.clone(parent=None)
            found[context.module.name] = module, jax.tree.map(make_concrete, arguments)
        return call(*arguments, **keywords)

    with nn.intercept_methods(record):
        jax.eval_shape(lambda params: network.apply({"params": params}, batch), weights)
    return found


def _apply(module: nn.Module, batch: Batch, weights: Tree, *arguments: Any) -> Array:
    """A number that depends on all of a module's output: for the scorer, the real loss."""
    output: Any = module.apply({"params": weights}, *arguments)
    return jnp.sum(cross_entropy(output, batch.targets) if output.ndim == 4 else output**2)


def _with_gradient(
    function: Callable[..., Array], weights: Tree, arguments: tuple[Any, ...]
) -> Callable[[], object]:
    """Returns a call that computes `function` and its gradient.

    The gradient is with respect to the weights and the input states, which are the last float array
    in `arguments`.
    """
    takes_dropout = isinstance(arguments[-1], Dropout)
    arrays = arguments[: len(arguments) - takes_dropout]
    floats = [i for i, x in enumerate(arrays) if getattr(x, "dtype", None) == np.float32]

    def value(key: Array, *inputs: Any) -> Array:
        return function(*inputs, *[Dropout(key)] * takes_dropout)

    compiled = jax.jit(jax.value_and_grad(value, argnums=(1, *(2 + i for i in floats[-1:]))))
    return partial(compiled, *jax.device_put((_KEY, weights, *arrays)))
