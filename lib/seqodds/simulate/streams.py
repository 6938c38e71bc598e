"""Independent random streams, so that no draw depends on the threads or on what else was drawn."""

import zlib

import numpy as np


def stream(seed: int, purpose: str, *piece: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(purpose.encode()), *piece)))
