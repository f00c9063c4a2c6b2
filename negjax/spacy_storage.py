"""Keeps a text's results in the `user_data` of a spaCy `Doc`, as plain data.

The key has the form of a span's extension, since `Span.as_doc` and `Doc.from_docs` move only such
keys. Neither cuts the value, so each word is stored with a checksum, which shows whether the word
is still in the `Doc`.
"""

import itertools
import weakref
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from spacy.tokens import Doc

from negjax import upgrade
from negjax.annotation.sentence import ROLES
from negjax.errors import NegjaxError
from negjax.text.document import Analysis, Document, analysed, analysis_of
from negjax.text.sentences import Segmented
from negjax.text.spans import Span, TextNegation
from negjax.text.word_scores import WordScores

EXTENSION = "._."  # The first item of the key under which spaCy stores an extension's value.
_NAME = "negjax"
# A cache of each `Doc`'s `Document`, with the stored values that it was made from.
_documents: "weakref.WeakKeyDictionary[Doc, tuple[dict[Any, Any], Document]]"
_documents = weakref.WeakKeyDictionary()


@dataclass(frozen=True, eq=False, repr=False)
class JsonNegation(TextNegation, dict[str, Any]):
    """A negation that is its own `to_dict` too, since `Doc.to_json` takes only JSON values."""

    def __post_init__(self) -> None:
        self.update(self.to_dict())

    def __eq__(self, other: object) -> bool:
        return self.to_dict() == (other.to_dict() if isinstance(other, TextNegation) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = TextNegation.__hash__  # type: ignore[assignment]


def store(doc: Doc, document: Document, has_statuses: bool) -> None:
    """Puts a document's results into its `Doc`, in place of any earlier ones."""
    analysis = analysis_of(document)
    scores = analysis.word_scores if has_statuses else None
    for earlier in _keys(doc):
        del doc.user_data[earlier]
    user_data: dict[Any, Any] = doc.user_data
    key = EXTENSION, _NAME, 0, len(doc.text)
    value = user_data[key] = {
        "negations": [negation.to_dict() for negation in document.negations],
        "probabilities": [negation.probability for negation in document.negations],
        "scores": scores and scores.to_data(),
        "checksums": scores and _checksums(document.text, scores, 0),
        "language": analysis.segmented.language,
        "no_answer": document.no_answer,
    }
    _documents[doc] = {key: value}, document


def document_of(doc: Doc) -> Document:
    """Returns the results for a `Doc`, which may have been cut from another, or joined."""
    stored, document = _documents.get(doc, ({}, None))
    if document and all(doc.user_data.get(key) is value for key, value in stored.items()):
        return document
    upgrade.spacy_data(doc.user_data, (EXTENSION, _NAME, 0, len(doc.text)))
    if not (keys := _keys(doc)):
        raise NegjaxError(
            'This Doc has not been through negjax. Use nlp.add_pipe("negjax"). To keep the '
            "results, use DocBin(store_user_data=True) and as_doc(copy_user_data=True)."
        )
    stored = {key: doc.user_data[key] for key in keys}
    document = _document(doc.text, [(key[2], value) for key, value in stored.items()])
    _documents[doc] = stored, document
    return document


def has_answer(doc: Doc, start: int, end: int) -> bool:
    """Whether a span has a status. In a joined `Doc`, only some texts may have got an answer."""
    document = document_of(doc)
    if document.no_answer or analysis_of(document).word_scores.words_in(start, end):
        return not document.no_answer
    around = [x for key, x in _documents[doc][0].items() if key[2] <= start < key[3]]
    if not around and document.text[start:end].strip():
        raise NegjaxError(
            "This part of the Doc has not been through negjax. Run the pipeline on it."
        )
    return not any(value["no_answer"] for value in around)


def _keys(doc: Doc) -> list[Any]:
    return [
        key for key in doc.user_data if isinstance(key, tuple) and key[:2] == (EXTENSION, _NAME)
    ]


def _document(text: str, stored: list[tuple[int, Any]]) -> Document:
    parts = sorted((_Part.find(text, *x) for x in stored), key=lambda x: (x.start, x.end))
    for first, second in itertools.pairwise(parts):
        # The words that were cut off a part may by chance be those that now follow or precede it.
        if second.is_whole:
            first.end = min(first.end, second.start)
        second.start = max(second.start, first.end)
    scores = [x.kept_scores(x.scores) for x in parts if x.scores]
    causes = [part.value["no_answer"] for part in parts]
    analysis = Analysis(
        Segmented(text, parts[0].value["language"]),
        (lambda: WordScores.join(scores)) if scores else None,
        causes[0] if all(causes) else None,
    )
    return analysed(analysis, (negation for part in parts for negation in part.negations(text)))


@dataclass
class _Part:
    """One text's stored results, and the offsets of what is left of that text in a `Doc`."""

    value: dict[str, Any]
    shift: int
    scores: WordScores | None
    start: int
    end: int
    is_whole: bool = False

    @classmethod
    def find(cls, text: str, shift: int, value: dict[str, Any]) -> "_Part":
        """Finds the longest run of the stored words that the text has in their places."""
        start = max(shift, 0)
        if not value["scores"]:  # Then only the negations' own words can be checked.
            return cls(value, shift, None, start, len(text), is_whole=shift >= 0)
        scores = WordScores.from_data(value["scores"])
        found = _checksums(text, scores, shift)
        is_there = [x == y >= 0 for x, y in zip(found, value["checksums"] or found, strict=True)]
        groups = itertools.groupby(range(len(found)), is_there.__getitem__)
        if not (run := max((list(x) for key, x in groups if key), key=len, default=[])):
            return cls(value, shift, scores, start, start)
        edges = scores.starts[run[0]] + shift, scores.ends[run[-1]] + shift
        return cls(value, shift, scores, *edges, is_whole=all(is_there))

    def kept_scores(self, scores: WordScores) -> WordScores:
        spans = zip(scores.starts, scores.ends, strict=True)
        start, end = self.start - self.shift, self.end - self.shift
        return scores.moved(self.shift, [start <= x and y <= end for x, y in spans])

    def negations(self, text: str) -> Iterator[TextNegation]:
        """Yields the negations whose cue is left, with as much of their scopes as is left too."""

        def spans(items: Iterable[dict[str, Any]]) -> Iterator[Span]:
            for item in items:
                first = item["start"] + self.shift
                start, end = max(first, self.start), min(item["end"] + self.shift, self.end)
                if start < end and item["text"].startswith(text[start:end], start - first):
                    yield Span(start, end, text[start:end])

        pairs = zip(self.value["negations"], self.value["probabilities"], strict=True)
        for item, probability in pairs:
            cue, scope, event = (tuple(spans(item[role])) for role in ROLES)
            if cue:
                yield TextNegation(cue, scope, event, item.get("confidence"), probability)


def _checksums(text: str, scores: WordScores, shift: int) -> list[int]:
    spans = ((x + shift, y + shift) for x, y in zip(scores.starts, scores.ends, strict=True))
    return [
        zlib.crc32(text[x:y].encode(errors="replace")) % 2**16 if 0 <= x <= y <= len(text) else -1
        for x, y in spans
    ]
