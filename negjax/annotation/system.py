"""The interface that every trained system implements."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from negjax.annotation.sentence import Sentence


class System(Protocol):
    """A system that finds the negations in tokenised sentences."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The annotation that input sentences must have besides their words, such as `tags`."""

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Returns the sentences with predicted negations in place of any that they had."""

    def resolve_batches(self, batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        """Lazily resolves each batch. A network works on the next while the caller has this one."""
