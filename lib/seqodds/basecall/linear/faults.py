"""Local faults: cycles that are dim or bright over part of the tile."""

import numpy as np

from seqodds.basecall.linear.layout import LEAST_BRIGHTNESS
from seqodds.basecall.neighbours import Grid
from seqodds.basecall.quads import LANES
from seqodds.kernels.jit import kernel
from seqodds.threads import ordered_map

_CLUSTERS_PER_CELL = 20
_COARSE = 6  # cells to the side of a patch, in which gentler changes show
_THRESHOLD = 4.5  # standard errors
_MEDIAN_CHI_SQUARED = 0.455  # on one degree of freedom
_LEAST_DEPARTURE = 0.1  # of the gain, in two cells or more, for a cycle to get a map
_NEAR_A_FAULT = 0.003  # a squared departure, in a cell or at its edges
_LEAST_MIXING = 0.02  # even a cell that is as dim or as bright as any beside it holds a few of the other kind


class GainField:
    """The gain in each cell of a grid, relative to the cycle's median, for the cycles where it clearly varies."""

    def __init__(self, positions: np.ndarray, cycles: int) -> None:
        self.grid = Grid.over(positions, _CLUSTERS_PER_CELL)
        cells = self.grid.rows * self.grid.columns
        self.cycles = np.zeros(0, int)
        self.values = np.zeros((0, 2, cells), np.float32)  # (faulty cycle, gain or its variance, cell)
        self._evidence = np.zeros((cells, cycles, 2), np.float32)

    def at(self, members: np.ndarray) -> np.ndarray:
        return self.values.take(self.grid.cells[members], axis=2)

    def add(self, members: np.ndarray, evidence: np.ndarray) -> None:
        _accumulate(self._evidence, self.grid.cells[members], evidence)

    def update(self, threads: int | None) -> None:
        """Take in the evidence added since the last update."""
        shape, known = (self.grid.rows, self.grid.columns), dict(zip(self.cycles, self.values[:, 0], strict=True))

        def gain_at(t: int) -> np.ndarray | None:
            score, information = self._evidence[:, t].T.copy()
            return _clear_departures(
                (known.get(t, 1) + score / (information + 1e-6)).reshape(shape), information.reshape(shape)
            )

        found = list(ordered_map(gain_at, range(self._evidence.shape[1]), threads))
        self._evidence[:] = 0
        cycles = [t for t, gain in enumerate(found) if gain is not None]
        gains = [[gain, _edge_variance(gain)] for gain in found if gain is not None]
        self.cycles = np.array(cycles, int)
        self.values = np.array(gains, np.float32).reshape(len(cycles), 2, len(self._evidence))


def _clear_departures(seen: np.ndarray, information: np.ndarray) -> np.ndarray | None:
    """Keep what stands out from the noise, patch by patch and then cell by cell. None if nothing much does."""
    is_known = information > 10
    if is_known.sum() < 4:
        return None
    departure = seen / max(np.median(seen[is_known]), LEAST_BRIGHTNESS) - 1
    # Neighbouring cells differ by noise alone, which corrects the model's own idea of it.
    steps = np.diff(departure[is_known]) ** 2 / (1 / information[is_known][1:] + 1 / information[is_known][:-1])
    information = information / max(1.0, np.median(steps) / _MEDIAN_CHI_SQUARED)
    row, column = np.indices(seen.shape) // _COARSE
    patch = row * seen.shape[1] + column
    mass = np.bincount(patch.ravel(), information.ravel()) + 1e-6
    broad = _garrote(np.bincount(patch.ravel(), (information * departure).ravel()) / mass, mass)[patch]
    gain = 1 + broad + _garrote(departure - broad, information)
    if np.mean(np.abs(gain - 1) > _LEAST_DEPARTURE) * gain.size < 2:
        return None
    # Once a cycle is known to be faulty, a cell needs less evidence.
    is_near = _edge_variance(gain) + (gain - 1) ** 2 > _NEAR_A_FAULT
    return np.where(is_near, 1 + departure * information / (information + 10), gain).clip(0, 3)


def _garrote(departure: np.ndarray, information: np.ndarray) -> np.ndarray:
    return departure * np.maximum(0, 1 - (_THRESHOLD**2 / (information * departure**2 + 1e-9)) ** 2)


def _edge_variance(gain: np.ndarray) -> np.ndarray:
    """A cell between a dim one and a bright one holds clusters of both kinds."""
    padded = np.pad(gain, 1, mode="edge")
    around = np.stack([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:], gain])
    low, high = around.min(axis=0), around.max(axis=0)
    return (gain - low) * (high - gain) + _LEAST_MIXING * (high - low) ** 2


@kernel
def _accumulate(sums: np.ndarray, cells: np.ndarray, evidence: np.ndarray) -> None:
    """Add (blocks, T, 2, LANES) into (cells, T, 2)."""
    for k in range(len(cells)):
        for t in range(sums.shape[1]):
            for kind in range(2):
                sums[cells[k], t, kind] += evidence[k // LANES, t, kind, k % LANES]
