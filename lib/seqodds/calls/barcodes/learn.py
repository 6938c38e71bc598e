"""Learn the prior from a sample of reads: each barcode's abundance, the unlisted sequences, and the background."""

from dataclasses import dataclass, replace

import numpy as np

from seqodds.calls.barcodes.background import Background, Features
from seqodds.calls.barcodes.learn_kernels import OBSERVED, RECOMBINANT, RECURRENT, UNIFORM, maximise
from seqodds.calls.barcodes.library import ANY_BASE, agree
from seqodds.calls.barcodes.search import SEARCH_BATCH, LeaveOneOut, Matches, Prior, distinct_rows, sequence_likelihoods
from seqodds.calls.odds import decode
from seqodds.threads import ordered_map, spans

_FIRST_SHARES = (0.55, 0.4, 0.0, 0.05)  # a neutral start; the maximum does not depend on it
_ILLEGIBLE = 0.25  # of the best cycle's certainty; below it, guesses would part the copies of one sequence
_ALTERNATIONS = 3  # between the background and the abundances, after which neither moves


@dataclass(frozen=True)
class Fit:
    prior: Prior
    background: Background
    shares: np.ndarray  # among copies of common sequences, of the components in `learn_kernels`
    counts: np.ndarray  # (sequences,) expected reads of each in the sample
    own: LeaveOneOut  # of the sample's reads
    if_copy: np.ndarray  # each one's likelihood under the prior

    def outside_prior(self, reads: Features, if_recombinant: np.ndarray) -> np.ndarray:
        """Each read's weighted likelihood under all that is not a sequence of the prior."""
        # A contaminant that happens to be a barcode cannot be seen, so recurrent ones count towards chance matches.
        random = (self.background.prior_odds(reads) + self.shares[RECURRENT]) * self.background.likelihood(reads)
        # A read that says next to nothing may well be an empty spot, however common one barcode is among the others.
        return random + 1 / reads.legibility + self.shares[RECOMBINANT] * if_recombinant


def learn(
    sequences: np.ndarray, multiplicity: np.ndarray, odds: np.ndarray, if_recombinant: np.ndarray, threads: int | None
) -> tuple[Fit, float]:
    """From the library's different `sequences`, and the coded (reads, cycles, 4) `odds` of a sample.

    Also returns the share of the legible reads that are in no library.
    """
    reads = len(odds)
    background = Background.before_learning(sequences)
    features = background.features(odds)
    prior = Prior(sequences, multiplicity, multiplicity / multiplicity.sum())
    fit = Fit(prior, background, np.array(_FIRST_SHARES), np.empty(0), LeaveOneOut.none(reads), np.empty(0))
    outside = fit.outside_prior(features, if_recombinant)

    def refit(fit: Fit) -> Fit:
        alike = np.ones(len(fit.prior.weights))
        parts = ordered_map(
            lambda piece: fit.prior.search(odds[piece], outside[piece], fit.own.of(piece), alike),
            spans(reads, SEARCH_BATCH) or [slice(0)],
            threads,
        )
        matches = Matches(*map(np.concatenate, zip(*parts, strict=True)))
        return _maximise(fit, matches, outside, features, if_recombinant)

    fit = refit(fit)
    recurrent, counts = _find_recurrent(fit, odds, features)
    copies = max(fit.counts.sum() + counts.sum(), 1)
    listed = 1 - (counts - 1).sum() / copies
    weights = np.concatenate([listed * fit.prior.weights, (counts - 1) / copies])
    shares = listed * fit.shares + (1 - listed) * (np.arange(len(fit.shares)) == RECURRENT)
    prior = Prior(np.concatenate([sequences, recurrent]), multiplicity, weights)
    own = fit.own._replace(weights=listed * fit.own.weights)
    fit = refit(replace(fit, prior=prior, shares=shares, own=own))

    legible, odds_against = 1 - 1 / features.legibility, fit.background.prior_odds(features)
    in_library = (fit.shares[UNIFORM] + fit.shares[OBSERVED]) / (1 + odds_against)
    return fit, float(1 - in_library @ legible / legible.sum()) if legible.any() else 1.0


def _maximise(fit: Fit, matches: Matches, outside: np.ndarray, reads: Features, if_recombinant: np.ndarray) -> Fit:
    """Over what one search found."""
    prior, background, shares = fit.prior, fit.background, fit.shares.copy()
    found, likelihoods, posteriors, _, evidence = matches
    rest = (evidence * (1 - posteriors.sum(axis=1)) - outside).clip(0)
    if_other = rest / prior.weights.sum()
    if_copy = (evidence - outside).clip(0) + shares[RECOMBINANT] * if_recombinant
    uniform = prior.uniform_weights
    counts = np.bincount(found.ravel() + 1, posteriors.ravel(), len(uniform) + 1)[1:].astype(float)
    for _ in range(_ALTERNATIONS):
        background = background.refit(reads, if_copy)
        if_background = background.prior_odds(reads) * background.likelihood(reads) + 1 / reads.legibility
        maximise(
            found, likelihoods, if_other, if_recombinant, if_background, uniform, posteriors, counts, shares, if_copy
        )
    counts = counts.clip(0)
    per_read = np.where(
        uniform > 0,
        shares[OBSERVED] / (1 + counts[: prior.listed].sum()),
        shares[RECURRENT] / (1 + counts[prior.listed :].sum()),
    )
    learned = replace(prior, weights=shares[UNIFORM] * uniform + per_read * counts)
    own = LeaveOneOut(found, per_read[found] * posteriors, posteriors)
    return Fit(learned, background.refit(reads, if_copy), shares, counts, own, if_copy)


def _legible_calls(odds: np.ndarray) -> np.ndarray:
    """(reads, cycles) likeliest bases, with ANY_BASE in the cycles that say little in any read."""
    calls, some = odds.argmin(axis=2).astype(np.uint8), odds[:: len(odds) // SEARCH_BATCH + 1]
    above_chance = (decode(some).max(axis=2) - 1 / 4).sum(axis=0)
    calls[:, above_chance < _ILLEGIBLE * above_chance.max()] = ANY_BASE
    return calls


def _find_recurrent(fit: Fit, odds: np.ndarray, features: Features) -> tuple[np.ndarray, np.ndarray]:
    """Called sequences whose reads are likelier to be copies of one unlisted sequence than as `fit` has them.

    An empty vector or a mutated clone would otherwise lend its reads to the nearest barcode. The odds are a Chinese
    restaurant process's: the first read is a random sequence, and each later one repeats those before it.
    """
    odds_against = fit.background.prior_odds(features)
    joint = fit.if_copy + odds_against * fit.background.likelihood(features)
    calls = _legible_calls(odds)
    first, which = distinct_rows(calls)
    counts = np.bincount(which)
    reads = np.flatnonzero(counts[which] > 1)
    nearest = fit.own.sequences[reads]
    is_listed = np.zeros(len(first), bool)
    for place in range(nearest.shape[1]):
        some = reads[nearest[:, place] >= 0]
        letters = fit.prior.sequences[fit.own.sequences[some, place]]
        is_listed[which[some[agree(letters, calls[some]).all(axis=1)]]] = True
    reads = reads[~is_listed[which[reads]]]
    if_own_call = sequence_likelihoods(odds[reads], calls, reads[:, None])[:, 0]
    log_ratios = np.log(if_own_call * ((1 + odds_against) / joint)[reads])
    log_factorials = np.cumsum(np.log(np.arange(counts.max(initial=1)).clip(1)))
    log_odds = np.bincount(which[reads], log_ratios, len(first)) + log_factorials[counts - 1]
    log_odds += np.log(odds_against / (1 + odds_against))[first] - (calls[first] != ANY_BASE).sum(axis=1) * np.log(4)
    log_odds -= (counts - 1) * np.log(max(len(odds), 1))
    chosen = (counts > 1) & ~is_listed & (log_odds > 0)
    return calls[first[chosen]], counts[chosen]
