"""Word representations: learned by type, and built from characters."""

from flax import linen as nn
from jax import Array

from negjax.neural.data.spellings import Spelling
from negjax.neural.data.vocabulary import UNKNOWN_ID
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.lstm import Lstm


class TypeEmbedding(nn.Module):
    """An embedding that hides whole types for a step, which trains the unknown word's vector."""

    types: int
    size: int
    type_dropout: float

    @nn.compact
    def __call__(self, ids: Array, dropout: Dropout) -> Array:
        """[B, N] -> [B, N, size]."""
        ids = dropout.types(ids, UNKNOWN_ID, self.type_dropout)
        return self.param("table", nn.initializers.normal(1.0), (self.types, self.size))[ids]


class CharacterEmbedding(nn.Module):
    """A linear map of an LSTM's last state, computed once for each distinct word of a batch."""

    characters: int
    character_size: int
    lstm_size: int
    size: int
    input_dropout: float
    recurrent_dropout: float
    output_dropout: float
    unroll: int = 1

    @nn.compact
    def __call__(self, spelling: Spelling, dropout: Dropout) -> Array:
        """The spelling of [B, N] nodes -> [B, N, size]."""
        shape = (self.characters, self.character_size)
        inputs = self.param("table", nn.initializers.normal(1.0), shape)[spelling.characters]
        inputs = dropout.features(inputs, spelling.owners, self.input_dropout)
        lstm = Lstm(self.lstm_size, self.recurrent_dropout, self.unroll, name="lstm")
        states = lstm(inputs[None], spelling.continues[None], dropout)
        last = states.reshape(-1, self.lstm_size)[spelling.ends]
        last = dropout.features(last, spelling.words, self.output_dropout)
        return nn.Dense(self.size, name="output")(last)
