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
        """The affixes that some training sentences have as cues, with any that are known."""
        prefixes, suffixes, endings, whole = map(set, astuple(known or cls()))
        for sentence in sentences:
            for cue, *others in (negation.cue for negation in sentence.negations or ()):
                form = sentence.tokens[cue.token].form
                if others:
                    continue
                if cue.start > 0:
                    suffixes.add(form[cue.start : cue.end].lower())
                    endings.add(form[cue.end :].lower())
                elif cue.end < len(form):
                    prefixes.add(form[: cue.end].lower())
                else:
                    whole.add(form.lower())
        affixes = cls(*(tuple(sorted(found - {""})) for found in (prefixes, suffixes, endings)))
        return replace(affixes, whole_words=tuple(w for w in sorted(whole) if affixes.find(0, w)))

    def find(self, token: int, form: str) -> Piece | None:
        """The affix of a word that is known to be a cue: the longest, and of equals a prefix."""
        word = form.lower()
        may_have_one = word.startswith(self.prefixes) or any(x in word for x in self.suffixes)
        if word in self.whole_words or not may_have_one:
            return None
        places = [(0, prefix) for prefix in self.prefixes if len(prefix) < len(form)]
        for ending in ("", *self.endings):
            end = len(form) - len(ending)
            if form[end:].lower() == ending:
                places += [(end - len(s), s) for s in self.suffixes if len(s) < end]
        found = [(at, at + len(a)) for at, a in places if form[at : at + len(a)].lower() == a]
        return Piece.of(token, form, *max(found, key=lambda s: s[1] - s[0])) if found else None


# A negation graph does not say where a word splits, so a file of graphs has to assume these.
ENGLISH = Affixes(("dis", "im", "in", "ir", "un"), ("less",), ("ly", "ness"))


def stem_of(cue: Piece, form: str) -> Piece | None:
    """What an affix negates, or None if the cue is the whole word.

    The corpus leaves whatever follows a suffix out: the stem of *helplessly* is *help*.
    """
    if cue.start > 0:
        return Piece.of(cue.token, form, 0, cue.start)
    if cue.end < len(form):
        return Piece.of(cue.token, form, cue.end)
    return None
