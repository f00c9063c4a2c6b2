"""Reads and writes the negations of a CoNLL-U file, which are in their own column or in MISC."""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote, unquote

from negjax.annotation import graph
from negjax.annotation.cells import Cells, from_cells, to_cells
from negjax.annotation.sentence import ROOT, Arc, Extras, Negation, Sentence
from negjax.errors import FormatError
from negjax.formats.columns import EMPTY, is_number

UNANNOTATED = "*"
# The name in `Sentence.extras` of a word's number, followed by its heads in the file's order.
ARC_ORDER = "order of negation arcs"
_MISC_ITEM = re.compile(r"Neg(Cue|Scope|Event)=(.*)")


def from_graph(
    arcs: Sequence[Arc], sentence: Sentence, locations: Sequence[str], column: str
) -> Sentence:
    """Adds the negations that a column encodes. An arc that cannot be decoded is an error."""
    cues = {arc.dependent for arc in arcs if arc.head == ROOT}
    for head, dependent, label in arcs:
        where = locations[dependent - 1]
        if label not in graph.LABELS or (head == ROOT) != (label == graph.CUE):
            raise FormatError(
                f"{where}: {head}:{label} in {column} is not a negation arc. Use 0:cue, or a "
                "cue's ID with the label scope, event or mwc."
            )
        if head != ROOT and head not in cues:
            raise FormatError(
                f"{where}: {head}:{label} has no cue. Give word {head} the item 0:cue, or remove "
                "this arc."
            )
    return graph.decode(arcs, sentence.unannotated())


def arc_orders(column: Sequence[str]) -> Extras:
    """Records each valid cell whose arcs are not in the usual order, as in a few of the paper's."""
    orders = []
    for node, cell in enumerate(column, start=1):
        heads = [item.partition(":")[0] for item in cell.split("|")]
        if len(heads) > 1 and heads != sorted(heads, key=lambda head: (head == "0", int(head))):
            orders.append((ARC_ORDER, " ".join([str(node), *heads])))
    return tuple(orders)


def graph_column(sentence: Sentence) -> list[str]:
    """Each token's eleventh column. Arcs are in the order of their heads, with the root last."""
    if sentence.negations is None:
        return [UNANNOTATED] * len(sentence.tokens)
    arcs = sorted(graph.encode(sentence), key=lambda arc: arc.head == ROOT)
    orders = (value.split() for name, value in sentence.extras if name == ARC_ORDER)
    ranks = {(order[0], head): rank for order in orders for rank, head in enumerate(order[1:])}
    if ranks:
        arcs.sort(key=lambda arc: ranks.get((str(arc.dependent), str(arc.head)), len(ranks)))
    items = defaultdict(list)
    for arc in arcs:
        items[arc.dependent - 1].append(f"{arc.head}:{arc.label}")
    return ["|".join(items[position]) or EMPTY for position in range(len(sentence.tokens))]


def other_misc(misc: str) -> str:
    """A MISC cell without its negation items."""
    return "|".join(item for item in misc.split("|") if not _MISC_ITEM.fullmatch(item)) or EMPTY


def from_misc(
    miscs: Sequence[str], forms: Sequence[str], locations: Sequence[str]
) -> list[Negation]:
    """The negations in MISC items such as `NegCue=1:un|NegScope=1:happy,2`."""
    instances: dict[int, Cells] = defaultdict(lambda: defaultdict(dict))
    for position, misc in enumerate(miscs):
        for match in filter(None, map(_MISC_ITEM.fullmatch, misc.split("|"))):
            for value in match[2].split(","):
                number, _, text = value.partition(":")
                if not is_number(number):
                    raise FormatError(
                        f"{locations[position]}: cannot read {match[0]}. List the numbers of the "
                        "negations, as in NegScope=1,2."
                    )
                cell = unquote(text) or forms[position]
                instances[int(number)][position][match[1].lower()] = cell
    negations = []
    for key, cells in sorted(instances.items()):
        negations.append(from_cells(cells, forms))
        if not negations[-1].cue:
            raise FormatError(
                f"{locations[min(cells)]}: negation {key} has no cue. Add NegCue={key} to its cue."
            )
    return negations


def misc_items(sentence: Sentence) -> list[list[str]]:
    """Each token's negation items for MISC."""
    values_by_token: list[dict[str, list[str]]] = [defaultdict(list) for _ in sentence.tokens]
    for number, negation in enumerate(sentence.negations or (), start=1):
        for position, texts in to_cells(negation).items():
            for role, text in texts.items():
                suffix = "" if text == sentence.tokens[position].form else f":{quote(text)}"
                values_by_token[position][role].append(f"{number}{suffix}")
    return [
        [f"Neg{role.title()}={','.join(values)}" for role, values in sorted(by_role.items())]
        for by_role in values_by_token
    ]
