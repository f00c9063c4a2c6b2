"""`python -m benchmarks.check`: does the accelerator compute what the CPU does?"""

import sys
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from benchmarks import EXPERIMENTS
from benchmarks.sections.kernel import relative_error
from benchmarks.timing import isolated
from benchmarks.workload import Workload
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.cli.train import SETTINGS_FLAGS
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError
from negjax.neural.parallel import Tree
from negjax.runs.settings import Settings

# The largest relative error that rounding explains, by --precision. "native" may mean bfloat16.
TOLERANCES = {"float32": 1e-3, "native": 5e-2, "bfloat16": 5e-2}


def outcome(settings: Settings, precision: str, num_devices: int) -> dict[str, Tree]:
    """Computes a typical batch's loss and gradient, and the losses of a few steps of two seeds."""
    work = Workload(settings)
    hardware = HardwareSettings(num_devices=num_devices)
    training = work.training(
        work.typical(), hardware, num_buckets=1, num_seeds=2, precision=precision
    )
    trainer = training.trainer
    steps = trainer.batch_plan.epoch(1)
    ids = np.arange(min(len(trainer.sentences), settings.training.batch_size))
    shape = trainer.corpus.smallest_shape(ids)
    learner = replace(trainer.learner, items_per_step=1.0)
    key = np.array([1, 2], np.uint32)
    loss, gradient = jax.jit(learner.gradient)(
        work.weights(), trainer.corpus.batch(ids, shape), key
    )
    losses = training.run(steps)
    return jax.device_get({"loss": loss, "gradient": gradient, "losses while training": losses})


def compare(found: dict[str, Tree], expected: dict[str, Tree], precision: str) -> bool:
    """Prints each relative error, and says whether all are within the tolerance."""
    errors = {name: relative_error(found[name], expected[name]) for name in expected}
    passed = {name: error <= TOLERANCES[precision] for name, error in errors.items()}
    for name, error in errors.items():
        print(f"{precision:9} {name:22} {error:8.1e}  {'ok' if passed[name] else 'TOO LARGE'}")
    return all(passed.values())


def _run(output_dir: str, **flags: Any) -> None:
    if isolated(jax.default_backend) == "cpu":
        raise NegjaxError(
            'JAX finds no accelerator. Install its build for one, such as "jax[cuda13]".'
        )
    settings = Settings.of(**flags | {"score_test": False})
    expected = isolated(outcome, settings, "float32", 1, JAX_PLATFORMS="cpu")
    passed = [compare(isolated(outcome, settings, p, 0), expected, p) for p in TOLERANCES]
    if not all(passed):
        raise NegjaxError("The accelerator and the CPU differ by more than rounding explains.")


def main(arguments: list[str]) -> int:
    """Runs the check, and returns the exit status."""
    command = Command(
        name="python -m benchmarks.check",
        summary="Compare the accelerator's losses and gradients for gcn.flags with the CPU's.",
        example="python -m benchmarks.check --gold_cues",
        groups={"Run": [Flag("output_dir", "", "Ignored; flagfiles name one.")], **SETTINGS_FLAGS},
        run=_run,
    )
    return exit_status(lambda: command([f"--flagfile={EXPERIMENTS / 'gcn.flags'}", *arguments]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
