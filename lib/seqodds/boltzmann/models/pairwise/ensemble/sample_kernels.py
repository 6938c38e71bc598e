"""Random tracebacks through the packed band."""

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import OFFSET, ROW, START, STOP
from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import (
    CONTINUES,
    OPENS_ACROSS,
    OPENS_DOWN,
    PAIRED,
    SETTLED,
)
from seqodds.kernels.jit import kernel

DONE, PAIR, _ANY, _DOWN, _ACROSS = range(5)


@kernel
def walk(
    runs: np.ndarray, cells: np.ndarray, walkers: np.ndarray, partners: np.ndarray, random: np.random.Generator
) -> None:
    """Take each walker (state, row, column) back to the first row of `runs`, which has no clearing runs.

    `partners[walker, column]` gets the row of each pair. A walker that leaves the band stops there.
    """
    for walker in range(len(walkers)):
        state, row, column = walkers[walker, 0], walkers[walker, 1], walkers[walker, 2]
        run = len(runs) - 1
        while state != DONE and row >= runs[0, ROW]:
            while run > 0 and (runs[run, ROW], runs[run, START]) > (row, column):
                run -= 1
            if runs[run, ROW] != row or not runs[run, START] <= column < runs[run, STOP]:
                state = DONE
                break
            cell = cells[runs[run, OFFSET] + column - runs[run, START]]
            if state == _DOWN:
                state = PAIR if random.random() < cell[OPENS_DOWN] else _DOWN
            elif state != PAIR:
                if random.random() < cell[SETTLED if state == _ANY else OPENS_ACROSS]:
                    state = PAIR if random.random() < cell[PAIRED] else _DOWN
                else:
                    state = _ACROSS
            row, column = row - (state != _ACROSS), column - (state != _DOWN)
            if state == PAIR:
                partners[walker, column + 1] = row + 1
                state = _ANY if random.random() < cell[CONTINUES] else DONE
        walkers[walker, 0], walkers[walker, 1], walkers[walker, 2] = state, row, column
