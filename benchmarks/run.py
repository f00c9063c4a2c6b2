"""`python -m benchmarks.run`: runs the suite, and writes `benchmarks.json` and a report."""

import logging
import os
import shlex
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

from benchmarks import EXPERIMENTS, report
from benchmarks.sections import accuracy, epoch, kernel, parts, prediction, raw_text, scaling
from benchmarks.timing import isolated
from benchmarks.workload import Workload
from negjax import files, stored
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.cli.train import SETTINGS_FLAGS
from negjax.config import HardwareSettings, Settings
from negjax.errors import SettingsError
from negjax.neural.parallel import Devices

VERSION = 1
_NAME = "python -m benchmarks.run"
_SECTIONS: dict[str, Callable[..., dict[str, Any]]] = {
    "epoch": epoch.measure,
    "parts": parts.measure,
    "kernel": kernel.measure,
    "scaling": scaling.measure,
    "prediction": prediction.measure,
    "raw_text": raw_text.measure,
    "accuracy": accuracy.measure,
}
_HEADLINE = ("vs_paper_pytorch", "vs_tuned_pytorch", "share_of_matmul_rate", "vs_bilstm_arithmetic")

_log = logging.getLogger("negjax.benchmarks")


def _describe(settings: Settings) -> dict[str, Any]:
    devices = Devices(HardwareSettings(num_devices=1))
    return {"environment": devices.environment(), "sources": Workload(settings).sources}


def _chosen(sections: str, quick: bool) -> list[str]:
    names = [name.strip() for name in sections.split(",") if name.strip()]
    if unknown := [name for name in names if name not in _SECTIONS]:
        raise SettingsError(f"There is no section {unknown[0]!r}. Choose {', '.join(_SECTIONS)}.")
    return names or [name for name in _SECTIONS if not (quick and name == "accuracy")]


def _run(
    command: str, output_dir: str, quick: bool, sections: str, profile: bool, **flags: Any
) -> None:
    settings, folder = Settings.of(**flags | {"score_test": False}), files.expanded(output_dir)
    names, start = _chosen(sections, quick), time.monotonic()
    result: dict[str, Any] = {"headline": dict.fromkeys(_HEADLINE), "command": command}
    with mock.patch.dict(os.environ, XLA_PYTHON_CLIENT_PREALLOCATE="false"):  # Room for PyTorch.
        os.environ.pop("JAX_COMPILATION_CACHE_DIR", None)  # Compiling is timed in full.
        result |= isolated(_describe, settings) | {"settings": settings.flat()}
        if profile:
            isolated(parts.save_trace, settings, str(folder / "profile"))
        for name in names:
            _log.info("Measuring: %s.", name)
            more = [folder / "runs"] if name == "accuracy" else []
            result[name] = _SECTIONS[name](settings, quick, *more)
            for key, ratio in result.get("epoch", {}).get("ratios", {}).items():
                result["headline"][key] = ratio["median"]
            result["suite_seconds"] = round(time.monotonic() - start)
            stored.write_json(folder / "benchmarks.json", VERSION, result)  # In case of Ctrl-C.
            report.write(result, folder)
    print(report.markdown(result), end="")


def main(arguments: list[str]) -> int:
    """Runs the suite, and returns the exit status."""
    own = [
        Flag("output_dir", "runs/benchmarks", "Where to write the report and its JSON."),
        Flag("quick", False, "Fewer sizes and repeats, and no time to accuracy."),
        Flag("sections", "", f"Only these, with commas between: {', '.join(_SECTIONS)}."),
        Flag("profile", False, "Also save a trace of a few steps, for XProf or Perfetto."),
    ]
    command = Command(
        name=_NAME,
        summary="Time gcn.flags, changed by any of the flags of train.",
        example=f"{_NAME} --quick --output_dir=runs/benchmarks",
        groups={"Benchmark": own, **SETTINGS_FLAGS},
        run=partial(_run, f"{_NAME} {shlex.join(arguments)}".strip()),
    )
    defaults = [f"--flagfile={EXPERIMENTS / 'gcn.flags'}", "--output_dir=runs/benchmarks"]
    return exit_status(lambda: command([*defaults, *arguments]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
