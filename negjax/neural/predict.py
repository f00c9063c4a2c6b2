"""Prediction: `Predictor` runs one model, and `NeuralResolver` runs a whole saved parser.

A *row* is one item of a batch (see `Model` in `base.py`). *Placed* weights are on the devices (see
`parallel.py`).
"""

import copy
import functools
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from negjax.annotation.needs import as_sentences, check_needs
from negjax.annotation.sentence import Sentence
from negjax.models.manifest import check_seed
from negjax.neural import parallel
from negjax.neural.base import Decision, Model, split_frozen
from negjax.neural.data.buckets import (
    PACKED_WIDTHS,
    Step,
    pack_sentences,
    prediction_steps,
    prediction_widths,
)
from negjax.neural.data.corpus import NO_SENTENCE, Batch, Corpus, Shape, is_packed
from negjax.neural.forked import SubprocessProxy, jax_may_hang
from negjax.neural.hardware import explaining_out_of_memory, start_jax_without_reserving_memory
from negjax.neural.layers.graphs import registered_layers
from negjax.neural.layers.products import precision_scope
from negjax.neural.parallel import Compilation, Program, Tree
from negjax.neural.storage import ParserFolder, usable_seeds
from negjax.progress import progress_bar
from negjax.streams import duplicate, groups

_TOKENS_PER_BATCH = 30_000
_OUT_OF_MEMORY = (
    "Free some of it, leave out --ensemble, or set JAX_PLATFORMS=cpu to predict on the CPU."
)


class EncodedInput(NamedTuple):
    """Sentences that have been encoded and batched once, for prediction with any weights."""

    sentences: list[Sentence]
    rows: list[Sentence]
    rows_by_sentence: list[range]
    packs: list[list[int]]  # The rows that make up each item of the corpus.
    corpus: Corpus
    steps: list[Step]


class Predictor:
    """Compiles and runs one model. With `ensemble`, the seeds' outputs are averaged."""

    def __init__(self, model: Model, devices: parallel.Devices, ensemble: bool = False) -> None:
        precision = devices.precision_for(model.precision)
        self.model = replace(
            model,
            precision=precision,
            lstm_tuning=devices.tuning.lstm,
            scores_by_cue=devices.tuning.scores_by_cue,
        )
        self.devices = devices
        self._ensemble = ensemble
        self._signature = self.model.signature
        self._shapes: set[Shape] = set()  # Those that `prepare` has planned.

    def prepare(self, sentences: Sequence[Sentence], pack: bool = False) -> EncodedInput:
        """Removes the annotation that is to be predicted, and encodes and batches sentences.

        With `pack`, several rows lie end to end in one of a batch, if the model allows that.
        """
        model = self.model
        devices = self.devices
        inputs = [model.model_input(sentence) for sentence in sentences]
        rows: list[Sentence] = []
        rows_by_sentence = []
        for sentence in inputs:
            first = len(rows)
            rows += model.rows(sentence, model.settings)
            rows_by_sentence.append(range(first, len(rows)))
        if pack and model.can_pack and rows:
            packs = pack_sentences([len(row.forms) + 1 for row in rows])
            corpus = model.encode([rows[row] for members in packs for row in members])
            corpus.pack(list(map(len, packs)))
            # One short sentence is answered sooner in a narrower row.
            widths = PACKED_WIDTHS if len(packs) > 1 else (PACKED_WIDTHS[0] // 2, *PACKED_WIDTHS)
        else:
            packs = [[row] for row in range(len(rows))]
            corpus = model.encode(rows)
            widths = prediction_widths(is_costly=bool(model.encoder))
        nodes = devices.tuning.prediction_nodes
        steps = prediction_steps(corpus, devices.shards, nodes, widths, tuple(self._shapes))
        self._shapes.update(step.shape for step in steps)
        return EncodedInput(inputs, rows, rows_by_sentence, packs, corpus, steps)

    def place(self, params: Tree) -> Tree:
        """Copies weights, [S, ...], to the devices. The seeds share one copy of frozen ones."""
        trained, frozen = split_frozen(self.model.settings, params)
        return self.devices.place(trained | jax.tree.map(lambda leaf: leaf[:1], frozen))

    def batch(self, encoded: EncodedInput, step: Step) -> Batch:
        """Gathers, on the host, the batches that this host's devices take at a step."""
        ids = self.devices.local(np.tile(step.ids, (self.devices.groups, 1)))
        return parallel.load_batches(encoded.corpus, ids, step.shape)

    def as_ensemble(self) -> "Predictor":
        """Returns a predictor that averages the seeds' outputs, and runs the same programs."""
        ensemble = Predictor(self.model, self.devices, ensemble=True)
        ensemble._shapes = self._shapes
        return ensemble

    def decide(self, params: Tree, shape: Shape, batch: Batch) -> Decision:
        """Dispatches the network on a placed batch, and returns each seed's placed `Decision`.

        In an ensemble, every seed gets the decision of the ensemble.
        """
        program = self._program(params, shape, is_packed(batch))
        return program(params, batch, self._placed_is_ensemble)

    def compilations(self, params: Tree, encoded: EncodedInput) -> Iterator[Compilation]:
        """Yields the programs that this input needs and that are not compiled yet."""
        for shape, step in {step.shape: step for step in encoded.steps}.items():
            program = self._program(params, shape, is_packed(encoded.corpus.arrays))
            if not program.compiled:
                yield program, (params, self.batch(encoded, step), np.array([self._ensemble]))

    def predict(self, params: Tree, encoded: EncodedInput) -> list[list[Sentence]]:
        """Returns a list of predicted sentences for each seed, or one list for the ensemble."""
        return self._start(params, encoded)()

    def stream(
        self, params: Tree, batches: Iterable[Sequence[Sentence]]
    ) -> Iterator[list[Sentence]]:
        """Yields the prediction for each batch, by one seed or an ensemble.

        The devices work on each batch while the host decodes the one before it, the caller uses
        that, and the next is read and encoded.
        """
        started: deque[Callable[[], list[list[Sentence]]]] = deque()
        for sentences in batches:
            started.append(self._start(params, self.prepare(sentences, pack=True)))
            if len(started) > 1:
                yield started.popleft()()[0]
        if started:
            yield started.pop()()[0]

    def _start(self, params: Tree, encoded: EncodedInput) -> Callable[[], list[list[Sentence]]]:
        """Dispatches every step, and returns the function that waits for them and decodes them."""
        decisions: list[Decision] = []

        def dispatch(done: int = 0, total: int = 0) -> None:
            for step in encoded.steps[len(decisions) :]:
                program = self._program(params, step.shape, is_packed(encoded.corpus.arrays))
                if done < total and not program.compiled:
                    break
                batch = self.devices.send(self.batch(encoded, step))
                decisions.append(self.decide(params, step.shape, batch))

        def finish() -> list[list[Sentence]]:
            count = 1 if self._ensemble else self.devices.count_seeds(params)
            fetched = map(self.devices.fetch_sharded, progress_bar("batches", decisions))
            return self.decode(encoded, fetched, count)

        # The steps of the first shapes run while the later shapes are traced.
        parallel.compile_all(self.compilations(params, encoded), report=dispatch)
        dispatch()
        return finish

    def decode(
        self, encoded: EncodedInput, by_step: Iterable[Decision], count: int
    ) -> list[list[Sentence]]:
        """Turns each step's fetched decisions into the sentences of the first `count` seeds."""
        decoded_by_seed: list[dict[int, Any]] = [{} for _ in range(count)]
        can_pack = self.model.can_pack
        for step, decisions in zip(encoded.steps, by_step, strict=True):
            for position, item in rows_of(step):
                for seed, by_row in enumerate(decoded_by_seed):
                    decision = decisions.at(seed, position)
                    start = 0
                    for row in encoded.packs[item]:
                        nodes = slice(start, start + len(encoded.rows[row].forms) + 1)
                        start = nodes.stop
                        own = decision.of_nodes(nodes) if can_pack else decision
                        by_row[row] = self.model.decode(own, encoded.rows[row])
        return [self._join_rows(encoded, by_row) for by_row in decoded_by_seed]

    def _join_rows(self, encoded: EncodedInput, by_row: dict[int, Any]) -> list[Sentence]:
        return [
            self.model.annotate(sentence, [by_row[row] for row in rows])
            for sentence, rows in zip(encoded.sentences, encoded.rows_by_sentence, strict=True)
        ]

    @functools.cached_property
    def _placed_is_ensemble(self) -> jax.Array:
        return self.devices.broadcast(np.array(self._ensemble))

    def _program(self, params: Tree, shape: Shape, packed: bool) -> Program:
        key = self._signature, shape, packed, parallel.seeds_per_device(params)
        return self.devices.cached(key, lambda: self.devices.program(self._decide))

    def _decide(self, params: Tree, batch: Batch, is_ensemble: jax.Array) -> Decision:
        has_several_seeds = any(len(leaf) > 1 for leaf in jax.tree.leaves(params))

        def average(outputs: jax.Array) -> jax.Array:
            if not has_several_seeds:
                return outputs
            return jnp.where(is_ensemble, parallel.mean_over_seeds(outputs), outputs)

        with precision_scope(self.model.precision):
            return parallel.over_seeds(self.model.predict)(params, batch=batch, average=average)


def rows_of(step: Step) -> list[tuple[int, int]]:
    """Returns (position in the fetched decisions, row id) for each row that is not padding."""
    rows = step.ids.ravel().tolist()
    return [(position, row) for position, row in enumerate(rows) if row != NO_SENTENCE]


class NeuralResolver:
    """A saved parser, with the seed chosen on development data or with all seeds as an ensemble."""

    _proxy: SubprocessProxy | None = None

    def __init__(
        self, path: Path, model_classes: Sequence[type[Model]], ensemble: bool, precision: str
    ) -> None:
        parser = ParserFolder(path)
        # Another process that gets this resolver needs any registered layer that the model uses.
        names = parser.graph_layers() & registered_layers.keys()
        graph_layers = {name: registered_layers[name] for name in names}
        if jax_may_hang():
            arguments = path, model_classes, ensemble, precision
            self._proxy = _start_proxy(_load, graph_layers, *arguments)
            vars(self).update(self._proxy.call("__getstate__"))
            return
        start_jax_without_reserving_memory()
        self._graph_layers = graph_layers
        self.needs = parser.needs
        self.pass_names = [folder.path.name for folder in parser.passes if folder.path != path]
        self._ensemble = ensemble
        self._precision = precision
        self.models = [folder.load_model(*model_classes) for folder in parser.passes]
        best = [f.load_best(model) for f, model in zip(parser.passes, self.models, strict=True)]
        chosen = parser.chosen(best[-1])
        # Each pass's weights are [S, ...], for the seeds that are in use.
        indexes = usable_seeds(best) if ensemble else [chosen]
        self.weights = [own.select(indexes).params for own in best]
        self.chosen_seed = best[-1].choices[chosen].seed
        self.seeds = [best[-1].choices[index].seed for index in indexes]

    def of_seed(self, seed: int) -> "NeuralResolver":
        """Returns a resolver for one of the seeds of this ensemble."""
        check_seed(seed, self.seeds)
        index = self.seeds.index(seed)
        alone = copy.copy(self)
        alone.weights = jax.tree.map(lambda leaf: leaf[[index]], self.weights)
        alone.seeds = [seed]
        alone._ensemble = False
        return alone

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_passes", "_proxy")}

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Returns the sentences with predicted negations in place of any that they had."""
        sentences = self._checked(as_sentences(sentences))
        if jax_may_hang():
            if not (self._proxy and self._proxy.is_usable):
                self._proxy = _start_proxy(copy.copy, self)
            return self._proxy.call("resolve", sentences)
        batches = groups(sentences, lambda sentence: len(sentence.forms), _TOKENS_PER_BATCH)
        resolved = itertools.chain.from_iterable(self._stream(batches))
        return list(progress_bar("sentences", resolved, total=len(sentences)))

    def resolve_batches(self, batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        """Lazily resolves each batch. The network works on the next while the caller has this."""
        if jax_may_hang():
            return map(self.resolve, batches)
        return self._stream(map(self._checked, batches))

    def _checked(self, sentences: list[Sentence]) -> list[Sentence]:
        check_needs(sentences, self.needs)
        for model in self.models:
            model.check_tags(sentences)
        return sentences

    def _stream(self, batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        with explaining_out_of_memory(_OUT_OF_MEMORY):
            (first, params), *later = self._passes
            yield from apply_later_passes(first.stream(params, batches), later)

    @functools.cached_property
    def _passes(self) -> list[tuple[Predictor, Tree]]:
        # An unpickled resolver has done neither of these two things yet.
        start_jax_without_reserving_memory()
        registered_layers.update(self._graph_layers | registered_layers)
        devices = parallel.Devices()
        passes = []
        for model, weights in zip(self.models, self.weights, strict=True):
            # For a model that was scored in bfloat16, `auto` leaves the choice to the hardware.
            keeps_own = self._precision == "auto" and model.precision != "bfloat16"
            precision = model.precision if keeps_own else self._precision
            predictor = Predictor(replace(model, precision=precision), devices, self._ensemble)
            passes.append((predictor, predictor.place(weights)))
        return passes


def _start_proxy(build: Callable[..., NeuralResolver], *arguments: Any) -> SubprocessProxy:
    """Starts a subprocess that may use the same platforms as this process."""
    platforms = jax.config.values["jax_platforms"] or ""
    return SubprocessProxy(build, *arguments, environment={"JAX_PLATFORMS": platforms})


def _load(graph_layers: dict[str, Any], *arguments: Any) -> NeuralResolver:
    """Loads a resolver in a subprocess, which knows only the graph layers that it is given."""
    registered_layers.update(graph_layers)
    return NeuralResolver(*arguments)


def apply_later_passes(
    batches: Iterable[list[Sentence]], passes: Sequence[tuple[Predictor, Tree]]
) -> Iterator[list[Sentence]]:
    """Lazily runs the later passes on the cues that the first pass found in each batch.

    Each pass must give one prediction, so its weights are a single seed's or an ensemble's.
    """
    for predictor, params in passes:
        batches, inputs = duplicate(batches)
        with_cues = ([x for x in batch if x.negations] for batch in inputs)
        batches = map(_with_later_pass, batches, predictor.stream(params, with_cues))
    return iter(batches)


def _with_later_pass(sentences: list[Sentence], with_cues: list[Sentence]) -> list[Sentence]:
    """Merges in a later pass's predictions, which it made for only the sentences with cues."""
    predicted = iter(with_cues)
    return [_with_joint_confidence(x, next(predicted)) if x.negations else x for x in sentences]


def _with_joint_confidence(cues: Sentence, later: Sentence) -> Sentence:
    """A negation's probability is that of its cue, times that of the rest given the cue."""
    return cues.with_negations(
        replace(negation, confidence=(cue.confidence or 0.0) * (negation.confidence or 0.0))
        for cue, negation in zip(cues.negations or (), later.negations or (), strict=False)
    )
