"""A model apart from its weights: the network, and how sentences become its input."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from negjax.annotation.sentence import Sentence, Token
from negjax.config import NetworkSettings
from negjax.errors import SettingsError
from negjax.neural.inputs.corpus import Batch, Corpus, Shape
from negjax.neural.inputs.vectors import Vectors
from negjax.neural.inputs.vocabulary import Vocabulary
from negjax.neural.networks.graph_parser import GraphParser
from negjax.neural.parallel import Tree


def has_work_in(sentence: Sentence, settings: NetworkSettings) -> bool:
    """With gold cues, a sentence without one has nothing to teach and nothing to find."""
    return bool(sentence.negations) or not settings.gold_cues


@dataclass(frozen=True)
class Model:
    """What training leaves unchanged."""

    settings: NetworkSettings
    vocabulary: Vocabulary
    vectors: Vectors

    def __post_init__(self) -> None:
        s = self.settings
        if not (s.forms or s.lemmas or s.tags or s.characters or self.vectors.words):
            raise SettingsError(
                "The network has no input. Turn on --forms, --lemmas, --tags, --characters or "
                "--vectors."
            )

    @property
    def network(self) -> GraphParser:
        """The network, ready to be applied to weights."""
        return GraphParser(self.settings, self.vocabulary.indexes)

    def question(self, sentence: Sentence) -> Sentence:
        """A sentence stripped of what the model may not know."""
        return sentence.cues_only() if self.settings.gold_cues else sentence.unannotated()

    def encode(self, sentences: Sequence[Sentence]) -> Corpus:
        """Sentences as arrays."""
        return Corpus(sentences, self.settings, self.vocabulary, self.vectors)

    def example_batch(self) -> Batch:
        """The smallest batch, which is enough to give the weights their shapes."""
        corpus = self.encode([Sentence("example", None, (Token("a"),))])
        return corpus.batch(np.array([0]), Shape(rows=1, nodes=2, lane_length=2))

    def weight_shapes(self, seeds: int) -> Tree:
        """The shapes of so many seeds' weights, without computing any."""
        one = jax.eval_shape(self.network.init, jax.random.key(0), self.example_batch())["params"]
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct((seeds, *x.shape), x.dtype), one)
