"""Random numbers for kernels: SplitMix64 of a counter. A draw is its seed, and can be made again at any time."""

import numpy as np

from seqodds.kernels.jit import kernel

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def new_seeds(count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**64, size=count, dtype=np.uint64)


@kernel(inline=True)
def advance(seed: np.uint64, steps: int) -> np.uint64:
    return seed + np.uint64(steps) * _GOLDEN


@kernel(inline=True)
def _random(seed: np.uint64, index: int) -> np.uint64:
    z = advance(seed, index)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel(inner=True)
def uniform(seed: np.uint64, index: int) -> float:
    """Strictly between 0 and 1."""
    return (np.int64(_random(seed, index) >> np.uint64(12)) + 0.5) / 2.0**52


@kernel(inline=True)
def pick(alias: np.ndarray, buckets: int, seed: np.uint64, index: int) -> np.uint64:
    """Walker's alias method. An entry's high bits are its threshold, and its low bits its alias."""
    value, mask = _random(seed, index), np.uint64(buckets - 1)
    entry = alias[value & mask]
    return (value if value < (entry & ~mask) else entry) & mask


@kernel
def alias_tables(shares: np.ndarray) -> np.ndarray:
    """One table for each row, whose length is a power of two."""
    buckets = shares.shape[1]
    tables, left = np.empty(shares.shape, np.uint64), np.empty(buckets)
    small, large = np.empty(buckets, np.int64), np.empty(buckets, np.int64)
    for row in range(len(shares)):
        smalls = larges = 0
        for bucket in range(buckets):
            left[bucket], tables[row, bucket] = shares[row, bucket] * buckets, bucket
            if left[bucket] < 1:
                small[smalls], smalls = bucket, smalls + 1
            else:
                large[larges], larges = bucket, larges + 1
        while smalls and larges:
            poor, rich = small[smalls - 1], large[larges - 1]
            tables[row, poor] = (np.uint64(left[poor] * 2.0**52) << np.uint64(12)) | np.uint64(rich)
            left[rich] = (left[rich] + left[poor]) - 1
            if left[rich] < 1:
                small[smalls - 1], larges = rich, larges - 1
            else:
                smalls -= 1
    return tables
