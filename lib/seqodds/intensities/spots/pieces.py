"""A batch of a spot table, long or wide, put in one compact form and parted by tile."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seqodds.intensities.spots.column_names import Slot
from seqodds.intensities.spots.layout import Layout
from seqodds.io.table_header import plain
from seqodds.io.table_rows import Columns, as_numbers, as_text, without_point

TileKey = tuple[str, ...]  # plate, well, tile

MAX_SLOTS = 1 << 15
_KEY_KINDS = ("plate", "well", "tile")


@dataclass
class Piece:
    """Runs of values, each run of one spot. A spot may have many runs, in many pieces."""

    spots: pa.RecordBatch  # a row per run: spot, and perhaps cell, x and y
    lengths: np.ndarray  # (runs,)
    slots: list[Slot]
    codes: np.ndarray  # (values,) uint16, into `slots`
    values: np.ndarray  # (values,) float32

    def take(self, runs: np.ndarray, starts: np.ndarray) -> "Piece":
        lengths = self.lengths[runs]
        rows = np.repeat(starts[runs] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
        return Piece(self.spots.take(runs), lengths, self.slots, self.codes[rows], self.values[rows])


@dataclass
class Batch:
    pieces: dict[TileKey, Piece]
    last_key: TileKey
    non_numbers: pa.Array  # found where intensities should be


def compact_batch(columns: Columns, layout: Layout) -> Batch:
    named = {kind: columns[column] for kind, column in layout.columns.items()}
    rows = len(next(iter(columns.values())))
    if layout.slots:
        slots = list(layout.slots)
        values, non_numbers = _row_by_row(columns, layout.slots.values(), layout)
        codes, lengths = np.tile(np.arange(len(slots), dtype=np.uint16), rows), np.full(rows, len(slots), np.int32)
    else:
        if layout.channels:
            cycles = named.pop("cycle").take(np.arange(rows).repeat(len(layout.channels)))
            channels = pa.array(list(layout.channels)).take(np.tile(np.arange(len(layout.channels)), rows))
            values, non_numbers = _row_by_row(columns, layout.channels.values(), layout)
        else:
            cycles, channels = named.pop("cycle"), named.pop("channel")
            values, non_numbers = as_numbers(named.pop("intensity"), layout.header)
        slots, codes = _long_slots(cycles, channels, layout)
        starts = _run_starts(list(named.values()))
        named = {kind: cells.take(starts) for kind, cells in named.items()}
        lengths = np.diff(starts, append=rows).astype(np.int32) * (len(values) // rows)
    piece = Piece(_describe(named, len(lengths), layout), lengths, slots, codes, values)
    blank = pa.repeat("", len(lengths))
    keys, key_of_run = _distinct([_key_names(named.get(kind, blank)) for kind in _KEY_KINDS])
    if len(keys) == 1:
        return Batch({keys[0]: piece}, keys[0], non_numbers)
    groups = np.split(np.argsort(key_of_run, kind="stable"), np.cumsum(np.bincount(key_of_run))[:-1])
    starts = np.cumsum(lengths) - lengths
    pieces = {key: piece.take(runs, starts) for key, runs in zip(keys, groups, strict=True)}
    return Batch(pieces, keys[key_of_run[-1]], non_numbers)


def _row_by_row(columns: Columns, wanted: Iterable[int], layout: Layout) -> tuple[np.ndarray, pa.Array]:
    """The numbers of some columns in one run, and the text that stood in place of any."""
    numbers, non_numbers = zip(*(as_numbers(columns[column], layout.header) for column in wanted), strict=True)
    return np.column_stack(numbers).ravel(), pa.concat_arrays(non_numbers)


def _key_names(cells: pa.Array) -> pa.Array:
    encoded = pc.dictionary_encode(cells, null_encoding="encode")
    return without_point(as_text(encoded.dictionary)).take(encoded.indices)


def _run_starts(columns: list[pa.Array]) -> np.ndarray:
    differs = np.zeros(len(columns[0]), bool)
    for cells in columns:
        differs[1:] |= pc.fill_null(pc.not_equal(cells[1:], cells[:-1]), True).to_numpy(zero_copy_only=False)
    differs[0] = True
    return np.flatnonzero(differs)


def _distinct(columns: list[pa.Array]) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """The different rows of some columns, as text, and which of them each row is."""
    encoded = [pc.dictionary_encode(cells, null_encoding="encode") for cells in columns]
    labels = [as_text(cells.dictionary).to_pylist() for cells in encoded]
    shape = tuple(map(len, labels))
    combined = pc.dictionary_encode(np.ravel_multi_index([cells.indices.to_numpy() for cells in encoded], shape))
    parts = np.unravel_index(combined.dictionary.to_numpy(), shape)
    rows = zip(*([texts[index] for index in part] for texts, part in zip(labels, parts, strict=True)), strict=True)
    return list(rows), combined.indices.to_numpy()


def _long_slots(cycles: pa.Array, channels: pa.Array, layout: Layout) -> tuple[list[Slot], np.ndarray]:
    pairs, codes = _distinct([cycles, channels])
    if len(pairs) > MAX_SLOTS:
        raise layout.header.file.error(f"has more than the limit of {MAX_SLOTS:,} pairs of cycle and channel")
    slots = []
    for cycle, channel in pairs:
        if not (number := re.fullmatch(r"[A-Za-z _]*([0-9]{1,6})([.,]0*)?", cycle)):
            raise layout.header.file.error(f"{cycle[:20]!r} is not the number of a cycle")
        if not plain(channel):
            raise layout.header.file.error(f"a row of cycle {cycle} has no channel")
        slots.append((int(number[1]), plain(channel)))
    return slots, codes.astype(np.uint16)


def _describe(named: dict[str, pa.Array], runs: int, layout: Layout) -> pa.RecordBatch:
    described: dict[str, pa.Array] = {kind: as_text(named[kind]) for kind in ("spot", "cell") if kind in named}
    for axis in ("x", "y") if "x" in named else ():
        numbers, _ = as_numbers(named[axis], layout.header)
        described[axis] = pa.array(numbers)
    if "spot" not in described and "x" in described:
        described["spot"] = pc.binary_join_element_wise(as_text(described["x"]), as_text(described["y"]), "_")
    return pa.record_batch(described or {"unnamed": pa.nulls(runs)})
