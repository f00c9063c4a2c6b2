"""Keeps each seed's best weights."""

from collections.abc import Sequence

import jax
import numpy as np

from negjax.neural.model_folder import Best, Choice
from negjax.neural.parallel import Tree


def keep_best(best: Best | None, params: Tree, choices: Sequence[Choice]) -> Best:
    """The better of each seed's old and new weights; `best` itself if none has improved."""
    if best is None:
        return Best(params, tuple(choices))
    pairs = list(zip(choices, best.choices, strict=True))
    improved = np.array([new.score > old.score for new, old in pairs])
    if not improved.any():
        return best

    def merge(new: np.ndarray, old: np.ndarray) -> np.ndarray:
        return np.where(improved.reshape(-1, *[1] * (new.ndim - 1)), new, old)

    kept = tuple(new if new.score > old.score else old for new, old in pairs)
    return Best(jax.tree.map(merge, params, best.params), kept)
