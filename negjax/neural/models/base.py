"""What training and prediction ask of any model."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from negjax.annotation.sentence import Negation, Sentence, Token
from negjax.config import NetworkSettings
from negjax.errors import SettingsError
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import Vocabulary
from negjax.neural.encoders.encoder import Encoder
from negjax.neural.networks.trunk import Trunk
from negjax.neural.parallel import Tree
from negjax.scoring.report import MEASURES


class Decision(NamedTuple):
    """A network's answer for a batch or for one row, in the compact form that the host fetches."""

    labels: Any  # A byte for each node, or for each pair of nodes.
    confidence: Any = None

    def at(self, seed: int, row: int) -> "Decision":
        """One seed's decision for one row, from the decisions of a batch, [S, B, ...]."""
        confidence = None if self.confidence is None else self.confidence[seed, row]
        return Decision(self.labels[seed, row], confidence)


@dataclass(frozen=True)
class Model(ABC):
    """What training leaves unchanged. A *row* is a sentence as one line of a batch has it."""

    settings: NetworkSettings
    vocabulary: Vocabulary
    vectors: Vectors
    encoder: Encoder | None = None
    lstm_unroll: int = 1  # This changes only the speed, and is not stored.

    system: ClassVar[str]  # Its name in a manifest.
    goal: ClassVar[str] = "FN"  # The development score that chooses among seeds.
    dev_measures: ClassVar[tuple[str, ...]] = ("arcs", *MEASURES)  # What each epoch reports.
    network_class: ClassVar[type[Trunk]]

    def __post_init__(self) -> None:
        s = self.settings
        if not (s.forms or s.lemmas or s.tags or s.characters or self.vectors.words or s.encoder):
            raise SettingsError(
                "The network has no input. Turn on --forms, --lemmas, --tags, --characters, "
                "--vectors or --encoder."
            )

    def extended(
        self, sentences: Sequence[Sentence], min_count: int, word_min_count: int = 1
    ) -> Self:
        """This model, with what it must know to learn from some sentences."""
        # A word that no step sees would keep its random vector. It is better off as unknown.
        seen = [sentence for sentence in sentences if self.rows(sentence, self.settings)]
        merge_numbers = self.settings.merge_numbers
        vocabulary = self.vocabulary.extended(seen, min_count, word_min_count, merge_numbers)
        return replace(self, vocabulary=vocabulary)

    @staticmethod
    def rows(sentence: Sentence, settings: NetworkSettings) -> list[Sentence]:
        """With gold cues, a sentence without one has nothing to teach and nothing to find."""
        return [sentence] if sentence.negations or not settings.gold_cues else []

    @property
    def network(self) -> Trunk:
        """The network, ready to be applied to weights."""
        architecture = self.encoder.architecture if self.encoder else None
        indexes = self.vocabulary.indexes
        return self.network_class(self.settings, indexes, architecture, self.lstm_unroll)

    def for_training(self, corpus: Corpus, ids: np.ndarray) -> tuple[Trunk, int]:
        """The network to train on an epoch's rows, and how many items its loss sums over."""
        return self.network, len(ids)

    def question(self, sentence: Sentence) -> Sentence:
        """A sentence stripped of what the model may not know."""
        return sentence.cues_only() if self.settings.gold_cues else sentence.unannotated()

    @abstractmethod
    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Rows as arrays."""

    def outputs(self, params: Tree, batch: Batch) -> Tree:
        """What an ensemble averages, [B, ...]."""
        return self.network.apply({"params": params}, batch)

    @abstractmethod
    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """On the device, the labels that some outputs favour, [B, ...]."""

    @abstractmethod
    def negations(self, decision: Decision, row: Sentence) -> Iterable[Negation]:
        """On the host, what one row's decision comes to."""

    def example_batch(self) -> Batch:
        """The smallest batch, which is enough to give the weights their shapes."""
        corpus, ids = self.encode([Sentence("example", None, (Token("a"),))]), np.array([0])
        return corpus.batch(ids, corpus.smallest_shape(ids))

    def weight_shapes(self, seeds: int) -> Tree:
        """The shapes of so many seeds' weights, without computing any."""
        one = jax.eval_shape(self.network.init, jax.random.key(0), self.example_batch())["params"]
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct((seeds, *x.shape), x.dtype), one)
