"""Bad days: a disk that fills, a place that cannot be written, Ctrl-C and SIGTERM."""

import contextlib
import math
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import jax
import pytest

from negjax.datasets import SAMPLE

pytestmark = pytest.mark.usefixtures("shared_programs")
STORED = Path(__file__).parent / "stored/version_1"
CONVERT = "convert", f"--input={SAMPLE}/train.conllup"
CACHE_AFTER = "jax_persistent_cache_min_compile_time_secs"
# A process that was started in the background would ignore Ctrl-C.
AS_IN_A_TERMINAL = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("negjax", run_name="__main__")
"""


@contextlib.contextmanager
def room_for(size):
    """A write past this size fails, as on a full disk.

    Python and JAX cache nothing meanwhile, or later tests would read the halves that they wrote.
    """
    before, threshold = resource.getrlimit(resource.RLIMIT_FSIZE), getattr(jax.config, CACHE_AFTER)
    jax.config.update(CACHE_AFTER, math.inf)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        jax.config.update(CACHE_AFTER, threshold)


def test_a_full_disk_leaves_the_old_output(cli, tmp_path):
    (output := tmp_path / "out.jsonl").write_text("old")
    with room_for(5000):
        result = cli(*CONVERT, f"--output={output}")
    assert (result.status, "out.jsonl: cannot be written" in result.err) == (1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_gets_one_line():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "negjax", *CONVERT]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "No space left" in result.stderr


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # Orbax's threads.
@pytest.mark.parametrize(("run", "flags"), [("unfinished", []), ("sherlock", ["--overwrite"])])
def test_a_run_goes_on_once_there_is_room_again(cli, tmp_path, monkeypatch, run, flags):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    command = "train", f"--flagfile={run}/train.flags", f"--output_dir={run}", "--num_devices=1"
    with room_for(3000):
        stopped = cli(*command, *flags)
    assert (stopped.status, "Check the free space" in stopped.err) == (1, True)
    assert cli(*command).status == 0


def test_a_folder_that_cannot_be_made_is_named(cli, tmp_path):
    (tmp_path / "file").touch()
    for command in (
        (*CONVERT, f"--output={tmp_path}/file/out.jsonl"),
        ("train", "--dataset=sample", f"--output_dir={tmp_path}/file/run"),
    ):
        result = cli(*command)
        assert (result.status, result.err.count("\n")) == (1, 1)
        assert f"{tmp_path}/file/" in result.err


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_an_interrupt_leaves_the_old_output_and_no_half_of_a_new_one(tmp_path, number, status):
    (tmp_path / "out.jsonl").write_text("old")
    flags = "--input=-", f"--output={tmp_path}/out.jsonl", f"--checkpoint={STORED}/sherlock"
    with subprocess.Popen(
        [sys.executable, "-c", AS_IN_A_TERMINAL, "predict", *flags],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        while len(list(tmp_path.iterdir())) == 1:
            process.stdin.write((STORED / "dev.jsonl").read_bytes())
        process.send_signal(number)
        message = process.communicate()[1].decode()
    assert (process.returncode, message) == (status, "negjax: interrupted.\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
