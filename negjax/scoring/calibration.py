"""Turns a model's scores into probabilities that match how often it is right."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np

_TEMPERATURES = [0.5 * 10 ** (step / 100) for step in range(101)]  # From 0.5 to 5.
_PRIOR_WEIGHT = 1.0  # It holds a fit on very few examples near the uncalibrated scores.
_MARGIN = 1e-4  # Confidences are rounded to this.


class Bin(NamedTuple):
    """Predictions of similar probability: their mean probability, accuracy and number."""

    probability: float
    accuracy: float
    size: int


class PlattScaling(NamedTuple):
    """A logistic regression on the log-odds of a confidence (Platt 1999)."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, confidences: Sequence[float], is_right: Sequence[bool]) -> "PlattScaling":
        """Fits the regression, by Newton's method with damped steps."""
        import numpy as np

        inputs = np.array([[_log_odds(confidence), 1] for confidence in confidences])
        prior = np.array([1.0, 0.0])
        weights = np.zeros(2)
        for _ in range(100):
            predicted = 1 / (1 + np.exp(-inputs @ weights))
            errors = predicted - np.array(is_right)
            gradient = inputs.T @ errors + _PRIOR_WEIGHT * (weights - prior)
            hessian = (inputs.T * predicted * (1 - predicted)) @ inputs + _PRIOR_WEIGHT * np.eye(2)
            weights -= 0.5 * np.linalg.solve(hessian, gradient)
        return cls(*weights.round(4).tolist())

    def probability(self, confidence: float) -> float:
        """The calibrated probability for a confidence."""
        return 1 / (1 + math.exp(-self.slope * _log_odds(confidence) - self.intercept))


def _log_odds(probability: float) -> float:
    probability = min(max(probability, _MARGIN), 1 - _MARGIN)
    return math.log(probability / (1 - probability))


def fit_temperature(scores: "np.ndarray", labels: "np.ndarray") -> float:
    """The temperature that makes the labels likeliest (Guo et al. 2017): [N, L], [N] -> float."""
    import numpy as np

    scaled = scores / np.array(_TEMPERATURES)[:, None, None]
    losses = np.logaddexp.reduce(scaled, axis=-1) - scaled[:, np.arange(len(labels)), labels]
    penalties = _PRIOR_WEIGHT * np.log(_TEMPERATURES) ** 2
    return round(float(_TEMPERATURES[np.argmin(losses.sum(axis=1) + penalties)]), 4)


def reliability(probabilities: Sequence[float], is_right: Sequence[bool], bins: int) -> list[Bin]:
    """Sorts predictions by their probability, and summarises them in bins of equal size."""
    pairs = sorted(zip(probabilities, is_right, strict=True), key=lambda pair: pair[0])
    edges = [len(pairs) * index // bins for index in range(bins + 1)]
    parts = [pairs[start:end] for start, end in pairwise(edges) if start < end]
    means = ([round(fmean(column), 4) for column in zip(*part, strict=True)] for part in parts)
    return [Bin(mean[0], mean[1], len(part)) for mean, part in zip(means, parts, strict=True)]


def calibration_error(bins: Sequence[Bin]) -> float:
    """The expected calibration error: the mean gap between probability and accuracy."""
    return sum(abs(x.probability - x.accuracy) * x.size for x in bins) / sum(x.size for x in bins)
