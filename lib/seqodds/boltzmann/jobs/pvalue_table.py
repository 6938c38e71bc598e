"""The pairs listed in a table from `pvalue`, which may have been filtered, sorted, cut or saved by a spreadsheet."""

import csv
import math
from collections.abc import Iterator
from contextlib import suppress

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.jobs.record_index import RecordIndex, check_count
from seqodds.errors import InputError
from seqodds.io.sequences import Record, open_text
from seqodds.outputs import PathLike
from seqodds.tables import text_of

_NEEDED = {"query", "target", "log10_p"}


def read_listed(path: PathLike, queries: RecordIndex, targets: RecordIndex, stranded: bool) -> list[Job]:
    """A job for each row, in order. A header alone lists none. Only `stranded` sequences have a minus strand."""
    jobs = []
    for line, row in _rows(path):
        try:
            strand = row.get("strand") or "+"
            if strand not in (("+", "-") if stranded else ("+",)):
                raise InputError(f"these sequences have no strand {strand!r}")
            query, target = _record(row, "query", queries), _record(row, "target", targets)
            jobs.append(Job(query, target, strand, None, _number(row, "log10_p", 0), _number(row, "score", math.inf)))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        check_count(len(jobs))
    return jobs


def _rows(path: PathLike) -> Iterator[tuple[int, dict[str, str]]]:
    """Sorting can leave the header anywhere, and filtering can drop it; joined tables repeat it."""
    with open_text(path) as text:
        lines = [(number, line.rstrip("\n")) for number, line in enumerate(text, 1) if line.strip(" \t\n,;")]
    if not lines:
        raise InputError(f"{path}: empty: a table that lists no pairs must keep its header")
    headers = (
        (number, separator, names)
        for number, line in lines
        if "log10_p" in line.lower()
        for separator in "\t,;"
        if set(names := _names(_cells(line, separator))) >= _NEEDED
    )
    header_line, separator, names = next(headers, (0, "\t", []))
    names = names or _usual_columns()
    for number, line in lines:
        cells = _cells(line, separator)
        is_remark = sum(map(bool, cells)) == 1 and (number < header_line or line[0] == "#")
        if is_remark or _names(cells[:3]) == names[:3]:
            continue
        if len(cells) < len(names) or any(cells[len(names) :]):
            if not header_line:
                raise InputError(f"{path}: not a table from 'pvalue': no header names query, target and log10_p")
            raise InputError(f"{path}, line {number}: truncated or damaged: {len(cells)} cells, not {len(names)}")
        yield number, dict(zip(names, cells, strict=False))


def _usual_columns() -> list[str]:
    from seqodds.boltzmann.reports.pairwise_table import PAIR_COLUMNS

    return list(PAIR_COLUMNS)


def _cells(line: str, separator: str) -> list[str]:
    if separator != "\t":
        with suppress(csv.Error):  # an aligned row can pass the reader's limit for a cell
            return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    return [_unquoted(cell.strip()) for cell in line.split(separator)]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _names(cells: list[str]) -> list[str]:
    return [cell.lstrip("# \ufeff").lower() for cell in cells]


def _record(row: dict[str, str], role: str, index: RecordIndex) -> Record:
    name = row[role]
    records = index.named(text_of(name)) or index.named(name) or index.named(f'"{name}"')
    if not records:
        raise InputError(f"no usable {role} is named {name!r}; give the files that 'pvalue' was given, in that order")
    if len(records) == 1:
        return next(iter(records.values()))
    number = _number(row, f"{role}_record", math.inf)
    if number not in records:
        raise InputError(f"{len(records)} {role} records are named {name!r}, and {role}_record does not say which")
    return records[int(number)]


def _number(row: dict[str, str], column: str, highest: float) -> float | None:
    if not row.get(column):
        return None
    try:
        value = float(row[column].replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not -math.inf < value <= highest:
        raise InputError(f"{row[column]!r} is not a possible {column}")
    return value
