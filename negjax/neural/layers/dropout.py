"""Dropout whose masks belong to sentences and words, not to places in a batch.

A mask is a function of the step's key and an id. So padding, bucket and device never change it,
and whatever shares an id shares a mask: the variational dropout of Gal and Ghahramani (2016).
"""

import itertools

import jax.numpy as jnp
import numpy as np
from jax import Array


def _mix(bits: Array) -> Array:
    """MurmurHash3's finaliser: each bit of the result depends on every bit of the input."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


class Dropout:
    """The masks of one pass through a network; without a key, nothing is dropped.

    `key` is the two words of a JAX random key. Masks are hashed from it, because on a CPU each
    call to `jax.random` becomes a loop of its own, and there would be dozens to compile per shape.
    """

    def __init__(self, key: Array | None = None) -> None:
        self._key = None if key is None else jnp.asarray(key)
        self._uses = itertools.count(1)

    def features(self, inputs: Array, ids: Array, rate: float) -> Array:
        """Drops features, with one mask for each id: [..., D], and ids that broadcast to [...]."""
        if self._key is None or rate == 0:
            return inputs
        return inputs * (self._kept(self._key, ids, inputs.shape[-1], rate) / (1 - rate))

    def weights(self, weights: Array, rate: float) -> Array:
        """DropConnect (Wan et al. 2013): one mask over a weight matrix for the whole step."""
        rows = jnp.arange(weights.size // weights.shape[-1]).reshape(weights.shape[:-1])
        return self.features(weights, rows, rate)

    def units(self, weights: Array, rate: float) -> Array:
        """Drops whole rows of matrices, [R, H, D], and so hidden units, for the whole step."""
        if self._key is None or rate == 0:
            return weights
        kept = self._kept(self._key, jnp.arange(len(weights)), weights.shape[1], rate)
        return weights * (kept[..., None] / (1 - rate))

    def kept_types(self, ids: Array, rate: float) -> Array:
        """Whether each id is kept, which is the same wherever it occurs."""
        if self._key is None or rate == 0:
            return jnp.ones(ids.shape, bool)
        return self._kept(self._key, ids, 1, rate)[..., 0]

    def types(self, ids: Array, replacement: int, rate: float) -> Array:
        """Replaces some ids, each wherever it occurs."""
        return jnp.where(self.kept_types(ids, rate), ids, replacement)

    def _kept(self, key: Array, ids: Array, size: int, rate: float) -> Array:
        """Which of `size` places each id keeps: [...] -> [..., size]."""
        use = np.uint32(next(self._uses))
        by_id = _mix(_mix(key[0] + use) + ids.astype(jnp.uint32))
        by_place = _mix(_mix(key[1] + use) + jnp.arange(size, dtype=jnp.uint32))
        return _mix(by_id[..., None] ^ by_place) >= np.uint32(rate * 2**32)
