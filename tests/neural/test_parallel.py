"""The compiled path gives the results of the plain one, whatever the seeds and devices."""

import functools

import jax
import numpy as np
import optax
import pytest
from negjax.neural.training.optimiser import make_optimiser

from negjax import NegjaxError
from negjax.config import HardwareSettings, Settings
from negjax.neural.parallel import Devices
from negjax.neural.training.loop import Trainer
from negjax.neural.training.passes import new_models
from negjax.neural.training.step import State
from tests.helpers import TINY, annotated, random_like, sample


@functools.cache
def trainer_for(num_devices, split="batch", **flags):
    settings = Settings.of(**TINY | {"syntax": True, "batch_size": 7, "epochs": 2} | flags)
    sentences = sample("train", 30)
    devices = Devices(HardwareSettings(num_devices=num_devices, split=split))
    return Trainer(new_models(settings, sentences)[0][0], settings.training, sentences, devices)


@functools.cache
def trained(num_devices, **flags):
    trainer = trainer_for(num_devices, **flags)
    state = trainer.devices.place(trainer.initial_state())
    state, losses = trainer.run_steps(state, trainer.schedule.epoch(1) + trainer.schedule.epoch(2))
    return trainer.devices.fetch(state).params, losses


def assert_same(ours, theirs):
    for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=2e-5)


def test_a_seed_trains_the_same_alone_and_in_an_ensemble():
    both = trained(1, seed=1, num_seeds=2)
    assert_same(trained(1, seed=2), jax.tree.map(lambda x: x[1:], both))
    assert not np.allclose(*both[0]["lstm"]["layer_0"]["input"], atol=0.01)


@pytest.mark.parametrize("flags", [{}, {"split": "seeds"}], ids=["batch", "seeds"])
def test_two_devices_train_as_one(flags):
    assert_same(trained(2, seed=1, num_seeds=2, **flags), trained(1, seed=1, num_seeds=2))


@pytest.mark.parametrize(
    ("flags", "rows"), [({"gold_cues": True}, 2), ({"unnegated_share": 0.5}, 5)]
)
def test_sentences_that_are_left_out_make_batches_smaller_not_fewer(flags, rows):
    sentences = [annotated("{It is} <not> .")] * 20 + [annotated("All is well .")] * 60
    settings = Settings.of(**TINY | {"epochs": 1} | flags)
    model = new_models(settings, sentences)[0][0]
    schedule = Trainer(model, settings.training, sentences, trainer_for(1, seed=2).devices).schedule
    assert (schedule.shapes[0].rows, schedule.steps_per_epoch) == (rows, 80 / 8)


def test_seeds_must_split_evenly():
    with pytest.raises(NegjaxError, match="3 seeds evenly among 2 devices"):
        Devices(HardwareSettings(split="seeds")).check_seeds(3)


def test_every_weight_learns():
    start = trainer_for(1, seed=2).initial_state().params
    moved = jax.tree.map(lambda a, b: np.abs(a - b).max() > 1e-3, start, trained(1, seed=2)[0])
    assert [path for path, has_moved in jax.tree.leaves_with_path(moved) if not has_moved] == []


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("flags", [{}, {"split": "seeds", "precision": "bfloat16"}])
def test_the_step_lowers_for_accelerators_with_its_split_and_precision(platform, flags):
    trainer = trainer_for(2, seed=1, num_seeds=2, **flags)
    state = trainer.devices.place(random_like(trainer.state_shapes()))
    batch = trainer.batch(trainer.schedule.epoch(1)[0])
    exported = jax.export.export(jax.jit(trainer.step), platforms=[platform])(state, batch)
    assert (exported.platforms, exported.nr_devices) == ((platform,), 2)
    assert ("all_reduce" in exported.mlir_module()) == (not flags)
    products = [line for line in exported.mlir_module().splitlines() if "dot_general %" in line]
    assert {"lhs_precision_type = bf16" in line for line in products} == {bool(flags)}


@pytest.mark.parametrize("beta1", [0.0, 0.9])
def test_the_optimiser_is_adam_after_clipping_and_l2(beta1):
    ours = make_optimiser(Settings.of(adam_beta1=beta1, l2=0.1).training, steps=3)
    adam = optax.adam(1e-3, b1=beta1, b2=0.95)
    params = np.array([1.0, -2.0], np.float32)
    our_state, adam_state = ours.init(params), adam.init(params)
    for gradient, clipped in [([30, 40], [3, 4]), ([-1, 0.5], [-1, 0.5]), ([0, 1], [0, 1])]:
        update, our_state = ours.update(np.array(gradient, np.float32), our_state, params)
        expected, adam_state = adam.update(np.float32(clipped) + 0.1 * params, adam_state)
        np.testing.assert_allclose(update, expected, rtol=1e-5)


def test_a_linear_schedule_rises_for_a_twentieth_of_the_steps_and_then_falls():
    optimiser = make_optimiser(Settings.of(schedule="linear", learning_rate=1).training, steps=40)
    one = np.ones(1, np.float32)  # Under a constant gradient, Adam moves by its rate.
    state, rates = optimiser.init(one), []
    for _ in range(40):
        update, state = optimiser.update(one, state, one)
        rates.append(-update[0])
    np.testing.assert_allclose(rates, [1 / 2, *(np.arange(39, 0, -1) / 39)], rtol=1e-4)


@pytest.mark.parametrize(("averaging", "expected"), [(0, -3), (0.5, -7 / 3), (0.999999, -2)])
def test_the_kept_weights_are_an_average_that_training_never_sees(averaging, expected):
    settings = Settings.of(learning_rate=1, l2=0, averaging=averaging).training
    optimiser, params = make_optimiser(settings, steps=3), np.zeros(1, np.float32)
    state = optimiser.init(params)
    for _ in range(3):  # The weight goes -1, -2, -3. Half the memory weighs those 1 : 2 : 3.
        update, state = optimiser.update(np.ones(1, np.float32), state, params)
        params = params + update
    assert params == pytest.approx(-3, rel=1e-4)
    assert State(params, state, None).weights == pytest.approx(expected, rel=1e-4)
