"""One tile from its pieces, with its spots in the order of their ids, whatever the order of the rows."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seqodds.intensities.limits import check_tile_size
from seqodds.intensities.spots.column_names import Slot
from seqodds.intensities.spots.pieces import Piece
from seqodds.intensities.tile import Tile, TileIdentity, is_missing
from seqodds.io.files import InputFile
from seqodds.io.table_rows import NOTHING, WHOLE_WITH_POINT, without_point

log = logging.getLogger("seqodds")

MAX_LABEL_LETTERS = 200
_MOST_BROKEN = 0.01  # of a tile's spots may have only some rows of a cycle, or no position
_MOST_ABSENT = 0.75  # of a tile's values may have no row


@dataclass(frozen=True)
class Grid:
    """The cycles and channels that every spot should have."""

    cycles: range
    skipped: list[int]  # the cycles that no spot has
    channels: list[str]
    dyes: np.ndarray | None

    @cached_property
    def rows(self) -> dict[Slot, int]:
        return {slot: row for row, slot in enumerate(product(self.cycles, self.channels))}

    def rows_of(self, piece: Piece) -> np.ndarray:
        """Each value's row. Channels that are not used, such as a stain, share one more row."""
        return np.array([self.rows.get(slot, len(self.rows)) for slot in piece.slots])[piece.codes]


def assemble(
    pieces: Callable[[], Iterator[Piece]], grid: Grid, identity: TileIdentity, file: InputFile, ends_file: bool
) -> Tile:
    where = "" if str(identity) == identity.source else f" of {identity}"
    ids, spot_of_run, total = _number_spots(pieces(), file)
    shape = (len(grid.rows) + 1, len(ids))
    check_tile_size(file, len(ids), len(grid.rows))
    if total < (1 - _MOST_ABSENT) * len(grid.rows) * len(ids):
        raise file.error(f"truncated or damaged: most rows of the spots{where} are absent")
    values, tally = np.full(shape, np.nan, np.float32), np.zeros(shape, np.uint8)
    first_row, described = np.full(len(ids), shape[0]), []
    done = 0
    for piece in pieces():
        spots, rows = spot_of_run[done : done + len(piece.lengths)], grid.rows_of(piece)
        done += len(spots)
        cells = rows * len(ids) + np.repeat(spots, piece.lengths)
        values.ravel()[cells] = piece.values
        np.add.at(tally.ravel(), cells, np.uint8(1))
        # A spot may drift from cycle to cycle: its first value says where it is, and in which cell.
        earliest = np.minimum.reduceat(rows, np.cumsum(piece.lengths) - piece.lengths)
        np.minimum.at(first_row, spots, earliest)
        leads = earliest == first_row[spots]
        described.append(piece.spots.filter(leads).append_column("number", pa.array(spots[leads])))
    counts = tally[:-1].reshape(len(grid.cycles), len(grid.channels), -1)
    if counts.max() > 1:
        cycle, _, spot = np.unravel_index(counts.argmax(), counts.shape)
        raise file.error(
            f"spot {ids[spot]}{where} has duplicate rows for cycle {grid.cycles[cycle]}; "
            "if ids repeat between wells or tiles, add the columns well and tile"
        )
    measured = ~np.isin(grid.cycles, grid.skipped)
    from_last_row = slice(min(rows[-1] // len(grid.channels), len(grid.cycles) - 1), None)
    if ends_file and not counts[from_last_row, :, spots[-1]][measured[from_last_row]].all():
        raise file.error(f"truncated: the last spot, {ids[spots[-1]]}{where}, lacks some of its rows")
    broken = np.flatnonzero((counts.any(axis=1) & ~counts.all(axis=1)).any(axis=0))
    if len(broken) > max(1, _MOST_BROKEN * len(ids)):
        raise file.error(
            f"truncated or damaged: {len(broken):,} spots{where} lack some rows of a cycle, such as {ids[broken[0]]}"
        )
    tile = Tile(values[:-1].reshape(counts.shape), identity, annotations={"spot": ids}, dyes=grid.dyes)
    _describe(tile, pa.Table.from_batches(described), file)
    has_gaps = is_missing(tile.intensities)[measured].sum(axis=0) > 0
    _report(has_gaps, "lack values in some cycles, which are called N", tile, file, where)
    return _without_unplaced(tile, file, where)


def _number_spots(pieces: Iterator[Piece], file: InputFile) -> tuple[np.ndarray, np.ndarray, int]:
    """The ids in order, each run's place among them, and the count of values."""
    chunks, runs, total = [], 0, 0
    for piece in pieces:
        runs, total = runs + len(piece.lengths), total + len(piece.values)
        if "spot" in piece.spots.schema.names:
            chunks.append(piece.spots["spot"])
    if not chunks:
        return np.arange(1, runs + 1), np.arange(runs), total
    encoded = pc.dictionary_encode(pa.chunked_array(chunks))
    distinct = encoded.chunks[-1].dictionary
    if pc.any(pc.equal(distinct, "")).as_py():
        raise file.error("a row has no spot id")
    are_floats = pc.all(pc.match_substring_regex(distinct, WHOLE_WITH_POINT)).as_py()
    ids = _labels(without_point(distinct) if are_floats else distinct, file)
    order = np.argsort(ids) if ids.dtype.kind == "i" else np.lexsort((ids, np.strings.str_len(ids)))
    rank = np.argsort(order).astype(np.int32)
    return ids[order], np.concatenate([rank[chunk.indices.to_numpy()] for chunk in encoded.chunks]), total


def _labels(text: pa.Array, file: InputFile) -> np.ndarray:
    """Integers if every label is written as one would be, and else text: 007 stays 007."""
    if pc.all(pc.match_substring_regex(text, r"^(0|-?[1-9]\d{0,17})$")).as_py():
        return text.cast(pa.int64()).to_numpy()
    if pc.max(pc.utf8_length(text)).as_py() > MAX_LABEL_LETTERS:
        raise file.error(f"the id of a spot or cell is longer than the limit of {MAX_LABEL_LETTERS} characters")
    return np.array(text.to_pylist(), str)


def _describe(tile: Tile, described: pa.Table, file: InputFile) -> None:
    """Give each spot the cell and position of the last row that describes it."""
    latest = np.zeros(tile.clusters, np.int64)
    np.maximum.at(latest, described["number"].to_numpy(), np.arange(len(described)))
    described = described.take(latest)
    if "cell" in described.column_names:
        cells = without_point(described["cell"].combine_chunks())
        tile.annotations["cell"] = _labels(pc.if_else(pc.match_substring_regex(cells, NOTHING), "0", cells), file)
    if "x" in described.column_names:
        tile.positions = np.column_stack([described[axis].to_numpy() for axis in "xy"])


def _without_unplaced(tile: Tile, file: InputFile, where: str) -> Tile:
    """Either every spot of a tile has a position or none has: whichever loses less."""
    if tile.positions is None or (placed := np.isfinite(tile.positions).all(axis=1)).all():
        return tile
    if not placed.any() or (~placed).sum() > max(1, _MOST_BROKEN * tile.clusters):
        _report(~placed, "have no position, so the tile is read without any", tile, file, where)
        return replace(tile, positions=None)
    _report(~placed, "have no position, and are left out", tile, file, where)
    return replace(
        tile,
        intensities=tile.intensities.compress(placed, axis=2),
        positions=tile.positions[placed],
        annotations={name: values[placed] for name, values in tile.annotations.items()},
    )


def _report(spots: np.ndarray, fault: str, tile: Tile, file: InputFile, where: str) -> None:
    if spots.any():
        counted = f"{spots.sum():,} of {tile.clusters:,} spots{where}"
        log.warning("%s: %s, such as %s, %s", file.path, counted, tile.annotations["spot"][spots.argmax()], fault)
