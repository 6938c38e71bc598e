"""Lines of delimited text as cells: the one place where a table's separator is guessed and its quotes are read."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from seqodds.errors import InputError
from seqodds.io.sequences import open_text
from seqodds.outputs import PathLike

SEPARATORS = "\t;,| "  # the surest first
TOP_LINES = 100  # hold any title, the header, and enough rows to show the separator
_MOST_RECORD_LINES = 50  # a quotation mark that is not closed within so many is only a character
_OPEN_CELL = re.compile(r'(^|[\t;,|]) *"[^"]*$')


def guess_separator(lines: Sequence[str], separators: str = SEPARATORS) -> str:
    """The separator that splits most lines alike. csv.Sniffer is misled by titles, and by decimal commas."""
    rows = lines[len(lines) // 2 :]  # below any title

    def agreement(separator: str) -> int:
        ((cells, count),) = Counter(len(split_cells(row.strip(" "), separator)) for row in rows).most_common(1)
        return count * (cells > 1)

    return max(separators, key=agreement)


def records(lines: Sequence[str]) -> Iterator[tuple[range, str]]:
    """The numbers of each record's lines, from 1, and its text: a quoted cell may hold line breaks, read as spaces."""
    start = 0
    while start < len(lines):
        stop = start + 1
        if lines[start].count('"') % 2 and _OPEN_CELL.search(lines[start]):
            ends = range(stop, min(len(lines), start + _MOST_RECORD_LINES))
            stop = next((end + 1 for end in ends if not "".join(lines[start : end + 1]).count('"') % 2), stop)
        yield range(start + 1, stop + 1), " ".join(lines[start:stop])
        start = stop


def split_cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # an aligned row can pass the reader's limit for a cell
        cells = [cell.strip('"') for cell in line.split(separator)]
    return [cell.strip() for cell in cells]


def parse_number(cell: str) -> float:
    """As a spreadsheet in any language may have saved it; NaN for other text."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return float("nan")


class NoHeaderError(InputError):
    """A table has no header, and its rows are not of the usual width either."""


def named_rows(
    path: PathLike, needed: Collection[str], usual_names: Sequence[str]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number and its cells by lower-case name, from a file or pipe that fits in memory.

    The header is the line with the `needed` names. Sorting can leave it anywhere, and joined tables repeat it.
    Filtering can drop it: then the first columns are `usual_names`.
    """
    with open_text(path) as text:
        lines = [(number, line.rstrip("\n")) for number, line in enumerate(text, 1) if line.strip(" \t\n,;")]
    if not lines:
        raise InputError(f"{path}: empty: a table without rows must keep its header")
    header_line, separator, names = _header(lines, needed) or (0, "\t", list(usual_names))
    for number, line in lines:
        cells = split_cells(line, separator)
        is_remark = sum(map(bool, cells)) == 1 and (number < header_line or line[0] == "#")
        if is_remark or _names(cells[:3]) == names[:3]:
            continue
        if len(cells) < len(names) or (header_line and any(cells[len(names) :])):
            if not header_line:
                raise NoHeaderError(f"{path}: no header names {', '.join(needed)}")
            raise InputError(f"{path}, line {number}: truncated or damaged: {len(cells)} cells, not {len(names)}")
        yield number, dict(zip(names, cells, strict=False))


def _header(lines: list[tuple[int, str]], needed: Collection[str]) -> tuple[int, str, list[str]] | None:
    """Its line, separator and names."""
    for number, line in lines:
        if all(name in line.lower() for name in needed):
            separator = guess_separator([line], "\t;,")
            if set(names := _names(split_cells(line, separator))).issuperset(needed):
                return number, separator, names
    return None


def _names(cells: list[str]) -> list[str]:
    return [cell.lstrip("# \ufeff").lower() for cell in cells]
