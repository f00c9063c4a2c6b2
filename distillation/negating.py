"""Puts a cue into a sentence that has none, so that the teacher has more negations to label.

The result need not be true, or even good English. Its scope is what the student is to learn.
"""

import random
from collections.abc import Mapping, Sequence

_AUXILIARIES = "am is are was were do does did has have had could would should must need"
_MODALS = "can will shall may might"
_VERBS = (*_AUXILIARIES.split(), *_MODALS.split())
# Each cue has its weight, which is roughly its share in the corpus, and the words that it replaces.
_REPLACING = {
    "no": (24, "a an some any much"),
    "without": (4, "with"),
    "nothing": (7, "something anything everything"),
    "nobody": (1, "somebody someone anybody anyone everybody everyone"),
    "never": (3, "always often ever sometimes already"),
}
# These cues follow a word, and do not replace it.
_FOLLOWING = {
    "not": (34, _VERBS),
    "n't": (8, _AUXILIARIES.split()[1:]),
    "never": (4, ("has", "have", "had", "could", "would", "should", *_MODALS.split())),
}
_AFFIX_WEIGHT = 30  # Few sentences have a word that takes one.


def negated(
    forms: Sequence[str], opposites: Mapping[str, str], rng: random.Random
) -> tuple[str, ...] | None:
    """Returns the words with one cue among them, or None if there is no place for any.

    `opposites` has a word with a negative affix for each of some words without one.
    """
    edits: dict[tuple[str, int], list[tuple[int, tuple[str, ...]]]] = {}
    for index, form in enumerate(forms):
        for cue, (weight, words) in _REPLACING.items():
            if form.lower() in words.split():
                spelt = cue.capitalize() if form[0].isupper() else cue
                edits.setdefault((cue, weight), []).append((index, (spelt,)))
        for cue, (weight, verbs) in _FOLLOWING.items():
            if form in verbs and "?" not in forms:  # A question has another word order.
                edits.setdefault((cue, weight), []).append((index, (form, cue)))
        if form in opposites:
            edits.setdefault(("", _AFFIX_WEIGHT), []).append((index, (opposites[form],)))
    if not edits:
        return None
    (kind,) = rng.choices(list(edits), [weight for _, weight in edits])
    index, new = rng.choice(edits[kind])
    return (*forms[:index], *new, *forms[index + 1 :])
