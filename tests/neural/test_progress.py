"""What a run writes to a log file."""

import logging
from contextlib import closing
from types import SimpleNamespace

import pytest

from negjax.neural.training import progress
from negjax.neural.training.progress import Progress


@pytest.fixture
def log(monkeypatch):
    """A clock that the test sets, and the lines that were logged."""
    log = SimpleNamespace(now=0, lines=[])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: log.now))
    logger = logging.getLogger(progress.__name__)
    monkeypatch.setattr(logger, "info", lambda _, line: log.lines.append(line))
    return log


def test_a_long_epoch_gets_a_line_each_minute_with_the_step_and_the_time_left(log):
    with closing(Progress(epochs=3, steps_per_epoch=10)) as shown:
        shown.skip(1)
        shown.start_training()
        for _ in range(7):
            log.now += 20
            shown.step()
    assert log.lines[1:] == ["epoch 2/3, step 3/10, 05:40 left", "epoch 2/3, step 6/10, 04:40 left"]


@pytest.mark.parametrize(
    ("scores", "selected_by", "expected"),
    [
        ([(30, 5.9)], "arcs", "dev arcs 30.0 (best 40.0), dev FN 5.9"),
        ([(30, 5), (20, 7)], "FN", "means of 2 seeds: dev arcs 25.0, dev FN 6.0 (best 40.0)"),
        ([None], "FN", "best dev FN 40.0"),
    ],
)
def test_the_best_score_stands_beside_its_own_measure(log, scores, selected_by, expected):
    lines = [{"epoch": 1, "loss": 0.5, "dev": x and {"arcs": x[0], "FN": x[1]}} for x in scores]
    with closing(Progress(epochs=2, steps_per_epoch=10)) as shown:
        shown.finish_epoch(lines, "FN", selected_by, best=40)
    assert log.lines == [f"epoch 1/2, {expected}, loss 0.50000, 00:00 left"]
