"""What every trained system can do."""

from collections.abc import Iterable
from typing import Protocol

from negjax.annotation.sentence import Sentence


class System(Protocol):
    """Finds negations."""

    @property
    def needs(self) -> tuple[str, ...]:
        """What input sentences must have besides their words."""

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """The sentences with predicted negations in place of any that they had."""
