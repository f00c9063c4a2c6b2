"""Reads NoReC_neg (Mæhlum et al. 2021): a JSON list of sentences, with spans of their text."""

import re
from collections.abc import Iterable, Iterator

from negjax.annotation.sentence import Negation, Sentence
from negjax.annotation.spans import Span, pieces_in, tokens_in
from negjax.formats.records import Record, read_list

_START = re.compile(r"\s*\[\s*(\{|$)")
_WORD = re.compile(r"\S+")  # The text is tokenised already.
_OFFSETS = re.compile(r"([0-9]{1,9}):([0-9]{1,9})")


def recognises(line: str) -> bool:
    """Whether a line looks like the start of a file in this format."""
    return bool(_START.match(line))


def parse(lines: Iterable[str], source: str) -> Iterator[Sentence]:
    """The sentences of a file. The corpus marks no events."""
    for record in read_list(lines, source):
        is_epe = "nodes" in record.fields and "sent_id" not in record.fields
        if is_epe or "tokens" in record.fields:
            raise record.error("these sentences are in one JSON list. Put each on a line instead")
        sentence_id = str(record.required("sent_id", str, int))
        text = record.required("text", str)
        tokens = tokens_in(text, _WORD)
        negations = []
        if not tokens:
            raise record.error('"text" has no words. Remove the sentence')
        for item in record.children("negations"):
            cue, scope = (pieces_in(tokens, _spans(item, role, text)) for role in ("Cue", "Scope"))
            if not cue:
                raise record.error('a negation has no "Cue". Give it one')
            negations.append(Negation(cue, scope))
        negations.sort(key=lambda negation: negation.cue[0])
        yield Sentence(
            id=sentence_id,
            text=text,
            tokens=tokens,
            negations=None if record.fields.get("negations") is None else tuple(negations),
            document=sentence_id.rpartition("-")[0].partition("-")[0] or None,
            source=record.where,
        )


def _spans(negation: Record, role: str, text: str) -> Iterator[Span]:
    """Yields the spans of a cue or scope, which the corpus stores as `[strings, offsets]`."""
    pair = negation.optional(role, list) or [[], []]
    if list(map(type, pair)) != [list, list] or len(pair[0]) != len(pair[1]):
        raise negation.error(
            f'"{role}" must be two lists of the same length: the strings, and their offsets'
        )
    for words, offsets in zip(*pair, strict=True):
        match = _OFFSETS.fullmatch(str(offsets))
        if not match or _plain(text[int(match[1]) : int(match[2])]) != _plain(words):
            raise negation.error(
                f'"{role}" puts {words!r} at {offsets}, which is not where the text has it. Give '
                "START:END, counted in characters"
            )
        yield int(match[1]), int(match[2])


def _plain(words: object) -> object:
    """A string with an ordinary space for each kind of blank, or any other value as it is."""
    return re.sub(r"\s", " ", words) if isinstance(words, str) else words
