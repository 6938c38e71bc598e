"""Working space for vector kernels."""

import math

import numpy as np
from numpy.typing import DTypeLike

_CACHE_LINE = 64


def aligned(shape: int | tuple[int, ...], dtype: DTypeLike = float) -> np.ndarray:
    """An empty array that starts on a cache line. A vector that straddles two loads at half the speed."""
    size = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
