"""How the cycles of a read line up with the bases of a barcode."""

from dataclasses import dataclass, fields

import numpy as np

from seqodds.errors import UsageError, option
from seqodds.io.letters import BASES, NO_CALL, base_codes


@dataclass(frozen=True)
class Frame:
    bases: str = BASES  # what the called A, C, G and T really are
    reverse_complement: bool = False  # the reads show the other strand of the listed barcodes
    offset: int = 0  # cycles before the barcode starts or, if negative, bases of it before the first cycle
    first_cycles: int | None = None  # of a barcode in two parts, the cycles that read the first

    def __post_init__(self) -> None:
        bases = "".join(self.bases.upper().replace(",", " ").split())
        if sorted(bases) != list(BASES):
            raise UsageError(f"{option('bases')} must name each base once, as in CATG, not {self.bases!r}")
        if self.first_cycles is not None and self.first_cycles < 1:
            raise UsageError(f"{option('first_cycles')} must be at least 1, not {self.first_cycles}")
        object.__setattr__(self, "bases", bases)

    @property
    def skipped_cycles(self) -> int:
        return max(self.offset, 0)

    @property
    def skipped_bases(self) -> int:
        return max(-self.offset, 0)

    def relabel(self, calls: np.ndarray) -> np.ndarray:
        """Codes of called bases -> those of the real ones."""
        return calls if self.bases == BASES else np.append(base_codes(self.bases.encode()), np.uint8(NO_CALL))[calls]

    def window(self, odds: np.ndarray, cycles: int) -> np.ndarray:
        """Of coded (reads, cycles, 4) odds, those of the barcode's cycles, for the real A, C, G and T."""
        odds = odds[:, self.skipped_cycles : self.skipped_cycles + cycles]
        if lacking := cycles - odds.shape[1]:
            odds = np.pad(odds, [(0, 0), (0, lacking), (0, 0)])
        return odds if self.bases == BASES else odds.take([self.bases.index(base) for base in BASES], axis=2)

    def options(self) -> list[str]:
        """Those that differ from their defaults, as the user would give them."""
        values = {part.name: getattr(self, part.name) for part in fields(self)}
        return [option(name, value) for name, value in values.items() if value != getattr(Frame, name)]


AS_LISTED = Frame()
