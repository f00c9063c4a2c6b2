"""The CRFs' features of a token: nearby words and tags, and its relation to the nearest cue."""

import bisect
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

from negjax.annotation.sentence import ROOT, Arc, Sentence, sorted_arcs

_MISSING = "_"
_BEFORE, _AFTER = ("<-2>", "<-1>"), ("<+1>", "<+2>")  # What lies beyond the sentence.
_MAX_DISTANCE = 10  # The cap on distances in tokens.
# A feature template joins one or more observations, each taken at an offset from the token.
_TEMPLATES: list[tuple[tuple[str, int], ...]] = [
    *(((name, 0),) for name in ("word", "lemma", "tag", "relation", "head", "grandhead")),
    *(((name, 0),) for name in ("path", "right", "left", "nodes")),
    *(
        tuple((name, offset) for offset in offsets)
        for name in ("word", "tag")
        for offsets in ((0, 1), (0, -1), (0, 1, 2), (0, -1, -2))
    ),
    (("word", 0), ("tag", 0)),
    (("word", 0), ("tag", 0), ("tag", 1)),
    (("word", 0), ("tag", 0), ("tag", -1)),
    (("word", 0), ("relation", 0)),
    (("tag", 0), ("relation", 0)),
    (("lemma", 0), ("path", 0)),
]


def features(sentence: Sentence, arcs: Iterable[Arc]) -> list[tuple[str, ...]]:
    """Returns the features of each token, as one string for each template.

    Only the cues of the sentence's negations are used, and not their scopes or events.
    """
    padded = {name: [*_BEFORE, *x, *_AFTER] for name, x in observations(sentence, arcs).items()}
    length = len(sentence.forms)
    by_template = []
    for number, template in enumerate(_TEMPLATES):
        parts = (padded[name][len(_BEFORE) + offset :] for name, offset in template)
        by_template.append(map("\t".join, zip([str(number)] * length, *parts, strict=False)))
    return list(zip(*by_template, strict=True))


def observations(sentence: Sentence, arcs: Iterable[Arc]) -> dict[str, Sequence[str]]:
    """Returns the values that the templates combine: by name, one for each token.

    The sentence must have a cue. The arcs may form any graph, and need not be a tree.

    `relation` lists the labels of the token's incoming arcs. `head` and `grandhead` are the tags of
    its head and of its head's head. The rest refer to the nearest cue: `right` or `left` is the
    distance to it, if it lies on that side, `path` is the shortest path to it in the graph, and
    `nodes` is the number of nodes on that path.
    """
    incoming: dict[int, list[Arc]] = defaultdict(list)
    for arc in sorted_arcs(arcs):
        incoming[arc.dependent].append(arc)
    nodes = range(1, len(sentence.forms) + 1)
    incoming = {node: incoming[node] or [Arc(ROOT, node, "root")] for node in nodes}
    # `steps[a][b]` is how a path spells the move from node `a` to its neighbour `b`.
    steps: dict[int, dict[int, str]] = defaultdict(dict)
    for head, dependent, label in (arc for node in nodes for arc in incoming[node]):
        steps[dependent][head] = f"UP{label}"
        steps[head][dependent] = f"DOWN{label}"
    cues = sorted({piece.token + 1 for n in sentence.negations or () for piece in n.cue})
    paths = {cue: _paths_to(cue, steps) for cue in cues}
    tags = ["root", *(tag or _MISSING for tag in sentence.columns.tags)]
    heads = [ROOT, *(incoming[node][0].head for node in nodes)]
    # Of two cues that are equally near, the earlier one counts.
    midpoints = [(one + other) / 2 for one, other in itertools.pairwise(cues)]
    nearest = [(node, cues[bisect.bisect_left(midpoints, node)]) for node in nodes]
    # A token without a path is the cue, or cannot reach it.
    routes = [(paths[cue].get(node), "CUE" if node == cue else "-1") for node, cue in nearest]
    return {
        "word": sentence.forms,
        "lemma": [lemma or _MISSING for lemma in sentence.columns.lemmas],
        "tag": tags[1:],
        "relation": [",".join([arc.label for arc in incoming[node]]) for node in nodes],
        "head": [tags[head] for head in heads[1:]],
        "grandhead": [tags[heads[head]] for head in heads[1:]],
        "right": [_distance(cue - node) for node, cue in nearest],
        "left": [_distance(node - cue) for node, cue in nearest],
        "nodes": [str(len(path) + 1) if path else no_path for path, no_path in routes],
        "path": ["".join(path) if path else no_path for path, no_path in routes],
    }


@functools.cache
def _distance(tokens: int) -> str:
    return str(min(tokens, _MAX_DISTANCE)) if tokens >= 0 else _MISSING


def _paths_to(cue: int, steps: dict[int, dict[int, str]]) -> dict[int, list[str]]:
    """Finds a shortest path to the cue from each node that can reach it, by breadth-first search.

    A path is a list of steps, and may pass through the root.
    """
    paths: dict[int, list[str]] = {cue: []}
    queue = [cue]
    for node in queue:
        for neighbour in sorted(steps[node].keys() - paths.keys()):
            paths[neighbour] = [steps[neighbour][node], *paths[node]]
            queue.append(neighbour)
    return paths
