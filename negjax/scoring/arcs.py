"""Labelled arc F1 over negation graphs.

Kurtz et al. (2020) choose their best epoch by this score (section 5.1).
"""

from negjax.annotation import graph
from negjax.annotation.sentence import Sentence


def count_arcs(gold: Sentence, system: Sentence, gold_cues: bool) -> tuple[int, int]:
    """Returns the number of matching arcs, and the number of gold arcs plus system arcs.

    With `gold_cues`, the cue arcs were given to the system, so they are not counted.
    """
    labels = (graph.SCOPE, graph.EVENT) if gold_cues else graph.LABELS
    gold_arcs = {arc for arc in graph.encode(gold) if arc.label in labels}
    system_arcs = {arc for arc in graph.encode(system) if arc.label in labels}
    return len(gold_arcs & system_arcs), len(gold_arcs) + len(system_arcs)


def arc_f1(matched: int, total: int) -> float:
    """Returns F1 in percent, given the two counts of `count_arcs` summed over sentences."""
    return 200 * matched / max(total, 1)
