"""McCaskill's partition function, its pair probabilities, and Ding and Lawrence's samples.

A multiloop's branches are split at the first of them. For the bases from i to j,

    forked(i, j)   = forked(i + 1, j) + Σ branch(i, k) × branches(k + 1, j)
    branches(i, j) = branches(i + 1, j) + Σ branch(i, k) × (1 + branches(k + 1, j))

are the sums over two helices or more, and over one or more.
"""

from typing import NamedTuple

import numpy as np

from seqodds.boltzmann.models.rna.lattice import (
    MOST_ENCLOSED,
    Lattice,
    can_pair,
    hairpin_weight,
    list_enclosed,
    multiloop_weight,
    pair_number,
    pairs_from,
    scale,
)
from seqodds.boltzmann.models.rna.loops import LARGEST_LOOP, LEAST_SPAN
from seqodds.kernels.jit import kernel
from seqodds.kernels.random_numbers import uniform


class Sums(NamedTuple):
    paired: np.ndarray  # (pairs,): over all that the pair encloses
    branches: np.ndarray  # (j, i)
    forked: np.ndarray  # (j, i)
    numbers: np.ndarray  # working space for `list_enclosed`
    weights: np.ndarray


def new_sums(lattice: Lattice) -> Sums:
    branches, forked = np.zeros((2, len(lattice.x), len(lattice.x)))
    return Sums(
        np.zeros(len(lattice.ends)), branches, forked, np.empty(MOST_ENCLOSED, np.uint32), np.empty(MOST_ENCLOSED)
    )


@kernel(inline=True)
def _after(lattice: Lattice, pair: int) -> np.uint64:
    return np.uint64(lattice.ends[pair] + 1)


@kernel(fast=True)
def inside(lattice: Lattice, sums: Sums, single: np.ndarray) -> None:
    """Fill the sums and the lattice's scales. `single` is zeros, for the sums over one helix that starts at i."""
    paired, numbers, weights = sums.paired, sums.numbers, sums.weights
    for j in range(1, len(lattice.x) - 1):
        # Base j has a scale of 1 until its column is done.
        lattice.log_prefix[j] = lattice.log_prefix[j - 1]
        for k in range(1, LARGEST_LOOP + 1):
            lattice.scales[j, k] = lattice.scales[j - 1, k - 1]
        branches, forked, prefix = sums.branches[j], sums.forked[j], 1.0
        for i in range(j - LEAST_SPAN, 0, -1):
            if can_pair(lattice, i, j):
                total = hairpin_weight(lattice, i, j) + multiloop_weight(lattice, i, j) * sums.forked[j - 1, i + 1]
                for k in range(list_enclosed(lattice, i, j, numbers, weights)):
                    total += weights[k] * paired[numbers[k]]
                pair = pair_number(lattice, i, j)
                paired[pair] = total
                single[i] += total * lattice.as_branch[pair]
                prefix += total * lattice.as_exterior[pair]
            several = 0.0
            for pair in pairs_from(lattice, i, j - 1):
                several += paired[pair] * lattice.as_branch[pair] * branches[_after(lattice, pair)]
            forked[i] = scale(lattice, i) * forked[i + 1] + several
            branches[i] = scale(lattice, i) * branches[i + 1] + several + single[i]
        lattice.log_prefix[j] += np.log(prefix)
        for k in range(LARGEST_LOOP + 1):
            lattice.scales[j, k] /= prefix
        for i in range(1, j):
            branches[i], forked[i], single[i] = branches[i] / prefix, forked[i] / prefix, single[i] / prefix
            if can_pair(lattice, i, j):
                paired[pair_number(lattice, i, j)] /= prefix


@kernel(fast=True)
def outside(lattice: Lattice, sums: Sums, by_paired: np.ndarray, work: np.ndarray) -> None:
    """The derivative of the partition function by each pair's sum. All start as zeros; `work` is (5, positions)."""
    paired, numbers, weights, length = sums.paired, sums.numbers, sums.weights, len(lattice.x) - 2
    by_prefix, by_single, by_branches, by_forked, by_next_forked = work[0], work[1], work[2], work[3], work[4]
    by_prefix[length] = 1
    for j in range(length, LEAST_SPAN, -1):
        branches = sums.branches[j]
        by_prefix[j - 1] += scale(lattice, j) * by_prefix[j]
        for i in range(j + 1):
            by_branches[i], by_forked[i], by_next_forked[i] = 0, by_next_forked[i], 0
        for i in range(1, j - LEAST_SPAN + 1):
            by_branches[i + 1] += scale(lattice, i) * by_branches[i]
            by_forked[i + 1] += scale(lattice, i) * by_forked[i]
            by_single[i] = scale(lattice, j + 1) * by_single[i] + by_branches[i]
            by_several = by_branches[i] + by_forked[i]
            for pair in pairs_from(lattice, i, j - 1):
                by_branch = by_several * lattice.as_branch[pair]
                by_paired[pair] += by_branch * branches[_after(lattice, pair)]
                by_branches[_after(lattice, pair)] += by_branch * paired[pair]
            if can_pair(lattice, i, j):
                pair = pair_number(lattice, i, j)
                by_paired[pair] += by_single[i] * lattice.as_branch[pair] + by_prefix[j] * lattice.as_exterior[pair]
                by_prefix[i - 1] += by_prefix[j] * lattice.as_exterior[pair] * paired[pair]
                by_pair = by_paired[pair]
                by_next_forked[i + 1] = by_pair * multiloop_weight(lattice, i, j)
                for k in range(list_enclosed(lattice, i, j, numbers, weights)):
                    by_paired[numbers[k]] += by_pair * weights[k]


@kernel(inner=True)
def _draw_last_helix(lattice: Lattice, sums: Sums, j: int, left: float) -> int:
    """The partner of j in the exterior loop of the prefix up to j, or 0. `left` is uniform."""
    for i in range(j - LEAST_SPAN, 0, -1):
        if can_pair(lattice, i, j):
            pair = pair_number(lattice, i, j)
            left -= sums.paired[pair] * lattice.as_exterior[pair]
            if left < 0:
                return i
    return 0


@kernel(inner=True)
def _draw_branch(
    lattice: Lattice, sums: Sums, i: int, j: int, may_be_last: bool, share: float
) -> tuple[int, int, bool]:
    """The first helix (p, q) among the branches from i to j, and whether it is the last. `share` is uniform."""
    left = share * (sums.branches[j, i] if may_be_last else sums.forked[j, i])
    found, skipped = (0, 0, True), 1.0
    for p in range(i, j - LEAST_SPAN + 1):
        for pair in pairs_from(lattice, p, j):
            q = lattice.ends[pair]
            weight, rest = skipped * sums.paired[pair] * lattice.as_branch[pair], sums.branches[j, q + 1]
            empty = np.exp(lattice.log_prefix[q] - lattice.log_prefix[j]) if may_be_last else 0.0
            if weight * (rest + empty) > 0:
                found, left = (p, q, left < weight * empty or rest == 0), left - weight * (rest + empty)
                if left < 0:
                    return found
        skipped *= scale(lattice, p)
    return found


@kernel
def draw_structure(lattice: Lattice, sums: Sums, seed: np.uint64, partner: np.ndarray) -> None:
    """Write the 3' partner of each base that opens a pair. `partner` starts as zeros."""
    j, draws = len(lattice.x) - 2, 0
    while j > LEAST_SPAN:
        draws += 1
        i = _draw_last_helix(lattice, sums, j, uniform(seed, draws))
        if i:
            partner[i], j = j, i
        j -= 1
    for i in range(1, len(partner)):  # each pair is drawn before it is reached, since it lies within an earlier one
        j, draws = partner[i], draws + 1
        if j == 0:
            continue
        left = uniform(seed, draws) * sums.paired[pair_number(lattice, i, j)]
        left -= multiloop_weight(lattice, i, j) * sums.forked[j - 1, i + 1]
        q, is_done = i, left >= 0
        while not is_done:
            draws += 1
            p, q, is_done = _draw_branch(lattice, sums, q + 1, j - 1, q > i, uniform(seed, draws))
            partner[p] = q
        for k in range(list_enclosed(lattice, i, j, sums.numbers, sums.weights) if left >= 0 else 0):
            inner = sums.numbers[k]
            left -= sums.weights[k] * sums.paired[inner]
            if left < 0:  # if it never is, the loop is a hairpin
                partner[lattice.starts[inner]] = lattice.ends[inner]
                break
