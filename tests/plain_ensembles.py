"""Oracles for the pairwise ensemble: enumeration, and the slides' direct approach."""

import itertools

import numba
import numpy as np


def alignment_score(pairs, query, target, scoring):
    def gap(letters):
        return scoring.gap_open + scoring.gap_extend * letters if letters else 0

    corners = [(-1, -1), *pairs, (len(query), len(target))]
    score = sum(scoring.matrix[query[i], target[j]] for i, j in pairs)
    for place, ((i, j), (next_i, next_j)) in enumerate(itertools.pairwise(corners)):
        inside = 0 < place < len(pairs)
        score -= gap(next_i - i - 1) * (inside or scoring.mode != "local")
        score -= gap(next_j - j - 1) * (inside or scoring.mode == "global")
    return score


def enumerate_ensemble(query, target, scoring, temperature, correction=0):
    """{alignment: probability}, each a tuple of pairs."""
    alignments = [
        tuple(zip(rows, columns, strict=True))
        for count in range(min(len(query), len(target)) + 1)
        for rows in itertools.combinations(range(len(query)), count)
        for columns in itertools.combinations(range(len(target)), count)
    ]
    scores = np.array(
        [alignment_score(pairs, query, target, scoring) - correction * len(pairs) for pairs in alignments]
    )
    weights = np.exp((scores - scores.max()) / temperature)
    return dict(zip(alignments, weights / weights.sum(), strict=True))


def distances(alignments, reference):
    own = set(map(tuple, np.asarray(reference).tolist()))
    return np.array([len(own ^ set(map(tuple, np.asarray(pairs).tolist()))) for pairs in alignments])


def direct_distribution(query, target, scoring, temperature, reference, correction=0):
    shared = np.zeros((len(query), len(target)), bool)
    shared[tuple(reference.T)] = True
    scores = (scoring.matrix[np.ix_(query, target)] - correction) / temperature
    gaps = -(scoring.gap_open + scoring.gap_extend) / temperature, -scoring.gap_extend / temperature
    before = [
        np.append(0, gaps[0] + gaps[1] * np.arange(length)) * charged
        for length, charged in ((len(query), scoring.mode != "local"), (len(target), scoring.mode == "global"))
    ]
    return _direct(scores, shared, len(reference), *gaps, *before)


@numba.njit
def _direct(scores, shared, size, first_gap, further_gap, query_gap, target_gap):
    """Z[i, j, d], each held as its log total, in the last place, and its shares by d."""
    m, n = scores.shape
    length = size + min(m, n) + 2
    match, delete, insert = np.zeros((2, n + 1, length)), np.zeros((2, n + 1, length)), np.zeros((2, n + 1, length))
    start, total, here = np.zeros(length), np.zeros(length), np.zeros(length)
    for j in range(n + 1):
        for k in range(2):
            match[k, j, -1] = delete[k, j, -1] = insert[k, j, -1] = -1e300
    start[size] = total[size] = 1
    total[-1] = query_gap[m] + target_gap[n]
    for i in range(m):
        new, old = i % 2, 1 - i % 2
        for j in range(1, n + 1):
            _mix(here, match[old, j - 1], 0.0, delete[old, j - 1], 0.0)
            _mix(here, here, 0.0, insert[old, j - 1], 0.0)
            _mix(here, here, 0.0, start, query_gap[i] + target_gap[j - 1])
            step = -1 if shared[i, j - 1] else 1
            for d in range(length - 1):
                match[new, j, d] = here[d - step] if 0 <= d - step < length - 1 else 0
            match[new, j, -1] = here[-1] + scores[i, j - 1]
            _mix(delete[new, j], match[old, j], first_gap, delete[old, j], further_gap)
            _mix(here, match[new, j - 1], 0.0, delete[new, j - 1], 0.0)
            _mix(insert[new, j], here, first_gap, insert[new, j - 1], further_gap)
            _mix(total, total, 0.0, match[new, j], query_gap[m - 1 - i] + target_gap[n - j])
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
