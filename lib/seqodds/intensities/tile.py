"""A tile: the intensities of the clusters or spots in one field of view, and the unit of work."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class TileIdentity:
    """Where a tile lies in its run. `lane` serves flow cells and `well` plates; unknown parts are empty."""

    lane: str = ""
    well: str = ""
    tile: str = ""
    source: str = ""  # the name of the file or folder, without its path

    def __str__(self) -> str:
        parts = [("lane", self.lane), ("well", self.well), ("tile", self.tile)]
        return " ".join(f"{kind} {value}" for kind, value in parts if value) or self.source or "tile"


@dataclass
class Tile:
    """Raw intensities. A cluster's cycle is missing where all its channels are zero, or any is not finite."""

    intensities: np.ndarray  # (cycles, channels, clusters), int16 or float32, C order; four channels run A, C, G, T
    identity: TileIdentity = field(default_factory=TileIdentity)
    positions: np.ndarray | None = None  # (clusters, 2) float32: x and y in pixels
    annotations: dict[str, np.ndarray] = field(default_factory=dict)  # per cluster, integers or text: spot, cell
    dyes: np.ndarray | None = None  # (4, channels): how A, C, G, T light each channel; None means a channel a base
    reads: str | None = None  # as in 37,I8,37, where the run says how its cycles divide

    @property
    def cycles(self) -> int:
        return self.intensities.shape[0]

    @property
    def channels(self) -> int:
        return self.intensities.shape[1]

    @property
    def clusters(self) -> int:
        return self.intensities.shape[2]


def is_missing(intensities: np.ndarray) -> np.ndarray:
    """(cycles, channels, clusters) -> (cycles, clusters), true where nothing was measured."""
    return ~intensities.any(axis=1) | ~np.isfinite(intensities).all(axis=1)
