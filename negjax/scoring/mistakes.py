"""Says of each negation what kind of cue it has, and what a system got wrong about it."""

from collections.abc import Iterator
from typing import NamedTuple

from negjax.annotation.affixes import stem_of
from negjax.annotation.sentence import Negation, Sentence
from negjax.scoring.official import Instance, instances, pair

CUE_KINDS = WORD, AFFIX, MULTIWORD = ("Word", "Affix", "Several words")
# A negation has the first of these that applies.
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
    """A gold negation and the system's answer to it. One of the two may be missing."""

    gold: Negation | None
    system: Negation | None
    cue_kind: str
    outcome: str


def verdicts(gold: Sentence, system: Sentence) -> Iterator[Verdict]:
    """Pairs and judges as the official scorer does, so `RIGHT` counts FN's true positives."""
    golds, systems = instances(gold, system)
    answers = system.negations or ()
    partners = pair([g.cue for g in golds], [s.cue for s in systems])
    for negation, wanted, index in zip(gold.negations or (), golds, partners, strict=True):
        answer = None if index is None else answers[index]
        outcome = MISSED if index is None else _outcome(wanted, systems[index])
        yield Verdict(negation, answer, _cue_kind(negation, gold), outcome)
    for index, answer in enumerate(answers):
        if index not in partners:
            yield Verdict(None, answer, _cue_kind(answer, gold), SPURIOUS)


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
