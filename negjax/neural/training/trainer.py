"""The compiled training step of all seeds, and the corpus that it gathers its batches from."""

import functools
import itertools
import math
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from negjax.annotation.sentence import Sentence
from negjax.config import TrainingSettings
from negjax.neural.base import Model, split_frozen
from negjax.neural.data.buckets import BatchPlan, Step
from negjax.neural.data.corpus import Batch, CorpusArrays, Shape
from negjax.neural.data.sampling import SentenceSampler
from negjax.neural.parallel import Compilation, Devices, Program, Tree, load_batches, over_seeds
from negjax.neural.training.step import Learner, State


class Member(NamedTuple):
    """One of the models that train together, as one index of the seed axis.

    Attributes:
        seed: Its random seed.
        group: The members of a group are neighbours, and stop together. A group is one run.
        values: Its values of the traced settings in which the members differ.
    """

    seed: int
    group: int = 0
    values: Mapping[str, float] = {}


class Trainer:
    """Runs the training steps of all of a model's seeds at once.

    The caller holds the training state, as placed arrays (see `parallel.py`). A step runs two
    programs: the gradient, which is compiled for each batch shape, and the update, which is
    compiled only once.

    Attributes:
        seeds: The seed of each member.
        groups: Each group's slice of the members.
        weight_shapes: The shapes of all the weights on the host, [S, ...].
    """

    def __init__(
        self,
        model: Model,
        settings: TrainingSettings,
        sentences: Sequence[Sentence],
        devices: Devices,
        initial_weights: Callable[[], Tree] = dict,
        stream_corpus: bool = False,
        members: Sequence[Member] = (),
    ) -> None:
        """Encodes the sentences, plans the batches and builds the optimiser.

        `initial_weights` returns the weights of any modules that are not initialised at random, by
        module name. With `stream_corpus`, the corpus stays on the host, which gathers and sends
        every batch. The `members` are by default the seeds of the settings, as one group.
        """
        model = replace(model, lstm_tuning=devices.tuning.lstm)
        settings = replace(settings, precision=devices.precision_for(settings.precision))
        self.devices = devices
        self.settings = settings
        members = members or list(map(Member, settings.seeds))
        self.seeds = [member.seed for member in members]
        groups = [member.group for member in members]
        starts = [bisect_left(groups, group) for group in range(groups[-1] + 2)]
        self.groups = [slice(start, end) for start, end in itertools.pairwise(starts)]
        self._traced = {
            name: np.array([x.values[name] for x in members], np.float32)
            for name in members[0].values
        }
        self._initial_weights = initial_weights
        self._stream_corpus = stream_corpus
        self._frozen: Tree = {}  # On the host, [1, ...].
        self._placed_frozen: Tree = {}
        self.sentences = [row for s in sentences for row in model.rows(s, model.settings)]
        self.corpus = model.encode(self.sentences)
        negated = np.array([bool(sentence.negations) for sentence in self.sentences])
        sampler = SentenceSampler(self.corpus.widths, negated, settings.unnegated_share)
        # Sentences that are skipped still count towards the batch size. Otherwise an epoch would
        # have far fewer steps than in the paper.
        rows = math.ceil(settings.batch_size * len(sampler.longest) / len(sentences))
        self.weight_shapes = model.weight_shapes(len(self.seeds))
        num_weights = sum(math.prod(x.shape[1:]) for x in jax.tree.leaves(self.weight_shapes))
        # For each node, a weight takes part in about one multiply-add forwards and two backwards.
        flops_per_node = 6 * num_weights
        self.batch_plan = BatchPlan(
            self.corpus,
            sampler,
            replace(settings, batch_size=rows),
            devices.shard,
            nodes_per_compilation=devices.tuning.flops_per_compilation / flops_per_node,
            seeds=self.seeds,
        )
        network, items = model.for_training(self.corpus, sampler.longest)
        steps = self.batch_plan.steps_per_epoch
        self.learner = Learner(
            network=network,
            settings=settings,
            steps=steps * settings.epochs,
            items_per_step=items / steps,
        )
        self._seeds = np.array(self.seeds, np.uint32)
        shapes = tuple(leaf.shape for leaf in jax.tree.leaves(self.corpus.arrays))
        prior = getattr(network, "label_counts", None)
        constants = len(self.seeds), *self._traced, stream_corpus, steps, items, prior
        any_seeds = replace(settings, seed=0, seed_list="")  # The seeds are a program's input.
        self._key = model.signature, any_seeds, shapes, constants
        self._initialise = functools.partial(self.learner.initial_state, model.example_batch())
        self._initialise_program = self._program("initialise", over_seeds(self._initialise))
        self._gradient_programs: dict[Shape, Program] = {}
        # An encoder's state is too large to hold more than once, on any device.
        is_in_place = devices.tuning.updates_in_place or bool(model.encoder)
        update = functools.partial(_update, self.learner, devices)
        self.update_program = self._program("update", update, donate=[0] if is_in_place else [])
        # Each step donates its state's buffers, so whatever outlives the step has to be a copy.
        self.copy_state = self._program("copy state", _copy)
        self.copy_weights = self._program("copy weights", _copy)
        self.choose_weights = self._program("choose weights", over_seeds(_choose))

    @functools.cached_property
    def state_shapes(self) -> State:
        """The shapes of the training state on the host, [S, ...]."""
        shapes = functools.partial(jax.eval_shape, jax.vmap(self._initialise), self._seeds)
        with jax.enable_x64(False):
            return self.devices.cached(self._key, shapes)

    def initial_state(self) -> State:
        """Returns every seed's initial state, placed on the devices."""
        state = self._initialise_program(self.devices.place(self._seeds))
        given = self._initial_weights()
        shapes = {name: self.weight_shapes[name] for name in given}
        by_seed = jax.tree.map(lambda x, like: np.broadcast_to(x, like.shape), given, shapes)
        return state._replace(params=state.params | self.place_weights(by_seed))

    def place_weights(self, weights: Tree) -> Tree:
        """Copies weights, [S, ...], to the devices, and returns those that are trained.

        The trainer keeps one copy of the frozen ones, which all seeds share.
        """
        trained, frozen = split_frozen(self.learner.network.settings, weights)
        self._frozen = jax.tree.map(lambda leaf: leaf[:1].copy(), frozen)
        self._placed_frozen = self.devices.place(self._frozen)
        return self.devices.place(trained)

    def with_frozen(self, placed: Tree) -> Tree:
        """Completes some placed weights that are trained, so that the network can run."""
        return placed | self._placed_frozen

    def fetch_weights(self, gathered: Tree) -> Tree:
        """Copies trained weights to the host, and returns them with the frozen ones, [S, ...]."""
        return self.devices.fetch(gathered) | jax.tree.map(
            lambda leaf: np.broadcast_to(leaf, (len(self.seeds), *leaf.shape[1:])), self._frozen
        )

    def placed_weight_shapes(self) -> Tree:
        """Returns the shapes of what `with_frozen` returns."""
        trained, frozen = split_frozen(self.learner.network.settings, self.weight_shapes)
        once = jax.tree.map(lambda x: jax.ShapeDtypeStruct((1, *x.shape[1:]), x.dtype), frozen)
        return self.devices.placed_shapes(trained | once)

    def compilations(self, initialise: bool = False) -> Iterator[Compilation]:
        """Yields the programs to compile. `initialise` adds the one that makes the first state."""
        if initialise:
            yield self._initialise_program, (self.devices.placed_shapes(self._seeds),)
        for step in {step.shape: step for step in self.batch_plan.epoch(1)}.values():
            yield self.gradient_compilation(step)
        yield self.update_compilation()

    def copy_compilations(self) -> Iterator[Compilation]:
        """Yields the programs that keep weights and states between epochs."""
        state = self.devices.placed_shapes(self.state_shapes)
        yield self.copy_state, (state,)
        yield self.copy_weights, (state.weights,)
        if self.settings.epochs > 1:
            is_first = self.devices.placed_shapes(np.zeros(len(self.seeds), bool))
            yield self.choose_weights, (is_first, state.weights, state.weights)

    def gradient_compilation(self, step: Step) -> Compilation:
        """Returns a step's gradient program, and example arguments to compile it for."""
        state = self.devices.placed_shapes(self.state_shapes)
        traced = self.devices.placed_shapes(self._traced)
        corpus = jax.tree.map(lambda leaf: leaf[None], self.corpus.arrays)
        by_seed = traced, self.placed_weight_shapes(), state.key, self._host_inputs(step)
        program = self._gradient_program(step.shape)
        return program, (by_seed, None if self._stream_corpus else corpus)

    def update_compilation(self) -> Compilation:
        """Returns the update program, and example arguments to compile it for."""
        state = self.devices.placed_shapes(self.state_shapes)
        losses = self.devices.placed_shapes(self._seeds.astype(np.float32))
        traced = self.devices.placed_shapes(self._traced)
        return self.update_program, (state, (losses, state.params), traced)

    def gradient(self, state: State, step: Step) -> tuple[jax.Array, Tree]:
        """Dispatches the first program of a step, which gives each device's losses and gradient."""
        inputs = self.devices.send(self._host_inputs(step))
        by_seed = self._placed_traced, self.with_frozen(state.params), state.key, inputs
        return self._gradient_program(step.shape)(by_seed, self._placed_corpus)

    def run_steps(self, state: State, steps: Sequence[Step]) -> Iterator[tuple[State, jax.Array]]:
        """Dispatches the steps asynchronously, and yields the state and the losses after each.

        A step may donate the buffers of the state before it, which can then no longer be read. The
        host waits only when it is `Tuning.steps_in_flight` steps ahead of the devices.
        """
        in_flight: deque[jax.Array] = deque()
        for step in steps:
            state, losses = self.update_program(
                state, self.gradient(state, step), self._placed_traced
            )
            in_flight.append(losses)
            if len(in_flight) > self.devices.tuning.steps_in_flight:
                in_flight.popleft().block_until_ready()
            yield state, losses

    @functools.cached_property
    def _placed_traced(self) -> Tree:
        return self.devices.place(self._traced)

    @functools.cached_property
    def _placed_corpus(self) -> CorpusArrays | None:
        return None if self._stream_corpus else self.devices.broadcast(self.corpus.arrays)

    def _host_inputs(self, step: Step) -> np.ndarray | Batch:
        """Returns what this host sends for a step: sentence ids, or whole batches if it streams."""
        ids = self.devices.local(step.ids)
        return load_batches(self.corpus, ids, step.shape) if self._stream_corpus else ids

    def _gradient_program(self, shape: Shape) -> Program:
        if shape not in self._gradient_programs:  # This is quicker to look up in every step.
            gradient = functools.partial(_gradient, self.learner, shape)
            self._gradient_programs[shape] = self._program(shape, gradient)
        return self._gradient_programs[shape]

    def _program(
        self, name: Hashable, function: Callable[..., Tree], donate: Sequence[int] = ()
    ) -> Program:
        make = functools.partial(self.devices.program, function, donate)
        return self.devices.cached((name, self._key), make)


def _gradient(learner: Learner, shape: Shape, by_seed: Sequence[Tree], corpus: Tree) -> Tree:
    """Returns each seed's loss and gradient. `by_seed` has the arguments of `of_seed`."""

    def of_seed(traced: Tree, params: Tree, key: Tree, inputs: Tree) -> Tree:
        batch = inputs if corpus is None else corpus.batch(inputs, shape)
        return learner.with_traced(traced).gradient(params, batch, learner.dropout_key(key))

    return over_seeds(of_seed)(*by_seed)


def _update(learner: Learner, devices: Devices, state: State, shard: Tree, traced: Tree) -> Tree:
    """Returns each seed's new state and loss. `shard` is this device's result of `_gradient`."""

    def of_seed(state: State, loss: jax.Array, gradients: Tree, traced: Tree) -> Tree:
        return learner.with_traced(traced).update(state, loss, gradients)

    return over_seeds(of_seed)(state, *devices.all_reduce(shard), traced)


def _copy(tree: Tree) -> Tree:
    return jax.tree.map(jnp.copy, tree)


def _choose(is_first: jax.Array, first: Tree, second: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(is_first, a, b), first, second)
