"""The differences between a reference alignment and the ensemble, as the Fourier method asks for them."""

import math

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.ensemble import PairEnsemble
from seqodds.boltzmann.models.pairwise.ensemble.fourier_kernels import (
    ROOTS,
    Progress,
    characteristic_values,
    roots_at,
    transform,
)
from seqodds.kernels.memory import aligned

_SMALL_CELLS = 10_000  # a smaller band is not worth sharing among threads
_STOPPING_SHARE = 1 / 400  # of what the ensemble may leave out, the error in one value at which a transform stops


class PairDifferences:
    """A short sequence that fits nowhere in a long one has a huge band, of which a reference touches few rows.

    Elsewhere every pair of an alignment is a difference, so only those rows are transformed, to correct the
    distribution of the number of pairs.
    """

    def __init__(self, ensemble: PairEnsemble, reference: np.ndarray) -> None:
        self._ensemble, self._partners, self._pairs = ensemble, ensemble.partners(reference), len(reference)
        self._near = None if ensemble.is_kept else ensemble.blocks_near(reference)
        self._counts = None if self._near is None else ensemble.pair_counts
        self.largest = len(reference) + ensemble.columns
        self.cells = ensemble.cells if self._near is None else int(ensemble.band.cells[self._near].sum())
        self.batch = ROOTS * (32 if self.cells < _SMALL_CELLS else 6)
        self._negligible = (
            _STOPPING_SHARE * ensemble.left_out * (len(ensemble.band.entering) > 0 and self._near is None)
        )
        # Errors that angle 0 would not reveal are declared by taking them off every value. That of stopping early
        # follows from Parseval's theorem. Away from a reference, alignments outside the band miss their correction.
        self._declared = self._negligible * math.sqrt(self.largest / 2) + ensemble.left_out * (self._near is not None)

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        values = self._transformed(self._partners, angles)
        if self._counts is not None:
            values -= self._transformed(np.full_like(self._partners, -1), angles)
            values += np.exp(1j * np.outer(angles, self._pairs + np.arange(len(self._counts)))) @ self._counts
        return values * (1 - self._declared)

    def _transformed(self, partners: np.ndarray, angles: np.ndarray) -> np.ndarray:
        ensemble, roots = self._ensemble, roots_at(angles)
        lines = aligned((len(roots), 1 + ensemble.columns, 4 * ROOTS))
        progress = Progress(lines, np.zeros((len(roots), 2 * ROOTS)), np.ones(len(roots), bool), self._negligible)
        for runs, cells in ensemble.pieces(self._near or slice(None)):
            transform(runs, cells, ensemble.band, partners, roots, progress)
            if not (ensemble.is_kept or progress.live.any()):
                break
        return characteristic_values(progress.sums, ensemble.empty_probability, self._pairs, angles)
