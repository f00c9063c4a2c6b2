"""SIGTERM and Ctrl-C in this process: what is saved, what is said, and whose handlers remain."""

import json
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import negjax
from negjax.runs.interrupts import PostponedInterrupt, SigtermHandler
from negjax.sherlock.crf import Crf
from tests.helpers import sample

pytestmark = pytest.mark.usefixtures("default_handlers")


def test_sherlock_goes_on_from_the_crfs_that_it_had_trained(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    negjax.write(sample("train", 20), "few.jsonl")
    command = ["train", "--system=sherlock", "--gold_cues", "--regularisation=0:1,0.1:0.1"]
    command += ["--train_file=few.jsonl", "--crf_iterations=5"]
    train, trained = Crf.train, []

    def train_or_stop(*arguments, **keywords):
        trained.append(keywords)
        if len(trained) in (1, 5):
            signal.raise_signal(signal.SIGTERM)
        return train(*arguments, **keywords)

    assert cli(*command, "--output_dir=whole").status == 0
    monkeypatch.setattr(Crf, "train", train_or_stop)
    early = cli(*command, "--output_dir=run")
    assert (early.status, "starts it from the beginning" in early.err) == (143, True)
    late = cli(*command, "--output_dir=run", "--overwrite")
    assert (late.status, "without --overwrite, to go on" in late.err) == (143, True)
    Path("run/latest/2.crf").write_bytes(Path("run/latest/2.crf").read_bytes()[:-1])
    resumed = cli(*command, "--output_dir=run")
    assert (resumed.err.count("Resuming with"), len(trained)) == (2, 7)
    whole, run = (json.loads(Path(name, "results.json").read_text()) for name in ("whole", "run"))
    assert run["seeds"] == whole["seeds"]
    assert not Path("run/latest").exists()
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_sweep_stops_and_says_how_to_go_on(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "negjax.cli.sweep.train", lambda *_, **__: signal.raise_signal(signal.SIGTERM)
    )
    result = cli("sweep", "--datasets=sample", f"--output_dir={tmp_path}")
    assert (result.status, "Run the same command to go on from run 1" in result.err) == (143, True)


def test_a_second_sigterm_does_not_cut_the_clean_up_short():
    steps = []
    with pytest.raises(KeyboardInterrupt), SigtermHandler():
        try:
            signal.raise_signal(signal.SIGTERM)
        finally:
            signal.raise_signal(signal.SIGTERM)
            steps.append("cleaned up")
    assert steps == ["cleaned up"]


def test_a_sigterm_that_arrives_in_a_finaliser_is_not_lost():
    with pytest.raises(KeyboardInterrupt), SigtermHandler():
        weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
        for _ in range(3000):
            threading.Event().wait(0.01)


def test_only_a_second_ctrl_c_gives_up_unsaved_work():
    steps = []
    with pytest.raises(KeyboardInterrupt), SigtermHandler(), PostponedInterrupt(lambda: True):
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGINT):
            signal.raise_signal(number)
            steps.append(number)
    assert steps == [signal.SIGINT, signal.SIGTERM]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_programs_own_handler_and_other_threads_are_left_alone():
    def handler_inside():
        with SigtermHandler(), PostponedInterrupt(lambda: True):
            return signal.getsignal(signal.SIGTERM)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(handler_inside).result() == signal.SIG_DFL
    signal.signal(signal.SIGTERM, print)
    assert handler_inside() is signal.getsignal(signal.SIGTERM) is print
