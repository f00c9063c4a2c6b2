"""The `Resolver`, which `negjax.load` returns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.errors import NegjaxError
from negjax.scoring.calibration import PlattScaling
from negjax.text.document import Document, attach_batch
from negjax.text.language import EnglishCheck
from negjax.text.resolving import Window, batches, resolve_texts, split_text
from negjax.text.sentences import Segmented

if TYPE_CHECKING:
    from negjax.text.status_batch import StatusModel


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
        reads_english: bool = False,
        calibration: PlattScaling | None = None,
        load_status_model: Callable[[], "StatusModel"] | None = None,
    ) -> None:
        """Wraps a trained system.

        Args:
            system: The system that predicts the negations of tokenised sentences.
            reload: A function that loads this resolver again. If it is given, a pickle of the
                resolver stores this function instead of the weights.
            reads_english: Whether the system is known to read only English. The resolver then logs
                one warning if it is given text in another language.
            calibration: What turns a negation's `confidence` into its `probability`.
            load_status_model: A function that returns the model for statuses, if there is one. It
                is called for each batch of texts in which a status is asked for.
        """
        self._system = system
        self._reload = reload
        self._check_language = EnglishCheck() if reads_english else None
        self._calibration = calibration
        self._load_status_model = load_status_model

    def __reduce__(self) -> tuple[Any, ...]:
        return (self._reload, ()) if self._reload else (Resolver, (self._system,), vars(self))

    @property
    def gives_statuses(self) -> bool:
        """Whether this model's documents can say if a term is present, absent or uncertain.

        Example:
            >>> import negjax
            >>> negjax.load().gives_statuses
            True
        """
        return self._load_status_model is not None

    @property
    def needs(self) -> tuple[str, ...]:
        """The annotation that the model needs in its input, besides the words.

        The possible items are `"lemmas"`, `"tags"`, `"upos"`, `"syntax"`, `"semantics"` and
        `"cues"`. Raw text has none of these, so only a model that needs nothing can read it.

        Example:
            >>> import negjax
            >>> negjax.load().needs
            ()
        """
        return self._system.needs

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
        return self._system.resolve(sentences)

    def _documents(self, texts: list[str]) -> list[Document]:
        if "cues" in self.needs:
            raise NegjaxError(
                "This model takes its cues from annotated input, so it cannot read raw text. Use "
                "one that was trained without --gold_cues, and do not give it that flag."
            )
        if self.needs:
            raise NegjaxError(
                f"This model needs {' and '.join(self.needs)}, which raw text lacks. Give it "
                "CoNLL-U, or add it to a spaCy pipeline that tags and parses: "
                'nlp.add_pipe("negjax", config={"checkpoint": FOLDER}).'
            )
        if self._check_language:
            self._check_language(texts)
        segmented = list(map(Segmented.of, texts))
        return self._resolve_windows(segmented, map(split_text, segmented))

    def _resolve_windows(
        self, texts: Sequence[Segmented], windows: Iterable[Iterable[Window]]
    ) -> list[Document]:
        documents = resolve_texts(self._system, [text.text for text in texts], windows)
        if self._calibration:
            documents = [_calibrated(document, self._calibration) for document in documents]
        if self._load_status_model:
            from negjax.text.status_batch import StatusBatch

            batch = StatusBatch(self._load_status_model, texts, is_bundled=bool(self._reload))
            for index, document in enumerate(documents):
                attach_batch(document, batch, index)
        return documents


def resolve_parsed(
    resolver: Resolver, texts: Iterable[str], windows: Iterable[Iterable[Window]]
) -> list[Document]:
    """Resolves texts that another tool has already split into windows, and tagged or parsed."""
    return resolver._resolve_windows(list(map(Segmented.of, texts)), windows)


def _calibrated(document: Document, calibration: PlattScaling) -> Document:
    negations = (
        replace(negation, probability=round(calibration.probability(negation.confidence or 0), 4))
        for negation in document.negations
    )
    return Document(document.text, tuple(negations)) if document.negations else document


def _checked(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise NegjaxError(
            f"{name} is {type(text).__name__}, not a string. Decode bytes, and give a missing "
            'value as "".'
        )
    return text
