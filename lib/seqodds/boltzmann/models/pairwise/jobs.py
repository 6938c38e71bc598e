"""The pairs of sequences to judge, and the finding of records that another file names."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from seqodds.boltzmann.models.pairwise.gapped import cigar_of, rows_of
from seqodds.boltzmann.pairing import MAX_PAIRS, Comparisons
from seqodds.boltzmann.scoring import Scoring
from seqodds.errors import InputError
from seqodds.io.letters import other_strand
from seqodds.io.sequences import Record, read_sequences, usable
from seqodds.outputs import PathLike


@dataclass(frozen=True, eq=False, slots=True)
class Job:
    query: Record
    target: Record
    strand: str = "+"  # with "-", results count along the query's reverse complement
    given: np.ndarray | None = None  # the user's alignment: (pairs, 2) positions from 0
    log10_p: float | None = None
    listed_score: float | None = None  # the score that `log10_p` belongs to

    @property
    def query_letters(self) -> bytes:
        """As they are aligned."""
        return self.query.letters if self.strand == "+" else other_strand(self.query.letters)

    def rows(self, positions: np.ndarray, start: list[int], stop: list[int]) -> tuple[str, str]:
        """The letters from `start` up to `stop` in each sequence, with gaps so that `positions` are paired."""
        query, target = self.query_letters[start[0] : stop[0]], self.target.letters[start[1] : stop[1]]
        return rows_of(cigar_of(positions, start, stop), query, target)

    def counted_from_one(self, positions: np.ndarray) -> np.ndarray:
        """Positions in a result, as positions in the user's own two sequences."""
        counted = positions + 1
        if self.strand == "-":
            counted[:, 0] = len(self.query.letters) - positions[:, 0]
        return counted


def jobs_for(comparisons: Comparisons) -> list[Job]:
    return [Job(query, target) for query, target in comparisons]


def check_count(jobs: int) -> None:
    if jobs > MAX_PAIRS:
        raise InputError(f"{jobs:,} pairs is past the limit of {MAX_PAIRS:,} in a run; split the input")


class Catalogue:
    """Records by name."""

    def __init__(self, records: list[Record]) -> None:
        self._named: dict[str, dict[int, Record]] = defaultdict(dict)
        for record in records:
            self._named[record.name][record.number] = record

    def named(self, name: str) -> dict[int, Record]:
        """By their number in the file."""
        return self._named.get(name, {})


def read_catalogues(query: PathLike, target: PathLike | None, **scoring: Any) -> tuple[Catalogue, Catalogue, Scoring]:
    """The queries and the targets, unpaired. `scoring` goes to `Scoring.of`."""
    files = {path: read_sequences(path, may_be_empty=target not in (None, path)) for path in (query, target) if path}
    scheme = Scoring.of(records=[record for records in files.values() for record in records], **scoring)
    catalogues = [Catalogue(usable(records, scheme.alphabet, path)) for path, records in files.items()]
    return catalogues[0], catalogues[-1], scheme
