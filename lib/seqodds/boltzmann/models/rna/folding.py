"""The least free energy of sequences, and a structure that has it."""

import numpy as np

from seqodds.boltzmann.models.rna.folding_kernels import LEAST_IN_16_BITS, fold_each, new_matrices, trace
from seqodds.boltzmann.models.rna.loops import with_ends


def least_energies(codes: np.ndarray) -> np.ndarray:
    """(sequences, length) base codes -> hundredths of a kcal/mol."""
    sequences, energies = with_ends(codes), np.empty(len(codes), np.int64)
    fold_each(new_matrices(codes.shape[1], np.int16), sequences, energies)
    for place in np.flatnonzero(energies < LEAST_IN_16_BITS):
        fold_each(new_matrices(codes.shape[1], np.int32), sequences[place : place + 1], energies[place:])
    return energies


def optimal_structure(codes: np.ndarray) -> tuple[int, np.ndarray]:
    """The least energy, and the (pairs, 2) positions, from 0, of a structure that has it."""
    x, energy = with_ends(codes), np.empty(1, np.int64)
    for dtype in (np.int16, np.int32):
        matrices = new_matrices(len(codes), dtype)
        fold_each(matrices, x[None], energy)
        if energy[0] >= LEAST_IN_16_BITS:
            break
    partner = np.zeros(len(x), np.int64)
    trace(matrices, x, partner)
    return int(energy[0]), positions_of(partner)


def positions_of(partner: np.ndarray) -> np.ndarray:
    """The kernels' 3' partner of each base, counted from 1 -> (pairs, 2) positions from 0."""
    opening = np.flatnonzero(partner)
    return np.stack([opening, partner[opening]], axis=1) - 1
