"""Known sequence as a teacher. Reads that match it help to learn a tile's parameters, and nothing else."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

import numpy as np

from seqodds.calls.odds import encode
from seqodds.io.letters import NO_CALL
from seqodds.outputs import PathLike

if TYPE_CHECKING:
    from seqodds.calls.barcodes.search import Prior

_SUREST = 0.995  # that a base of a matching read is the known one; it may be a variant
_MISMATCHES = 4  # that a read may have, and still be placed for certain
_LONGEST_READ = 1000
_UNLISTED = 0.3  # prior share of the reads that are no barcode
_MISCALLED = 0.01  # added to each probability, since the fit to be taught may be wrong
_FEW_CYCLES = 6
_FEWEST_MATCHES = 30
_POWERS = (1, 0.7, 0.5, 0.3, 0.15, 0)
_VARIANTS = 0.02  # the chance allowed to any base, so that true variants are not taken for a poor fit
_PLAINLY = 5  # nats
_MOST_WRONG = 0.3
_CHANCE = 0.02  # of a random read matching, at which further cycles are not needed


class Teacher(ABC):
    sequences: float  # how many different reads it could match

    @property
    def telling_cycles(self) -> int:
        """How many cycles name a read's source. Later ones are then taught without having a say in it."""
        return math.ceil(math.log(self.sequences / _CHANCE, 4))

    @abstractmethod
    def match(self, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (n, T, 4) probabilities: each read's known bases, (n, T), and the chance that it is a copy of them."""

    def prior(self, posterior: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """(T, 4, n) probabilities under the uniform prior, and (T, 4) frequencies -> each read's own prior."""
        if not posterior.size:
            return posterior
        bases, chance = self.match(np.ascontiguousarray(posterior.transpose(2, 0, 1)))
        weight = (np.minimum(chance, _SUREST) * (bases.T < NO_CALL))[:, None]
        is_base = bases.T[:, None] == np.arange(4)[:, None]
        return (weight * is_base + (1 - weight) * frequencies[..., None]).astype(np.float32)

    def powers(self, posterior: np.ndarray) -> np.ndarray | None:
        """For each cycle, the power of the (T, 4, n) probabilities that best predicts the known bases. It is below 1
        only where the model is plainly too sure. None if few reads match."""
        if posterior.shape[2] < _FEWEST_MATCHES:
            return None
        bases, chance = self.match(np.ascontiguousarray(posterior.transpose(2, 0, 1)))
        if chance.sum() < _FEWEST_MATCHES:
            return None
        weights, logs, fits = chance * (bases.T < NO_CALL), np.log(posterior + 1e-12), []
        for power in _POWERS:
            odds = np.exp(logs * np.float32(power))
            known = np.take_along_axis(odds, bases.T[:, None].clip(max=3), 1)[:, 0] / odds.sum(axis=1)
            fits.append((weights * np.log(known + _VARIANTS)).sum(axis=1) - _PLAINLY * (power < 1))
        # Where the model is mostly wrong, it is wrong in the same way for every copy, which would pass for a sequence.
        wrong = (weights * (posterior.argmax(axis=1) != bases.T)).sum(axis=1) / (weights.sum(axis=1) + 1)
        return np.array(_POWERS)[np.argmax(fits, axis=0)] * (wrong < _MOST_WRONG)


class LibraryTeacher(Teacher):
    def __init__(self, path: PathLike, column: str | None = None) -> None:
        from seqodds.calls.barcodes.library import read_library  # pyarrow is slow to import

        self._library = read_library(path, column)
        self.sequences = len(self._library)
        self._priors: dict[int, Prior] = {}

    def match(self, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        from seqodds.calls.barcodes.library import MAX_CYCLES
        from seqodds.calls.barcodes.search import LeaveOneOut, Prior, distinct_rows

        count, cycles, _ = posterior.shape
        length = min(cycles, self._library.length(), MAX_CYCLES)
        if length not in self._priors:
            codes = self._library.codes(length)
            first, which = distinct_rows(codes)
            multiplicity = np.bincount(which)
            weights = multiplicity * (1 - _UNLISTED) / len(codes)
            self._priors[length] = Prior(codes[first], multiplicity, weights)
        prior, telling = self._priors[length], self.telling_cycles
        probabilities = posterior[:, :length] + _MISCALLED
        if telling <= _FEW_CYCLES:
            probabilities[:, telling:] = 1
        found = prior.search(
            encode(probabilities), np.full(count, _UNLISTED), LeaveOneOut.none(count), np.ones(len(prior.weights))
        )
        bases = np.full((count, cycles), NO_CALL)
        bases[:, :length] = prior.sequences[found.found[:, 0]]
        return bases, found.posteriors[:, 0] * (found.found[:, 0] >= 0)


class ReferenceTeacher(Teacher):
    def __init__(self, path: PathLike) -> None:
        from seqodds.calls.mapper import Genome, Mapper

        genome = Genome.read(path)
        self._mapper = Mapper(genome, _LONGEST_READ, _MISMATCHES, circular=False)
        self.sequences = 2 * len(genome.bases)

    def match(self, posterior: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found = self._mapper.place(posterior.argmax(axis=2).astype(np.uint8))
        bases = np.full(posterior.shape[:2], NO_CALL)
        bases[found.placed] = found.expected
        return bases, np.ones(len(bases))
