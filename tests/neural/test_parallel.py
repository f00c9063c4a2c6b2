"""The compiled path gives the results of the plain one, whatever the seeds and devices."""

import functools
import os
import re
import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import optax
import pytest

from negjax.config import HardwareSettings
from negjax.neural.hardware import GPU
from negjax.neural.parallel import Devices
from negjax.neural.training.stages import new_models
from negjax.neural.training.step import State, make_optimiser
from negjax.neural.training.trainer import Trainer
from negjax.runs.settings import Settings
from tests.helpers import TINY, annotated, export_step, sample


def new_trainer(devices, stream_corpus=False, **flags):
    settings = Settings.of(**TINY | {"syntax": True, "batch_size": 7, "epochs": 2} | flags)
    sentences = sample("train", 30)
    model = new_models(settings, sentences)[0][0]
    return Trainer(model, settings.training, sentences, devices, stream_corpus=stream_corpus)


def devices_for(count, num_seeds, split="auto", tuning=None):
    return Devices(HardwareSettings(num_devices=count, split=split), num_seeds, tuning)


def train(trainer):
    """The first weights, the last ones, and each step's loss. No copy to a device is implicit."""
    fetch, state = trainer.devices.fetch, trainer.initial_state()
    first = jax.tree.map(np.copy, fetch(state.params))
    steps = trainer.batch_plan.epoch(1) + trainer.batch_plan.epoch(2)
    with jax.transfer_guard_host_to_device("disallow"):
        states, losses = zip(*trainer.run_steps(state, steps), strict=True)
    return first, fetch(states[-1].params), np.stack(fetch(losses), axis=1)


@pytest.fixture(scope="module")
def three_seeds():
    return train(new_trainer(devices_for(1, 3), num_seeds=3))


def assert_same(ours, theirs):
    for one, other in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=2e-5)


def test_a_seed_trains_the_same_alone_with_a_gpus_tuning_as_in_an_ensemble(three_seeds):
    devices = devices_for(1, 1, tuning=replace(GPU, compiler_options={}))
    alone = train(new_trainer(devices, seed=2))
    assert_same(alone, jax.tree.map(lambda x: x[1:2], three_seeds))
    assert not np.allclose(*three_seeds[1]["lstm"]["layer_0"]["input"][:2], atol=0.01)


@pytest.mark.parametrize(("split", "stream_corpus"), [("batch", True), ("seeds", False)])
def test_two_devices_train_as_one(three_seeds, split, stream_corpus):
    trainer = new_trainer(devices_for(2, 3, split), stream_corpus, num_seeds=3)
    assert_same(train(trainer), three_seeds)


def test_64_bit_mode_and_another_random_generator_change_no_result(three_seeds):
    with jax.enable_x64(True), jax.default_prng_impl("rbg"):
        assert_same(train(new_trainer(devices_for(1, 3), num_seeds=3)), three_seeds)


@pytest.mark.parametrize("stream_corpus", [False, True])
def test_a_run_without_vectors_gives_its_programs_no_empty_array(stream_corpus):
    """JAX 0.11.2 ends in a segmentation fault if it compiles one for several devices."""
    trainer = new_trainer(devices_for(2, 1), stream_corpus)
    arguments = [arguments for _, arguments in trainer.compilations(initialise=True)]
    assert [x.shape for x in jax.tree.leaves(arguments) if 0 in x.shape] == []


def test_every_weight_learns(three_seeds):
    moved = jax.tree.map(lambda a, b: np.abs(a - b).max() > 1e-3, *three_seeds[:2])
    assert [path for path, has_moved in jax.tree.leaves_with_path(moved) if not has_moved] == []


def check_ten_seeds_on_many_devices():
    """Every device has work, and each seed's shards add up to its whole batch."""
    ids = np.arange(1, 501).reshape(1, 10, 50)
    for count, split, grid in [(8, "auto", (2, 4)), (4, "auto", (2, 2)), (4, "seeds", (4, 1))]:
        devices = devices_for(count, 10, split)
        assert (devices.groups, devices.shards) == grid
        (shards,) = devices.shard(ids)
        assert (shards > 0).any(axis=-1).all()
        program = devices.program(functools.partial(add_up, devices))
        totals = devices.fetch(program(devices.send(shards), devices.place(np.arange(10))))
        assert totals.tolist() == (ids[0].sum(axis=1) * np.arange(10)).tolist()


def add_up(devices, shard, weights):
    return devices.all_reduce(shard.clip(0).sum(axis=1) * weights)


def test_ten_seeds_use_all_of_four_or_eight_devices():
    code = "from tests.neural.test_parallel import *; check_ten_seeds_on_many_devices()"
    variables = os.environ | {"JAX_NUM_CPU_DEVICES": "8"}
    subprocess.run([sys.executable, "-c", code], env=variables, check=True)


@pytest.mark.parametrize(
    ("flags", "rows"), [({"gold_cues": True}, 2), ({"unnegated_share": 0.5}, 5)]
)
def test_sentences_that_are_left_out_make_batches_smaller_not_fewer(flags, rows):
    sentences = [annotated("{It is} <not> .")] * 20 + [annotated("All is well .")] * 60
    settings = Settings.of(**TINY | {"epochs": 1} | flags)
    model = new_models(settings, sentences)[0][0]
    schedule = Trainer(model, settings.training, sentences, devices_for(1, 1)).batch_plan
    assert (schedule.shapes[0].rows, schedule.steps_per_epoch) == (rows, 80 / 8)


@pytest.mark.parametrize(("split", "precision"), [("batch", "native"), ("auto", "bfloat16")])
def test_the_step_lowers_for_accelerators_with_its_split_and_precision(split, precision):
    trainer = new_trainer(devices_for(2, 2, split), num_seeds=2, precision=precision)
    exported = export_step(trainer, ["cuda", "tpu"])
    assert (exported.platforms, exported.nr_devices) == (("cuda", "tpu"), 2)
    module = exported.mlir_module()
    assert ("all_reduce" in module) == (split == "batch")
    # On each platform, two products build adjacency matrices, and three are the scorer's small
    # linear term and its gradients.
    products = [line for line in module.splitlines() if "dot_general %" in line]
    rounded = sum(
        bool(re.search(r"xbf16>, tensor<\w+xbf16>\) -> tensor<\w+xf32>", x)) for x in products
    )
    assert rounded == (len(products) - 2 * 5 if precision == "bfloat16" else 0)
    assert "algorithm" not in module  # A T4 has none of XLA's algorithms for bfloat16.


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
