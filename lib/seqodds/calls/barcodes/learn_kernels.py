"""Expectation-maximisation of the prior, in which each read is judged by the counts of the others."""

import numpy as np

from seqodds.kernels.jit import kernel

# A read comes from the library evenly, from the library or the strays as often as other reads did, or is random.
EVEN, SEEN, STRAY, RANDOM = range(4)
_PRIOR_READS = 0.5  # of the even and the random kind, so that neither is ever ruled out
_MOST_ROUNDS = 60


@kernel(fast=True)
def maximise(
    found: np.ndarray,  # (reads, kept) sequences, or -1
    likelihoods: np.ndarray,  # (reads, kept)
    if_other: np.ndarray,  # (reads,) the likelihood summed over the rest of the library, by share of the library
    if_random: np.ndarray,  # (reads,)
    if_empty: np.ndarray,  # (reads,) with its weight, which is not learned
    even: np.ndarray,  # (sequences,) each one's share of the barcodes; 0 for a stray
    posteriors: np.ndarray,  # in and out (reads, kept)
    counts: np.ndarray,  # in and out (sequences,): the sums of `posteriors`
    shares: np.ndarray,  # in and out (4,)
    evidence: np.ndarray,  # out (reads,)
) -> None:
    reads, kept = found.shape
    joint = np.empty(kept)
    for _ in range(_MOST_ROUNDS):
        in_library, in_strays = 1.0, 1.0
        for each in range(len(counts)):
            in_library += counts[each] * (even[each] > 0)
            in_strays += counts[each] * (even[each] == 0)
        per_seen, per_stray = shares[SEEN] / in_library, shares[STRAY] / in_strays
        as_even, as_seen, as_stray, as_random = _PRIOR_READS, 0.0, 0.0, _PRIOR_READS
        for read in range(reads):
            by_even, by_seen, by_stray = shares[EVEN] * if_other[read], shares[SEEN] * if_other[read], 0.0
            withheld = 0.0
            for place in range(kept):
                sequence = found[read, place]
                if sequence < 0:
                    break
                others = max(counts[sequence] - posteriors[read, place], 0.0) * likelihoods[read, place]
                if even[sequence] > 0:
                    evenly = shares[EVEN] * even[sequence] * likelihoods[read, place]
                    # Two reads must not lift each other, so a read's own count gains only from a second witness on.
                    witnesses = min(max(counts[sequence] - posteriors[read, place] - 1, 0.0), 1.0)
                    joint[place] = evenly + per_seen * others * witnesses
                    withheld += per_seen * others * (1 - witnesses)
                    by_even, by_seen = by_even + evenly, by_seen + per_seen * others
                else:
                    joint[place] = per_stray * others
                    by_stray += joint[place]
            by_random = shares[RANDOM] * if_random[read]
            evidence[read] = by_even + by_seen + by_stray + by_random + if_empty[read]
            scale, own_scale = 1 / evidence[read], 1 / max(evidence[read] - withheld, by_even + by_random)
            for place in range(kept):
                sequence = found[read, place]
                if sequence < 0:
                    break
                counts[sequence] += joint[place] * own_scale - posteriors[read, place]
                posteriors[read, place] = joint[place] * own_scale
            as_even, as_seen = as_even + by_even * scale, as_seen + by_seen * scale
            as_stray, as_random = as_stray + by_stray * scale, as_random + by_random * scale
        change = 0.0
        for kind, amount in enumerate((as_even, as_seen, as_stray, as_random)):
            share = amount / (as_even + as_seen + as_stray + as_random)
            change = max(change, abs(share - shares[kind]) / (share + 0.01))
            shares[kind] = share
        if change < 0.002:
            break
