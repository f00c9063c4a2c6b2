"""Splits an affixal cue from its stem (Kurtz et al. 2020, section 5.4)."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

from negjax.annotation.sentence import Piece, Sentence


@dataclass(frozen=True)
class Affixes:
    """The negating affixes of a language, in lower case.

    `endings` may follow a suffix, as *ly* does in *helplessly*. `whole_words` are cues that only
    look as if they had an affix, like *unless*.
    """

    prefixes: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ()
    endings: tuple[str, ...] = ()
    whole_words: tuple[str, ...] = ()

    @classmethod
    def of(cls, sentences: Iterable[Sentence], known: "Affixes | None" = None) -> "Affixes":
        """Collects the affixes that are cues in training sentences, and adds those of `known`."""
        prefixes, suffixes, endings, whole_words = map(set, astuple(known or cls()))
        for sentence in sentences:
            for cue, *later_pieces in (negation.cue for negation in sentence.negations or ()):
                form = sentence.forms[cue.token]
                if later_pieces:
                    continue
                if cue.start > 0:
                    suffixes.add(form[cue.start : cue.end].lower())
                    endings.add(form[cue.end :].lower())
                elif cue.end < len(form):
                    prefixes.add(form[: cue.end].lower())
                else:
                    whole_words.add(form.lower())
        affixes = cls(*(tuple(sorted(group - {""})) for group in (prefixes, suffixes, endings)))
        exceptions = tuple(word for word in sorted(whole_words) if affixes.find(0, word))
        return replace(affixes, whole_words=exceptions)

    def find(self, token: int, form: str) -> Piece | None:
        """Finds the affix of a word that is known to be a cue, or returns None if it has none.

        The longest affix wins. If a prefix and a suffix are equally long, the prefix wins.
        """
        word = form.lower()
        may_have_affix = word.startswith(self.prefixes) or any(s in word for s in self.suffixes)
        if word in self.whole_words or not may_have_affix:
            return None
        candidates = [(0, prefix) for prefix in self.prefixes if len(prefix) < len(form)]
        for ending in ("", *self.endings):
            end = len(form) - len(ending)
            if form[end:].lower() == ending:
                candidates += [(end - len(s), s) for s in self.suffixes if len(s) < end]
        spans = [
            (start, start + len(affix))
            for start, affix in candidates
            if form[start : start + len(affix)].lower() == affix
        ]
        if not spans:
            return None
        return Piece.of(token, form, *max(spans, key=lambda span: span[1] - span[0]))


# A negation graph does not say where a word splits, so these affixes are assumed when a file of
# graphs is read.
ENGLISH = Affixes(("dis", "im", "in", "ir", "un"), ("less",), ("ly", "ness"))


def stem_of(cue: Piece, form: str) -> Piece | None:
    """The stem that an affixal cue negates, or None if the cue is the whole word.

    The corpus leaves out whatever follows a suffix: the stem of *helplessly* is *help*.
    """
    if cue.start > 0:
        return Piece.of(cue.token, form, 0, cue.start)
    if cue.end < len(form):
        return Piece.of(cue.token, form, cue.end)
    return None
