"""Posteriors of a pair HMM for every two rows of an alignment, and their consistency through third rows.

The kernels allocate nothing: loading numba's code for that would add a tenth to the time of the whole command.
"""

import math

import numpy as np

from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import load, splat, store

BAND = 64  # letters on each side of the given alignment in which others are sought
LANES = 32
_SQUARINGS = 10  # exp(x) is taken as (1 + x / 2ⁿ) to the power 2ⁿ, within 1% for |x| < 4.5
SMALLEST_POSTERIOR = 0.01  # that takes part in consistency, as in ProbCons
_NEGLIGIBLE = 1e-150  # beside a row's sum; cutting off here keeps values from becoming subnormal, which is slow


def workspace(width: int) -> tuple[np.ndarray, ...]:
    """The last arguments of `pair_posteriors`, for rows of up to `width` letters."""
    cells, likely = (4 * BAND + 1) * width + LANES, int(width / SMALLEST_POSTERIOR) + 1
    found = np.empty((likely, 2), np.int32), np.empty(likely, np.float32)
    band = np.empty((5, width), np.int64), np.empty((2, cells), np.float32), np.empty((2, cells))
    return *found, *band, np.empty((7, width + 1))


@kernel(inner=True, fast=True)
def forward(
    emissions: np.ndarray,
    n: int,
    low: np.ndarray,
    high: np.ndarray,
    gaps: np.ndarray,
    overhangs: np.ndarray,
    work: np.ndarray,
    cells: np.ndarray,
    log_scales: np.ndarray,
) -> float:
    """The weight of all that can come before each pair (i, j) with low[i] ≤ j < high[i]. Returns ln Z.

    Between two pairs, k > 0 letters of either sequence weigh open × extend^(k−1), summed over the short and long kinds
    in `gaps`. At an end they weigh `overhangs[k]`. The rows of the band are packed end to end, both in `emissions`,
    the odds of each pair, and in `cells`, where each is divided by exp(log_scales[i]).
    """
    short_open, short_extend, long_open, long_extend = gaps[0], gaps[1], gaps[2], gaps[3]
    m = len(low)
    for row in range(5):
        for j in range(n + 1):
            work[row, j] = 0.0
    for j in range(n):
        work[4, j] = overhangs[n - 1 - j]
    log_scale, log_total, used = 0.0, -math.inf, 0
    shrink = 1.0
    for i in range(m):
        start, stop = low[i], high[i]
        width = stop - start
        out, odds = cells[used : used + width], emissions[used : used + width]
        before, skipped = work[0, start:stop], work[3, start:stop]
        short, long = work[1, start:stop], work[2, start:stop]
        leading, trailing = overhangs[start:stop], work[4, start:stop]
        begin = overhangs[i] * math.exp(-log_scale)
        begin = begin if begin > _NEGLIGIBLE else 0.0
        total = ending = 0.0
        for j in range(width):
            out[j] = before[j] * shrink + begin * leading[j]
            pair, in_short, in_long = out[j] * odds[j], short[j] * shrink, long[j] * shrink
            skipped[j] = pair + in_short + in_long + _NEGLIGIBLE
            short[j] = in_short * short_extend + pair * short_open + _NEGLIGIBLE
            long[j] = in_long * long_extend + pair * long_open + _NEGLIGIBLE
            total += skipped[j]
            ending += pair * trailing[j]
        log_scales[i], used = log_scale, used + width
        log_ending = math.log(ending * overhangs[m - 1 - i]) + log_scale
        if log_ending > -math.inf:
            log_total = max(log_total, log_ending) + math.log1p(math.exp(-abs(log_total - log_ending)))
        if i + 1 < m:
            after, skipped = work[0, start + 1 :], work[3, start:]
            in_short = in_long = work[0, start] = 0.0
            for j in range(high[i + 1] - start - 1):
                after[j] = skipped[j] + short_open * in_short + long_open * in_long
                in_short = in_short * short_extend + skipped[j]
                in_long = in_long * long_extend + skipped[j]
            total += begin
            shrink, log_scale = 1 / total, log_scale + math.log(total)
    return log_total


@kernel(fast=True)
def pair_posteriors(
    first: np.ndarray,
    second: np.ndarray,
    first_columns: np.ndarray,
    second_columns: np.ndarray,
    gaps: np.ndarray,
    overhangs: np.ndarray,
    given: np.ndarray,
    places: np.ndarray,
    posteriors: np.ndarray,
    bounds: np.ndarray,
    both_emissions: np.ndarray,
    cells: np.ndarray,
    work: np.ndarray,
) -> int:
    """Count the likely pairs of letters of two rows, and put their columns in `places`, with their `posteriors`.

    The log odds of a pair is the product of a row of `first`, (m, K), with a column of `second`, (K, n + LANES).
    `given` is filled with the posterior of the pair in each column that has both letters, however small.
    """
    m, n = len(first_columns), len(second_columns)
    facing, log_scales = bounds[4], work[5:]
    j = 0
    for i in range(m):
        while j < n - 1 and second_columns[j] < first_columns[i]:
            j += 1
        facing[i] = j
    size = 0
    for i in range(m):
        low = 0 if i < BAND else max(min(facing[i - BAND], facing[i] - BAND), 0)
        high = n if i + BAND >= m else min(max(facing[i + BAND], facing[i] + BAND) + 1, n)
        bounds[0, i], bounds[1, i], bounds[2, m - 1 - i], bounds[3, m - 1 - i] = low, high, n - high, n - low
        size += high - low
    emissions, turned, used = both_emissions[0], both_emissions[1], 0
    for i in range(m):
        for j in range(bounds[0, i], bounds[1, i], LANES):
            score = splat(0, np.float32, LANES)
            for term in range(len(second)):
                score += load(second, (term, j), LANES) * first[i, term]
            odds = score * (1 / 2**_SQUARINGS) + 1
            for _ in range(_SQUARINGS):
                odds *= odds
            store(emissions, used + j - bounds[0, i], odds)
        used += bounds[1, i] - bounds[0, i]
    for k in range(size):
        turned[k] = emissions[np.uint64(size - 1 - k)]
    # The model reads the same in both directions, so the backward pass is a forward pass on the reversed rows.
    log_total = forward(emissions, n, bounds[0, :m], bounds[1], gaps, overhangs, work, cells[0], log_scales[0])
    forward(turned, n, bounds[2, :m], bounds[3], gaps, overhangs, work, cells[1], log_scales[1])

    found = used = 0
    for i in range(m):
        low, width = bounds[0, i], bounds[1, i] - bounds[0, i]
        scale = math.exp(min(log_scales[0, i] + log_scales[1, m - 1 - i] - log_total, 700.0))
        row, behind = cells[0, used : used + width], cells[1, size - used - width : size - used]
        emitted = emissions[used : used + width]
        for k in range(width):
            row[k] *= behind[np.uint64(width - 1 - k)] * emitted[k] * scale
        if second_columns[facing[i]] == first_columns[i]:
            given[first_columns[i]] = row[facing[i] - low]
        for k in range(width):
            if row[k] > SMALLEST_POSTERIOR and found < len(posteriors):
                places[found, 0], places[found, 1] = first_columns[i], second_columns[low + k]
                posteriors[found] = row[k]
                found += 1
        used += width
    return found


@kernel(fast=True)
def add_consistency(
    rows: np.ndarray,
    places: np.ndarray,
    posteriors: np.ndarray,
    weight: float,
    agreement: np.ndarray,
    links: np.ndarray,
    matches: np.ndarray,
) -> None:
    """Add, for each two letters of a column, the chance that they are homologous to the same letter of a third row.

    Entry e says that the letter of `rows[e]` in column `places[e, 0]` matches the third row's in `places[e, 1]`.
    `agreement` is (columns, rows, rows). For work, `links` has a −1 for each column and entry, and `matches` is
    (columns, rows) zeros.
    """
    width, count = agreement.shape[:2]
    latest, earlier = links[:width], links[width:]  # a linked list for each column
    for entry in range(len(rows)):
        earlier[entry], latest[places[entry, 0]] = latest[places[entry, 0]], entry
    for column in range(width):
        for step in range(3):
            entry = latest[column]
            while entry >= 0:
                row, third = np.uint32(rows[entry]), np.uint32(places[entry, 1])
                if step == 1:
                    share = np.float32(weight) * posteriors[entry]
                    for other in range(count):
                        agreement[column, row, other] += share * matches[third, other]
                else:
                    matches[third, row] = 0 if step else posteriors[entry]
                entry = earlier[entry]
