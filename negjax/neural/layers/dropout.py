"""Dropout whose masks are tied to sentences and words, and not to positions in a batch.

A mask is a function of the step's key and an id, so padding, bucketing and the device never change
it. Inputs with the same id get the same mask, which gives the variational dropout of Gal and
Ghahramani (2016).
"""

import itertools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array


def _mix(bits: Array) -> Array:
    """MurmurHash3's finaliser: each bit of the result depends on every bit of the input."""
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def _is_zero(rate: float | Array) -> bool:
    return not isinstance(rate, Array) and rate == 0


class Dropout:
    """Makes the dropout masks of one forward pass. Without a key, nothing is dropped.

    `key` is the raw data of a JAX random key, two 32-bit integers. Masks are hashed from it,
    because on a CPU each call to `jax.random` becomes a separate loop, and there would be dozens to
    compile for each batch shape. Masks are numbered as they are made, so the order of the calls
    affects the result.

    A rate may be traced, so that it can differ between the points of a vmapped grid. The masks are
    then still those that each point would have alone.
    """

    def __init__(self, key: Array | None = None) -> None:
        self._key = None if key is None else jnp.asarray(key)
        self._mask_numbers = itertools.count(1)
        self._traced_rates: list[Array] = []

    def features(self, inputs: Array, ids: Array, rate: float) -> Array:
        """Drops features of `inputs`, [..., D], with one mask per id. `ids` broadcasts to [...]."""
        if self._key is None or _is_zero(rate):
            return inputs
        return inputs * (self._keep_mask(self._key, ids, inputs.shape[-1], rate) / (1 - rate))

    def weights(self, weights: Array, rate: float) -> Array:
        """DropConnect (Wan et al. 2013): one mask over a weight matrix for the whole step."""
        rows = jnp.arange(weights.size // weights.shape[-1]).reshape(weights.shape[:-1])
        return self.features(weights, rows, rate)

    def units(self, weights: Array, rate: float) -> Array:
        """Drops whole rows of matrices, [R, H, D], and so hidden units, for the whole step."""
        if self._key is None or _is_zero(rate):
            return weights
        keep = self._keep_mask(self._key, jnp.arange(len(weights)), weights.shape[1], rate)
        return weights * (keep[..., None] / (1 - rate))

    def kept_types(self, ids: Array, rate: float) -> Array:
        """Returns whether each id survives dropout. All occurrences of an id are treated alike."""
        if self._key is None or _is_zero(rate):
            return jnp.ones(ids.shape, bool)
        return self._keep_mask(self._key, ids, 1, rate)[..., 0]

    def types(self, ids: Array, replacement: int, rate: float) -> Array:
        """Word-type dropout: replaces every occurrence of each dropped id with `replacement`."""
        return jnp.where(self.kept_types(ids, rate), ids, replacement)

    def _keep_mask(self, key: Array, ids: Array, size: int, rate: Any) -> Array:
        """Returns a mask for each id, true where a feature is kept: [...] -> [..., size]."""
        # A rate of zero makes no mask, so it must not use up a number.
        unused = sum((earlier == 0).astype(jnp.uint32) for earlier in self._traced_rates)
        mask_number = np.uint32(next(self._mask_numbers)) - unused
        if isinstance(rate, Array):
            self._traced_rates.append(rate)
            threshold: Any = (rate * 2.0**32).astype(jnp.uint32)
        else:
            threshold = np.uint32(rate * 2**32)
        by_id = _mix(_mix(key[0] + mask_number) + ids.astype(jnp.uint32))
        by_feature = _mix(_mix(key[1] + mask_number) + jnp.arange(size, dtype=jnp.uint32))
        return _mix(by_id[..., None] ^ by_feature) >= threshold
