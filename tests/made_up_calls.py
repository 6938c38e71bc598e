"""Calls drawn at random, for tests of what stores and reads them."""

import numpy as np
import pytest

from seqodds.calls import odds
from seqodds.calls.records import ReadCalls, TileCalls
from seqodds.calls.store import write_calls
from seqodds.intensities.tile import TileIdentity
from seqodds.io.letters import NO_CALL


def read_of(bases, errors, **extra):
    """A read whose calls have these error probabilities, shared equally among the rivals."""
    bases = np.array(bases, np.uint8)
    errors = np.where(bases == NO_CALL, 0.75, errors)[..., None]
    probabilities = np.where(bases[..., None] == np.arange(4), 1 - errors, errors / 3)
    values = {
        "snr": -np.log(errors.mean(axis=(1, 2))),
        "entropy": -(probabilities * np.log2(probabilities)).sum(axis=(1, 2)),
        "expected_errors": errors.sum(axis=(1, 2)),
    }
    values = {name: value.astype(np.float32) for name, value in values.items()}
    return ReadCalls(bases, odds.encode(probabilities), values, {"crosstalk": np.eye(4)}, **extra)


def random_read(clusters, cycles, seed=1, **extra):
    """Quality differs between clusters and falls along the read; one base in 200 is an N."""
    rng = np.random.default_rng(seed)
    shape = (clusters, cycles)
    scores = rng.normal(45, 14, (clusters, 1)) - np.linspace(0, 15, cycles) + rng.normal(0, 8, shape)
    bases = np.where(rng.random(shape) < 0.005, NO_CALL, rng.integers(0, 4, shape))
    return read_of(bases, 10 ** (-scores.clip(2, 75) / 10), **extra)


def tile_of(*reads, identity=None, **extra):
    sample = np.arange(min(len(reads[0].bases), 2))
    intensities = np.ones((sum(read.cycles for read in reads), 4, len(sample)), np.float32)
    return TileCalls(identity or TileIdentity(lane="3", tile="1101"), "full", list(reads), sample, intensities, **extra)


@pytest.fixture
def stored(tmp_path):
    def store(*tiles, name="calls.h5"):
        write_calls(tmp_path / name, tiles, {})
        return tmp_path / name

    return store
