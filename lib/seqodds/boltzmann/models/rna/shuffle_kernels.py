"""Shuffles that keep the count of each two adjacent letters, and moves from one such shuffle to another."""

import numpy as np

from seqodds.boltzmann.models.rna.folding_kernels import Matrices, fold
from seqodds.boltzmann.models.rna.loops import END
from seqodds.kernels.jit import kernel
from seqodds.kernels.random_numbers import advance, uniform

_DRAWS_APART = 1 << 32  # between the counters of two tries, which then share no random numbers


@kernel(inner=True)
def _next_letter(counts: np.ndarray, letter: int, share: float) -> int:
    total = 0
    for following in range(END):
        total += counts[letter, following]
    left, following = int(share * total), 0
    while left >= counts[letter, following]:
        left -= counts[letter, following]
        following += 1
    return following


@kernel
def shuffle_each(counts: np.ndarray, first: int, last: int, seeds: np.ndarray, shuffles: np.ndarray) -> None:
    """Altschul and Erickson's uniform shuffle: each letter's last exit is chosen first, so that no walk ends early.

    Those exits must form a tree, which Wilson's loop-erased walk draws. `shuffles` is (count, length).
    """
    left, exits, is_in_tree = np.empty((END, END), np.int64), np.empty(END, np.int64), np.empty(END, np.bool_)
    remaining = np.empty(END, np.int64)
    for row in range(len(seeds)):
        draws = 0
        for letter in range(END):
            remaining[letter] = 0
            for following in range(END):
                left[letter, following] = counts[letter, following]
                remaining[letter] += counts[letter, following]
            is_in_tree[letter] = letter == last or remaining[letter] == 0
        for start in range(END):
            letter = start
            while not is_in_tree[letter]:
                draws += 1
                exits[letter] = _next_letter(counts, letter, uniform(seeds[row], draws))
                letter = exits[letter]
            letter = start
            while not is_in_tree[letter]:
                is_in_tree[letter] = True
                left[letter, exits[letter]] -= 1
                remaining[letter] -= 1
                letter = exits[letter]
        shuffles[row, 0] = letter = first
        for place in range(1, shuffles.shape[1]):
            if remaining[letter]:
                following = _next_letter(left, letter, uniform(seeds[row], draws + place))
                left[letter, following] -= 1
                remaining[letter] -= 1
            else:
                following = exits[letter]
            shuffles[row, place] = letter = following


@kernel(inner=True)
def exchange(x: np.ndarray, moved: np.ndarray, seed: np.uint64) -> bool:
    """Try to exchange two short stretches that have the same letters at their ends. True if `moved` differs from x.

    The chance of a try depends only on the counts of letters and on the two lengths, and so equals that of its reverse.
    """
    length = len(x) - 2
    i, k, draws = 1 + int(uniform(seed, 1) * length), 0, 5
    while x[k] != x[i]:
        k, draws = 1 + int(uniform(seed, draws) * length), draws + 1
    one, other = 1 + int(-np.log(uniform(seed, 2))), int(-np.log(uniform(seed, 3)))
    if uniform(seed, 4) < 0.5:  # equal stretches leave the bases between them in register
        one = other = one + 1
    if k < i:
        i, k, one, other = k, i, other, one
    j, stop = i + one, k + other
    if j > k or stop > length or x[j] != x[stop]:
        return False
    at, differs = 0, False
    for begin, end in ((0, i), (k, stop), (j, k), (i, j), (stop, length + 2)):
        for place in range(begin, end):
            moved[at] = x[place]
            differs |= moved[at] != x[at]
            at += 1
    return differs


@kernel
def walk_each(
    m: Matrices, sequences: np.ndarray, energies: np.ndarray, highest: int, tries: int, seeds: np.ndarray
) -> int:
    """Metropolis's walk among the shuffles whose least energy is at most `highest`. Returns the number of folds."""
    moved, folds = np.empty(sequences.shape[1], np.uint8), 0
    for row in range(len(sequences)):
        x = sequences[row]
        for attempt in range(tries):
            if exchange(x, moved, advance(seeds[row], attempt * _DRAWS_APART)):
                energy, folds = fold(m, moved), folds + 1
                if energy <= highest:
                    energies[row] = energy
                    for place in range(len(x)):
                        x[place] = moved[place]
    return folds
