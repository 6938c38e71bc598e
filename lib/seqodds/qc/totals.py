"""Counts that add up, so that any number of tiles takes the memory of one."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

# One scale serves every metric of a read: 50 bins to a decade, and the end bins hold all that lies beyond.
BIN_EDGES = np.logspace(-7, 6, 651)


class Totals(dict[str, np.ndarray]):
    """Named arrays that are summed by name. A shorter one, as from a shorter read, counts as ending in zeros."""

    @classmethod
    def of(cls, parts: Iterable[Mapping[str, Any]]) -> "Totals":
        totals = cls()
        for part in parts:
            totals.add(part)
        return totals

    def add(self, part: Mapping[str, Any]) -> None:
        for name, values in part.items():
            new = np.array(values, float)
            old = self.get(name, new * 0)
            if old.shape != new.shape:
                shape = np.maximum(old.shape, new.shape)
                old, new = (np.pad(x, [(0, extra) for extra in shape - x.shape]) for x in (old, new))
            self[name] = old + new


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """NaN where there was nothing to count."""
    top, bottom = np.broadcast_arrays(top, bottom)
    return np.divide(top, bottom, out=np.full(top.shape, np.nan), where=bottom > 0)


def histogram(values: np.ndarray) -> np.ndarray:
    low, high, bins = np.log10(BIN_EDGES[0]), np.log10(BIN_EDGES[-1]), len(BIN_EDGES) - 1
    places = (np.log10(np.fmax(values, BIN_EDGES[0])) - low) * (bins / (high - low))
    return np.bincount(places.clip(0, bins - 1).astype(int), minlength=bins)


def quantile(counts: np.ndarray, share: float = 0.5) -> float:
    """Of the values that made a `histogram`."""
    if not counts.any():
        return np.nan
    return float(np.interp(share * counts.sum(), np.r_[0, counts.cumsum()], BIN_EDGES))


def median(values: np.ndarray, axis: int = -1) -> np.ndarray:
    """Of the values that are not NaN, and NaN if there are none: `nanmedian`, but quiet and several times faster."""
    ordered = np.sort(values, axis)
    count = np.count_nonzero(~np.isnan(ordered), axis, keepdims=True)
    low, high = (np.take_along_axis(ordered, place, axis) for place in ((count - 1) // 2, count // 2))
    return ((low + high) / 2).squeeze(axis)
