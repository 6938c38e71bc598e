"""The three ways in which FASTQ has coded qualities, and telling them apart."""

from collections.abc import Collection
from typing import Literal

import numpy as np

Encoding = Literal["phred33", "phred64", "solexa"]

LOWEST_SOLEXA = ";"  # -5; anything lower can only be Phred+33
_LOWEST_PHRED64 = "@"  # 0
_LOWEST_OF_LATER_ILLUMINA = "B"  # 2. A file of Solexa scores has lower ones, and they are where the scales differ
_HIGHEST_OF_AN_INSTRUMENT = "N"  # 45 in Phred+33. In Phred+64 it is 14, which a whole run never stays under
_HIGHEST_PHRED33 = "]"  # 60


def possible_encodings(scores: Collection[str]) -> list[Encoding]:
    """Those that a file with these characters as its scores can plausibly have."""
    lowest, highest = min(scores), max(scores)
    if lowest < LOWEST_SOLEXA or highest <= _HIGHEST_OF_AN_INSTRUMENT:
        return ["phred33"]
    fits: dict[Encoding, bool] = {
        "phred33": highest <= _HIGHEST_PHRED33,
        "phred64": lowest >= _LOWEST_PHRED64,
        "solexa": lowest < _LOWEST_OF_LATER_ILLUMINA,
    }
    return [encoding for encoding, is_possible in fits.items() if is_possible]


def error_probabilities(codes: np.ndarray, encoding: Encoding) -> np.ndarray:
    scores = codes.astype(np.float32) - (33 if encoding == "phred33" else 64)
    return solexa_errors(scores) if encoding == "solexa" else 10 ** (-scores / 10)


def solexa_errors(scores: np.ndarray) -> np.ndarray:
    """Solexa's scores are log odds, where Phred's are log probabilities."""
    return 1 / (1 + 10 ** (scores / 10))
