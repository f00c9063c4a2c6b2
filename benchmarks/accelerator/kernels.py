"""Counts the kernel launches of a training step, as XLA compiles it for an H100.

The compiler needs no GPU and no driver, only JAX's CUDA plugin and `ptxas`. Nothing is run.
"""

import importlib.util
import os
import re
import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jax.experimental import topologies

from benchmarks.timing import isolated, rounded
from benchmarks.workload import Workload
from negjax.config import HardwareSettings
from negjax.errors import NegjaxError
from negjax.neural.parallel import Devices
from negjax.neural.training.trainer import Trainer
from negjax.runs.settings import Settings

# The Makefile installs the plugin here, where other processes do not look for an accelerator.
COMPILER = Path(sys.prefix, "cuda-compiler")
# An H100 SXM, as the compiler describes a device.
_H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100"
dnn_version_info { major: 9 }
gpu_device_info {
  cuda_compute_capability { major: 9 feature_extension: ACCELERATED_FEATURES }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472  l2_cache_size: 52428800
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
  device_memory_size: 84942979072  memory_bandwidth: 3352320000000
}
"""
_LAUNCHES = ("fusion", "custom-call", "copy", "sort")
_COMPUTATION = re.compile(r"^(ENTRY )?%?([\w.-]+) \([^\n]*\{\n(.*?)^\}", re.MULTILINE | re.DOTALL)
_OPCODE = re.compile(r" = .*?[\]})] ([a-z][\w-]*)\(")


class _AbsentH100(Devices):
    """One H100 that programs can be compiled for, but not run on."""

    def _find(self, wanted: int) -> Sequence[Any]:
        topology = topologies.get_topology_desc(
            platform="cuda", target_config=_H100, topology="1x1x1"
        )
        return list(topology.devices)


def count_launches(hlo: str) -> Counter[str]:
    """Counts the kernel launches in compiled HLO, by opcode. Each iteration of a loop counts."""
    computations = _COMPUTATION.findall(hlo)
    bodies = {name: body for _, name, body in computations}

    def launches(body: str) -> Counter[str]:
        counts: Counter[str] = Counter()
        for line in body.splitlines():
            opcode = match[1] if (match := _OPCODE.search(line)) else None
            if opcode in _LAUNCHES:
                counts[opcode] += 1
            elif opcode in ("while", "call", "conditional"):
                callee = re.search(r"(?:body|to_apply)=%?([\w.-]+)", line)
                trip_count = re.search(r'known_trip_count":\{"n":"(\d+)"', line)
                if not callee or (opcode == "while" and not trip_count):
                    raise ValueError(f"The launches of this instruction are not fixed: {line}")
                for name, count in launches(bodies[callee[1]]).items():
                    counts[name] += count * (int(trip_count[1]) if trip_count else 1)
        return counts

    (entry,) = (body for is_entry, _, body in computations if is_entry)
    return launches(entry)


def measure(settings: Settings, quick: bool) -> dict[str, Any]:
    """Measures the launches, memory and compilation time of both programs of a typical step."""
    if COMPILER.is_dir():
        return isolated(_measure, settings, str(COMPILER), JAX_PLATFORMS="cpu")
    if importlib.util.find_spec("jax_plugins") is None:
        raise NegjaxError("It needs JAX's CUDA plugin, which make bench-accelerator installs.")
    return isolated(_measure, settings, "", JAX_PLATFORMS="cpu")


def _measure(settings: Settings, compiler: str) -> dict[str, Any]:
    if compiler:
        sys.path.append(compiler)
        os.environ["CUDA_ROOT"] = str(Path(compiler, "nvidia", "cu13"))
    work = Workload(settings)
    seeds = settings.training.num_seeds
    trainer = Trainer(
        work.model, settings.training, work.sentences, _AbsentH100(HardwareSettings(), seeds)
    )
    step = work.typical_step(trainer)
    programs: dict[str, dict[str, Any]] = {}
    for name, (program, arguments) in {
        "gradient": trainer.gradient_compilation(step),
        "update": trainer.update_compilation(),
    }.items():
        start = time.perf_counter()
        program.compile(program.lower(*arguments))
        memory = program.compiled.memory_analysis()
        programs[name] = {
            "launches": dict(count_launches(program.compiled.as_text())),
            "temporary_mb": rounded(memory.temp_size_in_bytes / 1e6),
            "compile_seconds": rounded(time.perf_counter() - start),
        }
    return {
        "shape": step.shape._asdict(),
        "programs": programs,
        "launches": sum(sum(program["launches"].values()) for program in programs.values()),
    }
