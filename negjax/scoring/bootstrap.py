"""The paired bootstrap over sentences of Berg-Kirkpatrick, Burkett and Klein (2012).

Every measure is an F1 of four sums over sentences, so a resample is a weighted sum. Sentences on
which both systems have the same counts are interchangeable, and are drawn as one kind.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from negjax.errors import NegjaxError, SettingsError
from negjax.scoring.report import MEASURES

_CELLS_AT_ONCE = 1_000_000
_BINS_A_POINT = 100  # Differences are tallied to a hundredth of a point, not stored.
_TIE = 1e-9
_TAIL = 0.025

# measure -> the columns that add up to precision's numerator and denominator, then recall's
_Terms = tuple[list[str], list[str], list[str], list[str]]


def _official(row: str, strict: bool) -> _Terms:
    tp, fp, fn, system = (f"{row}.{column}" for column in ("tp", "fp", "fn", "system"))
    return [tp], [system] if strict else [tp, fp], [tp], [tp, fn]


_TERMS: dict[str, _Terms] = {
    **{name: _official(row, False) for name, row in MEASURES.items()},
    **{f"{name} B": _official(row, True) for name, row in MEASURES.items() if name != "ST"},
    "NIS_tok": (["nis.token_precision"], ["cues.system"], ["nis.token_recall"], ["cues.gold"]),
    "NIS_ex": (["nis.exact_scopes"], ["cues.system"], ["nis.exact_scopes"], ["cues.gold"]),
}


@dataclass(frozen=True)
class Difference:
    """Two systems' F1 on one measure, and the 95% interval of `first - second`.

    `p` is one-sided: it is small if the first system is better than chance would explain.
    `p_second` is the same for the second.
    """

    first: float
    second: float
    low: float
    high: float
    p: float
    p_second: float


def paired_bootstrap(
    first: Mapping[str, Any], second: Mapping[str, Any], samples: int, seed: int
) -> dict[str, Difference]:
    """Compares two systems by measure. Each is a `Report.with_counts`, as in `results.json`."""
    if samples < 1 or seed < 0:
        raise SettingsError("--samples must be at least 1, and --seed at least 0.")
    tables = [_table(scores) for scores in (first, second)]
    _check_same_gold(*tables)
    by_sentence = np.hstack([_sums(table) for table in tables])
    sentences = len(by_sentence)
    kinds, sizes = np.unique(by_sentence, axis=0, return_counts=True)
    (observed,) = _scores(by_sentence.sum(axis=0, keepdims=True))
    difference = observed[0] - observed[1]

    rng, at_once = np.random.default_rng(seed), max(_CELLS_AT_ONCE // max(kinds.shape), 1)
    bins = np.arange(-100 * _BINS_A_POINT, 100 * _BINS_A_POINT + 1)
    tallies, extreme = np.zeros((len(_TERMS), len(bins)), int), np.zeros((2, len(_TERMS)), int)
    for done in range(0, samples, at_once):
        weights = rng.multinomial(sentences, sizes / sentences, min(at_once, samples - done))
        scores = _scores(weights.astype(float) @ kinds)
        differences = scores[:, 0] - scores[:, 1]
        # Resamples centre on the observed difference, so twice that is as far out as it is from
        # zero. The paper counts only those beyond, which would give identical systems p = 0.
        extreme[0] += np.sum(differences >= 2 * difference - _TIE, axis=0)
        extreme[1] += np.sum(differences <= 2 * difference + _TIE, axis=0)
        places = np.rint(differences.T * _BINS_A_POINT).astype(int) - bins[0]
        tallies += [np.bincount(of_measure, minlength=len(bins)) for of_measure in places]

    shares = np.cumsum(tallies, axis=1) / samples
    low, high = (bins[np.argmax(shares >= q, axis=1)] / _BINS_A_POINT for q in (_TAIL, 1 - _TAIL))
    rows = np.stack([*observed, low, high, *extreme / samples], axis=1).tolist()
    return {name: Difference(*row) for name, row in zip(_TERMS, rows, strict=True)}


def _table(scores: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Each column's count in every sentence."""
    counts = scores["counts"]
    table = np.zeros((int(scores["sentences"]["sentences"]), len(counts["columns"])))
    for index, row in counts["sentences"].items():
        table[int(index)] = row
    return dict(zip(counts["columns"], table.T, strict=True))


def _check_same_gold(first: Mapping[str, np.ndarray], second: Mapping[str, np.ndarray]) -> None:
    if not all(
        np.array_equal(first[name], second[name]) for name in first if name.endswith(".gold")
    ):
        raise NegjaxError(
            f"The systems were scored against different gold ({len(first['cues.gold'])} and "
            f"{len(second['cues.gold'])} sentences), so they cannot be paired. Compare them on the "
            "same sentences and tokens."
        )


def _sums(table: Mapping[str, np.ndarray]) -> np.ndarray:
    """[sentences, measures * 4]."""
    terms = [term for four in _TERMS.values() for term in four]
    return np.stack([np.sum([table[name] for name in term], axis=0) for term in terms], axis=1)


def _scores(sums: np.ndarray) -> np.ndarray:
    """F1 in percent: [samples, systems * measures * 4] -> [samples, systems, measures]."""
    right, answers, found, wanted = np.moveaxis(sums.reshape(len(sums), 2, -1, 4), -1, 0)
    divisor = right * wanted + found * answers
    return 200 * right * found / np.where(divisor > 0, divisor, 1)
