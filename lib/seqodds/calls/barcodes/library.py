"""A library of barcodes, from FASTA, a plain list or a table."""

import logging
import statistics
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seqodds.calls.barcodes.frame import AS_LISTED, Frame
from seqodds.errors import UsageError, option
from seqodds.io.files import InputFile
from seqodds.io.letters import NO_CALL, base_codes
from seqodds.io.sequences import read_sequences
from seqodds.io.table_header import Header, header_above, is_parquet, plain, possible_headers
from seqodds.io.table_rows import as_text, map_batches
from seqodds.io.workbooks import first_sheet, is_workbook
from seqodds.outputs import PathLike

log = logging.getLogger("seqodds")

ANY_BASE = NO_CALL  # an N, or a cycle past the barcode's end
JOINER = "+"  # between the two parts of a barcode
MAX_BARCODES = 20_000_000
MAX_CYCLES = 200  # of a barcode are compared; the odds of more would pass the range of a double

_COMPLEMENT = np.array([3, 2, 1, 0, ANY_BASE], np.uint8)
_DNA = r"(?i)^[ACGTUN]*[ACGTU][ACGTUN]*$"
_SURE_NAMES = ("barcode", "barcodes", "prefix")
_MOST_UNUSABLE = 0.1  # of the entries; with more, the column is not one of barcodes
_SHORTEST_TELLING = 4  # letters of DNA that mark a row; a column may well be named `tag`
_FASTA_TITLE_LINES = 20  # may stand above the first record


@dataclass(frozen=True)
class Library:
    barcodes: pa.Array  # different, sorted and in upper case
    annotations: dict[str, pa.Array]  # the other columns, as text; a barcode listed twice has both values, with ;

    def __len__(self) -> int:
        return len(self.barcodes)

    @cached_property
    def parts(self) -> list[pa.Array]:
        """The barcodes or, if they have two parts, the first of each and the second of each."""
        if not self.has_two_parts:
            return [self.barcodes]
        split = pc.split_pattern(self.barcodes, JOINER)
        return [pc.list_element(split, 0), pc.list_element(split, 1)]

    @property
    def has_two_parts(self) -> bool:
        return JOINER in self.barcodes[0].as_py()

    def part_lengths(self, frame: Frame = AS_LISTED) -> list[int]:
        """The cycles that each part can be compared in."""
        first, *rest = (pc.max(pc.binary_length(part)).as_py() for part in self.parts)
        return [frame.first_cycles or first - frame.skipped_bases, *rest]

    def length(self, frame: Frame = AS_LISTED) -> int:
        return sum(self.part_lengths(frame))

    def codes(self, cycles: int, frame: Frame = AS_LISTED) -> np.ndarray:
        """(barcodes, cycles) uint8: 0 to 3 for A, C, G, T, or ANY_BASE."""
        first = min(self.part_lengths(frame)[0], cycles) if self.has_two_parts else cycles
        spans = [(frame.skipped_bases, first), (0, cycles - first)]
        return np.hstack([_codes(part, *span, frame) for part, span in zip(self.parts, spans, strict=False)])


def agree(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Code by code; ANY_BASE agrees with all."""
    return (first == second) | (np.maximum(first, second) == ANY_BASE)


def _codes(sequences: pa.Array, start: int, length: int, frame: Frame) -> np.ndarray:
    text = pc.ascii_reverse(sequences) if frame.reverse_complement else sequences
    text = pc.utf8_rpad(pc.utf8_slice_codeunits(text, start, start + length), length, "N")
    codes = base_codes(np.frombuffer(text.buffers()[2], np.uint8, len(text) * length)).reshape(len(text), length)
    return _COMPLEMENT[codes] if frame.reverse_complement else codes


def read_library(path: PathLike, column: str | None = None) -> Library:
    """`column` names the barcodes' column in a table, or counts it from 1; by default it is found.

    For barcodes in two parts, it names both, as in "first,second".
    """
    file = InputFile.on_disk(Path(path))
    if is_workbook(file):
        file = first_sheet(file)
    if _is_fasta(file):
        records = read_sequences(path)
        parts = [pa.array([record.letters.decode() for record in records])]
        annotations = {"name": pa.array([record.name for record in records])}
    else:
        annotations = _read_columns(file)
        parts = [annotations.pop(name) for name in _choose_columns(annotations, column, file)]
    barcodes = pc.binary_join_element_wise(*parts, JOINER)
    usable = np.logical_and.reduce([_are_dna(part) for part in parts])
    if not usable.all():
        example = barcodes[usable.argmin()].as_py()[:40]
        cause = f"{(~usable).sum():,} of {len(usable):,} barcodes are not DNA, such as {example!r}"
        if not _mostly(usable):
            raise file.error(cause)
        log.warning("%s: %s; they are skipped", path, cause)
    if pc.max(pc.binary_length(barcodes.filter(usable))).as_py() == 1:
        raise file.error("not a barcode library: its only DNA is single bases")
    barcodes = pc.replace_substring(pc.ascii_upper(barcodes), "U", "T")
    order = pc.sort_indices(barcodes).to_numpy()
    return _merge_repeats(barcodes, annotations, order[usable[order]], file)


def _is_fasta(file: InputFile) -> bool:
    top = file.first_lines()[:_FASTA_TITLE_LINES]
    return not is_parquet(file) and any(line.lstrip().startswith(">") for line in top)


def _read_columns(file: InputFile) -> dict[str, pa.Array]:
    header = _find_header(file)
    batches, rows = [], 0
    for batch in map_batches(lambda cells: list(map(as_text, cells.values())), header, range(len(header.names)), 1):
        batches.append(batch)
        if (rows := rows + len(batch[0])) > MAX_BARCODES:
            raise file.error(f"has more than the limit of {MAX_BARCODES:,} barcodes")
    if not batches:
        raise file.error("empty: it has no barcodes")
    columns = {}
    for number, (name, parts) in enumerate(zip(header.names, zip(*batches, strict=True), strict=True), 1):
        cells = pa.concat_arrays(parts)
        if name or number < len(header.names) or pc.any(pc.not_equal(cells, "")).as_py():  # else a trailing separator
            columns[name if name and name not in columns else f"column_{number}"] = cells
    filled = np.any([pc.not_equal(cells, "").to_numpy(zero_copy_only=False) for cells in columns.values()], axis=0)
    return {name: cells.filter(filled) for name, cells in columns.items()}


def _find_header(file: InputFile) -> Header:
    """The line above the first barcode."""
    lines = list(possible_headers(file))
    if not lines:
        raise file.error("empty: it has no barcodes")
    if lines[0].separator is None:
        return lines[0]
    lengths = [_are_dna(pa.array(line.names)) * list(map(len, line.names)) for line in lines]
    shortest = min(statistics.median_low(map(max, lengths[len(lines) // 2 :])), _SHORTEST_TELLING)
    holds_dna = [each >= max(shortest, 1) for each in lengths]
    width = statistics.mode(len(line.names) for line in lines[len(lines) // 2 :])
    for number, line in enumerate(lines):
        if len(line.names) == width and _starts_rows(holds_dna[number:]):
            return header_above(lines, number)
    raise file.error("not a barcode library; expected FASTA, a list of DNA sequences, or a table with a column of them")


def _starts_rows(holds_dna: list[np.ndarray]) -> bool:
    """Whether the first of these lines has DNA wherever most do."""
    usual = np.mean([cells for cells in holds_dna if len(cells) == len(holds_dna[0])], axis=0) > 0.5
    return bool(usual.any() and holds_dna[0][usual].any())


def _choose_columns(columns: dict[str, pa.Array], wanted: str | None, file: InputFile) -> list[str]:
    if wanted is None:
        return [_find_column(columns, file)]
    is_one_name = wanted.strip().lower() in map(str.lower, columns)
    chosen = [_named_column(columns, name, file) for name in ([wanted] if is_one_name else wanted.split(","))]
    if len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise UsageError(f"{option('column')} must name one column, or two different ones, not {wanted!r}")
    return chosen


def _named_column(columns: dict[str, pa.Array], wanted: str, file: InputFile) -> str:
    numbered = [name for number, name in enumerate(columns, 1) if str(number) == wanted.strip()]
    for name in [*(name for name in columns if plain(name) == plain(wanted)), *numbered]:
        return name
    raise file.error(f"has no column {wanted!r}; its columns are {', '.join(list(columns)[:20])}")


def _find_column(columns: dict[str, pa.Array], file: InputFile) -> str:
    fitting = [name for name, cells in columns.items() if _mostly(_are_dna(cells))]
    for sure in _SURE_NAMES:
        for name in fitting:
            if plain(name) == sure:
                return name
    if len(fitting) == 1 or len(columns) == 1:
        return (fitting or list(columns))[0]
    if not fitting:
        raise file.error("no column holds DNA in nearly every row")
    raise file.error(
        f"several columns hold DNA ({', '.join(fitting[:20])}); name the barcodes' with {option('column')}"
    )


def _are_dna(cells: pa.Array) -> np.ndarray:
    return pc.match_substring_regex(cells, _DNA).to_numpy(zero_copy_only=False)


def _mostly(usable: np.ndarray) -> bool:
    return bool(usable.sum() > len(usable) / 2 and (~usable).sum() <= max(1, _MOST_UNUSABLE * len(usable)))


def _merge_repeats(barcodes: pa.Array, annotations: dict[str, pa.Array], order: np.ndarray, file: InputFile) -> Library:
    barcodes = barcodes.take(order)
    starts = np.flatnonzero(np.r_[True, pc.not_equal(barcodes[1:], barcodes[:-1]).to_numpy(zero_copy_only=False)])
    sizes = np.diff(starts, append=len(order))
    repeated = sizes > 1
    merged = {}
    for name, cells in annotations.items():
        groups = pa.ListArray.from_arrays(np.r_[starts, len(order)], cells.take(order)).filter(repeated).to_pylist()
        joined = pa.array([";".join(sorted(set(filter(None, group)))) for group in groups], pa.string())
        merged[name] = pc.replace_with_mask(cells.take(order[starts]), repeated, joined)
    if repeated.any():
        counted = f"{repeated.sum():,} barcodes, such as {barcodes[starts[repeated][0]]},"
        log.warning("%s: %s are listed more than once; each counts once, with all its labels", file.path, counted)
    return Library(barcodes.take(starts), merged)
