"""Pairs of nearby points. scipy's KDTree is about as fast, but loading it adds a tenth to the time of a field."""

from typing import NamedTuple

import numpy as np

from seqodds.kernels.jit import kernel


class Pairs(NamedTuple):
    """In order of `place`."""

    place: np.ndarray
    point: np.ndarray
    squared: np.ndarray  # their distance, squared


def pairs_within(places: np.ndarray, points: np.ndarray, reach: float) -> Pairs:
    """Each of `places` with each of `points` closer than `reach`. Both are (count, 2)."""
    places, points = (np.ascontiguousarray(each, float) for each in (places, points))
    # Sorted into rows of that height, and along each row, the neighbours of a place lie in three runs.
    row_length = 4 * (reach + max(np.abs(each).max(initial=0) for each in (places, points)))
    keys, wanted = (np.floor(each[:, 1] / reach) * row_length + each[:, 0] for each in (points, places))
    order = np.argsort(keys, kind="stable")
    runs = np.searchsorted(keys[order], wanted + np.add.outer([-row_length, 0, row_length], [-reach, reach])[..., None])
    most = int((runs[:, 1] - runs[:, 0]).sum())
    pairs = Pairs(np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most))
    count = _close_pairs(places, points, order, runs, float(reach), *pairs)
    return Pairs(*(values[:count] for values in pairs))


@kernel
def _close_pairs(
    places: np.ndarray,
    points: np.ndarray,
    order: np.ndarray,
    runs: np.ndarray,
    reach: float,
    place_of: np.ndarray,
    point_of: np.ndarray,
    squared_of: np.ndarray,
) -> int:
    count = 0
    for place in range(len(places)):
        for run in range(3):
            for rank in range(runs[run, 0, place], runs[run, 1, place]):
                point = order[rank]
                dx, dy = places[place, 0] - points[point, 0], places[place, 1] - points[point, 1]
                place_of[count], point_of[count], squared_of[count] = place, point, dx * dx + dy * dy
                count += squared_of[count] < reach * reach
    return count
