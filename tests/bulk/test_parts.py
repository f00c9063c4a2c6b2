"""Prediction on several hosts."""

import re
import shutil
from pathlib import Path

import pytest

import negjax
from tests.helpers import on_two_hosts, sample

pytestmark = pytest.mark.usefixtures("shared_programs")
STORED = Path(__file__).parents[1] / "stored/version_1"


@pytest.fixture
def job(tmp_path):
    negjax.write(sample("test", 40), tmp_path / "in.conllup")
    return "predict", f"--input={tmp_path}/in.conllup", f"--output={tmp_path}/out.conllu"


def parts(folder):
    return sorted(folder.glob("out-*"))


def test_two_hosts_give_what_one_does(cli, job, tmp_path):
    job = *job, f"--checkpoint={STORED}/two_pass"
    hosts = on_two_hosts(job)
    assert [host[0] for host in hosts] == [0, 0], hosts
    assert cli(*job).status == 0
    first, second = (path.read_text() for path in parts(tmp_path))
    assert first + second == (tmp_path / "out.conllu").read_text()
    assert 0.8 < len(first) / len(second) < 1.25
    assert "NegScope" in first


def test_hosts_with_different_jobs_write_nothing(job, tmp_path):
    hosts = on_two_hosts(job, [f"--checkpoint={STORED}/two_pass"])
    assert [(host[0], "Host 1 has another" in host[2]) for host in hosts] == [(1, True)] * 2
    assert parts(tmp_path) == []


def test_a_part_is_skipped_only_if_this_very_job_finished_it(cli, job, tmp_path):
    model = shutil.copytree(STORED / "sherlock", tmp_path / "model")

    def is_skipped(*flags):
        result = cli(*job, f"--checkpoint={model}", "--num_hosts=3", "--host=2", *flags)
        assert result.status == 0
        return "finished already" in result.err

    assert [is_skipped(), is_skipped()] == [False, True]
    (part,) = parts(tmp_path)
    assert part.name == "out-00002-of-00003.conllu"
    for change in (
        part.unlink,
        lambda: part.write_text("cut off"),
        lambda: negjax.write(sample("dev", 9), tmp_path / "in.conllup"),
        lambda: (model / "model/manifest.json").write_text(
            (model / "model/manifest.json").read_text() + "\n"
        ),
    ):
        change()
        assert [is_skipped(), is_skipped()] == [False, True]
    assert not is_skipped("--output_format=jsonl")


def test_more_hosts_than_records_lose_and_repeat_none(cli, job, tmp_path):
    negjax.write(sample("dev", 2), tmp_path / "in.conllup")
    job = *job, f"--checkpoint={STORED}/sherlock"
    for flags in ([], *(["--num_hosts=5", f"--host={host}"] for host in range(5))):
        assert cli(*job, *flags).status == 0
    joined = "".join(path.read_text() for path in parts(tmp_path))
    assert (len(parts(tmp_path)), joined) == (5, (tmp_path / "out.conllu").read_text())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--input=a.txt"], "Give --output"),
        (["--input=-", "--output=out.jsonl"], "only share a file"),
        (["--text=No.", "--output=out.jsonl"], "only share a file"),
        (["--input=.", "--output=out.jsonl"], "within the input"),
    ],
)
def test_what_cannot_be_shared_is_refused(cli, flags, message):
    result = cli("predict", "--num_hosts=2", *flags)
    assert (result.status, message in result.err) == (2, True)


def test_a_host_that_gets_only_bad_records_still_writes_its_part(cli, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "It never came."}\n{"text": 5 6}\n')
    flags = f"--input={tmp_path}/in.jsonl", f"--output={tmp_path}/out.jsonl", "--skip_bad"
    assert cli("predict", *flags, "--num_hosts=2", "--host=1").status == 0
    assert [path.read_text() for path in parts(tmp_path)] == [""]


def test_long_patterns_that_differ_only_at_their_ends_are_different_jobs(tmp_path):
    (tmp_path / "in.csv").write_text("text\nNo fever.\n")
    for word, expected in (("gout", 0), ("fever", 1)):
        terms = {"finding": re.compile(f"{'x' * 200}|{word}")}
        summary = negjax.predict_file(
            tmp_path / "in.csv", tmp_path / "out.csv", terms=terms, num_hosts=2
        )
        assert summary["mentions"] == expected
