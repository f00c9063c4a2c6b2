"""Programs that a graph parser's prediction is shown beside. Each prints its seconds.

Run one as `python -m benchmarks.interfaces.networks NAME CHECKPOINT FILE`.
"""

import sys
import tempfile
import time
from functools import partial
from typing import Any
from unittest import mock

import jax
import numpy as np

import negjax
from benchmarks.arithmetic import batch_flops
from benchmarks.ceilings import Ceilings
from benchmarks.timing import seconds, time_interleaved
from negjax.config import TrainingSettings
from negjax.neural.graph_parser import GraphModel
from negjax.neural.hardware import has_bfloat16
from negjax.neural.parallel import Devices
from negjax.neural.predict import Predictor
from negjax.neural.process import keep_freed_memory
from negjax.neural.storage import ParserFolder

_PYTORCH_NODES = (1024, 2048, 4096)  # The batch sizes that are tried.
_TRIAL_SENTENCES = 1500
_PASSES_IN_TRAINING = 3  # `batch_flops` counts one pass forwards, and two backwards.


def pytorch(checkpoint: str, path: str) -> float:
    """Times PyTorch's forward pass alone, on ready batches, in its best precision and size."""
    import torch

    from benchmarks.pytorch.training import TorchTrainer

    (folder,) = ParserFolder.find(checkpoint).passes
    model = folder.load_model(GraphModel)
    weights = jax.tree.map(lambda x: x[0], folder.load_best(model).params)
    sentences = negjax.read(path)
    trainer = TorchTrainer(model, TrainingSettings(), sentences, weights, mock.sentinel.bucketed)
    network = trainer.network.eval()
    lengths = np.array([len(sentence.forms) + 1 for sentence in sentences])

    def batches(count: int, nodes: int) -> list[Any]:
        order = np.argsort(lengths[:count], kind="stable")
        ends = np.flatnonzero(np.diff(np.cumsum(lengths[order]) // nodes)) + 1
        return list(map(trainer.batch, np.split(order, ends)))

    def run(ready: list[Any], autocast: bool) -> None:
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=autocast):
            for batch in ready:
                network(batch)

    autocasts = {False, has_bfloat16(jax.devices()[0])}  # Without it, PyTorch's LSTM fails.
    options = {f"{n} {x}": (n, x) for n in _PYTORCH_NODES for x in autocasts}
    trials = {k: partial(run, batches(_TRIAL_SENTENCES, n), x) for k, (n, x) in options.items()}
    times = time_interleaved(trials, repeats=1)
    nodes, autocast = options[min(times, key=times.__getitem__)]
    return seconds(partial(run, batches(len(sentences), nodes), autocast))


def products(checkpoint: str, path: str) -> float:
    """The time of the network's matrix products, at the rate of one large product."""
    (folder,) = ParserFolder.find(checkpoint).passes
    model = folder.load_model(GraphModel)
    flops = sum(batch_flops(model, model.weight_shapes(1), negjax.read(path)).values())
    ceilings = Ceilings(Devices().precision_for("auto"))
    best = min(time_interleaved({"multiply": ceilings.multiply}, repeats=10)["multiply"])
    return flops / _PASSES_IN_TRAINING / ceilings.flops * best


def host(checkpoint: str, path: str) -> float:
    """Times `predict_file` with the network's answers replayed, as if a device took no time."""
    answers = []
    decide = Predictor.decide

    def record(*arguments: Any) -> Any:
        answers.append(decide(*arguments))
        return answers[-1]

    resolver = negjax.load(checkpoint)
    with (
        tempfile.TemporaryDirectory() as name,
        mock.patch("negjax.api.load", return_value=resolver),
    ):
        with mock.patch.object(Predictor, "decide", record):
            negjax.predict_file(path, f"{name}/first.conllup")
        replayed = iter(answers)
        with mock.patch.object(Predictor, "decide", lambda *_: next(replayed)):
            start = time.perf_counter()
            negjax.predict_file(path, f"{name}/second.conllup")
            return time.perf_counter() - start


if __name__ == "__main__":
    keep_freed_memory()
    program = {"pytorch": pytorch, "products": products, "host": host}[sys.argv[1]]
    print("seconds", program(*sys.argv[2:]))
