"""The cycles of calls files that hold the barcode."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from seqodds.calls.barcodes import MIN_PROBABILITY
from seqodds.calls.barcodes.assigner import Assigner, Sample
from seqodds.calls.barcodes.frame import AS_LISTED, Frame
from seqodds.calls.barcodes.library import MAX_CYCLES, Library
from seqodds.calls.fastq_records import read_labels
from seqodds.calls.odds import decode, encode
from seqodds.calls.reader import StoredTile, stored_tiles
from seqodds.errors import InputError, UsageError, option
from seqodds.outputs import PathLike
from seqodds.threads import spans

SAMPLE_READS = 100_000  # to learn from: more would cost time, and hardly change the shares
_LEAST_FREQUENCY = 1e-6  # so that a base which the caller ruled out is not divided by zero
_PIECE_READS = 1 << 15


class BarcodeReads:
    """`read` is a label as in `fastq`, such as 1 or I1, or several to join, such as I1,I2. A lone read needs none."""

    def __init__(
        self, calls: Sequence[PathLike], library: Library, read: str | None = None, frame: Frame = AS_LISTED
    ) -> None:
        self.calls, self.library = calls, library
        self._labels = None if read is None else read.upper().replace(",", " ").split()
        self.tile_sizes: list[int] = []
        self.tile_has_cells: list[bool] = []
        lengths = [1]  # of the reads that are joined, in the tile with most cycles
        for tile in stored_tiles(calls):
            self.tile_sizes.append(tile.clusters)
            self.tile_has_cells.append("cell" in tile.annotations(slice(0)))
            lengths = max([tile.cycles[number] for number in self._chosen(tile.is_index)], lengths, key=sum)
        self.count, self.called_cycles = sum(self.tile_sizes), sum(lengths)
        self.frame = _with_parts_placed(frame, library, lengths)
        self.cycles = self.cycles_in(self.frame)
        if self.cycles < 1 or (self.frame.first_cycles or 0) >= self.cycles:
            raise UsageError(f"with {' and '.join(self.frame.options())}, no cycle is left to match the barcodes")

    def cycles_in(self, frame: Frame) -> int:
        """How many cycles have a base of the barcode to be compared with."""
        return min(self.called_cycles - frame.skipped_cycles, self.library.length(frame), MAX_CYCLES)

    def assigner(self, min_probability: float = MIN_PROBABILITY, threads: int | None = None) -> Assigner:
        """With the prior that these reads teach."""
        codes = self.library.codes(self.cycles, self.frame)
        return Assigner(codes, self.sample(), min_probability, threads, self.frame.first_cycles)

    def tiles(self) -> Iterator[tuple[StoredTile, int]]:
        """Each tile, and the place of its first read among all."""
        first = 0
        for tile in stored_tiles(self.calls):
            yield tile, first
            first += tile.clusters

    def pieces(self, tile: StoredTile) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """Runs of a tile's clusters: their bases, and their coded odds for just `cycles`, under an even prior."""
        for piece, bases, odds in self._as_called(tile):
            yield piece, self.frame.relabel(bases), self.frame.window(odds, self.cycles)

    def sample(self) -> Sample:
        """Reads evenly spread over all the files."""
        return self._sample(SAMPLE_READS, self.frame, self.cycles)

    def sample_as_called(self, size: int) -> Sample:
        """The same with every cycle, whatever the frame."""
        return self._sample(size, AS_LISTED, self.called_cycles)

    def _sample(self, size: int, frame: Frame, cycles: int) -> Sample:
        size = min(self.count, size)
        numbers = np.arange(size) * self.count // max(size, 1)
        sampled = np.empty((size, cycles, 4), np.uint8)
        for tile, first in self.tiles():
            for piece, _, odds in self._as_called(tile):
                inside = slice(*np.searchsorted(numbers, [first + piece.start, first + piece.stop]))
                sampled[inside] = frame.window(odds[numbers[inside] - first - piece.start], cycles)
        return Sample(sampled, numbers)

    def _as_called(self, tile: StoredTile) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        chosen = self._chosen(tile.is_index)
        priors = [read.parameters.get("base_frequencies") for read in tile.reads(slice(0), raw_odds=False)]
        for piece in spans(tile.clusters, _PIECE_READS):
            reads = tile.reads(piece, parameters=False, raw_odds=False)
            odds = np.concatenate([_without_prior(reads[number].odds, priors[number]) for number in chosen], axis=1)
            yield piece, np.concatenate([reads[number].bases for number in chosen], axis=1), odds

    def _chosen(self, index_flags: Sequence[bool]) -> list[int]:
        labels = read_labels(index_flags)
        wanted = self._labels or (labels if len(labels) == 1 else [])
        if not wanted or not set(wanted) <= set(labels) or len(set(wanted)) < len(wanted):
            raise InputError(
                f"the calls have reads {', '.join(labels)}; say which of them hold the barcode with {option('read')}"
            )
        return [labels.index(label) for label in wanted]


def _with_parts_placed(frame: Frame, library: Library, lengths: list[int]) -> Frame:
    """Two reads hold a part each. One read holds both only if it is long enough to hold them whole."""
    if not library.has_two_parts and frame.first_cycles is not None:
        raise UsageError(f"{option('first_cycles')} needs barcodes in two parts; name both in {option('column')}")
    if not library.has_two_parts or frame.first_cycles is not None:
        return frame
    first, second = library.part_lengths(frame)
    if len(lengths) == 2:
        return replace(frame, first_cycles=max(lengths[0] - frame.skipped_cycles, 1))
    if first + second > sum(lengths) - frame.skipped_cycles:
        raise InputError(
            f"the parts have {first} and {second} bases, but the calls only {sum(lengths)} cycles; "
            f"say with {option('first_cycles')} how many read the first"
        )
    return replace(frame, first_cycles=first)


def _without_prior(odds: np.ndarray, frequencies: np.ndarray | None) -> np.ndarray:
    """The library is the prior here, so one from the caller's `base_frequencies` must not count as evidence."""
    if frequencies is None or np.ptp(frequencies) == 0:
        return odds
    return encode(decode(odds) / np.maximum(frequencies, _LEAST_FREQUENCY))
