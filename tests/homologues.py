"""Simulated pairs of sequences whose true alignment is known."""

import numpy as np

from seqodds.boltzmann.models.pairwise.ensemble.weights import balanced_weights


def random_letters(shares, count, random):
    return random.choice(len(shares), count, p=shares).astype(np.uint8)


def shared_domain(shares, random, domain=100, flank=300):
    """One domain between unrelated flanks, and its pairs."""
    letters = random_letters(shares, domain, random)
    query, target = (np.insert(random_letters(shares, 2 * flank, random), flank, letters) for _ in range(2))
    return query, target, {(place, place) for place in range(flank, flank + domain)}


def diverged(scoring, divergence, random, pairs=150, flank=30):
    """Homologues with `divergence` times the substitutions and gaps that the scheme itself implies, and their pairs."""
    temperature, shares = balanced_weights(scoring).temperature, scoring.background
    joint = np.outer(shares, shares) * np.exp(scoring.matrix / temperature)
    joint = (divergence * joint + (1 - divergence) * np.diag(joint.sum(axis=1))) / joint.sum()
    extend = np.exp(-scoring.gap_extend / temperature)
    gap_odds = np.exp(-scoring.gap_open / temperature) * extend / (1 - extend)
    opens = random.random((pairs, 2)) < divergence * gap_odds / (1 + gap_odds)
    positions = flank + np.cumsum(1 + opens * random.geometric(1 - extend, (pairs, 2)), axis=0)
    paired = np.divmod(random.choice(joint.size, pairs, p=joint.ravel()), len(shares))
    sequences = [random_letters(shares, last + flank, random) for last in positions[-1]]
    for sequence, places, letters in zip(sequences, positions.T, paired, strict=True):
        sequence[places] = letters
    return *sequences, set(map(tuple, positions.tolist()))


def are_true(pairs, truth):
    return np.array([tuple(pair) in truth for pair in pairs.positions.tolist()], bool)
