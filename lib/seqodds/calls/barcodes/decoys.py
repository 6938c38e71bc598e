"""Estimate the false-assignment rate from how often reads go to barcodes that do not exist."""

from dataclasses import replace

import numpy as np

from seqodds.calls.barcodes.assigner import Assigner
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.search import SEARCH_BATCH, distinct_rows
from seqodds.threads import ordered_map, spans


def decoy_false_rate(assigner: Assigner, seed: int = 1, threads: int | None = None) -> float | None:
    """The share of assignments that are false, from the sample; None without decoys or assignments.

    Each decoy has the learned abundance of one barcode, so chance favours the two alike. Decoys compete only here.
    """
    fit, prior, sample = assigner.fit, assigner.fit.prior, assigner.sample
    known = len(prior.sequences)
    sequences = np.concatenate([prior.sequences, _shuffled(prior.sequences[: prior.listed], seed)])
    kept, _ = distinct_rows(sequences)
    twins = np.where(kept < known, kept, kept - known)
    rival = replace(prior, sequences=np.ascontiguousarray(sequences[kept]), weights=prior.weights[twins])
    assignable = np.pad(prior.multiplicity == 1, (0, known - prior.listed))[twins].astype(float)

    def assigned(piece: slice) -> np.ndarray:
        odds = sample.odds[piece]
        outside = fit.outside_prior(fit.background.features(odds), assigner.recombination(odds).likelihood)
        matches = rival.search(odds, outside, fit.own.of(piece), assignable)
        return matches.found[matches.posteriors[:, 0] >= assigner.min_probability, 0]

    found = np.concatenate([np.empty(0, int), *ordered_map(assigned, spans(len(sample.odds), SEARCH_BATCH), threads)])
    to_barcodes, to_decoys = np.count_nonzero((found >= 0) & (found < known)), np.count_nonzero(found >= known)
    coverage = rival.weights[known:].sum() / prior.weights[: prior.listed].sum()
    return float(min(to_decoys / coverage / to_barcodes, 1)) if coverage and to_barcodes else None


def _shuffled(sequences: np.ndarray, seed: int) -> np.ndarray:
    """Shuffling each cycle among the barcodes keeps its composition, and any constant stretch."""
    random, cycles = np.random.default_rng(seed), np.array(sequences.T, order="C")
    for letters in cycles:
        present = letters != ANY_BASE
        letters[present] = random.permutation(letters[present])
    return cycles.T
