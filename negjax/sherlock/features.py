"""What the CRFs see of each token: its words and tags, and how it stands to the nearest cue."""

from collections import defaultdict
from collections.abc import Iterable

from negjax.annotation.sentence import ROOT, Arc, Sentence, in_order

_MISSING = "_"
_FURTHEST = 10  # The cap on distances in tokens.
_ALONE = ("word", "lemma", "tag", "relation", "head", "grandhead", "path", "right", "left", "nodes")
# A template joins observations, each at an offset from the token.
_TEMPLATES: list[tuple[tuple[str, int], ...]] = [
    *(((name, 0),) for name in _ALONE),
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


def features(sentence: Sentence, arcs: Iterable[Arc]) -> list[list[str]]:
    """A string for each token and template. Of the negations, only the cues are looked at."""
    rows = observations(sentence, arcs)

    def value(name: str, position: int) -> str:
        if 0 <= position < len(rows):
            return rows[position][name]
        return f"<{position if position < 0 else position - len(rows) + 1:+}>"

    return [
        [
            "\t".join([str(number), *(value(name, position + offset) for name, offset in template)])
            for number, template in enumerate(_TEMPLATES)
        ]
        for position in range(len(rows))
    ]


def observations(sentence: Sentence, arcs: Iterable[Arc]) -> list[dict[str, str]]:
    """For each token of a sentence that has a cue. The arcs may be any graph."""
    incoming: dict[int, list[Arc]] = defaultdict(list)
    for arc in in_order(arcs):
        incoming[arc.dependent].append(arc)
    nodes = range(1, len(sentence.tokens) + 1)
    incoming = {node: incoming[node] or [Arc(ROOT, node, "root")] for node in nodes}
    steps: dict[int, dict[int, str]] = defaultdict(dict)
    for head, dependent, label in (arc for node in nodes for arc in incoming[node]):
        steps[dependent][head], steps[head][dependent] = f"UP{label}", f"DOWN{label}"
    cues = sorted({piece.token + 1 for n in sentence.negations or () for piece in n.cue})
    paths = {cue: _paths_to(cue, steps) for cue in cues}
    tags = ["root", *(token.tag or _MISSING for token in sentence.tokens)]
    heads = [ROOT, *(incoming[node][0].head for node in nodes)]

    rows = []
    for node, token in zip(nodes, sentence.tokens, strict=True):
        cue = min(cues, key=lambda cue: abs(cue - node))
        path = paths[cue].get(node)
        unusual = "CUE" if node == cue else "-1"
        rows.append(
            {
                "word": token.form,
                "lemma": token.lemma or _MISSING,
                "tag": tags[node],
                "relation": ",".join(arc.label for arc in incoming[node]),
                "head": tags[heads[node]],
                "grandhead": tags[heads[heads[node]]],
                "right": str(min(cue - node, _FURTHEST)) if node <= cue else _MISSING,
                "left": str(min(node - cue, _FURTHEST)) if node >= cue else _MISSING,
                "nodes": str(len(path) + 1) if path else unusual,
                "path": "".join(path) if path else unusual,
            }
        )
    return rows


def _paths_to(cue: int, steps: dict[int, dict[int, str]]) -> dict[int, list[str]]:
    """The steps of a shortest path from each node that has one, which may pass through the root."""
    paths: dict[int, list[str]] = {cue: []}
    queue = [cue]
    for nearer in queue:
        for node in sorted(steps[nearer].keys() - paths.keys()):
            paths[node] = [steps[node][nearer], *paths[nearer]]
            queue.append(node)
    return paths
