"""Give the cells of a tile their barcodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner, ReadEvidence
from seqodds.calls.barcodes.cell_evidence import CellEvidence, gather_evidence
from seqodds.calls.barcodes.cell_model import CellModel
from seqodds.threads import spans

SAMPLE_SPOTS = 12_000  # to learn from: they fix a share of 3% to within a tenth
_LEAST_SHOWN = 0.01  # a second barcode that has no read is left blank below this probability
_BATCH_CELLS = 2048


class Spots(NamedTuple):
    """Some of a tile's spots, and what was found for each by itself."""

    cell: np.ndarray  # labels; 0 is no cell
    odds: np.ndarray
    numbers: np.ndarray
    positions: np.ndarray | None
    barcode: np.ndarray
    is_recombinant: np.ndarray
    reads: ReadEvidence


class CellAssignments(NamedTuple):
    """Each (cells,), or (2, cells) for the candidate and the second barcode."""

    cell: np.ndarray
    reads: np.ndarray
    assigned_reads: np.ndarray
    recombinant_reads: np.ndarray
    barcode: np.ndarray  # the candidate, if it is likely enough
    barcodes: np.ndarray
    barcode_reads: np.ndarray
    probability: np.ndarray  # that the cell carries the candidate, and none of its own spots shows anything else
    second_probability: np.ndarray  # that it carries the second barcode, as well or instead
    no_library_probability: np.ndarray
    mixed_probability: np.ndarray


class TileCells:
    """The spots of one tile that lie in cells, grouped by cell."""

    def __init__(self, assigner: Assigner, pieces: Sequence[Spots]) -> None:
        self._assigner = assigner
        cells = np.concatenate([piece.cell for piece in pieces])
        inside = np.flatnonzero(cells != ("0" if cells.dtype.kind == "U" else 0))
        order = inside[np.argsort(cells[inside], kind="stable")]
        self.labels, self._sizes = np.unique(cells[order], return_counts=True)

        def joined(parts: Sequence[np.ndarray]) -> np.ndarray:
            return np.concatenate(parts)[order]

        _, odds, numbers, positions, barcode, is_recombinant, reads = zip(*pieces, strict=True)
        evidence = ReadEvidence(*map(joined, zip(*reads, strict=True)))
        self._barcode, self._is_recombinant = joined(barcode), joined(is_recombinant)
        self._spots = joined(odds), joined(numbers), None if positions[0] is None else joined(positions), evidence

    def evidence(self) -> CellEvidence:
        return gather_evidence(self._assigner, self._sizes, *self._spots)

    def assign(self, model: CellModel) -> CellAssignments:
        assigner, evidence, listed = self._assigner, self.evidence(), self._assigner.fit.prior.listed
        parts = [model.posterior(evidence.of(cells), listed) for cells in spans(len(self.labels), _BATCH_CELLS)]
        sole, carried, mixed, unlisted = map(np.concatenate, zip(*parts, strict=True))
        is_listed = (evidence.candidates >= 0) & (evidence.candidates < listed)
        # Of two that the cell surely carries, the one with more spots stays first.
        order = np.argsort(-np.where(is_listed, (sole + carried).round(2), -1), axis=1, kind="stable")[:, :2]
        sequences, sole, carried = (np.take_along_axis(part, order, 1) for part in (evidence.candidates, sole, carried))
        barcodes, probabilities, is_tied = assigner.best_two(sequences, np.column_stack([sole[:, 0], carried[:, 1]]))
        starts = np.cumsum(self._sizes) - self._sizes

        def count(spots: np.ndarray) -> np.ndarray:
            return np.add.reduceat(spots, starts, axis=-1, dtype=np.int64)

        barcode_reads = count((barcodes.repeat(self._sizes, axis=1) == self._barcode) & (self._barcode >= 0))
        barcodes[1, (barcode_reads[1] == 0) & (probabilities[1] < _LEAST_SHOWN)] = -1
        return CellAssignments(
            self.labels,
            self._sizes,
            count(self._barcode >= 0),
            count(self._is_recombinant),
            np.where((probabilities[0] >= assigner.min_probability) & ~is_tied, barcodes[0], -1),
            barcodes,
            barcode_reads,
            probabilities[0],
            np.where(barcodes[1] >= 0, probabilities[1], 0),
            unlisted.clip(0, 1),
            mixed,
        )


def learn_cells(tiles: Sequence[TileCells]) -> CellModel:
    """From an equal part of each tile, about SAMPLE_SPOTS in all."""
    parts = []
    for evidence in (tile.evidence() for tile in tiles if len(tile.labels)):
        cells = np.searchsorted(np.cumsum(evidence.sizes), SAMPLE_SPOTS / len(tiles)) + 1
        parts.append(evidence.of(slice(0, cells)))
    return (
        CellModel.learned(CellEvidence(*map(np.concatenate, zip(*parts, strict=True))))
        if parts
        else CellModel.before_learning()
    )
