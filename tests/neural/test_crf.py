"""The crf's algorithms agree with listing every path."""

import itertools

import jax
import numpy as np
import pytest

from negjax.annotation.word_labels import CUES, FORBIDDEN, SCOPES
from negjax.neural.layers import crf

ACTIVE = np.array([[0, 1, 1, 0, 1, 1, 0], [0, 1, 1, 0, 0, 0, 0], [0] * 7], bool)


def every_path(automaton, scores, active):
    """Each allowed sequence of labels, with its probability."""
    weights = {}
    for path in itertools.product(*(range(scores.shape[-1]) if on else [0] for on in active)):
        state, total = 0, 0.0
        for node in np.flatnonzero(active):
            total += scores[node, state, path[node]]
            if (state := automaton.moves[state][path[node]]) == FORBIDDEN:
                break
        else:
            weights[path] = np.exp(total) * automaton.ends[state]
    return {path: weight / sum(weights.values()) for path, weight in weights.items()}


@pytest.mark.parametrize("automaton", [CUES, SCOPES], ids=["cues", "scopes"])
def test_the_best_path_its_probability_and_the_marginals(automaton):
    @jax.jit
    def decode(scores):
        no_roots = np.zeros_like(ACTIVE)
        best = crf.best_labels(automaton, scores, ACTIVE, no_roots)
        chance = crf.log_probability(automaton, scores, ACTIVE, best)
        return best, chance, crf.marginals(automaton, scores, ACTIVE, no_roots)

    for seed in range(5):
        scores = np.random.default_rng(seed).normal(0, 2, (3, 7, *np.shape(automaton.moves)))
        for row, (best, chance, marginals) in enumerate(
            zip(*map(np.array, decode(scores)), strict=True)
        ):
            paths = every_path(automaton, scores[row], ACTIVE[row])
            assert tuple(best) == max(paths, key=paths.get)
            assert np.exp(chance) == pytest.approx(max(paths.values()), rel=1e-4)
            expected = sum(p * np.eye(scores.shape[-1])[list(path)] for path, p in paths.items())
            np.testing.assert_allclose(marginals, expected * ACTIVE[row, :, None], atol=1e-5)
