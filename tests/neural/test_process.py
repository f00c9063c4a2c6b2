import os

import pytest
from jax._src.lru_cache import LRUCache

from negjax.neural import hardware, process
from negjax.neural.process import cache_compilations
from negjax.runs.settings import Settings


@pytest.fixture
def environment(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path / "cache")})
    return os.environ


def test_compiled_programs_go_to_the_users_cache(environment, tmp_path):
    cache_compilations()
    assert environment["JAX_COMPILATION_CACHE_DIR"] == str(tmp_path / "cache/negjax/xla")


@pytest.mark.parametrize(("limit", "kept"), [("1000", {"whole"}), ("-1", {"whole", "cut"})])
def test_a_program_that_was_cut_off_leaves_the_cache(environment, tmp_path, limit, kept):
    environment["JAX_COMPILATION_CACHE_MAX_SIZE"] = limit
    (folder := tmp_path / "cache/negjax/xla").mkdir(parents=True)
    LRUCache(str(folder), max_size=int(limit)).put("whole", b"program")
    (folder / "cut-cache").write_bytes(b"pro")
    cache_compilations()
    assert {path.name.removesuffix("-cache") for path in folder.glob("*-cache")} == kept


def test_the_users_own_choice_of_cache_stands(environment):
    environment["JAX_COMPILATION_CACHE_DIR"] = "mine"
    cache_compilations()
    assert environment["JAX_COMPILATION_CACHE_DIR"] == "mine"


def test_a_cache_that_cannot_be_made_is_done_without(environment, tmp_path):
    (tmp_path / "cache").write_text("a file")
    cache_compilations()
    assert "JAX_COMPILATION_CACHE_DIR" not in environment


@pytest.mark.parametrize(
    ("chosen", "preallocate"),
    [
        ({}, "false"),
        ({"XLA_PYTHON_CLIENT_PREALLOCATE": "true"}, "true"),
        ({"XLA_PYTHON_CLIENT_MEM_FRACTION": "0.1"}, None),
    ],
)
def test_a_gpus_memory_is_not_reserved_unless_the_user_asks(
    environment, monkeypatch, chosen, preallocate
):
    environment |= chosen
    at_start = dict(environment)
    monkeypatch.setattr(hardware.jax, "devices", lambda: at_start.update(environment))
    before = dict(environment)
    hardware.start_jax_without_reserving_memory()
    assert at_start.get("XLA_PYTHON_CLIENT_PREALLOCATE") == preallocate
    assert environment == before


@pytest.mark.parametrize(
    ("flags", "cores", "variables", "devices"),
    [
        ({}, 2, {}, "2"),
        ({"gold_cues": True, "num_seeds": 10}, 16, {}, "2"),
        ({}, 1, {}, None),
        ({"gold_cues": True}, 2, {}, None),
        ({"unnegated_share": 0.3, "num_seeds": 3}, 2, {}, None),
        ({"encoder": "any", "num_seeds": 2}, 2, {}, None),
        ({}, 2, {"JAX_NUM_CPU_DEVICES": "4"}, "4"),
        ({}, 2, {"XLA_FLAGS": "--xla_force_host_platform_device_count=4"}, None),
    ],
)
def test_a_cpu_becomes_two_devices_only_where_that_is_quicker(
    environment, monkeypatch, flags, cores, variables, devices
):
    monkeypatch.setattr(process, "count_cores", lambda: cores)
    environment |= variables | {"JAX_PLATFORMS": "cpu"}
    process.split_cpu(Settings.of(), Settings.of(**flags))
    assert environment.get("JAX_NUM_CPU_DEVICES") == devices


def test_the_commands_leave_xlas_errors_in_the_log(environment, monkeypatch):
    monkeypatch.setattr(process, "keep_freed_memory", lambda: None)
    process.tune_process()
    assert int(environment["TF_CPP_MIN_LOG_LEVEL"]) <= 2  # Errors have the level 2.
