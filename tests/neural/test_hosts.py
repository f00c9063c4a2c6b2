"""Two processes that meet on loopback, against one process."""

import json
from unittest import mock

import jax
import numpy as np
import pytest

import negjax
from negjax.config import HardwareSettings
from negjax.neural.graph_parser import GraphModel
from negjax.neural.hosts import Hosts
from negjax.neural.storage import ModelFolder
from tests.helpers import as_flags, on_two_hosts


@pytest.fixture(scope="module")
def flags(tiny_flags):
    """Each host compiles for itself, so the network is as small as it can be."""
    inputs = dict.fromkeys(("characters", "lemmas", "tags", "syntax"), False)
    return tiny_flags | inputs | {"epochs": 2, "learning_rate": 0.002, "test_file": ""}


@pytest.fixture(scope="module")
def alone(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    negjax.fit(folder, **flags, num_devices=1)
    return folder


# The command, on hosts that JAX numbers in the opposite order, as a TPU slice may.
SWAPPED = """
import sys, jax.distributed, negjax.cli
join = jax.distributed.initialize
jax.distributed.initialize = lambda process_id, **rest: join(process_id=1 - process_id, **rest)
sys.exit(negjax.cli.main())
"""


def together(flags, folders, second_only=(), program=("-m", "negjax")):
    first, second = (f"--output_dir={folder}" for folder in folders)
    command = ["train", *as_flags(flags), "--num_devices=1"]
    return on_two_hosts(command, [first], [second, *second_only], program)


def outcome(folder):
    model = ModelFolder(folder / "model")
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    return model.load_best(model.load_model(GraphModel)).params, [
        json.loads(x)["loss"] for x in lines
    ]


@pytest.mark.parametrize(
    ("split", "program"),
    [("batch", ("-m", "negjax")), ("seeds", ("-c", SWAPPED))],
    ids=["batch", "seeds, with swapped ranks"],
)
def test_two_hosts_train_as_one_and_only_the_first_writes(flags, alone, tmp_path, split, program):
    folders = tmp_path / "first", tmp_path / "second"
    first, second = together(flags | {"split": split}, folders, program=program)
    assert (first[0], second[0]) == (0, 0), first[2] + second[2]
    assert "Full negation:" in first[1]
    assert "Full negation:" not in second[1]
    assert "dev arcs" not in second[2]
    assert not (tmp_path / "second").exists()
    ours, theirs = jax.tree.leaves(outcome(tmp_path / "first")), jax.tree.leaves(outcome(alone))
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("flag", "messages"),
    [
        ("--learning_rate=0.1", ["Host 1 has other settings", "Host 0 has stopped the run"]),
        ("--num_devices=3", ["different numbers of devices (2, 3)"] * 2),
    ],
)
def test_hosts_that_differ_all_stop_before_writing(flags, tmp_path, flag, messages):
    for host, message in zip(together(flags, [tmp_path] * 2, [flag]), messages, strict=True):
        assert host[0] == 1
        assert message in host[2]
    assert not (tmp_path / "run.json").exists()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"coordinator_bind_address": "127.0.0.1:1"}, "needs a --coordinator"),
        ({"num_hosts": 2}, "needs a --coordinator"),
        ({"coordinator": "127.0.0.1:1"}, "needs a --num_hosts"),
        ({"num_hosts": 2, "coordinator": "127.0.0.1"}, "ADDRESS:PORT"),
        ({"num_hosts": 2, "coordinator": "127.0.0.1:1", "host": 2}, "below --num_hosts"),
    ],
)
def test_host_flags_must_fit_together(values, message):
    with pytest.raises(negjax.NegjaxError, match=message):
        HardwareSettings(**values)


@pytest.mark.parametrize(
    ("flag", "variable", "bound"),
    [
        ("", "", "127.0.0.1:1"),
        ("", "127.0.0.1:3", "127.0.0.1:3"),
        ("127.0.0.1:2", "127.0.0.1:3", "127.0.0.1:2"),
    ],
)
def test_the_coordinator_may_listen_on_another_address_than_it_advertises(
    monkeypatch, flag, variable, bound
):
    monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", variable)
    monkeypatch.setattr("negjax.neural.hosts.wait_for_hosts", lambda _: None)
    settings = HardwareSettings(
        num_hosts=2, coordinator="127.0.0.1:1", coordinator_bind_address=flag
    )
    with (
        mock.patch("jax.distributed.initialize", side_effect=RuntimeError) as initialize,
        mock.patch("jax.config.update") as update,
        pytest.raises(negjax.NegjaxError, match="Cannot join"),
    ):
        Hosts(settings)
    update.assert_any_call("jax_enable_preemption_service", False)  # It would swallow SIGTERM.
    given = initialize.call_args.kwargs
    assert (given["coordinator_address"], given["coordinator_bind_address"]) == (
        "127.0.0.1:1",
        bound,
    )
