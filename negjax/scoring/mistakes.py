"""Classifies each negation by its kind of cue, and by the error that a system made on it."""

from collections.abc import Iterator
from typing import NamedTuple

from negjax.annotation.affixes import stem_of
from negjax.annotation.sentence import Negation, Sentence
from negjax.scoring.official import Instance, instances, pair

CUE_KINDS = WORD, AFFIX, MULTIWORD = ("Word", "Affix", "Several words")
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


def verdicts(gold: Sentence, system: Sentence) -> Iterator[Verdict]:
    """Yields a verdict for each gold negation, and for each system negation left unpaired.

    Negations are paired and compared as in the official scorer, so the verdicts that are `RIGHT`
    are exactly the true positives of the full negation (FN) measure.
    """
    gold_instances, system_instances = instances(gold, system)
    predictions = system.negations or ()
    partners = pair([g.cue for g in gold_instances], [s.cue for s in system_instances])
    for negation, instance, index in zip(
        gold.negations or (), gold_instances, partners, strict=True
    ):
        prediction = None if index is None else predictions[index]
        outcome = MISSED if index is None else _outcome(instance, system_instances[index])
        yield Verdict(negation, prediction, _cue_kind(negation, gold), outcome)
    for index, prediction in enumerate(predictions):
        if index not in partners:
            yield Verdict(None, prediction, _cue_kind(prediction, gold), SPURIOUS)


def _cue_kind(negation: Negation, sentence: Sentence) -> str:
    cue, *others = negation.cue
    if others:
        return MULTIWORD
    return AFFIX if stem_of(cue, sentence.forms[cue.token]) else WORD


def _outcome(gold: Instance, system: Instance) -> str:
    if gold.cue != system.cue:
        return WRONG_CUE
    if gold.scope != system.scope:
        return (
            SHORT if system.scope < gold.scope else LONG if system.scope > gold.scope else SHIFTED
        )
    return RIGHT if gold.event == system.event else WRONG_EVENT
