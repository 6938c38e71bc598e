"""Barcode posteriors by enumeration, and reads whose probabilities are true by construction."""

import numpy as np

from seqodds.calls import odds


def noisy_odds(truth, signal, rng):
    """Coded posteriors of (reads, cycles) bases, seen as `signal` in their own channel under unit Gaussian noise."""
    signal = np.reshape(signal, (-1, 1, 1))
    seen = signal * np.eye(4)[truth] + rng.standard_normal((*truth.shape, 4))
    return odds.encode(np.exp(signal * (seen - seen.max(axis=2, keepdims=True))))


def enumerated_posteriors(prior, codes, outside):
    """(reads, sequences) posteriors under a `Prior`, with nothing left out."""
    probabilities = odds.decode(codes).astype(float)
    ratios = np.concatenate([4 * probabilities, np.ones((*codes.shape[:2], 1))], axis=2)
    joint = np.tile(prior.weights, (len(codes), 1))
    for cycle, letters in enumerate(prior.sequences.T):
        joint *= ratios[:, cycle, letters]
    return joint / (joint.sum(axis=1) + outside)[:, None]
