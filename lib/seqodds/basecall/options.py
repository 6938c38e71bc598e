"""What a user may choose about calling."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seqodds.errors import UsageError, option
from seqodds.intensities.reads import parse_reads
from seqodds.outputs import PathLike

MODELS = ("full", "seraphim")
UNIFORM = (0.25, 0.25, 0.25, 0.25)


@dataclass(frozen=True)
class CallOptions:
    model: str = "full"
    reads: str | None = None  # such as "37,I8,37"; None makes all the cycles one read
    base_frequencies: Sequence[float] | None = UNIFORM  # the prior of A, C, G, T; None estimates it
    cycles: str | None = None  # such as "1-9": the only cycles to call
    library: PathLike | None = None  # of barcodes, which may teach the fit
    column: str | None = None  # of that library's table
    reference: PathLike | None = None  # a FASTA file, likewise

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise UsageError(f"the model must be {' or '.join(MODELS)}, not {self.model!r}")
        if self.reads is not None:
            parse_reads(self.reads)
        self.cycle_range  # noqa: B018
        if self.library is not None and self.reference is not None:
            raise UsageError(f"give {option('library')} or {option('reference')}, not both")
        if self.column is not None and self.library is None:
            raise UsageError(f"{option('column')} names a column of {option('library')}; give that too")
        given = self.base_frequencies
        if given is not None and (len(given) != 4 or not all(0 < share < np.inf for share in given)):
            raise UsageError("base frequencies must be four positive numbers, for A, C, G and T")

    @property
    def cycle_range(self) -> tuple[int, int] | None:
        """The first and last cycle to call, from 1."""
        if self.cycles is None:
            return None
        found = re.fullmatch(r"\s*([0-9]{1,9})\s*[-\u2013]\s*([0-9]{1,9})\s*", self.cycles)
        if not found or not 0 < int(found[1]) <= int(found[2]):
            raise UsageError(f"{option('cycles')} must be a first and a last cycle, such as 1-9, not {self.cycles!r}")
        return int(found[1]), int(found[2])

    @property
    def prior(self) -> np.ndarray | None:
        return None if self.base_frequencies is None else np.array(self.base_frequencies) / sum(self.base_frequencies)


DEFAULTS = CallOptions()
