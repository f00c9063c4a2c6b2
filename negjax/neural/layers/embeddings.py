"""Word representations: an embedding for each word type, and one built from characters."""

import jax.numpy as jnp
from flax import linen as nn
from jax import Array
from jax.typing import ArrayLike

from negjax.neural.data.spellings import Spelling
from negjax.neural.data.vocabulary import UNKNOWN_ID
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.lstm import Lstm
from negjax.neural.layers.products import dense
from negjax.neural.layers.recurrence import LstmTuning

# A word's offset from a cue is embedded by its range. The ranges begin at these offsets.
_OFFSET_EDGES = (-16, -8, -4, -2, -1, 0, 1, 2, 3, 5, 9, 17)
NUM_RANGES = len(_OFFSET_EDGES) + 1


def range_of(offsets: ArrayLike) -> Array:
    """Returns the index of the range that each offset is in."""
    return jnp.digitize(offsets, jnp.array(_OFFSET_EDGES))


class TypeEmbedding(nn.Module):
    """An embedding table with type dropout, which drops all occurrences of a type for one step.

    A dropped type gets the unknown word's vector, which is how that vector is trained. With
    `dropped_vector`, it gets a separate learned vector instead.
    """

    types: int
    size: int
    type_dropout: float
    dropped_vector: bool = False

    @nn.compact
    def __call__(self, ids: Array, dropout: Dropout) -> Array:
        """[B, N] -> [B, N, size]."""
        table = self.param("table", nn.initializers.normal(1.0), (self.types, self.size))
        if not self.dropped_vector:
            return table[dropout.types(ids, UNKNOWN_ID, self.type_dropout)]
        dropped = self.param("dropped", nn.initializers.normal(1.0), (self.size,))
        return jnp.where(dropout.kept_types(ids, self.type_dropout)[..., None], table[ids], dropped)


class CharacterEmbedding(nn.Module):
    """A linear map of an LSTM's last state, computed once for each distinct word of a batch."""

    characters: int
    character_size: int
    lstm_size: int
    size: int
    input_dropout: float
    recurrent_dropout: float
    output_dropout: float
    type_dropout: float = 0.0
    dropped_vector: bool = False
    drop_units: bool = False
    convolution: bool = False
    tuning: LstmTuning = LstmTuning()

    @nn.compact
    def __call__(self, spelling: Spelling, dropout: Dropout) -> Array:
        """Embeds each node of a batch from the characters of its word, [B, N, size]."""
        shape = (self.characters, self.character_size)
        inputs = self.param("table", nn.initializers.normal(1.0), shape)[spelling.characters]
        if self.convolution:
            inputs = dense(self.character_size, "convolution")(_windows(inputs, spelling))
        inputs = dropout.features(inputs, spelling.word_of_character, self.input_dropout)
        lstm = Lstm(
            self.lstm_size, self.recurrent_dropout, self.tuning, self.drop_units, name="lstm"
        )
        states = lstm(inputs[None], spelling.continues[None], dropout)
        last = states.reshape(-1, self.lstm_size)[spelling.ends]
        last = dropout.features(last, spelling.words, self.output_dropout)
        vectors = dense(self.size, "output")(last)
        dropped: Array | float = 0.0
        if self.dropped_vector:
            dropped = self.param("dropped", nn.initializers.zeros, (self.size,))
        is_kept = dropout.kept_types(spelling.words, self.type_dropout)
        return jnp.where(is_kept[..., None], vectors, dropped)


def _windows(inputs: Array, spelling: Spelling) -> Array:
    """Concatenates each character with its two neighbours: [T, W, D] -> [T, W, 3D].

    A neighbour beyond either end of the word is all zeros.
    """
    has_previous = (spelling.continues & spelling.is_real)[..., None]
    previous = jnp.roll(inputs, 1, axis=0) * has_previous
    following = jnp.roll(inputs * has_previous, -1, axis=0)
    return jnp.concatenate([previous, inputs, following], axis=-1)
