"""The two comparisons of Kurtz et al. (2020), section 5.4, and one of the two parsers."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from negjax.reports.systems import NO_SYNTAX, SHERLOCK, SPLITS, TWO_PASS, System
from negjax.scoring.bootstrap import Difference, paired_bootstrap
from negjax.scoring.report import LEVEL

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    """The bootstrap of two systems' chosen seeds on one split, by measure."""

    first: System
    second: System
    split: str
    differences: dict[str, Difference]

    def mark(self, system: System, split: str, measure: str) -> str:
        """`*` if a system is significantly the better of these two, and `°` if the worse."""
        if split != self.split or system not in (self.first, self.second):
            return ""
        if self.first.is_a(TWO_PASS):  # The marks are the paper's, and would be ambiguous.
            return ""
        difference = self.differences[measure]
        if min(difference.p, difference.p_second) >= LEVEL:
            return ""
        return "*" if (system is self.first) == (difference.p < LEVEL) else "°"


def compare_all(systems: Sequence[System], samples: int, seed: int) -> list[Comparison]:
    """Each pair on each split for which both have the same sentences."""
    comparisons = []
    for (first, second), split in itertools.product(_pairs(systems), SPLITS):
        if first.digest(split) != second.digest(split):
            folders = first.runs[0].folder, second.runs[0].folder
            _log.warning("%s and %s lack a common %s set, so it has no test.", *folders, split)
        elif first.digest(split):
            differences = paired_bootstrap(first.chosen[split], second.chosen[split], samples, seed)
            comparisons.append(Comparison(first, second, split, differences))
    return comparisons


def _pairs(systems: Sequence[System]) -> Iterator[tuple[System, System]]:
    """The best graph parser against SHERLOCK and the best two-pass one; GCN against no syntax."""
    for setting in dict.fromkeys((s.place.cues, s.place.data) for s in systems):
        best_first = sorted(
            (s for s in systems if (s.place.cues, s.place.data) == setting),
            key=lambda s: (s.digest("test") is None, -s.dev_fn),
        )
        baselines = [s for s in best_first if s.is_a(SHERLOCK)]
        two_pass = [s for s in best_first if s.is_a(TWO_PASS)]
        parsers = [s for s in best_first if s not in baselines + two_pass]
        if parsers and two_pass:
            yield two_pass[0], parsers[0]
        if parsers and baselines and setting[0] == "gold":
            yield parsers[0], baselines[0]
        for recipe in dict.fromkeys(s.recipe for s in parsers):
            named = {s.place.system: s for s in reversed(parsers) if s.recipe == recipe}
            if {"gcn, syntax", NO_SYNTAX} <= named.keys():
                yield named["gcn, syntax"], named[NO_SYNTAX]
