"""What is left of the noise's correlation between cycles that are far apart.

Each coefficient is tiny, so this takes tens of thousands of clusters to learn, and is dropped where it is not seen.
"""

import numpy as np

_MOST_CYCLES = 130  # the cost per cycle grows with the read, and so does the number of clusters needed
_FEWEST_CYCLES = 12
_CLUSTERS_PER_VALUE = 110
_LEAST_RELIABILITY = 0.2

NONE = np.zeros((0, 4), np.float32)


def clusters_wanted(cycles: int) -> int:
    return 4 * cycles * _CLUSTERS_PER_VALUE if _FEWEST_CYCLES <= cycles <= _MOST_CYCLES else 0


def predictors(moments: np.ndarray, clusters: int) -> np.ndarray:
    """From the (4T, 4T) moments of whitened residuals: T × T matrices that predict each cycle's from the others'."""
    cycle = np.arange(len(moments)) // 4
    sd = np.sqrt(np.diag(moments))
    is_far = (np.abs(cycle - cycle[:, None]) > 1) & (np.outer(sd, sd) > 0)
    correlation = np.where(is_far, moments / (np.outer(sd, sd) + 1e-30), 0)
    reliability = 1 - is_far.sum() / (clusters * (correlation**2).sum() + 1e-30)  # the share that is not sampling error
    if reliability < _LEAST_RELIABILITY:
        return NONE
    strength, patterns = np.linalg.eigh(correlation)
    # A pattern that stands clear of the sampling error deserves more reliability than the rest.
    edge = 2 * np.sqrt(len(moments) / clusters)
    strength *= np.maximum(reliability, 1 - (edge / np.maximum(np.abs(strength), edge)) ** 2)
    precision = (patterns / np.maximum(1 + strength, 0.5)) @ patterns.T
    slopes = np.where(is_far, -precision / np.diag(precision)[:, None], 0)
    return slopes.reshape(len(cycle) // 4, 4, -1, 4).transpose(0, 2, 3, 1).reshape(-1, 4).astype(np.float32)
