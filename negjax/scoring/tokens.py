"""Token-level F1 for cues and scopes, as reported since NegBERT.

These measures count whole words, and ignore events and punctuation. That makes them the fairest
ones for a model that was trained on another corpus.
"""

import functools
import re
from collections.abc import Mapping

from negjax.annotation.conventions import without_affixes
from negjax.annotation.sentence import Sentence
from negjax.scoring.official import pair_positions

TOKEN_ROWS = ("cues", "scopes", "cues_without_affixes", "scopes_without_affixes")
TOKEN_COLUMNS = ("tp", "fp", "fn")
_is_word = functools.lru_cache(2**14)(re.compile(r"[^\W_]").search)
_CLITIC = re.compile(r"n\W?t", re.IGNORECASE)
_Words = set[int]


def count_tokens(gold: Sentence, system: Sentence) -> list[int]:
    """Returns one sentence's `TOKEN_COLUMNS` for each of `TOKEN_ROWS`, end to end."""
    counts = _count(gold, system)
    plain_gold, plain_system = without_affixes(gold, system), without_affixes(system, gold)
    if plain_gold is gold and plain_system is system:
        return counts + counts
    return counts + _count(plain_gold, plain_system)


def with_percentages(counts: Mapping[str, float]) -> dict[str, float]:
    """Completes a row of scores from its `tp`, `fp` and `fn`."""
    tp, fp, fn = (counts.get(name, 0) for name in TOKEN_COLUMNS)
    denominators = {"precision": tp + fp, "recall": tp + fn, "f1": tp + (fp + fn) / 2}
    percentages = {name: round(100 * tp / x, 2) if x else 0.0 for name, x in denominators.items()}
    return {"tp": tp, "fp": fp, "fn": fn} | percentages


def _count(gold: Sentence, system: Sentence) -> list[int]:
    """Counts a sentence's cue words, and the words of each scope against its partner's."""
    gold_cues, gold_scopes = _cues_and_scopes(gold)
    system_cues, system_scopes = _cues_and_scopes(system)
    gold_words, system_words = set().union(*gold_cues), set().union(*system_cues)
    cue_tp = len(gold_words & system_words)
    scope_tp = 0
    for scope, partner in zip(gold_scopes, pair_positions(gold_cues, system_cues), strict=True):
        if partner is not None:
            scope_tp += len(scope & system_scopes[partner])
    return [
        *(cue_tp, len(system_words) - cue_tp, len(gold_words) - cue_tp),
        *(scope_tp, sum(map(len, system_scopes)) - scope_tp, sum(map(len, gold_scopes)) - scope_tp),
    ]


def _cues_and_scopes(sentence: Sentence) -> tuple[list[_Words], list[_Words]]:
    """Returns the positions of the words of each negation's cue, and those of its scope."""
    forms = sentence.forms
    cues = []
    scopes = []
    for negation in sentence.negations or ():
        cue = {piece.token for piece in negation.cue}
        # SFU has the "do" of "do n't" in the cue, and Conan Doyle in the scope. It is not scored.
        auxiliaries = {i - 1 for i in cue if _CLITIC.fullmatch(forms[i])}
        scope = {piece.token for piece in negation.scope if _is_word(forms[piece.token])}
        cues.append(({i for i in cue if _is_word(forms[i])} or cue) - auxiliaries)
        scopes.append(scope - cue - auxiliaries)
    return cues, scopes
