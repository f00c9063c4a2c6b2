"""An epoch of negjax beside the PyTorch baselines, and beside the device's matrix-product rate."""

import importlib.util
import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks.ceilings import Ceilings
from benchmarks.timing import Elsewhere, isolated, rounded, seconds, spread
from benchmarks.workload import Workload
from negjax.config import HardwareSettings
from negjax.neural.process import best_cpu_devices
from negjax.runs.settings import Settings

_TURNS = 12  # The contenders take so many turns at each epoch.
# What lists the steps of an epoch, and what runs some of them.
Contender = tuple[Callable[[int], Sequence[Any]], Callable[[Any], object]]


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Seconds an epoch, and the ratios within each epoch. A baseline trains its seeds in turn."""
    devices = best_cpu_devices(settings)  # As the `train` command chooses.
    return isolated(
        _measure, settings, devices, 1 if quick else 3, JAX_NUM_CPU_DEVICES=str(devices)
    )


def _measure(settings: Settings, devices: int, repeats: int) -> dict[str, Any]:
    work, seeds = Workload(settings), settings.training.num_seeds
    ceilings = Ceilings(settings.training.precision)
    ours = work.training(work.sentences, HardwareSettings(num_devices=devices))
    schedule, compile_seconds = ours.trainer.schedule, seconds(ours.compile)
    with ExitStack() as cleanup:
        baselines, about_baselines = _baselines(work, cleanup)
        contenders: dict[str, Contender] = {"negjax": (schedule.epoch, ours.run), **baselines}
        for steps_of, run in contenders.values():
            run([steps_of(1)[index] for index in ours.firsts()])
        seconds(ceilings.multiply)
        epochs = [1 + index % settings.training.epochs for index in range(repeats)]
        rounds = [_race(contenders, epoch, ceilings) for epoch in epochs]

    steps = [work.flops(ours, step) for step in schedule.epoch(1)]
    flops, lstm_flops = sum(sum(s.values()) for s in steps), sum(s["lstm"] for s in steps)
    nodes, places = ours.count_nodes()
    ratios = {
        f"vs_{name}": [seeds * r[name] / r["negjax"] for r in rounds] for name in baselines
    } | {
        "share_of_matmul_rate": [seeds * flops / r["negjax"] / r["rate"] for r in rounds],
        "vs_bilstm_arithmetic": [r["negjax"] * r["rate"] / (seeds * lstm_flops) for r in rounds],
    }
    return {
        "ratios": {name: spread(values) for name, values in ratios.items()},
        "seconds": {name: spread(r[name] for r in rounds) for name in contenders},
        "matmul_gflops": spread(r["rate"] / 1e9 for r in rounds),
        "compile_seconds": rounded(compile_seconds),
        "flops": flops,
        "bilstm_flops": lstm_flops,
        "nodes": nodes,
        "padding_share": rounded(1 - nodes / places),
        "shapes": len(set(schedule.shapes)),
        "devices": devices,
        "baselines": about_baselines,
    }


def _race(contenders: dict[str, Contender], epoch: int, ceilings: Ceilings) -> dict[str, float]:
    """Each contender's seconds for an epoch, and the median rate of products between turns."""
    steps = {name: steps_of(epoch) for name, (steps_of, _) in contenders.items()}
    size = math.ceil(len(steps["negjax"]) / _TURNS)
    totals, products = dict.fromkeys(contenders, 0.0), []
    for start in range(0, max(map(len, steps.values())), size):
        for name, (_, run) in contenders.items():
            if turn := steps[name][start : start + size]:
                totals[name] += seconds(partial(run, turn))
                products.append(seconds(ceilings.multiply))
    return totals | {"rate": ceilings.flops / float(np.median(products))}


def _baselines(work: Workload, cleanup: ExitStack) -> tuple[dict[str, Contender], str]:
    """The baselines that can run here, and their version or the reason why there are none."""
    if importlib.util.find_spec("torch") is None:
        return {}, "not run: PyTorch is not installed (make bench adds it)"
    import torch

    from benchmarks.pytorch.network import implements
    from benchmarks.pytorch.training import TorchTrainer

    device = {"cpu": "cpu", "gpu": "cuda"}.get(jax.default_backend())
    if device is None or (device == "cuda" and not torch.cuda.is_available()):
        return {}, "not run: PyTorch cannot use this accelerator"
    if not implements(work.settings.network):
        return {}, "not run: they implement only the network of gcn.flags"
    if work.settings.training.unnegated_share < 1:
        return {}, "not run: they train on all sentences, and this recipe does not"
    common = work.model, work.settings.training, work.sentences, work.weights()
    # The tuned one shares our allocator setting. The authors made none.
    paper = cleanup.enter_context(closing(Elsewhere(TorchTrainer, *common, None, device)))
    tuned = TorchTrainer(*common, work.training(work.sentences).trainer.schedule, device)
    baselines: dict[str, Contender] = {
        "paper_pytorch": (partial(paper.call, "epoch"), partial(paper.call, "run_steps")),
        "tuned_pytorch": (tuned.epoch, tuned.run_steps),
    }
    return baselines, f"PyTorch {torch.__version__} on {device}, {torch.get_num_threads()} threads"
