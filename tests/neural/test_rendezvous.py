import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

import negjax
from negjax.config import HostSettings
from negjax.neural.rendezvous import wait_for_hosts


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_host_that_cannot_reach_the_coordinator_says_so_in_one_line(
    cli, closed_port, tmp_path, monkeypatch
):
    monkeypatch.setattr("jax.config.update", lambda *_: None)
    (tmp_path / "in.txt").write_text("No tea.")
    address = closed_port.removeprefix("http://")
    hosts = "--num_hosts=2", "--host=1", f"--coordinator={address}", "--join_seconds=1"
    result = cli("predict", f"--input={tmp_path}/in.txt", f"--output={tmp_path}/out.jsonl", *hosts)
    (line,) = result.err.splitlines()
    assert result.status == 1
    assert f"could not join host 0 at {address} within 1 s (Connection refused)" in line


def test_every_host_that_came_learns_which_did_not(port):
    def wait(host, seconds):
        settings = HostSettings(
            num_hosts=3, host=host, coordinator=f"127.0.0.1:{port}", join_seconds=seconds
        )
        with pytest.raises(negjax.NegjaxError, match=f"had not joined at 127.0.0.1:{port}: 2"):
            wait_for_hosts(settings)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(wait, (0, 1), (2, 60)))


def test_a_port_that_is_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as ours:
        settings = HostSettings(num_hosts=2, coordinator=f"127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(negjax.NegjaxError, match="Host 0 cannot listen on"):
            wait_for_hosts(settings)


def test_a_name_that_resolves_to_loopback_is_pointed_out(port, monkeypatch, caplog):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *x, **y: resolve("127.0.0.1", *x, **y))
    with pytest.raises(negjax.NegjaxError, match="node1 resolves to the loopback address"):
        wait_for_hosts(HostSettings(num_hosts=2, coordinator=f"node1:{port}", join_seconds=1))
    assert "loopback" in caplog.text
