"""The suite counts and compares correctly. No test looks at how long anything took."""

import dataclasses
import json
import subprocess
import sys

import jax
import numpy as np
import psutil
import pytest

from benchmarks import EXPERIMENTS, models, report, run
from benchmarks.accelerator import candidates, check, host, seeds
from benchmarks.accelerator.hlo import kernels_of
from benchmarks.arithmetic import batch_flops
from benchmarks.limits import Watch
from benchmarks.sections import epoch, kernel, parts
from benchmarks.sections.accuracy import learning_curve
from benchmarks.timing import time_interleaved
from negjax.config import PRECISIONS
from negjax.neural.training.stages import new_models
from negjax.reports.systems import read_run
from negjax.runs.settings import Settings
from tests.helpers import TINY, annotated, as_flags, sample

pytestmark = pytest.mark.usefixtures("shared_programs")
SMALL = TINY | {"dataset": "sample", "characters": False, "epochs": 1}


def reported(section, measured):
    """A published report, with one section measured afresh."""
    published = EXPERIMENTS.parent / "benchmarks/results/raw_text/benchmarks.json"
    return report.markdown(json.loads(published.read_text(encoding="utf-8")) | {section: measured})


def test_the_suite_writes_its_headline_report_plots_and_trace(tmp_path):
    flags = [*as_flags(SMALL | {"output_dir": tmp_path}), "--sections=epoch", "--profile"]
    flags.append("--nosyntax")
    assert run.main([*flags, "--quick"]) == 0
    result = json.loads((tmp_path / "benchmarks.json").read_text())
    nodes = sum(len(sentence.tokens) + 1 for sentence in sample("train", longest=99))
    assert result["epoch"]["nodes"] == nodes
    # Gradient included, two directions, four gates of 12 from three embeddings of 8 and the state.
    assert result["epoch"]["bilstm_flops"] == 3 * 2 * nodes * 2 * 4 * 12 * (3 * 8 + 12)
    assert (
        result["headline"]["vs_paper_pytorch"] is None
    )  # They have no network without characters.
    epoch = result["epoch"]
    share = epoch["flops"] / epoch["seconds"]["negjax"]["median"] / epoch["matmul_gflops"]["median"]
    assert result["headline"]["share_of_matmul_rate"] == pytest.approx(share / 1e9, rel=0.01)
    assert "not run" in (tmp_path / "report.md").read_text()
    assert (tmp_path / "epoch.png").read_bytes().startswith(b"\x89PNG")
    assert list(tmp_path.glob("profile/**/*.xplane.pb"))


def test_an_unknown_section_is_refused_at_once(capsys):
    assert run.main(["--sections=epoch,kernels"]) == 2
    assert "no section 'kernels'" in capsys.readouterr().err


def test_each_published_report_is_what_its_measurements_give(tmp_path):
    published = sorted((EXPERIMENTS.parent / "benchmarks/results").glob("*/benchmarks.json"))
    assert published
    for path in published:
        report.write(json.loads(path.read_text(encoding="utf-8")), tmp_path)
        assert (tmp_path / "report.md").read_bytes() == path.with_name("report.md").read_bytes()


def test_arithmetic_counts_real_nodes_and_each_distinct_word_once():
    sentence = annotated("<no> , no")
    settings = Settings.of(**TINY | {"syntax": True})
    model = new_models(settings, [sentence])[0][0]
    flops = batch_flops(model, model.weight_shapes(1), [sentence, sentence])
    nodes, pairs, words, characters = 8, 2 * 4 * 3, 3, 4
    assert {name: count / 6 for name, count in flops.items() if count} == {
        "characters": characters * (4 + 6) * 4 * 6 + words * 6 * 8,
        "lstm": nodes * 2 * (4 * 8 + 12) * 4 * 12,
        "graphs": nodes * (24 * 15 + 5 * 15 + 5 * 24),
        "labels": nodes * (48 * 14 + 7 * 5 * 7) + pairs * 5 * 7,
    }


def test_the_parts_are_the_networks_own_modules():
    result = parts.measure_parts(Settings.of(**SMALL | {"gold_cues": True}), repeats=1)
    with_arithmetic = [row["part"] for row in result["rows"] if row["share_of_matmul_rate"]]
    assert with_arithmetic == ["whole step", "BiLSTM", "GCN over cues", "scorer and loss"]
    assert "| GCN over cues |" in reported("parts", result)


def test_calls_take_turns_after_a_round_that_is_not_counted():
    order = []
    times = time_interleaved(
        {name: lambda name=name: order.append(name) for name in "ab"}, repeats=9
    )
    assert {"".join(order[i : i + 2]) for i in range(0, 20, 2)} == {"ab", "ba"}
    assert [(name, len(seconds)) for name, seconds in times.items()] == [("a", 9), ("b", 9)]


def test_time_to_accuracy_includes_what_lies_outside_the_epochs():
    lines = [{"seconds": 10, "dev": {"FN": fn}} for fn in (40, 65, 64)]
    assert learning_curve(lines, total=37, target=65)["seconds_to_target"] == 27
    assert learning_curve(lines, total=37, target=66)["seconds_to_target"] is None


def test_the_command_for_a_gpu_runs_every_section_in_order(tmp_path, monkeypatch):
    """Each section runs in this process, which spares the time to start and trace in a new one."""
    for module in (run, check, seeds, epoch, candidates, kernel):
        monkeypatch.setattr(module, "isolated", lambda function, *x, **_: function(*x))
    some = (candidates.CURRENT, "CUDA graphs over the loops", "2 time steps in an iteration")
    monkeypatch.setattr(candidates, "CANDIDATES", {x: candidates.CANDIDATES[x] for x in some})
    flags = SMALL | {"lemmas": False, "tags": False, "epochs": 2, "num_seeds": 2}
    flags |= {"output_dir": tmp_path, "kernel_lengths": 6, "kernel_batch_sizes": 3}
    suite = dataclasses.replace(run.ACCELERATOR, sections=())
    assert run.main([*as_flags(flags), "--nosyntax", "--rehearse", "--kernel_trace"], suite) == 0
    result = json.loads((tmp_path / "benchmarks.json").read_text())
    order = ["check", "all_seeds", "one_seed", "epoch", "candidates", "kernel"]
    assert list(result["peak_gigabytes"]) == order
    assert [row["passed"] for row in result["check"]["rows"]] == [True] * 6
    assert (result["all_seeds"]["seeds"], result["one_seed"]["seeds"]) == (2, 1)
    times = {name: row["seconds"]["median"] for name, row in result["candidates"]["rows"].items()}
    assert times.keys() == candidates.CANDIDATES.keys()
    assert (
        f"The quickest is: **{min(times, key=times.get)}**" in (tmp_path / "report.md").read_text()
    )
    assert list(tmp_path.glob("kernel_profile/6-3-5-2/**/*.xplane.pb"))
    errors = {row["variant"]: row["error"] for row in result["kernel"]["rows"]}
    assert errors.keys() == kernel.VARIANTS.keys()
    for name, error in errors.items():
        assert 1e-4 < error < 3e-2 if "bfloat16" in name else error < 1e-5


@pytest.mark.parametrize("name", candidates.CANDIDATES)
def test_each_candidate_has_options_that_xla_knows_and_a_known_precision(name):
    options, _, precision = candidates.CANDIDATES[name]
    assert jax.jit(abs, compiler_options=options)(np.float32(-1)) == 1
    assert precision in (None, *PRECISIONS)


@pytest.mark.parametrize(("factor", "passes"), [(1.0001, True), (1.01, False), (np.nan, False)])
def test_the_accelerator_check_passes_rounding_and_fails_one_wrong_array(factor, passes):
    expected = {"gradient": {"large": np.full(99, 9.0), "small": np.ones(2)}}
    found = jax.tree.map(np.copy, expected)
    found["gradient"]["small"] *= factor
    result = check.compare({"float32": found}, expected)
    assert ("failure" not in result) == passes
    assert ("FAILED" not in reported("check", result)) == passes


def test_a_section_that_fails_is_reported_and_the_next_one_runs(tmp_path, monkeypatch, capsys):
    def measure(name, *_):
        if name == "check":
            raise RuntimeError("The driver is gone.")
        assert "The driver is gone." in (tmp_path / "report.md").read_text()
        return check.compare({}, {}) | {"shape": {"rows": 1, "width": 2}, "rows": {}, "best": "x"}

    monkeypatch.setattr(run, "isolated", lambda function, *x: function(*x))
    monkeypatch.setattr(run, "_measure", measure)
    flags = [*as_flags(SMALL | {"output_dir": tmp_path}), "--sections=check,candidates"]
    assert run.main(flags, run.ACCELERATOR) == 1
    printed = capsys.readouterr()
    assert "These sections failed: check." in printed.err
    assert "The quickest is" in printed.out
    assert run.main([*flags, "--rehearse", "--minutes=0.1"], run.ACCELERATOR) == 1
    assert capsys.readouterr().out.count("No time was left") == 2


def test_the_table_of_models_has_each_ones_own_scores_and_relative_speed():
    folder = str(EXPERIMENTS / "results/stanford_paris/gold_cues-roberta")
    speeds = {"bundled": [100.0, 200.0], folder: [10.0, 20.0]}
    bundled, roberta = models.table(list(speeds), speeds, "").rows
    summary = read_run(folder).results["summary"]["test"]
    assert (roberta[1], roberta[3]) == ("2", f"{summary['FN']['mean']:.1f}")
    assert (bundled[-1], roberta[-1]) == ("1.00", "0.10")


def test_a_loops_kernels_count_at_every_turn_and_a_slice_at_its_own_size():
    hlo = """
%fused (a: f32[60], b: bf16[60], i: s32[]) -> bf16[60] {
  %a = f32[60]{0} parameter(0)
  %b = bf16[60]{0} parameter(1)
  %i = s32[] parameter(2)
  %s = f32[10]{0} dynamic-slice(%a, %i), dynamic_slice_sizes={10}
  %n = bf16[10]{0} convert(%s)
  ROOT %u = bf16[60]{0} dynamic-update-slice(%b, %n, %i)
}
%body (p: f32[2]) -> bf16[60] {
  %p = f32[2]{0} parameter(0)
  %product = (f32[3]{0}, s8[4000]{0}) custom-call(%p), custom_call_target="__cublas$gemm"
  ROOT %write = bf16[60]{0} fusion(%a, %b, %i), kind=kLoop, calls=%fused
}
ENTRY %main (x: f32[2]) -> f32[2] {
  %x = f32[2]{0} parameter(0)
  %empty = bf16[60]{0} custom-call(), custom_call_target="AllocateBuffer"
  %copy = f32[2]{0} copy(%x)
  ROOT %w = f32[2]{0} while(%copy), body=%body, backend_config={"known_trip_count":{"n":"6"}}
}
"""
    assert kernels_of(hlo) == [
        ("copy", 1, 8 + 8),
        ("product", 6, 8 + 12),
        ("write", 6, 40 + 4 + 20),
    ]
    with pytest.raises(ValueError, match="not fixed"):
        kernels_of(hlo.replace("known_trip_count", "other"))


def test_an_epoch_sends_only_sentence_ids_and_fetches_only_labels_and_losses():
    result = host.measure_epochs(Settings.of(**SMALL | {"num_seeds": 2}), epochs=5)
    steps, megabytes = result["steps_per_epoch"], result["megabytes"]
    # Each sentence is a four-byte id. An epoch is recorded at some point during the next one.
    assert megabytes["to_device"] * 1e6 == pytest.approx(steps * 2 * 8 * 4, rel=0.5)
    assert megabytes["to_host"] * 1e6 == pytest.approx(2 * (48 * 32 * 32 + steps * 4), rel=1e-3)


@pytest.mark.parametrize(("gigabytes", "seconds", "unit"), [(0.2, 99, " GB"), (99, 0.3, " s,")])
def test_a_section_beyond_a_limit_is_stopped_and_said_to_be_skipped(gigabytes, seconds, unit):
    result = {"peak_gigabytes": {}, "skipped": {}, "failed": {}}
    watch = Watch(psutil.Process().memory_info().rss / 1e9 + gigabytes, seconds)
    hungry = [sys.executable, "-c", "import time; held = b'x' * 400_000_000; time.sleep(60)"]
    run.run_section("kernel", lambda: subprocess.run(hungry, check=True), watch, result)
    assert unit in result["skipped"]["kernel"]
    assert not result["failed"]
