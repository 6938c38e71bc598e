"""A spot table as tiles. Rows may come in any order, so all are spilled to disk first, and memory follows one tile."""

import logging
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np

from seqodds.errors import InputError
from seqodds.intensities.spots.assemble import Grid, assemble
from seqodds.intensities.spots.channels import TableOptions, choose_channels
from seqodds.intensities.spots.column_names import Slot
from seqodds.intensities.spots.layout import Layout, find_layout
from seqodds.intensities.spots.pieces import Piece, TileKey, compact_batch
from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.io.files import InputFile
from seqodds.io.letters import BASES
from seqodds.io.paths import natural_key
from seqodds.io.table_rows import map_batches

log = logging.getLogger("seqodds")

MAX_TILES = 200_000
_MOST_SKIPPED = 0.5  # of the cycles; with so many absent, their numbers are likelier to mean something else
_IN_MEMORY_BYTES = 1 << 26
_MOST_NON_NUMBERS = 0.01  # of the values; with more, the column is not one of intensities


def read_spot_table(file: InputFile, options: TableOptions, threads: int | None) -> Iterator[Tile]:
    """Tiles in natural order of plate, well and tile."""
    layout = find_layout(file, options)
    if layout.slots:
        used = _grid(set(layout.slots), options, file)
        layout = replace(layout, slots={slot: layout.slots[slot] for slot in used.rows if slot in layout.slots})
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as spilled:
        offsets, slots, last_key = _spill(layout, spilled, threads)
        if not offsets:  # as brieflow writes for an empty tile
            yield Tile(np.empty((0, len(BASES), 0), np.float32), TileIdentity(source=file.path.name))
            return
        grid = _grid(slots, options, file)
        if grid.skipped:
            log.warning("%s: no spot has cycle %s, which is called N", file.path, ", ".join(map(str, grid.skipped)))
        for key in sorted(offsets, key=lambda key: (*map(natural_key, key), *key)):
            plate, well, number = key
            identity = TileIdentity(well=well, tile=number, source=file.path.name)
            tile = assemble(partial(_load, spilled, offsets[key]), grid, identity, file, key == last_key)
            if plate:
                tile.annotations["plate"] = np.full(tile.clusters, plate)
            yield tile
            del tile  # before the next is read


def _spill(
    layout: Layout, spilled: IO[bytes], threads: int | None
) -> tuple[dict[TileKey, list[int]], set[Slot], TileKey]:
    """Where each tile's pieces were put, the cycles and channels met, and the tile of the last row."""
    file = layout.header.file
    offsets: dict[TileKey, list[int]] = defaultdict(list)
    slots: set[Slot] = set()
    last_key: TileKey = ()
    values, non_numbers, example = 0, 0, ""
    wanted = [*layout.columns.values(), *layout.channels.values(), *layout.slots.values()]
    for batch in map_batches(partial(compact_batch, layout=layout), layout.header, wanted, threads):
        for key, piece in batch.pieces.items():
            offsets[key].append(spilled.tell())
            pickle.dump(piece, spilled, pickle.HIGHEST_PROTOCOL)
            values += len(piece.values)
        slots.update(piece.slots)
        last_key = batch.last_key
        if len(offsets) > MAX_TILES:
            raise file.error(f"has more than the limit of {MAX_TILES:,} tiles")
        if len(batch.non_numbers):
            non_numbers, example = non_numbers + len(batch.non_numbers), example or batch.non_numbers[0].as_py()[:20]
    if non_numbers:
        cause = f"{non_numbers:,} of {values:,} intensities are not numbers, such as {example!r}"
        if non_numbers > max(1, _MOST_NON_NUMBERS * values):
            raise file.error(cause)
        log.warning("%s: %s; those cycles of those spots are missing", file.path, cause)
    return offsets, slots, last_key


def _load(spilled: IO[bytes], offsets: list[int]) -> Iterator[Piece]:
    for offset in offsets:
        spilled.seek(offset)
        yield pickle.load(spilled)


def _grid(slots: set[Slot], options: TableOptions, file: InputFile) -> Grid:
    try:
        channels, dyes = choose_channels((channel for _, channel in slots), options)
    except InputError as error:
        raise file.error(str(error)) from None
    numbers = {cycle for cycle, channel in slots if channel in channels}
    cycles = range(min(*numbers, 1), max(numbers) + 1)
    if len(numbers) <= _MOST_SKIPPED * len(cycles):
        raise file.error(f"has only {len(numbers)} of cycles {cycles[0]} to {cycles[-1]}; number them from 1, in order")
    for cycle in sorted(numbers):
        if lost := [channel for channel in channels if (cycle, channel) not in slots]:
            raise file.error(f"cycle {cycle} has no channel {lost[0].upper()}")
    return Grid(cycles, [cycle for cycle in cycles if cycle not in numbers], channels, dyes)
