"""Scores a table of answers about terms against a user's labels."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from negjax.annotation.statuses import ANSWERS, ATTRIBUTES, HISTORICAL, PRESENT
from negjax.formats.answer_tables import NO, YES, Judgement, judge

_FOUND = (PRESENT, HISTORICAL, YES)
_Z = 1.959964  # For an interval of 95%.

_Counts = Counter[tuple[bool, bool]]  # By whether the label is positive, and the answer.


def score_tables(gold: Any, system: Any) -> dict[str, Any]:
    """Does what `negjax.evaluate_table` describes."""
    judged = judge(gold, system)
    concepts: dict[str, _Counts] = defaultdict(Counter)
    labels: dict[str, _Counts] = defaultdict(Counter)
    for cell in judged:
        if cell.field not in ATTRIBUTES:
            concepts[cell.concept][cell.gold in _FOUND, cell.system in _FOUND] += 1
        for name, outcome in _outcomes(cell):
            labels[name][outcome] += 1
    order = dict.fromkeys(name for name in (*ANSWERS, *ATTRIBUTES) if name in labels)
    return {
        "rows": len({cell.where for cell in judged}),
        "concepts": {name: _measures(counts) for name, counts in concepts.items()},
        "overall": _measures(sum(concepts.values(), Counter())),
        "labels": {name: _measures(labels[name]) for name in order},
        "disagreements": [cell._asdict() for cell in judged if not _agrees(cell)],
    }


def _outcomes(cell: Judgement) -> Iterator[tuple[str, tuple[bool, bool]]]:
    if cell.field in ATTRIBUTES:
        yield cell.field, (cell.gold == YES, cell.system == YES)
    elif cell.gold not in (YES, NO):
        for name in {cell.gold, cell.system} - {""}:
            yield name, (cell.gold == name, cell.system == name)


def _agrees(cell: Judgement) -> bool:
    if cell.gold in (YES, NO):
        return (cell.gold == YES) == (cell.system in _FOUND)
    return cell.gold == cell.system


def _measures(counts: _Counts) -> dict[str, Any]:
    right, extra, missed = counts[True, True], counts[False, True], counts[True, False]
    # F1 is a rising function of the Jaccard index, which is a proportion like the other two.
    jaccard = _wilson(right, right + extra + missed)
    values = {
        "precision": _wilson(right, right + extra),
        "recall": _wilson(right, right + missed),
        "f1": [2 * x / (1 + x) for x in jaccard],
    }
    percentages = {k: tuple(round(100 * x, 1) for x in own) or None for k, own in values.items()}
    return {"tp": right, "fp": extra, "fn": missed, **percentages}


def _wilson(successes: int, trials: int) -> list[float]:
    """A proportion and the two ends of its Wilson interval, or nothing if there are no trials."""
    if not trials:
        return []
    centre = successes + _Z**2 / 2
    margin = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    total = trials + _Z**2
    return [successes / trials, max(centre - margin, 0) / total, (centre + margin) / total]
