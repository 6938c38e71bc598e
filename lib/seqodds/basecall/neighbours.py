"""Each cluster's nearest neighbours, on a grid.

scipy's KDTree takes twice as long to search, and as long again to import: a tenth of the time to call a large tile.
"""

from dataclasses import dataclass

import numpy as np

from seqodds.kernels.jit import kernel
from seqodds.threads import ordered_map, spans

_MOST_CANDIDATES = 256  # per row of cells, so that a heap of coincident positions cannot take quadratic time
_MATCHINGS = 3
_REACH = 6  # cells
_EXTENT = (0.002, 0.998)  # quantiles of the positions that a grid spans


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
        low, high = np.quantile(positions[:: max(1, len(positions) // 5000)], _EXTENT, axis=0)
        extent, wanted = (high - low).astype(float), max(1, len(positions) / per_cell)
        side = max(np.sqrt(extent.prod() / wanted), extent.max() / wanted, 1e-6)
        columns, rows = np.maximum(np.rint(extent / side), 1).astype(int)
        column, row = ((positions - low) / side).clip(0, [columns - 1, rows - 1]).astype(np.int32).T
        return cls(row * np.int32(columns) + column, int(rows), int(columns), float(side), low)


def nearest_neighbours(positions: np.ndarray, count: int, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Indices and distances, (count, clusters), nearest first. One out of reach is the cluster itself, at infinity."""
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


def matchings(indices: np.ndarray, distances: np.ndarray, is_strong: np.ndarray) -> list[np.ndarray]:
    """Deal the strong links, closest first, into a few sets of (pairs, 2) in which no cluster stands twice."""
    slot, first = np.nonzero(is_strong & (indices > np.arange(indices.shape[1])))
    second = indices[slot, first]
    is_mutual = (indices.take(second, axis=1) == first).any(axis=0)
    links = np.stack([first, second], axis=1)[is_mutual][np.argsort(distances[slot, first][is_mutual], kind="stable")]
    colours = _colour(links, indices.shape[1])
    sets = [links[colours == colour] for colour in range(_MATCHINGS)]
    return [pairs[np.argsort(pairs[:, 0])] for pairs in sets]


@kernel
def _colour(links: np.ndarray, clusters: int) -> np.ndarray:
    taken, colours = np.zeros(clusters, np.int64), np.zeros(len(links), np.int64)
    for k in range(len(links)):
        while (taken[links[k, 0]] | taken[links[k, 1]]) >> colours[k] & 1:
            colours[k] += 1
        taken[links[k, 0]] |= 1 << colours[k]
        taken[links[k, 1]] |= 1 << colours[k]
    return colours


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
