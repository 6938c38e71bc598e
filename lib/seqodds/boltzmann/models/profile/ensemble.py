"""The alignments of one target to a profile, each with its weight under Plan7.

An alignment is its set of (column, letter) pairs, over all its hits.
"""

from dataclasses import dataclass

import numpy as np

from seqodds.boltzmann.models.profile import ensemble_kernels as kernels
from seqodds.boltzmann.models.profile.plan7 import Weights
from seqodds.boltzmann.models.profile.sweep import LANES, narrowest_type
from seqodds.boltzmann.posteriors import MIN_POSTERIOR, Pairs
from seqodds.boltzmann.significance.protocol import OutOfRangeError
from seqodds.errors import InputError
from seqodds.kernels.memory import aligned

MAX_CELLS = 200_000_000
_FAINTEST_TOTAL = 1e-150  # far above what the transform adds against subnormal numbers
_TOO_COLD = "the temperature is too low for this profile: its weights leave the range of floating point"


def check_size(columns: int, letters: int) -> None:
    if columns * letters > MAX_CELLS:
        raise InputError(f"{columns:,} columns × {letters:,} letters is past the limit of {MAX_CELLS:,} cells")


class ProfileEnsemble:
    def __init__(self, weights: Weights, letters: np.ndarray) -> None:
        check_size(len(weights.steps), len(letters))
        if not np.isfinite(weights.matches[np.unique(letters)]).any():
            raise InputError("no letter of the target can match the profile")
        try:
            narrowest_type(weights)
        except OutOfRangeError:
            raise InputError(_TOO_COLD) from None
        self.letters, self._weights = letters, weights
        self.odds, self.steps, self.shrinks = np.exp(weights.matches), np.exp(weights.steps), np.empty(len(letters))
        self._posteriors = np.empty((len(letters), len(self.steps)))
        self.total = kernels.forward(letters, self.odds, self.steps, self._posteriors, self.shrinks)
        kernels.backward(letters, self.odds, self.steps, self._posteriors, self.shrinks, self.total)
        self.expected_pairs = float(self._posteriors.sum())
        if not (self.total > _FAINTEST_TOTAL and np.isfinite(self.expected_pairs)):
            raise InputError(_TOO_COLD)

    def dots(self) -> Pairs:
        """In the target's order."""
        return self._pairs(*np.nonzero(self._posteriors > MIN_POSTERIOR))

    def optimal(self, letters: np.ndarray | None = None) -> Pairs:
        """Of the ensemble's letters, or of others in their place, such as the same without a mask."""
        columns = kernels.best_path(
            self.letters if letters is None else letters, self._weights.matches, self._weights.steps
        )
        return self._pairs(np.flatnonzero(columns >= 0), columns[columns >= 0])

    def differences(self, positions: np.ndarray) -> "_Differences":
        reference = np.full(len(self.letters), -1)
        reference[positions[:, 1]] = positions[:, 0]
        return _Differences(self, reference, len(positions), len(positions) + len(reference), self._posteriors.size)

    def _pairs(self, rows: np.ndarray, columns: np.ndarray) -> Pairs:
        return Pairs(np.column_stack([columns, rows]), np.minimum(self._posteriors[rows, columns], 1))


@dataclass(frozen=True, eq=False)
class _Differences:
    ensemble: ProfileEnsemble
    reference: np.ndarray  # a column, or -1, for each letter
    pairs: int
    largest: int
    cells: int
    batch: int = kernels.ROOTS

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        padded, ensemble = np.resize(angles, kernels.ROOTS), self.ensemble
        sines = np.outer(np.sin(padded), [-1, 1]).ravel()
        roots, sums = np.array([np.cos(padded).repeat(2), sines, -sines]), np.ones(kernels.ROOTS, complex)
        line = aligned(len(ensemble.steps) * 2 * LANES, float).reshape(-1, 2 * LANES)
        recurrence = ensemble.letters, ensemble.odds, ensemble.steps, ensemble.shrinks
        kernels.transform(*recurrence, self.reference, roots, line, sums.view(float))
        return sums[: len(angles)] / ensemble.total * np.exp(1j * angles * self.pairs)
