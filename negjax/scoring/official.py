"""The counts of the official *SEM 2012 scorer, version 2.2, for one sentence.

Where that scorer does something odd, so does this one, since published figures depend on it.
"""

import functools
import re
from collections.abc import Iterable, Sequence, Set
from operator import itemgetter
from typing import NamedTuple

from negjax.annotation.sentence import Negation, Piece, Sentence

ROWS = (
    "cues",
    "scopes_cue_match",
    "scopes_no_cue_match",
    "scope_tokens",
    "negated",
    "full_negation",
)
COLUMNS = ("gold", "system", "tp", "fp", "fn")
CELLS = [(row, column) for row in ROWS for column in COLUMNS]

Counts = dict[tuple[str, str], int]  # (row, column) -> count
_Items = frozenset[tuple[int, str]]  # A cue, scope or event, as (token position, text) pairs.

_ZEROS = dict.fromkeys(CELLS, 0)
_position_and_text = itemgetter(0, 3)
_WORD_CHARACTER = re.compile(r"\w", re.ASCII)
_BEFORE_FULL_STOP = re.compile(r"(\w+)\.", re.ASCII)


class Instance(NamedTuple):
    """A negation as the scorer sees it: sets of positions with their strings."""

    cue: _Items
    scope: _Items
    event: _Items


def instances(gold: Sentence, system: Sentence) -> tuple[list[Instance], list[Instance]]:
    """Converts the gold negations and the system's to the form that the scorer compares."""
    # Punctuation is recognised by the gold tag, never by the word form.
    punctuation = list(map(_is_punctuation, gold.columns.tags))
    golds = [_instance(negation, punctuation) for negation in gold.negations or ()]
    systems = [_instance(negation, punctuation) for negation in system.negations or ()]
    return golds, systems


def count(gold: Sentence, system: Sentence) -> Counts:
    """Returns every count that one sentence adds to the official table, in the order of `CELLS`."""
    golds, systems = instances(gold, system)
    counts = _ZEROS.copy()
    for instance in golds:
        _add_sizes(counts, "gold", instance)
    for instance in systems:
        _add_sizes(counts, "system", instance)

    partners = pair([g.cue for g in golds], [s.cue for s in systems])
    for instance, partner in zip(golds, partners, strict=True):
        if partner is None:
            _add_sizes(counts, "fn", instance, events=False)
        else:
            _add_pair(counts, instance, systems[partner])
    for index, instance in enumerate(systems):
        if index not in partners:
            _add_sizes(counts, "fp", instance, events=False)

    _add_events(counts, [g.event for g in golds if g.event], [s.event for s in systems])
    return counts


@functools.lru_cache(2**10)
def _is_punctuation(tag: str | None) -> bool:
    return tag is not None and (tag in ("-LRB-", "-RRB-") or not _WORD_CHARACTER.search(tag))


def _instance(negation: Negation, punctuation: Sequence[bool]) -> Instance:
    scope = [
        (token, _cut_at_full_stop(text) if "." in text else text)
        for token, _, _, text in negation.scope
        if not punctuation[token]
    ]
    return Instance(items_of(negation.cue), frozenset(scope), items_of(negation.event))


def items_of(pieces: Iterable[Piece]) -> _Items:
    """The position and the text of each piece."""
    return frozenset(map(_position_and_text, pieces))


def _cut_at_full_stop(text: str) -> str:
    # Official quirk: "Mr." becomes "Mr" and "3.5" becomes "3", but only in scopes.
    match = _BEFORE_FULL_STOP.match(text)
    return match[1] if match else text


def pair(golds: Sequence[_Items], systems: Sequence[_Items]) -> list[int | None]:
    """Pairs gold cues (or events) with the system's, by their token positions."""
    return pair_positions([dict(x).keys() for x in golds], [dict(x).keys() for x in systems])


def pair_positions(golds: Sequence[Set[int]], systems: Sequence[Set[int]]) -> list[int | None]:
    """Pairs sets of positions greedily, and from left to right.

    Each gold one takes the first unpaired system one that shares a position with it, even if the
    two are not equal. Returns the index of each gold one's partner, or None if it has none.
    """
    partners: list[int | None] = []
    for positions in golds:
        for index, candidate in enumerate(systems):
            if index not in partners and not positions.isdisjoint(candidate):
                partners.append(index)
                break
        else:
            partners.append(None)
    return partners


def _add_sizes(counts: Counts, column: str, instance: Instance, events: bool = True) -> None:
    counts["cues", column] += 1
    counts["scopes_cue_match", column] += bool(instance.scope)
    counts["scopes_no_cue_match", column] += bool(instance.scope)
    counts["scope_tokens", column] += len(instance.scope)
    counts["negated", column] += events and bool(instance.event)
    counts["full_negation", column] += 1


def _add_pair(counts: Counts, gold: Instance, system: Instance) -> None:
    """Adds the counts for a gold negation and the system negation that is paired with it.

    A wrong prediction counts as a false negative but not as a false positive, which inflates
    precision.
    """
    same_cue = gold.cue == system.cue
    same_scope = gold.scope == system.scope
    counts["cues", "tp" if same_cue else "fn"] += 1
    counts["full_negation", "tp" if gold == system else "fn"] += 1
    if gold.scope:
        counts["scopes_no_cue_match", "tp" if same_scope else "fn"] += 1
        counts["scopes_cue_match", "tp" if same_scope and same_cue else "fn"] += 1
    elif system.scope:
        counts["scopes_no_cue_match", "fp"] += 1
        counts["scopes_cue_match", "fp"] += same_cue
    counts["scope_tokens", "tp"] += len(gold.scope & system.scope)
    counts["scope_tokens", "fp"] += len(system.scope - gold.scope)
    counts["scope_tokens", "fn"] += len(gold.scope - system.scope)


def _add_events(counts: Counts, golds: Sequence[_Items], systems: Sequence[_Items]) -> None:
    """Adds the event counts. Events are paired if they overlap, regardless of their cues."""
    partners = pair(golds, systems)
    for event, partner in zip(golds, partners, strict=True):
        if partner is not None and event == systems[partner]:
            counts["negated", "tp"] += 1
        elif partner != len(systems) - 1:
            # Official quirk: a wrong event in the sentence's last instance is counted nowhere.
            counts["negated", "fn"] += 1
    counts["negated", "fp"] += sum(bool(e) for i, e in enumerate(systems) if i not in partners)
