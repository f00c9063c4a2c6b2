"""The two places where a CoNLL-U file keeps negations: an eleventh column, or MISC."""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote, unquote

from negjax.annotation import graph
from negjax.annotation.cells import Cells, from_cells, to_cells
from negjax.annotation.sentence import ROOT, Arc, Negation, Sentence
from negjax.errors import FormatError
from negjax.formats.columns import EMPTY, is_number

UNANNOTATED = "*"
_MISC_ITEM = re.compile(r"Neg(Cue|Scope|Event)=(.*)")


def from_graph(arcs: Sequence[Arc], sentence: Sentence, places: Sequence[str]) -> Sentence:
    """Decodes an eleventh column, refusing any arc that decoding would have to drop."""
    cues = {arc.dependent for arc in arcs if arc.head == ROOT}
    for head, dependent, label in arcs:
        where = places[dependent - 1]
        if label not in graph.LABELS or (head == ROOT) != (label == graph.CUE):
            raise FormatError(
                f"{where}: {head}:{label} in column 11 is no negation arc. Use 0:cue, or a cue's "
                "ID with scope, event or mwc."
            )
        if head != ROOT and head not in cues:
            raise FormatError(
                f"{where}: {head}:{label} has no cue. Give word {head} the item 0:cue, or remove "
                "this one."
            )
    return graph.decode(arcs, sentence.unannotated())


def graph_column(sentence: Sentence) -> list[str]:
    """Each token's eleventh column."""
    if sentence.negations is None:
        return [UNANNOTATED] * len(sentence.tokens)
    items = defaultdict(list)
    for arc in sorted(graph.encode(sentence), key=lambda arc: arc.head == ROOT):
        items[arc.dependent - 1].append(f"{arc.head}:{arc.label}")
    return ["|".join(items[position]) or EMPTY for position in range(len(sentence.tokens))]


def other_misc(misc: str) -> str:
    """A MISC cell without its negation items."""
    return "|".join(item for item in misc.split("|") if not _MISC_ITEM.fullmatch(item)) or EMPTY


def from_misc(miscs: Sequence[str], forms: Sequence[str], places: Sequence[str]) -> list[Negation]:
    """The negations in MISC items such as `NegCue=1:un|NegScope=1:happy,2`."""
    instances: dict[int, Cells] = defaultdict(lambda: defaultdict(dict))
    for position, misc in enumerate(miscs):
        for match in filter(None, map(_MISC_ITEM.fullmatch, misc.split("|"))):
            for member in match[2].split(","):
                number, _, text = member.partition(":")
                if not is_number(number):
                    raise FormatError(
                        f"{places[position]}: cannot read {match[0]}. List the numbers of the "
                        "negations, as in NegScope=1,2."
                    )
                cell = unquote(text) or forms[position]
                instances[int(number)][position][match[1].lower()] = cell
    negations = []
    for key, cells in sorted(instances.items()):
        negations.append(from_cells(cells, forms))
        if not negations[-1].cue:
            raise FormatError(
                f"{places[min(cells)]}: negation {key} has no cue. Add NegCue={key} to its cue."
            )
    return negations


def misc_items(sentence: Sentence) -> list[list[str]]:
    """Each token's negation items for MISC."""
    members: list[dict[str, list[str]]] = [defaultdict(list) for _ in sentence.tokens]
    for number, negation in enumerate(sentence.negations or (), start=1):
        for position, texts in to_cells(negation).items():
            for role, text in texts.items():
                part = "" if text == sentence.tokens[position].form else f":{quote(text)}"
                members[position][role].append(f"{number}{part}")
    return [
        [f"Neg{role.title()}={','.join(numbers)}" for role, numbers in sorted(roles.items())]
        for roles in members
    ]
