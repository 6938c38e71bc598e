"""Likelihoods of reads. Over a tree of sequences they are summed without the branches that cannot matter."""

import numpy as np

from seqodds.kernels.jit import kernel

LETTERS = 5  # A, C, G, T, and any base
# A node fills one cache line. For each letter: its child (0 for none, ~s for the lone sequence s), and then, as
# floats, the largest weight and the sum of the weights below it.
_NODE_WORDS, _PEAK, _MASS = 16, 5, 10

# A branch is left out if its best sequence would hold less than this share of the best one's chance of error...
PRUNED_ERROR_SHARE = 0.1
PRUNED_PROBABILITY = 1e-4  # ...or less than this probability.
# A read that may be assigned is searched again, more finely, until all that is left out could not add up to more
# than its chance of error, or than this.
MOST_LEFT_OUT = 0.02
_REFINEMENT = 0.3  # aims below the bound, so that one more search is usually enough


@kernel
def build_tree(sequences: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(sequences, cycles) different rows of letters, and their weights -> (nodes, 16) int32."""
    tree = np.zeros((len(sequences) + 1, _NODE_WORDS), np.int32)
    nodes = 1
    for sequence in range(len(sequences)):
        if nodes + sequences.shape[1] > len(tree):
            tree = np.concatenate((tree, np.zeros((len(tree) + sequences.shape[1], _NODE_WORDS), np.int32)))
        floats = tree.view(np.float32)
        node = 0
        for cycle in range(sequences.shape[1]):
            letter = sequences[sequence, cycle]
            child = tree[node, letter]
            floats[node, _PEAK + letter] = max(floats[node, _PEAK + letter], weights[sequence])
            floats[node, _MASS + letter] += weights[sequence]
            if child == 0:
                tree[node, letter] = ~sequence
                break
            if child < 0:  # the lone sequence moves down a level
                onward = sequences[~child, cycle + 1]
                tree[nodes, onward] = child
                floats[nodes, _PEAK + onward] = floats[nodes, _MASS + onward] = weights[~child]
                tree[node, letter] = child = nodes
                nodes += 1
            node = child
    return tree[:nodes]


@kernel(fast=True)
def _likelihood_ratios(
    odds: np.ndarray, read: int, odds_of_code: np.ndarray, ratios: np.ndarray, called: np.ndarray
) -> None:
    """For one read: each base's likelihood in each cycle, as a ratio to that of any base, and the likeliest."""
    for cycle in range(odds.shape[1]):
        whole, likeliest = 0.0, 0
        for base in range(4):
            whole += odds_of_code[odds[read, cycle, base]]
            likeliest = base if odds[read, cycle, base] < odds[read, cycle, likeliest] else likeliest
        for base in range(4):
            ratios[cycle, base] = odds_of_code[odds[read, cycle, base]] * (4 / whole)
        called[cycle] = likeliest


@kernel(fast=True)
def composition_likelihoods(
    odds: np.ndarray,  # (reads, cycles, 4) coded
    odds_of_code: np.ndarray,
    compositions: np.ndarray,  # (compositions, cycles, 4)
    likelihoods: np.ndarray,  # out (reads, compositions): were each base drawn from it
    legibility: np.ndarray,  # out (reads,): that of the called sequence
) -> None:
    cycles = odds.shape[1]
    ratios, called = np.ones((cycles, LETTERS)), np.empty(cycles, np.int64)
    for read in range(len(odds)):
        _likelihood_ratios(odds, read, odds_of_code, ratios, called)
        legibility[read] = 1.0
        for cycle in range(cycles):
            legibility[read] *= ratios[cycle, called[cycle]]
        for each in range(len(compositions)):
            product = 1.0
            for cycle in range(cycles):
                mixed = 0.0
                for base in range(4):
                    mixed += ratios[cycle, base] * compositions[each, cycle, base]
                product *= mixed
            likelihoods[read, each] = product


@kernel(fast=True)
def chosen_likelihoods(
    odds: np.ndarray,  # (reads, cycles, 4) coded
    odds_of_code: np.ndarray,
    sequences: np.ndarray,  # (sequences, cycles)
    chosen: np.ndarray,  # (reads, some) sequences, or -1 for a likelihood of 0
    likelihoods: np.ndarray,  # out (reads, some)
) -> None:
    cycles = odds.shape[1]
    ratios, called = np.ones((cycles, LETTERS)), np.empty(cycles, np.int64)
    for read in range(len(odds)):
        _likelihood_ratios(odds, read, odds_of_code, ratios, called)
        for place in range(chosen.shape[1]):
            sequence = chosen[read, place]
            product = 1.0 * (sequence >= 0)
            for cycle in range(cycles if sequence >= 0 else 0):
                product *= ratios[cycle, sequences[sequence, cycle]]
            likelihoods[read, place] = product


@kernel(fast=True)
def search(
    odds: np.ndarray,  # (reads, cycles, 4) coded
    odds_of_code: np.ndarray,
    tree: np.ndarray,
    sequences: np.ndarray,  # (sequences, cycles): the library's, and then from `listed` on the unlisted
    letters: np.ndarray,  # (cycles,) 4, or 5 where some sequence has any base
    listed: int,
    rank_by: np.ndarray,  # (sequences,) factors on the posterior, for choosing the likeliest
    outside: np.ndarray,  # (reads,) the weighted likelihood of all that is not in the tree
    own: np.ndarray,  # (reads, kept) sequences whose weight the read itself added to...
    own_weights: np.ndarray,  # ...and by how much
    assigned_from: float,
    found: np.ndarray,  # out (reads, kept): the likeliest sequences, or -1
    likelihoods: np.ndarray,  # out (reads, kept): theirs, as a ratio to that of a uniformly random sequence
    posteriors: np.ndarray,  # out (reads, kept)
    unlisted_posteriors: np.ndarray,  # out (reads,): of no library
    evidence: np.ndarray,  # out (reads,): the sum of all weighted likelihoods
) -> None:
    cycles, kept = odds.shape[1], found.shape[1]
    floats = tree.view(np.float32)
    ratios = np.ones((cycles, LETTERS))
    called = np.empty(cycles, np.int64)
    # What the cycles from here on can multiply by: for one sequence, and summed over all that there could be.
    most, summed = np.ones(cycles + 1), np.ones(cycles + 1)
    for cycle in range(cycles - 1, -1, -1):
        summed[cycle] = summed[cycle + 1] * letters[cycle]
    places = np.empty((LETTERS * cycles + 1, 2), np.int64)  # the stack: a child, and its cycle
    amounts = np.empty((LETTERS * cycles + 1, 3))  # its likelihood so far, peak and mass
    ranks = np.empty(kept)
    for read in range(len(odds)):
        _likelihood_ratios(odds, read, odds_of_code, ratios, called)
        for cycle in range(cycles - 1, -1, -1):
            most[cycle] = most[cycle + 1] * ratios[cycle, called[cycle]]
        fineness = 1.0
        while True:
            for place in range(kept):
                found[read, place], likelihoods[read, place], posteriors[read, place], ranks[place] = -1, 0, 0, 0
            total = unlisted = outside[read]
            best, left_out = 0.0, 0.0
            places[0, 0], places[0, 1] = 0, 0
            amounts[0, 0], amounts[0, 1], amounts[0, 2] = 1.0, 1.0, 1.0
            top = 1
            while top:
                top -= 1
                child, cycle = places[top, 0], places[top, 1]
                so_far, peak, mass = amounts[top, 0], amounts[top, 1], amounts[top, 2]
                cut = fineness * max(PRUNED_ERROR_SHARE * (total - best), PRUNED_PROBABILITY * total)
                if so_far * peak * most[cycle] < cut:
                    total += so_far * mass  # what it would add on average, were the rest of its letters random
                    left_out += so_far * min(mass * most[cycle], peak * summed[cycle])
                elif child >= 0:
                    onward, onward_sum = most[cycle + 1], summed[cycle + 1]
                    # The called base goes on top, so that the best is found early. Nothing here branches.
                    for turn in range(LETTERS - letters[cycle], LETTERS):
                        letter = 4 if turn == 0 else (called[cycle] + turn) & 3
                        then = so_far * ratios[cycle, letter]
                        peak, mass = floats[child, _PEAK + letter], floats[child, _MASS + letter]
                        places[top, 0], places[top, 1] = tree[child, letter], cycle + 1
                        amounts[top, 0], amounts[top, 1], amounts[top, 2] = then, peak, mass
                        matters = then * peak * onward > cut
                        top += matters
                        then *= not matters
                        total += then * mass
                        left_out += then * min(mass * onward, peak * onward_sum)
                else:
                    sequence = ~child
                    for later in range(cycle, cycles):
                        so_far *= ratios[later, sequences[sequence, later]]
                    weight = mass
                    for place in range(own.shape[1]):
                        if own[read, place] == sequence:
                            weight = max(weight - own_weights[read, place], 0.0)
                    joint = so_far * weight
                    total += joint
                    unlisted += joint * (sequence >= listed)
                    best = max(best, joint)
                    rank, place = joint * rank_by[sequence], kept
                    while place and rank > ranks[place - 1]:
                        place -= 1
                        if place + 1 < kept:
                            ranks[place + 1], found[read, place + 1] = ranks[place], found[read, place]
                            likelihoods[read, place + 1] = likelihoods[read, place]
                            posteriors[read, place + 1] = posteriors[read, place]
                    if place < kept:
                        ranks[place], found[read, place] = rank, sequence
                        likelihoods[read, place], posteriors[read, place] = so_far, joint
            allowed = max(total - best, MOST_LEFT_OUT * total)
            if ranks[0] < assigned_from * total or left_out <= allowed:
                break
            fineness *= _REFINEMENT * allowed / left_out
        for place in range(kept):
            posteriors[read, place] /= total
        unlisted_posteriors[read], evidence[read] = unlisted / total, total
