"""Count and draw alignment paths without a table of the whole matrix.

With the letters summed out, every pair weighs the same. Given the number of pairs, the gaps of one sequence are then
independent of the other's, and each side's total is a sum of one variable. So Z takes time linear in the lengths,
and so does a draw.
"""

import math

import numpy as np

from seqodds.boltzmann.models.pairwise.random_pairs.sweep_kernels import SIDE, VOID
from seqodds.kernels.jit import kernel
from seqodds.kernels.random_numbers import advance, pick, uniform

_NEGLIGIBLE = 1e-15
_LOG_NEGLIGIBLE = -40.0
_HUGE = 1e100
_PAIR_BUCKETS = SIDE * SIDE
# The columns of a draw's outline. The last three come twice, for the rows and then for the columns.
COMPONENT, PAIRS, SCORE, LOWEST_DIAGONAL, HIGHEST_DIAGONAL, FIRST, GAPS, GAP_LETTERS = 0, 1, 2, 3, 4, 5, 7, 9
OUTLINE = 11
# How a path lies on one sequence: with its end gaps charged, anywhere, or from the first letter, to the last, or both.
CHARGED, FREE, FROM_FIRST, TO_LAST, WHOLE = range(5)
_COUNTS, _PAIRING, _LAYOUT, _FILLING = (np.uint64(stream << 48) for stream in range(4))


@kernel(inner=True)
def _sum_over_gap_counts(slots: int, letters: int, opening: float, stop: float) -> tuple[float, int]:
    """ln Σ C(slots, g) C(letters − 1, g − 1) opening^g, cut short where it passes `stop`; and the last g."""
    if letters == 0:
        return 0.0, 0
    gaps, term, total, scale = 1, 1.0, 1.0, math.log(slots * opening)
    limit = math.exp(stop - scale)
    while gaps < min(slots, letters) and total < limit and term > _NEGLIGIBLE * total:
        term *= opening * (slots - gaps) * (letters - gaps) / (gaps * (gaps + 1.0))
        gaps, total = gaps + 1, total + term
        if total > _HUGE:
            term, total, scale = term / _HUGE, total / _HUGE, scale + math.log(_HUGE)
            limit = math.exp(stop - scale)
    return scale + math.log(total), gaps


@kernel(inner=True)
def _sum_over_gap_letters(
    slots: int, spare: int, slides: bool, opening: float, extend: float, stop: float
) -> tuple[float, int]:
    """ln Σ T(l) × (spare − l + 1 places to start, if it `slides`), cut short where it passes `stop`; and the last l.

    T(l), the weight of l letters in gaps, is the coefficient of z^l in ((1 − a z) / (1 − b z))^slots.
    """
    a, b = (1 - opening) * extend, extend
    letters, before, term, total, scale = 0, 0.0, 1.0, spare * slides + 1.0, 0.0
    limit = math.exp(stop)
    while letters < spare and total < limit:
        share = 1 / (letters + 1.0)
        rise, fall = ((a + b) * letters + slots * opening * extend) * share, a * b * (letters - 1) * share
        letters, before, term = letters + 1, term, rise * term - fall * before
        added = term * ((spare - letters) * slides + 1)
        total += added
        if total > _HUGE:
            before, term, total, scale = before / _HUGE, term / _HUGE, total / _HUGE, scale + math.log(_HUGE)
            limit = math.exp(stop - scale)
        elif added < _NEGLIGIBLE * total:
            break
    return scale + math.log(total), letters


@kernel
def count_paths(
    lengths: tuple[int, int], placing: np.ndarray, opening: float, extend: float, log_pair: np.ndarray
) -> np.ndarray:
    """[side, k]: ln of the summed gap weights of one side, over paths of k pairs. −inf where negligible.

    `log_pair` is the mean weight of a pair under each component of the null. A grid of k is refined wherever it
    matters to one of them.
    """
    most = lengths[0]
    sides, best = np.empty((2, most + 1)), np.empty(len(log_pair))
    for k in range(most + 1):
        sides[0, k] = sides[1, k] = -np.inf
    for component in range(len(log_pair)):
        best[component] = -np.inf
    stride = 1
    while stride * 16 < most:
        stride *= 2
    coarsest = stride
    while stride:
        for k in range(most, 0, -stride):
            # The grid hangs from `most`, and the point past its other end counts as mattering.
            wanted = stride == coarsest or (k <= stride and sides[0, k] == -np.inf)
            if not wanted and sides[0, k] == -np.inf:
                for near in (k - stride, k + stride):
                    for component in range(len(log_pair) if near <= most else 0):
                        value = near * log_pair[component] + sides[0, near] + sides[1, near]
                        wanted |= value > best[component] + _LOG_NEGLIGIBLE
            if not wanted:
                continue
            for side in range(2):
                spare = lengths[side] - k
                if side and lengths[0] == lengths[1] and placing[0] == placing[1]:
                    sides[1, k] = sides[0, k]
                elif placing[side] in (CHARGED, WHOLE):
                    slots = k + 1 if placing[side] == CHARGED else k - 1
                    sides[side, k] = _sum_over_gap_counts(slots, spare, opening, np.inf)[0] + spare * math.log(extend)
                else:
                    sides[side, k] = _sum_over_gap_letters(
                        k - 1, spare, placing[side] == FREE, opening, extend, np.inf
                    )[0]
            for component in range(len(log_pair)):
                best[component] = max(best[component], k * log_pair[component] + sides[0, k] + sides[1, k])
        stride //= 2
    return sides


@kernel
def outline_paths(
    seeds: np.ndarray,
    lengths: tuple[int, int],
    placings: np.ndarray,
    opening: float,
    extend: float,
    sides: np.ndarray,
    log_paths: np.ndarray,
    pair_alias: np.ndarray,
    pair_scores: np.ndarray,
    outlines: np.ndarray,
) -> None:
    """Given each draw's component and number of pairs, draw its numbers of gaps, and sum its pairs' scores.

    `sides` has the result of `count_paths` for each row of `placings`, and `log_paths[placing, k]` their running sum.
    """
    for draw in range(len(seeds)):
        outline, seed = outlines[draw], seeds[draw] + _COUNTS
        pairs, chosen = outline[PAIRS], 0
        while chosen + 1 < len(placings) and log_paths[chosen, pairs] < log_paths[-1, pairs] + math.log(
            uniform(seed, 6)
        ):
            chosen += 1
        for side in range(2):
            placing, spare, first = placings[chosen, side], lengths[side] - pairs, 0
            slots, letters = pairs + 1 if placing == CHARGED else pairs - 1, spare
            if placing not in (CHARGED, WHOLE):
                stop = sides[chosen, side, pairs] + math.log(uniform(seed, 3 * side))
                letters = _sum_over_gap_letters(slots, spare, placing == FREE, opening, extend, stop)[1] if slots else 0
            if placing == FREE:
                first = int(uniform(seed, 3 * side + 1) * (spare - letters + 1))
            elif placing == TO_LAST:
                first = spare - letters
            gaps = min(letters, 1)
            if letters > 1:
                stop = _sum_over_gap_counts(slots, letters, opening, np.inf)[0] + math.log(uniform(seed, 3 * side + 2))
                gaps = _sum_over_gap_counts(slots, letters, opening, stop)[1]
            outline[FIRST + side], outline[GAPS + side], outline[GAP_LETTERS + side] = first, gaps, letters
        alias, score = pair_alias[outline[COMPONENT]], 0
        for pair in range(pairs):
            score += pair_scores[pick(alias, _PAIR_BUCKETS, seeds[draw] + _PAIRING, pair)]
        outline[SCORE] = score


@kernel(inner=True)
def _lay_out(
    seed: np.uint64, outline: np.ndarray, free: tuple[bool, bool], places: np.ndarray, owners: np.ndarray
) -> None:
    """Spread the gaps uniformly over the slots, and fill `places[side, pair]` with each pair's position."""
    pairs, used = outline[PAIRS], 0
    for side in range(2):
        skipped, inner = places[side], int(free[side])
        for slot in range(pairs + 1):
            skipped[slot] = 0
        for letter in range(outline[GAP_LETTERS + side]):
            slot = -1
            if letter >= outline[GAPS + side]:
                # Pólya's urn makes every split of the letters among the gaps equally likely.
                slot, used = owners[int(uniform(seed, used) * letter)], used + 1
            while slot < 0 or (letter < outline[GAPS + side] and skipped[slot]):
                slot, used = inner + int(uniform(seed, used) * (pairs + 1 - 2 * inner)), used + 1
            owners[letter] = slot
            skipped[slot] += 1
        position = outline[FIRST + side] - 1
        for pair in range(pairs):
            position += 1 + skipped[pair]
            skipped[pair] = position


@kernel
def find_diagonals(
    seeds: np.ndarray, outlines: np.ndarray, free: tuple[bool, bool], places: np.ndarray, owners: np.ndarray
) -> None:
    for draw in range(len(seeds)):
        _lay_out(seeds[draw] + _LAYOUT, outlines[draw], free, places, owners)
        lowest = highest = places[1, 0] - places[0, 0]
        for pair in range(outlines[draw, PAIRS]):
            diagonal = places[1, pair] - places[0, pair]
            lowest, highest = min(lowest, diagonal), max(highest, diagonal)
        outlines[draw, LOWEST_DIAGONAL], outlines[draw, HIGHEST_DIAGONAL] = lowest, highest


@kernel
def fill_background(
    seeds: np.ndarray, components: np.ndarray, alias: np.ndarray, origins: np.ndarray, length: int, out: np.ndarray
) -> None:
    """Null letters for a window of each sequence, which starts at its origin and may hang over either end."""
    for draw in range(len(seeds)):
        # Letters go by their place in the whole sequence, so a wider window holds a narrower one.
        seed = advance(seeds[draw] + _FILLING, origins[draw])
        letters, table = out[draw], alias[components[draw]]
        for place in range(len(letters)):
            letters[place] = pick(table, SIDE, seed, place)
        for place in range(min(-origins[draw], len(letters))):
            letters[place] = VOID
        for place in range(max(length - origins[draw], 0), len(letters)):
            letters[place] = VOID


@kernel
def plant_pairs(
    seeds: np.ndarray,
    outlines: np.ndarray,
    free: tuple[bool, bool],
    places: np.ndarray,
    owners: np.ndarray,
    pair_alias: np.ndarray,
    origins: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
) -> None:
    """Write the pairs that `outline_paths` scored over the background."""
    for draw in range(len(seeds)):
        _lay_out(seeds[draw] + _LAYOUT, outlines[draw], free, places, owners)
        alias = pair_alias[outlines[draw, COMPONENT]]
        for pair in range(outlines[draw, PAIRS]):
            both = pick(alias, _PAIR_BUCKETS, seeds[draw] + _PAIRING, pair)
            rows[draw, places[0, pair] - origins[0, draw]] = both // np.uint64(SIDE)
            columns[draw, places[1, pair] - origins[1, draw]] = both % np.uint64(SIDE)
