"""Forward and Viterbi for many sequences of one length, with one sequence in each vector lane.

Weights are multiplied, and scaled by powers of two. One scale serves a whole row, because a new hit can start from
the row's best path at the price of one entry: what lies far below that can never matter.
"""

import math

import numpy as np

from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import (
    DD,
    DM,
    ENTER,
    EXIT,
    II,
    IM,
    LN2,
    MD,
    MI,
    MM,
    Statistic,
    Weights,
    configure,
)
from seqodds.boltzmann.significance.protocol import OutOfRangeError
from seqodds.kernels.jit import kernel
from seqodds.kernels.memory import aligned
from seqodds.kernels.simd import Vec, any_lane, convert, join, load, maximum, splat, store, transpose, where

LANES = 16
# For each type, in bits: the step of scaling, which no row may outgrow, and the faintest start of a hit.
_RANGES: dict[type[np.floating], tuple[int, int]] = {np.float32: (40, -90), np.float64: (320, -900)}
ARRIVING, INSERTED, _COLUMN = 0, LANES, 2 * LANES
# Along a row: what reaches the column's match state in the next row, its delete state, and the hits that have ended.
State = tuple[Vec, Vec, Vec]


def bit_score(profile: Profile, letters: np.ndarray, statistic: Statistic = "forward") -> float:
    """Of one target's codes: HMMER's score before its correction for biased composition."""
    return float(Sweep(configure(profile, len(letters), statistic), statistic == "viterbi")(letters[None])[0]) / LN2


class Sweep:
    """The weights in the narrowest type that holds them. With `best`, paths are compared and not summed."""

    def __init__(self, weights: Weights, best: bool = False) -> None:
        self.dtype = narrowest_type(weights)
        self._best, self._offset = best, weights.offset
        codes, columns = weights.matches.shape
        self._matches = aligned(codes * LANES * math.ceil(columns / LANES), self.dtype).reshape(codes, -1)
        self._matches[:, :columns], self._matches[:, columns:] = np.exp(weights.matches), 0
        self._steps = np.exp(weights.steps).astype(self.dtype)

    def __call__(self, sequences: np.ndarray) -> np.ndarray:
        """ln of the weight of each row of codes."""
        step = _RANGES[self.dtype][0]
        sums = np.empty((2, len(sequences) + LANES))
        line = aligned(len(self._steps) * _COLUMN, self.dtype).reshape(-1, _COLUMN)
        _sweep(sequences, self._matches, self._steps, self._best, 2.0**step, line, aligned(LANES**2, self.dtype), sums)
        totals, scalings = sums[:, : len(sequences)]
        if not np.isfinite(totals).all():
            raise OutOfRangeError
        fractions, powers = np.frexp(totals)  # so that a result does not depend on when it was scaled
        with np.errstate(divide="ignore"):
            return np.log(fractions) + (powers + scalings * step) * LN2 + self._offset


def narrowest_type(weights: Weights) -> type[np.floating]:
    entries, matches = weights.steps[:, ENTER], weights.matches
    faintest = sum(logs.min(where=logs > -np.inf, initial=0) for logs in (entries, matches))
    growth = max(matches.max(), 0) + 3 * max(weights.steps.max(), 0) + 2 * math.log(len(entries))
    for dtype, (step, least) in _RANGES.items():
        if growth < step * LN2 and faintest > least * LN2:
            return dtype
    raise OutOfRangeError


@kernel
def _sweep(
    sequences: np.ndarray,
    matches: np.ndarray,
    steps: np.ndarray,
    best: bool,
    ceiling: float,
    line: np.ndarray,
    block: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`sums` gets each sequence's weight, and how often it was divided by `ceiling`."""
    letters = np.empty(LANES, np.uint8)
    for first in range(0, len(sequences), LANES):
        line[:] = 0
        # `between` is Plan7's N and J together; `ended` is C, which has had a hit.
        between, ended = splat(1, np.float64, LANES), splat(0, np.float64, LANES)
        scalings = ended
        for row in range(sequences.shape[1]):
            for lane in range(LANES):
                letters[lane] = sequences[min(first + lane, len(sequences) - 1), row]
            starts = convert(between, line.dtype.type)
            hits = convert(_row(letters, matches, steps, best, starts, line, block), np.float64)
            between, ended = _either(between, hits, best), _either(ended, hits, best)
            if any_lane(between > ceiling):
                factor = where(between > ceiling, 1 / ceiling, splat(1, np.float64, LANES))
                scalings += convert(between > ceiling, np.float64)
                between, ended, narrow = between * factor, ended * factor, convert(factor, line.dtype.type)
                for column in range(len(line)):
                    store(line, column, load(line, column, _COLUMN) * narrow)
        store(sums, (0, first), ended)
        store(sums, (1, first), scalings)


@kernel(inner=True)
def _row(
    letters: np.ndarray,
    matches: np.ndarray,
    steps: np.ndarray,
    best: bool,
    between: Vec,
    line: np.ndarray,
    block: np.ndarray,
) -> Vec:
    """Move `line` on by a letter, and return the weight of the hits that end there."""
    state = (between * 0, between * 0, between * 0)
    for start in range(0, len(steps), LANES):
        top = join(_four(matches, letters, 0, start), _four(matches, letters, 4, start))
        bottom = join(_four(matches, letters, 8, start), _four(matches, letters, 12, start))
        store(block, 0, transpose(join(top, bottom)))
        stop = min(start + LANES, len(steps))
        if best:
            for column in range(start, stop):
                state = _cell(state, between, load(block, LANES * (column - start), LANES), steps, line, column, True)
        else:
            for column in range(start, stop):
                state = _cell(state, between, load(block, LANES * (column - start), LANES), steps, line, column, False)
    return state[2]


@kernel(inline=True)
def _four(matches: np.ndarray, letters: np.ndarray, lane: int, start: int) -> Vec:
    return join(
        join(load(matches, (letters[lane], start), LANES), load(matches, (letters[lane + 1], start), LANES)),
        join(load(matches, (letters[lane + 2], start), LANES), load(matches, (letters[lane + 3], start), LANES)),
    )


@kernel(inline=True)
def _cell(state: State, between: Vec, odds: Vec, steps: np.ndarray, line: np.ndarray, column: int, best: bool) -> State:
    place = np.uint64(column)
    matched = _either(load(line, (place, ARRIVING), LANES), between * steps[place, ENTER], best) * odds
    return advance(state, matched, load(line, (place, INSERTED), LANES), steps[place], line[place], best)


@kernel(inline=True)
def advance(state: State, matched: Vec, inserted: Vec, step: np.ndarray, kept: np.ndarray, best: bool) -> State:
    """Plan7's recurrence: pass one column's weights along the row, and to the next row through `kept`."""
    arriving, deleted, hits = state
    store(kept, ARRIVING, arriving)
    store(kept, INSERTED, _either(matched * step[MI], inserted * step[II], best))
    return (
        _either(matched * step[MM], _either(inserted * step[IM], deleted * step[DM], best), best),
        _either(deleted * step[DD], matched * step[MD], best),
        _either(hits, matched * step[EXIT], best),
    )


@kernel(inline=True)
def _either(first: Vec, second: Vec, best: bool) -> Vec:
    return maximum(first, second) if best else first + second
