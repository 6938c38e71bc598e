"""Alignments that a user brings. Each two rows are a pairwise alignment."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seqodds.boltzmann.credibility.batch import Job
from seqodds.boltzmann.jobs.record_index import RecordIndex, check_count
from seqodds.boltzmann.pairing import Pairing
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError, option
from seqodds.io.alignments import read_alignments
from seqodds.io.letters import other_strand
from seqodds.io.sequences import Record, usable
from seqodds.outputs import PathLike

_RANGE = re.compile(r"(.+)/(\d+)-(\d+)")


@dataclass(frozen=True, eq=False)
class _Row:
    record: Record
    filled: np.ndarray  # for each column, whether it holds a letter
    aligned: np.ndarray  # the same, without the insertions of A2M and A3M

    @classmethod
    def of(cls, name: str, text: str, number: int, has_unaligned_inserts: bool) -> "_Row":
        text = re.sub("[?!]", "-", text)  # missing data, and frameshifts
        record, typed = Record.of(name, text, number), np.frombuffer(text.encode("ascii", "replace"), np.uint8)
        filled = ~np.isin(typed, list(b"-.~"))
        filled &= np.cumsum(filled) <= len(record.letters)  # a closing stop is no letter
        return cls(record, filled, filled & (typed < ord("a")) if has_unaligned_inserts else filled)


def read_given(path: PathLike, pairing: Pairing = "all", **scoring: Any) -> tuple[list[Job], Scoring]:
    """Jobs on the sequences of the alignments themselves. `scoring` goes to `Scoring.of`."""
    alignments = _read_alignments(path)
    records = [row.record for rows in alignments for row in rows]
    scheme = Scoring.of(records=records, **scoring)
    good = {record.number for record in usable(records, scheme.alphabet, path, only=scheme.own_letters)}
    jobs = [
        Job(query.record, target.record, "+", _aligned(query, target, path))
        for query, target in _row_pairs(alignments, pairing, path)
        if {query.record.number, target.record.number} <= good
    ]
    if not jobs:
        raise InputError(f"{path}: it aligns no two usable sequences")
    return jobs, scheme


def read_given_within(
    path: PathLike, queries: RecordIndex, targets: RecordIndex, stranded: bool, pairing: Pairing = "all"
) -> list[Job]:
    """Jobs on whole sequences, found by name, of which the alignments may hold only a stretch or the other strand."""
    jobs = []
    for rows in _row_pairs(_read_alignments(path), pairing, path):
        for query_row, target_row in (rows, rows[::-1]):
            if _namesakes(query_row, queries) and _namesakes(target_row, targets):
                query, query_places = _locate(query_row, queries, stranded, path)
                target, target_places = _locate(target_row, targets, stranded, path)
                aligned = _aligned(query_row, target_row, path)
                pairs = np.column_stack([query_places[aligned[:, 0]], target_places[aligned[:, 1]]])
                query_turned, target_turned = (places[0] > places[-1] for places in (query_places, target_places))
                if query_turned != target_turned:
                    pairs[:, 0] = len(query.letters) - 1 - pairs[:, 0]
                strand = "+" if query_turned == target_turned else "-"
                jobs.append(Job(query, target, strand, pairs[::-1] if target_turned else pairs))
                break
    if not jobs:
        raise InputError(f"{path}: no two aligned rows have the names of a query and a target")
    return jobs


def with_given(listed: list[Job], given: list[Job], path: PathLike) -> list[Job]:
    """Each listed job with the user's first alignment of the same pair, whichever of the two comes first there."""
    found = {}
    for job in reversed(given):
        assert job.given is not None
        last = np.array([len(job.query.letters), len(job.target.letters)]) - 1
        found[job.target, job.query, job.strand] = (job.given if job.strand == "+" else last - job.given[::-1])[:, ::-1]
        found[job.query, job.target, job.strand] = job.given
    listed = [replace(job, strand=job.strand or "+") for job in listed]
    jobs = [replace(job, given=found.get((job.query, job.target, job.strand))) for job in listed]
    if lacking := next((job for job in jobs if job.given is None), None):
        raise InputError(
            f"{path}: no alignment of {lacking.query.name!r} (strand {lacking.strand}) with {lacking.target.name!r}"
        )
    return jobs


def _read_alignments(path: PathLike) -> list[list[_Row]]:
    numbers = itertools.count(1)
    return [
        [_Row.of(*row, next(numbers), each.has_unaligned_inserts) for row in zip(each.names, each.rows, strict=True)]
        for each in read_alignments(path)
    ]


def _row_pairs(alignments: list[list[_Row]], pairing: Pairing, path: PathLike) -> Iterator[tuple[_Row, _Row]]:
    check_count(sum(len(rows) * (len(rows) - 1) // 2 for rows in alignments if pairing == "all"))
    for rows in alignments:
        if pairing == "all":
            yield from itertools.combinations(rows, 2)
        elif len(rows) % 2:
            raise InputError(f"{path}: {option('pairing', 'zip')} takes the rows two by two, but there are {len(rows)}")
        else:
            yield from zip(rows[::2], rows[1::2], strict=True)


def _aligned(query: _Row, target: _Row, path: PathLike) -> np.ndarray:
    if len(query.filled) != len(target.filled):
        raise InputError(
            f"{path}: {query.record.name!r} has {len(query.filled)} columns and {target.record.name!r} has "
            f"{len(target.filled)}, so they are not aligned; for separate alignments of two rows, "
            f"give {option('pairing', 'zip')}"
        )
    both = query.aligned & target.aligned
    return np.column_stack([np.flatnonzero(both[query.filled]), np.flatnonzero(both[target.filled])])


def _namesakes(row: _Row, index: RecordIndex) -> list[Record]:
    ranged = _RANGE.fullmatch(row.record.name)
    records = index.named(row.record.name) or index.named(ranged[1] if ranged else "")
    return list(records.values()) if row.record.letters else []


def _locate(row: _Row, index: RecordIndex, stranded: bool, path: PathLike) -> tuple[Record, np.ndarray]:
    """The record that a row is from, and the place there of each of its letters."""
    name, letters = row.record.name, row.record.letters
    plain = bytes.maketrans(b"UX", b"TN") if stranded else None
    strands = {1: letters.translate(plain)}
    if stranded:
        usable([row.record], "dna", path)
        strands[-1] = other_strand(letters)
    ranged, found = _RANGE.fullmatch(name), []
    for record in _namesakes(row, index):
        whole = record.letters.translate(plain)
        if ranged and record.name != name:
            first, last = int(ranged[2]), int(ranged[3])
            step, start = 1 if first <= last else -1, min(first, last) - 1
            found += [(record, start, step)] * (start >= 0 and whole[start : max(first, last)] == strands.get(step))
        elif whole == strands[1]:
            found.append((record, 0, 1))
        else:
            for step, stretch in strands.items():
                found += [(record, start, step) for start in {whole.find(stretch), whole.rfind(stretch)} - {-1}]
    if not found:
        raise InputError(f"{path}: the letters of {name!r} are not in the sequence of that name")
    if len({(record.letters, start, step) for record, start, step in found}) > 1:
        raise InputError(f"{path}: the letters of {name!r} fit in several places; name the row as in name/start-end")
    record, start, step = found[0]
    return record, (start + np.arange(len(letters)))[::step]
