"""Random tracebacks through the packed band."""

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import OFFSET, ROW, START, STOP
from seqodds.boltzmann.models.pairwise.ensemble.forward_kernels import (
    CONTINUES,
    NOT_ACROSS,
    OPENS_ACROSS,
    OPENS_DOWN,
    PAIRED,
)
from seqodds.kernels.jit import kernel

DONE, PAIR, _ANY, _DOWN, _ACROSS = range(5)


@kernel
def trace_back(
    runs: np.ndarray, cells: np.ndarray, tracebacks: np.ndarray, partners: np.ndarray, random: np.random.Generator
) -> None:
    """Take each traceback (state, row, column) back to the first row of `runs`, which has no clearing runs.

    `partners[traceback, column]` gets the row of each pair. A traceback that leaves the band stops there.
    """
    for traceback in range(len(tracebacks)):
        state, row, column = tracebacks[traceback, 0], tracebacks[traceback, 1], tracebacks[traceback, 2]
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
                if random.random() < cell[NOT_ACROSS if state == _ANY else OPENS_ACROSS]:
                    state = PAIR if random.random() < cell[PAIRED] else _DOWN
                else:
                    state = _ACROSS
            row, column = row - (state != _ACROSS), column - (state != _DOWN)
            if state == PAIR:
                partners[traceback, column + 1] = row + 1
                state = _ANY if random.random() < cell[CONTINUES] else DONE
        tracebacks[traceback, 0], tracebacks[traceback, 1], tracebacks[traceback, 2] = state, row, column
