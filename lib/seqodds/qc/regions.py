"""Where in a tile the errors are."""

from dataclasses import dataclass

import numpy as np

from seqodds.qc.totals import ratio

_CLUSTERS_PER_CELL = 60
_MOST_CELLS_ACROSS = 24
_PARTS = [["top left", "top", "top right"], ["left", "middle", "right"], ["bottom left", "bottom", "bottom right"]]
_OVERDISPERSION = 1.5  # neighbours share errors, so even a sound tile's cells scatter more than chance
_LEAST_CONTRAST = 2.5  # between a region and the rest
_MIDDLE = (0.4, 0.6)  # of the tile's width and height


@dataclass(frozen=True)
class Region:
    """A part of a tile. As in its images, y counts downward."""

    share: float  # of the clusters
    x: float  # of its centre
    y: float
    part: str

    def __str__(self) -> str:
        return f"{self.share:.0%} of the tile, at the {self.part} (x {self.x:.0f}, y {self.y:.0f})"


class Grid:
    """Cells of equal size over a tile's clusters; by default as many as their number can fill."""

    def __init__(self, positions: np.ndarray, side: int | None = None) -> None:
        known = np.isfinite(positions[:, 0]) & np.isfinite(positions[:, 1])
        self.low, self.high = (np.array([end(xy[known]) for xy in positions.T], float) for end in (np.min, np.max))
        self.high = np.maximum(self.high, self.low + 1)
        self.side = side or int(np.clip(np.sqrt(len(positions) / _CLUSTERS_PER_CELL), 2, _MOST_CELLS_ACROSS))
        scaled = np.nan_to_num((positions - self.low) / (self.high - self.low)) * self.side
        column, row = scaled.clip(0, self.side - 1).astype(int).T
        self._cells = np.where(known, row * self.side + column, self.side**2)

    @classmethod
    def over(cls, positions: np.ndarray | None) -> "Grid | None":
        return cls(positions) if positions is not None and np.isfinite(positions).all(axis=1).any() else None

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(clusters,) -> (rows, columns), leaving out NaN."""
        sums = np.bincount(self._cells, np.nan_to_num(values), self.side**2 + 1)
        return sums[:-1].reshape(self.side, self.side)

    def means(self, values: np.ndarray) -> np.ndarray:
        return ratio(self.sums(values), self.sums(np.isfinite(values)))

    def high_region(self, values: np.ndarray, least_rise: float = 0) -> Region | None:
        """Where a value of each cluster is clearly higher than elsewhere; None if it is much the same all over."""
        counts, means = self.sums(np.isfinite(values)), self.means(values)
        filled = counts >= max(counts.mean() / 4, 3)
        if filled.sum() < 2:
            return None
        rows, columns = np.nonzero(filled)
        counts, means, freedom = counts[filled], means[filled], filled.sum() - 1
        scatter = counts @ (means - np.average(means, weights=counts)) ** 2
        if scatter <= np.nanvar(values) * (
            _OVERDISPERSION * freedom + 5 * np.sqrt(2 * freedom)
        ):  # far past chi-squared
            return None
        is_high = means > (means.min() + means.max()) / 2
        for _ in range(5):  # two means
            low, high = (np.average(means[side], weights=counts[side]) for side in (~is_high, is_high))
            is_high = means > (low + high) / 2
        if low > high / _LEAST_CONTRAST or high - low < least_rise:
            return None
        place = (np.average([columns[is_high], rows[is_high]], axis=1, weights=counts[is_high]) + 0.5) / self.side
        return self.region(self.low + place * (self.high - self.low), float(counts[is_high].sum() / counts.sum()))

    def region(self, centre: np.ndarray, share: float) -> Region:
        column, row = np.digitize((centre - self.low) / (self.high - self.low), _MIDDLE)
        return Region(share, float(centre[0]), float(centre[1]), _PARTS[row][column])
