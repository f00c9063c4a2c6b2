from pathlib import Path

import pytest

from negjax import NegjaxError, api
from negjax.cli.train import COMMAND, SETTINGS_FLAGS
from negjax.config import SweepSettings
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings
from negjax.runs.sweep import grid

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
ONE_OF_EACH = ["--datasets=sample", "--sherlock", "--cues=gold", "--trees=syntax", "--layers=gcn"]
ONE_OF_EACH += ["--regularisation=0:1", "--crf_iterations=3"]


def test_the_papers_protocol_is_twenty_configurations_and_two_baselines(cli):
    names = cli("sweep", f"--flagfile={EXPERIMENTS}/paper.flags", "--dry_run").out.split()
    assert (len(set(names)), sum("sherlock" in name for name in names)) == (22, 2)
    assert sum(name.startswith("turku/predicted_cues") for name in names) == 4


def test_a_two_pass_parser_without_syntax_has_no_graph_layer_to_vary():
    names = grid(SweepSettings(cues="gold", layers="sumoh,gcn"), Settings.of(system="two_pass"))
    assert [name.partition("-")[2] for name in names] == ["no_syntax", "syntax-sumoh", "syntax-gcn"]


@pytest.mark.parametrize(
    ("name", "flagfile", "more"),
    [
        ("predicted_cues-no_syntax", "no_syntax", []),
        ("predicted_cues-syntax-scatt", "scatt", []),
        ("gold_cues-no_syntax-sumoh", "sumoh", ["--gold_cues", "--nosyntax"]),
        ("sherlock", "sherlock", []),
    ],
)
def test_a_cell_has_the_settings_of_its_own_flagfile(name, flagfile, more):
    values = COMMAND.parse([f"--flagfile={EXPERIMENTS / flagfile}.flags", *more])
    alone = Settings.of(**{f.name: values[f.name] for g in SETTINGS_FLAGS.values() for f in g})
    assert grid(SweepSettings(sherlock=True), Settings())[f"stanford_paris/{name}"] == alone


@pytest.fixture
def parsers(monkeypatch):
    """Lets SHERLOCK train, and has every parser diverge. Lists the flags of those."""
    fit, asked = api.fit, []

    def diverging(folder, **flags):
        if flags["system"] == "sherlock":
            return fit(folder, **flags)
        asked.append(flags)
        raise NegjaxError("The loss is not finite.")

    monkeypatch.setattr(api, "fit", diverging)
    return asked


def test_a_sweep_goes_on_past_a_failure_and_skips_what_is_done_or_busy(cli, tmp_path, parsers):
    flags = [*ONE_OF_EACH, "--layers=gcn,sumoh", "--epochs=7", f"--output_dir={tmp_path}"]
    first = cli("sweep", *flags)
    assert first.status == 1
    assert (
        "2 of 3 runs failed (sample/gold_cues-syntax-gcn, sample/gold_cues-syntax-sumoh)"
        in first.err
    )
    assert [(x["graph_layer"], x["epochs"]) for x in parsers] == [("gcn", 7), ("sumoh", 7)]
    assert "--crf_iterations=3\n" in (tmp_path / "sample/sherlock/train.flags").read_text()
    assert first.out.split()[:3] == ["sample/sherlock", "dev", "FN"]

    again = cli("sweep", *flags)
    assert ("holds this run, finished" in again.err, again.out) == (True, first.out)
    with RunFolder(tmp_path / "sample/sherlock").locked():
        assert "Another process is training sample/sherlock" in cli("sweep", *flags).err


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--graph_layer=scatt", "Use --layers"),
        ("--layers=gcn,lstm", "some of sumoh, scatt, gcn"),
        ("--datasets=sample,nonsense", "no dataset 'nonsense'"),
        ("--cues=", "some of gold, predicted"),
    ],
)
def test_a_bad_axis_is_refused_before_any_run(cli, tmp_path, flag, message):
    result = cli("sweep", *ONE_OF_EACH, flag, f"--output_dir={tmp_path}")
    assert (result.status, message in result.err, list(tmp_path.iterdir())) == (2, True, [])
