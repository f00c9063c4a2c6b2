"""Token-level F1 for cues and scopes, as reported since NegBERT.

These measures count whole words, and ignore events and punctuation. That makes them the fairest
ones for a model that was trained on another corpus.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from negjax.annotation.conventions import without_affixes
from negjax.annotation.sentence import Sentence
from negjax.scoring.official import pair

TOKEN_ROWS = ("cues", "scopes", "cues_without_affixes", "scopes_without_affixes")
_WORD_CHARACTER = re.compile(r"[^\W_]")
_CLITIC = re.compile(r"n\W?t", re.IGNORECASE)
_Words = frozenset[int]


def token_scores(
    gold: Sequence[Sentence], system: Sequence[Sentence]
) -> dict[str, dict[str, float]]:
    """Returns `tp`, `fp`, `fn`, `precision`, `recall` and `f1` for each of `TOKEN_ROWS`."""
    counts: dict[str, Counter[str]] = {row: Counter() for row in TOKEN_ROWS}
    for expected, predicted in zip(gold, system, strict=True):
        if expected.negations or predicted.negations:
            _count(expected, predicted, counts["cues"], counts["scopes"])
            _count(
                without_affixes(expected, predicted),
                without_affixes(predicted, expected),
                counts["cues_without_affixes"],
                counts["scopes_without_affixes"],
            )
    return {row: with_percentages(counts[row]) for row in TOKEN_ROWS}


def with_percentages(counts: Mapping[str, float]) -> dict[str, float]:
    """Completes a row of scores from its `tp`, `fp` and `fn`."""
    tp, fp, fn = (counts.get(name, 0) for name in ("tp", "fp", "fn"))
    denominators = {"precision": tp + fp, "recall": tp + fn, "f1": tp + (fp + fn) / 2}
    percentages = {name: round(100 * tp / x, 2) if x else 0.0 for name, x in denominators.items()}
    return {"tp": tp, "fp": fp, "fn": fn} | percentages


def _count(gold: Sentence, system: Sentence, cues: Counter[str], scopes: Counter[str]) -> None:
    """Counts a sentence's cue words, and the words of each scope against its partner's."""
    expected, predicted = list(_instances(gold)), list(_instances(system))
    gold_cues, system_cues = ([cue for cue, _ in side] for side in (expected, predicted))
    _add(cues, frozenset().union(*gold_cues), frozenset().union(*system_cues))
    partners = pair(list(map(_as_items, gold_cues)), list(map(_as_items, system_cues)))
    for (_, scope), partner in zip(expected, partners, strict=True):
        _add(scopes, scope, frozenset() if partner is None else predicted[partner][1])
    for index in set(range(len(predicted))) - set(partners):
        _add(scopes, frozenset(), predicted[index][1])


def _as_items(cue: _Words) -> frozenset[tuple[int, str]]:
    """A cue as the official scorer's `pair` takes it, which looks only at the positions."""
    return frozenset((word, "") for word in cue)


def _add(counts: Counter[str], gold: _Words, system: _Words) -> None:
    counts.update(tp=len(gold & system), fp=len(system - gold), fn=len(gold - system))


def _instances(sentence: Sentence) -> Iterator[tuple[_Words, _Words]]:
    """Yields the positions of the words of each negation's cue and of its scope."""
    forms = sentence.forms
    words = {i for i, form in enumerate(forms) if _WORD_CHARACTER.search(form)}
    for negation in sentence.negations or ():
        cue = frozenset(piece.token for piece in negation.cue)
        # SFU has the "do" of "do n't" in the cue, and Conan Doyle in the scope. It is not scored.
        auxiliaries = {i - 1 for i in cue if _CLITIC.fullmatch(forms[i])}
        scope = frozenset(piece.token for piece in negation.scope)
        yield ((cue & words) or cue) - auxiliaries, (scope & words) - cue - auxiliaries
