import importlib.util
from types import SimpleNamespace

import jax
import pytest

from negjax.neural import hardware


def test_only_a_gpu_is_told_to_be_deterministic():
    assert hardware.tuning_for("gpu", True).compiler_options["xla_gpu_deterministic_ops"]
    assert "xla_gpu_deterministic_ops" not in hardware.tuning_for("gpu").compiler_options
    assert hardware.tuning_for("cpu", True) is hardware.CPU
    assert hardware.tuning_for("tpu", True).compiler_options == {}


def test_xla_knows_the_options_that_a_gpu_is_given():
    options = dict(hardware.tuning_for("gpu", deterministic=True).compiler_options)
    assert jax.jit(abs).lower(-1.0).compile(options)(-1.0) == 1


@pytest.mark.parametrize(
    ("plugin", "asked", "found", "warns"),
    [
        (True, "", "cpu", True),
        (True, "cpu", "cpu", False),
        (True, "", "gpu", False),
        (False, "", "cpu", False),
    ],
)
def test_an_unasked_fallback_to_the_cpu_is_reported(
    monkeypatch, tmp_path, caplog, plugin, asked, found, warns
):
    if plugin:
        (tmp_path / "jax_plugins").mkdir()
        monkeypatch.syspath_prepend(tmp_path)
    elif importlib.util.find_spec("jax_plugins"):
        pytest.skip("needs an environment without an accelerator plugin")
    monkeypatch.setenv("JAX_PLATFORMS", asked)
    jax.devices()
    jax.config.update("jax_platforms", asked)
    try:
        hardware.warn_of_cpu_fallback(found)
    finally:
        jax.config.update("jax_platforms", "cpu")
    assert ("found no accelerator and is using the CPU" in caplog.text) == warns


def test_other_errors_are_not_taken_for_a_lack_of_memory():
    with pytest.raises(ValueError, match="shapes"), hardware.explaining_out_of_memory(""):
        raise ValueError("incompatible shapes")


@pytest.mark.parametrize(
    ("device", "instructions", "expected"),
    [
        ({"platform": "cpu"}, "avx2 avx512f avx512_bf16", True),
        ({"platform": "cpu"}, "avx2 avx512f", False),
        ({"platform": "gpu", "compute_capability": "7.5"}, "avx512_bf16", False),
        ({"platform": "gpu", "compute_capability": "8.0"}, "", True),
        ({"platform": "gpu", "compute_capability": "10.0"}, "", True),
        ({"platform": "tpu"}, "", True),
    ],
)
def test_bfloat16_needs_the_devices_own_instructions(monkeypatch, device, instructions, expected):
    monkeypatch.setattr(hardware, "cpu_info", lambda *_: instructions)
    assert hardware.has_bfloat16(SimpleNamespace(**device)) == expected
