"""A checkpoint that cannot be read is told apart from a damaged one, and neither is deleted."""

import errno
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from orbax.checkpoint import v1 as ocp

import negjax
from negjax import stored
from negjax.neural.checkpoints import Checkpoints

LIKE = {"weights": np.zeros(3)}
STORED = Path(__file__).parents[1] / "stored/version_1"
# TensorStore's own wording, for a file without read permission.
DENIED = "PERMISSION_DENIED: Error opening \"zarr3\" driver: Permission denied [os_error_code='13']"


def system_error(number):
    return OSError(number, os.strerror(number))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    for number in (1, 2, 3):
        Checkpoints(folder).save({"weights": np.full(3, number)}, {"number": number})
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "latest")


@pytest.mark.parametrize(
    "error",
    [
        *map(system_error, (errno.EIO, errno.EACCES, errno.EMFILE)),
        MemoryError(),
        RuntimeError("can't start new thread"),
        ValueError(DENIED),
    ],
    ids=repr,
)
def test_a_read_error_is_not_called_damage(folder, error):
    with (
        mock.patch.object(ocp, "load", side_effect=error),
        pytest.raises(negjax.NegjaxError, match="3: cannot be read") as raised,
    ):
        Checkpoints(folder).load(LIKE)
    assert "overwrite" not in str(raised.value)


def test_a_read_error_that_orbax_reports_as_an_empty_record_is_not_called_damage(folder):
    with (
        mock.patch.object(ocp, "metadata", return_value=mock.Mock(custom_metadata={})),
        mock.patch.object(Path, "open", side_effect=system_error(errno.EIO)),
        pytest.raises(negjax.NegjaxError, match=r"cannot be read \(Input/output error"),
    ):
        Checkpoints(folder).load(LIKE, fall_back=False)


def test_a_folder_that_cannot_be_listed_is_not_taken_for_an_empty_one(folder):
    with (
        mock.patch.object(Path, "iterdir", side_effect=system_error(errno.EACCES)),
        pytest.raises(negjax.NegjaxError, match="cannot be read"),
    ):
        Checkpoints(folder).exists()


def test_the_earlier_checkpoint_stands_in_for_one_that_is_unreadable_which_is_kept(folder, caplog):
    assert names(folder) == ["2", "3"]
    checkpoints, load = Checkpoints(folder), ocp.load

    def load_all_but_the_newest(path):
        if path.name == "3":
            raise system_error(errno.EIO)
        return load(path)

    with mock.patch.object(ocp, "load", load_all_but_the_newest):
        tree, record = checkpoints.load(LIKE)
    assert (tree["weights"].tolist(), record) == ([2, 2, 2], {"number": 2})
    assert "3: cannot be read" in caplog.text
    checkpoints.save(LIKE, {"number": 4})
    assert names(folder) == ["2", "3", "4"]
    checkpoints.remove_earlier()
    assert names(folder) == ["3", "4"]


@pytest.mark.parametrize(
    "name", ["state/manifest.ocdbt", "state/_METADATA", "_CHECKPOINT_METADATA"]
)
def test_a_file_that_is_cut_short_is_damage(folder, name):
    (folder / "3" / name).write_bytes((folder / "3" / name).read_bytes()[:20])
    with pytest.raises(negjax.NegjaxError, match=r"3: this checkpoint is damaged .* a copy\.$"):
        Checkpoints(folder).load(LIKE, fall_back=False)


def test_a_model_file_that_cannot_be_read_is_not_called_damage():
    read_bytes = Path.read_bytes

    def fail_on_weights(path):
        if path.suffix == ".crfsuite":
            raise system_error(errno.EMFILE)
        return read_bytes(path)

    with (
        mock.patch.object(Path, "read_bytes", fail_on_weights),
        pytest.raises(negjax.NegjaxError, match=r"cannot be read \(Too many open files"),
    ):
        negjax.load(STORED / "sherlock")


@pytest.mark.parametrize(
    ("version", "advice"),
    [("3", "Upgrade"), ("0", "damaged"), ("true", "damaged")],
)
def test_only_a_later_format_version_calls_for_an_upgrade(tmp_path, version, advice):
    (tmp_path / "run.json").write_text(f'{{"format_version": {version}}}')
    with pytest.raises(negjax.NegjaxError, match=advice):
        stored.read_json(tmp_path / "run.json", 2)


def test_weights_that_all_seeds_share_are_stored_once(tmp_path):
    shared = np.random.default_rng(0).random(50_000, np.float32)
    tree = {"frozen": np.broadcast_to(shared, (10, len(shared))), "own": np.arange(10)}
    Checkpoints(tmp_path).save(tree, {"epoch": 1})
    loaded, record = Checkpoints(tmp_path).load(tree)
    np.testing.assert_equal((loaded, record), (tree, {"epoch": 1}))
    assert sum(x.stat().st_size for x in tmp_path.rglob("*") if x.is_file()) < 2 * shared.nbytes
