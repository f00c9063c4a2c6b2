"""The graph parser of Kurtz, Oepen and Kuhlmann (2020): its network, loss, encoding and decoding.

A sentence's negations are a graph over its words (section 4.1), and the network scores every label
for every pair of nodes (sections 4.2 and 4.3). `Trunk` in `base.py` applies the BiLSTM
(`layers/lstm.py`) and the graph layers (`layers/graphs.py`). The scorer is in `layers/biaffine.py`,
and the CRF that `--scorer=crf` puts above it in `layers/arc_crf.py`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn
from jax import Array

from negjax.annotation import graph
from negjax.annotation.affixes import Affixes, stem_of
from negjax.annotation.needs import graph_of
from negjax.annotation.sentence import ROOT, Arc, Negation, Sentence
from negjax.config import NetworkSettings
from negjax.neural.base import Average, Decision, NegationModel, Trunk, word_mask
from negjax.neural.data.corpus import Batch, Corpus
from negjax.neural.data.ragged import Graphs
from negjax.neural.layers import arc_crf
from negjax.neural.layers.biaffine import HeadScorer, PairScorer, cross_entropy
from negjax.neural.layers.dropout import Dropout
from negjax.neural.parallel import Tree
from negjax.neural.predict import NeuralResolver

NONE = 0  # The label of a pair of nodes with no arc. Those of `graph.LABELS` follow it.
NUM_LABELS = 1 + len(graph.LABELS)
GOLD_SYNTAX = "gold_syntax"  # The graph that learned syntax is trained on. Only the loss reads it.
_IMPOSSIBLE = -1e9  # It is finite, so that a row of nothing but padding gives no NaN.


# ---- The network and its loss ----


class GraphNetwork(Trunk):
    """Scores every label for every pair of nodes.

    `label_counts` only initialises the scorer's bias. Over 99% of pairs have no arc, and a network
    that is not told so spends its first epochs finding out. `max_cues` is the most cues that a
    sentence has, and only spares the CRF's loss the work for the other heads.
    """

    label_counts: tuple[int, ...] = (1,) * NUM_LABELS
    max_cues: int | None = None

    def __call__(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scores, [B, N, N, L].

        With the factorised scorer, the score of NONE is the log-odds that there is no arc. With
        the CRF, the scores are the logs of marginal probabilities.
        """
        return self.scorer_and_syntax(batch, dropout_key)[0](None)

    @nn.compact
    def scorer_and_syntax(
        self, batch: Batch, dropout_key: Array | None = None
    ) -> tuple[HeadScorer, Array | None]:
        """Returns the scorer, and with learned syntax the heads' log-probabilities, [B, N, N]."""
        dropout = Dropout(dropout_key)
        features, syntax = self._features(batch, dropout)
        return self._scorer(features, batch, dropout), syntax

    @nn.compact
    def hidden_states(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the scorer's input, [B, N, D]: the BiLSTM's states, then any graph features."""
        return self._features(batch, Dropout(dropout_key))[0]

    @nn.nowrap
    def _features(self, batch: Batch, dropout: Dropout) -> tuple[Array, Array | None]:
        states = self.contextualise(batch, dropout)
        graphs = batch.graphs
        syntax = None
        if self.settings.learn_syntax:  # Section 4.3: the adjacency matrix is learned and dense.
            syntax = self._parse_syntax(states, batch, dropout)
            graphs = graphs | {"syntax": jnp.exp(syntax) * word_mask(batch)[:, None]}
        return self.with_graph_features(states, graphs, batch.mask), syntax

    def loss(self, batch: Batch, dropout_key: Array | None = None) -> Array:
        """Returns the loss summed over the arcs, plus that of any learned syntax."""
        scorer, syntax = self.scorer_and_syntax(batch, dropout_key)
        if isinstance(scorer, arc_crf.ArcChains):
            total = self._loss_of_chains(scorer, batch)
        else:
            total = self._loss_of_pairs(scorer(None), batch)
        if syntax is None:
            return total
        return total - self.settings.syntax_weight * jnp.sum(
            syntax, where=batch.graphs[GOLD_SYNTAX]
        )

    @nn.nowrap
    def _loss_of_pairs(self, scores: Array, batch: Batch) -> Array:
        """Returns the cross-entropy, summed over all pairs that may have an arc."""
        if self.settings.scorer == "joint":
            losses = cross_entropy(scores, batch.targets)
        else:
            arc = optax.sigmoid_binary_cross_entropy(scores[..., NONE], batch.targets == NONE)
            label = cross_entropy(scores[..., 1:], batch.targets - 1)
            label_weight = self.settings.interpolation
            losses = (1 - label_weight) * arc + label_weight * label
        return jnp.sum(losses, where=self.candidates(batch))

    @nn.nowrap
    def _loss_of_chains(self, chains: arc_crf.ArcChains, batch: Batch) -> Array:
        """Returns the CRF's loss, summed over the heads that decoding reads if it is right."""
        if self.settings.gold_cues:
            is_head = batch.graphs["cues"][:, ROOT] > 0
        else:
            is_head = (batch.targets[:, ROOT] != NONE) | batch.roots
        max_heads = None if self.max_cues is None else 1 + self.max_cues
        heads = jnp.argsort(~is_head)[:, :max_heads]
        is_real = jnp.take_along_axis(is_head, heads, axis=1)
        return jnp.sum(chains.loss(heads, batch.targets), where=is_real)

    @nn.nowrap
    def probabilities(self, scores: Array) -> Array:
        """Turns each pair's scores into a distribution over labels, [..., L]."""
        if self.settings.scorer != "factorised":
            return jax.nn.softmax(scores)
        none = jax.nn.sigmoid(scores[..., :1])
        return jnp.concatenate([none, (1 - none) * jax.nn.softmax(scores[..., 1:])], axis=-1)

    @nn.nowrap
    def candidates(self, batch: Batch) -> Array:
        """Returns the pairs that may have an arc, [B, N, N].

        With `--gold_cues`, only the cues may be heads.
        """
        heads = batch.graphs["cues"][:, ROOT] if self.settings.gold_cues else batch.mask
        return jnp.logical_and(heads[:, :, None], word_mask(batch)[:, None, :])

    @nn.nowrap
    def _parse_syntax(self, states: Array, batch: Batch, dropout: Dropout) -> Array:
        """Returns a log-softmax over the real nodes as each dependent's head, [B, N, N]."""
        s = self.settings
        scorer = PairScorer(
            size=s.scorer_size,
            prior=(0.0,),
            diagonal=False,
            layer_dropout=s.arc_layer_dropout,
            scorer_dropout=s.arc_scorer_dropout,
            name="syntax",
        )
        scores = scorer(states, batch.sentence_ids, dropout)[..., 0]
        return jax.nn.log_softmax(jnp.where(batch.mask[:, :, None], scores, _IMPOSSIBLE), axis=1)

    @nn.nowrap
    def _scorer(self, features: Array, batch: Batch, dropout: Dropout) -> HeadScorer:
        """Returns the biaffine scorer over the nodes' features, [B, N, D]."""
        s = self.settings

        def biaffine(name: str, prior: list[float], rates: tuple[float, float]) -> HeadScorer:
            scorer = PairScorer(
                size=s.scorer_size,
                prior=tuple(prior),
                diagonal=s.diagonal,
                layer_dropout=rates[0],
                scorer_dropout=rates[1],
                use_bias=s.scorer_bias,
                name=name,
            )
            return scorer.by_heads(features, batch.sentence_ids, dropout)

        log_counts = [math.log(count + 1) for count in self.label_counts]
        label_rates = s.label_layer_dropout, s.label_scorer_dropout
        if s.scorer == "crf":
            arcs = biaffine("labels", list(arc_crf.PRIOR), label_rates)
            states = dropout.features(features, batch.sentence_ids[:, None], s.label_layer_dropout)
            return arc_crf.ArcCrf(name="crf")(arcs, states, word_mask(batch))
        if s.scorer == "joint":  # One softmax covers NONE and the labels.
            prior = [count - log_counts[NONE] for count in log_counts]
            return biaffine("labels", prior, label_rates)
        # The factorised scorer of Dozat and Manning (2018) decides on arcs and labels separately.
        none_odds = log_counts[NONE] - math.log(sum(self.label_counts[1:]) + 1)
        none = biaffine("arcs", [none_odds], (s.arc_layer_dropout, s.arc_scorer_dropout))
        prior = [count - max(log_counts[1:]) for count in log_counts[1:]]
        labels = biaffine("labels", prior, label_rates)
        return lambda heads: jnp.concatenate([none(heads), labels(heads)], axis=-1)


# ---- Encoding: from negations to target labels ----


class ArcCorpus(Corpus):
    """A corpus whose targets are a label for each pair of nodes, [B, N, N].

    A pair without an arc has the label NONE. Given cues are encoded as one more input graph.
    """

    def __init__(
        self, sentences: Sequence[Sentence], settings: NetworkSettings, *inputs: Any
    ) -> None:
        super().__init__(sentences, settings, *inputs)
        self.max_cues = max((len(s.negations or ()) for s in sentences), default=0)
        graphs = self.arrays.graphs
        if settings.gold_cues:
            cues = Graphs.unlabelled(graph.encode(s.cues_only()) for s in sentences)
            graphs = graphs | {"cues": cues}
        if settings.learn_syntax:
            graphs = graphs | {
                GOLD_SYNTAX: Graphs.unlabelled(graph_of(s, "syntax") for s in sentences)
            }
        targets = Graphs.of(_targets(sentence, settings.gold_cues) for sentence in sentences)
        self.arrays = self.arrays._replace(graphs=graphs, targets=targets)

    def label_counts(self, ids: np.ndarray) -> np.ndarray:
        """Counts each label among the pairs that the loss covers in these sentences: [L]."""
        labels = np.concatenate([self.arrays.targets.arcs_of(i) for i in ids])[:, 2]
        counts = np.bincount(labels, minlength=NUM_LABELS)
        heads = self.lengths[ids]
        if cues := self.arrays.graphs.get("cues"):
            heads = np.array([np.sum(cues.arcs_of(i)[:, 0] == ROOT) for i in ids])
        counts[NONE] = np.sum(heads * (self.lengths[ids] - 1)) - len(labels)
        return counts


def _targets(sentence: Sentence, gold_cues: bool) -> list[tuple[int, int, int]]:
    labels = (graph.SCOPE, graph.EVENT) if gold_cues else graph.LABELS
    return [
        (head, dependent, 1 + graph.LABELS.index(label))
        for head, dependent, label in graph.encode(sentence)
        if label in labels
    ]


# ---- Decoding: from label probabilities to negations ----


def choose_labels(
    probabilities: Array,
    candidates: Array,
    gold_cues: bool,
    cue_threshold: float = 0.5,
    roots: Array | None = None,
) -> Array:
    """Labels each pair that is likelier to have an arc than not: [B, H, N, L] -> [B, H, N].

    An arc from the root, which makes a cue, needs a probability above `cue_threshold` instead.
    `roots`, [B, H], says which of the heads are roots. By default, the first is.
    """
    is_root = (np.arange(probabilities.shape[-3]) == ROOT if roots is None else roots)[..., None]
    from_word = [graph.SCOPE, graph.EVENT] + ([] if gold_cues else [graph.MULTIWORD])
    allowed = jnp.where(
        is_root[..., None], np.isin(graph.LABELS, [graph.CUE]), np.isin(graph.LABELS, from_word)
    )
    best = 1 + jnp.argmax(jnp.where(allowed, probabilities[..., 1:], -1), axis=-1)
    has_arc = probabilities[..., NONE] < jnp.where(is_root, 1 - cue_threshold, 0.5)
    return jnp.where(candidates & has_arc, best, NONE).astype(jnp.int8)


def label_by_cue(
    labels_of: Callable[[Array], Array], roots: Array, given_cues: Array | None
) -> Array:
    """Labels the arcs of only those heads that decoding reads, one head of each row at a time.

    They are the `given_cues`, or else the `roots` and the cues that those have arcs to. Both are
    [B, N]. `labels_of` takes a head of each row, [B, 1], and labels its arcs, [B, 1, N]. The result
    is [B, N, N].
    """
    nodes = jnp.arange(roots.shape[1])

    def label_next(state: tuple[Array, Array]) -> tuple[Array, Array]:
        pending, labels = state
        heads = pending.argmax(axis=1, keepdims=True)
        is_head = pending & (nodes == heads)
        own = labels_of(heads)
        new_cues = jnp.any(is_head & roots, axis=1, keepdims=True) & (own[:, 0] != NONE)
        return (pending & ~is_head) | new_cues, jnp.where(is_head[..., None], own, labels)

    first_heads = roots if given_cues is None else given_cues
    no_arcs = jnp.zeros((*roots.shape, len(nodes)), jnp.int8)
    return jax.lax.while_loop(lambda state: state[0].any(), label_next, (first_heads, no_arcs))[1]


def to_sentence(labels: np.ndarray, sentence: Sentence, affixes: Affixes) -> Sentence:
    """Returns the sentence with the negations that its predicted labels, [N, N], encode.

    The network may predict any arcs, so two rules of the corpus are enforced here. The
    stem of an affixal cue is in the scope, and the words of any other cue are not.
    """
    heads, dependents = labels.nonzero()
    pairs = zip(heads.tolist(), dependents.tolist(), strict=True)
    names = [graph.LABELS[label - 1] for label in labels[heads, dependents].tolist()]
    arcs = dict(zip(pairs, names, strict=True))
    for head, (words, is_affixed) in _cues(arcs, sentence, affixes).items():
        if is_affixed:
            arcs[head, head] = graph.EVENT if arcs.get((head, head)) == graph.EVENT else graph.SCOPE
        else:
            arcs |= {(head, word): graph.MULTIWORD for word in words}
    return graph.decode((Arc(*pair, label) for pair, label in arcs.items()), sentence, affixes)


def _cues(
    arcs: dict[tuple[int, int], str], sentence: Sentence, affixes: Affixes
) -> dict[int, tuple[set[int], bool]]:
    """Maps each cue's first node to all of its nodes, and to whether the cue is an affix."""
    forms = sentence.forms
    cues = {}
    if sentence.negations is not None:  # The cues were given.
        for cue in (negation.cue for negation in sentence.negations):
            is_affixed = len(cue) == 1 and stem_of(cue[0], forms[cue[0].token]) is not None
            cues[cue[0].token + 1] = {piece.token + 1 for piece in cue}, is_affixed
        return cues
    for head in (dependent for source, dependent in arcs if source == ROOT):
        words = {d for (h, d), label in arcs.items() if h == head and label == graph.MULTIWORD}
        can_split = affixes.find(head - 1, forms[head - 1]) is not None
        cues[head] = words | {head}, can_split and words <= {head}
    return cues


# ---- The system ----


class GraphModel(NegationModel):
    """The graph parser without its weights. A row of a batch is a sentence."""

    system = "graph_parser"
    network_class = GraphNetwork
    heeds_roots = True

    def for_training(self, corpus: Corpus, ids: np.ndarray) -> tuple[Trunk, int]:
        """Returns a network whose scores start at the labels' frequencies, and the pair count.

        The CRF's loss is instead a sum over sentences.
        """
        if self.settings.scorer == "crf":
            return self.network.clone(max_cues=cast(ArcCorpus, corpus).max_cues), len(ids)
        counts = cast(ArcCorpus, corpus).label_counts(ids)
        return self.network.clone(label_counts=tuple(counts.tolist())), int(counts.sum())

    def encode(self, rows: Sequence[Sentence]) -> ArcCorpus:
        """Encodes sentences as arrays, with their negation graphs as the targets."""
        return ArcCorpus(rows, self.settings, self.vocabulary, self.vectors, self.encoder)

    def predict(self, params: Tree, batch: Batch, average: Average) -> Decision:
        """Chooses each pair's label, [B, N, N]. An ensemble averages the labels' probabilities."""
        s, network = self.settings, self.network
        scorer, _ = cast(Any, network.apply({"params": params}, batch, method="scorer_and_syntax"))
        roots = batch.mask & batch.roots
        sentence_of_node = jnp.cumsum(roots, axis=1)

        def labels_of(heads: Array | None) -> Array:
            def at_heads(by_node: Array) -> Array:
                return by_node if heads is None else jnp.take_along_axis(by_node, heads, axis=1)

            is_own = at_heads(sentence_of_node)[..., None] == sentence_of_node[:, None]
            probabilities = average(network.probabilities(scorer(heads)))
            candidates = is_own & word_mask(batch)[:, None]
            return choose_labels(
                probabilities, candidates, s.gold_cues, s.cue_threshold, at_heads(roots)
            )

        given = jnp.any(batch.graphs["cues"] & roots[..., None], axis=1) if s.gold_cues else None
        if self.scores_by_cue or s.scorer == "crf":  # A CRF for every head takes too much memory.
            return Decision(label_by_cue(labels_of, roots, given))
        return Decision(labels_of(None) * (batch.mask if given is None else given)[..., None])

    def negations(self, decision: Decision, row: Sentence) -> Iterable[Negation]:
        """Decodes one sentence's graph into negations."""
        if row.negations is None and not decision.labels[ROOT].any():
            return ()
        return to_sentence(decision.labels, row, self.vocabulary.affixes).negations or ()


def load(folder: Path, ensemble: bool, precision: str) -> NeuralResolver:
    """Loads a trained graph parser."""
    return NeuralResolver(folder, [GraphModel], ensemble, precision)
