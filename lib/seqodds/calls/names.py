"""A name for every cluster, in Illumina's form: SeqOdds:run:flowcell:lane:tile:x:y."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from seqodds.calls.text_rows import decimal, side_by_side, unpadded
from seqodds.intensities.tile import TileIdentity

_FARTHEST = 10**9  # other tools read each number in a name into 32 bits


@dataclass(frozen=True)
class ClusterNames:
    """The names of one tile's clusters."""

    prefix: bytes
    coordinates: np.ndarray  # (clusters, 2) integers, no two rows alike

    def rows(self, clusters: slice | np.ndarray = slice(None)) -> np.ndarray:
        """(clusters, width) uint8, padded as in `text_rows`."""
        x, y = self.coordinates[clusters].T
        return side_by_side([self.prefix, decimal(x), b":", decimal(y)], len(x))

    def strings(self, clusters: slice | np.ndarray = slice(None)) -> list[str]:
        rows = self.rows(clusters)
        return unpadded(side_by_side([rows, b"\n"], len(rows))).decode().splitlines()


class Namer:
    """Gives no name twice. The same tiles in the same order get the same names, whichever command asks."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._tiles = 0

    def name_tile(self, identity: TileIdentity, clusters: int, positions: np.ndarray | None) -> ClusterNames:
        self._tiles += 1
        lane, tile = (
            int(text) if re.fullmatch("[0-9]{1,9}", text) else None for text in (identity.lane, identity.tile)
        )
        # Lane and tile must be numbers. Whatever else tells tiles apart goes in the flow cell's place.
        words = [identity.well, identity.lane if lane is None else "", identity.tile if tile is None else ""]
        flowcell = re.sub(r"[^A-Za-z0-9_.-]", "_", "_".join(filter(None, words)))[:100] or "0"
        place = f"{flowcell}:{lane or 0}:{self._tiles if tile is None else tile}"
        self._seen[place] += 1
        return ClusterNames(f"SeqOdds:{self._seen[place]}:{place}:".encode(), _coordinates(clusters, positions))


def _coordinates(clusters: int, positions: np.ndarray | None) -> np.ndarray:
    """Illumina's 10 × pixels + 1000. A cluster with no position has x = 0 and its number as y."""
    coordinates = np.column_stack([np.zeros(clusters, np.int64), np.arange(1, clusters + 1)])
    if positions is None:
        return coordinates
    known = np.isfinite(positions[:, :1]) & np.isfinite(positions[:, 1:])
    scaled = np.rint(10 * positions.astype(np.float64) + 1000).clip(-_FARTHEST, _FARTHEST)
    np.copyto(coordinates, scaled, casting="unsafe", where=known)
    # Clusters that coincide move up to the next free y, in input order.
    keys = (coordinates[:, 0] << 32) + coordinates[:, 1]
    if not np.diff(np.sort(keys)).all():
        order = np.argsort(keys, kind="stable")
        slack = keys[order] - np.arange(clusters)
        coordinates[order, 1] += np.maximum.accumulate(slack) - slack
    return coordinates
