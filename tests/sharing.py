"""Lets tests that build the same tiny model share its compiled programs.

JAX's persistent cache saves the compiling, but it is consulted only after tracing and lowering,
which take just as long here. So an object is given the programs of an earlier one that was built
from the same settings, sizes and devices. Weights, state and data are never shared.
"""

import functools

import jax

from negjax.neural.base import Model
from negjax.neural.layers.graphs import registered_layers
from negjax.neural.predict import Predictor
from negjax.neural.training.loop import TrainingLoop
from negjax.neural.training.trainer import Trainer

_programs = {}


def forget_programs():
    """Makes the next run trace and compile everything that it needs."""
    _programs.clear()


def share_programs(patch):
    """Installs the sharing through a `pytest.MonkeyPatch`."""
    trainer_names = "_initialise_program", "_gradient_programs", "update_program", "state_shapes"
    _share(patch, Trainer, trainer_names, _trainer_key)
    _share(patch, Predictor, ["_programs"], _predictor_key)
    loop_names = "_copy_state", "_copy_weights", "_update_best_weights"
    _share(patch, TrainingLoop, loop_names, _loop_key)
    weight_shapes = Model.weight_shapes

    def shared_weight_shapes(model, seeds):
        if (key := (_model_key(model), seeds)) not in _programs:
            _programs[key] = weight_shapes(model, seeds)
        return _programs[key]

    patch.setattr(Model, "weight_shapes", shared_weight_shapes)


def _share(patch, cls, names, key_of):
    build = cls.__init__

    @functools.wraps(build)
    def build_and_share(self, *arguments, **keywords):
        build(self, *arguments, **keywords)
        first = _programs.setdefault((type(self), key_of(self, *arguments)), self)
        vars(self).update({name: getattr(first, name) for name in names})

    patch.setattr(cls, "__init__", build_and_share)


def _model_key(model):
    sizes = tuple((name, len(index)) for name, index in model.vocabulary.indexes.items())
    encoder = model.encoder and model.encoder.architecture
    layer = registered_layers.get(model.settings.graph_layer)
    return (
        type(model),
        model.settings,
        sizes,
        model.vectors.table.shape,
        encoder,
        layer,
        model.precision,
    )


def _devices_key(devices):
    return type(devices), devices.total, devices.groups, repr(devices.tuning)


def _predictor_key(predictor, *_):
    return _model_key(predictor.model), _devices_key(predictor.devices)


def _trainer_key(trainer, model, *_):
    corpus = tuple(leaf.shape for leaf in jax.tree.leaves(trainer.corpus.arrays))
    prior = getattr(trainer.learner.network, "label_counts", None)
    constants = prior, trainer.learner.items_per_step, trainer.batch_plan.steps_per_epoch
    hardware = _devices_key(trainer.devices), trainer._stream_corpus
    grid = len(trainer.points), *trainer._grid
    return _model_key(model), trainer.settings, grid, corpus, constants, hardware


def _loop_key(loop, trainer, *_):
    return getattr(trainer, "update_program", loop)
