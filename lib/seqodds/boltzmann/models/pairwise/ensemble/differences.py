"""The differences between reference alignments and the ensemble, as the Fourier method asks for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.band_kernels import ROW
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
_SHORT_COLUMNS = 200  # up to this, the whole range of differences takes few more angles than a window would
_FORGOTTEN = 1e-12  # two transforms whose rows differ by less have become one again


class PairDifferences:
    """Call it with one of `references` for that alignment's `Differences`."""

    def __init__(self, ensemble: PairEnsemble, references: Sequence[np.ndarray]) -> None:
        self._ensemble, self._references = ensemble, references
        # A short sequence that fits nowhere in a long one: the references touch few of the rows that matter.
        self._share_a_pass = not ensemble.is_kept and ensemble.columns <= _SHORT_COLUMNS
        self._shared: dict[bytes, list[np.ndarray]] = {}

    def __call__(self, reference: np.ndarray) -> "_Differences":
        ensemble = self._ensemble
        if not self._share_a_pass:
            batch = ROOTS * (32 if ensemble.cells < _SMALL_CELLS else 6)
            partners = ensemble.partners(reference)
            alone = partial(_alone, ensemble, partners, len(reference))
            return _Differences(len(reference) + ensemble.columns, ensemble.cells, batch, alone)
        place = next(place for place, other in enumerate(self._references) if other is reference)
        largest = max(map(len, self._references)) + ensemble.columns
        return _Differences(largest, ensemble.cells, largest + 1, lambda angles: self._together(angles)[place])

    def _together(self, angles: np.ndarray) -> list[np.ndarray]:
        """Every reference's values from one pass, in which each has a transform of its own only near its pairs.

        Elsewhere every value is a polynomial in ω, of a degree no higher than the columns, which fewer angles fix.
        """
        if (key := angles.tobytes()) in self._shared:
            return self._shared[key]
        ensemble, terms = self._ensemble, self._ensemble.columns + 1
        roots, few_roots = roots_at(angles), roots_at(np.arange(terms // 2 + 1) * (2 * np.pi / terms))
        partners = [ensemble.partners(reference) for reference in self._references]
        common, unpaired = _start(ensemble, few_roots), np.full_like(partners[0], -1)
        common.lines[:] = 0
        own: dict[int, Progress] = {}
        extra = np.zeros((len(partners), len(roots), 2 * ROOTS))  # each reference's sums, less the common ones
        for runs, cells in ensemble.pieces():
            for place, columns in enumerate(partners):
                if place not in own and columns[runs[0, ROW] : runs[-1, ROW] + 1].max() >= 0:
                    own[place] = _start(ensemble, roots)._replace(sums=extra[place])
                    own[place].lines[:] = _interpolated(common.lines, terms, roots)
            before = common.sums.copy()
            transform(runs, cells, ensemble.band, unpaired, few_roots, common)
            for place, progress in list(own.items()):
                transform(runs, cells, ensemble.band, partners[place], roots, progress)
                extra[place] -= _interpolated(common.sums - before, terms, roots)
                if np.abs(progress.lines - _interpolated(common.lines, terms, roots)).max() < _FORGOTTEN:
                    del own[place]
        extra += _interpolated(common.sums, terms, roots)
        self._shared[key] = [
            characteristic_values(sums, ensemble.empty_probability, len(reference), angles)
            for reference, sums in zip(self._references, extra, strict=True)
        ]
        return self._shared[key]


@dataclass(frozen=True)
class _Differences:
    largest: int
    cells: int
    batch: int
    values: Callable[[np.ndarray], np.ndarray]

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        return self.values(angles)


def _alone(ensemble: PairEnsemble, partners: np.ndarray, pairs: int, angles: np.ndarray) -> np.ndarray:
    roots = roots_at(angles)
    progress = _start(ensemble, roots)
    for runs, cells in ensemble.pieces():
        transform(runs, cells, ensemble.band, partners, roots, progress)
        if not (ensemble.is_kept or progress.live.any()):
            break
    return characteristic_values(progress.sums, ensemble.empty_probability, pairs, angles)


def _interpolated(values: np.ndarray, terms: int, roots: np.ndarray) -> np.ndarray:
    """Real polynomials at `roots`, from their values at the `terms`-th roots of unity. Both are as in `Progress`."""
    parts = values.reshape(len(values), -1, 2, ROOTS)
    known = (parts[:, :, 0] - 1j * parts[:, :, 1]).swapaxes(0, 1).reshape(parts.shape[1], -1)
    powers = (roots[:, 0] + 1j * roots[:, 1])[:, None] ** np.arange(terms)[:, None]
    found = np.fft.irfft(known[:, : terms // 2 + 1], terms) @ powers
    return np.stack([found.real, found.imag], axis=2).reshape(len(roots), *values.shape[1:])


def _start(ensemble: PairEnsemble, roots: np.ndarray) -> Progress:
    lines = aligned((len(roots), 1 + ensemble.columns, 4 * ROOTS))
    return Progress(lines, np.zeros((len(roots), 2 * ROOTS)), np.full(len(roots), True))
