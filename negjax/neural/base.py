"""What the neural parsers share: the trunk of their networks, and a model without its weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jax import Array

from negjax.annotation.needs import check_tag_set
from negjax.annotation.sentence import Negation, Sentence, Token
from negjax.config import NetworkSettings
from negjax.errors import SettingsError
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.data.vectors import Vectors
from negjax.neural.data.vocabulary import Index, Vocabulary
from negjax.neural.layers.dropout import Dropout
from negjax.neural.layers.embeddings import CharacterEmbedding, TypeEmbedding
from negjax.neural.layers.graphs import build_graph_layer, registered_layers
from negjax.neural.layers.lstm import BiLstm
from negjax.neural.layers.recurrence import LstmTuning
from negjax.neural.layers.transformer import Architecture, Transformer
from negjax.neural.parallel import Tree
from negjax.neural.pretrained import Encoder
from negjax.scoring.report import MEASURES

# The names of the pretrained encoder among a network's parameters. With `--frozen_layers`, its
# lower layers are a module of their own, so that no gradient is computed for them.
ENCODER, FROZEN_LAYERS = "encoder", "frozen_layers"
_weight_shapes: dict[object, Tree] = {}  # By `Model.signature`, since finding them takes a trace.


def split_frozen(settings: NetworkSettings, params: Tree) -> tuple[Tree, Tree]:
    """Splits weights into the modules that training changes, and those that it does not."""
    is_frozen = {FROZEN_LAYERS: True, ENCODER: not settings.finetune}
    trained = {name: module for name, module in params.items() if not is_frozen.get(name)}
    return trained, {name: module for name, module in params.items() if is_frozen.get(name)}


def word_mask(batch: Batch) -> Array:
    """Returns the nodes that are neither the root nor padding, [B, N]."""
    return jnp.logical_and(batch.mask, ~batch.roots)


class Trunk(nn.Module):
    """The base class of every network. It computes a state for each node of a batch.

    The embeddings and any pretrained encoder's output are concatenated, and go through the BiLSTM
    and then the graph layers. A subclass defines `__call__(batch, dropout_key)`, which returns its
    scores, and `loss`. `Batch` is in `data/corpus.py`.
    """

    settings: NetworkSettings
    indexes: Mapping[str, Index]
    architecture: Architecture | None = None
    lstm_tuning: LstmTuning = LstmTuning()
    labels: tuple[str, ...] = ()

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the loss, summed over the batch."""
        raise NotImplementedError

    @nn.nowrap
    def contextualise(
        self,
        batch: Batch,
        dropout: Dropout,
        extra_inputs: Sequence[Array] = (),
        encoder_cue_embedding: Array | None = None,
    ) -> Array:
        """Returns the states before any graph layer, [B, N, D].

        `extra_inputs` are concatenated to the embeddings. `encoder_cue_embedding` is added to the
        input of the encoder, above any frozen layers. Both have a vector for each node.
        """
        s = self.settings
        inputs = [*self._embed(batch, dropout), *extra_inputs]
        if self.architecture:
            inputs.append(
                self._run_encoder(self.architecture, batch, dropout, encoder_cue_embedding)
            )
        states = jnp.concatenate(inputs, axis=-1)
        if not s.lstm_layers:
            return states
        lstm = BiLstm(
            layers=s.lstm_layers,
            size=s.lstm_size,
            input_dropout=s.lstm_input_dropout,
            recurrent_dropout=s.lstm_recurrent_dropout,
            tuning=self.lstm_tuning,
            drop_units=s.recurrent_dropout_mask == "units",
            name="lstm",
        )
        return lstm(states, batch.mask, batch.sentence_ids, dropout, starts=batch.roots)

    @nn.nowrap
    def with_graph_features(self, states: Array, graphs: Mapping[str, Array], mask: Array) -> Array:
        """Concatenates the graph layers' outputs to the states. Each graph is [B, N, N]."""
        features = [states]
        # Syntax and semantics share one layer, and their outputs are added, as in the paper. Given
        # cues get a second layer, so that the scorer can tell them from the syntax.
        for name, kinds in (("graphs", ("syntax", "semantics")), ("cues", ("cues",))):
            if matrices := [graphs[kind].astype(states.dtype) for kind in kinds if kind in graphs]:
                layer = build_graph_layer(self.settings, name)
                outputs = [layer(arcs, states, mask) for arcs in matrices]
                if outputs[0].shape[:-1] != mask.shape:
                    raise SettingsError(
                        f"The graph layer {self.settings.graph_layer!r} returned the shape "
                        f"{outputs[0].shape} for states of the shape {states.shape}. It must "
                        "return [sentences, nodes, any width]."
                    )
                features.append(sum(outputs[1:], outputs[0]))
        return jnp.concatenate(features, axis=-1)

    @nn.nowrap
    def _embed(self, batch: Batch, dropout: Dropout) -> list[Array]:
        """Returns the learned embeddings and then the frozen word vectors, each [B, N, D]."""
        s = self.settings
        embeddings = []
        for name, ids in sorted(batch.columns.items()):
            types = len(self.indexes[name])
            embedding = TypeEmbedding(
                types, s.embedding_size, s.embedding_dropout, s.dropped_vector, name=name
            )
            embeddings.append(embedding(ids, dropout))
        if s.characters:
            characters = CharacterEmbedding(
                characters=len(self.indexes["characters"]),
                character_size=s.char_embedding_size,
                lstm_size=s.char_lstm_size,
                size=s.embedding_size,
                input_dropout=s.char_input_dropout,
                recurrent_dropout=s.char_recurrent_dropout,
                output_dropout=s.char_output_dropout,
                type_dropout=s.char_type_dropout,
                dropped_vector=s.dropped_vector,
                drop_units=s.recurrent_dropout_mask == "units",
                convolution=s.char_convolution,
                tuning=self.lstm_tuning,
                name="characters",
            )
            embeddings.append(characters(batch.spelling, dropout))
        return embeddings if batch.vectors is None else [*embeddings, batch.vectors]

    @nn.nowrap
    def _run_encoder(
        self,
        architecture: Architecture,
        batch: Batch,
        dropout: Dropout,
        cue_embedding: Array | None,
    ) -> Array:
        """Runs the pretrained encoder, and gives each node the mean of its subwords' states."""
        vectors, mask, nodes, pooling_weights = batch.subwords
        rows, windows, length = mask.shape
        node_of_subword = jax.nn.one_hot(nodes, batch.mask.shape[1], dtype=vectors.dtype)
        # A sentence that is too long for the encoder is read in several windows. The first has the
        # sentence's id, so that its dropout is the same in any bucket.
        window_ids = batch.sentence_ids[:, None] + jnp.arange(windows) * 1_000_003
        mask, window_ids = mask.reshape(-1, length), window_ids.ravel()
        states = vectors.reshape(rows * windows, length, -1)
        if frozen := self.settings.frozen_layers:
            lower = Transformer(architecture, rate=0.0, stop=frozen, name=FROZEN_LAYERS)
            states = lower(states, mask, window_ids, dropout)
        if cue_embedding is not None:
            marks = jnp.einsum("bwpn,bnf->bwpf", node_of_subword, cue_embedding)
            states += marks.reshape(states.shape)
        upper = Transformer(architecture, self.settings.encoder_dropout, start=frozen, name=ENCODER)
        states = upper(states, mask, window_ids, dropout)
        pooling = node_of_subword * pooling_weights[..., None]
        return jnp.einsum("bwpn,bwpf->bnf", pooling, states.reshape(vectors.shape))


Average = Callable[[Array], Array]  # In an ensemble it takes the mean over the seeds.


class Decision(NamedTuple):
    """The predicted labels of a batch or a row, in the compact form that the host fetches."""

    labels: Any  # One byte for each node, or for each pair of nodes.
    scores: Any = None  # Any numbers that decoding needs too, such as probabilities.

    def at(self, seed: int, row: int) -> "Decision":
        """Returns one seed's decision for one row, from the decisions of a batch, [S, B, ...]."""
        scores = None if self.scores is None else self.scores[seed, row]
        return Decision(self.labels[seed, row], scores)

    def of_nodes(self, nodes: slice) -> "Decision":
        """Returns the decision for one sentence, from that for a packed row."""
        scores = None if self.scores is None else self.scores[nodes]
        return Decision(self.labels[(nodes,) * self.labels.ndim], scores)


@dataclass(frozen=True)
class Model(ABC):
    """A model without its weights: settings, vocabulary, encoding and decoding.

    A *row* is what one row of a batch holds. It is usually a sentence, but the scope model has a
    row for each cue of a sentence.
    """

    settings: NetworkSettings
    vocabulary: Vocabulary
    vectors: Vectors
    encoder: Encoder | None = None
    precision: str = "native"  # The value of `--precision` with which it predicts.
    labels: tuple[str, ...] = ()  # What it chooses among, unless its decoding alone defines that.
    # These two change only the speed, and are not stored. `Tuning` describes them.
    lstm_tuning: LstmTuning = LstmTuning()
    scores_by_cue: bool = False

    system: ClassVar[str]  # The `system` in its manifest.
    network_class: ClassVar[type[Trunk]]
    heeds_roots: ClassVar[bool] = False  # Whether all that it adds to the trunk suits `can_pack`.

    def __post_init__(self) -> None:
        s = self.settings
        if not (s.forms or s.lemmas or s.tags or s.characters or self.vectors.words or s.encoder):
            raise SettingsError(
                "The network has no input. Turn on --forms, --lemmas, --tags, --characters, "
                "--vectors or --encoder."
            )
        if self.encoder and s.frozen_layers >= (layers := self.encoder.architecture.layers):
            raise SettingsError(
                f"{s.encoder} has {layers} layers, so {s.frozen_layers} of them cannot be frozen. "
                "Freeze fewer, or all of them with --nofinetune."
            )

    def extended(
        self, sentences: Sequence[Sentence], min_count: int, word_min_count: int = 1
    ) -> Self:
        """Returns this model with its vocabulary extended by some training sentences."""
        # A word that no step sees would keep its random vector. It is better off as unknown.
        seen = [sentence for sentence in sentences if self.rows(sentence, self.settings)]
        vocabulary = self.vocabulary.extended(
            seen,
            min_count,
            word_min_count,
            self.settings.merge_numbers,
            sentences,
            self.settings.upos,
        )
        if self.settings.cue_lexicon:
            vocabulary = vocabulary.with_cues_of(sentences)
        return replace(self, vocabulary=vocabulary)

    @staticmethod
    def rows(sentence: Sentence, settings: NetworkSettings) -> list[Sentence]:
        """Returns a sentence's rows. With gold cues, a sentence that has no cue needs none."""
        return [sentence] if sentence.negations or not settings.gold_cues else []

    @property
    def can_pack(self) -> bool:
        """Whether `predict` keeps apart the sentences of a row that has several `Batch.roots`.

        An encoder, learned syntax and most graph layers would attend across them, and so would the
        distance to a cue and the CRF over arcs.
        """
        s = self.settings
        looks_across = s.encoder or s.learn_syntax or s.distance_to_cue or s.scorer == "crf"
        return self.heeds_roots and not looks_across and s.graph_layer in ("gcn", "sumoh")

    @property
    def network(self) -> Trunk:
        """The network, ready to be applied to weights."""
        architecture = self.encoder.architecture if self.encoder else None
        indexes = self.vocabulary.indexes
        return self.network_class(
            self.settings, indexes, architecture, self.lstm_tuning, self.labels
        )

    @property
    def signature(self) -> tuple[object, ...]:
        """All that the network's compiled programs depend on, besides their arguments."""
        sizes = tuple((name, len(index)) for name, index in self.vocabulary.indexes.items())
        encoder = self.encoder.architecture if self.encoder else None
        layer = registered_layers.get(self.settings.graph_layer)
        inputs = sizes, self.vectors.table.shape, encoder
        return type(self), self.settings, inputs, layer, self.precision, self.labels

    def for_training(self, corpus: Corpus, ids: np.ndarray) -> tuple[Trunk, int]:
        """Returns the network to train, and how many items its loss sums over in these rows."""
        return self.network, len(ids)

    def check_tags(self, sentences: Sequence[Sentence]) -> None:
        """Refuses sentences whose tags are of another set than the model has learned."""
        if self.settings.tags:
            check_tag_set(sentences, self.vocabulary.indexes["tags"].strings, self.settings.upos)

    def model_input(self, sentence: Sentence) -> Sentence:
        """Returns the sentence without the annotation that the model is meant to predict."""
        return sentence.cues_only() if self.settings.gold_cues else sentence.unannotated()

    @abstractmethod
    def encode(self, rows: Sequence[Sentence]) -> Corpus:
        """Encodes rows as arrays."""

    def predict(self, params: Tree, batch: Batch, average: Average) -> Decision:
        """Runs the network on the device, and decides on the `average` of its outputs."""
        outputs: Any = self.network.apply({"params": params}, batch)
        return self.decide(average(outputs), batch)

    def decide(self, outputs: Array, batch: Batch) -> Decision:
        """Chooses the labels from the network's outputs, [B, ...], for `predict`."""
        raise NotImplementedError

    @abstractmethod
    def decode(self, decision: Decision, row: Sentence) -> Any:
        """Returns what has been found in one row, for `annotate`. This runs on the host."""

    @abstractmethod
    def annotate(self, sentence: Sentence, decoded: Sequence[Any]) -> Sentence:
        """Returns a sentence with what `decode` has found in each of its rows."""

    def example_batch(self) -> Batch:
        """Returns the smallest batch, which is enough to give the weights their shapes."""
        corpus = self.encode([Sentence("example", None, (Token("a"),))])
        ids = np.array([0])
        return corpus.batch(ids, corpus.smallest_shape(ids))

    def weight_shapes(self, seeds: int) -> Tree:
        """Returns the shapes of the weights of so many seeds, [S, ...], without computing any."""
        if (one := _weight_shapes.get(signature := self.signature)) is None:
            with jax.enable_x64(False):
                shapes = jax.eval_shape(self.network.init, jax.random.key(0), self.example_batch())
            one = _weight_shapes[signature] = shapes["params"]
        return jax.tree.map(lambda x: jax.ShapeDtypeStruct((seeds, *x.shape), x.dtype), one)


class NegationModel(Model):
    """A model that finds negations, or a part of them."""

    # The development measures that each epoch reports. The last one chooses the best epoch, unless
    # `--select_by=arcs` and "arcs" is among them.
    dev_measures: ClassVar[tuple[str, ...]] = ("arcs", *MEASURES)

    @abstractmethod
    def negations(self, decision: Decision, row: Sentence) -> Iterable[Negation]:
        """Decodes one row's labels into negations."""

    def decode(self, decision: Decision, row: Sentence) -> list[Negation]:
        """Returns those of a row's negations that any lexicon of cues allows."""
        negations = self.negations(decision, row)
        if self.settings.cue_lexicon and not self.settings.gold_cues:
            return [x for x in negations if self.vocabulary.may_begin_cue(x.cue[0], row.forms)]
        return list(negations)

    def annotate(self, sentence: Sentence, decoded: Sequence[list[Negation]]) -> Sentence:
        """Returns a sentence with the negations of its rows."""
        return sentence.with_negations(negation for row in decoded for negation in row)
