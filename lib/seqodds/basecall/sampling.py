"""Which clusters stand for a tile."""

import numpy as np


def spread_sample(clusters: int, size: int) -> np.ndarray:
    """At most `size` indices, evenly spread, since files list clusters in order of position."""
    size = min(size, clusters)
    return np.arange(size) * clusters // size
