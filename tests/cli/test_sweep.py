from pathlib import Path

import pytest

from negjax import NegjaxError
from negjax.cli.train import COMMAND
from negjax.runs.cross_validation import train
from negjax.runs.folder import RunFolder
from negjax.runs.settings import Settings, defaults
from negjax.runs.sweep import group_runs, list_runs, parse_grid

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
ONE_OF_EACH = ["--datasets=sample", "--sherlock", "--cues=gold", "--trees=syntax", "--layers=gcn"]
ONE_OF_EACH += ["--regularisation=0:1", "--crf_iterations=3"]


def test_the_papers_protocol_is_twenty_configurations_and_two_baselines(cli):
    names = cli("sweep", f"--flagfile={EXPERIMENTS}/paper.flags", "--dry_run").out.split()
    assert (len(set(names)), sum("sherlock" in name for name in names)) == (22, 2)
    assert sum(name.startswith("turku/predicted_cues") for name in names) == 4


def test_a_two_pass_parser_without_syntax_has_no_graph_layer_to_vary():
    names = list_runs({"system": "two_pass"}, {"cues": "gold", "layers": "sumoh,gcn"}, {})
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
    alone = Settings.of(**{name: x for name, x in values.items() if name in defaults()})
    assert (
        list_runs({"word_min_count": 7}, {"sherlock": True}, {})[f"stanford_paris/{name}"] == alone
    )


@pytest.fixture
def parsers(monkeypatch):
    """Lets SHERLOCK train, and has every parser diverge. Lists the flags of those."""
    asked = []

    def diverging(settings, *arguments):
        if settings.system == "sherlock":
            return train(settings, *arguments)
        asked.append(settings.flat())
        raise NegjaxError("The loss is not finite.")

    monkeypatch.setattr("negjax.cli.sweep.train", diverging)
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
        ("--grid=rate=1,2", "names no setting"),
        ("--grid=epochs=1,2.5", "must be of type int"),
        ("--grid=learning_rate=0.1,-1", "must be above 0"),
        ("--grid=syntax=true,false", "Use --trees"),
    ],
)
def test_a_bad_axis_is_refused_before_any_run(cli, tmp_path, flag, message):
    result = cli("sweep", *ONE_OF_EACH, flag, f"--output_dir={tmp_path}")
    assert (result.status, message in result.err, list(tmp_path.iterdir())) == (2, True, [])


def test_points_that_change_no_shape_are_grouped_and_the_papers_axes_stay_put():
    axes = parse_grid(["lstm_size=8,16", "learning_rate=0.1,1e-3", "l2=0,0.1", "tags=false"])
    runs = list_runs({"syntax": True, "num_seeds": 4}, {}, axes)
    first = (
        "stanford_paris/predicted_cues-syntax-gcn/l2=0.0,learning_rate=0.1,lstm_size=8,tags=False"
    )
    assert runs[first] == Settings.of(
        syntax=True, num_seeds=4, lstm_size=8, learning_rate=0.1, l2=0, tags=False
    )
    assert list(map(len, group_runs(runs, max_points=0))) == [4, 4]
    assert list(map(len, group_runs(runs, max_points=3))) == [3, 1, 3, 1]
    assert len(list_runs({}, {"cues": "gold,predicted"}, axes)) == 16
