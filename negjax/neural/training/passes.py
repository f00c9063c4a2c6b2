"""The models that a run trains, one after the other, and the settings of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings, NetworkSettings, Settings, TrainingSettings
from negjax.datasets.glove import find_vectors
from negjax.neural.data.vectors import Vectors, read_vectors
from negjax.neural.data.vocabulary import Vocabulary
from negjax.neural.encoders.pretrained import Pretrained
from negjax.neural.models.base import Model
from negjax.neural.models.cues import CueModel
from negjax.neural.models.graph import GraphModel
from negjax.neural.models.scopes import ScopeModel
from negjax.neural.networks.trunk import ENCODER
from negjax.neural.parallel import Tree
from negjax.neural.training.initial import initial_folder, initial_weights


@dataclass(frozen=True)
class Pass:
    """One model of a run. `name` is its subfolder, which the graph parser does without."""

    name: str
    kind: type[Model]
    network: NetworkSettings
    training: TrainingSettings

    def new_model(self, sentences: Sequence[Sentence], vectors: Vectors) -> Model:
        """The model for some training sentences."""
        vocabulary, encoder = Vocabulary.empty(), None
        if self.training.init_from:
            folder = initial_folder(self.training.init_from, self.name)
            known = folder.load_model()
            folder.load_best(known)  # What is damaged is refused before anything is replaced.
            vocabulary, vectors, encoder = known.vocabulary, known.vectors, known.encoder
        elif self.network.encoder:
            pretrained = Pretrained(self.network.encoder)
            pretrained.weights()  # Likewise.
            encoder = pretrained.encoder()
        model = self.kind(self.network, vocabulary, vectors, encoder)
        return model.extended(sentences, self.training.min_count, self.training.word_min_count)

    def first_weights(self, model: Model) -> Tree:
        """Those of a model's weights that do not start at random, by the name of their module."""
        if self.training.init_from:
            return initial_weights(self.training.init_from, self.name, model)
        return {ENCODER: Pretrained(self.network.encoder).weights()} if model.encoder else {}


def passes_of(settings: Settings) -> list[Pass]:
    """Pass two learns from gold cues, so it is the same with and without `--gold_cues`."""
    network, training, own = settings.network, settings.training, settings.two_pass
    if not settings.is_two_pass:
        return [Pass("", GraphModel, network, training)]
    every_row = replace(training, unnegated_share=1.0)
    scopes = Pass("scopes", ScopeModel, replace(network, gold_cues=True), every_row)
    if network.gold_cues:
        return [scopes]
    cue_network = replace(
        network,
        forms=True,
        encoder=own.cue_encoder,
        lstm_layers=1,
        lstm_size=own.cue_lstm_size,
        syntax=False,
        semantics=False,
    )
    cue_training = replace(
        training,
        epochs=own.cue_epochs,
        learning_rate=own.cue_learning_rate,
        encoder_learning_rate=own.cue_encoder_learning_rate,
    )
    return [Pass("cues", CueModel, cue_network, cue_training), scopes]


def load_vectors(settings: DataSettings, sentences: Sequence[Sentence]) -> tuple[Vectors, str]:
    """The word vectors for some training sentences, and a description of them."""
    path, description = find_vectors(settings)
    if path is None:
        return Vectors.none(), description
    forms = {form for sentence in sentences for form in sentence.forms}
    vectors = read_vectors(path, settings.max_vectors, forms | {form.lower() for form in forms})
    known = sum(vectors.own_row(form) > 0 for form in forms)
    kept = f"{len(vectors.words):,} kept, for {known / len(forms):.0%} of training words"
    return vectors, f"{description} ({kept})"


def new_models(settings: Settings, sentences: Sequence[Sentence]) -> tuple[list[Model], str]:
    """A model for each pass, and a description of their word vectors."""
    if source := settings.training.init_from:
        vectors, description = Vectors.none(), f"those of {source}"
    else:
        vectors, description = load_vectors(settings.data, sentences)
    return [own.new_model(sentences, vectors) for own in passes_of(settings)], description
