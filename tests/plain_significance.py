"""Slow and obvious twins of the significance kernels: every path and every pair of sequences, written out."""

import itertools

import numpy as np


def alignments(m, n):
    """Every set of aligned pairs but the empty one, as an array of (query, target) positions."""
    for pairs in range(1, min(m, n) + 1):
        for rows, columns in itertools.product(*(itertools.combinations(range(size), pairs) for size in (m, n))):
            yield np.column_stack([rows, columns])


def gaps_of(pairs, m, n, mode):
    """The number of gaps that an alignment pays for, and of letters in them."""
    skipped = np.diff([(-1, -1), *pairs, (m, n)], axis=0) - 1
    assert skipped.min() >= 0
    if mode == "overlap":
        skipped[[0, -1], skipped[[0, -1]].argmax(axis=1)] = 0
    elif mode != "global":
        skipped[[0, -1], int(mode == "semiglobal") :] = 0
    return np.count_nonzero(skipped), skipped.sum()


def path_sums(queries, targets, matrix, gap_open, gap_extend, mode):
    """(paths, sequence pairs): each non-empty alignment's sum of `matrix` entries, less its gap costs."""
    m, n = queries.shape[1], targets.shape[1]
    return np.array(
        [
            matrix[queries[:, pairs[:, 0]], targets[:, pairs[:, 1]]].sum(axis=1)
            - np.dot(gaps_of(pairs, m, n, mode), (gap_open, gap_extend))
            for pairs in alignments(m, n)
        ]
    )


def overlap_counts(m, n):
    """How often a proposal counts each alignment: at each end, once for each sequence whose edge it touches."""
    return np.array([(pairs[0] == 0).sum() * (pairs[-1] == (m - 1, n - 1)).sum() for pairs in alignments(m, n)])


def all_pairs(m, n, query_frequencies, target_frequencies):
    """Every query and target of these lengths, and the chance of each pair."""
    letters = [np.flatnonzero(query_frequencies)] * m + [np.flatnonzero(target_frequencies)] * n
    both = np.array(list(itertools.product(*letters)))
    queries, targets = both[:, :m], both[:, m:]
    return queries, targets, query_frequencies[queries].prod(axis=1) * target_frequencies[targets].prod(axis=1)


def best_scores(queries, targets, scoring):
    m, n = queries.shape[1], targets.shape[1]
    gaps = scoring.gap_open, scoring.gap_extend
    empty = -np.dot(
        {"local": (0, 0), "semiglobal": (1, m), "global": (2, m + n), "overlap": (0, 0)}[scoring.mode], gaps
    )
    return np.maximum(path_sums(queries, targets, scoring.matrix, *gaps, scoring.mode).max(axis=0), empty).round(6)


def log_local_forward(log_pairs, log_open, log_extend):
    """The sum over local alignments, in log space, given ln of the weight of each cell's pair."""
    m, n = log_pairs.shape
    paired, down, along = np.full((3, m + 1, n + 1), -np.inf)
    add, first = np.logaddexp, log_open + log_extend
    for i in range(1, m + 1):
        paired[i, 1:] = log_pairs[i - 1] + add(0, add(paired[i - 1], add(down[i - 1], along[i - 1]))[:-1])
        down[i] = add(paired[i - 1] + first, down[i - 1] + log_extend)
        ramp = np.arange(n) * log_extend
        along[i, 1:] = add.accumulate(add(paired[i], down[i])[:-1] + first - ramp) + ramp
    return add.reduce(paired, axis=None)
