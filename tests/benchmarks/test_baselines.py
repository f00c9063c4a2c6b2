"""The PyTorch baselines are the same network, so that their times can be compared."""

import functools
from types import SimpleNamespace

import jax
import numpy as np
import pytest

pytest.importorskip("torch", reason="needs PyTorch: make bench adds it, and runs these tests")

from benchmarks.pytorch.network import TorchParser, implements
from benchmarks.pytorch.training import TorchTrainer
from benchmarks.workload import Workload
from negjax.neural.hardware import has_bfloat16
from negjax.runs.settings import Settings
from tests.helpers import TINY, random_like

IDS = np.array([0, 5, 9, 14, 33])


@functools.cache
def workload():
    return Workload(Settings.of(**TINY | {"dataset": "sample", "syntax": True, "lstm_layers": 2}))


@functools.cache
def our_route():
    work = workload()
    corpus, weights = work.model.encode(work.sentences), random_like(work.weights())
    batch = corpus.batch(IDS, corpus.smallest_shape(IDS))

    def loss_and_scores(params):
        return work.model.network.apply(
            {"params": params}, method=lambda n: (n.loss(batch), n(batch))
        )

    outputs = jax.jit(jax.value_and_grad(loss_and_scores, has_aux=True))(weights)
    return weights, batch.mask, *jax.device_get(outputs)


def baseline(tuned, weights, autocast=False):
    work = workload()
    batch_plan = work.training(work.sentences, epochs=1).trainer.batch_plan if tuned else None
    return TorchTrainer(
        work.model, work.settings.training, work.sentences, weights, batch_plan, autocast=autocast
    )


@pytest.mark.parametrize("tuned", [False, True], ids=["paper", "tuned"])
def test_the_same_weights_give_the_same_scores_loss_and_gradient(tuned):
    weights, mask, (loss, scores), gradient = our_route()
    trainer = baseline(tuned, weights)
    network, batch = trainer.network.eval(), trainer.batch(IDS)
    real, theirs = mask[:, :, None] & mask[:, None, :], network(batch).detach().movedim(1, -1)
    np.testing.assert_allclose(theirs.numpy()[real], scores[real], atol=1e-4)

    their_loss = network.loss(batch)
    assert their_loss.item() == pytest.approx(loss, rel=1e-5)
    their_loss.backward()
    laid_out = TorchParser(network.settings, gradient, packed=not tuned).state_dict()
    for name, weight in network.named_parameters():
        expected = laid_out[name.replace("bias_hh", "bias_ih")]  # Two biases, which are added.
        np.testing.assert_allclose(weight.grad, expected, rtol=1e-3, atol=1e-2, err_msg=name)


@pytest.mark.parametrize("tuned", [False, True], ids=["paper", "tuned"])
def test_an_epoch_has_every_sentence_once_and_training_moves_every_weight(tuned):
    trainer = baseline(tuned, our_route()[0])
    steps = trainer.epoch(1)
    assert sorted(np.concatenate(steps)) == list(range(len(workload().sentences)))
    before = {name: weight.clone() for name, weight in trainer.network.state_dict().items()}
    trainer.run_steps(steps[:2])
    assert [
        n for n, weight in trainer.network.state_dict().items() if weight.equal(before[n])
    ] == []


@pytest.mark.skipif(
    not has_bfloat16(SimpleNamespace(platform="cpu")), reason="needs bfloat16 instructions"
)
def test_autocast_rounds_the_loss_and_changes_it_no_more():
    trainers = [baseline(True, our_route()[0], autocast) for autocast in (False, True)]
    for trainer in trainers:
        trainer.network.eval()
    (exact,), (rounded,) = (trainer.run_steps([IDS]) for trainer in trainers)
    assert 0 < abs(rounded / exact - 1) < 0.02


def test_other_networks_have_no_baseline():
    assert implements(workload().settings.network)
    for flags in ({"gold_cues": True}, {"graph_layer": "sumoh"}, {"characters": False}):
        assert not implements(Settings.of(syntax=True, **flags).network)
