from functools import cache

import pytest

from made_up_calls import stored  # noqa: F401
from seqodds.basecall.caller import call_tile
from seqodds.basecall.options import CallOptions
from seqodds.simulate.settings import Settings
from seqodds.simulate.tile import simulate_tile


@cache
def _called(seed=1, number=1, model="full", positions=True, **settings):
    settings = Settings(**{"clusters": 1500, "reads": "20", **settings})
    tile, truth = simulate_tile(settings, seed, number=number)
    tile.positions = tile.positions if positions else None
    return call_tile(tile, CallOptions(model, settings.reads), threads=1), truth


@pytest.fixture(scope="session")
def called():
    """A simulated tile's calls, and its true bases. They are shared between tests, so must not be changed."""
    return _called
