"""For each cell of a tile, the few sequences that it may carry, and each of its spots' likelihoods under them."""

from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner, ReadEvidence
from seqodds.calls.barcodes.background import ONE_BASE
from seqodds.calls.barcodes.learn_kernels import OBSERVED, RECOMBINANT, RECURRENT, UNIFORM
from seqodds.calls.barcodes.search import LeaveOneOut, sequence_likelihoods

# A cell's sequence has one of the origins that a read's may have, or is random, or is that of a sister cell nearby.
RANDOM, SISTER, ORIGINS = 4, 5, 6
# It is one of a few candidates from the prior, the consensus of the cell's spots as a new sequence, or any other.
CANDIDATES = 3
NOVEL, OTHER, SLOTS = CANDIDATES, CANDIDATES + 1, CANDIDATES + 2

_NEIGHBOURS = 6  # as many as touch a cell in a monolayer
_NEIGHBOUR_SEQUENCES = 2
_DISTANCE_POWER = 4  # a stray spot mostly comes from the nearest cell or the next
_ANY_NEIGHBOUR = 0.3  # of the weight ignores distance, since a few spots place a cell only roughly
_LEAST_UNSEEN = 0.1  # of strays come from a cell or a sequence that those nearest leave out
_LEAST_DISTANCE = 1e-3  # so that a spot at a neighbour's very centre has a finite weight
_LEAST_VOTE = 1e-4  # a posterior that no table would show
_SURELY_EMPTY = 1e6  # a spot with less than a base's worth to say shows no sequence, of its cell or another
_ROUNDING = 1e-9  # of a sum of weights
_HALF_A_SPOT = 0.5  # in expected copies of a sequence: the difference between one count and the next


class CellEvidence(NamedTuple):
    """Spots are in the order of their cells. Likelihoods are ratios to that of a uniformly random sequence."""

    sizes: np.ndarray  # (cells,) spots
    copies: np.ndarray  # (cells,) of them, how many are expected to show a sequence of the prior
    candidates: np.ndarray  # (cells, CANDIDATES) sequences of the prior, the commonest first, or -1
    priors: np.ndarray  # (cells, ORIGINS, SLOTS) each slot's probability, given the origin
    likelihoods: np.ndarray  # (spots, OTHER) under each candidate, and the consensus
    if_other: np.ndarray  # (spots, ORIGINS) summed over all other sequences, with their priors
    if_origin: np.ndarray  # (spots, ORIGINS) the same over all sequences
    if_stray: np.ndarray  # (spots,) under the sequences of the neighbours
    unseen: np.ndarray  # (spots,) the chance that the cell from which it strayed shows no other copy
    if_background: np.ndarray  # (spots,)
    background_odds: np.ndarray  # (spots,) as learned from reads, in cells or not
    if_empty: np.ndarray  # (spots,) with its weight, which is not learned

    def of(self, cells: slice) -> "CellEvidence":
        spots = slice(self.sizes[: cells.start].sum(), self.sizes[: cells.stop].sum())
        per_cell = ("sizes", "copies", "candidates", "priors")
        return CellEvidence(*(part[cells if name in per_cell else spots] for name, part in self._asdict().items()))


class _Spots(NamedTuple):
    cell: np.ndarray  # (spots,) rising
    starts: np.ndarray  # (cells,) each one's first spot
    odds: np.ndarray
    positions: np.ndarray | None


class _Votes(NamedTuple):
    cell: np.ndarray  # (rows,)
    sequences: np.ndarray  # (rows, some)
    shares: np.ndarray  # (rows, some)


class _Neighbours(NamedTuple):
    sequences: np.ndarray  # (cells, entries) that the cells nearby show
    weights: np.ndarray  # (spots, entries), summing to 1 for each spot
    likelihoods: np.ndarray  # (spots, entries)
    unseen: float  # the share of spots that are the only copy of their sequence in their cell


def gather_evidence(
    assigner: Assigner,
    sizes: np.ndarray,
    odds: np.ndarray,
    numbers: np.ndarray,
    positions: np.ndarray | None,
    reads: ReadEvidence,
) -> CellEvidence:
    """From the spots of a tile's cells, in the order of the cells, which have these `sizes`."""
    prior, starts = assigner.fit.prior, np.cumsum(sizes) - sizes
    cell, copies = np.arange(len(sizes)).repeat(sizes), np.add.reduceat(reads.posteriors.sum(axis=1), starts)
    summed = np.add.reduceat(odds, starts, dtype=np.int32)  # codes are logarithms
    pooled_odds = (summed - summed.min(axis=2, keepdims=True)).clip(max=255).astype(np.uint8)
    pooled = assigner.assign(pooled_odds, np.full(len(sizes), -1)).reads
    near = _neighbours(_Spots(cell, starts, odds, positions), reads, prior.sequences)

    # A sequence that is too faint to be found in any one spot may show in all together, or be a neighbour's.
    votes = [
        _Votes(cell, reads.found, reads.posteriors),
        _Votes(np.arange(len(sizes)), pooled.found, pooled.posteriors),
    ]
    if near:
        as_sister = near.weights * near.likelihoods
        votes.append(_Votes(cell, near.sequences[cell], as_sister / (as_sister + reads.evidence[:, None]) / 2))
    candidates, _ = _commonest(votes, len(sizes), CANDIDATES)
    consensus = pooled_odds.argmin(axis=2).astype(np.uint8)
    likelihoods = np.column_stack(
        [
            sequence_likelihoods(odds, prior.sequences, candidates[cell]),
            sequence_likelihoods(odds, consensus, cell[:, None]),
        ]
    )

    priors = np.zeros((len(sizes), ORIGINS, SLOTS))
    _set_common_priors(priors, assigner, candidates, cell, assigner.own_weights(numbers))
    if_other = priors[cell, :, OTHER] * _if_no_candidate(reads, candidates[cell], prior.weights)[:, None]
    new_origins = {RANDOM: (reads.if_background, pooled.if_background)}
    if reads.if_recombinant.any():
        new_origins[RECOMBINANT] = reads.if_recombinant, pooled.if_recombinant
    for origin, (of_spot, of_cell) in new_origins.items():
        # The consensus stands for every sequence near it, so it takes the prior weight of them all.
        novel = (of_cell / pooled.legibility).clip(max=1)
        priors[:, origin, NOVEL], priors[:, origin, OTHER] = novel, 1 - novel
        if_other[:, origin] = (of_spot - novel[cell] * likelihoods[:, NOVEL]).clip(0)
    if near:
        of_cell = np.add.reduceat(near.weights, starts) / sizes[:, None]
        of_others = of_cell * (near.sequences[:, :, None] != candidates[:, None, :]).all(axis=2)
        priors[:, SISTER, :CANDIDATES] = _sum_where_equal(near.sequences, of_cell, candidates)
        priors[:, SISTER, OTHER] = of_others.sum(axis=1)
        if_other[:, SISTER] = np.einsum("ij,ij->i", of_others[cell], near.likelihoods)
        if_stray = np.einsum("ij,ij->i", near.weights, near.likelihoods)
        unseen = np.full(len(cell), near.unseen)
    else:
        priors[:, SISTER], if_other[:, SISTER] = priors[:, UNIFORM], if_other[:, UNIFORM]
        if_stray, unseen = np.zeros(len(cell)), np.ones(len(cell))

    if_origin = if_other + sum(priors[cell, :, slot] * likelihoods[:, slot, None] for slot in range(OTHER))
    if_empty = np.where(reads.legibility < ONE_BASE, _SURELY_EMPTY, 1 / reads.legibility)
    per_spot = likelihoods, if_other, if_origin, if_stray, unseen, reads.if_background, reads.background_odds
    return CellEvidence(sizes, copies, candidates, priors, *per_spot, if_empty)


def _commonest(votes: list[_Votes], cells: int, most: int) -> tuple[np.ndarray, np.ndarray]:
    """(cells, most) sequences with the greatest sums of votes, or -1, and those sums."""
    keys, amounts = [], []
    for cell, sequences, shares in votes:
        counted = shares > _LEAST_VOTE
        keys.append((cell[:, None] << 32 | sequences)[counted])
        amounts.append(shares[counted])
    pairs, which = np.unique(np.concatenate(keys), return_inverse=True)
    sums = np.bincount(which, np.concatenate(amounts))
    order = np.lexsort((-sums, pairs >> 32))
    owner, sequence = np.divmod(pairs[order], 1 << 32)
    rank = np.arange(len(owner)) - np.searchsorted(owner, owner)
    chosen, totals, kept = np.full((cells, most), -1), np.zeros((cells, most)), rank < most
    chosen[owner[kept], rank[kept]], totals[owner[kept], rank[kept]] = sequence[kept], sums[order][kept]
    return chosen, totals


def _if_no_candidate(reads: ReadEvidence, candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each read's mean likelihood over the sequences of the prior that are not its (reads, CANDIDATES) candidates."""
    shown = _sum_where_equal(reads.found, reads.posteriors, candidates).sum(axis=1)
    rest = (reads.if_sequence - reads.evidence * shown).clip(0)
    weight = weights.sum() - _at(weights, candidates).sum(axis=1)
    return np.divide(rest, weight, np.zeros(len(rest)), where=weight > _ROUNDING)


def _set_common_priors(
    priors: np.ndarray, assigner: Assigner, candidates: np.ndarray, cell: np.ndarray, own: LeaveOneOut
) -> None:
    """A sequence's abundance is counted without the cell's own spots, so that no cell vouches for itself."""
    prior, counts = assigner.fit.prior, assigner.fit.counts
    priors[:, UNIFORM, :CANDIDATES] = _at(prior.uniform_weights, candidates)
    priors[:, UNIFORM, OTHER] = (1 - priors[:, UNIFORM].sum(axis=1)).clip(0)
    own_counts = np.zeros(candidates.shape)
    np.add.at(own_counts, cell, _sum_where_equal(own.sequences, own.counts, candidates[cell]))
    for origin, kind in ((OBSERVED, slice(prior.listed)), (RECURRENT, slice(prior.listed, len(counts)))):
        is_of_kind = (candidates >= (kind.start or 0)) & (candidates < kind.stop)
        total, counted = counts[kind].sum(), _at(counts, candidates) * is_of_kind
        priors[:, origin, :CANDIDATES] = (counted - own_counts).clip(0) / (1 + total)
        priors[:, origin, OTHER] = (total - counted.sum(axis=1)).clip(0) / (1 + total)


def _neighbours(spots: _Spots, reads: ReadEvidence, sequences: np.ndarray) -> _Neighbours | None:
    """The nearest cells that show a sequence. A cell lies at the mean of its spots."""
    cells = np.arange(len(spots.starts))
    shown, copies = _commonest([_Votes(spots.cell, reads.found, reads.posteriors)], len(cells), _NEIGHBOUR_SEQUENCES)
    showing = np.flatnonzero(copies[:, 0] > _HALF_A_SPOT)
    if spots.positions is None or not np.isfinite(spots.positions).all() or len(showing) < 2:
        return None
    from scipy.spatial import KDTree  # only cells wait for it to load

    positions = spots.positions.astype(float)
    centres = np.add.reduceat(positions, spots.starts) / np.bincount(spots.cell)[:, None]
    near = showing[KDTree(centres[showing]).query(centres, min(_NEIGHBOURS + 1, len(showing)))[1]]
    distances = np.linalg.norm(positions[:, None] - centres[near][spots.cell], axis=2).clip(_LEAST_DISTANCE)
    amounts = copies[near] * (near != cells[:, None])[:, :, None]
    by_distance = _shares(amounts[spots.cell] / distances[:, :, None] ** _DISTANCE_POWER)
    weights = (1 - _ANY_NEIGHBOUR) * by_distance + _ANY_NEIGHBOUR * _shares(amounts)[spots.cell]
    nearby = np.where(amounts > 0, shown[near], -1).reshape(len(cells), -1)
    unseen = max(copies[copies < 1 + _HALF_A_SPOT].sum() / copies.sum(), _LEAST_UNSEEN)
    return _Neighbours(nearby, weights, sequence_likelihoods(spots.odds, sequences, nearby[spots.cell]), unseen)


def _shares(amounts: np.ndarray) -> np.ndarray:
    rows = amounts.reshape(len(amounts), -1)
    return rows / rows.sum(axis=1, keepdims=True)


def _at(values: np.ndarray, sequences: np.ndarray) -> np.ndarray:
    return np.where(sequences >= 0, values[sequences], 0)


def _sum_where_equal(sequences: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Row by row, the sum of the values of each wanted sequence."""
    return np.column_stack([np.einsum("ij,ij->i", values, sequences == each[:, None]) for each in wanted.T])
