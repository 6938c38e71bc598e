"""Learn the prior from a sample of reads: each barcode's abundance, and the unlisted sequences."""

from dataclasses import dataclass, replace

import numpy as np

from seqodds.calls.barcodes.learn_kernels import OBSERVED, RANDOM, RECURRENT, UNIFORM, maximise
from seqodds.calls.barcodes.library import ANY_BASE
from seqodds.calls.barcodes.search import SEARCH_BATCH, LeaveOneOut, Matches, Prior, distinct_rows
from seqodds.calls.odds import ODDS_OF_CODE
from seqodds.threads import ordered_map, spans

_FIRST_SHARES = (0.4, 0.3, 0.0, 0.3)  # a neutral start; the maximum does not depend on it
_COMPOSITION_PRIOR = 5  # barcodes with each base, so that a small library's is nearly uniform


@dataclass(frozen=True)
class Fit:
    prior: Prior
    own: LeaveOneOut  # of the sample's reads
    shares: np.ndarray  # of reads, by the kinds of `learn_kernels`
    evidence: np.ndarray  # each read's likelihood under the prior

    @property
    def no_library_share(self) -> float:
        return float(self.shares[RECURRENT] + self.shares[RANDOM])


def learn(sequences: np.ndarray, multiplicity: np.ndarray, odds: np.ndarray, threads: int | None) -> Fit:
    """From the library's different `sequences`, and the coded (reads, cycles, 4) `odds` of a sample."""
    bases = np.array([np.bincount(column, minlength=4)[:4] for column in sequences.T]) + _COMPOSITION_PRIOR
    shares = np.array(_FIRST_SHARES)
    weights = (1 - shares[RANDOM]) * multiplicity / multiplicity.sum()
    prior = Prior(sequences, multiplicity, weights, shares[RANDOM], bases / bases.sum(axis=1, keepdims=True))
    fit = _refit(prior, LeaveOneOut.none(len(odds)), shares, odds, threads)
    recurrent, counts = _find_recurrent(fit, odds)
    shares = fit.shares.copy()
    shares[RECURRENT] = counts.sum() / max(len(odds), 1)
    prior = replace(
        fit.prior,
        sequences=np.concatenate([sequences, recurrent]),
        weights=np.concatenate([fit.prior.weights, (counts - 1) / max(len(odds), 1)]),
    )
    fit = _refit(prior, fit.own, shares, odds, threads)
    # A contaminant that happens to be a barcode cannot be seen, so recurrent ones count towards chance matches too.
    return replace(fit, prior=replace(fit.prior, random_weight=fit.no_library_share))


def _refit(prior: Prior, own: LeaveOneOut, shares: np.ndarray, odds: np.ndarray, threads: int | None) -> Fit:
    """Search once under `prior`, and maximise over what was found."""
    alike = np.ones(len(prior.weights))
    pieces = spans(len(odds), SEARCH_BATCH) or [slice(0)]
    parts = ordered_map(lambda piece: prior.search(odds[piece], own.of(piece), alike), pieces, threads)
    found, likelihoods, posteriors, totals = Matches(*map(np.concatenate, zip(*parts, strict=True)))
    _, evidence, if_random, if_empty = totals.T.copy()
    rest = (evidence * (1 - posteriors.sum(axis=1)) - prior.random_weight * if_random - if_empty).clip(0)
    even = np.pad(prior.multiplicity / prior.multiplicity.sum(), (0, len(alike) - prior.listed))
    counts = np.bincount(found.ravel() + 1, posteriors.ravel(), len(even) + 1)[1:].astype(float)
    if_other = rest / prior.weights[: prior.listed].sum()
    maximise(found, likelihoods, if_other, if_random, if_empty, even, posteriors, counts, shares, evidence)
    counts = counts.clip(0)
    per_read = np.where(
        even > 0,
        shares[OBSERVED] / (1 + counts[: prior.listed].sum()),
        shares[RECURRENT] / (1 + counts[prior.listed :].sum()),
    )
    learned = replace(prior, weights=shares[UNIFORM] * even + per_read * counts, random_weight=shares[RANDOM])
    return Fit(learned, LeaveOneOut(found, per_read[found] * posteriors), shares, evidence)


def _find_recurrent(fit: Fit, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Called sequences whose reads are likelier to be copies of one unlisted sequence than as `fit` has them.

    An empty vector or a mutated clone would otherwise lend its reads to the nearest barcode. The odds are a Chinese
    restaurant process's: the first read is a random sequence, and each later one repeats those before it.
    """
    calls = odds.argmin(axis=2).astype(np.uint8)
    first, which = distinct_rows(calls)
    counts = np.bincount(which)
    reads = np.flatnonzero(counts[which] > 1)
    nearest = fit.own.sequences[reads]
    is_listed = np.zeros(len(first), bool)
    for place in range(nearest.shape[1]):
        some = reads[nearest[:, place] >= 0]
        letters = fit.prior.sequences[fit.own.sequences[some, place]]
        is_listed[which[some[((letters == calls[some]) | (letters == ANY_BASE)).all(axis=1)]]] = True
    reads = reads[~is_listed[which[reads]]]
    log_ratios = np.log(4 / ODDS_OF_CODE[odds[reads]].sum(axis=2)).sum(axis=1) - np.log(fit.evidence[reads])
    log_factorials = np.cumsum(np.log(np.arange(counts.max(initial=1)).clip(1)))
    log_odds = np.bincount(which[reads], log_ratios, len(first)) + log_factorials[counts - 1]
    log_odds += np.log(fit.shares[RANDOM]) - odds.shape[1] * np.log(4) - (counts - 1) * np.log(max(len(odds), 1))
    chosen = (counts > 1) & ~is_listed & (log_odds > 0)
    return calls[first[chosen]], counts[chosen]
