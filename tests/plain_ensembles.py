"""Oracles for the pairwise ensemble: enumeration, and the slides' direct approach."""

import functools
import itertools

import numba
import numpy as np


def log_weights(scoring, temperature, default=None):
    """Of each two letters, of a gap's first and further letters, and of an end gap: published, or `default`."""
    if default:

        def end_gap(k):
            return np.logaddexp(default.first_end_gap + default.further_gap * (k - 1), default.overhang - np.log(k))

        return default.pairs, default.first_gap, default.further_gap, end_gap
    first, further = -(scoring.gap_open + scoring.gap_extend) / temperature, -scoring.gap_extend / temperature
    return scoring.matrix / temperature, first, further, lambda k: first + further * (k - 1)


def end_weight(query_letters, target_letters, mode, end_gap):
    """The log weight of leaving out these letters at one end."""
    both = [query_letters, target_letters]
    charged = {"local": [], "semiglobal": both[:1], "global": both, "overlap": [min(both)]}[mode]
    return sum(end_gap(letters) for letters in charged if letters)


def enumerate_ensemble(query, target, scoring, temperature, default=None):
    """{alignment: probability}, each a tuple of pairs."""
    table, first, further, end_gap = log_weights(scoring, temperature, default)

    def log_weight(pairs):
        if not pairs:
            return 0 if scoring.mode == "overlap" else end_weight(len(query), len(target), scoring.mode, end_gap)
        gaps = (np.diff(pairs, axis=0) - 1).ravel()
        return (
            sum(table[query[i], target[j]] for i, j in pairs)
            + sum(first + further * (letters - 1) for letters in gaps if letters)
            + end_weight(*pairs[0], scoring.mode, end_gap)
            + end_weight(len(query) - 1 - pairs[-1][0], len(target) - 1 - pairs[-1][1], scoring.mode, end_gap)
        )

    alignments = [
        tuple(zip(rows, columns, strict=True))
        for count in range(min(len(query), len(target)) + 1)
        for rows in itertools.combinations(range(len(query)), count)
        for columns in itertools.combinations(range(len(target)), count)
    ]
    logs = np.array([log_weight(pairs) for pairs in alignments])
    weights = np.exp(logs - logs.max())
    return dict(zip(alignments, weights / weights.sum(), strict=True))


def distances(alignments, reference):
    own = set(map(tuple, np.asarray(reference).tolist()))
    return np.array([len(own ^ set(map(tuple, np.asarray(pairs).tolist()))) for pairs in alignments])


def direct_distribution(query, target, scoring, temperature, reference, default=None):
    shared = np.zeros((len(query), len(target)), bool)
    shared[tuple(reference.T)] = True
    table, first, further, end_gap = log_weights(scoring, temperature, default)
    end_gap = functools.cache(end_gap)
    ends = [[end_weight(i, j, scoring.mode, end_gap) for j in range(len(target) + 1)] for i in range(len(query) + 1)]
    if scoring.mode == "overlap":
        ends[-1][-1] = 0
    return _direct(table[np.ix_(query, target)], shared, len(reference), first, further, np.array(ends, float))


@numba.njit
def _direct(scores, shared, size, first_gap, further_gap, ends):
    """Z[i, j, d], each held as its log total, in the last place, and its shares by d."""
    m, n = scores.shape
    length = size + min(m, n) + 2
    match, delete, insert = np.zeros((2, n + 1, length)), np.zeros((2, n + 1, length)), np.zeros((2, n + 1, length))
    start, total, here = np.zeros(length), np.zeros(length), np.zeros(length)
    for j in range(n + 1):
        for k in range(2):
            match[k, j, -1] = delete[k, j, -1] = insert[k, j, -1] = -1e300
    start[size] = total[size] = 1
    total[-1] = ends[m, n]
    for i in range(m):
        new, old = i % 2, 1 - i % 2
        for j in range(1, n + 1):
            _mix(here, match[old, j - 1], 0.0, delete[old, j - 1], 0.0)
            _mix(here, here, 0.0, insert[old, j - 1], 0.0)
            _mix(here, here, 0.0, start, ends[i, j - 1])
            step = -1 if shared[i, j - 1] else 1
            for d in range(length - 1):
                match[new, j, d] = here[d - step] if 0 <= d - step < length - 1 else 0
            match[new, j, -1] = here[-1] + scores[i, j - 1]
            _mix(delete[new, j], match[old, j], first_gap, delete[old, j], further_gap)
            _mix(here, match[new, j - 1], 0.0, delete[new, j - 1], 0.0)
            _mix(insert[new, j], here, first_gap, insert[new, j - 1], further_gap)
            _mix(total, total, 0.0, match[new, j], ends[m - 1 - i, n - j])
    return total[:-1]


@numba.njit
def _mix(out, x, x_log_weight, y, y_log_weight):
    x_log, y_log = x[-1] + x_log_weight, y[-1] + y_log_weight
    share = 1 / (1 + np.exp(y_log - x_log))
    for d in range(len(out) - 1):
        out[d] = share * x[d] + (1 - share) * y[d] + 1e-200
    out[-1] = np.logaddexp(x_log, y_log)


def variation(distribution, truth):
    assert distribution.probabilities.min() >= 0
    length = max(len(truth), distribution.differences[-1] + 1)
    return np.abs(distribution.dense(length) - np.pad(truth, (0, length - len(truth)))).sum() / 2


def mutate(codes, random, substituted=0.15, gapped=0.02, letters=4):
    changed = np.where(random.random(len(codes)) < substituted, random.integers(letters, size=len(codes)), codes)
    copies = random.choice(3, len(codes), p=[gapped / 2, 1 - gapped, gapped / 2])
    return np.repeat(changed, copies).astype(np.uint8)
