"""Count and draw Plan7's paths with the letters summed out.

A hit then weighs the same wherever it lies. So one table, of hits by their length, and one sum along the target
give Z, and a draw takes time in proportion to its hits. A draw is its seed, and is made again when its letters are
wanted.
"""

import math

import numpy as np

from seqodds.boltzmann.models.profile.plan7 import DD, DM, ENTER, EXIT, II, IM, MD, MI, MM
from seqodds.kernels.jit import kernel
from seqodds.kernels.random_numbers import pick, uniform

BUCKETS = 32  # of an alias table over the codes
SCORE, HITS, MATCHES, GAPS, EXTENSIONS = range(5)  # the columns of a draw's outline
OUTLINE = 5

_MATCH, _INSERT, _DELETE = range(3)
_LOG_NEGLIGIBLE = -36.0
_FILLING = np.uint64(1 << 48)


@kernel
def count_hits(odds: np.ndarray, steps: np.ndarray, table: np.ndarray, shrinks: np.ndarray, hits: np.ndarray) -> int:
    """`hits[n]` gets ln of the weight of all hits of n + 1 letters, until longer ones are negligible; say how many.

    `table[n, column, state]` is the weight of ending a hit after n more letters, in units that change by `shrinks[n]`
    from the row before. It has a last column of zeros, and needs only two rows unless it is to be drawn from.
    """
    log_unit, largest, shrink = 0.0, -math.inf, 0.0
    for more in range(len(hits)):
        row, before = table[more % len(table)], table[(more - 1) % len(table)]
        total = peak = deleted = 0.0
        for column in range(len(odds) - 1, -1, -1):
            step = steps[column]
            onward, inserted = before[column + 1, _MATCH] * shrink, before[column, _INSERT] * shrink
            matched = step[MM] * onward + step[MI] * inserted + step[MD] * deleted if more else step[EXIT]
            deleted = step[DM] * onward + step[DD] * deleted
            row[column, _MATCH], row[column, _DELETE] = odds[column] * matched, deleted
            row[column, _INSERT] = step[IM] * onward + step[II] * inserted
            total += step[ENTER] * row[column, _MATCH]
            peak += row[column, _MATCH] + row[column, _INSERT]
        shrinks[more], hits[more] = shrink, math.log(total) + log_unit
        largest = max(largest, hits[more])
        if peak < 1e-300 or (more > len(odds) and hits[more] < largest + _LOG_NEGLIGIBLE):
            return more + 1
        shrink, log_unit = 1 / peak, log_unit + math.log(peak)
    return len(hits)


@kernel(fast=True)
def count_paths(log_hits: np.ndarray, hits: np.ndarray, paths: np.ndarray, with_hit: np.ndarray) -> float:
    """The weight of all `paths` over each number of letters, and of those `with_hit`.

    All three outputs are divided by exp(growth) for each letter, which makes them probabilities. Return the growth.
    """
    growth = 0.0
    for more in range(len(hits)):
        growth = max(growth, log_hits[more] / (more + 1))
    for _ in range(100):  # Newton's method, from below
        total = slope = math.exp(-growth)
        for more in range(len(hits)):
            hits[more] = math.exp(log_hits[more] - growth * (more + 1))
            total, slope = total + hits[more], slope + hits[more] * (more + 1)
        excess = math.log(total)
        if excess * len(paths) < 1:
            break
        growth += excess * total / slope
    outside, backward = math.exp(-growth), hits[::-1].copy()
    paths[0], with_hit[0] = 1, 0
    for letters in range(1, len(paths)):
        reach = min(letters, len(hits))
        earlier, weights, total = paths[letters - reach : letters], backward[len(hits) - reach :], 0.0
        for place in range(reach):
            total += weights[place] * earlier[place]
        paths[letters] = outside * paths[letters - 1] + total
        with_hit[letters] = outside * with_hit[letters - 1] + total
    return growth


@kernel
def fill(seeds: np.ndarray, alias: np.ndarray, sequences: np.ndarray) -> None:
    """Null letters."""
    for sample in range(len(seeds)):
        for place in range(sequences.shape[1]):
            sequences[sample, place] = pick(alias, BUCKETS, seeds[sample] + _FILLING, place)


@kernel
def plant(
    seeds: np.ndarray,
    along: tuple[np.ndarray, np.ndarray, np.ndarray],
    within: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scores: tuple[np.ndarray, np.ndarray],
    outlines: np.ndarray,
    sequences: np.ndarray,
) -> None:
    """Draw each seed's hits, outline them, and write their matched letters into `sequences` if that has columns.

    `along` is `count_paths`' hits and paths, and ln of the undivided weight with a hit. `within` is the steps, table
    and shrinks of `count_hits`, and each column's alias table. `scores` has the untilted logs of matches and steps.
    """
    hits, paths, log_with_hit = along
    for sample in range(len(seeds)):
        seed, used, left = seeds[sample], 0, len(paths) - 1
        while outlines[sample, HITS] == 0 or uniform(seed, used) * (1 + math.exp(log_with_hit[left])) > 1:
            # The weight with a hit rises with the letters left by the weight of hits that start just there.
            level, low = log_with_hit[left] + math.log(uniform(seed, used + 1)), 0
            while left - low > 1:
                middle = (low + left) // 2
                low, left = (middle, left) if log_with_hit[middle] < level else (low, middle)
            more = _choose(hits, paths[left - 1 :: -1], uniform(seed, used + 2))
            letters = sequences[sample, len(paths) - 1 - left :]
            used = _plant_hit(seed, used + 3, more, within, scores, outlines[sample], letters)
            left -= more + 1


@kernel(inner=True)
def _choose(first: np.ndarray, second: np.ndarray, fraction: float) -> int:
    """A place, in proportion to the product of the two arrays."""
    total, place = 0.0, 0
    for other in range(min(len(first), len(second))):
        total += first[other] * second[other]
    level, total = fraction * total, first[0] * second[0]
    while total < level:
        place += 1
        total += first[place] * second[place]
    return place


@kernel(inner=True)
def _plant_hit(
    seed: np.uint64,
    used: int,
    more: int,
    within: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    scores: tuple[np.ndarray, np.ndarray],
    outline: np.ndarray,
    letters: np.ndarray,
) -> int:
    """A hit of `more` + 1 letters. `used` counts the random numbers taken, and is returned."""
    (steps, table, shrinks, aliases), (match_scores, step_scores) = within, scores
    column = _choose(steps[:, ENTER], table[more, :, _MATCH], uniform(seed, used))
    state, last, score, matches = _MATCH, more, step_scores[column, ENTER], 0
    while True:
        used += 2
        if state == _MATCH:
            letter = pick(aliases[column], BUCKETS, seed, used - 1)
            score, matches = score + match_scores[letter, column], matches + 1
            if len(letters):
                letters[last - more] = letter
            if not more:
                break
        to_match = MM if state == _MATCH else IM if state == _INSERT else DM
        to_insert, to_delete = MI if state == _MATCH else II, MD if state == _MATCH else DD
        matched = steps[column, to_match] * table[more - 1, column + 1, _MATCH] * shrinks[more]
        inserted = (state != _DELETE) * steps[column, to_insert] * table[more - 1, column, _INSERT] * shrinks[more]
        deleted = (state != _INSERT) * steps[column, to_delete] * table[more, column + 1, _DELETE]
        level = uniform(seed, used) * (matched + inserted + deleted)
        if level <= matched:
            score, state, column, more = score + step_scores[column, to_match], _MATCH, column + 1, more - 1
            continue
        outline[GAPS if state == _MATCH else EXTENSIONS] += 1
        if level <= matched + inserted:
            score, state, more = score + step_scores[column, to_insert], _INSERT, more - 1
        else:
            score, state, column = score + step_scores[column, to_delete], _DELETE, column + 1
    outline[SCORE] += score
    outline[HITS] += 1
    outline[MATCHES] += matches
    return used
