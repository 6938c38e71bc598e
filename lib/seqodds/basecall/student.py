"""The tails of Student-t noise."""

import math
from collections.abc import Iterable

import numpy as np

_MOST_POINTS = 20_000


def fit_freedom(distances: np.ndarray, dimensions: int, candidates: Iterable[int]) -> tuple[int, float]:
    """From squared Mahalanobis distances: the likeliest ν, and the factor by which their scale is then off."""
    distances = distances[:: max(1, distances.size // _MOST_POINTS)]
    candidates = list(candidates)
    best = (-math.inf, candidates[0], 1.0)
    rescale = max(float(np.median(distances)) / dimensions, 1e-9) if distances.size else 1.0
    for freedom in candidates if distances.size else ():
        power = (freedom + dimensions) / 2
        for _ in range(3):
            weights = 1 / (freedom * rescale + distances)
            rescale = max(float(weights @ distances / weights.sum()) / dimensions, 1e-9)
        constant = math.lgamma(power) - math.lgamma(freedom / 2) - dimensions / 2 * math.log(freedom * rescale)
        fit = len(distances) * constant - power * float(np.log1p(distances / (freedom * rescale)).sum())
        fit -= 2 * math.log(power)  # a few points cannot vouch for light tails
        if fit < best[0]:
            break
        best = (fit, freedom, rescale)
    return best[1], best[2]
