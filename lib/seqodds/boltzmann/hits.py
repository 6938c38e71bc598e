"""The best alignment of a pair on either strand, in the forms that a table gives it."""

import re
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.alignment import align
from seqodds.boltzmann.alphabets import reverse_complement
from seqodds.boltzmann.scoring import Scoring
from seqodds.sequences import Record

_COMPLEMENT = bytes.maketrans(b"ACGTURYKMBVDH", b"TGCAAYRMKVBHD")


@dataclass(frozen=True, slots=True)
class Hit:
    query: Record
    target: Record
    score: float
    strand: str  # "-" if the query's reverse complement is what aligns
    query_span: tuple[int, int]  # from 0, end excluded, on the query as given
    target_span: tuple[int, int]
    cigar: str  # M for a pair, I for a query letter alone, D for a target letter alone

    @property
    def rows(self) -> tuple[str, str]:
        """The aligned letters, with gaps."""
        query, target = self.query.letters[slice(*self.query_span)], self.target.letters[slice(*self.target_span)]
        if self.strand == "-":
            query = query[::-1].translate(_COMPLEMENT)
        return _gapped(query.decode(), self.cigar, "D"), _gapped(target.decode(), self.cigar, "I")


def best_hit(query: Record, target: Record, target_codes: np.ndarray, scoring: Scoring, both_strands: bool) -> Hit:
    codes = scoring.encode(query.letters)
    best, strand = align(codes, target_codes, scoring), "+"
    if both_strands and (other := align(reverse_complement(codes), target_codes, scoring)).score > best.score:
        best, strand = other, "-"
    pairs = best.pairs
    start, stop = (pairs[0].tolist(), (pairs[-1] + 1).tolist()) if len(pairs) else ([0, 0], [0, 0])
    if scoring.mode != "local":
        start[0], stop[0] = 0, len(codes)
    if scoring.mode == "global":
        start[1], stop[1] = 0, len(target_codes)
    query_span = (start[0], stop[0]) if strand == "+" else (len(codes) - stop[0], len(codes) - start[0])
    return Hit(query, target, best.score, strand, query_span, (start[1], stop[1]), _cigar(pairs, start, stop))


def _cigar(pairs: np.ndarray, start: list[int], stop: list[int]) -> str:
    if stop[0] - start[0] == stop[1] - start[1] == len(pairs):
        return f"{len(pairs)}M" if len(pairs) else ""
    skipped = np.diff(np.vstack([np.subtract(start, 1), pairs, stop]), axis=0) - 1
    runs, paired = [], 0
    for place in np.flatnonzero(skipped.any(axis=1)).tolist():
        runs += [(place - paired, "M"), (skipped[place, 0], "I"), (skipped[place, 1], "D")]
        paired = place
    return "".join(f"{length}{kind}" for length, kind in [*runs, (len(pairs) - paired, "M")] if length)


def _gapped(letters: str, cigar: str, absent: str) -> str:
    pieces, used = [], 0
    for length, kind in re.findall(r"(\d+)(\D)", cigar):
        pieces.append("-" * int(length) if kind == absent else letters[used : used + int(length)])
        used += int(length) * (kind != absent)
    return "".join(pieces)
