"""`python -m benchmarks.run`: runs the suite, and writes `benchmarks.json` and a report."""

import logging
import os
import shlex
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest import mock

from benchmarks import EXPERIMENTS, report
from benchmarks.accelerator import host, kernels
from benchmarks.memory import MemoryWatch, available_gigabytes
from benchmarks.sections import accuracy, epoch, kernel, parts, prediction, raw_text, scaling
from benchmarks.timing import isolated, rounded
from benchmarks.workload import Workload
from negjax import files, stored
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.cli.train import SETTINGS_FLAGS
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError, SettingsError
from negjax.neural.hardware import is_out_of_memory
from negjax.neural.parallel import Devices
from negjax.runs.settings import Settings

VERSION = 1
_SECTIONS: dict[str, Callable[..., dict[str, Any]]] = {
    "launches": kernels.measure,
    "host": host.measure,
    "epoch": epoch.measure,
    "parts": parts.measure,
    "kernel": kernel.measure,
    "scaling": scaling.measure,
    "prediction": prediction.measure,
    "raw_text": raw_text.measure,
    "accuracy": accuracy.measure,
}
_RATIOS = ("vs_paper_pytorch", "vs_tuned_pytorch", "share_of_matmul_rate", "vs_bilstm_arithmetic")

_log = logging.getLogger("negjax.benchmarks")


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A command that runs some of the sections."""

    name: str
    summary: str
    output_dir: str
    sections: tuple[str, ...]
    headline: Mapping[str, tuple[str, ...]]  # For each key, where in the results its figure is.
    accelerator_sections: tuple[str, ...] = ()  # These run too, if there is an accelerator.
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
    summary="Measure how busy ten seeds of gcn.flags keep an accelerator, with or without one.",
    output_dir="runs/accelerator",
    sections=("launches", "host"),
    accelerator_sections=("epoch", "scaling"),
    headline={
        "h100_kernels_per_step": ("launches", "launches"),
        "host_seconds_per_epoch": ("host", "waited_seconds"),
        "transfer_mb_per_epoch": ("host", "total_megabytes"),
    },
    flags=("--num_seeds=10", "--quick"),
)


def _describe(settings: Settings) -> tuple[str, dict[str, Any]]:
    devices = Devices(HardwareSettings(num_devices=1))
    description = {"environment": devices.environment(), "sources": Workload(settings).sources}
    return devices.platform, description


def _parse_sections(sections: str) -> list[str]:
    names = [name.strip() for name in sections.split(",") if name.strip()]
    if unknown := [name for name in names if name not in _SECTIONS]:
        raise SettingsError(f"There is no section {unknown[0]!r}. Choose {', '.join(_SECTIONS)}.")
    return names


def run_section(
    name: str, measure: Callable[[], Any], limit: float, result: dict[str, Any]
) -> None:
    """Adds a section to the result, or else the reason why this machine cannot run it."""
    _log.info("Measuring: %s.", name)
    watch = MemoryWatch(limit)
    try:
        with watch:
            result[name] = measure()
        result["peak_gigabytes"][name] = rounded(watch.peak_gigabytes)
        return
    except Exception as error:  # A process that is killed shows as any of several errors.
        if watch.is_exceeded:
            reason = f"It needs more than the {limit:.1f} GB of memory that it may use."
        elif isinstance(error, BrokenProcessPool):
            reason = "Its process was killed, as the system does when it runs out of memory."
        elif isinstance(error, NegjaxError):
            reason = str(error)
        elif is_out_of_memory(error):
            reason = "It needs more memory than the device has free."
        else:
            raise
    _log.warning("Skipped %s. %s", name, reason)
    result["skipped"][name] = reason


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
    **flags: Any,
) -> None:
    settings = Settings.of(**flags | {"score_test": False})
    folder = files.expanded(output_dir)
    names = _parse_sections(sections)
    start = time.monotonic()
    result: dict[str, Any] = {"headline": {}, "command": command}
    with mock.patch.dict(os.environ, XLA_PYTHON_CLIENT_PREALLOCATE="false"):  # Room for PyTorch.
        os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)  # Compiling is timed in full.
        platform, description = isolated(_describe, settings)
        result |= description | {"settings": settings.flat(), "peak_gigabytes": {}, "skipped": {}}
        if not names:
            names = [name for name in suite.sections if not (quick and name == "accuracy")]
            names += suite.accelerator_sections if platform != "cpu" else ()
        if profile:
            isolated(parts.save_trace, settings, str(folder / "profile"))
        for name in names:
            extra_arguments = [folder / "runs"] if name == "accuracy" else []
            measure = partial(_SECTIONS[name], settings, quick, *extra_arguments)
            run_section(name, measure, memory_gb or available_gigabytes(), result)
            result["headline"] = {
                key: _look_up(result, path) for key, path in suite.headline.items()
            }
            result["suite_seconds"] = round(time.monotonic() - start)
            stored.write_json(folder / "benchmarks.json", VERSION, result)  # In case of Ctrl-C.
            report.write(result, folder)
    print(report.markdown(result), end="")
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
    ]
    command = Command(
        name=suite.name,
        summary=suite.summary,
        example=f"{suite.name} --quick --output_dir={suite.output_dir}",
        groups={"Benchmark": benchmark_flags, **SETTINGS_FLAGS},
        run=partial(_run, suite, f"{suite.name} {shlex.join(arguments)}".strip()),
    )
    defaults = [f"--flagfile={EXPERIMENTS / 'gcn.flags'}", f"--output_dir={suite.output_dir}"]
    return exit_status(lambda: command([*defaults, *suite.flags, *arguments]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
