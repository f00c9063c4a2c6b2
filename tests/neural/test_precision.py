"""Mixed precision: what it rounds, and which precision a run and its model get."""

import itertools
import json
import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import negjax
from negjax.neural import parallel
from negjax.neural.hardware import CPU, GPU
from negjax.neural.layers.products import precision_scope, product
from negjax.neural.layers.recurrence import Weights, run_lstms
from tests.helpers import random_like, sample
from tests.sharing import forget_programs

pytestmark = pytest.mark.usefixtures("shared_programs")


def rounded(array):
    return np.asarray(array).astype(jnp.bfloat16).astype(float)


def test_a_product_and_its_gradients_round_their_operands_and_nothing_else():
    """A CPU has other code for small sizes and for transposed operands, and must not fail in it."""
    sizes = [(2, *size) for size in itertools.product((1, 3, 9), repeat=3)]
    cases = random_like(
        [[np.empty((r, *x)) for x in ((k, m), (k, n), (n, m))] for r, m, k, n in sizes]
    )

    def products(left, right, pull):
        result, backward = jax.vjp(lambda a, b: product(a.mT, b).mT, left, right)
        return result, *backward(pull)

    with precision_scope("bfloat16"):
        found = jax.jit(lambda cases: [products(*case) for case in cases])(cases)
    for case, ours in zip(cases, found, strict=True):
        left, right, pull = map(rounded, case)
        for result, expected in zip(
            ours, (right.mT @ left, right @ pull, left @ pull.mT), strict=True
        ):
            np.testing.assert_allclose(result, expected, atol=1e-6)


@pytest.mark.parametrize("tuning", [CPU, GPU], ids=["cpu", "gpu"])
def test_an_lstm_in_bfloat16_is_close_to_one_in_float32_even_with_open_forget_gates(tuning):
    shapes = Weights(np.empty((2, 9, 32)), np.empty((2, 8, 32)), np.empty((2, 32)))
    weights, inputs = random_like((shapes, np.empty((2, 9, 3, 9))))
    weights.bias[:, 8:16] += 7  # In bfloat16, these gates would be exactly 1 and learn nothing.
    carries = np.ones((2, 9, 3, 1), np.float32)
    carries[:, 0] = 0

    def outcome(precision):
        def loss(*arguments):
            states = run_lstms(*arguments, carries, tuning.lstm)
            return jnp.sin(states).sum(), states

        with precision_scope(precision):
            gradient, states = jax.jit(jax.grad(loss, (0, 1), has_aux=True))(weights, inputs)
        return jax.tree.leaves((gradient, states, gradient[0].input[..., 8:16]))

    for found, exact in zip(outcome("bfloat16"), outcome("float32"), strict=True):
        assert found.dtype == np.float32
        assert 1e-4 < np.linalg.norm(found - exact) / np.linalg.norm(exact) < 0.03


@pytest.fixture(scope="module")
def flags(tiny_flags):
    """A two-pass parser, whose confidences show even a small change of the scores."""
    small = {name: value for name, value in tiny_flags.items() if name != "scorer_size"}
    small |= dict.fromkeys(("characters", "lemmas", "tags", "syntax", "score_test"), False)
    small |= {"system": "two_pass", "gold_cues": True, "epochs": 1, "num_seeds": 1}
    return small | {"num_devices": 1, "precision": "auto"}


def with_instructions(patch, has_them):
    patch.setattr(parallel, "has_bfloat16", lambda _: has_them)


@pytest.fixture(scope="module")
def runs(flags, tmp_path_factory):
    """A run under the default precision, on each kind of hardware."""
    folder = tmp_path_factory.mktemp("precisions")
    for name, has_them in (("bfloat16", True), ("float32", False)):
        with pytest.MonkeyPatch.context() as patch:
            with_instructions(patch, has_them)
            negjax.fit(folder / name, **flags)
    return folder


def read(path):
    return json.loads(path.read_text())


def confidences(folder, **options):
    sentences = negjax.load(folder, **options).resolve(sample("dev", 30))
    return [negation.confidence for sentence in sentences for negation in sentence.negations]


@pytest.mark.parametrize("precision", ["bfloat16", "float32"])
def test_a_run_and_its_model_record_the_precision_that_the_hardware_chose(runs, precision):
    assert read(runs / precision / "results.json")["settings"]["precision"] == precision
    assert read(runs / precision / "model/scopes/manifest.json")["precision"] == precision


def test_the_two_precisions_train_alike_but_not_identically(runs):
    ours, exact = (read(runs / x / "metrics.jsonl")["loss"] for x in ("bfloat16", "float32"))
    assert 0 < abs(ours / exact - 1) < 0.02


def test_a_run_keeps_its_precision_on_other_hardware_until_it_is_overwritten(
    runs, flags, tmp_path, monkeypatch
):
    run = shutil.copytree(runs / "float32", tmp_path / "run")
    with_instructions(monkeypatch, True)
    assert negjax.fit(run, **flags)["settings"]["precision"] == "float32"
    assert negjax.fit(tmp_path / "new", **flags, reuse=run)["settings"]["precision"] == "float32"
    with pytest.raises(negjax.NegjaxError, match=r"other settings \(--precision=float32\)"):
        negjax.fit(run, **flags | {"precision": "bfloat16"})
    assert negjax.fit(run, **flags, overwrite=True)["settings"]["precision"] == "bfloat16"


def test_a_model_predicts_in_its_runs_precision_unless_it_is_told_or_forced(runs, monkeypatch):
    with_instructions(monkeypatch, True)
    mixed, exact = (confidences(runs / "bfloat16", precision=x) for x in ("bfloat16", "float32"))
    assert mixed != exact
    assert mixed == pytest.approx(exact, rel=0.1)
    assert confidences(runs / "bfloat16") == mixed
    assert confidences(runs / "float32") == confidences(runs / "float32", precision="float32")
    with_instructions(monkeypatch, False)
    assert confidences(runs / "bfloat16") == exact


def test_the_commands_take_a_precision(cli, runs, flags):
    model, data = f"--checkpoint={runs / 'bfloat16'}", flags["dev_file"]
    predict = "predict", model, f"--input={data}", "--output_format=jsonl"
    assert cli(*predict, "--precision=float32").out != cli(*predict, "--precision=bfloat16").out
    for command in (predict, ("evaluate", model, f"--gold={data}")):
        assert cli(*command, "--precision=float32").status == 0
        assert "--precision is 'half'" in cli(*command, "--precision=half").err


def test_64_bit_mode_changes_no_prediction(runs):
    expected = confidences(runs / "float32")
    forget_programs()
    with jax.enable_x64(True):
        assert confidences(runs / "float32") == expected
