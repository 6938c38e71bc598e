"""The null for an RNA's stability: shuffles that keep its dinucleotide counts, and so its two end letters."""

import math
from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.rna.folding import least_energies
from seqodds.boltzmann.models.rna.folding_kernels import LEAST_IN_16_BITS, new_matrices
from seqodds.boltzmann.models.rna.loops import END, with_ends
from seqodds.boltzmann.models.rna.shuffle_kernels import shuffle_each, walk_each
from seqodds.boltzmann.significance.batch import fingerprint
from seqodds.kernels.random_numbers import new_seeds

_TRIES = 18  # in one move. About a fifth of them give a new sequence, and a quarter of those are kept


@dataclass(frozen=True)
class Shuffles:
    """A `splitting.Chain` whose score is minus the least energy, in hundredths of a kcal/mol."""

    first: int
    last: int
    counts: tuple[int, ...]  # of each letter, followed by each letter
    lowest = 0.0  # with no pairs
    scorings_per_move = _TRIES / 5

    @classmethod
    def of(cls, codes: np.ndarray) -> "Shuffles":
        counts = np.bincount(END * codes[:-1] + codes[1:], minlength=END**2)
        return cls(int(codes[0]), int(codes[-1]), tuple(counts.tolist()))

    @property
    def length(self) -> int:
        return sum(self.counts) + 1

    @property
    def fingerprint(self) -> tuple[int, ...]:
        return fingerprint(self.first, content=np.array(self.counts, "<i8").tobytes())

    @property
    def null_cost(self) -> float:
        return 3e-6 + self.length**2 * (6e-9 + 6e-12 * self.length)

    def draw_null(self, count: int, rng: np.random.Generator) -> np.ndarray:
        shuffles = np.empty((count, self.length), np.uint8)
        shuffle_each(np.reshape(self.counts, (END, END)), self.first, self.last, new_seeds(count, rng), shuffles)
        return shuffles

    def score(self, inputs: np.ndarray) -> np.ndarray:
        return -least_energies(inputs).astype(float)

    def move(
        self, inputs: np.ndarray, scores: np.ndarray, level: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, int]:
        sequences, energies = with_ends(inputs), -scores.astype(np.int64)
        # A few exchanges gain far less than the margin, so 16 bits stay exact.
        matrices = new_matrices(self.length, np.int16 if energies.min() > 0.8 * LEAST_IN_16_BITS else np.int32)
        folds = walk_each(matrices, sequences, energies, -math.ceil(level), _TRIES, new_seeds(len(inputs), rng))
        return np.ascontiguousarray(sequences[:, 1:-1]), -energies.astype(float), folds
