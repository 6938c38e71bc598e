"""The null of one comparison: two lengths and compositions, under a scoring scheme."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.long_pairs import pair_model
from seqodds.boltzmann.models.pairwise.random_pairs.model import Null, RandomPairs
from seqodds.boltzmann.scoring import Scoring
from seqodds.boltzmann.significance.batch import fingerprint


class Side(NamedTuple):
    """One random sequence."""

    length: int
    packed: bytes  # the frequency of each code, as bytes so that equal sides compare equal

    @classmethod
    def of(cls, length: int, frequencies: np.ndarray) -> "Side":
        return cls(length, frequencies.tobytes())

    @property
    def frequencies(self) -> np.ndarray:
        return np.frombuffer(self.packed)


@dataclass(frozen=True, slots=True)
class PairNull:
    scoring: Scoring
    query: Side
    target: Side
    both_strands: bool = False

    @property
    def fingerprint(self) -> tuple[int, ...]:
        return fingerprint(self.query.length, self.target.length, content=self.query.packed + self.target.packed)

    @property
    def law(self) -> Null:
        query, target = self.query, self.target
        return Null(query.length, target.length, query.frequencies, target.frequencies, self.both_strands)

    def model(self) -> RandomPairs:
        return pair_model(self.scoring, self.law)


PairTail = tuple[PairNull, int]  # and a threshold, in whole units
