"""Find the header of a table: CSV, TSV or Parquet, perhaps under a title. `table` reads the rows below it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from seqodds.io.files import MAX_READ_BYTES, InputFile

_SEPARATORS = "\t;,| "  # the surest first
_TOP_LINES = 100


@dataclass(frozen=True)
class Header:
    file: InputFile
    names: list[str]
    separator: str | None = None  # None for Parquet
    line: int = 0  # the rows start after this one


def possible_headers(file: InputFile) -> Iterator[Header]:
    """Each line near the top that is not blank."""
    if file.head.startswith(b"PAR1"):
        with open_parquet(file) as parquet:
            names = parquet.schema_arrow.names
        yield Header(file, names)
        return
    lines = file.first_lines()[:_TOP_LINES]
    rows = [line for line in lines[:-1] if line.strip()] or lines  # the last may be cut short
    separator = max(_SEPARATORS, key=lambda separator: _agreement(rows[len(rows) // 2 :], separator))
    for number, line in enumerate(lines, 1):
        if any(names := _cells(line, separator)):
            yield Header(file, names, separator, number)


def plain(name: str) -> str:
    """A column's name without its case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "", name.lower())


@contextmanager
def open_parquet(file: InputFile) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile

    with file.blamed(), file.open_stored() as stored:
        # Parquet is read from its end, which a stream of compressed data cannot do.
        source = io.BytesIO(file.read(MAX_READ_BYTES)) if file.is_compressed() else stored
        yield ParquetFile(source, pre_buffer=False, page_checksum_verification=True)


def _cells(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _agreement(lines: list[str], separator: str) -> int:
    """How many lines the separator splits alike. csv.Sniffer is misled by titles, and by decimal commas."""
    ((cells, count),) = Counter(len(_cells(line.strip(" "), separator)) for line in lines).most_common(1)
    return count * (cells > 1)
