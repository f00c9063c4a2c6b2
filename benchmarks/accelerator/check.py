"""Checks that the accelerator computes the losses and gradients that the CPU does."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from benchmarks.sections.kernel import relative_error
from benchmarks.timing import isolated, rounded
from benchmarks.workload import Workload
from negjax.config import HardwareSettings
from negjax.neural.parallel import Tree, compile_all
from negjax.runs.settings import Settings

# The largest relative error that rounding explains, by --precision.
TOLERANCES = {"float32": 1e-3, "bfloat16": 5e-2}


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Compares all devices, in each precision, with one CPU device in float32."""
    expected = isolated(outcomes, settings, ["float32"], 1, JAX_PLATFORMS="cpu")["float32"]
    return compare(isolated(outcomes, settings, list(TOLERANCES), 0), expected)


def outcomes(settings: Settings, precisions: list[str], num_devices: int) -> dict[str, Tree]:
    """Returns, for each precision, two seeds' first gradient and their losses over a few steps.

    They come from the programs that training runs, with the platform's own compiler options.
    """
    work = Workload(replace(settings, training=replace(settings.training, num_seeds=2)))
    hardware = HardwareSettings(num_devices=num_devices, split="seeds")
    trainings = {
        precision: work.training(work.typical(), hardware, num_buckets=1, precision=precision)
        for precision in precisions
    }
    compile_all(job for x in trainings.values() for job in x.trainer.compilations())
    found = {}
    for precision, training in trainings.items():
        trainer = training.trainer
        steps = trainer.batch_plan.epoch(1)
        loss, gradient = trainer.devices.fetch(trainer.gradient(training.state, steps[0]))
        found[precision] = {
            "loss": loss,
            "gradient": jax.tree.map(np.copy, gradient),
            "losses while training": training.run(steps),
        }
    return found


def compare(found: dict[str, Tree], expected: Tree) -> dict[str, Any]:
    """Returns a row for each relative error, and a `failure` if any is above its tolerance."""
    rows = []
    for precision, outcome in found.items():
        for name in expected:
            error = relative_error(outcome[name], expected[name])
            rows.append(
                {
                    "precision": precision,
                    "of": name,
                    "error": rounded(error) if np.isfinite(error) else None,
                    "passed": error <= TOLERANCES[precision],
                }
            )
    if all(row["passed"] for row in rows):
        return {"rows": rows}
    return {
        "rows": rows,
        "failure": "The device and the CPU differ by more than rounding explains.",
    }
