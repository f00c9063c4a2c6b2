"""Converts negations to negation graphs and back (Kurtz et al. 2020, section 4.1).

The root has a `cue` arc to the first word of each cue. That word has `mwc` arcs to the words of a
multi-word cue, itself included, and `scope` or `event` arcs to its scope. An affixed word stands
for its affix, and a self-loop gives the role of its stem.

The encoding is lossy. A graph cannot represent an event outside its scope, two negations whose cues
begin at the same word, or an unknown affix. Scores are therefore always computed against the gold
file, and never against a decoded graph.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from negjax.annotation.affixes import ENGLISH, Affixes, stem_of
from negjax.annotation.sentence import ROOT, Arc, Negation, Piece, Sentence, sorted_arcs

CUE, SCOPE, EVENT, MULTIWORD = LABELS = ("cue", "scope", "event", "mwc")


def encode(sentence: Sentence) -> tuple[Arc, ...]:
    """The negation graph of a sentence."""
    arcs = []
    for negation in sentence.negations or ():
        head = negation.cue[0].token + 1
        arcs.append(Arc(ROOT, head, CUE))
        if len(negation.cue) > 1:
            arcs += [Arc(head, piece.token + 1, MULTIWORD) for piece in negation.cue]
        roles = {piece.token: SCOPE for piece in negation.scope}
        roles |= {piece.token: EVENT for piece in negation.event}
        arcs += [Arc(head, token + 1, role) for token, role in roles.items()]
    return sorted_arcs(arcs)


def decode(arcs: Iterable[Arc], sentence: Sentence, affixes: Affixes = ENGLISH) -> Sentence:
    """Returns the sentence with the negations that a graph encodes.

    If the sentence is already annotated, its cues are kept as gold cues, and only the scopes and
    events come from the graph. Arcs from a word that is not a cue are ignored.
    """
    outgoing = defaultdict(list)
    for arc in sorted_arcs(arcs):
        outgoing[arc.head].append(arc)
    forms = sentence.forms
    if sentence.negations is None:
        heads = [arc.dependent for arc in outgoing[ROOT] if arc.label == CUE]
        cues = [(head, _cue(head, outgoing[head], forms, affixes)) for head in heads]
    else:
        cues = [(negation.cue[0].token + 1, negation.cue) for negation in sentence.negations]
    return sentence.with_negations(_negation(cue, outgoing[head], forms) for head, cue in cues)


def _cue(
    head: int, arcs: Sequence[Arc], forms: Sequence[str], affixes: Affixes
) -> tuple[Piece, ...]:
    nodes = sorted({head} | {arc.dependent for arc in arcs if arc.label == MULTIWORD})
    has_loop = any(arc.dependent == head and arc.label in (SCOPE, EVENT) for arc in arcs)
    if len(nodes) == 1 and has_loop and (affix := affixes.find(head - 1, forms[head - 1])):
        return (affix,)
    return tuple(Piece.of(node - 1, forms[node - 1]) for node in nodes)


def _negation(cue: tuple[Piece, ...], arcs: Sequence[Arc], forms: Sequence[str]) -> Negation:
    stems = {piece.token: stem_of(piece, forms[piece.token]) for piece in cue}

    def pieces(*labels: str) -> tuple[Piece, ...]:
        tokens = sorted({arc.dependent - 1 for arc in arcs if arc.label in labels})
        return tuple(stems.get(token) or Piece.of(token, forms[token]) for token in tokens)

    return Negation(cue, scope=pieces(SCOPE, EVENT), event=pieces(EVENT))
