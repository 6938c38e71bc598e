"""Barcodes in two parts: reads whose parts are each in the library, but not together."""

import math
from typing import NamedTuple

import numpy as np

from seqodds.calls.barcodes.library import ANY_BASE, agree
from seqodds.calls.barcodes.search import KEPT, LeaveOneOut, Prior, distinct_rows

_LEAST_UNLISTED = 1e-6  # of the pairs; a library that lists every pair leaves no room for recombinants
_NEXT_TO_NOTHING = 1e-30  # the likelihood outside a part's list, which must not be zero


class Recombination(NamedTuple):
    """Each (reads,)."""

    likelihood: np.ndarray  # averaged over the pairs that are not listed
    first: np.ndarray  # a barcode that has the first part of the likeliest such pair, or -1
    second: np.ndarray

    @classmethod
    def none(cls, reads: int) -> "Recombination":
        return cls(np.zeros(reads), np.full(reads, -1), np.full(reads, -1))


class Recombinants:
    """A recombinant joins the first part of one barcode, drawn uniformly, to the second part of another."""

    def __init__(self, codes: np.ndarray, first_cycles: int) -> None:
        self._cycles = slice(first_cycles), slice(first_cycles, None)
        self._codes = codes
        self._priors, self._barcodes, parts = [], [], []
        for cycles in self._cycles:
            first, which = distinct_rows(codes[:, cycles])
            counts = np.bincount(which)
            self._priors.append(Prior(np.ascontiguousarray(codes[first, cycles]), counts, counts / len(codes)))
            self._barcodes.append(np.append(first, -1))
            parts.append(which)
        # That a random read has both parts in the library.
        self.chance = math.prod(
            min((4.0 ** -(prior.sequences != ANY_BASE).sum(axis=1)).sum(), 1) for prior in self._priors
        )
        self._listed, rows = np.unique(_pair_keys(*parts), return_index=True)
        weights = [prior.weights[part[rows]] for prior, part in zip(self._priors, parts, strict=True)]
        self._unlisted_share = 1 - weights[0] @ weights[1]

    def include(self, sequences: np.ndarray) -> np.ndarray:
        """Which of some (sequences, cycles) that are not in the library have both their parts in it."""
        is_other = (sequences[:, :, None] != np.arange(4)) & (sequences != ANY_BASE)[:, :, None]
        nearest = self.match(np.where(is_other, 255, 0).astype(np.uint8))
        agrees = nearest.first >= 0
        for cycles, barcodes in zip(self._cycles, (nearest.first, nearest.second), strict=True):
            agrees &= agree(self._codes[barcodes, cycles], sequences[:, cycles]).all(axis=1)
        return agrees

    def match(self, odds: np.ndarray) -> Recombination:
        reads = len(odds)
        if self._unlisted_share < _LEAST_UNLISTED or not reads:
            return Recombination.none(reads)
        first, second = (
            prior.search(
                odds[:, cycles], np.full(reads, _NEXT_TO_NOTHING), LeaveOneOut.none(reads), np.ones(prior.listed)
            )
            for prior, cycles in zip(self._priors, self._cycles, strict=True)
        )
        keys = _pair_keys(first.found[:, :, None], second.found[:, None, :]).reshape(reads, -1)
        posteriors = (first.posteriors[:, :, None] * second.posteriors[:, None, :]).reshape(reads, -1)
        is_listed = self._listed.take(np.searchsorted(self._listed, keys), mode="clip") == keys
        unlisted = np.where(is_listed, 0, posteriors)
        share = unlisted.sum(axis=1) / self._unlisted_share + (1 - posteriors.sum(axis=1)).clip(0)
        likeliest = [
            np.where(unlisted.any(axis=1), barcodes[part.found[np.arange(reads), place]], -1)
            for barcodes, part, place in zip(
                self._barcodes, (first, second), np.divmod(unlisted.argmax(axis=1), KEPT), strict=True
            )
        ]
        return Recombination(first.evidence * second.evidence * share, *likeliest)


def _pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.int64) << 32) + second
