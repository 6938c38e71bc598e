"""Our calls and the vendor's, side by side against a control."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from seqodds.calls import odds as coded
from seqodds.calls.fastq_records import read_labels
from seqodds.calls.quality import error_probabilities, phred
from seqodds.calls.records import ReadCalls
from seqodds.io.letters import NO_CALL
from seqodds.outputs import PathLike
from seqodds.progress import tracked
from seqodds.qc.accuracy import KnownSequence, accuracy, tally_accuracy
from seqodds.qc.encodings import Encoding
from seqodds.qc.layout import Layout, filled_tiles
from seqodds.qc.records import Accuracy, ErrorsByCycle, Sites, TileRow, Vendor
from seqodds.qc.sites import Pileup
from seqodds.qc.tally import over_cycles, quality, quality_by_cycle, read_metrics, tally_bases
from seqodds.qc.totals import Totals, ratio
from seqodds.qc.vendor import vendor_reads
from seqodds.threads import ordered_map

if TYPE_CHECKING:
    from seqodds.calls.mapper import Genome, Placement


class _Piece(NamedTuple):
    tile: int  # its place in the run
    first: int  # and that of the piece's first cluster
    label: str
    read: ReadCalls


class Comparison:
    """`genome` is given if the control is one. Only the reads named in `labels` are compared with it."""

    def __init__(
        self, layout: Layout, control: KnownSequence | None, genome: "Genome | None", labels: Sequence[str]
    ) -> None:
        self._layout, self._control, self._genome, self._labels = layout, control, genome, labels
        self._is_variant: np.ndarray | None = None

    def ours(
        self, calls: Sequence[PathLike], tiles: list[TileRow], threads: int | None
    ) -> tuple[Accuracy, list[TileRow]]:
        """Our accuracy, and the tiles with theirs. The variants found here are not the vendor's errors either."""
        control, sites = self._control, None
        assert control is not None

        def place(piece: _Piece) -> tuple[np.ndarray, "Placement"]:
            return piece.read.bases, control.place(piece.read.bases, piece.read.odds)

        def tally(piece: _Piece) -> tuple[int, str, dict[str, np.ndarray]]:
            tile, first, label, read = piece
            found = control.place(read.bases, read.odds, first)
            errors = error_probabilities(read.bases, read.odds)
            counts = tally_accuracy(control, found, read.bases, read.odds, errors, read_metrics(read), self._is_variant)
            return tile, label, counts

        if pileup := self._pileup():
            for bases, found in ordered_map(place, self._pieces(calls), threads):
                pileup.add(bases, found)
            sites, self._is_variant = pileup.sites()
        reads: dict[str, Totals] = defaultdict(Totals)
        sums = np.zeros((len(tiles), 4))
        for tile, label, counts in ordered_map(tally, self._pieces(calls), threads):
            reads[label].add(counts)
            sums[tile] += [counts[name].sum() for name in ("by_mismatches", "tried", "wrong", "compared")]
        rates = ratio(sums[:, ::2], sums[:, 1::2])
        tiles = [
            replace(tile, mapping_rate=mapped, observed_error=wrong)
            for tile, (mapped, wrong) in zip(tiles, rates, strict=True)
        ]
        return self._accuracy(reads, sites), tiles

    def vendor(self, paths: Sequence[PathLike], encoding: Encoding | None) -> Vendor:
        tallies: dict[str, Totals] = defaultdict(Totals)
        accuracies: dict[str, Totals] = defaultdict(Totals)
        pileup = self._pileup()
        for label, bases, errors in vendor_reads(paths, self._layout.cycles, encoding):
            tallies[label].add(tally_bases(bases, errors))
            if self._control is None or label not in self._labels:
                continue
            is_call = bases[..., None] == np.arange(NO_CALL)
            odds = coded.encode(np.where(is_call, 1 - errors[..., None], errors[..., None] / 3))
            metrics = {"mean_quality": 10 ** (-phred(errors).mean(axis=1) / 10)}  # so that lower is better
            found = self._control.place(bases, odds)
            accuracies[label].add(tally_accuracy(self._control, found, bases, odds, errors, metrics, self._is_variant))
            if pileup:
                pileup.add(bases, found)
        return Vendor(
            reads=int(sum(totals["reads"][0] for totals in tallies.values())),
            quality=quality(Totals.of(map(over_cycles, tallies.values()))),
            cycles=self._layout.joined({label: quality_by_cycle(totals) for label, totals in tallies.items()}),
            control=self._accuracy(accuracies, pileup.sites()[0] if pileup else None) if accuracies else None,
        )

    def _pileup(self) -> Pileup | None:
        longest = max(self._layout.cycles[label] for label in self._labels)
        return Pileup(self._genome, longest) if self._genome else None

    def _pieces(self, calls: Sequence[PathLike]) -> Iterator[_Piece]:
        first = 0
        for number, tile in enumerate(tracked(filled_tiles(calls), "comparing", unit="tiles")):
            for piece in tile.pieces():
                reads = tile.reads(piece, parameters=False, raw_odds=False)
                for label, read in zip(read_labels(tile.is_index), reads, strict=True):
                    if label in self._labels:
                        yield _Piece(number, first + piece.start, label, read)
            first += tile.clusters

    def _accuracy(self, reads: dict[str, Totals], sites: Sites | None) -> Accuracy:
        by_read = {
            label: ErrorsByCycle(ratio(read["wrong"], read["compared"]), ratio(read["predicted"], read["compared"]))
            for label, read in reads.items()
        }
        return accuracy(Totals.of(reads.values()), self._layout.joined(by_read), sites)
