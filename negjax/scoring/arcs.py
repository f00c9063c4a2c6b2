"""Labelled arc F1 over negation graphs, by which the paper chooses its epoch (section 5.1)."""

from collections.abc import Sequence

from negjax.annotation import graph
from negjax.annotation.sentence import Sentence


def arc_f1(gold: Sequence[Sentence], system: Sequence[Sentence], gold_cues: bool) -> float:
    """F1 in percent. With gold cues, the arcs that were given earn nothing."""
    labels = (graph.SCOPE, graph.EVENT) if gold_cues else graph.LABELS
    wanted, found = (
        {(i, arc) for i, s in enumerate(side) for arc in graph.encode(s) if arc.label in labels}
        for side in (gold, system)
    )
    return 200 * len(wanted & found) / max(len(wanted) + len(found), 1)
