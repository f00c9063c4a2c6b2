"""Chooses the pairs of systems to compare, and runs the paired bootstrap on them.

Two kinds of comparison come from Kurtz et al. (2020), section 5.4. A third compares the two-pass
parser with the graph parser.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from negjax.progress import progress_bar
from negjax.reports.systems import NO_SYNTAX, SHERLOCK, SPLITS, TWO_PASS, Place, System, grouped
from negjax.scoring.bootstrap import Difference, paired_bootstrap
from negjax.scoring.report import LEVEL

_GCN = "gcn, syntax"
_PARSER = "the graph parser"

_Test = tuple[System, System, str]  # Two systems, and the split on which they are compared.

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


class Omission(NamedTuple):
    """A test that the report has some of the runs for, but cannot make, and the reason."""

    place: Place
    test: str
    reason: str


def compare_all(
    systems: Sequence[System], samples: int, seed: int
) -> tuple[list[Comparison], list[Omission]]:
    """Compares each pair of systems, on every split where both were scored on the same data."""
    tests = []
    omissions = []
    for pair in _pairs(systems):
        if isinstance(pair, Omission):
            omissions.append(pair)
            continue
        first, second = pair
        for split in SPLITS:
            if first.fingerprint(split) and first.fingerprint(split) == second.fingerprint(split):
                tests.append((first, second, split))
            else:
                test = f"{first.place.system} against {second.place.system}"
                reason = f"{_folder(first)} and {_folder(second)} have no {split} set in common."
                omissions.append(Omission(first.place, test, reason))
    for place, test, reason in omissions:
        message = "No significance test of %s on %s, with %s cues. %s"
        _log.info(message, test, place.data, place.cues, reason)
    return _bootstrap(tests, samples, seed), omissions


def _bootstrap(tests: Sequence[_Test], samples: int, seed: int) -> list[Comparison]:
    """Runs the tests. Those that have the same sentences share their resamples."""

    def sentences_of(test: _Test) -> object:
        first, _, split = test
        return first.fingerprint(split), first.chosen[split]["sentences"]["sentences"]

    differences: dict[_Test, dict[str, Difference]] = {}
    for group in progress_bar("test sets", grouped(tests, sentences_of).values()):
        pairs = [(first.chosen[split], second.chosen[split]) for first, second, split in group]
        differences.update(zip(group, paired_bootstrap(pairs, samples, seed), strict=True))
    return [Comparison(*test, differences[test]) for test in tests]


def _pairs(systems: Sequence[System]) -> Iterator[tuple[System, System] | Omission]:
    """Yields the pairs to compare, separately for each cue setting and dataset.

    They are the best two-pass parser against the best graph parser; with gold cues, the best graph
    parser against SHERLOCK; and with predicted cues, the GCN over syntax against no syntax.
    """
    with_cues = (system for system in systems if system.place.cues)
    for (cues, _), peers in grouped(with_cues, lambda s: (s.place.cues, s.place.data)).items():
        # Systems are ranked by dev FN, except that those without test scores come last.
        best_first = sorted(peers, key=lambda s: (s.fingerprint("test") is None, -s.dev_score))
        baselines = [s for s in best_first if s.is_a(SHERLOCK)]
        two_pass = [s for s in best_first if s.is_a(TWO_PASS)]
        parsers = [s for s in best_first if s not in baselines + two_pass]
        if two_pass:
            yield from _best_of_each({"the two-pass parser": two_pass, _PARSER: parsers})
        if cues == "gold":
            yield from _best_of_each({_PARSER: parsers, "SHERLOCK": baselines})
        else:
            yield from _with_and_without_syntax(parsers)


def _best_of_each(kinds: dict[str, list[System]]) -> Iterator[tuple[System, System] | Omission]:
    """Yields the best system of each of two kinds, unless there is none of either kind."""
    first, second = kinds.values()
    if first and second:
        yield first[0], second[0]
    elif found := first or second:
        missing = next(name for name in kinds if not kinds[name])
        reason = f"There is no run of {missing} with these data and cues."
        yield Omission(found[0].place, " against ".join(kinds), reason)


def _with_and_without_syntax(parsers: list[System]) -> Iterator[tuple[System, System] | Omission]:
    """Yields the GCN over syntax and the parser without syntax, for each recipe that has both."""
    kinds = {name: [s for s in parsers if s.place.system == name] for name in (_GCN, NO_SYNTAX)}
    if not all(kinds.values()):
        yield from _best_of_each(kinds)
        return
    for recipe in dict.fromkeys(s.recipe for s in parsers):
        found = [next((s for s in kind if s.recipe == recipe), None) for kind in kinds.values()]
        if found[0] and found[1]:
            yield found[0], found[1]
        elif alone := found[0] or found[1]:
            others = kinds[NO_SYNTAX if found[0] else _GCN]
            nearest = min(others, key=lambda other: len(_recipe_differences(alone, other)))
            reason = (
                f"{_folder(alone)} differs from every run of {nearest.place.system} in more than "
                f"syntax. The nearest is {_folder(nearest)}, and only one of the two has each of "
                f"these: {' '.join(_recipe_differences(alone, nearest))}"
            )
            yield Omission(alone.place, " against ".join(kinds), reason)


def _recipe_differences(first: System, second: System) -> list[str]:
    """Returns the flags, and the remarks in brackets, that only one of two recipes has."""
    return sorted(first.recipe_parts ^ second.recipe_parts)


def _folder(system: System) -> str:
    return system.runs[0].folder.as_posix()
