import errno
import os
import sys
from unittest import mock

import pytest

import negjax
from benchmarks.mounts import mounted
from negjax.errors import BusyError
from negjax.runs import storage


@pytest.fixture
def no_flock(monkeypatch, tmp_path):
    if sys.platform != "linux":
        pytest.skip("the mocks need /proc")
    monkeypatch.setattr(storage, "_LEASE_SECONDS", 0.6)
    with mounted("no_flock", tmp_path):
        yield


def test_a_missing_operation_is_named_before_any_training(tmp_path):
    refusal = OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))
    with (
        mock.patch("os.replace", side_effect=refusal),
        pytest.raises(negjax.NegjaxError, match="cannot rename a file over another"),
    ):
        negjax.fit(tmp_path, dataset="sample")
    assert not list(tmp_path.iterdir())


def test_without_flock_a_living_owner_is_named_with_the_remedy(tmp_path, no_flock):
    message = rf"\.lease: this lock is held by process {os.getpid()} on .*delete that file"
    with (
        storage.claimed(tmp_path),
        pytest.raises(BusyError, match=message),
        storage.claimed(tmp_path),
    ):
        pass
    assert not (tmp_path / storage.LEASE).exists()


def test_without_flock_the_lease_of_a_dead_host_is_taken_over(tmp_path, no_flock):
    lease = tmp_path / storage.LEASE
    with mock.patch("socket.gethostname", return_value="preempted"), storage.claimed(tmp_path):
        left_behind = lease.read_bytes()
    assert b"preempted" in left_behind
    lease.write_bytes(left_behind)
    with storage.claimed(tmp_path):
        assert b"preempted" not in lease.read_bytes()


def test_a_temporary_folder_without_flock_is_named_too(tmp_path, no_flock, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(negjax.NegjaxError, match="Set TMPDIR"), storage.claimed(tmp_path / "run"):
        pass
