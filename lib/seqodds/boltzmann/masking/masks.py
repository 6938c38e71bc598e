"""Which letters of a sequence are masked."""

import re
from typing import Literal

import numpy as np

from seqodds.boltzmann.masking.repeats import find_repeats
from seqodds.io.letters import UNKNOWN, Alphabet, reverse_complement

Mask = Literal["repeats", "lower-case", "both", "none"]
MASKS = ("repeats", "lower-case", "both", "none")

# Fewer unknown letters in a row stay, as letters that the null scatters: cutting them out would cost a relative a gap.
SHORTEST_RUN = 5
_RUNS = {alphabet: re.compile(re.escape(bytes([code])) + b"{%d,}" % SHORTEST_RUN) for alphabet, code in UNKNOWN.items()}


def find_mask(
    codes: np.ndarray, lower_case: np.ndarray | None, mask: Mask, alphabet: Alphabet, background: np.ndarray
) -> np.ndarray | None:
    """True for each masked letter, or None if there is none. Runs of N or X are masked whatever `mask` says."""
    honours_case = lower_case is not None and mask in ("lower-case", "both")
    masked = np.array(lower_case, bool) if honours_case else np.zeros(len(codes), bool)
    if not background[UNKNOWN[alphabet]]:  # a small matrix may use X as a letter
        for run in _RUNS[alphabet].finditer(codes.tobytes()):
            masked[run.start() : run.end()] = True
    if mask in ("repeats", "both"):
        left = ~masked if masked.any() else slice(None)
        masked[left] = _repeats(codes[left], alphabet, background)
    return masked if masked.any() else None


def _repeats(codes: np.ndarray, alphabet: Alphabet, background: np.ndarray) -> np.ndarray:
    """DNA is read on whichever strand sorts first, so that the mask does not depend on which was given."""
    if alphabet == "dna" and (other := reverse_complement(codes)).tobytes() < codes.tobytes():
        return find_repeats(other, alphabet, background)[::-1]
    return find_repeats(codes, alphabet, background)
