"""One tile that stands for many, in bounded memory."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from seqodds.errors import InputError
from seqodds.intensities.tile import Tile, TileIdentity

_MOST_CLUSTERS = 50_000
_PATCH_SPACING = 1.5  # times their size, so that no two tiles' clusters become neighbours


def pooled_tile(tiles: Iterable[Tile]) -> Tile:
    """A patch from the middle of each tile, laid side by side, so that clusters keep their own neighbours."""
    patches: list[Tile] = []
    size = _MOST_CLUSTERS
    for tile in tiles:
        first = patches[0] if patches else tile
        if tile.intensities.shape[:2] != first.intensities.shape[:2]:
            raise InputError(f"{tile.identity} and {first.identity} differ in cycles or channels, so cannot be pooled")
        patches.append(_patch(tile, size))
        while size > 1 and sum(patch.clusters for patch in patches) > _MOST_CLUSTERS:
            size //= 2
            patches = [_patch(patch, size) for patch in patches]
    places = [patch.positions for patch in patches if patch.positions is not None]
    positions = None
    if len(places) == len(patches):
        places = [xy - xy.min(axis=0) for xy in places]
        step = _PATCH_SPACING * max(float(np.ptp(xy)) for xy in places) + 1
        side = int(np.ceil(np.sqrt(len(places))))
        positions = np.concatenate([xy + step * np.array(divmod(k, side)) for k, xy in enumerate(places)])
        positions = positions.astype(np.float32)
    intensities = np.concatenate([patch.intensities for patch in patches], axis=2)
    return Tile(
        intensities, TileIdentity(source="the pooled tiles"), positions, dyes=patches[0].dyes, reads=patches[0].reads
    )


def _patch(tile: Tile, size: int) -> Tile:
    if tile.positions is None:
        return replace(tile, intensities=tile.intensities[:, :, :size].copy(), annotations={})
    reach = np.abs(tile.positions - np.median(tile.positions, axis=0)).max(axis=1)
    kept = np.sort(np.argsort(reach, kind="stable")[:size])
    return replace(
        tile, intensities=tile.intensities.take(kept, axis=2), positions=tile.positions[kept], annotations={}
    )
