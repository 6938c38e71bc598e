"""A library of barcodes as the known sequence."""

from collections.abc import Sequence

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner
from seqodds.calls.barcodes.library import ANY_BASE, Library
from seqodds.calls.barcodes.reads import BarcodeReads
from seqodds.calls.mapper import Placement
from seqodds.outputs import PathLike

_MOST_JUDGED = 200_000  # bases, each of which costs a search
_SURE = 0.99


class LibraryControl:
    """A read maps if `seqodds barcodes` would assign it, or if it spells its likeliest barcode exactly."""

    def __init__(self, calls: Sequence[PathLike], library: Library, read: str, threads: int | None) -> None:
        reads = BarcodeReads(calls, library, read)
        self._assigner = Assigner(library.codes(reads.cycles), reads.sample(), threads=threads)
        self._cycles, self._step = reads.cycles, -(-reads.count * reads.cycles // _MOST_JUDGED)

    def place(self, bases: np.ndarray, odds: np.ndarray, first: int | None = None) -> Placement:
        count, cycles = bases.shape
        shared = min(cycles, self._cycles)
        odds = np.pad(odds[:, :shared], [(0, 0), (0, self._cycles - shared), (0, 0)])
        numbers = np.full(count, -1) if first is None else first + np.arange(count)
        found = self._assigner.assign(odds, numbers)
        barcodes = self._assigner.codes[found.candidate, :shared]
        mismatches = np.count_nonzero((barcodes != bases[:, :shared]) & (barcodes != ANY_BASE), axis=1)
        is_mapped = (found.barcode >= 0) | ((found.candidate >= 0) & (mismatches == 0))
        # A call must not vouch for itself, so each is judged by the barcode that the other cycles point to.
        judged = np.arange(0, count, self._step)
        truth, sureness = self._assigner.held_out_bases(odds[judged], numbers[judged])
        expected = np.full((len(judged), cycles), ANY_BASE, np.uint8)
        expected[:, :shared] = np.where(sureness >= _SURE, truth, ANY_BASE)[:, :shared]
        return Placement(mismatches, is_mapped, judged, expected)
