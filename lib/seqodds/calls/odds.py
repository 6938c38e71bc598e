"""Four probabilities per base in four bytes.

Each byte says how much less likely a base is than the likeliest, in steps of 0.3 Phred. Small probabilities
keep their relative precision (3.5%) down to Q76, which a linear code would lose.
"""

import numpy as np

PHRED_PER_STEP = 0.3
STEPS_PER_NAT = 10 / np.log(10) / PHRED_PER_STEP
ODDS_OF_CODE = np.exp(-np.arange(256) / STEPS_PER_NAT).astype(np.float32)


def encode(probabilities: np.ndarray) -> np.ndarray:
    """(..., 4) probabilities, or anything proportional to them -> (..., 4) uint8."""
    odds = probabilities / probabilities.max(axis=-1, keepdims=True)
    return np.rint(-STEPS_PER_NAT * np.log(np.maximum(odds, ODDS_OF_CODE[-1]))).astype(np.uint8)


def decode(codes: np.ndarray) -> np.ndarray:
    """(..., 4) uint8 -> (..., 4) float32 probabilities of A, C, G, T."""
    odds = ODDS_OF_CODE[codes]
    return odds / odds.sum(axis=-1, keepdims=True)
