"""A spot table as tiles. Rows may come in any order, so all are set aside first, and memory follows one tile."""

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
from seqodds.intensities.spots.layout import Layout, Slot, find_layout
from seqodds.intensities.spots.pieces import Piece, Place, condense
from seqodds.intensities.tile import Tile, TileIdentity
from seqodds.io.files import InputFile
from seqodds.io.paths import natural_key
from seqodds.io.table_rows import map_batches

log = logging.getLogger("seqodds")

MAX_TILES = 200_000
_IN_MEMORY_BYTES = 1 << 26
_MOST_WORDS = 0.01  # of the values; with more, the column is not one of intensities


def read_spot_table(file: InputFile, options: TableOptions, threads: int | None) -> Iterator[Tile]:
    """Tiles in natural order of plate, well and tile."""
    layout = find_layout(file, options.measure)
    if layout.slots:
        used = _grid(set(layout.slots), options, file)
        layout = replace(layout, slots={slot: layout.slots[slot] for slot in used.rows})
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as aside:
        offsets, slots, last_place = _set_aside(layout, aside, threads)
        grid = _grid(slots, options, file)
        for place in sorted(offsets, key=lambda place: (*map(natural_key, place), *place)):
            plate, well, number = place
            identity = TileIdentity(well=well, tile=number, source=file.path.name)
            tile = assemble(partial(_load, aside, offsets[place]), grid, identity, file, place == last_place)
            if plate:
                tile.annotations["plate"] = np.full(tile.clusters, plate)
            yield tile
            del tile  # before the next is read


def _set_aside(
    layout: Layout, aside: IO[bytes], threads: int | None
) -> tuple[dict[Place, list[int]], set[Slot], Place]:
    """Where each tile's pieces were put, the cycles and channels met, and the tile of the last row."""
    file = layout.header.file
    offsets: dict[Place, list[int]] = defaultdict(list)
    slots: set[Slot] = set()
    values, words, first_word = 0, 0, ""
    wanted = [*layout.columns.values(), *layout.slots.values()]
    for batch in map_batches(partial(condense, layout=layout), layout.header, wanted, threads):
        for place, piece in batch.pieces.items():
            offsets[place].append(aside.tell())
            pickle.dump(piece, aside, pickle.HIGHEST_PROTOCOL)
            values += len(piece.values)
        slots.update(piece.slots)
        if len(offsets) > MAX_TILES:
            raise file.error(f"has more than the limit of {MAX_TILES:,} tiles")
        if len(batch.words):
            words, first_word = words + len(batch.words), first_word or batch.words[0].as_py()[:20]
    if not values:
        raise file.error("empty: it has a header but no spots")
    if words:
        cause = f"{words:,} of {values:,} intensities are not numbers, such as {first_word!r}"
        if words > max(1, _MOST_WORDS * values):
            raise file.error(cause)
        log.warning("%s: %s; those cycles of those spots are missing", file.path, cause)
    return offsets, slots, batch.last_place


def _load(aside: IO[bytes], offsets: list[int]) -> Iterator[Piece]:
    for offset in offsets:
        aside.seek(offset)
        yield pickle.load(aside)


def _grid(slots: set[Slot], options: TableOptions, file: InputFile) -> Grid:
    try:
        channels, dyes = choose_channels((channel for _, channel in slots), options)
    except InputError as error:
        raise file.error(str(error)) from None
    numbers = {cycle for cycle, channel in slots if channel in channels}
    cycles = range(min(*numbers, 1), max(numbers) + 1)
    for cycle in cycles:
        if cycle not in numbers:
            raise file.error(f"cycle {cycle} is missing; if it was left out on purpose, give it with blank values")
        if lost := [channel for channel in channels if (cycle, channel) not in slots]:
            raise file.error(f"cycle {cycle} has no channel {lost[0].upper()}")
    return Grid(cycles, channels, dyes)
