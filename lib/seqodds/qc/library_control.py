"""A library of barcodes as the known sequence."""

import numpy as np

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.calls.barcodes.export import remedy_if_needed
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.barcodes.summary import Tally
from seqodds.calls.mapper import Placement
from seqodds.io.letters import BASES
from seqodds.threads import ordered_map

_MOST_JUDGED = 200_000  # bases, each of which costs a search
_SURE = 0.99


class LibraryControl:
    """A read maps if `seqodds barcodes` would assign it. `summary` is what that command would say of the reads."""

    def __init__(self, reads: BarcodeReads, threads: int | None) -> None:
        self._assigner, self._frame, self._cycles = reads.assigner(threads=threads), reads.frame, reads.cycles
        self._step = -(-reads.count * reads.cycles // _MOST_JUDGED)
        self._candidates, self._is_assigned = np.empty(reads.count, np.int32), np.empty(reads.count, bool)
        pieces = (
            (first + np.arange(piece.start, piece.stop), odds)
            for tile, first in reads.tiles()
            for piece, _, odds in reads.pieces(tile)
        )
        tally = Tally(self._assigner, reads.library, None)
        for numbers, found in ordered_map(lambda x: (x[0], self._assigner.assign(x[1], x[0])), pieces, threads):
            self._candidates[numbers], self._is_assigned[numbers] = found.candidate, found.barcode >= 0
            tally.add_reads(found)
        self.summary = tally.summary(None, remedy_if_needed(reads, tally, MIN_PROBABILITY, threads))

    def place(self, bases: np.ndarray, odds: np.ndarray, first: int | None = None) -> Placement:
        (count, cycles), odds = bases.shape, self._frame.window(odds, self._cycles)
        if first is None:
            numbers = np.full(count, -1)
            found = self._assigner.assign(odds, numbers)
            candidates, is_assigned = found.candidate, found.barcode >= 0
        else:
            numbers = first + np.arange(count)
            candidates, is_assigned = self._candidates[numbers], self._is_assigned[numbers]
        barcodes = self._as_called(self._assigner.codes[candidates], cycles)
        mismatches = np.count_nonzero((barcodes != bases) & (barcodes != ANY_BASE), axis=1)
        # A call must not vouch for itself, so each is judged by the barcode that the other cycles point to.
        judged = np.arange(0, count, self._step)
        truth, sureness = self._assigner.held_out_bases(odds[judged], numbers[judged])
        expected = self._as_called(np.where(sureness >= _SURE, truth, ANY_BASE), cycles)
        return Placement(np.where(candidates < 0, cycles, mismatches), is_assigned, judged, expected)

    def _as_called(self, barcodes: np.ndarray, cycles: int) -> np.ndarray:
        """(reads, cycles): the call that each base of these barcodes should give, in the cycle that reads it."""
        calls = np.full(ANY_BASE + 1, ANY_BASE, np.uint8)
        calls[: len(BASES)] = [self._frame.bases.index(base) for base in BASES]
        placed = np.pad(calls[barcodes], [(0, 0), (self._frame.skipped_cycles, cycles)], constant_values=ANY_BASE)
        return placed[:, :cycles]
