"""Expectation-maximisation of the prior, in which each read is weighed by the counts of the others."""

import numpy as np

from seqodds.kernels.jit import kernel

# A copy of a common sequence is a barcode drawn uniformly; a barcode, or a recurrent unlisted sequence, drawn as often
# as other reads show it; or a recombinant of two barcodes.
UNIFORM, OBSERVED, RECURRENT, RECOMBINANT = range(4)
_PRIOR_READS = 0.5  # of the uniform and the recombinant kind, so that neither is ever ruled out
_MOST_ROUNDS = 60
_CONVERGED = 0.002  # relative change of every share, which is far below its sampling error
_SMALL_SHARE = 0.01  # below which a share's change counts absolutely


@kernel(fast=True)
def maximise(
    found: np.ndarray,  # (reads, kept) sequences, or -1
    likelihoods: np.ndarray,  # (reads, kept)
    if_other: np.ndarray,  # (reads,) the likelihood summed over the rest of the library, by share of the library
    if_recombinant: np.ndarray,  # (reads,)
    if_background: np.ndarray,  # (reads,) with its weight, which is not learned here
    uniform: np.ndarray,  # (sequences,) each one's share of the barcodes; 0 if unlisted
    posteriors: np.ndarray,  # in and out (reads, kept)
    counts: np.ndarray,  # in and out (sequences,): the sums of `posteriors`
    shares: np.ndarray,  # in and out (4,)
    if_copy: np.ndarray,  # out (reads,) the likelihood under this mixture
) -> None:
    reads, kept = found.shape
    joint = np.empty(kept)
    prior_recombinants = _PRIOR_READS * (if_recombinant.sum() > 0)
    for _ in range(_MOST_ROUNDS):
        in_library, in_recurrent = 1.0, 1.0
        for each in range(len(counts)):
            in_library += counts[each] * (uniform[each] > 0)
            in_recurrent += counts[each] * (uniform[each] == 0)
        per_observed, per_recurrent = shares[OBSERVED] / in_library, shares[RECURRENT] / in_recurrent
        as_uniform, as_observed, as_recurrent, as_recombinant = _PRIOR_READS, 0.0, 0.0, prior_recombinants
        for read in range(reads):
            by_uniform, by_observed, by_recurrent = (
                shares[UNIFORM] * if_other[read],
                shares[OBSERVED] * if_other[read],
                0.0,
            )
            withheld = 0.0
            for place in range(kept):
                sequence = found[read, place]
                if sequence < 0:
                    break
                others = max(counts[sequence] - posteriors[read, place], 0.0) * likelihoods[read, place]
                if uniform[sequence] > 0:
                    uniformly = shares[UNIFORM] * uniform[sequence] * likelihoods[read, place]
                    # Two reads must not lift each other, so a read's own count gains only from a second witness on.
                    witnesses = min(max(counts[sequence] - posteriors[read, place] - 1, 0.0), 1.0)
                    joint[place] = uniformly + per_observed * others * witnesses
                    withheld += per_observed * others * (1 - witnesses)
                    by_uniform, by_observed = by_uniform + uniformly, by_observed + per_observed * others
                else:
                    joint[place] = per_recurrent * others
                    by_recurrent += joint[place]
            by_recombinant = shares[RECOMBINANT] * if_recombinant[read]
            if_copy[read] = by_uniform + by_observed + by_recurrent + by_recombinant
            evidence = if_copy[read] + if_background[read]
            scale, own_scale = 1 / evidence, 1 / max(evidence - withheld, by_uniform + if_background[read])
            for place in range(kept):
                sequence = found[read, place]
                if sequence < 0:
                    break
                counts[sequence] += joint[place] * own_scale - posteriors[read, place]
                posteriors[read, place] = joint[place] * own_scale
            as_uniform, as_observed = as_uniform + by_uniform * scale, as_observed + by_observed * scale
            as_recurrent, as_recombinant = as_recurrent + by_recurrent * scale, as_recombinant + by_recombinant * scale
        change = 0.0
        for kind, amount in enumerate((as_uniform, as_observed, as_recurrent, as_recombinant)):
            share = amount / (as_uniform + as_observed + as_recurrent + as_recombinant)
            change = max(change, abs(share - shares[kind]) / (share + _SMALL_SHARE))
            shares[kind] = share
        if change < _CONVERGED:
            break
