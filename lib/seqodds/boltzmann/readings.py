"""The ways in which a record is read before it is aligned: its strands or frames, each with its mask."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from seqodds.boltzmann.masking.masks import MASKS, Mask, find_mask
from seqodds.errors import UsageError, option
from seqodds.io.letters import CODED, Alphabet, decode, encode, reverse_complement
from seqodds.io.sequences import Record
from seqodds.io.translation import CODON, translate

Masking = Literal["none", "outside", "inside"]  # where masked letters lie, in relation to an alignment
Span = tuple[int, int]  # from 0, end excluded


@dataclass(frozen=True, eq=False, slots=True)
class Reading:
    record: Record = field(repr=False)
    alphabet: Alphabet  # of the codes
    strand: str
    frame: int | None  # of translated DNA, as BLAST counts: 1 to 3, or −1 to −3 from the start of the minus strand
    codes: np.ndarray = field(repr=False)
    masked: np.ndarray | None = field(repr=False)  # for each code; None if none is
    tested: np.ndarray = field(repr=False)  # the codes with the masked ones cut out

    @property
    def letters(self) -> bytes:
        return self.letters_in((0, len(self.codes)))

    def letters_in(self, span: Span) -> bytes:
        is_as_given = self.strand == "+" and self.frame is None
        return self.record.letters[slice(*span)] if is_as_given else decode(self.codes[slice(*span)], self.alphabet)

    def on_record(self, span: Span) -> Span:
        """Where a stretch of the codes lies on the record as it was given."""
        start, stop = span if self.frame is None else (abs(self.frame) - 1 + CODON * place for place in span)
        length = len(self.record.letters)
        return (start, stop) if self.strand == "+" else (length - stop, length - start)

    def first_and_last(self, span: Span) -> tuple[int, int]:
        """The same from 1, in the order of reading."""
        start, stop = self.on_record(span)
        return (start + 1, stop) if self.strand == "+" else (stop, start + 1)

    def counted_from_one(self, positions: np.ndarray) -> np.ndarray:
        """The place on the record of each of these codes, or of its codon's first base."""
        along = positions if self.frame is None else abs(self.frame) - 1 + CODON * positions
        return along + 1 if self.strand == "+" else len(self.record.letters) - along

    def with_masked(self, span: Span) -> Span:
        """A stretch of the `tested` codes, as a stretch of all the codes."""
        if self.masked is None or span[0] == span[1]:
            return span
        places = np.flatnonzero(~self.masked)
        return int(places[span[0]]), int(places[span[1] - 1]) + 1

    @property
    def marked(self) -> np.ndarray:
        """The codes, with each masked one raised by the size of the alphabet: see `gently_masked`."""
        return self.codes if self.masked is None else self.codes + self.masked * np.uint8(len(CODED[self.alphabet]))

    def is_masked_in(self, span: Span) -> bool:
        return self.masked is not None and bool(self.masked[slice(*span)].any())


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads and masks each record once. DNA that has a `genetic_code` is read as protein."""

    alphabet: Alphabet
    background: np.ndarray
    mask: Mask = "repeats"
    _read: dict[tuple[Record, bool], list[Reading]] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.mask not in MASKS:
            raise UsageError(f"{option('mask')} must be one of {', '.join(MASKS)}, not {self.mask!r}")

    def on_strand(self, record: Record, strand: str) -> list[Reading]:
        return [reading for reading in self.readings(record, strand == "-") if reading.strand == strand]

    def readings(self, record: Record, both_strands: bool) -> list[Reading]:
        """The plus strand or its three frames, and then with `both_strands` those of the minus strand."""
        key = record, both_strands and (self.alphabet == "dna" or record.genetic_code is not None)
        if key not in self._read:
            self._read[key] = self._strands(*key) if record.genetic_code is None else self._frames(*key)
        return self._read[key]

    def _strands(self, record: Record, both_strands: bool) -> list[Reading]:
        if not both_strands:
            return [self._masked(record, "+", None, encode(record.letters, self.alphabet), record.is_lower_case)]
        (plus,) = self.readings(record, False)
        codes, masked = reverse_complement(plus.codes), None if plus.masked is None else plus.masked[::-1]
        return [plus, self._reading(record, "-", None, codes, masked)]

    def _frames(self, record: Record, both_strands: bool) -> list[Reading]:
        assert record.genetic_code is not None
        bases, lower_case, frames = encode(record.letters, "dna"), record.is_lower_case, []
        for strand, sign in [("+", 1), ("-", -1)][: 1 + both_strands]:
            for skipped in range(min(CODON, len(bases) - CODON + 1)):
                codes = translate((bases if sign > 0 else reverse_complement(bases))[skipped:], record.genetic_code)
                middles = None if lower_case is None else lower_case[::sign][skipped + 1 :: CODON][: len(codes)]
                frames.append(self._masked(record, strand, sign * (skipped + 1), codes, middles))
        return frames

    def _masked(
        self, record: Record, strand: str, frame: int | None, codes: np.ndarray, lower_case: np.ndarray | None
    ) -> Reading:
        masked = find_mask(codes, lower_case, self.mask, self.alphabet, self.background)
        return self._reading(record, strand, frame, codes, masked)

    def _reading(
        self, record: Record, strand: str, frame: int | None, codes: np.ndarray, masked: np.ndarray | None
    ) -> Reading:
        return Reading(record, self.alphabet, strand, frame, codes, masked, codes if masked is None else codes[~masked])


def gently_masked(scores: np.ndarray, axes: Iterable[int]) -> np.ndarray:
    """Scores for `marked` codes along these axes. A masked letter can lose points, but gain none (Frith 2011)."""
    for axis in axes:
        scores = np.concatenate([scores, np.minimum(scores, 0)], axis)
    return scores


def masking_of(aligned: Iterable[tuple[Reading, Span]], others: Iterable[Reading] = ()) -> Masking:
    """Whether an alignment of these stretches holds masked letters, or the readings have some elsewhere."""
    stretches = list(aligned)
    if any(reading.is_masked_in(span) for reading, span in stretches):
        return "inside"
    readings = [*(reading for reading, _ in stretches), *others]
    return "outside" if any(reading.masked is not None for reading in readings) else "none"


def strand_of(query: Reading, target: Reading) -> str:
    return "+" if query.strand == target.strand else "-"


def check_strands(both_strands: bool | None, alphabet: Alphabet, *records: Record) -> None:
    if both_strands and alphabet != "dna" and all(record.genetic_code is None for record in records):
        raise UsageError(f"{option('both_strands', True)} is for DNA, not protein")
