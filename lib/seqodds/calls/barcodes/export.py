"""Assign the reads and cells of calls files, and write the tables."""

import logging
import os
import sys
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from typing import Any, NamedTuple, TextIO

import numpy as np

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.calls.barcodes.assigner import Assigner, Assignments
from seqodds.calls.barcodes.cell_model import CellModel
from seqodds.calls.barcodes.cells import SAMPLE_SPOTS, CellAssignments, Spots, TileCells, learn_cells
from seqodds.calls.barcodes.decoys import decoy_false_rate
from seqodds.calls.barcodes.diagnosis import Remedy, find_remedy
from seqodds.calls.barcodes.frame import Frame
from seqodds.calls.barcodes.library import Library, read_library
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.barcodes.rows import RowMaker
from seqodds.calls.barcodes.summary import Summary, Tally
from seqodds.calls.names import Namer
from seqodds.intensities.tile import TileIdentity
from seqodds.io.letters import BASES
from seqodds.outputs import PathLike, path_list
from seqodds.progress import progress
from seqodds.tables import text_output, write_rows
from seqodds.threads import ordered_map, usable_cores

log = logging.getLogger("seqodds")

_FEW_ASSIGNED = 0.5  # of the reads; below this, other frames are tried
_CHANCE_RECOMBINANTS = 0.1  # of random reads; with more, the recombination rate says little
_MOST_TILES_AT_ONCE = 4  # whose cells are being assigned, each of which holds a kilobyte a spot


class _Piece(NamedTuple):
    tile: tuple[int, TileIdentity]  # the place of its first read among all, and where it lies
    numbers: np.ndarray
    names: np.ndarray
    annotations: dict[str, np.ndarray]
    positions: np.ndarray | None
    bases: np.ndarray
    odds: np.ndarray

    def spots(self, found: Assignments) -> Spots:
        place = self.annotations["cell"], self.odds, self.numbers, self.positions
        return Spots(*place, found.barcode, found.recombinant[0] >= 0, found.reads)


def barcodes(
    calls: PathLike | Sequence[PathLike],
    library: PathLike | Library,
    output: PathLike | TextIO | None = None,
    *,
    column: str | None = None,
    cells: PathLike | None = None,
    summary: PathLike | None = None,
    unlisted: PathLike | None = None,
    read: str | None = None,
    bases: str = BASES,
    reverse_complement: bool = False,
    offset: int = 0,
    first_cycles: int | None = None,
    min_probability: float = MIN_PROBABILITY,
    seed: int = 1,
    threads: int | None = None,
) -> Summary:
    """Give each read and cell of some calls files its barcode in a library, and write the tables that are named.

    The arguments are the options of `seqodds barcodes`; `output` is the table of reads.

    >>> found = barcodes("test-data/spot_calls.h5", "test-data/barcode_library.tsv", "reads.tsv", cells="cells.tsv")
    >>> found.assigned_reads > found.reads / 2 and found.assigned_cells > found.cells / 2
    True
    """
    frame = Frame(bases, reverse_complement, offset, first_cycles)
    if not isinstance(library, Library):
        library = read_library(library, column)
    reads = BarcodeReads(path_list(calls), library, read, frame)
    with ExitStack() as outputs:
        read_table = outputs.enter_context(text_output(output)) if isinstance(output, str | os.PathLike) else output
        cell_table, summary_table, unlisted_table = (
            outputs.enter_context(text_output(path)) if path else None for path in (cells, summary, unlisted)
        )
        assigner = reads.assigner(min_probability, threads)
        if tied := assigner.multiplicity[assigner.multiplicity > 1].sum():
            log.warning("%d barcodes cannot be told from another in %d cycles, and get no reads", tied, reads.cycles)
        if assigner.recombinants and (chance := assigner.recombinants.chance) > _CHANCE_RECOMBINANTS:
            log.warning(
                "%.0f%% of junk would pass for recombinants: the parts are short for this library", 100 * chance
            )
        tally = _assign_all(reads, assigner, read_table, cell_table, threads)
        remedy = remedy_if_needed(reads, tally, min_probability, threads)
        result = tally.summary(decoy_false_rate(assigner, seed, threads), remedy)
        if summary_table:
            write_rows(summary_table, zip(*result.row().items(), strict=True))
        if unlisted_table:
            rows = ((each.sequence, each.reads, each.reads / result.reads, each.note) for each in result.unlisted)
            write_rows(unlisted_table, [("sequence", "reads", "share", "note"), *rows])
    return result


def assign_barcodes(calls: Sequence[PathLike], library: Library, output: PathLike | None, **options: Any) -> Summary:
    """As `barcodes`, but without an `output` the reads go to standard output."""
    return barcodes(calls, library, output or sys.stdout, **options)


def remedy_if_needed(reads: BarcodeReads, tally: Tally, min_probability: float, threads: int | None) -> Remedy | None:
    has_few = tally.assigned_reads < _FEW_ASSIGNED * reads.count
    return find_remedy(reads, min_probability, threads) if has_few else None


def _assign_all(
    reads: BarcodeReads, assigner: Assigner, read_table: TextIO | None, cell_table: TextIO | None, threads: int | None
) -> Tally:
    rows = RowMaker(reads.library)
    model = _learn_cell_model(reads, assigner, threads) if cell_table else None
    tally = Tally(assigner, reads.library, model)
    for table, header in ((read_table, rows.read_header), (cell_table, rows.cell_header)):
        if table:
            write_rows(table, [header])

    def assign(piece: _Piece) -> tuple[_Piece, Assignments, str]:
        found = assigner.assign(piece.odds, piece.numbers)
        described = piece.tile[1], piece.names, piece.annotations, piece.positions, piece.bases
        return piece, found, rows.reads(*described, found) if read_table else ""

    def tiles_with_cells(advance: Callable[[int], object]) -> Iterator[tuple[_Piece, list[Spots]]]:
        """Write the reads, and pass on each tile's last piece and its spots."""
        for (_, identity), results in groupby(ordered_map(assign, _pieces(reads), threads), lambda each: each[0].tile):
            spots = []
            for piece, found, text in results:
                if read_table:
                    read_table.write(text)
                tally.add_reads(found)
                advance(len(piece.numbers))
                if model and "cell" in piece.annotations:
                    spots.append(piece.spots(found))
            if spots:
                yield piece, spots
            elif model:
                log.warning("%s has no column of cells, so it adds nothing to their table", identity)

    def assign_cells(tile: tuple[_Piece, list[Spots]]) -> tuple[CellAssignments, str] | None:
        piece, cells = tile[0], TileCells(assigner, tile[1])
        if not model or not len(cells.labels):
            return None
        found = cells.assign(model)
        return found, rows.cells(piece.tile[1], piece.annotations.get("plate", [""])[0], found)

    tiles_at_once = min(threads or usable_cores(), _MOST_TILES_AT_ONCE)
    with progress("assigning", reads.count, "reads") as advance:
        for found, text in filter(None, ordered_map(assign_cells, tiles_with_cells(advance), tiles_at_once)):
            tally.add_cells(found)
            if cell_table:
                cell_table.write(text)
    return tally


def _learn_cell_model(reads: BarcodeReads, assigner: Assigner, threads: int | None) -> CellModel:
    """From whole tiles, since a cell's neighbours matter, spread evenly over the screen."""
    with_cells = [number for number, size in enumerate(reads.tile_sizes) if size and reads.tile_has_cells[number]]
    spots = sum(reads.tile_sizes[number] for number in with_cells)
    step = max(spots // SAMPLE_SPOTS, 1)
    chosen = set(with_cells[min(step, len(with_cells)) // 2 :: step])
    done = ordered_map(
        lambda piece: (piece.tile, piece.spots(assigner.assign(piece.odds, piece.numbers))),
        _pieces(reads, chosen),
        threads,
    )
    tiles = groupby(done, lambda each: each[0])
    return learn_cells([TileCells(assigner, [spots for _, spots in pieces]) for _, pieces in tiles])


def _pieces(reads: BarcodeReads, chosen: Container[int] | None = None) -> Iterator[_Piece]:
    namer = Namer()
    for number, (tile, first) in enumerate(reads.tiles()):
        if chosen is not None and number not in chosen:
            continue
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
