"""Grids, early stopping and extended runs, each against the same settings trained plainly."""

import json
import struct
from collections import Counter

import pytest

import negjax
from negjax.neural.parallel import Program
from negjax.neural.training.trainer import Trainer
from tests.helpers import ENCODERS, as_flags
from tests.sharing import forget_programs

pytestmark = pytest.mark.usefixtures("shared_programs")

CELL = "own/predicted_cues-no_syntax"
AXES = ["--grid=learning_rate=0.03,0.01", "--grid=lstm_input_dropout=0.2,0"]


@pytest.fixture(scope="module")
def flags(tiny_flags):
    plain = {"syntax": False, "characters": False, "schedule": "constant", "score_every": 1}
    return tiny_flags | plain | {"epochs": 4, "score_test": False, "save_seconds": 1000}


def metrics(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def losses(folder):
    return [line["loss"] for line in metrics(folder)]


def results(folder):
    return json.loads((folder / "results.json").read_text())


def counting_compilations(run):
    forget_programs()
    compile, count = Program.compile, Counter()

    def counted(program, lowered):
        count.update(["programs"])
        compile(program, lowered)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Program, "compile", counted)
        run()
    return count["programs"]


@pytest.fixture(scope="module")
def alone(flags, tmp_path_factory):
    """The last point of the grid trained alone, and how many programs it compiled."""
    folder = tmp_path_factory.mktemp("alone")
    point = flags | {"learning_rate": 0.01, "lstm_input_dropout": 0.0}
    return folder, point, counting_compilations(lambda: negjax.fit(folder, **point))


@pytest.fixture(scope="module")
def grid(flags, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    command = ["sweep", *as_flags(flags), *AXES, f"--output_dir={folder}"]

    def sweep():
        assert negjax.cli.main(command) == 0

    return folder, command, counting_compilations(sweep)


def test_a_point_has_the_losses_of_its_settings_alone_and_compiles_no_more(alone, grid):
    point = grid[0] / CELL / "learning_rate=0.01,lstm_input_dropout=0.0"
    assert losses(point) == pytest.approx(losses(alone[0]), rel=1e-3)
    assert results(point)["settings"] == results(alone[0])["settings"]
    assert results(point)["summary"] == results(alone[0])["summary"]
    assert len({losses(other)[-1] for other in (grid[0] / CELL).iterdir()}) == 4
    assert grid[2] == alone[2] > 0


def test_a_point_loads_alone_and_the_sweep_ranks_and_plots_them(cli, grid, flags, tmp_path):
    folder, command, _ = grid
    ranking = [line.split() for line in cli(*command).out.split("\n\n")[1].splitlines()[1:]]
    means = [results(folder / row[-1])["summary"]["dev"]["FN"]["mean"] for row in ranking]
    assert (len(means), means) == (4, sorted(means, reverse=True))

    best, gold = folder / ranking[0][-1], negjax.read(flags["dev_file"])
    fn = negjax.score(gold, negjax.load(best).resolve(gold)).measures["FN"]
    assert fn == max(seed["dev"]["measures"]["FN"] for seed in results(best)["seeds"]) > 0
    written = {path.name for path in negjax.write_report(folder, tmp_path, samples=10)}
    assert {"grid.png", "learning_curves.png"} <= written


def test_a_grid_resumes_and_each_point_ends_by_itself(cli, grid, flags, tmp_path, monkeypatch):
    """The second learning rate diverges, and the sweep is stopped once."""
    axes = ["--grid=learning_rate=0.03,1e30", AXES[1]]
    command = "sweep", *as_flags(flags), *axes, "--save_seconds=0", f"--output_dir={tmp_path}"
    run_steps, epochs = Trainer.run_steps, []

    def interrupted(trainer, *arguments):
        epochs.append(len(trainer.groups))
        if len(epochs) == 4:
            raise KeyboardInterrupt
        return run_steps(trainer, *arguments)

    monkeypatch.setattr(Trainer, "run_steps", interrupted)
    assert cli(*command).status == 130
    again = cli(*command)
    assert (again.status, "2 of 4 runs failed" in again.err) == (1, True), again.err
    assert "Resuming after epoch" in again.err
    name = f"{CELL}/learning_rate=0.03,lstm_input_dropout=0.2"
    assert losses(tmp_path / name) == pytest.approx(losses(grid[0] / name), rel=1e-3)


def test_two_epochs_extended_to_four_equal_four(alone, tmp_path):
    folder, point, _ = alone
    negjax.fit(tmp_path, **point | {"epochs": 2})
    with pytest.raises(negjax.NegjaxError, match="add --extend"):
        negjax.fit(tmp_path, **point)
    with pytest.raises(negjax.NegjaxError, match=r"other settings \(--learning_rate=0.01\)"):
        negjax.fit(tmp_path, extend=True, **point | {"learning_rate": 0.5})
    extended = negjax.fit(tmp_path, extend=True, **point)
    assert losses(tmp_path) == losses(folder)
    assert extended["seeds"] == results(folder)["seeds"]
    assert extended["sources"]["extended_from"] == [{"epochs": 2}]
    assert logged(tmp_path / "tensorboard/seed-2", "train/loss") == pytest.approx(
        dict(enumerate(losses(folder)[1::2], start=1))
    )


def logged(folder, tag):
    """Reads one tag's values from an event file, by step."""
    from tensorboardX.proto.event_pb2 import Event

    (file,) = folder.iterdir()
    content, values = file.read_bytes(), {}
    while content:
        (size,) = struct.unpack("<Q", content[:8])
        event = Event.FromString(content[12 : 12 + size])
        for value in event.summary.value:
            if value.tag == tag:
                values[event.step] = value.simple_value
        content = content[size + 16 :]
    return values


def test_patience_stops_a_run_in_which_no_seed_improves(alone, tmp_path):
    still = alone[1] | {"learning_rate": 1e-12, "epochs": 9, "patience": 2}
    negjax.fit(tmp_path, **still)
    assert [line["epoch"] for line in metrics(tmp_path)] == [1, 1, 2, 2, 3, 3]
    (tmp_path / "results.json").unlink()  # As if it had been killed before it was scored.
    negjax.fit(tmp_path, **still)
    assert len(metrics(tmp_path)) == 6


def test_a_grid_varies_an_encoders_rates_in_a_two_pass_parser(cli, tiny_flags, tmp_path):
    files = {name: value for name, value in tiny_flags.items() if name.endswith("_file")}
    flags = files | {"system": "two_pass", "gold_cues": True, "encoder": str(ENCODERS / "bert")}
    flags |= {"lstm_layers": 0, "characters": False, "vectors": "none", "num_buckets": 1}
    flags |= {"epochs": 2, "score_test": False, "num_devices": 1}
    point = {"encoder_dropout": 0.3, "encoder_learning_rate": 0.01, "l2": 0.1, "gradient_clip": 0.1}
    axes = [f"--grid={name}={value}" for name, value in point.items()]
    axes[:2] = "--grid=encoder_dropout=0,0.3", "--grid=encoder_learning_rate=0.001,0.01"
    result = cli("sweep", *as_flags(flags), *axes, f"--output_dir={tmp_path}")
    assert "Run 1 of 1" in result.err
    negjax.fit(tmp_path / "alone", **flags | point)
    name = ",".join(f"{name}={value}" for name, value in sorted(point.items()))
    in_grid = losses(tmp_path / "own/gold_cues-no_syntax" / name)
    assert in_grid == pytest.approx(losses(tmp_path / "alone"), rel=1e-4)
