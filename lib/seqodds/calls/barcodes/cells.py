"""The barcodes of each cell in a tile."""

from typing import NamedTuple

import numpy as np


class CellCounts(NamedTuple):
    cell: np.ndarray  # (cells,)
    reads: np.ndarray
    assigned_reads: np.ndarray
    barcodes: np.ndarray  # (2, cells): the commonest and the next, or -1
    barcode_reads: np.ndarray  # (2, cells)


def count_cells(cells: np.ndarray, barcodes: np.ndarray, probabilities: np.ndarray) -> CellCounts:
    """From each read's cell, barcode (or -1) and probability. Of barcodes with as many reads, the surer is first."""
    inside = cells != ("0" if cells.dtype.kind == "U" else 0)
    labels, cell_of_read, reads = np.unique(cells[inside], return_inverse=True, return_counts=True)
    assigned = barcodes[inside] >= 0
    keys = cell_of_read[assigned] << 32 | barcodes[inside][assigned]
    pairs, pair_of_read, counts = np.unique(keys, return_inverse=True, return_counts=True)
    order = np.lexsort((-np.bincount(pair_of_read, probabilities[inside][assigned]), -counts, pairs >> 32))
    cell, barcode, counts = pairs[order] >> 32, pairs[order] & 0xFFFFFFFF, counts[order]
    rank = np.arange(len(cell)) - np.searchsorted(cell, cell)
    top = rank < 2
    best, best_reads = np.full((2, len(labels)), -1), np.zeros((2, len(labels)), np.int64)
    best[rank[top], cell[top]], best_reads[rank[top], cell[top]] = barcode[top], counts[top]
    return CellCounts(labels, reads, np.bincount(cell_of_read[assigned], minlength=len(labels)), best, best_reads)
