"""Each cluster's nearest neighbours, on a grid. (Importing scipy's tree takes longer than this whole search.)"""

from dataclasses import dataclass

import numpy as np

from seqodds.jit import kernel
from seqodds.threads import ordered_map, spans

_MOST_CANDIDATES = 256  # per row of cells, so that a heap of coincident positions cannot take quadratic time
_REACH = 6  # cells


@dataclass
class Grid:
    """Square cells, holding about a given number of clusters each."""

    cells: np.ndarray  # (clusters,) row × columns + column
    rows: int
    columns: int
    side: float
    origin: np.ndarray

    @classmethod
    def over(cls, positions: np.ndarray, per_cell: float) -> "Grid":
        # Centiles, so that one stray position does not stretch the grid; strays fall in the outer cells.
        low, high = np.quantile(positions[:: max(1, len(positions) // 5000)], [0.002, 0.998], axis=0)
        extent, wanted = (high - low).astype(float), max(1, len(positions) / per_cell)
        side = max(np.sqrt(extent.prod() / wanted), extent.max() / wanted, 1e-6)
        columns, rows = np.maximum(np.rint(extent / side), 1).astype(int)
        column, row = ((positions - low) / side).clip(0, [columns - 1, rows - 1]).astype(np.int32).T
        return cls(row * np.int32(columns) + column, int(rows), int(columns), float(side), low)


def nearest_neighbours(positions: np.ndarray, count: int, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Indices and distances, (count, clusters), nearest first. With too few in reach: the cluster itself, at infinity."""
    grid = Grid.over(positions, per_cell=3)
    order = np.argsort(grid.cells, kind="stable").astype(np.int32)
    starts = np.concatenate([[0], np.cumsum(np.bincount(grid.cells, minlength=grid.rows * grid.columns))])
    points = np.ascontiguousarray(positions[order], dtype=np.float32)
    indices, distances = np.empty((count, len(order)), np.int32), np.empty((count, len(order)), np.float32)

    def search(span: slice) -> None:
        _search(
            points,
            order,
            grid.cells,
            starts,
            grid.rows,
            grid.columns,
            grid.side,
            span.start,
            span.stop,
            indices,
            distances,
        )

    list(ordered_map(search, spans(len(order), 20000), threads))
    return indices, distances


@kernel
def _search(
    points: np.ndarray,
    order: np.ndarray,
    cells: np.ndarray,
    starts: np.ndarray,
    rows: int,
    columns: int,
    side: float,
    first: int,
    stop: int,
    indices: np.ndarray,
    distances: np.ndarray,
) -> None:
    count = len(indices)
    best, squares = np.empty(count, np.int32), np.empty(count, np.float32)
    for i in range(first, stop):
        row, column = divmod(cells[order[i]], columns)
        for reach in range(1, _REACH + 1):
            for k in range(count):
                best[k], squares[k] = i, np.inf
            for r in range(max(row - reach, 0), min(row + reach + 1, rows)):
                low, high = (
                    starts[r * columns + max(column - reach, 0)],
                    starts[r * columns + min(column + reach + 1, columns)],
                )
                low = max(low, min(i - _MOST_CANDIDATES // 2, high - _MOST_CANDIDATES))
                for j in range(low, min(high, low + _MOST_CANDIDATES)):
                    square = (points[j, 0] - points[i, 0]) ** 2 + (points[j, 1] - points[i, 1]) ** 2
                    if square < squares[count - 1] and j != i:
                        k = count - 1
                        while k and squares[k - 1] > square:
                            best[k], squares[k] = best[k - 1], squares[k - 1]
                            k -= 1
                        best[k], squares[k] = j, square
            if squares[count - 1] <= (reach * side) ** 2:
                break
        for k in range(count):
            indices[k, order[i]], distances[k, order[i]] = order[best[k]], np.sqrt(squares[k])
