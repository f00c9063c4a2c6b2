"""Reads and writes the negations of a CoNLL-U file, which are in their own column or in MISC."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from urllib.parse import quote, unquote

from negjax.annotation import graph
from negjax.annotation.cells import Cells, empty_cells, from_cells
from negjax.annotation.sentence import ROOT, Arc, Extras, Negation, Sentence
from negjax.errors import FormatError
from negjax.formats.columns import EMPTY, arc_cells, is_number

UNANNOTATED = "*"
# The name in `Sentence.extras` of a word's number, followed by its heads in the file's order.
ARC_ORDER = "order of negation arcs"
_MISC_ITEM = re.compile(r"Neg(Cue|Scope|Event)=(.*)")


def from_graph(
    arcs: Sequence[Arc], forms: Sequence[str], where: Callable[[int], str], column: str
) -> tuple[Negation, ...]:
    """Returns the negations that a column encodes. An arc that cannot be decoded is an error."""
    cues = {arc.dependent for arc in arcs if arc.head == ROOT}
    for head, dependent, label in arcs:
        if label not in graph.LABELS or (head == ROOT) != (label == graph.CUE):
            raise FormatError(
                f"{where(dependent - 1)}: {head}:{label} in {column} is not a negation arc. Use "
                "0:cue, or a cue's ID with the label scope, event or mwc."
            )
        if head != ROOT and head not in cues:
            raise FormatError(
                f"{where(dependent - 1)}: {head}:{label} has no cue. Give word {head} the item "
                "0:cue, or remove this arc."
            )
    return graph.negations_of(arcs, forms)


def arc_orders(column: Sequence[str]) -> Extras:
    """Records each valid cell whose arcs are not in the usual order, as in a few of the paper's."""
    orders = []
    for node, cell in enumerate(column, start=1):
        if "|" in cell:
            heads = [item.partition(":")[0] for item in cell.split("|")]
            if heads != sorted(heads, key=lambda head: (head == "0", int(head))):
                orders.append((ARC_ORDER, " ".join([str(node), *heads])))
    return tuple(orders)


def graph_column(sentence: Sentence) -> list[str]:
    """Each token's eleventh column. Arcs are in the order of their heads, with the root last."""
    if not sentence.negations:
        return [UNANNOTATED if sentence.negations is None else EMPTY] * len(sentence.forms)
    arcs = sorted(graph.encode(sentence), key=lambda arc: arc.head == ROOT)
    orders = (value.split() for name, value in sentence.extras if name == ARC_ORDER)
    ranks = {(order[0], head): rank for order in orders for rank, head in enumerate(order[1:])}
    if ranks:
        arcs.sort(key=lambda arc: ranks.get((str(arc.dependent), str(arc.head)), len(ranks)))
    return arc_cells(arcs, len(sentence.forms))


def other_misc(misc: str) -> str:
    """A MISC cell without its negation items."""
    if "Neg" not in misc:
        return misc
    return "|".join(item for item in misc.split("|") if not _MISC_ITEM.fullmatch(item)) or EMPTY


def from_misc(
    miscs: Sequence[str], forms: Sequence[str], where: Callable[[int], str]
) -> tuple[Negation, ...]:
    """The negations in MISC items such as `NegCue=1:un|NegScope=1:happy,2`."""
    if "Neg" not in "".join(miscs):
        return ()
    instances: dict[int, Cells] = defaultdict(empty_cells)
    for position, misc in enumerate(miscs):
        if "Neg" in misc:
            try:
                for number, role, text in _misc_values(misc):
                    instances[number][role][position] = text or forms[position]
            except FormatError as error:
                raise FormatError(f"{where(position)}: {error}") from None
    negations = []
    for key, cells in sorted(instances.items()):
        if not cells["cue"]:
            first = min(*cells["scope"], *cells["event"], len(forms))
            raise FormatError(
                f"{where(first)}: negation {key} has no cue. Add NegCue={key} to its cue."
            )
        negations.append(from_cells(cells, forms))
    return tuple(negations)


@functools.lru_cache(2**10)
def _misc_values(misc: str) -> list[tuple[int, str, str]]:
    """The negation's number, the role and any part of the word, for each value in a MISC cell."""
    values = []
    for match in filter(None, map(_MISC_ITEM.fullmatch, misc.split("|"))):
        for value in match[2].split(","):
            number, _, text = value.partition(":")
            if not is_number(number):
                raise FormatError(
                    f"cannot read {match[0]}. List the numbers of the negations, as in "
                    "NegScope=1,2."
                )
            values.append((int(number), match[1].lower(), unquote(text)))
    return values


def with_misc_items(miscs: Sequence[str], sentence: Sentence) -> Sequence[str]:
    """Adds a sentence's negations to its MISC cells."""
    if not sentence.negations:
        return miscs
    forms = sentence.forms
    cells = list(miscs)
    for role in ("cue", "event", "scope"):
        values: dict[int, dict[int, str]] = defaultdict(dict)
        for number, negation in enumerate(sentence.negations, start=1):
            for token, _, _, text in getattr(negation, role):
                is_whole = text == forms[token]
                values[token][number] = str(number) if is_whole else f"{number}:{quote(text)}"
        key = f"Neg{role.title()}="
        for token, by_number in values.items():
            item = key + ",".join(by_number.values())
            cells[token] = item if cells[token] == EMPTY else f"{cells[token]}|{item}"
    return cells
