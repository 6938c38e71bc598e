"""The Boltzmann ensemble of one sequence's structures."""

import math
from functools import cached_property

import numpy as np

from seqodds.boltzmann.models.rna.ensemble_kernels import draw_structure, inside, new_sums, outside
from seqodds.boltzmann.models.rna.folding import positions_of
from seqodds.boltzmann.models.rna.fourier_kernels import (
    ANGLES,
    Loops,
    complex_partition,
    list_loops,
    new_loops,
    new_space,
)
from seqodds.boltzmann.models.rna.lattice import Lattice, new_lattice
from seqodds.boltzmann.models.rna.weighting import Weighting
from seqodds.boltzmann.posteriors import Pairs
from seqodds.kernels.random_numbers import new_seeds

_SHORTEST_TO_PROBE = 250  # bases; in shorter sequences the characteristic function seldom dies away
_PROBES = math.pi * 1.5 ** -np.arange(ANGLES)
_NEGLIGIBLE = 1e-12
_MOST_PAIRS_LISTED = 50_000  # their loops, at 2 kB a pair, are listed once for all angles


class Ensemble:
    def __init__(self, codes: np.ndarray, weighting: Weighting) -> None:
        self._lattice = lattice = new_lattice(codes, weighting)
        self._sums = new_sums(lattice)
        inside(lattice, self._sums, np.zeros(len(lattice.x)))
        self.energy = -weighting.temperature * float(lattice.log_prefix[len(codes)])  # kcal/mol

    def pairs(self) -> Pairs:
        """Every pair that can form, in order, with its probability."""
        lattice, by_paired = self._lattice, np.zeros(len(self._lattice.ends))
        outside(lattice, self._sums, by_paired, np.zeros((5, len(lattice.x))))
        return Pairs(np.stack([lattice.starts, lattice.ends], axis=1) - 1, by_paired * self._sums.paired)

    def samples(self, count: int, rng: np.random.Generator) -> list[np.ndarray]:
        def draw(seed: np.uint64) -> np.ndarray:
            partner = np.zeros(len(self._lattice.x), np.int64)
            draw_structure(self._lattice, self._sums, seed, partner)
            return positions_of(partner)

        return [draw(seed) for seed in new_seeds(count, rng)]

    def differences(self, reference: np.ndarray) -> "PairDistance":
        return PairDistance(self._lattice, self._loops, reference)

    @cached_property
    def _loops(self) -> Loops | None:
        if len(self._lattice.ends) > _MOST_PAIRS_LISTED:
            return None
        list_loops(self._lattice, loops := new_loops(len(self._lattice.ends)))
        return loops


class PairDistance:
    """The number of pairs that are in the reference or in a structure of the ensemble, but not in both."""

    batch = ANGLES

    def __init__(self, lattice: Lattice, loops: Loops | None, reference: np.ndarray) -> None:
        length = len(lattice.x) - 2
        self._lattice, self._loops, self._pairs = lattice, loops, len(reference)
        self._partner = np.zeros(length + 2, np.int64)
        self._partner[reference[:, 0] + 1] = reference[:, 1] + 1
        self._cutoff = math.inf
        if length >= _SHORTEST_TO_PROBE:
            # The ends of many helices fray independently, which smooths the distribution: high angles then give 0.
            is_quiet = np.logical_and.accumulate(np.abs(self.characteristic(_PROBES)) < _NEGLIGIBLE)
            self._cutoff = _PROBES[is_quiet].min(initial=math.inf)
        self.largest = len(reference) + length // 2
        self.cells = math.ceil(len(lattice.ends) * (150 + length / 3) * min(self._cutoff / math.pi, 1))

    def characteristic(self, angles: np.ndarray) -> np.ndarray:
        if angles.min() >= self._cutoff:
            return np.zeros(len(angles), complex)
        # Count every pair of the reference as missing; then each pair adds one difference, or removes one.
        filled, space = np.resize(angles, ANGLES), new_space(self._lattice)
        factors = np.array([[np.cos(filled), sign * np.sin(filled)] for sign in (1, -1)])
        complex_partition(self._lattice, self._loops or new_loops(0), space, self._partner, factors)
        real, imaginary = space.prefix[-2, :, : len(angles)]
        return (real + 1j * imaginary) * np.exp(1j * angles * self._pairs)
