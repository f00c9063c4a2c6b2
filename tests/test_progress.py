import io
import re
import sys

import pytest

import negjax
from negjax import progress
from negjax.datasets import SAMPLE
from negjax.scoring.bootstrap import paired_bootstrap

GOLD = SAMPLE / "dev.conllup"


class Terminal(io.StringIO):
    def isatty(self):
        return True


def compare():
    scores = negjax.score(negjax.read(GOLD), negjax.read(GOLD)).with_counts()
    paired_bootstrap([(scores, scores)], samples=1000, seed=0)


TASKS = {
    "bytes": lambda: negjax.read(GOLD),
    "sentences": lambda: negjax.load().resolve(negjax.read(GOLD)[:1]),
    "resamples": compare,
}


@pytest.mark.parametrize("unit", TASKS)
@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_a_long_task_shows_its_share_in_a_terminal_alone(monkeypatch, unit, stream):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys, "stderr", stream())
    TASKS[unit]()
    assert bool(re.search(rf"\d+%.* {unit}/s", sys.stderr.getvalue())) == (stream is Terminal)


def test_a_short_task_shows_nothing(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    negjax.read(GOLD)
    assert not sys.stderr.getvalue().strip()
