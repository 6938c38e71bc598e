"""Estimate the false-assignment rate from how often reads go to barcodes that do not exist."""

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner, Sample
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.search import distinct_rows

_MOST_READS = 30_000


def decoy_false_rate(assigner: Assigner, seed: int = 1, threads: int | None = None) -> float | None:
    """The share of assignments that are false, or None without decoys or assignments.

    The decoys compete in a fit of their own, where they are treated just as barcodes are.
    """
    codes, sample = assigner.codes, assigner.sample
    decoys = _draw_decoys(codes, np.random.default_rng(seed))
    every = slice(None, None, -(-len(sample.odds) // _MOST_READS) or 1)
    sample = Sample(np.ascontiguousarray(sample.odds[every]), np.ascontiguousarray(sample.numbers[every]))
    rival = Assigner(np.concatenate([codes, decoys]), sample, assigner.min_probability, threads)
    found = rival.assign(sample.odds, sample.numbers).barcode
    to_decoys = np.count_nonzero(found >= len(codes))
    to_barcodes = np.count_nonzero(found >= 0) - to_decoys
    return min(to_decoys * len(codes) / len(decoys) / to_barcodes, 1.0) if len(decoys) and to_barcodes else None


def _draw_decoys(codes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shuffling each cycle among the barcodes keeps its composition, and any constant stretch."""
    decoys = np.array(codes.T, order="C")
    for letters in decoys:
        known = letters != ANY_BASE
        letters[known] = random.permutation(letters[known])
    both = np.concatenate([codes, decoys.T])
    first, _ = distinct_rows(both)
    return both[first[first >= len(codes)]]
