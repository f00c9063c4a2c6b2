"""What `negjax.load` returns."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from negjax.annotation.sentence import Sentence
from negjax.annotation.system import System
from negjax.errors import NegjaxError
from negjax.text.document import Document
from negjax.text.resolving import batches, questions_in, resolve_texts


class Resolver:
    """Finds negations, in raw text or in tokenised sentences. It can be pickled."""

    def __init__(self, system: System, reload: Callable[[], "Resolver"] | None = None) -> None:
        """With `reload`, a pickle holds that function in place of the weights."""
        self._system, self._reload = system, reload

    def __reduce__(self) -> tuple[Any, ...]:
        return (self._reload, ()) if self._reload else (Resolver, (self._system,))

    @property
    def needs(self) -> tuple[str, ...]:
        """What the model must be given besides words. Raw text has none of it."""
        return self._system.needs

    def __call__(self, text: str) -> Document:
        """The negations of one text, of any length."""
        return self._documents([_checked(text, "The text")])[0]

    def pipe(self, texts: Iterable[str]) -> Iterator[Document]:
        """A document for each text, in order. It reads ahead only as far as one batch."""
        if isinstance(texts, str):
            raise NegjaxError("pipe() takes many texts. For one, call the resolver itself.")
        checked = (_checked(text, f"The text at index {i}") for i, text in enumerate(texts))
        return (document for own in batches(checked, len) for document in self._documents(own))

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Tokenised sentences, with predicted negations in place of any that they had."""
        return self._system.resolve(sentences)

    def _documents(self, texts: list[str]) -> list[Document]:
        if "cues" in self.needs:
            raise NegjaxError(
                "This model takes its cues from annotated input, so it cannot read raw text. Use "
                "one that was trained without --gold_cues."
            )
        if self.needs:
            raise NegjaxError(
                f"This model needs {' and '.join(self.needs)}, which raw text lacks. Give it "
                "CoNLL-U, or add it to a spaCy pipeline that tags and parses: "
                'nlp.add_pipe("negjax", config={"checkpoint": FOLDER}).'
            )
        return resolve_texts(self._system, texts, map(questions_in, texts))


def _checked(text: object, name: str) -> str:
    if not isinstance(text, str):
        raise NegjaxError(
            f"{name} is {type(text).__name__}, not a string. Decode bytes, and give a missing "
            'value as "".'
        )
    return text
