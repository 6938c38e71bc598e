"""The best alignment of a pair over its strands or frames, and the best without its masked letters."""

import itertools
from dataclasses import dataclass
from typing import Literal

from seqodds.boltzmann.masking.masks import Mask
from seqodds.boltzmann.models.pairwise.alignment import align
from seqodds.boltzmann.models.pairwise.gapped import cigar_of, ends_of, rows_of
from seqodds.boltzmann.readings import Masking, Reader, Reading, Span, masking_of, strand_of
from seqodds.boltzmann.scoring import Scoring
from seqodds.io.sequences import Record

Role = Literal["query", "target"]


@dataclass(frozen=True, slots=True)
class Placement:
    """Where an alignment lies, and what it scores."""

    score: float
    query: Reading
    target: Reading
    query_stretch: Span  # along each reading's codes
    target_stretch: Span

    @property
    def strand(self) -> str:
        """The query's, unless the target is translated."""
        return strand_of(self.query, self.target)

    @property
    def spans(self) -> tuple[Span, Span]:
        """On the two records as they were given."""
        return self.query.on_record(self.query_stretch), self.target.on_record(self.target_stretch)


@dataclass(frozen=True, slots=True)
class Hit:
    """The plain optimum, which ignores masks, and the `tested` alignment, whose score gets the p-value."""

    plain: Placement
    cigar: str
    tested: Placement

    @property
    def query(self) -> Record:
        return self.plain.query.record

    @property
    def target(self) -> Record:
        return self.plain.target.record

    @property
    def score(self) -> float:
        return self.plain.score

    @property
    def strand(self) -> str:
        """It is "-" if the reverse complement of the query, or of a translated target, is what aligns."""
        return self.plain.strand

    @property
    def frame(self) -> int | None:
        return self.plain.query.frame or self.plain.target.frame

    @property
    def query_span(self) -> Span:
        """From 0, end excluded, on the query as given."""
        return self.plain.spans[0]

    @property
    def target_span(self) -> Span:
        return self.plain.spans[1]

    @property
    def rows(self) -> tuple[str, str]:
        """The aligned letters, with gaps."""
        plain = self.plain
        letters = plain.query.letters_in(plain.query_stretch), plain.target.letters_in(plain.target_stretch)
        return rows_of(self.cigar, *letters)

    @property
    def masking(self) -> Masking:
        plain, tested = self.plain, self.tested
        aligned = (plain.query, plain.query_stretch), (plain.target, plain.target_stretch)
        return masking_of(aligned, (tested.query, tested.target))

    def __repr__(self) -> str:
        names = f"query={self.query.name!r}, target={self.target.name!r}, score={self.score:g}"
        return f"Hit({names}, strand={self.strand!r}, spans={self.plain.spans}, cigar={self.cigar!r})"


class PairReader:
    """Which readings of a query and a target are aligned with each other."""

    def __init__(self, scoring: Scoring, mask: Mask = "repeats", both_strands: bool | None = None) -> None:
        """By default, DNA is read on both strands if it is translated, or aligned in local or semiglobal mode."""
        self.scoring, self._reader = scoring, Reader(scoring.alphabet, scoring.background, mask)
        is_search = scoring.alphabet != "dna" or scoring.mode in ("local", "semiglobal")
        self.both_strands = is_search if both_strands is None else both_strands

    def readings(self, record: Record, role: Role) -> list[Reading]:
        return self._reader.readings(record, self.both_strands and (role == "query" or record.genetic_code is not None))

    def choices(self, query: Record, target: Record, strand: str | None = None) -> list[tuple[Reading, Reading]]:
        """The readings that may be aligned, on one strand if that is given."""
        if strand is None:
            return list(itertools.product(self.readings(query, "query"), self.readings(target, "target")))
        of_query, of_target = (strand, "+") if target.genetic_code is None else ("+", strand)
        on_strand = self._reader.on_strand
        return list(itertools.product(on_strand(query, of_query), on_strand(target, of_target)))

    def best_readings(self, choices: list[tuple[Reading, Reading]]) -> tuple[Reading, Reading]:
        """Those of the plain optimum."""
        if len(choices) == 1:
            return choices[0]
        return max(choices, key=lambda choice: align(choice[0].codes, choice[1].codes, self.scoring).score)

    def best_hit(self, query: Record, target: Record) -> Hit:
        choices = self.choices(query, target)
        alignments = [align(one.codes, other.codes, self.scoring) for one, other in choices]
        best = max(range(len(choices)), key=lambda place: alignments[place].score)
        (one, other), pairs = choices[best], alignments[best].pairs
        start, stop = ends_of(pairs, (len(one.codes), len(other.codes)), self.scoring.mode)
        plain = tested = Placement(alignments[best].score, one, other, (start[0], stop[0]), (start[1], stop[1]))
        if any(reading.masked is not None for choice in choices for reading in choice):
            tested = self._tested(choices, plain)
        return Hit(plain, cigar_of(pairs, start, stop), tested)

    def _tested(self, choices: list[tuple[Reading, Reading]], plain: Placement) -> Placement:
        """Cutting can join two local alignments. That gains nothing, so a mask never raises a local score."""
        is_local = self.scoring.mode == "local"
        is_touched = plain.query.is_masked_in(plain.query_stretch) or plain.target.is_masked_in(plain.target_stretch)
        if is_local and not is_touched:
            return plain
        found = []
        for one, other in choices:
            if len(one.tested) and len(other.tested):
                cut = align(one.tested, other.tested, self.scoring)
                start, stop = ends_of(cut.pairs, (len(one.tested), len(other.tested)), self.scoring.mode)
                stretches = one.with_masked((start[0], stop[0])), other.with_masked((start[1], stop[1]))
                found.append(Placement(min(cut.score, plain.score) if is_local else cut.score, one, other, *stretches))
        nothing = Placement(0.0, plain.query, plain.target, (0, 0), (0, 0))
        return max(found, key=lambda placement: placement.score, default=nothing)
