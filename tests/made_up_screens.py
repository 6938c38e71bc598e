"""Cells on a grid, with barcodes, strays and double infections, read with probabilities that are true."""

from dataclasses import dataclass

import numpy as np

from made_up_calls import read_of, tile_of
from plain_barcodes import noisy_odds
from seqodds.intensities.tile import TileIdentity


def text_of(codes):
    return ["".join("ACGT"[base] for base in row) for row in codes]


def tile_showing(bases, signal, rng, number=1, **extra):
    odds = noisy_odds(np.asarray(bases), signal, rng)
    read = read_of(odds.argmin(axis=2), 0.1)
    read.odds = odds
    return tile_of(read, identity=TileIdentity(tile=str(number)), **extra)


@dataclass
class Screen:
    library: list[str]
    tile: object
    carried: list[set[str]]  # by each cell, in the order of its label from 1
    shown: list[set[str]]  # by its own spots


def screen(rng, side=45, spots=3.0, doubles=0.1, strays=0.05, empty=0.1, sisters=0.0, junk=0.1, signal=(1.5, 4.5)):
    """A stray lands between its cell and the next; a double has an uneven split, and its sisters inherit both."""
    sequences = rng.permutation(np.unique(rng.integers(4, size=(2001, 9)), axis=0))  # the first is the empty vector
    abundances = rng.lognormal(0, 1, len(sequences) - 1)
    cells = side * side
    pairs = rng.choice(len(sequences), (cells, 2), p=np.r_[empty, (1 - empty) * abundances / abundances.sum()])
    pairs[:, 1] = np.where(rng.random(cells) < doubles, pairs[:, 1], pairs[:, 0])
    for cell in np.flatnonzero(rng.random(cells) < sisters):
        pairs[cell] = pairs[cell - rng.choice([1, side])]
    owner = np.arange(cells).repeat(rng.poisson(spots * rng.gamma(3, 1 / 3, cells)))
    sequence = pairs[owner, (rng.random(len(owner)) < rng.beta(3, 3, cells)[owner]).astype(int)]
    steps = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])[rng.integers(4, size=len(owner))]
    steps *= rng.random((len(owner), 1)) < strays
    home = np.column_stack(np.divmod(owner, side))
    steps *= ((home + steps >= 0) & (home + steps < side)).all(axis=1, keepdims=True)
    label = (home + steps) @ [side, 1]
    positions = 20 * (home + 0.7 * steps + rng.uniform(-0.4, 0.4, home.shape) * np.where(steps, 0.4, 1))

    bases, signals = sequences[sequence], rng.uniform(*signal, len(owner))
    is_junk = rng.random(len(owner)) < junk
    bases[is_junk], signals[is_junk] = rng.integers(4, size=(is_junk.sum(), 9)), rng.uniform(0.3, 2.5, is_junk.sum())
    names, shown = text_of(sequences), [set() for _ in range(cells)]
    for spot in np.flatnonzero((label == owner) & ~is_junk):
        shown[owner[spot]].add(names[sequence[spot]])
    tile = tile_showing(bases, signals, rng, annotations={"cell": label + 1}, positions=positions.astype(np.float32))
    return Screen(names[1:], tile, [{names[each] for each in pair} for pair in pairs], shown)
