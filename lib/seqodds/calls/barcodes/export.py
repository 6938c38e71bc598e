"""Assign the reads of calls files, and write the tables."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TextIO

import numpy as np

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.calls.barcodes.assigner import Assigner, Assignments
from seqodds.calls.barcodes.cells import count_cells
from seqodds.calls.barcodes.decoys import decoy_false_rate
from seqodds.calls.barcodes.library import Library, read_library
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.barcodes.rows import CELL_COLUMNS, READ_COLUMNS, RowMaker
from seqodds.calls.names import Namer
from seqodds.intensities.tile import TileIdentity
from seqodds.outputs import PathLike, path_list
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


def barcodes(
    calls: PathLike | Sequence[PathLike],
    library: PathLike | Library,
    output: PathLike | TextIO | None = None,
    *,
    column: str | None = None,
    cells: PathLike | None = None,
    summary: PathLike | None = None,
    read: str | None = None,
    min_probability: float = MIN_PROBABILITY,
    seed: int = 1,
    threads: int | None = None,
) -> Summary:
    """Give each read of some calls files its barcode in a library, and write the tables that are named.

    The arguments are the options of `seqodds barcodes`; `output` is the table of reads.

    >>> found = barcodes("test-data/spot_calls.h5", "test-data/barcode_library.tsv", "reads.tsv")
    >>> found.assigned_reads > found.reads / 2
    True
    """
    if not isinstance(library, Library):
        library = read_library(library, column)
    reads = BarcodeReads(path_list(calls), library, read)
    with ExitStack() as outputs:
        read_table = outputs.enter_context(text_output(output)) if isinstance(output, str | os.PathLike) else output
        cell_table, summary_table = (outputs.enter_context(text_output(p)) if p else None for p in (cells, summary))
        assigner = Assigner(library.codes(reads.cycles), reads.sample(), min_probability, threads)
        if tied := assigner.multiplicity[assigner.multiplicity > 1].sum():
            log.warning("%d barcodes cannot be told from another in %d cycles, and get no reads", tied, reads.cycles)
        counts, expected_false = _write_tables(reads, assigner, RowMaker(library), read_table, cell_table, threads)
        assigned = int(counts.sum())
        result = Summary(
            reads=reads.count,
            assigned_reads=assigned,
            barcodes=len(library),
            barcodes_seen=int(np.count_nonzero(counts)),
            cycles=reads.cycles,
            no_library_share=assigner.fit.no_library_share,
            expected_false_rate=expected_false / assigned if assigned else None,
            decoy_false_rate=decoy_false_rate(assigner, seed, threads),
        )
        if summary_table:
            write_rows(summary_table, zip(*asdict(result).items(), strict=True))
    return result


def assign_barcodes(calls: Sequence[PathLike], library: Library, output: PathLike | None, **options: Any) -> Summary:
    """As `barcodes`, but without an `output` the reads go to standard output."""
    return barcodes(calls, library, output or sys.stdout, **options)


def _write_tables(
    reads: BarcodeReads,
    assigner: Assigner,
    rows: RowMaker,
    read_table: TextIO | None,
    cell_table: TextIO | None,
    threads: int | None,
) -> tuple[np.ndarray, float]:
    """Return each barcode's count of reads, and the expected number of false assignments."""
    if read_table:
        write_rows(read_table, [rows.header(READ_COLUMNS)])
    if cell_table:
        write_rows(cell_table, [rows.header(CELL_COLUMNS)])
    counts, expected_false = np.zeros(len(assigner.codes), np.int64), 0.0
    done = ordered_map(partial(_assign, assigner, rows), _pieces(reads), threads)
    for (_, identity), results in groupby(done, lambda result: result[0].tile):
        in_cells = []
        for piece, found, text in results:
            if read_table:
                read_table.write(text)
            assigned = found.barcode >= 0
            np.add.at(counts, found.barcode[assigned], 1)
            expected_false += float((1 - found.probability[assigned]).sum())
            if cell_table and "cell" in piece.annotations:
                in_cells.append((piece.annotations["cell"], found.barcode, found.probability))
        if cell_table and in_cells:
            per_cell = count_cells(*map(np.concatenate, zip(*in_cells, strict=True)))
            cell_table.write(rows.cells(identity, piece.annotations.get("plate", [""])[0], per_cell))
        elif cell_table:
            log.warning("%s has no column of cells, so it adds nothing to their table", identity)
    return counts, expected_false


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
