"""`python -m benchmarks.run`: times an epoch of `gcn.flags`, and writes a report."""

import sys
from pathlib import Path
from typing import Any

from negjax import files, stored
from negjax.cli.command import Command, Flag
from negjax.cli.status import exit_status
from negjax.cli.train import SETTINGS_FLAGS
from negjax.config import Settings
from negjax.neural.allocator import keep_freed_memory

_VERSION = 1
_FLAGFILE = Path(__file__).parents[1] / "experiments" / "gcn.flags"


def report(result: dict[str, Any]) -> str:
    """The result as Markdown."""

    def spread(name: str, unit: str) -> str:
        return "{median} {unit} (median of {count}, {min} to {max})".format(
            **result[name], unit=unit
        )

    rows = {
        "An epoch": spread("epoch_seconds", "s"),
        "Large matrix product": spread("matmul_gflops", "GFLOP/s"),
        "The BiLSTM's arithmetic": f"{result['bilstm_flops'] / 1e9:.0f} GFLOP",
        "Epoch / that arithmetic at that rate": f"**{result['headline']['vs_bilstm_arithmetic']}**",
        "Padding": f"{result['padding_share']:.1%} of all nodes, in {result['shapes']} shapes",
        "Compilation, once": f"{result['compile_seconds']} s",
        "Data": "{sentences}; vectors: {vectors}".format(**result["sources"]),
        "Machine": ", ".join(f"{name} {value}" for name, value in result["environment"].items()),
    }
    lines = [f"| {name} | {value} |\n" for name, value in rows.items()]
    return "# A training epoch\n\n| What | Measured |\n|---|---|\n" + "".join(lines)


def _run(output_dir: str, quick: bool, **flags: Any) -> None:
    keep_freed_memory()  # As `train` does.
    from benchmarks.epoch import time_epochs

    result = time_epochs(Settings.of(**flags | {"score_test": False}), repeats=2 if quick else 5)
    stored.write_json(Path(output_dir) / "benchmarks.json", _VERSION, result)
    files.write_text(Path(output_dir) / "report.md", report(result))
    print(report(result), end="")


COMMAND = Command(
    name="python -m benchmarks.run",
    summary="Time an epoch of gcn.flags, changed by any of the flags of train.",
    example="python -m benchmarks.run --quick --output_dir=runs/benchmarks",
    groups={
        "Benchmark": [
            Flag("output_dir", "runs/benchmarks", "Where to write the report and its JSON."),
            Flag("quick", False, "Time two epochs instead of five."),
        ],
        **SETTINGS_FLAGS,
    },
    run=_run,
)


def main(arguments: list[str]) -> int:
    """Runs the benchmark, and returns the exit status."""
    defaults = [f"--flagfile={_FLAGFILE}", "--output_dir=runs/benchmarks"]
    return exit_status(lambda: COMMAND([*defaults, *arguments]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
