import itertools
import json
import tracemalloc

import numpy as np
import pytest

import negjax
from negjax import stored
from negjax.datasets import Dataset
from negjax.scoring.bootstrap import paired_bootstrap
from tests.helpers import annotated

RIGHT = annotated("{It was} <not> {[lit]} .")
SHORT = annotated("It {was} <not> {[lit]} .")
MISSED = annotated("It was not lit .")
PLAIN = annotated("Not only that .")
SPURIOUS = annotated("<Not> {only} that .")
GOLD = [RIGHT, RIGHT, RIGHT, PLAIN]
FIRST = [RIGHT, RIGHT, SHORT, PLAIN]
SECOND = [SHORT, MISSED, RIGHT, SPURIOUS]


def bootstrap(gold, first, second, samples=1000, seed=0):
    scores = (negjax.score(gold, system).with_counts() for system in (first, second))
    return paired_bootstrap([tuple(scores)], samples, seed)[0]


def by_scorer(gold, system):
    report = negjax.score(gold, system)
    rows = {"CUE B": "cues", "SM B": "scopes_cue_match", "ET B": "negated", "FN B": "full_negation"}
    strict = {name: report.rows[f"{row}_b"]["f1"] for name, row in rows.items()}
    nis = {n: report.nis[n.lower()]["f1"] if report.nis else 0 for n in ("NIS_tok", "NIS_ex")}
    return report.measures | strict | nis


def test_p_values_and_intervals_are_those_of_scoring_every_possible_resample():
    def difference(ids):
        gold, first, second = ([system[i] for i in ids] for system in (GOLD, FIRST, SECOND))
        ours, theirs = by_scorer(gold, first), by_scorer(gold, second)
        return {name: ours[name] - theirs[name] for name in ours}

    resamples = [difference(ids) for ids in itertools.product(range(4), repeat=4)]
    results = bootstrap(GOLD, FIRST, SECOND, samples=200_000)
    assert results.keys() == resamples[0].keys()
    for name, result in results.items():
        assert result.first == pytest.approx(by_scorer(GOLD, FIRST)[name], abs=0.011)
        assert result.second == pytest.approx(by_scorer(GOLD, SECOND)[name], abs=0.011)
        values = np.array([resample[name] for resample in resamples])
        exact = np.mean(values >= 2 * difference(range(4))[name] - 0.05)  # The scorer rounds.
        assert result.p == pytest.approx(exact, abs=0.005)
        interval = np.quantile(values, [0.025, 0.975], method="inverted_cdf")
        assert [result.low, result.high] == pytest.approx(interval, abs=0.03)


def test_equally_good_systems_give_uniform_p_values():
    rng, size = np.random.default_rng(0), 200
    one = negjax.score([RIGHT] * 3, [RIGHT, SHORT, MISSED]).with_counts()["counts"]

    def system():
        rows = {str(i): one["sentences"][str(k)] for i, k in enumerate(rng.integers(3, size=size))}
        return {"sentences": {"sentences": size}, "counts": one | {"sentences": rows}}

    results = [paired_bootstrap([(system(), system())], 300, seed)[0] for seed in range(200)]
    for name in ("ST", "FN", "NIS_tok"):
        ordered = np.sort([result[name].p for result in results])
        assert np.abs(ordered - np.linspace(0, 1, len(ordered))).max() < 0.12


def test_a_system_is_no_better_than_itself():
    assert {(r.p, r.low, r.high) for r in bootstrap(GOLD, FIRST, FIRST).values()} == {(1, 0, 0)}


def test_the_seed_fixes_the_result():
    one, same, other = (bootstrap(GOLD, FIRST, SECOND, seed=seed) for seed in (1, 1, 2))
    assert one == same != other


def test_memory_does_not_grow_with_the_resamples(monkeypatch):
    monkeypatch.setattr("negjax.scoring.bootstrap.count_cores", lambda: 1)
    peaks = []
    for samples in (100_000, 1_000_000):
        tracemalloc.start()
        bootstrap(GOLD, FIRST, SECOND, samples)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.fixture
def folder(tmp_path):
    """Gold, the first system as a run whose second seed was chosen, and the second as a file."""
    seeds = [
        {"seed": seed, "dev": negjax.score(GOLD, system).with_counts()}
        for seed, system in ((1, SECOND), (2, FIRST))
    ]
    results = {"seeds": seeds, "chosen_seed": 2, "summary": {"dev": {}}, "environment": {}}
    results |= {"ensemble": None, "training_seconds": 1}
    results |= {"system": "graph_parser", "settings": {"dev_file": "gold.jsonl"}, "sources": {}}
    results |= {"fingerprints": Dataset({"dev": GOLD}, "").fingerprints()}
    stored.write_json(tmp_path / "run/results.json", 1, results)
    (tmp_path / "minified.json").write_text(json.dumps(results | {"format_version": 1}))
    negjax.write(GOLD, tmp_path / "gold.jsonl")
    negjax.write(SECOND, tmp_path / "second.jsonl")
    return tmp_path


@pytest.mark.parametrize("run", ["run", "run/results.json", "minified.json"])
def test_a_run_can_be_compared_with_a_file(cli, folder, run):
    flags = [f"--first={folder / run}", f"--second={folder}/second.jsonl", "--split=dev"]
    flags += [f"--gold={folder}/gold.jsonl", "--samples=1000"]
    measures = json.loads(cli("compare", *flags, "--json").out)["measures"]
    assert measures == {name: vars(r) for name, r in bootstrap(GOLD, FIRST, SECOND).items()}
    assert "FN         80.00   40.00      +40.00" in cli("compare", *flags).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--second=run"], "no 'test' scores. Choose --split=dev"),
        (["--second=second.jsonl", "--split=dev"], "Give --gold"),
        (["--second=.", "--split=dev"], "no finished run"),
        (["--second=absent", "--split=dev"], "no such file"),
        (["--second=run", "--split=dev", "--samples=0"], "at least 1"),
        (["--second=second.jsonl", "--gold=second.jsonl"], "are not this run's dev set"),
    ],
)
def test_what_cannot_be_compared_is_refused(cli, folder, monkeypatch, flags, message):
    monkeypatch.chdir(folder)
    result = cli("compare", "--first=run", *flags)
    assert (result.status > 0, result.out) == (True, "")
    assert message in result.err


def test_pairs_that_share_resamples_get_the_results_that_each_gets_alone():
    first, second, gold = (negjax.score(GOLD, x).with_counts() for x in (FIRST, SECOND, GOLD))
    pairs = [(first, second), (gold, first), (second, second)]
    for pair, shared in zip(pairs, paired_bootstrap(pairs, 100_000, 0), strict=True):
        (alone,) = paired_bootstrap([pair], 100_000, 1)
        for name, result in shared.items():
            assert vars(result) == pytest.approx(vars(alone[name]), abs=0.011)


def test_drawing_groups_of_equal_sentences_agrees_with_drawing_sentences(monkeypatch):
    results = []
    for draws in (0, 1000):
        monkeypatch.setattr("negjax.scoring.bootstrap._DRAWS_PER_BINOMIAL", draws)
        results.append(bootstrap(GOLD * 3, FIRST * 3, SECOND * 3, samples=100_000))
    assert results[0] != results[1]
    for name, result in results[0].items():
        assert result.p == pytest.approx(results[1][name].p, abs=0.007)


def test_the_number_of_cores_changes_no_result(monkeypatch):
    results = []
    for cores in (1, 3):
        monkeypatch.setattr("negjax.scoring.bootstrap.count_cores", lambda cores=cores: cores)
        results.append(bootstrap(GOLD, FIRST, SECOND, samples=100_000))
    assert results[0] == results[1]
