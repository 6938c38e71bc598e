"""The pairs listed in a table from `pvalue`, which may have been filtered, sorted, cut or saved by a spreadsheet."""

import math
from collections.abc import Iterator

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.jobs.record_index import RecordIndex, check_count
from seqodds.errors import InputError
from seqodds.io.delimited import NoHeaderError, named_rows, parse_number
from seqodds.io.sequences import Record
from seqodds.outputs import PathLike
from seqodds.tables import text_of

_NEEDED = ("query", "target", "log10_p")


def read_listed(path: PathLike, queries: RecordIndex, targets: RecordIndex, stranded: bool) -> list[Job]:
    """A job for each pair, in order, though a pair with several hits has several rows. A header alone lists none.

    Only `stranded` sequences have a minus strand.
    """
    jobs: dict[tuple[object, ...], Job] = {}
    for line, row in _rows(path):
        try:
            strand = row.get("strand") or None
            if strand not in ((None, "+", "-") if stranded else (None, "+")):
                raise InputError(f"these sequences have no strand {strand!r}")
            query, target = _record(row, "query", queries), _record(row, "target", targets)
            log10_p, score = _number(row, "log10_p", 0), _number(row, "score", math.inf)
            job = Job(query, target, strand, None, log10_p, score)
            jobs.setdefault((query.number, target.number, strand, log10_p, score), job)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        check_count(len(jobs))
    return list(jobs.values())


def _rows(path: PathLike) -> Iterator[tuple[int, dict[str, str]]]:
    from seqodds.boltzmann.reports.pairwise_table import PAIR_COLUMNS

    try:
        yield from named_rows(path, _NEEDED, PAIR_COLUMNS[: PAIR_COLUMNS.index("target_aligned") + 1])
    except NoHeaderError:
        raise InputError(f"{path}: not a table from 'pvalue': no header names query, target and log10_p") from None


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
    value = parse_number(row[column])
    if not -math.inf < value <= highest:
        raise InputError(f"{row[column]!r} is not a possible {column}")
    return value
