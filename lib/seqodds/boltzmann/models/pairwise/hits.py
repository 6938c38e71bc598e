"""The best alignment of a pair on either strand, in the forms that a table gives it."""

from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.gapped import cigar_of, ends_of, rows_of
from seqodds.boltzmann.scoring import Scoring
from seqodds.io.letters import other_strand, reverse_complement
from seqodds.io.sequences import Record


@dataclass(frozen=True, slots=True)
class Hit:
    query: Record
    target: Record
    score: float
    strand: str  # "-" if the query's reverse complement is what aligns
    query_span: tuple[int, int]  # from 0, end excluded, on the query as given
    target_span: tuple[int, int]
    cigar: str

    @property
    def rows(self) -> tuple[str, str]:
        """The aligned letters, with gaps."""
        query, target = self.query.letters[slice(*self.query_span)], self.target.letters[slice(*self.target_span)]
        return rows_of(self.cigar, other_strand(query) if self.strand == "-" else query, target)


def best_hit(query: Record, target: Record, target_codes: np.ndarray, scoring: Scoring, both_strands: bool) -> Hit:
    codes = scoring.encode(query.letters)
    best, strand = align(codes, target_codes, scoring), "+"
    if both_strands and (other := align(reverse_complement(codes), target_codes, scoring)).score > best.score:
        best, strand = other, "-"
    start, stop = ends_of(best.pairs, (len(codes), len(target_codes)), scoring.mode)
    query_span = (start[0], stop[0]) if strand == "+" else (len(codes) - stop[0], len(codes) - start[0])
    return Hit(query, target, best.score, strand, query_span, (start[1], stop[1]), cigar_of(best.pairs, start, stop))
