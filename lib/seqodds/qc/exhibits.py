"""The few things that figures need beyond the numbers: one tile's clusters, and maps of the worst places."""

from dataclasses import dataclass, field

import numpy as np

from seqodds.calls.quality import error_probabilities
from seqodds.calls.records import TileCalls
from seqodds.qc.light import Light
from seqodds.qc.regions import Grid
from seqodds.qc.tally import read_metrics
from seqodds.qc.tile_survey import TileSurvey
from seqodds.qc.totals import Totals, ratio
from seqodds.qc.wording import channel_names

_POOLED_SIDE = 12
_CYCLE_MAPS = 2
_MOST_VALUES = 20_000


@dataclass(frozen=True)
class TileMap:
    tile: str
    cycle: tuple[str, int] | None  # the read's label and the cycle in it; None for all cycles
    errors: np.ndarray  # (rows, columns)
    extent: tuple[float, float, float, float]  # left, right, bottom, top
    badness: float
    is_pooled: bool = False


@dataclass(frozen=True)
class Specimen:
    """The first sequence read of one tile."""

    tile: str
    channels: list[str]
    light: Light
    bases: np.ndarray  # (sampled clusters, cycles)
    metrics: dict[str, np.ndarray]  # of the sampled clusters
    values: dict[str, np.ndarray]  # the model's, of many more
    crosstalk: np.ndarray


@dataclass
class Exhibits:
    specimen: Specimen | None = None  # from the largest tile that has not failed
    worst_tile: TileMap | None = None
    worst_cycles: list[TileMap] = field(default_factory=list)
    _pooled: Totals = field(default_factory=Totals)
    _rank: tuple[bool, int] = (False, -1)

    def add(self, tile: TileCalls, survey: TileSurvey) -> None:
        row = survey.row
        rank = (not row.failed_reads, tile.clusters)
        if rank > self._rank:
            self._rank, self.specimen = rank, _specimen(tile, row.name)
        if survey.grid is None or tile.positions is None:
            return
        grid = Grid(tile.positions, _POOLED_SIDE)
        self._pooled.add({"errors": grid.sums(survey.errors), "clusters": grid.sums(np.isfinite(survey.errors))})
        badness = float(np.nan_to_num(row.quality.expected_error))
        if self.worst_tile is None or badness > self.worst_tile.badness:
            self.worst_tile = _map(row.name, survey.grid, None, survey.errors, badness)
        for bad in survey.bad_cycles:
            badness = bad.missing if bad.symptom == "missing" else bad.expected_error
            badness += bad.region is not None  # a map of a fault that is everywhere shows nothing
            if len(self.worst_cycles) < _CYCLE_MAPS or badness > self.worst_cycles[-1].badness:
                read, t = tile.reads[list(survey.reads).index(bad.read)], bad.cycle_in_read - 1
                errors = error_probabilities(read.bases[:, t], read.odds[:, t])
                found = [
                    *self.worst_cycles,
                    _map(row.name, survey.grid, (bad.read, t + 1), errors, badness),
                ]
                self.worst_cycles = sorted(found, key=lambda each: -each.badness)[:_CYCLE_MAPS]

    def all_tiles(self) -> TileMap:
        """Tiles laid one over another, where a fault of the optics would show."""
        errors = ratio(self._pooled["errors"], self._pooled["clusters"])
        return TileMap("all tiles", None, errors, (0, 1, 1, 0), 0, is_pooled=True)


def _map(tile: str, grid: Grid, cycle: tuple[str, int] | None, errors: np.ndarray, badness: float) -> TileMap:
    extent = (grid.low[0], grid.high[0], grid.high[1], grid.low[1])
    return TileMap(tile, cycle, grid.means(errors), extent, badness)


def _specimen(tile: TileCalls, tile_name: str) -> Specimen:
    number = int(np.argmin([read.is_index for read in tile.reads]))
    read, sample = tile.reads[number], tile.sample_clusters
    step = -(-tile.clusters // _MOST_VALUES)
    return Specimen(
        tile_name,
        channel_names(tile.sample_intensities.shape[1]),
        Light.of(tile, number),
        read.bases[sample],
        {name: values[sample] for name, values in read_metrics(read).items()},
        {name: values[::step].copy() for name, values in read.cluster_values.items()},
        read.parameters["crosstalk"],
    )
