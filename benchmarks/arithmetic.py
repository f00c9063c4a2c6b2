"""Counts the operations in the network's matrix products, on real tokens only.

A weight costs one multiplication and one addition wherever it is applied, and the gradient twice
that again. Products with an adjacency matrix, which is nearly all zeros, count for nothing.
"""

from collections.abc import Sequence

import jax

from negjax.annotation.sentence import Sentence
from negjax.neural.base import Model
from negjax.neural.data.spellings import spell
from negjax.neural.parallel import Tree

_MATRICES = ("kernel", "input", "recurrent")


def batch_flops(model: Model, shapes: Tree, sentences: Sequence[Sentence]) -> dict[str, int]:
    """Counts one seed's FLOPs on a batch, by top-level module. `shapes` describes its weights."""
    lengths = [len(sentence.tokens) + 1 for sentence in sentences]
    nodes = sum(lengths)
    pairs = sum(length * (length - 1) for length in lengths)
    products = {}
    for name, module in shapes.items():
        if name == "characters":  # Once for each distinct word, the root among them.
            forms = {form for sentence in sentences for form in sentence.forms}
            characters = 1 + sum(len(spell(form, model.vocabulary.indexes[name])) for form in forms)
            products[name] = characters * _size(module["lstm"]) + (1 + len(forms)) * _size(
                module["output"]
            )
        else:
            products[name] = nodes * _size(module)
        if biaffine := module.get("biaffine"):
            products[name] += nodes * biaffine["tensor"].size + pairs * biaffine["head"].size
    return {name: 6 * int(count) for name, count in products.items()}


def _size(module: Tree) -> int:
    leaves = jax.tree.leaves_with_path(module)
    return sum(leaf.size for path, leaf in leaves if path[-1].key in _MATRICES)
