"""The compiled path gives the results of the plain one, whatever the seeds and devices."""

import functools

import jax
import numpy as np
import optax
import pytest

from negjax.config import Settings
from negjax.neural import parallel
from negjax.neural.training.loop import Trainer
from negjax.neural.training.run import new_model
from negjax.neural.training.step import make_optimiser
from tests.helpers import TINY, random_like, sample


@functools.cache
def trainer_for(num_devices, **flags):
    settings = Settings.of(**TINY | {"syntax": True, "batch_size": 7, "epochs": 2} | flags)
    sentences, devices = sample("train", 30), parallel.Devices(num_devices)
    return Trainer(
        new_model(settings, sentences)[0], settings.training, sentences, devices
    ), devices


@functools.cache
def trained(num_devices, **flags):
    trainer, devices = trainer_for(num_devices, **flags)
    state, losses = devices.place(trainer.initial_state()), []
    for epoch in (1, 2):
        state, loss = trainer.run_epoch(state, epoch)
        losses.append(loss)
    return parallel.fetch(state).params, np.array(losses)


def assert_same(ours, theirs):
    for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=2e-5)


def test_a_seed_trains_the_same_alone_and_in_an_ensemble():
    params, losses = trained(1, seed=1, num_seeds=2)
    assert_same(trained(1, seed=2), (jax.tree.map(lambda x: x[1:], params), losses[:, 1:]))
    assert not np.allclose(*params["lstm"]["layer_0"]["input"], atol=0.01)


def test_two_devices_train_as_one():
    assert_same(trained(2, seed=1, num_seeds=2), trained(1, seed=1, num_seeds=2))


def test_every_weight_learns():
    start = trainer_for(1, seed=2)[0].initial_state().params
    moved = jax.tree.map(lambda a, b: np.abs(a - b).max() > 1e-3, start, trained(1, seed=2)[0])
    assert [path for path, has_moved in jax.tree.leaves_with_path(moved) if not has_moved] == []


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_step_lowers_for_accelerators(platform):
    trainer, devices = trainer_for(2, seed=1, num_seeds=2)
    state = devices.place(random_like(trainer.state_shapes()))
    batch = parallel.load_batches(trainer.corpus, trainer.schedule.epoch(1)[0])
    exported = jax.export.export(jax.jit(trainer.step), platforms=[platform])(state, batch)
    assert (exported.platforms, exported.nr_devices) == ((platform,), 2)
    assert "all_reduce" in exported.mlir_module()


@pytest.mark.parametrize("beta1", [0.0, 0.9])
def test_the_optimiser_is_adam_after_clipping_and_l2(beta1):
    ours = make_optimiser(Settings.of(adam_beta1=beta1, l2=0.1).training)
    adam = optax.adam(1e-3, b1=beta1, b2=0.95)
    params = np.array([1.0, -2.0], np.float32)
    our_state, adam_state = ours.init(params), adam.init(params)
    for gradient, clipped in [([30, 40], [3, 4]), ([-1, 0.5], [-1, 0.5]), ([0, 1], [0, 1])]:
        update, our_state = ours.update(np.array(gradient, np.float32), our_state, params)
        expected, adam_state = adam.update(np.float32(clipped) + 0.1 * params, adam_state)
        np.testing.assert_allclose(update, expected, rtol=1e-5)
