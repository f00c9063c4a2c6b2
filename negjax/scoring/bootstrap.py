"""The paired bootstrap over sentences of Berg-Kirkpatrick, Burkett and Klein (2012).

Every measure is an F1 computed from four sums over sentences: the numerators and denominators of
precision and recall. A resample is therefore a weighted sum of per-sentence counts. Two sentences
that have the same counts for both systems are interchangeable, so they are grouped, and a resample
only draws how many sentences to take from each group.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from negjax.errors import NegjaxError, SettingsError
from negjax.scoring.report import MEASURES

_CELLS_PER_BATCH = 1_000_000  # Resamples are drawn in batches, which bounds the size of arrays.
# Differences are not stored. They are counted in a histogram with bins of 0.01 F1 points.
_BINS_PER_POINT = 100
_TIE_TOLERANCE = 1e-9
_TAIL_PROBABILITY = 0.025  # On each side of the 95% interval.

# For one measure, the count columns that add up to each of its four sums: the numerator and the
# denominator of precision, then those of recall.
_Terms = tuple[list[str], list[str], list[str], list[str]]


def _official_terms(row: str, strict: bool) -> _Terms:
    tp, fp, fn, system = (f"{row}.{column}" for column in ("tp", "fp", "fn", "system"))
    return [tp], [system] if strict else [tp, fp], [tp], [tp, fn]


_TERMS: dict[str, _Terms] = {
    **{name: _official_terms(row, False) for name, row in MEASURES.items()},
    **{f"{name} B": _official_terms(row, True) for name, row in MEASURES.items() if name != "ST"},
    "NIS_tok": (["nis.token_precision"], ["cues.system"], ["nis.token_recall"], ["cues.gold"]),
    "NIS_ex": (["nis.exact_scopes"], ["cues.system"], ["nis.exact_scopes"], ["cues.gold"]),
}


@dataclass(frozen=True)
class Difference:
    """The result of comparing two systems on one measure with the paired bootstrap.

    `negjax.compare_systems` returns one for each measure. Scores are in percent. They are not
    computed from rounded precision and recall, so they may differ from the official ones by 0.01.

    Attributes:
        first: The F1 of the first system.
        second: The F1 of the second system.
        low: The lower end of the 95% percentile interval of `first - second`.
        high: The upper end of that interval.
        p: The one-sided p-value for the claim that the first system is better. It is small if the
            first system leads by more than chance would explain.
        p_second: The one-sided p-value for the claim that the second system is better.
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
    """Compares two systems on every measure, using `samples` resamples of the sentences.

    `first` and `second` are results of `Report.with_counts`, as stored in `results.json`.
    """
    if samples < 1 or seed < 0:
        raise SettingsError("--samples must be at least 1, and --seed at least 0.")
    tables = [_counts_by_column(scores) for scores in (first, second)]
    _check_same_gold(*tables)
    by_sentence = np.hstack([_sentence_terms(table) for table in tables])
    num_sentences = len(by_sentence)
    groups, group_sizes = np.unique(by_sentence, axis=0, return_counts=True)
    (observed,) = _f1_scores(by_sentence.sum(axis=0, keepdims=True))
    observed_difference = observed[0] - observed[1]

    rng = np.random.default_rng(seed)
    batch_size = max(_CELLS_PER_BATCH // max(groups.shape), 1)
    bins = np.arange(-100 * _BINS_PER_POINT, 100 * _BINS_PER_POINT + 1)
    histograms = np.zeros((len(_TERMS), len(bins)), int)
    num_extreme = np.zeros((2, len(_TERMS)), int)  # One row for `p`, and one for `p_second`.
    for start in range(0, samples, batch_size):
        num_resamples = min(batch_size, samples - start)
        weights = rng.multinomial(num_sentences, group_sizes / num_sentences, num_resamples)
        scores = _f1_scores(weights.astype(float) @ groups)
        differences = scores[:, 0] - scores[:, 1]
        # Resampled differences centre on the observed difference instead of on zero, so a resample
        # is as extreme as the observation when it reaches twice that difference. The paper counts
        # only resamples strictly beyond that, which would give identical systems p = 0. We count
        # ties too.
        num_extreme[0] += np.sum(differences >= 2 * observed_difference - _TIE_TOLERANCE, axis=0)
        num_extreme[1] += np.sum(differences <= 2 * observed_difference + _TIE_TOLERANCE, axis=0)
        bin_indices = np.rint(differences.T * _BINS_PER_POINT).astype(int) - bins[0]
        histograms += [np.bincount(indices, minlength=len(bins)) for indices in bin_indices]

    cumulative = np.cumsum(histograms, axis=1) / samples
    low, high = (
        bins[np.argmax(cumulative >= quantile, axis=1)] / _BINS_PER_POINT
        for quantile in (_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY)
    )
    rows = np.stack([*observed, low, high, *num_extreme / samples], axis=1).tolist()
    return {name: Difference(*row) for name, row in zip(_TERMS, rows, strict=True)}


def _counts_by_column(scores: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Maps the name of each count column to an array with its value for every sentence."""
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


def _sentence_terms(table: Mapping[str, np.ndarray]) -> np.ndarray:
    """Returns what each sentence adds to each measure's four sums: [sentences, measures * 4]."""
    terms = [term for measure_terms in _TERMS.values() for term in measure_terms]
    return np.stack([np.sum([table[name] for name in term], axis=0) for term in terms], axis=1)


def _f1_scores(sums: np.ndarray) -> np.ndarray:
    """F1 in percent: [samples, systems * measures * 4] -> [samples, systems, measures]."""
    terms = np.moveaxis(sums.reshape(len(sums), 2, -1, 4), -1, 0)
    precision_credit, num_predicted, recall_credit, num_gold = terms
    divisor = precision_credit * num_gold + recall_credit * num_predicted
    return 200 * precision_credit * recall_credit / np.where(divisor > 0, divisor, 1)
