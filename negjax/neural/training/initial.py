"""Starts a pass from a trained model, which gains the words and cues of the new sentences."""

import jax
import numpy as np

from negjax.neural.data.vocabulary import UNKNOWN_ID
from negjax.neural.model_folder import ModelFolder, ParserFolder
from negjax.neural.models.base import Model
from negjax.neural.parallel import Tree


def initial_folder(source: str, name: str) -> ModelFolder:
    """The pass of this name in a trained parser."""
    return ModelFolder(ParserFolder.find(source).path / name)


def initial_weights(source: str, name: str, model: Model) -> Tree:
    """The chosen seed's weights. A string that only `model` knows starts as the unknown one."""
    parser, folder = ParserFolder.find(source), initial_folder(source, name)
    best = folder.load_best(folder.load_model())

    def grown(old: np.ndarray, new: jax.ShapeDtypeStruct) -> np.ndarray:
        if old.shape == new.shape:
            return old
        more = np.repeat(old[:, [UNKNOWN_ID]], new.shape[1] - old.shape[1], axis=1)
        return np.concatenate([old, more], axis=1)

    return jax.tree.map(grown, best.only(parser.chosen(best)), model.weight_shapes(1))
