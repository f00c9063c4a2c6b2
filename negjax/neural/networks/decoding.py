"""From label probabilities to arcs, on the device, and from arcs to negations, on the host."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from negjax.annotation import graph
from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.sentence import ROOT, Arc, Sentence
from negjax.neural.data.arcs import NONE


def choose_labels(
    probabilities: Array, candidates: Array, gold_cues: bool, cue_threshold: float = 0.5
) -> Array:
    """Labels the pairs likelier to have an arc than not: [B, N, N, L] -> [B, N, N].

    An arc from the root, which makes a cue, needs a probability above `cue_threshold` instead.
    """
    from_word = [graph.SCOPE, graph.EVENT] + ([] if gold_cues else [graph.MULTIWORD])
    allowed = np.zeros((probabilities.shape[-3], 1, len(graph.LABELS)), bool)  # [head, 1, label]
    allowed[ROOT + 1 :, :, [graph.LABELS.index(label) for label in from_word]] = True
    allowed[ROOT, :, graph.LABELS.index(graph.CUE)] = True
    best = 1 + jnp.argmax(jnp.where(allowed, probabilities[..., 1:], -1), axis=-1)
    threshold = np.where(np.arange(len(allowed)) == ROOT, cue_threshold, 0.5)[:, None]
    has_arc = probabilities[..., NONE] < 1 - threshold
    return jnp.where(candidates & has_arc, best, NONE).astype(jnp.int8)


def to_sentence(labels: np.ndarray, question: Sentence, affixes: Affixes) -> Sentence:
    """A sentence with the negations of its predicted labels, [N, N].

    The network decides each arc alone, so what the corpus always does is put right here: an affix
    has its stem in scope, and no other cue word lies in its own scope.
    """
    arcs = {
        (head, dependent): graph.LABELS[labels[head, dependent] - 1]
        for head, dependent in np.argwhere(labels).tolist()
    }
    for head, (words, is_affixed) in _cues(arcs, question, affixes).items():
        if is_affixed:
            arcs[head, head] = graph.EVENT if arcs.get((head, head)) == graph.EVENT else graph.SCOPE
        else:
            arcs |= {(head, word): graph.MULTIWORD for word in words}
    return graph.decode((Arc(*pair, label) for pair, label in arcs.items()), question, affixes)


def _cues(
    arcs: dict[tuple[int, int], str], question: Sentence, affixes: Affixes
) -> dict[int, tuple[set[int], bool]]:
    """Each cue by its first node: all its nodes, and whether it is an affix."""
    forms, cues = question.forms, {}
    if question.negations is not None:
        for cue in (negation.cue for negation in question.negations):
            is_affixed = len(cue) == 1 and stem_of(cue[0], forms[cue[0].token]) is not None
            cues[cue[0].token + 1] = {piece.token + 1 for piece in cue}, is_affixed
        return cues
    for head in (dependent for source, dependent in arcs if source == ROOT):
        words = {d for (h, d), label in arcs.items() if h == head and label == graph.MULTIWORD}
        can_split = affixes.find(head - 1, forms[head - 1]) is not None
        cues[head] = words | {head}, can_split and words <= {head}
    return cues
