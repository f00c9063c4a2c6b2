"""`python -m benchmarks.run`: runs the suite, and writes `benchmarks.json` and a report."""

import importlib
import logging
import math
import os
import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest import mock

from benchmarks import EXPERIMENTS, report
from benchmarks.limits import Watch, available_gigabytes
from benchmarks.sections import parts
from benchmarks.timing import isolated, rounded
from benchmarks.workload import Workload
from negjax import files, stored
from negjax.checked import items
from negjax.cli.command import Command
from negjax.cli.status import exit_status
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.flags import Flag
from negjax.neural.hardware import is_out_of_memory
from negjax.neural.parallel import Devices
from negjax.runs.settings import Settings, settings_flags

VERSION = 1
# Each section's function. It is imported when it runs, so that a GPU machine needs no spaCy.
_SECTIONS = {
    "check": "accelerator.check.measure",
    "all_seeds": "accelerator.seeds.measure",
    "one_seed": "accelerator.seeds.measure_one_seed",
    "candidates": "accelerator.candidates.measure",
    "launches": "accelerator.h100.measure_step",
    "compiling": "accelerator.h100.measure_compiling",
    "host": "accelerator.host.measure",
    "interfaces": "interfaces.measuring.measure",
    **{
        name: f"sections.{name}.measure"
        for name in ("epoch", "parts", "kernel", "scaling", "prediction", "raw_text", "accuracy")
    },
}
_RATIOS = (
    *("vs_paper_pytorch", "vs_tuned_pytorch", "vs_fastest_pytorch"),
    *("share_of_matmul_rate", "vs_bilstm_arithmetic"),
)
_SECONDS_TO_FINISH = 10  # For starting Python, stopping a section and writing the report.

_log = logging.getLogger("negjax.benchmarks")


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A command that runs some of the sections.

    Attributes:
        headline: For each key of the headline, where in the results its figure is.
        accelerator_sections: The sections that run first if there is an accelerator, each with the
            share of the time limit by which it must end. The others get the time that is left.
    """

    name: str
    summary: str
    output_dir: str
    sections: tuple[str, ...]
    headline: Mapping[str, tuple[str, ...]]
    accelerator_sections: Mapping[str, float] = field(default_factory=dict)
    flags: tuple[str, ...] = ()


STANDARD = Suite(
    name="python -m benchmarks.run",
    summary="Time gcn.flags, changed by any of the flags of train.",
    output_dir="runs/benchmarks",
    sections=("epoch", "parts", "kernel", "scaling", "prediction", "raw_text", "accuracy"),
    headline={name: ("epoch", "ratios", name, "median") for name in _RATIOS},
)
ACCELERATOR = Suite(
    name="python -m benchmarks.accelerator",
    summary="Check, time and tune ten seeds of gcn.flags on a GPU, or count their work for one.",
    output_dir="runs/accelerator",
    sections=("launches", "host", "compiling"),
    accelerator_sections={
        "check": 0.2,
        "all_seeds": 0.38,
        "one_seed": 0.52,
        "epoch": 0.68,
        "candidates": 0.9,
        "kernel": 1.0,
    },
    headline={
        "h100_kernels_per_step": ("launches", "launches"),
        "h100_gb_per_step": ("launches", "gigabytes"),
        "h100_compile_seconds": ("compiling", "seconds"),
        "host_seconds_per_epoch": ("host", "waited_seconds"),
        "transfer_mb_per_epoch": ("host", "total_megabytes"),
    },
    flags=("--num_seeds=10", "--quick", "--kernel_lengths=24,128"),
)


def _describe(settings: Settings) -> tuple[str, dict[str, Any]]:
    devices = Devices(HardwareSettings(num_devices=1))
    return devices.platform, {
        "environment": devices.environment(),
        "sources": Workload(settings).sources,
        "settings": settings.changed(precision=devices.precision_for("auto")).flat(),
    }


def _parse_sections(sections: str) -> list[str]:
    names = [name.strip() for name in sections.split(",") if name.strip()]
    if unknown := [name for name in names if name not in _SECTIONS]:
        raise SettingsError(f"There is no section {unknown[0]!r}. Choose {', '.join(_SECTIONS)}.")
    return names


def _parse_sizes(flag: str, text: str) -> list[int]:
    sizes = items(text) if text else []
    if not all(size.isdecimal() and int(size) > 0 for size in sizes):
        raise SettingsError(
            f"--{flag} is {text!r}, but must be numbers above 0, with commas between."
        )
    return list(map(int, sizes))


def _measure(name: str, *arguments: Any) -> dict[str, Any]:
    module, _, function = _SECTIONS[name].rpartition(".")
    return getattr(importlib.import_module(f"benchmarks.{module}"), function)(*arguments)


def run_section(
    name: str, measure: Callable[[], Any], watch: Watch, result: dict[str, Any]
) -> None:
    """Adds a section to the result, or else the reason why it was skipped or why it failed."""
    _log.info("Measuring: %s.", name)
    try:
        with watch:
            result[name] = measure()
    except Exception as error:  # A process that is killed shows as any of several errors.
        if watch.reason or isinstance(error, NegjaxError):
            result["skipped"][name] = watch.reason or str(error)
        elif is_out_of_memory(error):
            result["skipped"][name] = "It needs more memory than the device has free."
        elif isinstance(error, BrokenProcessPool):
            result["failed"][name] = "Its process crashed, or was killed for lack of memory."
        else:
            _log.exception("The section %s raised an error.", name)
            result["failed"][name] = f"{type(error).__name__}: {error}".partition("\n")[0]
    else:
        result["peak_gigabytes"][name] = rounded(watch.peak_gigabytes)
        if failure := result[name].get("failure"):
            result["failed"][name] = failure
    for outcome in ("skipped", "failed"):
        if reason := result[outcome].get(name):
            _log.warning("%s: %s. %s", outcome.capitalize(), name, reason)


def _look_up(result: Any, path: tuple[str, ...]) -> float | None:
    for key in path:
        result = (result or {}).get(key)
    return result


def _run(
    suite: Suite,
    command: str,
    output_dir: str,
    quick: bool,
    sections: str,
    profile: bool,
    memory_gb: float,
    kernel_lengths: str,
    kernel_batch_sizes: str,
    kernel_trace: bool,
    baseline: str,
    other_corpus: str,
    tasks: str,
    minutes: float = math.inf,
    rehearse: bool = False,
    **flags: Any,
) -> None:
    start = time.monotonic()
    settings = Settings.of(**flags | {"score_test": False})
    folder = files.expanded(output_dir)
    names = _parse_sections(sections)
    extra_arguments: dict[str, list[Any]] = {
        "accuracy": [folder / "runs"],
        "interfaces": [folder / "runs", baseline, other_corpus, tasks],
        "kernel": [
            _parse_sizes("kernel_lengths", kernel_lengths),
            _parse_sizes("kernel_batch_sizes", kernel_batch_sizes),
            str(folder / "kernel_profile") if kernel_trace else "",
        ],
    }
    result: dict[str, Any] = {"headline": {}, "command": command}
    with (
        mock.patch.dict(os.environ, XLA_PYTHON_CLIENT_PREALLOCATE="false"),  # Room for PyTorch.
        tempfile.TemporaryDirectory() as cache,
    ):
        os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)  # Compiling is timed in full.
        platform, description = isolated(_describe, settings)
        result |= description | {"peak_gigabytes": {}, "skipped": {}, "failed": {}}
        has_accelerator = platform != "cpu" or rehearse
        shares = suite.accelerator_sections if has_accelerator and not names else {}
        names = names or [*shares, *(x for x in suite.sections if not (quick and x == "accuracy"))]
        time_limit = minutes * 60 - _SECONDS_TO_FINISH if has_accelerator else math.inf
        if profile:
            isolated(parts.save_trace, settings, str(folder / "profile"))
        for name in names:
            measure = partial(_measure, name, settings, quick, *extra_arguments.get(name, []))
            seconds = time_limit * shares.get(name, 1) - (time.monotonic() - start)
            # The epoch beside PyTorch runs the programs that an earlier section has compiled.
            is_shared = "all_seeds" in names and name in ("all_seeds", "epoch")
            with mock.patch.dict(
                os.environ, {"JAX_COMPILATION_CACHE_DIR": cache} if is_shared else {}
            ):
                if seconds > 0:
                    run_section(
                        name, measure, Watch(memory_gb or available_gigabytes(), seconds), result
                    )
                else:
                    result["skipped"][name] = "No time was left for it."
            result["headline"] = {
                key: _look_up(result, path) for key, path in suite.headline.items()
            }
            result["suite_seconds"] = round(time.monotonic() - start)
            stored.write_json(folder / "benchmarks.json", VERSION, result)
            report.write(result, folder)
    print(report.markdown(result), end="")
    if result["failed"]:
        raise NegjaxError(
            f"These sections failed: {', '.join(result['failed'])}. The report says why."
        )
    if len(result["skipped"]) == len(names):
        raise NegjaxError("No section could be run. The report gives the reasons.")


def main(arguments: list[str], suite: Suite = STANDARD) -> int:
    """Runs a suite, and returns the exit status."""
    benchmark_flags = [
        Flag("output_dir", suite.output_dir, "Where to write the report and its JSON."),
        Flag("quick", False, "Fewer sizes and repeats, and no time to accuracy."),
        Flag("sections", "", f"Only these, with commas between: {', '.join(_SECTIONS)}."),
        Flag("profile", False, "Also save a trace of a few steps, for XProf or Perfetto."),
        Flag("memory_gb", 0.0, "Skip a section that needs more memory; 0 for what is available."),
        Flag("kernel_lengths", "", "The scoring kernel's sentence lengths, with commas between."),
        Flag("kernel_batch_sizes", "", "The scoring kernel's batch sizes, with commas between."),
        Flag("kernel_trace", False, "Also save a trace of the scoring kernel alone."),
        Flag("baseline", "", "For interfaces: another checkout of negjax to time the commands in."),
        Flag("other_corpus", "", "For interfaces: a further CoNLL-U file to time, with trees."),
        Flag("tasks", "", "For interfaces: only the tasks whose names match this pattern."),
    ]
    if suite.accelerator_sections:
        benchmark_flags += [
            Flag("minutes", 9.0, "The time limit of the whole command, on an accelerator."),
            Flag("rehearse", False, "Run as on an accelerator, even if there is only a CPU."),
        ]
    command = Command(
        name=suite.name,
        summary=suite.summary,
        example=f"{suite.name} --quick --output_dir={suite.output_dir}",
        groups={"Benchmark": benchmark_flags, **settings_flags()},
        run=partial(_run, suite, f"{suite.name} {shlex.join(arguments)}".strip()),
    )
    defaults = [f"--flagfile={EXPERIMENTS / 'gcn.flags'}", f"--output_dir={suite.output_dir}"]
    return exit_status(lambda: command([*defaults, *suite.flags, *arguments]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
