"""A trained parser as a Flax module with its parameters, for people who analyse or adapt models."""

import functools
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from flax import linen

from negjax import files
from negjax.annotation import graph
from negjax.annotation.needs import as_sentences, check_needs
from negjax.annotation.sentence import Sentence
from negjax.errors import NegjaxError
from negjax.models.manifest import find_model, load_system, pipeline_of
from negjax.neural.data.buckets import prediction_steps, prediction_widths
from negjax.neural.data.corpus import Batch
from negjax.neural.graph_parser import GraphModel
from negjax.neural.hardware import tuning_for
from negjax.neural.predict import NeuralResolver, rows_of
from negjax.spacy_input import annotated

ARC_LABELS = ("none", *graph.LABELS)


class TrainedParser:
    """One seed of a trained neural parser, as a Flax module with its weights.

    Args:
        checkpoint: A training folder, a model folder, or `"bundled"`.
        seed: Which of the run's seeds to open. The default is the one chosen on development data.
        part: `"cues"` or `"scopes"`, to choose one of the two models of a two-pass parser.

    Attributes:
        seed: The seed that is open.
        module: Its Flax (Linen) module. For a graph parser, `module.apply(variables, batch)` gives
            the scores of `arc_scores`, padded to [B, N, N, L]. With `method="hidden_states"` it
            gives the scorer's input, [B, N, D], and with `method="loss"` the training loss, summed
            over the batch. A random key as the next argument turns dropout on.
        params: Its Flax parameters, as nested dictionaries of NumPy arrays.
        vocabulary: For each embedding table, such as `"forms"`, a dictionary from each string to
            its row. Row 0 is for strings that are out of vocabulary, and row 1 is for the root.

    Raises:
        NegjaxError: If the folder holds no neural parser, or the parser has no such seed or part.

    Example:
        >>> from negjax import nn
        >>> parser = nn.TrainedParser("bundled", part="cues")
        >>> row = parser.vocabulary["forms"]["never"]
        >>> parser.params["forms"]["table"][row].ndim
        1
    """

    def __init__(
        self, checkpoint: files.PathLike, *, seed: int | None = None, part: str | None = None
    ) -> None:
        resolver = load_system(checkpoint, ensemble=True)
        if not isinstance(resolver, NeuralResolver):
            raise NegjaxError(
                f"{checkpoint}: this is not a neural parser, so it has no parameters."
            )
        self.seed = resolver.chosen_seed if seed is None else seed
        if self.seed not in resolver.seeds:
            raise NegjaxError(
                f"{checkpoint}: has no seed {seed!r}. Its seeds are {resolver.seeds}."
            )
        parts = resolver.pass_names
        if part not in parts and (part is not None or len(parts) > 1):
            remedy = f"Give one of {parts} as the part." if parts else "Leave out the part."
            raise NegjaxError(f"{checkpoint}: part={part!r} selects none of its models. {remedy}")
        index = parts.index(part) if part else 0
        seed_index = resolver.seeds.index(self.seed)
        self._model = resolver.models[index]
        self._pipeline = pipeline_of(find_model(checkpoint))
        self.module: linen.Module = self._model.network
        self.params: dict[str, Any] = jax.tree.map(
            lambda x: np.array(x[seed_index]), resolver.weights[index]
        )
        self.vocabulary: dict[str, dict[str, int]] = {
            name: {string: table[string] for string in table.strings}
            for name, table in self._model.vocabulary.indexes.items()
            if name in self.params
        }

    @property
    def variables(self) -> dict[str, Any]:
        """The first argument of `module.apply`, which is `{"params": params}`.

        Example:
            >>> from negjax import nn
            >>> list(nn.TrainedParser("bundled", part="cues").variables)
            ['params']
        """
        return {"params": self.params}

    def batch(self, sentences: Iterable[Sentence]) -> Batch:
        """Encodes sentences as the input of `module`, with their negations as the loss's targets.

        Args:
            sentences: Tokenised sentences with what the model needs, such as tags or trees.

        Returns:
            A pytree of arrays with a row for each sentence, padded to the longest. Its `mask`,
            [B, N], is false at padding. The second pass of a two-pass parser has a row for each
            negation. A batch of another shape has to be compiled anew.

        Raises:
            NegjaxError: If there is no row, or a sentence lacks what the model needs.

        Example:
            >>> import negjax
            >>> sentence = negjax.Sentence("1", None, (negjax.Token("No"), negjax.Token("tea")))
            >>> negjax.nn.TrainedParser("bundled", part="cues").batch([sentence]).mask.shape
            (1, 3)
        """
        model = self._model
        rows = self._checked(sentences)
        if not isinstance(model, GraphModel):
            rows = [row for sentence in rows for row in model.rows(sentence, model.settings)]
        if not rows:
            raise NegjaxError("A batch needs a sentence, and for the pass for scopes a negation.")
        corpus = model.encode(rows)
        ids = np.arange(len(rows))
        return corpus.batch(ids, corpus.smallest_shape(ids))

    def _checked(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        sentences = as_sentences(sentences)
        if self._pipeline:
            sentences = annotated(sentences, self._pipeline, self._model.settings.needs)
        check_needs(sentences, self._model.settings.needs)
        self._model.check_tags(sentences)
        return sentences

    def arc_scores(self, sentences: Iterable[Sentence]) -> list[np.ndarray]:
        """Returns a graph parser's biaffine scores, computed from `params` as they now are.

        Args:
            sentences: Tokenised sentences with what the model needs, such as tags or trees.

        Returns:
            For each sentence, an array [N, N, L] indexed `[head, dependent, label]`. Node 0 is the
            root, and node `i + 1` is token `i`. `ARC_LABELS` names the labels. The scores are the
            logits of a softmax over the labels. With `scorer="factorised"`, that softmax leaves
            out label 0, whose score is the log-odds that there is no arc. With `scorer="crf"`, they
            are the logs of marginal probabilities, and a whole-word cue has an `mwc` arc to itself.
            Pairs that can have no arc get scores too, which training never shaped: those with the
            root as the dependent, and with `gold_cues` or the CRF, those whose head is not a cue.

        Raises:
            NegjaxError: If this is not a graph parser, or a sentence lacks what the model needs.
        """
        if not isinstance(self._model, GraphModel):
            raise NegjaxError("Only the graph parser scores arcs. This model labels words.")
        sentences = self._checked(sentences)
        corpus = self._model.encode([self._model.model_input(s) for s in sentences])
        scores = {}
        batch_nodes = tuning_for(jax.default_backend()).prediction_nodes
        widths = prediction_widths(is_costly=bool(self._model.encoder))
        for step in prediction_steps(corpus, 1, batch_nodes, widths):
            batch = corpus.batch(step.ids[0], step.shape)
            batch_scores = np.asarray(self._apply(self.variables, batch))
            for place, row in rows_of(step):
                nodes = len(sentences[row].forms) + 1
                scores[row] = batch_scores[place, :nodes, :nodes].copy()
        return [scores[row] for row in range(len(sentences))]

    @functools.cached_property
    def _apply(self) -> Any:
        return jax.jit(self.module.apply)
