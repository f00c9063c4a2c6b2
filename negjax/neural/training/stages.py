"""The stages of a run, each of which trains one model, and what their weights start from."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.config import DataSettings, NetworkSettings, TrainingSettings
from negjax.datasets.glove import find_vectors
from negjax.errors import FormatError
from negjax.models.manifest import find_model, read_manifest
from negjax.neural.base import ENCODER, FROZEN_LAYERS, Model
from negjax.neural.data.vectors import Vectors, read_vectors
from negjax.neural.data.vocabulary import UNKNOWN_ID, Vocabulary
from negjax.neural.parallel import Tree
from negjax.neural.pretrained import Pretrained
from negjax.neural.storage import ModelFolder, ParserFolder
from negjax.neural.training.trainer import Member
from negjax.runs.settings import Settings


@dataclass(frozen=True)
class Stage:
    """The training of one model of a run, with its settings.

    The graph parser has one stage, and the two-pass parser has one for each pass.
    """

    name: str  # The name of its subfolders. It is empty if the system always has a single model.
    model_class: type[Model]
    network: NetworkSettings
    training: TrainingSettings

    def new_model(self, sentences: Sequence[Sentence], vectors: Vectors) -> Model:
        """Builds the model for some training sentences.

        Any initial weights are read here too, and discarded. A damaged file is then refused before
        an earlier run in the folder is replaced.
        """
        vocabulary = Vocabulary.empty()
        encoder = None
        labels: tuple[str, ...] = ()
        if self.training.init_from:
            folder = ModelFolder(ParserFolder.find(self.training.init_from).path / self.name)
            initial = folder.load_model(self.model_class)
            folder.load_best(initial)
            vocabulary, vectors, encoder = initial.vocabulary, initial.vectors, initial.encoder
            labels = initial.labels
        elif self.network.encoder:
            pretrained = Pretrained(self.network.encoder)
            pretrained.weights()
            encoder = pretrained.encoder()
        model = self.model_class(
            self.network, vocabulary, vectors, encoder, self.training.precision, labels
        )
        return model.extended(sentences, self.training.min_count, self.training.word_min_count)

    def initial_weights(self, model: Model) -> Tree:
        """Returns the weights that do not start at random, by the name of their module."""
        if self.training.init_from:
            return self._warm_start_weights(model)
        if not model.encoder:
            return {}
        weights = Pretrained(self.network.encoder).weights()
        if not (frozen := self.network.frozen_layers):
            return {ENCODER: weights}
        lower = jax.tree.map(lambda stacked: stacked[:frozen], weights["layers"])
        upper = jax.tree.map(lambda stacked: stacked[frozen:], weights["layers"])
        return {FROZEN_LAYERS: weights | {"layers": lower}, ENCODER: {"layers": upper}}

    def _warm_start_weights(self, model: Model) -> Tree:
        """Returns the weights of `--init_from`. New words get the unknown word's vector."""
        folder = ModelFolder(find_model(self.training.init_from) / self.name)
        # A model that records a chosen seed is whole, and any other is a pass of the one above it.
        is_whole = "chosen_seed" in read_manifest(folder.path)
        parser = ParserFolder(folder.path if is_whole else find_model(self.training.init_from))
        best = folder.load_best(folder.load_model(self.model_class))

        def extend_table(old: np.ndarray, new: jax.ShapeDtypeStruct) -> np.ndarray:
            if old.shape == new.shape:
                return old
            new_rows = np.repeat(old[:, [UNKNOWN_ID]], new.shape[1] - old.shape[1], axis=1)
            return np.concatenate([old, new_rows], axis=1)

        initial = best.for_seed(parser.chosen(best))
        return jax.tree.map(extend_table, initial, model.weight_shapes(1))


def stages_of(settings: Settings) -> list[Stage]:
    """Returns the stages of the neural system that the settings name."""
    return settings.spec.training_class().stages_of(settings)


def load_vectors(settings: DataSettings, sentences: Sequence[Sentence]) -> tuple[Vectors, str]:
    """Returns the word vectors for some training sentences, and a description of them."""
    path, description = find_vectors(settings)
    if path is None:
        return Vectors.none(), description
    forms = {form for sentence in sentences for form in sentence.forms}
    vectors = read_vectors(path, settings.max_vectors, forms | {form.lower() for form in forms})
    known = [form for form in forms if vectors.find_row(form)]
    if not any(character.isalpha() for form in known for character in form):
        examples = ", ".join(repr(word[:20]) for word in vectors.words[:3])
        raise FormatError(
            f"{path}: has a vector for no word of the training data. Its words begin with "
            f"{examples}. Give vectors of plain words in the data's language, or --vectors=none."
        )
    kept = f"{len(vectors.words):,} kept, for {len(known) / len(forms):.0%} of training words"
    return vectors, f"{description} ({kept})"


def new_models(settings: Settings, sentences: Sequence[Sentence]) -> tuple[list[Model], str]:
    """Returns a model for each stage, and a description of their word vectors."""
    if source := settings.training.init_from:
        vectors, description = Vectors.none(), f"those of {source}"
    else:
        vectors, description = load_vectors(settings.data, sentences)
    return [stage.new_model(sentences, vectors) for stage in stages_of(settings)], description


def members_of(stages: Sequence[Stage]) -> list[Member]:
    """Returns the seeds of the same stage of some runs, with a group for each run."""
    settings = [vars(stage.network) | vars(stage.training) for stage in stages]
    differing = [name for name in settings[0] if len({values[name] for values in settings}) > 1]
    return [
        Member(seed, group, {name: settings[group][name] for name in differing})
        for group, stage in enumerate(stages)
        for seed in stage.training.seeds
    ]
