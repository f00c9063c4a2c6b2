"""The `Resolver`, which `negjax.load` returns."""

import itertools
import logging
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.errors import NegjaxError
from negjax.scoring.calibration import PlattScaling
from negjax.spacy_input import WithPipeline, not_supplied
from negjax.text.document import Document
from negjax.text.resolving import Models, StatusModel, Window, batches
from negjax.text.sections import as_heading
from negjax.text.sentences import Segmented
from negjax.text.words import ENGLISH

_log = logging.getLogger(__name__)


class Resolver:
    """Finds negations in raw text or in tokenised sentences.

    Get a resolver from `negjax.load`. It can be pickled, for example to send it to a worker.

    Example:
        >>> import negjax
        >>> resolver = negjax.load()
        >>> resolver("The lamp was not lit.").negations[0].cue
        (Span(13, 16, 'not'),)
    """

    def __init__(
        self,
        system: System,
        reload: Callable[[], "Resolver"] | None = None,
        *,
        flagfile: str = "FLAGFILE",
        language: str = ENGLISH,
        reads_english: bool = False,
        calibration: PlattScaling | None = None,
        load_status_model: Callable[[], "StatusModel"] | None = None,
    ) -> None:
        """Wraps a trained system.

        Args:
            system: The system that predicts the negations of tokenised sentences.
            reload: A function that loads this resolver again. If it is given, a pickle of the
                resolver stores this function instead of the weights.
            flagfile: The file with the flags that trained the system, for error messages.
            language: The spaCy code of the language by whose rules raw text is split.
            reads_english: Whether the system is known to read only English. A text in another
                language then gets no answer, and the first such text a warning too.
            calibration: What turns a negation's `confidence` into its `probability`.
            load_status_model: A function that returns the model for statuses, if there is one. It
                is called for each batch of texts in which a status is asked for.
        """
        calibrate = calibration.probability if calibration else None
        self._models = Models(system, calibrate, load_status_model, bool(reload), reads_english)
        self._flagfile = flagfile
        self._language = language
        self._reload = reload
        self._has_warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        rebuilt = Resolver, (self._models.parser,), vars(self)
        return (self._reload, ()) if self._reload else rebuilt

    @property
    def gives_statuses(self) -> bool:
        """Whether this model's documents can say if a term is present, absent or uncertain.

        Example:
            >>> import negjax
            >>> negjax.load().gives_statuses
            True
        """
        return self._models.load_status_model is not None

    @property
    def needs(self) -> tuple[str, ...]:
        """The annotation that the model needs in its input, besides the words.

        The possible items are `"lemmas"`, `"tags"`, `"upos"`, `"syntax"`, `"semantics"` and
        `"cues"`. Raw text has none of these, so only a model that needs nothing can read it. One
        that was trained with `--spacy` gets the first four from that pipeline, and not from you.

        Example:
            >>> import negjax
            >>> negjax.load().needs
            ()
        """
        return self._models.parser.needs

    def __call__(self, text: str) -> Document:
        """Finds the negations in one raw text.

        Args:
            text: A text of any length. The resolver splits it into sentences and tokens.

        Returns:
            The text with its negations, as character spans.

        Raises:
            NegjaxError: If `text` is not a string, or the model needs annotation that raw text
                lacks (see `needs`).

        Example:
            >>> import negjax
            >>> resolver = negjax.load()
            >>> document = resolver("The lamp was not lit.")
            >>> [span.text for span in document.negations[0].scope]
            ['The lamp was', 'lit']
        """
        return self._documents([_checked(text, "The text")])[0]

    def pipe(self, texts: Iterable[str]) -> Iterator[Document]:
        """Finds the negations in many raw texts, which it resolves in batches.

        Args:
            texts: The texts. They are read lazily, one batch ahead, so a stream of any length
                will do.

        Returns:
            An iterator with a `Document` for each text, in order.

        Raises:
            NegjaxError: If `texts` is a single string. The iterator raises it too, if an item is
                not a string or the model needs annotation that raw text lacks (see `needs`).

        Example:
            >>> import negjax
            >>> texts = ["The lamp was not lit.", "The door was wide open."]
            >>> [len(document.negations) for document in negjax.load().pipe(texts)]
            [1, 0]
        """
        if isinstance(texts, str):
            raise NegjaxError("pipe() takes many texts. For one, call the resolver itself.")
        checked = (_checked(text, f"The text at index {i}") for i, text in enumerate(texts))
        return (document for batch in batches(checked, len) for document in self._documents(batch))

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Finds the negations in tokenised sentences.

        Args:
            sentences: The sentences, for example from `negjax.read`. They must have the annotation
                that `needs` lists.

        Returns:
            The sentences in the same order, with predicted negations in place of any that they
            had. A model that needs `"cues"` keeps the given cues, and predicts scopes and events.

        Raises:
            NegjaxError: If an item is not a `Sentence`. Also if a sentence lacks annotation that
                the model needs, has a tree without a root or tags of another set, has no tokens,
                or exceeds the limit on the number or the length of its tokens.

        Example:
            >>> import negjax
            >>> tokens = tuple(negjax.Token(form) for form in "The lamp was not lit .".split())
            >>> (sentence,) = negjax.load().resolve([negjax.Sentence("1", None, tokens)])
            >>> [piece.text for piece in sentence.negations[0].scope]
            ['The', 'lamp', 'was', 'lit']
        """
        return self._models.parser.resolve(sentences)

    def _documents(self, texts: list[str], sections: Iterable[str | None] = ()) -> list[Document]:
        if "cues" in self.needs:
            raise NegjaxError(
                "This model takes its cues from annotated input, so it cannot read raw text. Use "
                "one that was trained without --gold_cues, and do not give it that flag."
            )
        if self.needs:
            raise NegjaxError(
                f"This model needs {' and '.join(self.needs)}, which raw text lacks. Give it "
                f"CoNLL-U{self._advice_on_spacy()}"
            )
        documents = documents_of(self, texts, sections=sections)
        if not self._has_warned and (first := next((x for x in documents if x.no_answer), None)):
            self._has_warned = True
            _log.warning("There is no answer for %r. %s", first.text[:40], first.no_answer)
        return documents

    def _advice_on_spacy(self) -> str:
        if not_supplied(self.needs):
            return "."
        pipeline = "en_core_web_sm" if self._language == ENGLISH else "PIPELINE"
        return (
            ", or train one that gets its annotation from spaCy: negjax train "
            f"--flagfile={shlex.quote(self._flagfile)} --spacy={pipeline} --output_dir=runs/spacy"
        )


def needs_from_spacy(resolver: Resolver) -> tuple[str, ...]:
    """Returns the annotation that the model needs from the spaCy pipeline that it is a part of."""
    parser = resolver._models.parser
    if isinstance(parser, WithPipeline):
        return parser.system.needs
    if "syntax" in parser.needs and "cues" not in parser.needs:
        raise NegjaxError(
            "This model was trained without --spacy, and spaCy's trees follow other conventions "
            f"than a treebank's. Give it CoNLL-U like its own data{resolver._advice_on_spacy()}"
        )
    return parser.needs


def documents_of(
    resolver: Resolver,
    texts: Iterable[str],
    windows: Iterable[Iterable[Window]] | None = None,
    sections: Iterable[str | None] = (),
) -> list[Document]:
    """Makes one batch of documents. Give `windows` if another tool has tagged or parsed them."""
    from negjax.text.batch import TextBatch

    pairs = itertools.zip_longest(texts, sections)
    segmented = [Segmented(text, resolver._language, section) for text, section in pairs]
    models = resolver._models
    if windows is not None and isinstance(models.parser, WithPipeline):
        models = models._replace(parser=models.parser.system)
    return TextBatch(models, segmented, windows).documents()


def resolve_cells(resolver: Resolver, cells: Sequence[tuple[str, str]]) -> list[Document]:
    """Resolves a batch of a table's cells, each given as its column's name and its text."""
    return resolver._documents([text for _, text in cells], [as_heading(x) for x, _ in cells])


def resolve_batches(
    resolver: Resolver, batches: Iterable[list[Sentence]]
) -> Iterator[list[Sentence]]:
    """Lazily resolves batches of tokenised sentences, as `System.resolve_batches` does."""
    return resolver._models.parser.resolve_batches(batches)


def _checked(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise NegjaxError(
            f"{name} is {type(text).__name__}, not a string. Decode bytes, and give a missing "
            'value as "".'
        )
    return text
