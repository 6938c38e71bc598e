"""Some clusters of a tile, laid out for the strand model."""

from dataclasses import dataclass

import numpy as np

from seqodds.intensities.tile import is_missing

_HIDDEN, _HIDDEN_SD = 0.4, 0.4  # the light that a saturated value hides, over what it shows: its mean and SD
_LEAST_SATURATED = 4  # values that equal the greatest, which chance seldom gives even in 8 bits
_WILDEST = 1e15  # its square is still a float32
_MISSING = -1
_DARK_QUANTILE = 0.1  # of a channel's values: its floor, even if most spots light it


@dataclass(frozen=True)
class Spots:
    intensities: np.ndarray  # (T, 4, n) float32, zero where missing
    state: np.ndarray  # (T, n), as in `layout.Chunk`
    saturated_sd: np.ndarray  # (4,) of a saturated value in each channel

    @property
    def count(self) -> int:
        return self.state.shape[1]

    @property
    def cycles(self) -> int:
        return len(self.state)

    @property
    def measured(self) -> np.ndarray:
        return self.state >= 0

    def take(self, members: np.ndarray) -> "Spots":
        return Spots(self.intensities.take(members, axis=2), self.state.take(members, axis=1), self.saturated_sd)

    def first(self, cycles: int) -> "Spots":
        return Spots(self.intensities[:cycles], self.state[:cycles], self.saturated_sd)


@dataclass(frozen=True)
class Camera:
    """What the values of a read owe to the camera rather than to the clusters."""

    has_image: np.ndarray  # (T,) false where every cluster has the same values
    ceiling: np.ndarray  # (4,) at which each channel saturates, or infinity
    depth: np.ndarray  # (4,) from the background up to that, or zero

    @classmethod
    def of(cls, rows: np.ndarray) -> "Camera":
        """From a sample of (clusters, cycles, 4) intensities."""
        is_blank = (rows == rows[:1]).all(axis=(0, 2)) & (len(rows) > 3)
        values = np.ascontiguousarray(rows[:, ~is_blank].reshape(-1, 4).T, dtype=np.float32)
        greatest = values.max(axis=1, initial=0, where=np.abs(values) < _WILDEST)
        is_clipped = ((values == greatest[:, None]).sum(axis=1) >= _LEAST_SATURATED) & (greatest > 0)
        depth = np.zeros(4, np.float32)
        for channel in np.flatnonzero(is_clipped):
            depth[channel] = greatest[channel] - np.quantile(
                values[channel][np.abs(values[channel]) < _WILDEST], _DARK_QUANTILE
            )
        return cls(~is_blank, np.where(depth > 0, greatest, np.inf).astype(np.float32), depth)

    def spots(self, rows: np.ndarray) -> Spots:
        intensities = np.array(rows.transpose(1, 2, 0), np.float32, order="C")
        missing = is_missing(intensities) | ~self.has_image[: len(intensities), None]
        np.copyto(intensities, 0, where=missing[:, None])
        intensities.clip(-_WILDEST, _WILDEST, out=intensities)
        state = np.zeros(missing.shape, np.int32)
        for channel in np.flatnonzero(self.depth):
            is_saturated = intensities[:, channel] == self.ceiling[channel]
            intensities[:, channel][is_saturated] += _HIDDEN * self.depth[channel]
            state[is_saturated] |= 1 << channel
        state[missing] = _MISSING
        return Spots(intensities, state, _HIDDEN_SD * self.depth)
