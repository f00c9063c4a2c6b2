"""The scoring kernel: the biaffine scorer and its loss, forward and backward, in several forms."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from benchmarks.ceilings import Ceilings
from benchmarks.timing import calls_per_timing, isolated, rounded, spread, time_interleaved
from negjax.neural.hardware import tuning_for
from negjax.neural.layers.biaffine import Biaffine, cross_entropy
from negjax.neural.layers.products import precision_scope
from negjax.neural.parallel import Tree
from negjax.runs.settings import Settings


class Size(NamedTuple):
    """A point of the grid."""

    length: int = 32
    batch: int = 50
    labels: int = 5
    seeds: int = 1


# Longer sentences come in smaller batches, so that each point has about as many nodes.
_QUICK = [Size(16, 100), Size(), Size(512, 3), Size(batch=8), Size(labels=20), Size(seeds=4)]
_FULL = [
    *(Size(length, 1600 // length) for length in (16, 32, 64, 128, 256, 512)),
    *(Size(batch=8), Size(batch=200), Size(labels=2), Size(labels=20)),
    *(Size(seeds=4), Size(seeds=10)),
]


def _heads_first(weights: Tree, heads: Array, dependents: Array, targets: Array) -> Array:
    """The form that training runs. The tensor multiplies the heads, and the label axis is last."""
    layer = Biaffine((0.0,) * len(weights["bias"]), diagonal=weights["tensor"].ndim == 2)
    scores: Any = layer.apply({"params": weights}, heads, dependents)
    return cross_entropy(scores, targets).sum()


def _dependents_first(weights: Tree, heads: Array, dependents: Array, targets: Array) -> Array:
    tensor = weights["tensor"] * heads.shape[-1] ** -0.5
    keys = jnp.einsum("bdg,flg->bdlf", dependents, tensor) + weights["head"]
    linear_terms = dependents @ weights["dependent"].T + weights["bias"]
    scores = jnp.einsum("bhf,bdlf->bhdl", heads, keys) + linear_terms[:, None]
    return cross_entropy(scores, targets).sum()


def _labels_first(weights: Tree, heads: Array, dependents: Array, targets: Array) -> Array:
    tensor = weights["tensor"] * heads.shape[-1] ** -0.5
    queries = jnp.einsum("bhf,flg->bhlg", heads, tensor) + weights["dependent"]
    linear_terms = jnp.einsum("bhf,lf->blh", heads, weights["head"]) + weights["bias"][:, None]
    scores = jnp.einsum("bhlg,bdg->blhd", queries, dependents) + linear_terms[..., None]
    is_label = jax.nn.one_hot(targets, scores.shape[1], axis=1)
    return -jnp.sum(is_label * jax.nn.log_softmax(scores, axis=1))


class Variant(NamedTuple):
    """One way to compute the loss."""

    loss: Callable[..., Array]
    diagonal: bool = False
    precision: str = "float32"


VARIANTS = {
    "heads first": Variant(_heads_first),
    "dependents first": Variant(_dependents_first),
    "labels first": Variant(_labels_first),
    "heads first, bfloat16": Variant(_heads_first, precision="bfloat16"),
    "diagonal": Variant(_heads_first, diagonal=True),
    "diagonal, bfloat16": Variant(_heads_first, diagonal=True, precision="bfloat16"),
}


def inputs(size: Size, features: int, diagonal: bool) -> tuple[Tree, ...]:
    """Random weights, heads, dependents and targets, each with the seeds first."""
    rng = np.random.default_rng(0)
    labels = size.labels

    def random(*shape: int) -> Array:
        return jnp.asarray(rng.standard_normal((size.seeds, *shape), np.float32) * 0.3)

    tensor = random(labels, features) if diagonal else random(features, labels, features)
    weights = {name: random(labels, features) for name in ("head", "dependent")}
    nodes = size.batch, size.length
    targets = jnp.asarray(rng.integers(labels, size=(size.seeds, *nodes, size.length), dtype="i1"))
    weights |= {"tensor": tensor, "bias": random(labels)}
    return weights, random(*nodes, features), random(*nodes, features), targets


def compile_variant(variant: Variant, arguments: tuple[Tree, ...]) -> Any:
    """Compiles the loss and its gradient with respect to the weights and inputs, for all seeds."""
    options: Any = dict(tuning_for(jax.default_backend()).compiler_options)
    with precision_scope(variant.precision):
        gradient = jax.vmap(jax.value_and_grad(variant.loss, argnums=(0, 1, 2)))
        return jax.jit(gradient).lower(*arguments).compile(options)


def relative_error(result: Tree, expected: Tree) -> float:
    """Returns the largest relative error of any array in a tree, or NaN if any array has a NaN."""
    pairs = zip(jax.tree.leaves(result), jax.tree.leaves(expected), strict=True)
    return float(np.max([np.linalg.norm(np.subtract(a, b)) / np.linalg.norm(b) for a, b in pairs]))


def measure(
    settings: Settings,
    quick: bool,
    lengths: Sequence[int] = (),
    batch_sizes: Sequence[int] = (),
    trace: str = "",
) -> dict[str, Any]:
    """Returns a row for each size and variant, and with `trace` saves profiles in that folder.

    Given any lengths or batch sizes, it times each pair of them, with the seeds of the settings.
    """
    sizes, repeats = (_QUICK, 3) if quick else (_FULL, 9)
    if lengths or batch_sizes:
        sizes = [
            Size(length, batch, seeds=settings.training.num_seeds)
            for length in lengths or [Size().length]
            for batch in batch_sizes or [settings.training.batch_size]
        ]
    return isolated(measure_sizes, sizes, settings.network.scorer_size, repeats, trace)


def _repeat(count: int, compiled: Callable[..., Tree], *arguments: Tree) -> Tree:
    for _ in range(count):
        result = compiled(*arguments)
    return result


def _save_trace(calls: dict[str, Callable[[], object]], folder: str) -> None:
    """Profiles the variants and nothing else, each under its name."""
    with jax.profiler.trace(folder, create_perfetto_trace=True):
        for name, call in calls.items():
            with jax.profiler.TraceAnnotation(name):
                jax.block_until_ready(call())


def measure_sizes(
    sizes: list[Size], features: int, repeats: int, trace: str = ""
) -> dict[str, Any]:
    """Times every variant at every size.

    A row's `error` is relative to the first variant with the same kind of tensor, full or diagonal.
    """
    ceilings = Ceilings("float32")
    count = calls_per_timing()
    rows, rates, bandwidths = [], [], []
    for size in sizes:
        calls: dict[str, Callable[[], object]] = {}
        statistics_by_variant: dict[str, dict[str, Any]] = {}
        expected: dict[bool, Tree] = {}
        for name, variant in VARIANTS.items():
            arguments = inputs(size, features, variant.diagonal)
            start = time.perf_counter()
            compiled = compile_variant(variant, arguments)
            compile_seconds = time.perf_counter() - start
            memory = compiled.memory_analysis()
            calls[name] = partial(_repeat, count, compiled, *arguments)
            result = compiled(*arguments)
            by_node = size.labels * features * (size.length + (1 if variant.diagonal else features))
            statistics_by_variant[name] = {
                "compile_seconds": rounded(compile_seconds),
                "flops": 6 * size.seeds * size.batch * size.length * by_node,
                "bytes": int((compiled.cost_analysis() or {}).get("bytes accessed", 0)),
                "peak_bytes": memory.argument_size_in_bytes
                + memory.output_size_in_bytes
                + memory.temp_size_in_bytes,
                "error": rounded(
                    relative_error(result, expected.setdefault(variant.diagonal, result))
                ),
            }
        times = time_interleaved(
            calls | {"multiply": ceilings.multiply, "stream": ceilings.stream}, repeats
        )
        times |= {name: [seconds / count for seconds in times[name]] for name in calls}
        if trace:
            _save_trace(calls, f"{trace}/{'-'.join(map(str, size))}")
        rates.append(ceilings.flops / float(np.median(times["multiply"])))
        bandwidths.append(ceilings.bytes / float(np.median(times["stream"])))
        for name, statistics in statistics_by_variant.items():
            median_seconds = float(np.median(times[name]))
            utilisation = {
                "share_of_matmul_rate": rounded(statistics["flops"] / median_seconds / rates[-1]),
                "share_of_bandwidth": rounded(
                    statistics["bytes"] / median_seconds / bandwidths[-1]
                ),
            }
            rows.append(
                {**size._asdict(), "variant": name, "seconds": spread(times[name])}
                | statistics
                | utilisation
            )
    return {
        "matmul_gflops": spread(rate / 1e9 for rate in rates),
        "gigabytes_a_second": spread(bandwidth / 1e9 for bandwidth in bandwidths),
        "rows": rows,
    }
