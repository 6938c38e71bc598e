"""The called bases, from coded odds."""

import numpy as np

from seqodds.basecall.lanes import as_words
from seqodds.io.letters import NO_CALL
from seqodds.kernels.jit import kernel
from seqodds.threads import ordered_map, spans


def called_bases(odds: np.ndarray, rows: np.ndarray, threads: int | None) -> np.ndarray:
    """(clusters, cycles, 4) odds and intensities -> (clusters, cycles): the likeliest base, or NO_CALL."""
    bases = np.empty(odds.shape[:2], np.uint8)
    words = as_words(odds)
    list(ordered_map(lambda span: _fill(words, rows, bases, span.start, span.stop), spans(len(bases), 8192), threads))
    return bases


@kernel
def _fill(words: np.ndarray, rows: np.ndarray, bases: np.ndarray, first: int, stop: int) -> None:
    for i in range(first, stop):
        for t in range(bases.shape[1]):
            word, best = np.int32(words[i, t]), np.int32(0xFFFF)
            turn = np.int32((i * 40503 + t * 30011 + i * t * t) >> 3)  # ties go round, or a dead tile would read poly-A
            for base in range(4):
                best = min(best, np.int32((word >> 8 * base & 255) << 4 | (base + turn & 3) << 2 | base))
            bases[i, t] = best & 3
        for t in range(bases.shape[1]):
            if words[i, t] == 0:  # as it is wherever nothing was measured
                light = (
                    abs(float(rows[i, t, 0]))
                    + abs(float(rows[i, t, 1]))
                    + abs(float(rows[i, t, 2]))
                    + abs(float(rows[i, t, 3]))
                )
                if not 0 < light < np.inf:
                    bases[i, t] = NO_CALL
