"""Labelled arc F1 over negation graphs, by which the paper chooses its epoch (section 5.1)."""

from negjax.annotation import graph
from negjax.annotation.sentence import Sentence


def count_arcs(gold: Sentence, system: Sentence, gold_cues: bool) -> tuple[int, int]:
    """The arcs that both sentences have, and the sum of each one's arcs.

    With gold cues, the arcs that were given count for nothing.
    """
    labels = (graph.SCOPE, graph.EVENT) if gold_cues else graph.LABELS
    wanted, found = ({a for a in graph.encode(s) if a.label in labels} for s in (gold, system))
    return len(wanted & found), len(wanted) + len(found)


def arc_f1(matched: int, total: int) -> float:
    """F1 in percent, from the sums of what `count_arcs` gives."""
    return 200 * matched / max(total, 1)
