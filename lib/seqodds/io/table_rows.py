"""The rows of a table, a batch at a time, and its cells as text or numbers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from seqodds.io.table_header import Header, open_parquet
from seqodds.io.text import Block, line_blocks
from seqodds.threads import ordered_map

Result = TypeVar("Result")
Columns = dict[int, pa.Array]  # by their place in the header

_BATCH_LETTERS = 1 << 22
_BATCH_CELLS = 1 << 21
_TELLING_CELLS = 500
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
NOTHING = r"(?i)^([-+]?(nan|inf|infinity)|#?n/?a|<na>|null|none|-|)$"
WHOLE_WITH_POINT = r"^(-?\d+)[.,]0+$"
_GROUPED = r"^-?[1-9]\d{0,2}([.,]\d{3})+$"


def map_batches(
    work: Callable[[Columns], Result], header: Header, wanted: Sequence[int], threads: int | None
) -> Iterator[Result]:
    """Do `work` on each batch of the wanted columns, in order. Text comes as typed; blank rows are left out."""

    def on_batch(batch: Any) -> list[Result]:
        table = _parse(batch, header, wanted) if isinstance(batch, Block) else batch
        columns = _without_blank_rows([_flat(column) for column in table.columns])
        return [work(dict(zip(wanted, columns, strict=True)))] if len(columns[0]) else []

    batches = _text_batches(header) if header.separator else _parquet_batches(header, wanted)
    for results in ordered_map(on_batch, batches, threads):
        yield from results


def as_text(cells: pa.Array) -> pa.Array:
    return pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), ""))


def without_point(text: pa.Array) -> pa.Array:
    """A data frame turns a column of whole numbers with gaps into floats, and prints 7 as 7.0."""
    return pc.replace_substring_regex(text, WHOLE_WITH_POINT, r"\1")


def as_numbers(cells: pa.Array, header: Header) -> tuple[np.ndarray, pa.Array]:
    """float32, with NaN where a cell holds no number; and those of such cells that hold other words."""
    words = pa.array([], pa.string())
    if pa.types.is_string(cells.type):
        _refuse_grouped_digits(cells, header)
    try:
        numbers = cells.cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        text = pc.replace_substring(pc.replace_substring(as_text(cells), ",", "."), "\N{MINUS SIGN}", "-")
        is_number = pc.match_substring_regex(text, _NUMBER)
        numbers = pc.if_else(is_number, text, None).cast(pa.float64())
        others = as_text(cells.filter(pc.invert(is_number)))
        words = others.filter(pc.invert(pc.match_substring_regex(others, NOTHING)))
    return numbers.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False), words


def _refuse_grouped_digits(cells: pa.Array, header: Header) -> None:
    """Among whole numbers below a thousand, 1,234 and 1.234 may well be a thousand and more."""
    content = cells.buffers()[2].to_pybytes()
    for mark in ",.":
        if mark.encode() not in content:
            continue
        is_marked = pc.match_substring(cells, mark)
        marked, others = (as_text(cells.filter(which)[:_TELLING_CELLS]) for which in (is_marked, pc.invert(is_marked)))
        small = pc.match_substring_regex(others, r"^-?[1-9]\d{0,2}$")
        if pc.any(small).as_py() and pc.all(pc.match_substring_regex(marked, _GROUPED), min_count=1).as_py():
            raise header.file.error(
                f"{marked[0].as_py()!r} may hold decimals or thousands; save the numbers without a thousands "
                "separator, or all with the same decimals"
            )


def _parquet_batches(header: Header, wanted: Sequence[int]) -> Iterator[pa.RecordBatch]:
    names = [header.names[column] for column in wanted]
    with open_parquet(header.file) as parquet:
        for batch in parquet.iter_batches(_BATCH_CELLS // len(names), columns=names, use_threads=False):
            if nested := [field.name for field in batch.schema if pa.types.is_nested(field.type)]:
                raise header.file.error(f"column {nested[0]!r} holds lists, not single values")
            batch.validate(full=True)
            yield batch.select(names)


def _text_batches(header: Header) -> Iterator[Block]:
    for block in line_blocks(header.file, _BATCH_LETTERS):
        if block.first_line == 1:
            block = Block(block.file, header.line + 1, "".join(block.text.split("\n", header.line)[header.line :]))
        if block.text.strip():
            yield block


def _parse(block: Block, header: Header, wanted: Sequence[int]) -> pa.Table:
    data, refused = block.text.encode(), []

    def on_odd_row(row: Any) -> str:
        if row.text.strip(f' \t"{header.separator}'):
            refused.append(row)
            return "error"
        return "skip"

    names = [str(column) for column in wanted]
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=list(map(str, range(len(header.names)))), use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=header.separator, invalid_row_handler=on_odd_row),
            pyarrow.csv.ConvertOptions(
                include_columns=names, column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        if not refused:
            raise block.file.error(f"damaged after line {block.first_line}") from None
        row = refused[0]
        line = block.first_line + block.text.split("\n").index(row.text.partition("\n")[0])
        kind = "truncated" if row.actual_columns < row.expected_columns else "damaged"
        raise block.file.error(
            f"{kind}: line {line} has {row.actual_columns} cells, not {row.expected_columns}"
        ) from None


def _flat(column: Any) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return column if is_numeric else pc.fill_null(column.cast(pa.string()), "")


def _without_blank_rows(columns: list[pa.Array]) -> list[pa.Array]:
    blank = np.ones(len(columns[0]), bool)
    for column in columns:
        is_empty = pc.equal(column, "") if pa.types.is_string(column.type) else column.is_null()
        blank &= is_empty.to_numpy(zero_copy_only=False)
        if not blank.any():
            return columns
    return [column.filter(~blank) for column in columns]
