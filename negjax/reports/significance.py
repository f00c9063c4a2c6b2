"""Chooses the pairs of systems to compare, and runs the paired bootstrap on them.

Two kinds of comparison come from Kurtz et al. (2020), section 5.4. A third compares the two-pass
parser with the graph parser.
"""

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
    """The paired bootstrap of two systems' chosen seeds on one split, for each measure."""

    first: System
    second: System
    split: str
    differences: dict[str, Difference]

    def mark(self, system: System, split: str, measure: str) -> str:
        """Returns `*` if `system` is significantly better than the other one, and `°` if worse."""
        if split != self.split or system not in (self.first, self.second):
            return ""
        # Only the paper's comparisons get marks. Marking this one too would make them ambiguous.
        if self.first.is_a(TWO_PASS):
            return ""
        difference = self.differences[measure]
        if min(difference.p, difference.p_second) >= LEVEL:
            return ""
        return "*" if (system is self.first) == (difference.p < LEVEL) else "°"


def compare_all(systems: Sequence[System], samples: int, seed: int) -> list[Comparison]:
    """Compares each pair of systems, on every split where both were scored on the same data."""
    comparisons = []
    for (first, second), split in itertools.product(_pairs(systems), SPLITS):
        if first.fingerprint(split) != second.fingerprint(split):
            folders = first.runs[0].folder, second.runs[0].folder
            _log.warning(
                "%s and %s have no %s set in common, so that split gets no significance test.",
                *folders,
                split,
            )
        elif first.fingerprint(split):
            differences = paired_bootstrap(first.chosen[split], second.chosen[split], samples, seed)
            comparisons.append(Comparison(first, second, split, differences))
    return comparisons


def _pairs(systems: Sequence[System]) -> Iterator[tuple[System, System]]:
    """Yields the pairs to compare, separately for each cue setting and dataset.

    They are the best two-pass parser against the best graph parser; with gold cues, the best graph
    parser against SHERLOCK; and for each recipe, the GCN over syntax against no syntax.
    """
    for cues, data in dict.fromkeys((s.place.cues, s.place.data) for s in systems):
        # Systems are ranked by dev FN, except that those without test scores come last.
        best_first = sorted(
            (s for s in systems if (s.place.cues, s.place.data) == (cues, data)),
            key=lambda s: (s.fingerprint("test") is None, -s.dev_fn),
        )
        baselines = [s for s in best_first if s.is_a(SHERLOCK)]
        two_pass = [s for s in best_first if s.is_a(TWO_PASS)]
        parsers = [s for s in best_first if s not in baselines + two_pass]
        if parsers and two_pass:
            yield two_pass[0], parsers[0]
        if parsers and baselines and cues == "gold":
            yield parsers[0], baselines[0]
        for recipe in dict.fromkeys(s.recipe for s in parsers):
            best_by_name = {s.place.system: s for s in reversed(parsers) if s.recipe == recipe}
            if {"gcn, syntax", NO_SYNTAX} <= best_by_name.keys():
                yield best_by_name["gcn, syntax"], best_by_name[NO_SYNTAX]
