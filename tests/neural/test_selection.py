"""What the loop keeps of each epoch, and the development scores that it chooses by."""

from types import SimpleNamespace

import numpy as np
import pytest

import negjax
from negjax.config import HardwareSettings
from negjax.neural.base import Decision
from negjax.neural.parallel import Devices, Program
from negjax.neural.predict import Predictor
from negjax.neural.training.dev_scores import DevScorer
from negjax.neural.training.loop import Start, TrainingLoop
from negjax.neural.training.stages import new_models
from negjax.neural.training.step import State
from negjax.runs.settings import Settings
from tests.helpers import TINY, sample


def test_seeds_keep_their_own_epochs_and_fn_chooses_among_them():
    """Each epoch adds 1 to the weight, so a kept weight tells its epoch."""
    devices = Devices(HardwareSettings(split="seeds"), 3)
    arcs_and_fn = [[(5, 1), (5, 8), (5, 2)], [(6, 3), (4, 9), (5, 9)], [(0, 9)] * 3]
    scores = iter([[{"arcs": a, "FN": fn} for a, fn in epoch] for epoch in arcs_and_fn])
    step = devices.program(lambda s: (s._replace(params=s.params + 1), s.params), donate=[0])
    trainer = SimpleNamespace(
        devices=devices,
        settings=Settings.of(num_seeds=3, epochs=3).training,
        seeds=[1, 2, 3],
        points=[slice(3)],
        batch_plan=SimpleNamespace(epoch=lambda _: None),
        run_steps=lambda state, _: [step(state)],
        with_frozen=lambda weights: weights,
    )
    dev = SimpleNamespace(
        model=SimpleNamespace(main_measure="FN", dev_measures=("arcs", "FN")),
        predict=lambda x: [x],
        score=lambda _: next(scores),
    )
    start = Start(state=State(np.zeros(3, np.float32), (None,), None))
    _, second, third = TrainingLoop(trainer, dev, start).epochs(lambda epoch: epoch == 2)
    epochs = [choice.epoch for choice in third.best.choices]
    assert epochs == devices.fetch(third.best.params).tolist() == [2, 1, 1]
    assert third.best.chosen == 1
    assert third.best is second.best
    assert (devices.fetch(second.state).params.tolist(), third.state) == ([2, 2, 2], None)


@pytest.mark.parametrize("gold_cues", [False, True])
def test_development_scores_are_the_official_ones_however_answers_repeat(monkeypatch, gold_cues):
    gold, rng = sample("dev", longest=99), np.random.default_rng(0)
    (model,), _ = new_models(Settings.of(**TINY, gold_cues=gold_cues), gold)
    devices = Devices(HardwareSettings(split="batch"), 3)
    predictor = Predictor(model, devices)
    dev = DevScorer(predictor, gold)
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
