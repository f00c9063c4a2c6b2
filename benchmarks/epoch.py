"""Times training epochs, with the machine's matrix-product rate measured between them."""

import statistics
import time
from typing import Any

from benchmarks.arithmetic import bilstm_flops, matmul_rates
from negjax import datasets
from negjax.config import Settings
from negjax.neural.inputs.needs import check_needs
from negjax.neural.parallel import Devices
from negjax.neural.training.loop import Trainer
from negjax.neural.training.results import environment
from negjax.neural.training.run import new_model


def time_epochs(settings: Settings, repeats: int) -> dict[str, Any]:
    """Times `Trainer.run_epoch`, the host's batching included, after one epoch that compiles."""
    data, devices = datasets.load(settings.data), Devices()
    check_needs(data.splits["train"], settings.network.needs)
    model, vectors = new_model(settings, data.splits["train"])
    trainer = Trainer(model, settings.training, data.splits["train"], devices)
    state = devices.place(trainer.initial_state())

    seconds, rates = [], []
    for index in range(1 + repeats):
        start = time.perf_counter()
        state, _ = trainer.run_epoch(state, epoch=1 + index % settings.training.epochs)
        seconds.append(time.perf_counter() - start)
        rates += matmul_rates()
    first, *warm = seconds

    nodes = int(trainer.corpus.lengths.sum())
    padded = sum(step.ids[:, 0].size * step.shape.nodes for step in trainer.schedule.epoch(1))
    flops = bilstm_flops(model.weight_shapes(settings.training.num_seeds), nodes)
    epoch, rate = statistics.median(warm), statistics.median(rates)
    return {
        "headline": {"vs_bilstm_arithmetic": round(epoch / (flops / rate), 2)},
        "epoch_seconds": _spread(warm),
        "compile_seconds": round(first - epoch, 1),
        "matmul_gflops": _spread([rate / 1e9 for rate in rates]),
        "bilstm_flops": flops,
        "nodes": nodes,
        "padding_share": round(1 - nodes / padded, 3),
        "shapes": len(trainer.schedule.shapes),
        "sources": {"sentences": data.source, "vectors": vectors},
        "environment": environment(devices),
        "settings": settings.flat(),
    }


def _spread(values: list[float]) -> dict[str, float]:
    spread = {"median": statistics.median(values), "min": min(values), "max": max(values)}
    return {name: round(value, 2) for name, value in spread.items()} | {"count": len(values)}
