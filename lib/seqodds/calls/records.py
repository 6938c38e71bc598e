"""What a base-caller says of one tile."""

from dataclasses import dataclass, field

import numpy as np

from seqodds.calls import odds
from seqodds.intensities.tile import TileIdentity

NO_POSITIONS_NOTE = "no positions were found, so light from neighbours and local faults are not modelled"


@dataclass(frozen=True)
class Fault:
    """Something that the caller found wrong with a read, and allowed for. docs/calls-format.md lists the kinds."""

    kind: str
    size: float
    share: float = 1.0  # of the clusters
    cycle: int | None = None  # within the read, from 1
    region: tuple[float, float, float, float] | None = None  # least x and y, then greatest, in pixels
    bases: str | None = None  # a motif, or a dye's base


@dataclass
class ReadCalls:
    """One read of every cluster in a tile: a stretch of cycles that was fitted by itself."""

    bases: np.ndarray  # (clusters, cycles) uint8: 0 to 3, or NO_CALL
    odds: np.ndarray  # (clusters, cycles, 4) uint8: calibrated probabilities, coded by `odds.encode`
    # Each (clusters,) float32. Every model gives snr, entropy (bits, summed over the read) and expected_errors.
    cluster_values: dict[str, np.ndarray]
    parameters: dict[str, np.ndarray]  # fitted to the tile, of any shape; every model gives crosstalk
    is_index: bool = False
    # The published model's own posteriors, which are not calibrated. Its `bases` follow these, not `odds`.
    raw_odds: np.ndarray | None = None
    faults: list[Fault] = field(default_factory=list)

    @property
    def cycles(self) -> int:
        return self.bases.shape[1]

    def probabilities(self, clusters: slice | np.ndarray = slice(None)) -> np.ndarray:
        """(clusters, cycles, 4) float32 probabilities of A, C, G, T."""
        return odds.decode(self.odds[clusters])


@dataclass
class TileCalls:
    identity: TileIdentity
    model: str
    reads: list[ReadCalls]
    # Raw intensities of a few clusters, for reports: their indices, and (all cycles, channels, sample) float32.
    sample_clusters: np.ndarray
    sample_intensities: np.ndarray
    positions: np.ndarray | None = None  # (clusters, 2) float32; without them, neighbours were not modelled
    annotations: dict[str, np.ndarray] = field(default_factory=dict)
    dyes: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)  # what the caller told the user about this tile

    @property
    def clusters(self) -> int:
        return len(self.reads[0].bases)
