"""`seqodds.columns`, and its result: a score for each letter, column and row, and the alignment without its doubts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.msa.encoding import Encoded, Kind, encode_alignment
from seqodds.boltzmann.models.msa.sampling import GROUP_ROWS, LetterTally, Rated, rate, rate_all
from seqodds.errors import InputError, UsageError, option
from seqodds.io.alignments import Alignment, AlignmentSource, as_alignment
from seqodds.progress import tracked

MIN_PROBABILITY = 0.5  # below it, a letter is more likely misplaced than not
MAX_PAIRS = 1_000_000_000  # of letters, to list
_MOST_PAIRS_KEPT = 5_000_000  # more are worked out again if they are asked for


class LetterPairs(NamedTuple):
    """Arrays with an entry for each two letters of a column. Columns and rows count from 0."""

    column: np.ndarray
    first: np.ndarray
    second: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class ColumnScores:
    """A score is the mean probability that a letter is homologous to another of its column. NaN means no partner."""

    alignment: Alignment
    letters: np.ndarray  # (rows, columns)
    _encoded: Encoded
    _rated: Callable[[], Iterator[Rated]]

    @property
    def alphabet(self) -> Kind:
        return self._encoded.kind

    @property
    def filled(self) -> np.ndarray:
        """(rows, columns): where the letters are."""
        return self._encoded.filled

    @cached_property
    def columns(self) -> np.ndarray:
        """The expected share of each column's pairs of letters that are right. A codon has a single score."""
        step = self._encoded.step
        return np.repeat(_mean(self.letters.reshape(len(self.letters), -1, step), (0, 2)), step)

    @cached_property
    def rows(self) -> np.ndarray:
        return _mean(self.letters, 1)

    @cached_property
    def mean(self) -> float:
        return float(_mean(self.letters, (0, 1)))

    def pairs(self) -> Iterator[LetterPairs]:
        """The probability of each two letters of a column, in batches. The time grows with the square of the rows."""
        if (count := _count_pairs(self.filled)) > MAX_PAIRS:
            raise InputError(
                f"{self.alignment.source}: {count:,} pairs of letters; at most {MAX_PAIRS:,} can be listed"
            )
        step = self._encoded.step
        for rated in self._rated():
            columns = (rated.site[:, None] * step + np.arange(step)).ravel()
            first, second, chances = (np.repeat(each, step) for each in rated[1:])
            kept = np.flatnonzero(self.filled[first, columns] & self.filled[second, columns])
            kept = kept[np.argsort(columns[kept], kind="stable")]
            yield LetterPairs(columns[kept], first[kept], second[kept], chances[kept])

    def doubtful(self, min_probability: float = MIN_PROBABILITY) -> np.ndarray:
        """(rows, columns): the letters that `masked` hides."""
        return self.letters < _checked(min_probability)

    def kept_columns(self, min_probability: float = MIN_PROBABILITY) -> np.ndarray:
        """For each column of `trimmed`, its place in the original, from 0."""
        return np.flatnonzero(~(self.columns < _checked(min_probability)))

    def masked(self, min_probability: float = MIN_PROBABILITY) -> Alignment:
        """With X, or for DNA N, in place of each doubtful letter or codon."""
        text, unknown = self._text().copy(), ord("X" if self.alphabet == "protein" else "N")
        doubtful = self.doubtful(min_probability)
        text[doubtful] = np.where(text[doubtful] >= ord("a"), unknown + ord("a") - ord("A"), unknown)
        return self._with(text)

    def trimmed(self, min_probability: float = MIN_PROBABILITY) -> Alignment:
        """Without the doubtful columns or codons."""
        if not len(kept := self.kept_columns(min_probability)):
            raise InputError(f"{self.alignment.source}: no column is left; lower {option('min_probability')}")
        return self._with(self._text()[:, kept])

    def __repr__(self) -> str:
        rows, width = self.letters.shape
        return (
            f"<ColumnScores: {rows} {self.alphabet} rows, {width} columns, "
            f"{width - len(self.kept_columns())} doubtful; mean probability {self.mean:.2f}>"
        )

    def _text(self) -> np.ndarray:
        return np.frombuffer("".join(self.alignment.rows).encode(), np.uint8).reshape(self.letters.shape)

    def _with(self, text: np.ndarray) -> Alignment:
        return replace(self.alignment, rows=[row.tobytes().decode() for row in text])


def columns(
    alignment: AlignmentSource, *, alphabet: Kind | None = None, seed: int = 1, threads: int | None = None
) -> ColumnScores:
    """Say which letters, columns and rows of a multiple alignment can be trusted.

    `alignment` is a path, the text of a file, a Biopython alignment, or a list or dict of rows. `alphabet` is protein,
    dna or codon, and is told from the letters by default. Past 32 rows, a letter's score is from a random sample of the
    others, which `seed` chooses.

    >>> found = seqodds.columns("test-data/family.fasta")
    >>> found
    <ColumnScores: 8 protein rows, ... columns, ... doubtful; mean probability 0...>
    >>> found.alignment.names[found.rows.argmin()]
    'slipped'
    >>> found.masked().write("masked.fasta")
    """
    given = as_alignment(alignment)
    encoded = encode_alignment(given, alphabet)
    if not encoded.codes.size:
        raise InputError(f"{given.source}: its rows are empty")
    codes, tally = encoded.codes, LetterTally(encoded.codes, encoded.alphabet)
    pieces = rate(codes, encoded.alphabet, tracked(tally.random_groups(seed), "comparing", unit="groups"), threads)
    rated: Callable[[], Iterator[Rated]] = partial(rate_all, codes, encoded.alphabet, seed, threads)
    if len(codes) <= GROUP_ROWS and _count_pairs(encoded.filled) <= _MOST_PAIRS_KEPT:
        rated = partial(iter, list(pieces))
        pieces = rated()
    tally.add(pieces)
    tally.add(rate(codes, encoded.alphabet, tally.groups_for_unmet(seed), threads))
    letters = tally.means()
    if np.isnan(letters).all():
        raise InputError(f"{given.source}: no column holds two known letters, so nothing is aligned")
    if encoded.step > 1:
        letters = np.where(encoded.filled, np.repeat(letters, encoded.step, axis=1), np.float32("nan"))
    return ColumnScores(given, letters, encoded, rated)


def _count_pairs(filled: np.ndarray) -> int:
    counts = filled.sum(axis=0)
    return int(counts @ (counts - 1)) // 2


def _mean(scores: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    known = ~np.isnan(scores)
    with np.errstate(invalid="ignore"):
        return scores.sum(axis, np.float64, where=known) / known.sum(axis)


def _checked(min_probability: float) -> float:
    if not 0 <= min_probability <= 1:
        raise UsageError(f"{option('min_probability')} must be from 0 to 1, not {min_probability}")
    return min_probability
