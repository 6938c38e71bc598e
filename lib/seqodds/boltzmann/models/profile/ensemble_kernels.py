"""One target's paths through a profile: the best, the posterior of each pair, and the sums at roots of unity."""

import math

import numpy as np

from seqodds.boltzmann.models.profile.plan7 import DD, DM, ENTER, EXIT, II, IM, MD, MI, MM
from seqodds.boltzmann.models.profile.sweep import ARRIVING, INSERTED, LANES, advance
from seqodds.kernels.jit import kernel
from seqodds.kernels.simd import load, splat, store, swap_neighbours

ROOTS = LANES // 2

_MATCH, _INSERT, _DELETE = range(3)
# The bits of a cell's choices. The lowest two name the state that goes on to the next match.
_STATE, _STARTS, _EXTENDS_INSERT, _EXTENDS_DELETE = 3, 4, 8, 16
_TINY = 1e-200  # keeps values from becoming subnormal, which is slow


@kernel
def best_path(letters: np.ndarray, matches: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Viterbi, from logarithms: the column that each letter matches, or -1."""
    choices = np.empty((len(letters), len(steps)), np.uint8)
    arriving, inserting = np.full(len(steps), -math.inf), np.full(len(steps), -math.inf)
    # For each count of letters: the best path with a hit, and the cell where its last hit ends.
    ended, ends = np.full(len(letters) + 1, -math.inf), np.full(len(letters) + 1, -1)
    for row in range(len(letters)):
        between, onward, deleted, scores = max(ended[row], 0.0), -math.inf, -math.inf, matches[letters[row]]
        best, end = ended[row], ends[row]
        for column in range(len(steps)):
            step, inserted = steps[column], inserting[column]
            choice = _STARTS * (between + step[ENTER] > arriving[column])
            matched = max(between + step[ENTER], arriving[column]) + scores[column]
            arriving[column], onward = onward, max(matched + step[MM], inserted + step[IM], deleted + step[DM])
            choice += _MATCH if onward == matched + step[MM] else _INSERT if onward == inserted + step[IM] else _DELETE
            choice += _EXTENDS_INSERT * (inserted + step[II] > matched + step[MI])
            choices[row, column] = choice + _EXTENDS_DELETE * (deleted + step[DD] > matched + step[MD])
            inserting[column] = max(inserted + step[II], matched + step[MI])
            deleted = max(deleted + step[DD], matched + step[MD])
            if matched > best:
                best, end = matched, row * len(steps) + column
        ended[row + 1], ends[row + 1] = best, end
    columns, end = np.full(len(letters), -1), ends[-1]
    while end >= 0:
        row = _trace_hit(choices, end // len(steps), end % len(steps), columns)
        end = ends[row] if ended[row] > 0 else -1
    return columns


@kernel(inner=True)
def _trace_hit(choices: np.ndarray, row: int, column: int, columns: np.ndarray) -> int:
    """Note the matches of the hit that ends here, and return its first row."""
    state = _MATCH
    while True:
        if state == _MATCH:
            columns[row] = column
            if choices[row, column] & _STARTS:
                return row
            row, column = row - 1, column - 1
            state = choices[row, column] & _STATE
        elif state == _INSERT:
            row -= 1
            state = _INSERT if choices[row, column] & _EXTENDS_INSERT else _MATCH
        else:
            column -= 1
            state = _DELETE if choices[row, column] & _EXTENDS_DELETE else _MATCH


@kernel
def forward(letters: np.ndarray, odds: np.ndarray, steps: np.ndarray, table: np.ndarray, shrinks: np.ndarray) -> float:
    """The match states go to `table`. After each row all weights are multiplied by its `shrinks`, which makes the
    weight between hits 1 again; the sum over paths is returned in those units.
    """
    line, ended, shrink = np.zeros((len(steps), 2)), 0.0, 1.0
    for row in range(len(letters)):
        onward = deleted = hits = 0.0
        for column in range(len(steps)):
            step, inserted = steps[column], line[column, _INSERT] * shrink
            matched = (line[column, _MATCH] * shrink + step[ENTER]) * odds[letters[row], column]
            line[column, _MATCH], line[column, _INSERT] = onward, matched * step[MI] + inserted * step[II]
            onward = matched * step[MM] + inserted * step[IM] + deleted * step[DM]
            deleted = matched * step[MD] + deleted * step[DD]
            table[row, column], hits = matched, hits + matched * step[EXIT]
        shrinks[row] = shrink = 1 / (1 + hits)
        ended = (ended + hits) * shrink
    return ended


@kernel
def backward(
    letters: np.ndarray, odds: np.ndarray, steps: np.ndarray, table: np.ndarray, shrinks: np.ndarray, total: float
) -> None:
    """Turn `forward`'s table into posteriors."""
    line, ended, between = np.zeros((len(steps), 2)), 1 / total, 0.0
    for row in range(len(letters) - 1, -1, -1):
        shrink = shrinks[row]
        ended, between = ended * shrink, between * shrink
        after_hit, onward, deleted = ended + between, 0.0, 0.0
        for column in range(len(steps) - 1, -1, -1):
            step, inserted = steps[column], line[column, _INSERT] * shrink
            matched = onward * step[MM] + inserted * step[MI] + deleted * step[MD] + after_hit * step[EXIT]
            line[column, _INSERT] = onward * step[IM] + inserted * step[II]
            deleted = onward * step[DM] + deleted * step[DD]
            onward, line[column, _MATCH] = line[column, _MATCH] * shrink, matched * odds[letters[row], column]
            between += line[column, _MATCH] * step[ENTER]
            table[row, column] *= matched


@kernel
def transform(
    letters: np.ndarray,
    odds: np.ndarray,
    steps: np.ndarray,
    shrinks: np.ndarray,
    reference: np.ndarray,
    roots: np.ndarray,
    line: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`forward`, with a path weighed by ω^(pairs outside the reference − pairs in it), for a root in each two lanes.

    `reference` has a column, or -1, for each letter. `roots` is (3, LANES): the cosines; the sines with which ω
    multiplies the swapped real and imaginary parts; and the same for 1 / ω. `sums` comes in as 1 for each root.
    """
    line[:], cosines = 0, load(roots, 0, LANES)
    zero = ended = splat(0, np.float64, LANES)
    between, shrink = load(sums, 0, LANES), 1.0
    for row in range(len(letters)):
        state, row_odds, shared = (zero, zero, zero), odds[letters[row]], reference[row]
        for column in range(len(steps)):
            place = np.uint64(column)
            paired = (load(line, (place, ARRIVING), LANES) * shrink + between * steps[place, ENTER]) * row_odds[place]
            matched = paired * cosines + swap_neighbours(paired) * load(roots, 1 + (column == shared), LANES)
            inserted = load(line, (place, INSERTED), LANES) * shrink
            state = advance(state, matched, inserted, steps[place], line[place], False)
        shrink = shrinks[row]
        between, ended = (between + state[2]) * shrink + _TINY, (ended + state[2]) * shrink
    store(sums, 0, ended)
