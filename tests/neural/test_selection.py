"""What the loop keeps of each epoch, and the development scores that it chooses by."""

import numpy as np
import pytest

import negjax
from negjax.config import HardwareSettings
from negjax.neural.base import Decision
from negjax.neural.parallel import Devices, Program
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import NegationDevScorer
from negjax.neural.training.selection import Epoch, Selection, Start
from negjax.neural.training.stages import new_models
from negjax.neural.training.trainer import Trainer
from negjax.runs.settings import Settings
from negjax.tasks.negation import NegationTask
from tests.helpers import TINY, sample


def test_seeds_keep_their_own_epochs_and_fn_chooses_among_them():
    """Each weight is the number of its epoch, so a kept weight tells which that was."""
    settings = Settings.of(**TINY, num_seeds=3, epochs=3)
    gold, devices = sample("dev", 4), Devices(HardwareSettings(split="seeds"), 3)
    (model,), _ = new_models(settings, gold)
    dev = NegationDevScorer(Predictor(model, devices), gold, NegationTask())
    selection = Selection(Trainer(model, settings.training, gold, devices), Start([0]), dev)
    arcs_and_fn = [[(5, 1), (5, 8), (5, 2)], [(6, 3), (4, 9), (5, 9)], [(0, 9)] * 3]
    kept = []
    for number, pairs in enumerate(arcs_and_fn, start=1):
        scores = [{"arcs": arcs, "FN": fn} for arcs, fn in pairs]
        weights = devices.place(np.full(3, number, np.float32))
        selection.update(Epoch(number, np.zeros((3, 1)), scores, 0.0, weights, None))
        kept.append(selection.best)
    epochs = [choice.epoch for choice in kept[2].choices]
    assert epochs == devices.fetch(kept[2].params).tolist() == [2, 1, 1]
    assert kept[2].chosen == 1
    assert kept[2] is kept[1]
    assert not selection.running


@pytest.mark.parametrize("gold_cues", [False, True])
def test_development_scores_are_the_official_ones_however_answers_repeat(monkeypatch, gold_cues):
    gold, rng = sample("dev", longest=99), np.random.default_rng(0)
    (model,), _ = new_models(Settings.of(**TINY, gold_cues=gold_cues), gold)
    devices = Devices(HardwareSettings(split="batch"), 3)
    predictor = Predictor(model, devices)
    dev = NegationDevScorer(predictor, gold, NegationTask())
    corpus = model.encode([row for s in gold for row in model.rows(s, model.settings)])

    def flawed(step):
        """The gold labels, with some arcs lost and some rows blank: [devices, S, B, N, N]."""
        labels = np.stack([[corpus.batch(ids, step.shape).targets] * 3 for ids in step.ids])
        labels *= (rng.random(labels.shape) < 0.9) & (rng.random((*labels.shape[:3], 1, 1)) < 0.8)
        return devices.send(Decision(labels))

    for _ in range(3):
        decisions = [flawed(step) for step in dev.encoded.steps]
        waiting = iter(decisions)
        monkeypatch.setattr(Program, "__call__", lambda *_, waiting=waiting: next(waiting))
        monkeypatch.setattr(Predictor, "compilations", lambda *_: ())
        by_seed = predictor.predict(devices.place(np.zeros(3)), dev.encoded)
        for ours, answers in zip(dev.score(decisions), by_seed, strict=True):
            assert 10 < ours["FN"] < ours.pop("arcs") < 100
            assert ours == negjax.score(gold, answers).measures
