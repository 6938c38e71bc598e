"""The cycles of calls files that hold the barcode."""

from collections.abc import Iterator, Sequence

import numpy as np

from seqodds.calls.barcodes.assigner import Sample
from seqodds.calls.barcodes.library import MAX_CYCLES, Library
from seqodds.calls.fastq_records import read_labels
from seqodds.calls.odds import decode, encode
from seqodds.calls.reader import StoredTile, stored_tiles
from seqodds.errors import InputError, option
from seqodds.outputs import PathLike
from seqodds.threads import spans

SAMPLE_READS = 100_000  # to learn from: more would cost time, and hardly change the shares
_LEAST_FREQUENCY = 1e-6  # so that a base which the caller ruled out is not divided by zero
_PIECE_READS = 1 << 15


class BarcodeReads:
    """`read` is a label as in `fastq`, such as 1 or I1, or several to join, such as I1,I2. A lone read needs none."""

    def __init__(self, calls: Sequence[PathLike], library: Library, read: str | None = None) -> None:
        self.calls = calls
        self._labels = None if read is None else read.upper().replace(",", " ").split()
        self.count, longest = 0, 1
        for tile in stored_tiles(calls):
            self.count += tile.clusters
            longest = max(longest, sum(tile.cycles[number] for number in self._chosen(tile.is_index)))
        self.cycles = min(longest, library.longest, MAX_CYCLES)

    def tiles(self) -> Iterator[tuple[StoredTile, int]]:
        """Each tile, and the place of its first read among all."""
        first = 0
        for tile in stored_tiles(self.calls):
            yield tile, first
            first += tile.clusters

    def pieces(self, tile: StoredTile) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Runs of a tile's clusters: their bases, and their coded odds for just `cycles`, under an even prior."""
        chosen = self._chosen(tile.is_index)
        priors = [read.parameters.get("base_frequencies") for read in tile.reads(slice(0), raw_odds=False)]
        for piece in spans(tile.clusters, _PIECE_READS):
            reads = tile.reads(piece, parameters=False, raw_odds=False)
            odds = np.concatenate([_without_prior(reads[n].odds, priors[n]) for n in chosen], axis=1)[:, : self.cycles]
            if lacking := self.cycles - odds.shape[1]:
                odds = np.pad(odds, [(0, 0), (0, lacking), (0, 0)])
            yield piece, np.concatenate([reads[number].bases for number in chosen], axis=1), odds

    def sample(self) -> Sample:
        """Reads evenly spread over all the files."""
        size = min(self.count, SAMPLE_READS)
        numbers = np.arange(size) * self.count // max(size, 1)
        sampled = np.empty((size, self.cycles, 4), np.uint8)
        for tile, first in self.tiles():
            for piece, _, odds in self.pieces(tile):
                inside = slice(*np.searchsorted(numbers, [first + piece.start, first + piece.stop]))
                sampled[inside] = odds[numbers[inside] - first - piece.start]
        return Sample(sampled, numbers)

    def _chosen(self, index_flags: Sequence[bool]) -> list[int]:
        labels = read_labels(index_flags)
        wanted = self._labels or (labels if len(labels) == 1 else [])
        if not wanted or not set(wanted) <= set(labels) or len(set(wanted)) < len(wanted):
            raise InputError(
                f"the calls have reads {', '.join(labels)}; say which of them hold the barcode with {option('read')}"
            )
        return [labels.index(label) for label in wanted]


def _without_prior(odds: np.ndarray, frequencies: np.ndarray | None) -> np.ndarray:
    """The library is the prior here, so one from the caller's `base_frequencies` must not count as evidence."""
    if frequencies is None or np.ptp(frequencies) == 0:
        return odds
    return encode(decode(odds) / np.maximum(frequencies, _LEAST_FREQUENCY))
