"""Assign the reads of calls files, and write the tables."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple, TextIO

import numpy as np

from seqodds.calls.barcodes.assigner import MIN_PROBABILITY, Assigner, Assignments
from seqodds.calls.barcodes.cells import count_cells
from seqodds.calls.barcodes.decoys import decoy_false_rate
from seqodds.calls.barcodes.library import Library
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.barcodes.rows import CELL_COLUMNS, READ_COLUMNS, RowMaker
from seqodds.calls.names import Namer
from seqodds.intensities.tile import TileIdentity
from seqodds.outputs import PathLike
from seqodds.tables import text_output, write_rows
from seqodds.threads import ordered_map

log = logging.getLogger("seqodds")


@dataclass(frozen=True)
class Summary:
    reads: int
    assigned_reads: int
    barcodes: int
    barcodes_seen: int
    cycles: int  # that were compared
    no_library_share: float  # of the reads, as estimated
    expected_false_rate: float | None  # of the assignments, by their probabilities
    decoy_false_rate: float | None


class _Piece(NamedTuple):
    tile: tuple[int, TileIdentity]  # the place of its first read among all, and where it lies
    numbers: np.ndarray
    names: np.ndarray
    annotations: dict[str, np.ndarray]
    positions: np.ndarray | None
    bases: np.ndarray
    odds: np.ndarray


def assign_barcodes(
    calls: Sequence[PathLike],
    library: Library,
    output: PathLike | None,
    *,
    cells: PathLike | None = None,
    summary: PathLike | None = None,
    read: str | None = None,
    min_probability: float = MIN_PROBABILITY,
    seed: int = 1,
    threads: int | None = None,
) -> Summary:
    """Write a row for each read to `output` (None: standard output), and the other tables if they are named."""
    reads = BarcodeReads(calls, library, read)
    with ExitStack() as outputs:
        read_table = outputs.enter_context(text_output(output))
        cell_table, summary_table = (outputs.enter_context(text_output(p)) if p else None for p in (cells, summary))
        assigner = Assigner(library.codes(reads.cycles), reads.sample(), min_probability, threads)
        if tied := assigner.sharers[assigner.sharers > 1].sum():
            log.warning("%d barcodes cannot be told from another in %d cycles, and get no reads", tied, reads.cycles)
        counts, doubt = _write_tables(reads, assigner, RowMaker(library), read_table, cell_table, threads)
        assigned = int(counts.sum())
        result = Summary(
            reads=reads.count,
            assigned_reads=assigned,
            barcodes=len(library),
            barcodes_seen=int(np.count_nonzero(counts)),
            cycles=reads.cycles,
            no_library_share=assigner.fit.no_library_share,
            expected_false_rate=doubt / assigned if assigned else None,
            decoy_false_rate=decoy_false_rate(assigner, seed, threads),
        )
        if summary_table:
            write_rows(summary_table, zip(*asdict(result).items(), strict=True))
    return result


def _write_tables(
    reads: BarcodeReads,
    assigner: Assigner,
    rows: RowMaker,
    read_table: TextIO,
    cell_table: TextIO | None,
    threads: int | None,
) -> tuple[np.ndarray, float]:
    """Return each barcode's count of reads, and the expected number of false assignments."""
    write_rows(read_table, [rows.header(READ_COLUMNS)])
    if cell_table:
        write_rows(cell_table, [rows.header(CELL_COLUMNS)])
    counts, doubt = np.zeros(len(assigner.codes), np.int64), 0.0
    done = ordered_map(partial(_assign, assigner, rows), _pieces(reads), threads)
    for (_, identity), results in groupby(done, lambda result: result[0].tile):
        in_cells = []
        for piece, found, text in results:
            read_table.write(text)
            assigned = found.barcode >= 0
            np.add.at(counts, found.barcode[assigned], 1)
            doubt += float((1 - found.probability[assigned]).sum())
            if cell_table and "cell" in piece.annotations:
                in_cells.append((piece.annotations["cell"], found.barcode, found.probability))
        if cell_table and in_cells:
            per_cell = count_cells(*map(np.concatenate, zip(*in_cells, strict=True)))
            cell_table.write(rows.cells(identity, piece.annotations.get("plate", [""])[0], per_cell))
        elif cell_table:
            log.warning("%s has no column of cells, so it adds nothing to their table", identity)
    return counts, doubt


def _pieces(reads: BarcodeReads) -> Iterator[_Piece]:
    namer = Namer()
    for tile, first in reads.tiles():
        positions = tile.positions()
        names = namer.name_tile(tile.identity, tile.clusters, positions)
        for piece, bases, odds in reads.pieces(tile):
            yield _Piece(
                (first, tile.identity),
                first + np.arange(piece.start, piece.stop),
                names.rows(piece),
                tile.annotations(piece),
                None if positions is None else positions[piece],
                bases,
                odds,
            )


def _assign(assigner: Assigner, rows: RowMaker, piece: _Piece) -> tuple[_Piece, Assignments, str]:
    found = assigner.assign(piece.odds, piece.numbers)
    return piece, found, rows.reads(piece.tile[1], piece.names, piece.annotations, piece.positions, piece.bases, found)
