"""The spaCy component, `nlp.add_pipe("negjax")`. spaCy imports it through an entry point."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import raise_error

from negjax import api, spacy_input
from negjax.annotation.sentence import Sentence, from_forms
from negjax.annotation.statuses import ABSENT, ATTRIBUTES
from negjax.errors import NegjaxError
from negjax.models import own_files
from negjax.models.manifest import IN_RUN, MANIFEST, copy_model, find_model
from negjax.resolver import Resolver, documents_of, needs_from_spacy
from negjax.spacy_storage import EXTENSION, JsonNegation, document_of, has_answer, store
from negjax.text.document import Document, analysis_of
from negjax.text.resolving import Window, batches
from negjax.text.sentences import windows_of
from negjax.text.spans import Mention, TextNegation

_OWN_NEGEX = "negex_set_by_user"


def _negations(doc: Doc) -> tuple[TextNegation, ...]:
    return tuple(JsonNegation(**vars(negation)) for negation in document_of(doc).negations)


def _is_negated(span: Span) -> bool:
    return bool(_covering(span))


def _covering(span: Span) -> tuple[TextNegation, ...]:
    return document_of(span.doc).covering(span.start_char, span.end_char)


def _status(span: Span) -> str | None:
    status = document_of(span.doc).status(span.start_char, span.end_char)
    return status if has_answer(span.doc, span.start_char, span.end_char) else None


def _negex(span: Span) -> bool | None:
    """It is computed, since spaCy may move a stored value to another span as it joins texts."""
    user_data: dict[Any, Any] = span.doc.user_data
    if (key := (EXTENSION, _OWN_NEGEX, span.start_char, span.end_char)) in user_data:
        return user_data[key]
    if not analysis_of(document_of(span.doc)).has_scores:
        return _is_negated(span)
    status = _status(span)
    return None if status is None else status == ABSENT


def _set_negex(span: Span, value: bool) -> None:
    user_data: dict[Any, Any] = span.doc.user_data
    for name in ("negex", _OWN_NEGEX):
        user_data[EXTENSION, name, span.start_char, span.end_char] = value


def _mention(span: Span) -> Mention:
    mention = document_of(span.doc).mention(span.start_char, span.end_char)
    if _status(span):
        return mention
    blank: dict[str, Any] = dict.fromkeys(("status", *ATTRIBUTES))
    return replace(mention, probabilities={}, attribute_probabilities={}, **blank)


def _field_of_mention(name: str, span: Span) -> Any:
    return getattr(_mention(span), name)


# The extensions that have the value of the mention's field of the same name.
_FIELDS: dict[str, Callable[[Span], Any]] = {"status": _status}
_FIELDS |= {name: partial(_field_of_mention, name) for name in (*ATTRIBUTES, "section")}


def _cue(span: Span) -> str | None:
    """The text of the cue that negates a span. If several do, the nearest one is chosen."""
    cues = [negation.cue for negation in _covering(span)]
    nearest = min(cues, key=lambda cue: abs(cue[0].start - span.start_char), default=None)
    return " ".join(part.text for part in nearest) if nearest else None


def _add_extensions() -> None:
    """Registers the extension attributes.

    This is not done on import, because spaCy imports this module in every program, whether or not
    the program uses negjax.
    """
    Doc.set_extension("negations", getter=_negations, force=True)
    Doc.set_extension("no_answer", getter=lambda doc: document_of(doc).no_answer, force=True)
    Span.set_extension("negations", getter=_covering, force=True)
    Span.set_extension("negated", getter=_is_negated, force=True)
    Span.set_extension("negation_cue", getter=_cue, force=True)
    # A pipeline may have attributes of its own under these common names, and they must not break.
    for name, getter in (*_FIELDS.items(), ("mention", _mention)):
        if not Span.has_extension(name):
            Span.set_extension(name, getter=getter)
    if not Span.has_extension("negex"):
        Span.set_extension("negex", getter=_negex, setter=_set_negex)


class Negjax:
    """The pipeline component. `make_component` describes its settings and extension attributes.

    The model is loaded on first use, so that `from_disk` can still change which model that is.
    """

    def __init__(self, checkpoint: str | None, ensemble: bool, name: str) -> None:
        self._checkpoint = checkpoint
        self._ensemble = ensemble
        self._resolver: Resolver | None = None
        self._name = name
        self._error_handler: Callable[..., Any] = raise_error
        _add_extensions()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Extensions belong to the process, and unpickling does not call `__init__`.
        vars(self).update(state)
        _add_extensions()

    def __call__(self, doc: Doc) -> Doc:
        """Annotates one `Doc` in place.

        Args:
            doc: The `Doc` to annotate.

        Returns:
            The same `Doc`.

        Raises:
            NegjaxError: If the model cannot be loaded, or needs annotation that the `Doc` lacks.
        """
        return self._annotate([doc])[0]

    def pipe(self, docs: Iterable[Doc], batch_size: int | None = None) -> Iterator[Doc]:
        """Annotates a stream of `Doc` objects in place.

        Args:
            docs: The `Doc` objects to annotate.
            batch_size: Ignored. Batches are sized by their number of characters instead.

        Yields:
            The same `Doc` objects, in order.

        Raises:
            NegjaxError: If the model cannot be loaded, or needs annotation that a `Doc` lacks.
        """
        for batch in batches(docs, lambda doc: len(doc.text)):
            try:
                annotated = self._annotate(batch)
            except Exception:
                annotated = []
                for doc in batch:  # One bad Doc must not cost the others their answers.
                    try:
                        annotated += self._annotate([doc])
                    except Exception as error:
                        self._error_handler(self._name, self, [doc], error)
            yield from annotated

    def set_error_handler(self, error_handler: Callable[..., Any]) -> None:
        """Sets what is called for a `Doc` that fails. `nlp.set_error_handler` calls this.

        Args:
            error_handler: Takes the component's name, the component, the `Doc` in a list, and the
                exception.
        """
        self._error_handler = error_handler

    def to_disk(self, path: str | Path, **_: Any) -> None:
        """Copies the `checkpoint` model, if there is one, so the saved pipeline is self-contained.

        Args:
            path: The component's folder in the saved pipeline.

        Raises:
            NegjaxError: If there is no model at `checkpoint`.
        """
        source = self._checkpoint and find_model(self._checkpoint)
        copy = Path(path) / IN_RUN
        if not source or source.resolve() != copy.resolve():
            own_files.remove(own_files.own_files(copy, own_files.OF_MODEL), copy.parent)
            if source:
                copy_model(source, copy)

    def from_disk(self, path: str | Path, **_: Any) -> "Negjax":
        """Switches to the model that `to_disk` copied, if there is one.

        Args:
            path: The component's folder in the saved pipeline.

        Returns:
            This component.
        """
        if (Path(path) / IN_RUN / MANIFEST).exists():
            self._checkpoint = str(Path(path).resolve())
            self._resolver = None
        return self

    def _annotate(self, docs: list[Doc]) -> list[Doc]:
        resolver = self._resolver or api.load(self._checkpoint, ensemble=self._ensemble)
        self._resolver, texts = resolver, [doc.text for doc in docs]
        documents: Iterable[Document] = resolver.pipe(texts)
        if (needs := needs_from_spacy(resolver)) and "cues" not in needs:
            documents = documents_of(resolver, texts, (_split_doc(doc, needs) for doc in docs))
        for doc, document in zip(docs, documents, strict=True):
            store(doc, document, resolver.gives_statuses)
            for entity in doc.ents:
                _store_for_entity(entity, resolver.gives_statuses)
        return docs


def _store_for_entity(entity: Span, has_statuses: bool) -> None:
    """Sets `negex`, and stores the getters' values, since `Doc.to_json` does not call them."""
    edges = entity.start_char, entity.end_char
    values: dict[str, Any] = {"negated": _is_negated(entity), "negation_cue": _cue(entity)}
    values["negex"] = _negex(entity)  # This also serves if negspacy has registered the name.
    if has_statuses:
        mention = _mention(entity)
        own = (name for name, getter in _FIELDS.items() if Span.get_extension(name)[2] is getter)
        values |= {name: getattr(mention, name) for name in own}
    user_data: dict[Any, Any] = entity.doc.user_data
    user_data.update({(EXTENSION, name, *edges): x for name, x in values.items()})


def _split_doc(doc: Doc, needs: Iterable[str]) -> Iterator[Window]:
    """Splits a `Doc` into windows, using the pipeline's sentences, tokens, tags and trees."""
    supplied = [need for need, name in spacy_input.ATTRIBUTES.items() if doc.has_annotation(name)]
    lacking = [need for need in needs if need not in supplied]
    if lacking and doc.text.strip():
        raise NegjaxError(
            f"This model needs {' and '.join(lacking)}, which the pipeline has not supplied. Add "
            "negjax after a tagger, a lemmatizer and a parser, as in en_core_web_sm."
        )
    for sentence in doc.sents if doc.has_annotation("SENT_START") else [doc[:]]:
        non_space = [token for token in sentence if not token.is_space]
        for window, core in windows_of(range(len(non_space))) if non_space else ():
            words = non_space[window.start : window.stop]
            yield Window(
                spacy_input.with_annotation(from_forms(Sentence, [x.text for x in words]), words),
                [word.idx for word in words],
                range(core.start - window.start, core.stop - window.start),
            )


@Language.factory(
    "negjax",
    default_config={"checkpoint": None, "ensemble": False},
    assigns=[
        "doc._.negations",
        "span._.negated",
        "span._.negation_cue",
        "span._.negex",
        *(f"span._.{name}" for name in _FIELDS),
    ],
)
def make_component(nlp: Language, name: str, checkpoint: str | None, ensemble: bool) -> Negjax:
    """Creates the component. spaCy calls this factory for `nlp.add_pipe("negjax")`.

    The component provides these extension attributes:

    - `doc._.negations`: the text's negations, as a tuple of `TextNegation`.
    - `span._.status`: `"present"`, `"absent"` or `"uncertain"`, as `Document.status` defines it.
    - `span._.historical`, `span._.hypothetical`, `span._.other_person` and `span._.section`: as in
      a `Mention`.
    - `span._.mention`: all of those as a `Mention`, with their probabilities and the cue.
    - `span._.negated`: whether the span is negated, as `Document.is_negated` defines that.
    - `span._.negations`: the negations that make the span negated.
    - `span._.negation_cue`: the text of the nearest of their cues, or `None`.
    - `span._.negex`: negspacy's attribute, which says whether the status is `"absent"`.
      With a model that gives no statuses, it is `negated`.
    - `doc._.no_answer`: as `Document.no_answer`. If it is set, every status and `negex` is `None`.

    Args:
        nlp: The pipeline, which spaCy supplies.
        name: The component's name in the pipeline, which spaCy supplies.
        checkpoint: A training folder, or `None` (the default) for the bundled model. Set it with
            `nlp.add_pipe("negjax", config={"checkpoint": FOLDER})`. A model that needs lemmas, tags
            or syntax takes them from earlier components. One that needs syntax must have been
            trained with `--spacy`.
        ensemble: Whether to use all the seeds of `checkpoint` as an ensemble, instead of the seed
            that was chosen on development data. It is set in `config` too, and defaults to `False`.

    Returns:
        The component. It loads its model on first use.

    Example:
        >>> import spacy
        >>> nlp = spacy.blank("en")
        >>> component = nlp.add_pipe("negjax")
        >>> lamp = nlp("The lamp was not lit.")[1:2]
        >>> lamp.text, lamp._.negated, lamp._.negation_cue
        ('lamp', True, 'not')
    """
    return Negjax(checkpoint, ensemble, name)
