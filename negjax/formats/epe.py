"""The JSON format of the Extrinsic Parser Evaluation (EPE): one dependency graph a line.

negjax adds two keys to a sentence. `"graph": "semantics"` says that its edges are a semantic graph
and not syntax. `"annotated": false` says that it has not been annotated for negation.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from negjax.annotation.cells import Cells, empty_cells, from_cells
from negjax.annotation.sentence import ROLES, ROOT, Arc, Negation, Sentence, Token, sorted_arcs
from negjax.errors import FormatError, attempt
from negjax.formats.columns import is_number
from negjax.formats.records import (
    Record,
    as_extra,
    data_lines,
    from_extra,
    read_record,
    to_json,
    without_nulls,
)

_NODE_KEYS = ("id", "form", "start", "end", "top", "properties", "edges", "negation")
_SENTENCE_KEYS = ("id", "nodes", "document", "text", "graph", "annotated")

_NODES = re.compile(r'"nodes"\s*:\s*\[')


def recognises(line: str) -> bool:
    """Whether a line looks like a sentence in this format."""
    return line.lstrip().startswith("{") and bool(_NODES.search(line)) and '"tokens":' not in line


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence | FormatError]:
    """Yields each sentence of a file, or the error in it."""
    return (attempt(_sentence, line, where) for line, where in data_lines(lines, source))


def _sentence(line: str, where: str) -> Sentence:
    record = read_record(line, where)
    record.required("nodes", list)
    nodes = record.children("nodes")
    tokens = tuple(_token(node, position) for position, node in enumerate(nodes))
    arcs = _arcs(record, nodes) or None
    is_semantic = record.fields.get("graph") == "semantics"
    negations = tuple(_negations(nodes, [token.form for token in tokens]))
    return Sentence(
        id=str(record.required("id", int, str)),
        text=record.optional("text", str),
        tokens=tokens,
        syntax=None if is_semantic else arcs,
        semantics=arcs if is_semantic else None,
        negations=negations or (None if record.fields.get("annotated") is False else ()),
        document=record.optional("document", str),
        extras=as_extra("epe", record.besides(*_SENTENCE_KEYS)),
        source=record.where,
    )


def _token(node: Record, position: int) -> Token:
    properties = Record(node.optional("properties", dict) or {}, node.where)
    unknown = node.besides(*_NODE_KEYS)
    if node.required("id", int) != position + 1:
        unknown["id"] = node.fields["id"]
    if other_properties := properties.besides("lemma", "xpos", "upos"):
        unknown["properties"] = other_properties
    edges = node.children("edges")
    if edges_with_extras := [edge.fields for edge in edges if edge.besides("label", "target")]:
        unknown["edges"] = edges_with_extras
    return Token(
        form=node.required("form", str),
        lemma=properties.optional("lemma", str),
        # Some parsers give their one tag as "pos".
        tag=properties.optional("xpos", str) or properties.optional("pos", str),
        upos=properties.optional("upos", str),
        start=node.optional("start", int),
        end=node.optional("end", int),
        extras=as_extra("epe", unknown),
    )


def _arcs(record: Record, nodes: list[Record]) -> tuple[Arc, ...]:
    numbers = {node.fields["id"]: number for number, node in enumerate(nodes, start=1)}
    if len(numbers) < len(nodes):
        raise record.error("two nodes have the same id. Give each node a different id")
    arcs = []
    for head, node in enumerate(nodes, start=1):
        if node.fields.get("top"):
            arcs.append(Arc(ROOT, head, "root"))
        for edge in node.children("edges"):
            target = edge.required("target", int)
            if target not in numbers:
                raise record.error(
                    f"an edge points to {target}, but no node has that id. Correct its target"
                )
            arcs.append(Arc(head, numbers[target], edge.required("label", str)))
    return sorted_arcs(arcs)


def _negations(nodes: list[Record], forms: list[str]) -> Iterator[Negation]:
    instances: dict[int, Cells] = defaultdict(empty_cells)
    for position, node in enumerate(nodes):
        for item in node.children("negation"):
            texts = {role: text for role in ROLES if (text := item.optional(role, str))}
            cells = instances[item.required("id", int)]
            for role, text in texts.items():
                cells[role][position] = text
    for number, cells in sorted(instances.items()):
        negation = from_cells(cells, forms)
        if not negation.cue:
            raise nodes[0].error(
                f"negation {number} has no cue in this sentence. Mark its cue, or remove it"
            )
        yield negation


def render_all(sentences: Iterable[Sentence]) -> Iterator[str]:
    """One line for each sentence. Negations are numbered through the file, from 0."""
    num_negations = 0
    for sentence in sentences:
        is_semantic = sentence.syntax is None and sentence.semantics is not None
        is_numbered = is_number(sentence.id) and str(int(sentence.id)) == sentence.id
        fields = {
            "id": int(sentence.id) if is_numbered else sentence.id,
            "document": sentence.document,
            "text": sentence.text,
            "graph": "semantics" if is_semantic else None,
            "annotated": False if sentence.negations is None else None,
            "nodes": _nodes(sentence, first_negation=num_negations),
        }
        num_negations += len(sentence.negations or ())
        yield to_json(without_nulls(fields) | from_extra("epe", sentence.extras)) + "\n"


def _nodes(sentence: Sentence, first_negation: int) -> list[dict[str, Any]]:
    nodes = []
    extras = [Record(from_extra("epe", token.extras), sentence.where) for token in sentence.tokens]
    for number, (token, extra) in enumerate(zip(sentence.tokens, extras, strict=True), start=1):
        node = {"id": number, "form": token.form, "start": token.start, "end": token.end}
        node |= extra.besides("edges", "negation")
        properties = {"xpos": token.tag, "upos": token.upos, "lemma": token.lemma}
        node["properties"] = (extra.optional("properties", dict) or {}) | without_nulls(properties)
        nodes.append(without_nulls(node))
    for head, dependent, label in sentence.syntax or sentence.semantics or ():
        if head == ROOT:
            nodes[dependent - 1]["top"] = True
        else:
            edge = {"label": label, "target": nodes[dependent - 1]["id"]}
            # If this edge was read with additional keys, it is written back with them.
            stored_edges = (stored.fields for stored in extras[head - 1].children("edges"))
            edge = next((fields for fields in stored_edges if fields | edge == fields), edge)
            nodes[head - 1].setdefault("edges", []).append(edge)
    for number, negation in enumerate(sentence.negations or (), start=first_negation):
        texts_by_position: dict[int, dict[str, str]] = defaultdict(dict)
        for role, pieces in negation.parts().items():
            for piece in pieces:
                texts_by_position[piece.token][role] = piece.text
        for position, texts in texts_by_position.items():
            nodes[position].setdefault("negation", []).append({"id": number, **texts})
    return nodes
