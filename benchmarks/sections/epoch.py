"""Times an epoch of negjax against the PyTorch baselines and the device's matrix-product rate."""

import importlib.util
import math
import statistics
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import jax
import numpy as np

from benchmarks.ceilings import Ceilings
from benchmarks.timing import SubprocessObject, isolated, rounded, seconds, spread
from benchmarks.workload import Workload
from negjax.config import HardwareSettings
from negjax.neural.hardware import has_bfloat16
from negjax.neural.process import best_cpu_devices
from negjax.runs.settings import Settings

_TURNS = 12  # An epoch is timed in this many parts, and the trainers alternate between parts.
# A trainer to be timed: a function that lists an epoch's steps, and one that runs some of them.
Contender = tuple[Callable[[int], Sequence[Any]], Callable[[Any], object]]


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures the seconds of an epoch, and their ratios between the trainers.

    A baseline is timed on one seed. It would train several one after another, so the ratios
    multiply its time by the number of seeds.
    """
    devices = best_cpu_devices(settings)  # As the `train` command chooses.
    return isolated(
        _measure, settings, devices, 1 if quick else 3, JAX_NUM_CPU_DEVICES=str(devices)
    )


def _measure(settings: Settings, devices: int, repeats: int) -> dict[str, Any]:
    work = Workload(settings)
    seeds = settings.training.num_seeds
    training = work.training(work.sentences, HardwareSettings(num_devices=devices))
    ceilings = Ceilings(training.trainer.settings.precision)
    batch_plan = training.trainer.batch_plan
    compile_seconds = seconds(training.compile)
    with ExitStack() as cleanup:
        baselines, about_baselines = _baselines(work, cleanup)
        contenders: dict[str, Contender] = {"negjax": (batch_plan.epoch, training.run), **baselines}
        for steps_of, run in contenders.values():
            run([steps_of(1)[index] for index in training.firsts()])
        seconds(ceilings.multiply)
        epochs = [1 + index % settings.training.epochs for index in range(repeats)]
        rounds = [_time_epoch(contenders, epoch, ceilings) for epoch in epochs]

    steps = [work.flops(training, step) for step in batch_plan.epoch(1)]
    flops = sum(sum(s.values()) for s in steps)
    lstm_flops = sum(s["lstm"] for s in steps)
    nodes, padded_nodes = training.count_nodes()
    ratios = {
        f"vs_{name}": [seeds * r[name] / r["negjax"] for r in rounds] for name in baselines
    } | {
        "share_of_matmul_rate": [seeds * flops / r["negjax"] / r["rate"] for r in rounds],
        "vs_bilstm_arithmetic": [r["negjax"] * r["rate"] / (seeds * lstm_flops) for r in rounds],
    }
    if baselines:
        tuned = (ratios[f"vs_{name}"] for name in baselines if name != "paper_pytorch")
        ratios["vs_fastest_pytorch"] = min(tuned, key=statistics.median)
    is_cached = bool(jax.config.values["jax_compilation_cache_dir"])
    return {
        "ratios": {name: spread(values) for name, values in ratios.items()},
        "seconds": {name: spread(r[name] for r in rounds) for name in contenders},
        "matmul_gflops": spread(r["rate"] / 1e9 for r in rounds),
        "compile_seconds": None if is_cached else rounded(compile_seconds),
        "flops": flops,
        "bilstm_flops": lstm_flops,
        "nodes": nodes,
        "padding_share": rounded(1 - nodes / padded_nodes),
        "shapes": len(set(batch_plan.shapes)),
        "devices": devices,
        "baselines": about_baselines,
    }


def _time_epoch(
    contenders: dict[str, Contender], epoch: int, ceilings: Ceilings
) -> dict[str, float]:
    """Returns each trainer's seconds for an epoch, and the median matrix-product rate meanwhile."""
    steps = {name: steps_of(epoch) for name, (steps_of, _) in contenders.items()}
    size = math.ceil(len(steps["negjax"]) / _TURNS)
    totals = dict.fromkeys(contenders, 0.0)
    matmul_seconds = []
    for start in range(0, max(map(len, steps.values())), size):
        for name, (_, run) in contenders.items():
            if turn := steps[name][start : start + size]:
                totals[name] += seconds(partial(run, turn))
                matmul_seconds.append(seconds(ceilings.multiply))
    return totals | {"rate": ceilings.flops / float(np.median(matmul_seconds))}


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
    # Tuned PyTorch shares negjax's allocator settings. Paper PyTorch runs in a separate process,
    # because the authors used the default ones.
    paper = cleanup.enter_context(closing(SubprocessObject(TorchTrainer, *common, None, device)))
    batch_plan = work.training(work.sentences, num_seeds=1).trainer.batch_plan
    tuned = TorchTrainer(*common, batch_plan, device)
    baselines: dict[str, Contender] = {
        "paper_pytorch": (partial(paper.call, "epoch"), partial(paper.call, "run_steps")),
        "tuned_pytorch": (tuned.epoch, tuned.run_steps),
    }
    if has_bfloat16(jax.devices()[0]):  # Otherwise PyTorch's LSTM fails under autocast.
        autocast = TorchTrainer(*common, batch_plan, device, autocast=True)
        baselines["autocast_pytorch"] = autocast.epoch, autocast.run_steps
    return baselines, f"PyTorch {torch.__version__} on {device}, {torch.get_num_threads()} threads"
