"""`nlp.add_pipe("negjax")`. spaCy imports this module through an entry point.

A `Doc` stores its negations as plain data in `user_data`, so they survive `DocBin` and `to_disk`.
"""

import shutil
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span

from negjax import api
from negjax.annotation.sentence import ROOT, Arc, Sentence, Token, in_order
from negjax.errors import NegjaxError
from negjax.formats.records import Record
from negjax.formats.texts import read_negations
from negjax.resolver import Resolver
from negjax.runs.manifest import IN_RUN, find_model
from negjax.text.document import Document, TextNegation
from negjax.text.resolving import Question, batches, resolve_texts
from negjax.text.sentences import windows_of

_KEY = "negjax"
_ANNOTATIONS = {"lemmas": "LEMMA", "tags": "TAG", "syntax": "DEP"}
_documents: "weakref.WeakKeyDictionary[Doc, tuple[object, Document]]" = weakref.WeakKeyDictionary()


def _document(doc: Doc) -> Document:
    stored = doc.user_data.get(_KEY)
    if stored is None:
        raise NegjaxError(
            'This Doc has not been through negjax. Use nlp.add_pipe("negjax"), and to keep the '
            "results, DocBin(store_user_data=True)."
        )
    if doc not in _documents or _documents[doc][0] is not stored:
        # msgpack gives lists back as tuples.
        items = [{k: list(v) if isinstance(v, tuple) else v for k, v in n.items()} for n in stored]
        negations = read_negations(Record({"negations": items}, "this Doc"), doc.text)
        _documents[doc] = stored, Document(doc.text, negations)
    return _documents[doc][1]


def _negations(doc: Doc) -> tuple[TextNegation, ...]:
    return _document(doc).negations


def _is_negated(span: Span) -> bool:
    return bool(_covering(span))


def _covering(span: Span) -> tuple[TextNegation, ...]:
    return _document(span.doc).covering(span.start_char, span.end_char)


def _cue(span: Span) -> str | None:
    """Of several cues, the nearest."""
    cues = [negation.cue for negation in _covering(span)]
    nearest = min(cues, key=lambda cue: abs(cue[0].start - span.start_char), default=None)
    return " ".join(part.text for part in nearest) if nearest else None


def _add_extensions() -> None:
    """Not on import, which spaCy does in every program, whether it uses negjax or not."""
    Doc.set_extension("negations", getter=_negations, force=True)
    Span.set_extension("negations", getter=_covering, force=True)
    Span.set_extension("negated", getter=_is_negated, force=True)
    Span.set_extension("negation_cue", getter=_cue, force=True)
    if not Span.has_extension("negex"):
        Span.set_extension("negex", default=False)


class Negjax:
    """The component. Its model is read when it is first needed, after any `from_disk`."""

    def __init__(self, checkpoint: str | None, ensemble: bool) -> None:
        self._checkpoint, self._ensemble = checkpoint, ensemble
        self._resolver: Resolver | None = None
        _add_extensions()

    def __call__(self, doc: Doc) -> Doc:
        """Annotates one `Doc`."""
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Annotates many, in batches whose size goes by their length."""
        for own in batches(docs, lambda doc: len(doc.text)):
            for doc, document in zip(own, self._resolve(own), strict=True):
                doc.user_data[_KEY] = [negation.to_dict() for negation in document.negations]
                _documents[doc] = doc.user_data[_KEY], document
                for entity in doc.ents:
                    entity._.negex = document.is_negated(entity.start_char, entity.end_char)
                yield doc

    def to_disk(self, path: str | Path, **_: Any) -> None:
        """Copies a model of the user's own, so that the saved pipeline needs nothing else."""
        source, copy = self._checkpoint and find_model(self._checkpoint), Path(path) / IN_RUN
        if not source or source.resolve() != copy.resolve():
            shutil.rmtree(copy, ignore_errors=True)
            if source:
                shutil.copytree(source, copy)

    def from_disk(self, path: str | Path, **_: Any) -> "Negjax":
        """Takes up the model that `to_disk` copied, if there was one."""
        if (Path(path) / IN_RUN).is_dir():
            self._checkpoint, self._resolver = str(Path(path).resolve()), None
        return self

    def _resolve(self, docs: list[Doc]) -> Iterable[Document]:
        self._resolver = self._resolver or api.load(self._checkpoint, ensemble=self._ensemble)
        texts, needs = [doc.text for doc in docs], self._resolver.needs
        if not needs or "cues" in needs:
            return self._resolver.pipe(texts)
        return resolve_texts(self._resolver, texts, (_questions(doc, needs) for doc in docs))


def _questions(doc: Doc, needs: Iterable[str]) -> Iterator[Question]:
    """The pipeline's own sentences, with its tokens, tags and trees."""
    lacking = [n for n in needs if n not in _ANNOTATIONS or not doc.has_annotation(_ANNOTATIONS[n])]
    if lacking and doc.text.strip():
        raise NegjaxError(
            f"This model needs {' and '.join(lacking)}, which the pipeline has not supplied. Add "
            "negjax after a tagger, a lemmatizer and a parser, as in en_core_web_sm."
        )
    for sentence in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
        kept = [token for token in sentence if not token.is_space]
        for window, own in windows_of(range(len(kept))) if kept else ():
            words = kept[window.start : window.stop]
            nodes = {word.i: node for node, word in enumerate(words, start=1)}
            syntax = in_order(
                Arc(ROOT if w.head == w else nodes.get(w.head.i, ROOT), nodes[w.i], w.dep_)
                for w in words
            )
            tokens = tuple(Token(w.text, w.lemma_ or w.text, w.tag_ or None) for w in words)
            answers_for = range(own.start - window.start, own.stop - window.start)
            yield Question(Sentence("1", None, tokens, syntax), [w.idx for w in words], answers_for)


@Language.factory(
    "negjax",
    default_config={"checkpoint": None, "ensemble": False},
    assigns=["doc._.negations", "span._.negated", "span._.negation_cue", "span._.negex"],
)
def make_component(nlp: Language, name: str, checkpoint: str | None, ensemble: bool) -> Negjax:
    """`checkpoint` is a training folder; by default, the bundled model."""
    return Negjax(checkpoint, ensemble)
