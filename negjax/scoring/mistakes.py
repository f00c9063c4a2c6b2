"""Classifies each negation by its kind of cue, its length of scope, and a system's error on it."""

import bisect
from collections.abc import Iterator
from typing import NamedTuple

from negjax.annotation.affixes import stem_of
from negjax.annotation.sentence import Negation, Sentence
from negjax.scoring.official import Instance, instances, pair

CUE_KINDS = WORD, AFFIX, MULTIWORD = ("Word", "Affix", "Several words")
SCOPE_LENGTHS = ("No scope", "1 to 4 words", "5 to 9 words", "10 to 19 words", "20 words or more")
_LENGTH_EDGES = (1, 5, 10, 20)
# A negation's outcome is the first of these that applies.
OUTCOMES = MISSED, SPURIOUS, WRONG_CUE, SHORT, LONG, SHIFTED, WRONG_EVENT, RIGHT = (
    "Cue missed",
    "Cue where there is none",
    "Cue partly right",
    "Scope too short",
    "Scope too long",
    "Scope both short and long",
    "Only the event wrong",
    "Right",
)


class Verdict(NamedTuple):
    """A gold negation and the system negation paired with it. One of the two may be missing."""

    gold: Negation | None
    system: Negation | None
    cue_kind: str
    outcome: str
    scope_length: str


def verdicts(gold: Sentence, system: Sentence) -> Iterator[Verdict]:
    """Yields a verdict for each gold negation, and for each system negation left unpaired.

    Negations are paired and compared as in the official scorer, so the verdicts that are `RIGHT`
    are exactly the true positives of the full negation (FN) measure.
    """
    gold_instances, system_instances = instances(gold, system)
    predictions = system.negations or ()
    partners = pair([g.cue for g in gold_instances], [s.cue for s in system_instances])
    negations = gold.negations or ()
    for negation, instance, index in zip(negations, gold_instances, partners, strict=True):
        prediction = None if index is None else predictions[index]
        outcome = MISSED if index is None else _outcome(instance, system_instances[index])
        yield Verdict(negation, prediction, _cue_kind(negation, gold), outcome, _length(instance))
    for index, prediction in enumerate(predictions):
        if index not in partners:
            length = _length(system_instances[index])
            yield Verdict(None, prediction, _cue_kind(prediction, gold), SPURIOUS, length)


def paired_verdicts(
    gold: Sentence, first: Sentence, second: Sentence
) -> Iterator[tuple[Verdict | None, Verdict | None]]:
    """Yields two systems' verdicts on each gold negation, and then on each false cue.

    A system that has rightly left out such a cue has no verdict on it.
    """
    count = len(gold.negations or ())
    sides = [list(verdicts(gold, system)) for system in (first, second)]
    yield from zip(sides[0][:count], sides[1][:count], strict=True)
    false = [{x.system.cue: x for x in side[count:] if x.system} for side in sides]
    for cue in sorted(false[0] | false[1]):
        yield false[0].get(cue), false[1].get(cue)


def _length(instance: Instance) -> str:
    return SCOPE_LENGTHS[bisect.bisect_right(_LENGTH_EDGES, len(instance.scope))]


def _cue_kind(negation: Negation, sentence: Sentence) -> str:
    cue, *others = negation.cue
    if others:
        return MULTIWORD
    return AFFIX if stem_of(cue, sentence.forms[cue.token]) else WORD


def _outcome(gold: Instance, system: Instance) -> str:
    if gold.cue != system.cue:
        return WRONG_CUE
    if gold.scope == system.scope:
        return RIGHT if gold.event == system.event else WRONG_EVENT
    return SHORT if system.scope < gold.scope else LONG if system.scope > gold.scope else SHIFTED
