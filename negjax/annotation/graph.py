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
_Roles = list[tuple[int, str]]  # The token and the label of each arc from one node.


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
    given = None if sentence.negations is None else [x.cue for x in sentence.negations]
    return sentence.with_negations(negations_of(sorted_arcs(arcs), sentence.forms, affixes, given))


def negations_of(
    arcs: Iterable[Arc],
    forms: Sequence[str],
    affixes: Affixes = ENGLISH,
    given_cues: Iterable[tuple[Piece, ...]] | None = None,
) -> tuple[Negation, ...]:
    """Decodes the arcs of a graph, which are sorted by dependent, as `decode` describes."""
    outgoing: dict[int, _Roles] = defaultdict(list)
    for head, dependent, label in arcs:
        outgoing[head].append((dependent - 1, label))
    if given_cues is None:
        firsts = [token for token, label in outgoing[ROOT] if label == CUE]
        cues = [(token, _cue(token, outgoing[token + 1], forms, affixes)) for token in firsts]
    else:
        cues = [(cue[0].token, cue) for cue in given_cues]
    return tuple([_negation(cue, outgoing[token + 1], forms) for token, cue in cues])


def _cue(first: int, roles: _Roles, forms: Sequence[str], affixes: Affixes) -> tuple[Piece, ...]:
    tokens = sorted({first, *[token for token, label in roles if label == MULTIWORD]})
    has_loop = (first, SCOPE) in roles or (first, EVENT) in roles
    if len(tokens) == 1 and has_loop and (affix := affixes.find(first, forms[first])):
        return (affix,)
    return tuple([Piece.of(token, forms[token]) for token in tokens])


def _negation(cue: tuple[Piece, ...], roles: _Roles, forms: Sequence[str]) -> Negation:
    stems = {piece.token: stem_of(piece, forms[piece.token]) for piece in cue}
    scope = {
        token: stems.get(token) or Piece.of(token, forms[token])
        for token, label in roles
        if label in (SCOPE, EVENT)
    }
    event = [scope[token] for token, label in roles if label == EVENT]
    return Negation(cue, tuple(scope.values()), tuple(event))
