"""How the default ensemble departs from the physical one, so that its limits hold the structures of real RNAs.

The three figures were chosen on known structures from ArchiveII: see docs/benchmarks/rna.md.
"""

from dataclasses import dataclass

import numpy as np

from seqodds.io.letters import BASES

PHYSICAL_TEMPERATURE = 0.61632  # RT at 37 °C, in kcal/mol
_A, _G = BASES.index("A"), BASES.index("G")


@dataclass(frozen=True)
class Weighting:
    """A structure weighs exp(−energy / temperature), times a factor for each of these that it holds."""

    temperature: float  # kcal/mol
    stack: float = 1.0
    gnra_loop: float = 1.0

    def of_hairpins(self, x: np.ndarray, i: np.ndarray, j: np.ndarray) -> np.ndarray:
        is_gnra = (j - i == 5) & (x[i + 1] == _G) & np.isin(x[i + 3], (_A, _G)) & (x[i + 4] == _A)
        return np.where(is_gnra, self.gnra_loop, 1.0)


CALIBRATED = Weighting(
    temperature=1.15,  # allows for error in the energies
    stack=1.4,  # warmth alone would fray helices, when it is whole helices that are in doubt
    gnra_loop=9.0,  # far commoner in nature than their energy explains, since they make tertiary contacts
)
