"""Where a profile's best single hit lies, in memory that grows only with the profile."""

import math

import numpy as np

from seqodds.boltzmann.models.profile.hmmer_file import Profile
from seqodds.boltzmann.models.profile.plan7 import DD, DM, ENTER, II, IM, MD, MI, MM, configure
from seqodds.kernels.jit import kernel

_Path = tuple[float, int]  # ln of its weight, and the cell where it began


def locate_best_hit(profile: Profile, letters: np.ndarray) -> tuple[tuple[int, int], tuple[int, int]]:
    """Its columns and its letters, from 0 and with the ends excluded."""
    weights = configure(profile, len(letters), "viterbi")
    first, last = _best_hit(letters, weights.matches, weights.steps)
    if first < 0:
        return (0, 0), (0, 0)
    (first_row, first_column), (last_row, last_column) = divmod(first, len(profile)), divmod(last, len(profile))
    return (first_column, last_column + 1), (first_row, last_row + 1)


@kernel
def _best_hit(letters: np.ndarray, matches: np.ndarray, steps: np.ndarray) -> tuple[int, int]:
    """Viterbi, with each path carrying its first cell. Cells count along the rows, which are the letters."""
    columns, never = len(steps), (-math.inf, -1)
    arriving, inserting = [never] * columns, [never] * columns
    best, last = never, -1
    for row in range(len(letters)):
        onward, deleted, scores = never, never, matches[letters[row]]
        for column in range(columns):
            step, inserted, cell = steps[column], inserting[column], row * columns + column
            matched = _better(arriving[column], scores[column], (step[ENTER], cell), scores[column])
            arriving[column] = onward
            onward = _better(_better(matched, step[MM], inserted, step[IM]), 0.0, deleted, step[DM])
            inserting[column] = _better(matched, step[MI], inserted, step[II])
            deleted = _better(matched, step[MD], deleted, step[DD])
            if matched[0] > best[0]:
                best, last = matched, cell
    return best[1], last


@kernel(inline=True)
def _better(first: _Path, first_step: float, second: _Path, second_step: float) -> _Path:
    one, other = first[0] + first_step, second[0] + second_step
    return (one, first[1]) if one >= other else (other, second[1])
