"""Find the header of a table: CSV, TSV or Parquet, perhaps under a title. `table_rows` reads on from there."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from seqodds.io.delimited import TOP_LINES, guess_separator, records, split_cells
from seqodds.io.files import MAX_READ_BYTES, InputFile


@dataclass(frozen=True)
class Header:
    file: InputFile
    names: list[str]
    separator: str | None = None  # None for Parquet
    line: int = 0  # the rows start after this one
    first_line: int = 0


def possible_headers(file: InputFile) -> Iterator[Header]:
    """Each line near the top that is not blank."""
    if is_parquet(file):
        with open_parquet(file) as parquet:
            names = parquet.schema_arrow.names
        yield Header(file, names)
        return
    top = list(records(file.first_lines()[:TOP_LINES]))
    rows = [text for _, text in top[:-1] if text.strip()] or [text for _, text in top]  # the last may be cut short
    separator = guess_separator(rows)
    for lines, text in top:
        if any(names := split_cells(text, separator)):
            yield Header(file, names, separator, lines[-1], lines[0])


def header_above(lines: Sequence[Header], first_row: int) -> Header:
    """For a table that is known by its values: the line above them with as many cells, or else one of no names."""
    row = lines[first_row]
    above = [line for line in lines[:first_row] if len(line.names) == len(row.names)]
    if not above:
        return Header(row.file, [""] * len(row.names), row.separator, row.first_line - 1)
    # A spreadsheet pads its title with blank cells.
    return max(above, key=lambda line: sum(map(bool, line.names))) if row.names[1:] else above[-1]


def plain(name: str) -> str:
    """A column's name without its case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


def is_parquet(file: InputFile) -> bool:
    return file.head.startswith(b"PAR1")


@contextmanager
def open_parquet(file: InputFile) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with file.blamed(), file.open_stored() as stored:
        # Parquet is read from its end, which a stream of compressed data cannot do.
        source = io.BytesIO(file.read(MAX_READ_BYTES)) if file.is_compressed() else stored
        yield ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
