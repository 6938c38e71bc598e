"""A prior over sequences, and each read's likeliest sequences under it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.search_kernels import build_tree, chosen_likelihoods, search
from seqodds.calls.odds import ODDS_OF_CODE

KEPT = 4  # sequences for each read
SEARCH_BATCH = 4096  # reads for a thread at a time


class Matches(NamedTuple):
    """The outputs of `search_kernels.search`."""

    found: np.ndarray
    likelihoods: np.ndarray
    posteriors: np.ndarray
    unlisted: np.ndarray
    evidence: np.ndarray


class LeaveOneOut(NamedTuple):
    """What reads added to the prior. It is taken off again for each, so that no read vouches for itself."""

    sequences: np.ndarray  # (reads, KEPT) int32, or -1
    weights: np.ndarray
    counts: np.ndarray  # the fractions of a read that the weights came from

    @classmethod
    def none(cls, reads: int) -> "LeaveOneOut":
        return cls(np.full((reads, KEPT), -1, np.int32), np.zeros((reads, KEPT)), np.zeros((reads, KEPT)))

    def of(self, reads: slice | np.ndarray) -> "LeaveOneOut":
        return LeaveOneOut(*(column[reads] for column in self))


@dataclass(frozen=True)
class Prior:
    """The common sequences: those of the library, and those that recur but are not listed."""

    sequences: np.ndarray  # (sequences, cycles) uint8, all different: the library's, then the unlisted
    multiplicity: np.ndarray  # (listed,) how many barcodes begin with each of the library's
    weights: np.ndarray  # (sequences,)

    @property
    def listed(self) -> int:
        return len(self.multiplicity)

    @cached_property
    def uniform_weights(self) -> np.ndarray:
        """(sequences,) were every barcode as common, and no other sequence seen."""
        return np.pad(self.multiplicity / self.multiplicity.sum(), (0, len(self.weights) - self.listed))

    @cached_property
    def tree(self) -> np.ndarray:
        return build_tree(self.sequences, self.weights)

    @cached_property
    def letters(self) -> np.ndarray:
        return 4 + (self.sequences == ANY_BASE).any(axis=0)

    def search(
        self, odds: np.ndarray, outside: np.ndarray, own: LeaveOneOut, rank_by: np.ndarray, assigned_from: float = 2.0
    ) -> Matches:
        shape = (len(odds), KEPT)
        matches = Matches(np.empty(shape, np.int32), np.empty(shape), np.empty(shape), *np.empty((2, len(odds))))
        search(
            np.ascontiguousarray(odds),
            ODDS_OF_CODE,
            self.tree,
            self.sequences,
            self.letters,
            self.listed,
            rank_by,
            outside,
            own.sequences,
            own.weights,
            assigned_from,
            *matches,
        )
        return matches


def sequence_likelihoods(odds: np.ndarray, sequences: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Of each read under its (reads, some) `chosen` sequences, as a ratio to that of a uniformly random one."""
    likelihoods = np.empty(chosen.shape)
    chosen_likelihoods(np.ascontiguousarray(odds), ODDS_OF_CODE, sequences, np.ascontiguousarray(chosen), likelihoods)
    return likelihoods


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of (rows, cycles) letters: where each different row first stands, and which of them each row is."""
    text = pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows))])
    which = text.dictionary_encode().indices.to_numpy()
    return np.flatnonzero(np.diff(np.maximum.accumulate(which), prepend=-1)), which
