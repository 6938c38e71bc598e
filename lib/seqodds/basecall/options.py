"""What a user may choose about calling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.errors import UsageError
from seqodds.intensities.reads import parse_reads

MODELS = ("full", "seraphim")
UNIFORM = (0.25, 0.25, 0.25, 0.25)


@dataclass(frozen=True)
class CallOptions:
    model: str = "full"
    reads: str | None = None  # such as "37,I8,37"; None makes all the cycles one read
    base_frequencies: Sequence[float] | None = UNIFORM  # the prior of A, C, G, T; None estimates it
    uses_copies: bool = True  # let nearby spots of one template vouch for each other, where that is common

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise UsageError(f"the model must be {' or '.join(MODELS)}, not {self.model!r}")
        if self.reads is not None:
            parse_reads(self.reads)
        given = self.base_frequencies
        if given is not None and (len(given) != 4 or not all(0 < share < np.inf for share in given)):
            raise UsageError("base frequencies must be four positive numbers, for A, C, G and T")

    @property
    def prior(self) -> np.ndarray | None:
        return None if self.base_frequencies is None else np.array(self.base_frequencies) / sum(self.base_frequencies)


DEFAULTS = CallOptions()
