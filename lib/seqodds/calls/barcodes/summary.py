"""The totals of an assignment, as a row of a table and in words."""

from dataclasses import dataclass, fields

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner, Assignments
from seqodds.calls.barcodes.cell_model import OWN, CellModel
from seqodds.calls.barcodes.cells import CellAssignments
from seqodds.calls.barcodes.diagnosis import Remedy
from seqodds.calls.barcodes.library import Library
from seqodds.calls.barcodes.unlisted import UnlistedCounter, UnlistedSequence

_NAMED_UNLISTED = 3
_NOTABLE_SHARE = 0.005  # of the reads must show an unlisted sequence for the one-line summary to name it
_POOR_MATCH = 0.8  # with this share of reads in no library, the inputs are likelier wrong than the experiment


@dataclass(frozen=True)
class Summary:
    """None stands for what was not measured: cells without their table, and recombinants without two parts."""

    reads: int
    assigned_reads: int
    barcodes: int
    barcodes_seen: int
    cycles: int  # that were compared
    no_library_share: float  # of the legible reads, as estimated
    expected_false_rate: float | None  # of the assignments, by their probabilities
    decoy_false_rate: float | None
    cells: int | None
    assigned_cells: int | None
    expected_false_cell_rate: float | None
    mixed_cells: int | None  # that are likelier than not to carry two sequences
    stray_spot_rate: float | None  # of the spots in cells that are not background, those that are not the cell's own
    recombinant_reads: int | None
    recombination_rate: float | None  # of the reads whose two parts are both in the library, as estimated
    unlisted: list[UnlistedSequence]  # the commonest first
    remedy: Remedy | None  # a frame in which many more reads would match

    @property
    def advice(self) -> str | None:
        """What to do, if the inputs seem to be wrong."""
        if self.remedy:
            return str(self.remedy)
        if self.no_library_share > _POOR_MATCH and self.reads:
            return (
                "few reads match on either strand, at any offset or order of channels: check the library and the spots"
            )
        return None

    def row(self) -> dict[str, object]:
        numbers = {
            part.name: getattr(self, part.name) for part in fields(self) if part.name not in ("unlisted", "remedy")
        }
        return numbers | {"top_unlisted": "; ".join(map(str, self.unlisted[:_NAMED_UNLISTED])), "advice": self.advice}

    def __str__(self) -> str:
        share = self.assigned_reads / max(self.reads, 1)
        parts = [
            f"assigned {self.assigned_reads:,} of {self.reads:,} reads ({share:.1%}) "
            f"to {self.barcodes_seen:,} of {self.barcodes:,} barcodes"
        ]
        if self.cells:
            parts.append(f"assigned {self.assigned_cells:,} of {self.cells:,} cells")
        parts.append(f"about {self.no_library_share:.0%} of legible reads are in no library")
        if self.recombination_rate is not None:
            parts.append(f"about {self.recombination_rate:.1%} of barcodes have recombined")
        if notable := [each for each in self.unlisted[:_NAMED_UNLISTED] if each.reads >= _NOTABLE_SHARE * self.reads]:
            parts.append(f"commonest unlisted: {', '.join(map(str, notable))}")
        rates = {"their probabilities": self.expected_false_rate, "decoys": self.decoy_false_rate}
        if known := [f"{rate:.2%} by {method}" for method, rate in rates.items() if rate is not None]:
            parts.append(f"false assignments: {', '.join(known)}")
        return "; ".join(parts)

    def __repr__(self) -> str:
        return f"<Summary: {'; '.join(filter(None, [str(self), self.advice]))}>"


class Tally:
    """Running totals over the pieces of a screen."""

    def __init__(self, assigner: Assigner, library: Library, cell_model: CellModel | None) -> None:
        self._assigner, self._library, self._cell_model = assigner, library, cell_model
        self._unlisted = UnlistedCounter(assigner, library)
        self._is_seen = np.zeros(len(library), bool)
        self._reads = self.assigned_reads = self._recombinant_reads = self._cells = self._assigned_cells = 0
        self._mixed_cells = 0
        self._false_reads = self._false_cells = 0.0  # expected

    def add_reads(self, found: Assignments) -> None:
        is_assigned = found.barcode >= 0
        self._reads += len(is_assigned)
        self.assigned_reads += int(is_assigned.sum())
        self._false_reads += float((1 - found.probability[is_assigned]).sum())
        self._recombinant_reads += int((found.recombinant[0] >= 0).sum())
        self._is_seen[found.barcode[is_assigned]] = True
        self._unlisted.add(found)

    def add_cells(self, found: CellAssignments) -> None:
        is_assigned = found.barcode >= 0
        self._cells += len(is_assigned)
        self._mixed_cells += int((found.mixed_probability > 0.5).sum())
        self._assigned_cells += int(is_assigned.sum())
        self._false_cells += float((1 - found.probability[is_assigned]).sum())

    def summary(self, decoy_false_rate: float | None, remedy: Remedy | None) -> Summary:
        has_two_parts = self._library.has_two_parts
        model = self._cell_model if self._cells else None
        return Summary(
            reads=self._reads,
            assigned_reads=self.assigned_reads,
            barcodes=len(self._library),
            barcodes_seen=int(self._is_seen.sum()),
            cycles=self._assigner.codes.shape[1],
            no_library_share=self._assigner.no_library_share,
            expected_false_rate=self._false_reads / self.assigned_reads if self.assigned_reads else None,
            decoy_false_rate=decoy_false_rate,
            cells=self._cells if self._cell_model else None,
            assigned_cells=self._assigned_cells if self._cell_model else None,
            expected_false_cell_rate=self._false_cells / self._assigned_cells if self._assigned_cells else None,
            mixed_cells=self._mixed_cells if self._cell_model else None,
            stray_spot_rate=float(1 - model.sources[OWN]) if model else None,
            recombinant_reads=self._recombinant_reads if has_two_parts else None,
            recombination_rate=self._assigner.recombination_rate if has_two_parts else None,
            unlisted=self._unlisted.common(),
            remedy=remedy,
        )
