"""The text of the tables of reads and of cells, made a column at a time."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seqodds.calls.barcodes.assigner import Assignments
from seqodds.calls.barcodes.cells import CellAssignments
from seqodds.calls.barcodes.library import JOINER, Library
from seqodds.calls.text_rows import unpadded
from seqodds.intensities.tile import TileIdentity
from seqodds.io.letters import base_letters
from seqodds.tables import cell, cells

READ_COLUMNS = (
    *("read", "barcode", "probability", "candidate", "runner_up", "runner_up_probability", "no_library_probability"),
    *("sequence", "lane", "plate", "well", "tile", "spot", "cell", "x", "y"),
)
CELL_COLUMNS = (
    *("plate", "well", "tile", "cell", "reads", "assigned_reads"),
    *("barcode", "barcode_reads", "second_barcode", "second_barcode_reads"),
    *("probability", "candidate", "second_probability", "no_library_probability"),
)
_STEPS = 10_000  # in a printed probability, which is never 1


class RowMaker:
    def __init__(self, library: Library) -> None:
        self._parts = [_or_blank(part) for part in library.parts] if library.has_two_parts else []
        self.read_header = _header(
            [*READ_COLUMNS, *("recombinant", "recombinant_probability") * bool(self._parts)], library
        )
        self.cell_header = _header([*CELL_COLUMNS, *("recombinant_reads",) * bool(self._parts)], library)
        self._barcodes = _or_blank(library.barcodes)
        self._labels = [_or_blank(cells(labels)) for labels in library.annotations.values()]
        self._probabilities = pa.array([f"{min(step, _STEPS - 1) / _STEPS:.4f}" for step in range(_STEPS + 1)])

    def reads(
        self,
        identity: TileIdentity,
        names: np.ndarray,
        annotations: Mapping[str, np.ndarray],
        positions: np.ndarray | None,
        bases: np.ndarray,
        found: Assignments,
    ) -> str:
        plate, spot, in_cell = (
            _text(annotations[name]) if name in annotations else "" for name in ("plate", "spot", "cell")
        )
        columns = [
            _padded_text(names),
            self._barcodes.take(found.barcode + 1),
            self._probability(found.probability),
            self._barcodes.take(found.candidate + 1),
            self._barcodes.take(found.runner_up + 1),
            self._probability(found.runner_up_probability),
            self._probability(found.no_library_probability),
            _padded_text(base_letters(bases)),
            *(cell(identity.lane), plate, cell(identity.well), cell(identity.tile), spot, in_cell),
            *(("", "") if positions is None else map(_text, positions.T)),
        ]
        if self._parts:
            parts = (part.take(barcode + 1) for part, barcode in zip(self._parts, found.recombinant, strict=True))
            recombinants = pc.if_else(found.recombinant[0] >= 0, pc.binary_join_element_wise(*parts, JOINER), "")
            columns += [recombinants, self._probability(found.recombinant_probability)]
        return self._lines(columns, found.barcode)

    def cells(self, identity: TileIdentity, plate: str, found: CellAssignments) -> str:
        columns = [
            *map(cell, (plate, identity.well, identity.tile)),
            *map(_text, (found.cell, found.reads, found.assigned_reads)),
            self._barcodes.take(found.barcode + 1),
            _text(found.barcode_reads[0]),
            self._barcodes.take(found.barcodes[1] + 1),
            _text(found.barcode_reads[1]),
            self._probability(found.probability),
            self._barcodes.take(found.barcodes[0] + 1),
            self._probability(found.second_probability),
            self._probability(found.no_library_probability),
        ]
        if self._parts:
            columns.append(_text(found.recombinant_reads))
        return self._lines(columns, found.barcode)

    def _probability(self, values: np.ndarray) -> pa.Array:
        return self._probabilities.take((values * _STEPS + 0.5).astype(np.int32))

    def _lines(self, columns: list[pa.Array | str], barcode: np.ndarray) -> str:
        columns = columns + [labels.take(barcode + 1) for labels in self._labels]
        lines = pc.binary_join_element_wise(*columns[:-1], pc.binary_join_element_wise(columns[-1], "\n", ""), "\t")
        _, ends, text = lines.buffers()
        return str(text[: np.frombuffer(ends, np.int32)[len(lines)]], "utf-8")


def _header(columns: list[str], library: Library) -> list[str]:
    return [*columns, *(f"library_{name}" if name in columns else name for name in library.annotations)]


def _or_blank(column: pa.Array) -> pa.Array:
    """With an empty cell in front, for barcode -1."""
    return pa.concat_arrays([pa.array([""]), column])


def _text(values: np.ndarray) -> pa.Array:
    text = pc.fill_null(pa.array(values, from_pandas=True).cast(pa.string()), "")
    return text if values.dtype.kind in "iuf" else cells(text)


def _padded_text(rows: np.ndarray) -> pa.Array:
    ends = np.r_[0, np.cumsum(np.count_nonzero(rows, axis=1))].astype(np.int32)
    return pa.StringArray.from_buffers(len(rows), pa.py_buffer(ends), pa.py_buffer(unpadded(rows)))
