"""The paired bootstrap over sentences of Berg-Kirkpatrick, Burkett and Klein (2012).

Every measure is an F1 computed from four sums over sentences: the numerators and denominators of
precision and recall. A resample is therefore a weighted sum of per-sentence counts, and one draw of
the weights serves every system that was scored on those sentences.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from negjax.errors import NegjaxError, SettingsError
from negjax.machine import count_cores
from negjax.progress import progress_bar
from negjax.scoring.report import MEASURES

_CELLS_PER_BATCH = 200_000  # Resamples are drawn in batches whose arrays fit a processor's cache.
_SAMPLES_PER_JOB = 2**15  # Each job has its own random stream, so the cores change no result.
_DRAWS_PER_BINOMIAL = 10  # Drawing so many sentences takes as long as drawing one group's count.
# Differences are not stored. They are counted in a histogram with bins of 0.01 F1 points.
_BINS_PER_POINT = 100
_BINS = np.arange(-100 * _BINS_PER_POINT, 100 * _BINS_PER_POINT + 1) / _BINS_PER_POINT
_TIE_TOLERANCE = 1e-9
_TAIL_PROBABILITY = 0.025  # On each side of the 95% interval.

Scores = Mapping[str, Any]  # A result of `Report.with_counts`, as stored in `results.json`.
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
    pairs: Sequence[tuple[Scores, Scores]], samples: int, seed: int
) -> list[dict[str, Difference]]:
    """Compares each pair of systems on every measure, by `samples` resamples of the sentences.

    All the systems must have been scored on the same sentences.
    """
    if samples < 1 or seed < 0:
        raise SettingsError("--samples must be at least 1, and --seed at least 0.")
    tables = {id(scores): _counts_by_column(scores) for pair in pairs for scores in pair}
    for first, second in pairs:
        _check_same_gold(tables[id(first)], tables[id(second)])
    systems = np.array([[list(tables).index(id(scores)) for scores in pair] for pair in pairs])
    resampler = _Resampler(np.stack(list(map(_sentence_terms, tables.values())), axis=1))
    observed = resampler.observed()[systems]  # [pairs, 2, measures, 1]
    observed_difference = observed[:, 0] - observed[:, 1]

    def job(rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        scores = resampler.draw(rng, size)
        differences = scores[systems[:, 0]] - scores[systems[:, 1]]
        # Resampled differences centre on the observed difference instead of on zero, so a resample
        # is as extreme as the observation when it reaches twice that difference. The paper counts
        # only resamples strictly beyond that, which would give identical systems p = 0. We count
        # ties too.
        above = np.sum(differences >= 2 * observed_difference - _TIE_TOLERANCE, axis=-1)
        below = np.sum(differences <= 2 * observed_difference + _TIE_TOLERANCE, axis=-1)
        bins = np.rint((differences - _BINS[0]) * _BINS_PER_POINT).astype(np.int16)
        counts = np.apply_along_axis(np.bincount, -1, bins, minlength=len(_BINS))
        return np.array([above, below]), counts

    sizes = np.diff([*range(0, samples, _SAMPLES_PER_JOB), samples]).tolist()
    streams = np.random.default_rng(seed).spawn(len(sizes))
    num_extreme = np.zeros((2, len(pairs), len(_TERMS)), int)  # For `p`, and for `p_second`.
    histograms = np.zeros((len(pairs), len(_TERMS), len(_BINS)), int)
    with (
        threadpool_limits(1, "blas"),  # Each core has a job already.
        ThreadPoolExecutor(count_cores()) as pool,
        progress_bar("resamples", total=samples) as bar,
    ):
        for size, (extreme, counts) in zip(sizes, pool.map(job, streams, sizes), strict=True):
            num_extreme += extreme
            histograms += counts
            bar.update(size)

    cumulative = np.cumsum(histograms, axis=-1) / samples
    low, high = (
        _BINS[np.argmax(cumulative >= quantile, axis=-1)]
        for quantile in (_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY)
    )
    fields = observed[:, 0, :, 0], observed[:, 1, :, 0], low, high, *num_extreme / samples
    return [
        {name: Difference(*row) for name, row in zip(_TERMS, rows, strict=True)}
        for rows in np.stack(fields, axis=-1).tolist()
    ]


class _Resampler:
    """Resamples sentences, given what each adds to the sums: [sentences, systems, measures, 4].

    Sentences with the same counts for all systems are interchangeable, so a resample only says how
    many to take from each such group. Most sentences have no negation, and add nothing.
    """

    def __init__(self, terms: np.ndarray) -> None:
        self._num_sentences = len(terms)
        rows = terms.reshape(len(terms), -1)
        # Many sums are equal, such as a numerator of precision and of recall. Each is kept once.
        columns, column_of_term = np.unique(rows[rows.any(axis=1)], axis=1, return_inverse=True)
        self._column_of_term = np.moveaxis(column_of_term.reshape(terms.shape[1:]), -1, 0)
        self._groups, self._group_sizes = np.unique(columns, axis=0, return_counts=True)
        self._draws_sentences = len(columns) < _DRAWS_PER_BINOMIAL * len(self._groups)
        if self._draws_sentences:
            self._groups, self._group_sizes = columns, np.ones(len(columns), int)

    def observed(self) -> np.ndarray:
        """The F1 of the sentences as they are, in percent: [systems, measures, 1]."""
        return self._f1_scores(self._group_sizes[None], float)

    def draw(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """The F1 of some resamples: [systems, measures, size]."""
        batch_size = max(_CELLS_PER_BATCH // max(1, *self._groups.shape), 1)
        sizes = np.diff([*range(0, size, batch_size), size])
        # Sums of counts are exact in float32, as no corpus has 2^24 tokens in scopes.
        batches = [self._f1_scores(self._weights(rng, x), np.float32) for x in sizes]
        return np.concatenate(batches, axis=-1)

    def _weights(self, rng: np.random.Generator, size: int) -> np.ndarray:
        """How many sentences each of some resamples takes from each group: [size, groups]."""
        if not (num_counted := self._group_sizes.sum()):
            return np.zeros((size, 0))
        totals = rng.binomial(self._num_sentences, num_counted / self._num_sentences, size)
        if not self._draws_sentences:
            return rng.multinomial(totals, self._group_sizes / num_counted)
        cells = np.repeat(np.arange(size) * num_counted, totals)
        cells += rng.integers(num_counted, size=len(cells), dtype=np.uint32)
        return np.bincount(cells, minlength=size * num_counted).reshape(size, -1)

    def _f1_scores(self, weights: np.ndarray, dtype: type) -> np.ndarray:
        sums = (self._groups.T.astype(dtype) @ weights.T.astype(dtype)).astype(float)
        precision_credit, num_predicted, recall_credit, num_gold = sums[self._column_of_term]
        divisor = precision_credit * num_gold + recall_credit * num_predicted
        return 200 * precision_credit * recall_credit / np.where(divisor > 0, divisor, 1)


def _counts_by_column(scores: Scores) -> dict[str, np.ndarray]:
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
    """Returns what each sentence adds to each measure's four sums: [sentences, measures, 4]."""
    sums = [[sum(table[name] for name in term) for term in terms] for terms in _TERMS.values()]
    return np.moveaxis(np.array(sums), -1, 0)
